"""A Flink lookup join on a dimension that keeps changing, in tarn and in Paimon. See docs/performance.md."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

import machine
import tarn
from flink_cluster import CONNECTOR, JDK, ROOT, Flink
from support.command import Tarn
from support.served import PASSWORD, Served
from systems import BINARY

ROWS = int(os.environ.get("ROWS") or 5_000_000)
SECONDS = int(os.environ.get("MEASURED_SECONDS") or 30)
WARM_SECONDS = 20
CHANGES = 1000
# A fixed young generation, so that the resident size tells of what is kept and not of the collector's mood.
JVM = ["-Xmx512m", "-Xmn128m"]
POLLING = "'continuous.discovery-interval' = '200 ms'"
# The engine, the table's options, and how many lookups Flink lets wait.
SETUPS = {
    "tarn": ("tarn", "", 10_000),
    "tarn-1000": ("tarn", "", 1000),
    "tarn-100": ("tarn", "", 100),
    "paimon": ("paimon", POLLING, 100),
    "paimon-async": ("paimon", POLLING + ", 'lookup.async' = 'true', 'lookup.async-thread-number' = '2'", 10_000),
    "paimon-full": ("paimon", POLLING + ", 'lookup.cache' = 'FULL'", 100),
}


@dataclass
class Dimension:
    catalog: str
    commit: Callable[[int, list[int]], object]
    servers: tuple[int, ...] = ()


def rows_of(ids: str, version: int) -> str:
    return f"""SELECT id, {version}::BIGINT AS ver, 'cell-' || (id * 7919 + {version}) % 5000 AS cell,
        (id % 100)::INT AS tier FROM ({ids})"""


@contextmanager
def in_tarn(folder: Path) -> Iterator[Dimension]:
    everything = rows_of(f"SELECT range AS id FROM range({ROWS})", 0)
    with tarn.connect(folder / "lake") as lake:
        lake.sql(f"CREATE TABLE d TBLPROPERTIES (primaryKey = 'id') AS {everything}")
        table = lake.table("d")

        def commit(version: int, ids: list[int]) -> None:
            cells = [f"cell-{(it * 7919 + version) % 5000}" for it in ids]
            table.upsert(pa.table({"id": ids, "ver": [version] * len(ids), "cell": cells, "tier": np.mod(ids, 100)}))

        with Served(Tarn(folder)) as server:
            login = f"'url' = '{server.url}', 'username' = 'admin', 'password' = '{PASSWORD}'"
            yield Dimension(f"'type' = 'tarn', {login}", commit, (server.process.pid,))


@contextmanager
def in_paimon(folder: Path, class_path: str) -> Iterator[Dimension]:
    command = [str(JDK / "java"), "-cp", class_path, "PaimonWriter", str(folder / "paimon"), str(ROWS)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as writer:

        def wait() -> None:
            if not writer.stdout or not writer.stdout.readline():
                sys.exit("error: Paimon's writer failed")

        def commit(version: int, ids: list[int]) -> None:
            print(version, *ids, file=writer.stdin, flush=True)
            wait()

        wait()
        yield Dimension(f"'type' = 'paimon', 'warehouse' = '{folder / 'paimon'}'", commit)


def start_join(flink: Flink, dimension: Dimension, options: str, capacity: int, log: Path) -> None:
    hint = f"/*+ OPTIONS({options}) */" if options else ""
    job = flink.run(
        f"CREATE CATALOG lake WITH ({dimension.catalog})",
        "CREATE FUNCTION probe AS 'Probe'",
        f"""CREATE TABLE events (n BIGINT, id AS IF(n % 1000 = 0, 0, n), seen AS PROCTIME()) WITH (
            'connector' = 'datagen', 'rows-per-second' = '1000000000',
            'fields.n.min' = '0', 'fields.n.max' = '{ROWS - 1}')""",
        "CREATE TABLE nowhere (ok BOOLEAN) WITH ('connector' = 'blackhole')",
        f"""INSERT INTO nowhere SELECT probe('{log}', e.id, d.ver, d.cell, d.tier) FROM events e
            LEFT JOIN lake.`default`.d {hint} FOR SYSTEM_TIME AS OF e.seen AS d ON d.id = e.id""",
        settings={
            "parallelism.default": "1",
            "table.exec.async-lookup.buffer-capacity": str(capacity),
            "pipeline.object-reuse": "true",
        },
    )
    while not log.exists():
        if flink.state(job) == "FAILED":
            sys.exit(flink.failures(job)[0])
        time.sleep(0.5)


def keep_changing(dimension: Dimension, each_second: Callable[[], object]) -> dict[int, float]:
    """Commits once a second. Gives the time in ms at which each measured version's commit returned."""
    random, committed, start = np.random.default_rng(1), {}, time.time()
    for version in range(1, WARM_SECONDS + SECONDS + 1):
        dimension.commit(version, [0, *random.integers(1, ROWS, CHANGES - 1).tolist()])
        if version > WARM_SECONDS:
            committed[version] = time.time() * 1000
        each_second()
        time.sleep(max(start + version - time.time(), 0))
    time.sleep(2)
    return committed


def summary(log: Path, committed: dict[int, float]) -> str:
    lines = [(kind, [*map(int, rest)]) for kind, *rest in map(str.split, log.read_text().splitlines())]
    seconds = [numbers for kind, numbers in lines if kind == "second" and numbers[0] > min(committed.values())]
    if seconds[-1][2]:
        sys.exit("error: some events got a wrong row, or none")
    seen = [numbers for kind, numbers in lines if kind == "seen"]
    delays = [
        next((at for at, newest in seen if newest >= version), float("inf")) - end for version, end in committed.items()
    ]
    rate = (seconds[-1][1] - seconds[0][1]) / (seconds[-1][0] - seconds[0][0]) * 1000
    return (
        f"{rate:,.0f} events a second; visible after {statistics.median(delays):.0f} ms, at most {max(delays):.0f};"
        f" longest pause {max(second[3] for second in seconds)} ms"
    )


def measure(folder: Path, engine: str, options: str, capacity: int) -> str:
    paimon = ROOT / "build/paimon/lib/*"
    sources = [ROOT / "bench/flink/Probe.java", *([ROOT / "bench/flink/PaimonWriter.java"] * (engine == "paimon"))]
    with (
        Flink(folder, sources, JVM, [CONNECTOR if engine == "tarn" else paimon]) as flink,
        in_tarn(folder) if engine == "tarn" else in_paimon(folder, flink.class_path) as dimension,
    ):
        start_join(flink, dimension, options, capacity, folder / "probe.log")
        processes, own = (flink.process.pid, *dimension.servers), []
        committed = keep_changing(dimension, lambda: own.append(sum(map(machine.own_mb, processes))))
        peaks = " + ".join(str(machine.peak_mb(process)) for process in processes)
        return f"{summary(folder / 'probe.log', committed)}; peak {peaks} MB, or {max(own)} without mapped files"


def main() -> None:
    print(machine.describe())
    for name in (os.environ.get("PEERS") or " ".join(SETUPS)).split():
        with tempfile.TemporaryDirectory(dir=BINARY.parents[2]) as folder:
            print(f"{name}: {measure(Path(folder), *SETUPS[name])}", flush=True)


if __name__ == "__main__":
    main()
