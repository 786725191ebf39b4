"""Lookups: their rate, the cost of a refresh, and a table past the budget. See docs/performance.md."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import machine
import tarn
from support.command import Tarn
from support.served import Served
from systems import BINARY

ROWS = int(os.environ.get("ROWS") or 5_000_000)
MEMORY = os.environ.get("MEMORY") or None
RANDOM = np.random.default_rng(1)


def rows_of(ids: str, version: int) -> str:
    return f"""SELECT id, {version}::BIGINT AS ver, 'cell-' || hash(id, {version}) % 5000 AS cell,
        (hash(id) % 100)::INT AS tier FROM ({ids})"""


def write(lake: Path, statement: str) -> None:
    subprocess.run([BINARY, "--lake", lake, "sql", "-c", statement], check=True, capture_output=True)


def keys_a_second(lookup: tarn.Lookup, size: int, among: int, rounds: int) -> float:
    times = []
    for _ in range(rounds):
        keys = pa.array(RANDOM.integers(0, among, size))
        began = time.perf_counter()
        found = lookup.find(keys).to_arrow()
        times.append(time.perf_counter() - began)
        if found["id"].combine_chunks() != keys:
            sys.exit("error: the rows are not the keys'")
    return size / statistics.median(times)


def refresh_ms(lake: Path, lookup: tarn.Lookup, count: int) -> float:
    times = []
    for _ in range(5):
        version = time.time_ns()
        ids = f"SELECT (hash(range, {version}) % {ROWS})::BIGINT AS id FROM range({count}) UNION SELECT 0"
        write(lake, f"INSERT INTO d {rows_of(ids, version)}")
        began = time.perf_counter()
        lookup.refresh()
        times.append((time.perf_counter() - began) * 1000)
        if lookup.find(0).to_pylist()[0]["ver"] != version:
            sys.exit("error: a refresh missed its commit")
    return statistics.median(times)


def serve(folder: Path) -> None:
    with Served(Tarn(folder), *(["--memory", MEMORY] if MEMORY else [])) as server:
        batches = [RANDOM.integers(0, ROWS, 10_000).tolist() for _ in range(4)]
        for name, some in (("one key", [[0]]), ("new keys", batches), ("the same keys", batches)):
            began = time.perf_counter()
            for keys in some:
                found = server.http("POST", "/v1/tables/d/lookup", json={"keys": keys}).json()
                if [row["id"] for row in found] != keys:
                    sys.exit("error: the server's rows are not the keys'")
            print(f"served, {name}: {(time.perf_counter() - began) / len(some) * 1000:,.0f} ms a batch")
        print(f"the server's peak resident: {machine.peak_mb(server.process.pid)} MB")


def main() -> None:
    print(machine.describe())
    with tempfile.TemporaryDirectory(dir=BINARY.parents[2]) as folder:
        path = Path(folder) / "lake"
        everything = rows_of(f"SELECT range AS id FROM range({ROWS})", 0)
        write(path, f"CREATE TABLE d TBLPROPERTIES (primaryKey = 'id', orderingFields = 'ver') AS {everything}")
        with tarn.connect(path, memory=MEMORY) as lake:
            began = time.perf_counter()
            lookup = lake.table("d").open_lookup(follow=False)
            print(f"{ROWS:,} rows, open after {time.perf_counter() - began:.2f} s: {lookup.status}")
            sizes = [(1000, 200), (65_536, 50)] if lookup.status.is_in_memory else [(1, 20), (100, 5), (10_000, 3)]
            for size, rounds in sizes:
                print(f"batches of {size:,}: {keys_a_second(lookup, size, ROWS, rounds):,.0f} keys a second")
            print(f"the same 10,000 keys: {keys_a_second(lookup, 10_000, 10_000, 30):,.0f} keys a second")
            for count in (10, 1000, 100_000):
                print(f"a refresh after {count:,} changes: {refresh_ms(path, lookup, count):.1f} ms")
            print(f"loads: {lookup.status.loads}; peak resident: {machine.peak_mb(os.getpid())} MB")
        serve(Path(folder))


if __name__ == "__main__":
    main()
