"""The benchmark's table at ten times its size: how times grow, and what is resident under a memory cap.

ROWS is the smaller size. PARTS picks from growth and memory. docs/performance.md has the method.
"""

import os
import statistics
import sys

import systems
from report import number, table
from run import chosen_rows
from steps import COMPACTS, TABLE, Trial
from workload import AUDIT, BASE, SCAN, Workload, cache_folder

CAP = "1GB"
UPSERTS = [f"scale_upsert_{i}" for i in range(5)]
COMMITS = [f"scale_commit_{i}" for i in range(9)]
LARGE = "scale_large"


def prepare(rows: int, smaller: int) -> Workload:
    """The batches have the same sizes for either table, and their keys are spread over all of it."""
    print(f"preparing {rows:,} rows", file=sys.stderr)
    workload = Workload(cache_folder() / f"scale-{smaller}", rows)
    workload.generate_batches(
        dict.fromkeys(UPSERTS, smaller // 100) | dict.fromkeys(COMMITS, 100) | {LARGE: rows // 10}
    )
    return workload


def times(workload: Workload) -> list[float]:
    with systems.scratch_folder() as folder, systems.start(systems.TARN, folder) as runner:
        warm = Trial(runner, workload, "warm_up", {})
        warm.write([*UPSERTS[:2], COMMITS[0]])
        trial = Trial(runner, workload, TABLE, {COMPACTS: "false"})
        medians = [statistics.median(trial.write(batches)) for batches in ([BASE], UPSERTS, COMMITS)]
        trial.ask([SCAN])
    return medians


def growth(small: Workload, large: Workload) -> str:
    steps = ("load", f"upsert of {small.rows // 100:,} rows", "100-row commit")
    rows = [
        [step, number(before), number(after), f"{after / before:.2f}x"]
        for step, before, after in zip(steps, times(small), times(large), strict=True)
    ]
    return table(["Seconds", f"{small.rows:,} rows", f"{large.rows:,} rows", "Growth"], rows)


def memory(workload: Workload) -> str:
    rows = []
    with systems.scratch_folder() as folder:
        peak = folder / "peak"
        wrapper = [sys.executable, str(systems.BENCH.parent / "tools/peak_memory.py"), str(peak)]
        runner = systems.FreshCommands(folder, ["--memory", CAP], wrapper)
        trial = Trial(runner, workload, TABLE, {COMPACTS: "false"})

        def note(step: str, seconds: float) -> None:
            rows.append([step, number(seconds), f"{int(peak.read_text()) / 1e9:.2f}"])
            print(*rows[-1], file=sys.stderr)

        note("load", trial.write([BASE])[0])
        note(f"upsert of {workload.rows // 10:,} rows", trial.write([LARGE])[0])
        note("scan with logs", trial.ask([SCAN])[0])
        note("compact", trial.execute(f"CALL run_compaction(op => 'run', table => '{TABLE}')"))
        trial.ask([AUDIT])
    return table([f"{workload.rows:,} rows, --memory {CAP}", "Seconds", "Peak resident, GB"], rows)


def main() -> None:
    rows = chosen_rows(os.environ.get("ROWS") or "10000000")
    parts = os.environ.get("PARTS", "").replace(",", " ").split() or ["growth", "memory"]
    if unknown := set(parts) - {"growth", "memory"}:
        sys.exit(f"error: PARTS has '{unknown.pop()}'; choose from growth, memory")
    large = prepare(rows * 10, rows)
    if "growth" in parts:
        print(growth(prepare(rows, rows), large), end="\n\n", flush=True)
    if "memory" in parts:
        print(memory(large))


if __name__ == "__main__":
    main()
