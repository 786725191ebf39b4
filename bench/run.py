"""Times tarn and its peers, one after another, on generated call records. Run it as `make bench`.

ROWS        the table's size (default 10000000)
PEERS       some of parquet, delta, paimon and hudi (or hudi-bucket, hudi-default, hudi-record), or none (default: all)
PARTS       some of steps, batches and tpch (default: all); TPC-H has scale 5 at the default size
TARN_BIN    the command to time (default build/release/bin/tarn); bench_driver lies beside it
TARN_CACHE  where input, expected answers and the peers' virtualenvs are kept

Exits with 1 if a system fails or answers wrongly. A missed goal is only reported.
"""

import dataclasses
import json
import os
import subprocess
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import all_batches
import chart
import machine
import report
import systems
import tpch
from steps import Outcome, measure
from systems import RESULTS, System, SystemFailed
from workload import Workload, cache_folder, check_size

PARTS = ("steps", "batches", "tpch")
ROWS_PER_TPCH_SCALE = 2_000_000


def chosen_rows(text: str) -> int:
    if not text.replace("_", "").isdecimal():
        raise ValueError(f"ROWS must be a whole number, not '{text}'")
    check_size(int(text))
    return int(text)


def chosen_peers(text: str) -> list[System]:
    groups: dict[str, list[System]] = {"none": [], "all": list(systems.PEERS)}
    for peer in systems.PEERS:
        for name in {peer.name, peer.name.partition("-")[0]}:
            groups.setdefault(name, []).append(peer)
    names = text.replace(",", " ").split() or ["all"]
    if unknown := [name for name in names if name not in groups]:
        raise ValueError(f"PEERS has '{unknown[0]}'; choose from {', '.join(sorted(groups))}")
    return [peer for peer in systems.PEERS if any(peer in groups[name] for name in names)]


def chosen_parts(text: str) -> list[str]:
    names = text.replace(",", " ").split() or list(PARTS)
    if unknown := [name for name in names if name not in PARTS]:
        raise ValueError(f"PARTS has '{unknown[0]}'; choose from {', '.join(PARTS)}")
    return names


def run_steps(system: System, workload: Workload, outcome: Outcome) -> None:
    with systems.scratch_folder() as folder, systems.start(system, folder) as runner:
        outcome.version = runner.version
        measure(system, runner, workload, folder, outcome)


def noting_failure(outcome: Outcome, work: Callable[[], None]) -> None:
    try:
        work()
    except (SystemFailed, subprocess.CalledProcessError, OSError) as failure:
        outcome.failure = str(failure)
        print(f"{outcome.title}: failed: {failure}", file=sys.stderr)


def main() -> int:
    try:
        rows = chosen_rows(os.environ.get("ROWS") or "10000000")
        peers = chosen_peers(os.environ.get("PEERS", ""))
        parts = chosen_parts(os.environ.get("PARTS", ""))
    except ValueError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2

    print(f"preparing {rows:,} rows", file=sys.stderr)
    workload = Workload(cache_folder(), rows)
    workload.generate()
    chosen = (systems.TARN, systems.TARN_FRESH, *peers)
    outcomes = {system.name: Outcome(system.title) for system in chosen}
    tarn = outcomes[systems.TARN.name]
    if "batches" in parts:
        noting_failure(tarn, partial(all_batches.measure, workload, tarn))
    for system in chosen if "steps" in parts else ():
        noting_failure(outcomes[system.name], partial(run_steps, system, workload, outcomes[system.name]))
    if "tpch" in parts:
        parquet = outcomes.setdefault("parquet", Outcome(systems.PEERS[0].title))
        noting_failure(tarn, partial(tpch.measure, rows / ROWS_PER_TPCH_SCALE, tarn, parquet))

    hardware = machine.describe()
    saved = RESULTS / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{rows}.json"
    details = {name: dataclasses.asdict(outcome) for name, outcome in outcomes.items()}
    saved.write_text(json.dumps({"rows": rows, "hardware": hardware, "systems": details}, indent=2) + "\n")
    saved.with_suffix(".svg").write_text(chart.svg(outcomes))
    print(report.markdown(outcomes, rows, hardware))
    print(f"saved {saved}, and a chart beside it", file=sys.stderr)
    return 1 if any(outcome.failure for outcome in outcomes.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
