"""Eight writers against the best single one, on the loaded table. docs/performance.md has the method."""

import os
import shutil
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import systems
from run import chosen_rows
from steps import Trial
from workload import BASE, SCAN, Workload, cache_folder

BATCHES = 32
ROUNDS = 3
WRITERS = 8


def apply(workload: Workload, batches: list[str], writers: int, loaded: Path) -> float:
    """Returns the rows per second of warm processes that share out the batches."""
    lake = loaded.with_name("copy")
    shutil.rmtree(lake, ignore_errors=True)
    shutil.copytree(loaded, lake, copy_function=os.link)
    with ExitStack() as stack, ThreadPoolExecutor(writers) as pool:
        runners = [
            stack.enter_context(systems.start(systems.TARN, lake, f"writer-{number}")) for number in range(writers)
        ]

        def write(number: int) -> None:
            for batch in batches[number::writers]:
                runners[number].send({"action": "upsert", "table": "calls", "file": str(workload.file(batch))})

        os.sync()
        start = time.perf_counter()
        list(pool.map(write, range(writers)))
        seconds = time.perf_counter() - start
        trial = Trial(runners[0], workload, "calls", {})
        trial.applied = [BASE, *batches]
        trial.ask([SCAN])
    return len(batches) * (workload.rows // 100) / seconds


def main() -> None:
    workload = Workload(cache_folder(), chosen_rows(os.environ.get("ROWS") or "10000000"))
    batches = workload.generate_one_percent(BATCHES)
    rates: dict[int, list[float]] = {1: [], WRITERS: []}
    with systems.scratch_folder() as folder:
        loaded = folder / "loaded"
        with systems.start(systems.TARN, loaded) as runner:
            Trial(runner, workload, "calls", {}).write([BASE])
        for _ in range(ROUNDS):
            for writers, runs in rates.items():
                runs.append(apply(workload, batches, writers, loaded))
                print(f"{writers} at once: {runs[-1]:,.0f} rows a second", file=sys.stderr)
    alone, together = max(rates[1]), statistics.median(rates[WRITERS])
    print(
        f"best single writer {alone:,.0f} rows a second; {WRITERS} writers {together:,.0f}, or {together / alone:.0%}"
    )


if __name__ == "__main__":
    main()
