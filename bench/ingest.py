"""Ingestion from real servers: how soon a change is visible, and how fast a backlog is read.

PARTS picks from postgres, mysql, kafka (the delay from each), catch-up and kafka-speed. DURATION is the seconds of each
delay run. docs/performance.md has the method.
"""

import json
import os
import pickle
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import machine
import tarn
from support.servers import Kafka, Mysql, Postgres
from systems import BINARY

TRANSACTIONS_PER_SECOND = 100
HALF = 50  # A transaction inserts this many rows, and updates as many.
RECENT = 100_000
BACKLOG = 20_000
ROUNDS = 3
TABLE = """CREATE TABLE t (id BIGINT PRIMARY KEY, seq BIGINT, caller VARCHAR(16), cell VARCHAR(16), seconds INT,
    fee DECIMAL(12,4), started TIMESTAMP(6) NULL, status VARCHAR(8))"""
AUDIT = "SELECT count(*), sum(seq), sum(id) FROM t"
FIELDS = [
    *({"field": name, "type": "int64", "optional": True} for name in ("id", "seq")),
    *({"field": name, "type": "string", "optional": True} for name in ("caller", "cell", "status")),
    {"field": "seconds", "type": "int32", "optional": True},
    {"field": "fee", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "4"}},
    {"field": "started", "type": "int64", "name": "io.debezium.time.MicroTimestamp", "version": 1},
]
SOURCE = {"version": "3.0.0.Final", "connector": "postgresql", "name": "calls", "snapshot": "false", "db": "calls"}


class Calls:
    """The workload. Each transaction also writes its number into the row 0, which the reader watches."""

    def __init__(self) -> None:
        self.chance = random.Random(1)
        self.number = 0
        self.seqs = {0: 0}

    def next_keys(self) -> tuple[range, list[int]]:
        self.number += 1
        first = len(self.seqs)
        added = range(first, first + HALF)
        changed = [*self.chance.sample(range(max(1, first - RECENT), first + HALF), HALF - 1), 0]
        self.seqs |= dict.fromkeys([*added, *changed], self.number)
        return added, changed

    def to_database(self, database: Any) -> None:
        added, changed = self.next_keys()
        rows = ",".join(
            f"({key},{self.number},'1{key * 7919 % 10**10:010}','cell-{key % 5000}',"
            f"{key % 3600},{key % 977}.25,now(),'open')"
            for key in added
        )
        database("BEGIN")
        database(f"INSERT INTO t VALUES {rows}")
        database(f"UPDATE t SET seq = {self.number}, status = 'rated' WHERE id IN ({','.join(map(str, changed))})")
        database("COMMIT")

    def to_events(self, with_schema: bool = False) -> list[tuple[str, str]]:
        added, changed = self.next_keys()
        now = time.time_ns() // 1000
        source = json.dumps(SOURCE | {"ts_ms": now // 1000, "schema": "public", "table": "t", "txId": self.number})[:-1]
        start, end = "", ""
        if with_schema:
            images = [{"type": "struct", "fields": FIELDS, "field": name} for name in ("before", "after")]
            start, end = f'{{"schema":{json.dumps({"type": "struct", "fields": images})},"payload":', "}"
        return [
            (
                f'{{"id":{key}}}',
                f'{start}{{"before":null,"after":{{"id":{key},"seq":{self.number},'
                f'"caller":"1{key * 7919 % 10**10:010}",'
                f'"cell":"cell-{key % 5000}","seconds":{key % 3600},"fee":"AeJA","started":{now},"status":"open"}},'
                f'"source":{source},"lsn":{self.number * 2 * HALF + i}}},'
                f'"op":"{"cu"[i // HALF]}","ts_ms":{now // 1000}}}{end}',
            )
            for i, key in enumerate([*added, *changed])
        ]

    def check(self, lake: Path) -> None:
        found = tuple(tarn.connect(str(lake)).sql(AUDIT).to_arrow().to_pylist()[0].values())
        if found != (len(self.seqs), sum(self.seqs.values()), sum(self.seqs)):
            sys.exit(f"error: the table is wrong: {found}")


def command(lake: Path, source: str, *flags: str) -> list[str]:
    return [str(BINARY), "--lake", str(lake), "ingest", "t", "--from", source, *flags]


def timed(arguments: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(arguments, check=True, capture_output=True)
    return time.perf_counter() - start


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=BINARY.parents[2]) as folder:
        yield Path(folder)


@contextmanager
def calls_table(server: Any) -> Iterator[Any]:
    with server:
        database = server.database()
        database(TABLE)
        database("INSERT INTO t (id, seq) VALUES (0, 0)")
        yield database


def produce(step: Callable[[], None], count: int, committed: list[float]) -> None:
    start = time.perf_counter()
    for number in range(count):
        time.sleep(max(0, start + number / TRANSACTIONS_PER_SECOND - time.perf_counter()))
        step()
        committed.append(time.perf_counter())


def delay(name: str, url: str, calls: Calls, step: Callable[[], None]) -> str:
    count = int(os.environ.get("DURATION") or 600) * TRANSACTIONS_PER_SECOND
    committed: list[float] = []
    seen: list[float] = []
    files: list[int] = []
    with scratch() as lake, ThreadPoolExecutor(1) as pool:
        step()
        timed(command(lake, url, "--once"))
        reader = tarn.connect(str(lake))
        with subprocess.Popen(command(lake, url), stdout=subprocess.DEVNULL) as job:
            try:
                time.sleep(1)
                producer = pool.submit(produce, step, count, committed)
                while len(seen) < count and job.poll() is None and not (producer.done() and producer.exception()):
                    latest = reader.sql("SELECT seq FROM t WHERE id = 0").to_arrow()[0][0].as_py() - 1
                    seen += [time.perf_counter()] * (latest - len(seen))
                    if len(seen) > len(files) * 10 * TRANSACTIONS_PER_SECOND:
                        files.append(live_files(reader))
                    time.sleep(0.02)
                producer.result()
            finally:
                job.terminate()
        calls.check(lake)
    delays = [shown - made for shown, made in zip(seen, committed, strict=True)]
    cuts = statistics.quantiles(delays, n=100)
    half = len(files) // 2 or 1
    return (
        f"{name}: {(count - 1) * 2 * HALF / (committed[-1] - committed[0]):,.0f} changes a second for "
        f"{committed[-1] - committed[0]:.0f} s; visible after {cuts[49]:.2f} s (median), {cuts[98]:.2f} s (99%), "
        f"{max(delays):.2f} s (longest); live files at most {max(files[:half])} in the first half, "
        f"{max(files[-half:])} in the second"
    )


def live_files(reader: tarn.Lake) -> int:
    """A saved task names its base file and logs."""
    saved = pickle.dumps(reader.table("t").scan().tasks())
    return saved.count(b".parquet") + saved.count(b".log.")


def delay_from_database(name: str, server: Any) -> str:
    calls = Calls()
    with calls_table(server) as database:
        return delay(name, database.url, calls, lambda: calls.to_database(database))


def delay_from_kafka() -> str:
    calls = Calls()
    with Kafka() as server:
        topic = server.topic()
        return delay("Kafka", topic.url, calls, lambda: topic.send(calls.to_events()))


def catch_up() -> str:
    calls, ours, theirs = Calls(), [], []
    with calls_table(Postgres()) as database, scratch() as folder:
        lakes = [folder / f"round_{number}" for number in range(ROUNDS)]
        for lake in lakes:
            timed(command(lake, database.url, "--once", "--slot", lake.name))
            database(f"SELECT pg_create_logical_replication_slot('{lake.name}_plain', 'pgoutput')")
        for _ in range(BACKLOG):
            calls.to_database(database)
        end = database("SELECT pg_current_wal_lsn()")[0][0]
        database("CHECKPOINT")
        for lake in lakes:
            options = ["-o", "proto_version=1", "-o", f"publication_names={lake.name}", "-f", os.devnull, "-F", "0"]
            drain = [str(Postgres.bin / "pg_recvlogical"), "-d", database.url, "-S", f"{lake.name}_plain", "--start"]
            theirs.append(timed([*drain, "-E", end, *options]))
            ours.append(timed(command(lake, database.url, "--once", "--slot", lake.name)))
            calls.check(lake)
    tarn_rate, plain_rate = (BACKLOG * 2 * HALF / statistics.median(seconds) for seconds in (ours, theirs))
    ratio = tarn_rate / plain_rate
    return f"catching up: {tarn_rate:,.0f} changes a second; pg_recvlogical {plain_rate:,.0f}; {ratio:.2f}x"


def kafka_speed() -> str:
    lines = []
    with Kafka() as server:
        for with_schema in (False, True):
            calls, topic = Calls(), server.topic()
            with scratch() as folder:
                with (folder / "events.jsonl").open("w") as file:
                    for _ in range(BACKLOG // 200):
                        events = [event for _ in range(200) for event in calls.to_events(with_schema)]
                        topic.send(events)
                        file.writelines(f"{value}\n" for _, value in events)
                os.sync()
                rates = []
                for name, source in (("kafka", topic.url), ("file", file.name)):
                    lakes = [folder / f"{name}{number}" for number in range(ROUNDS)]
                    seconds = [timed(command(lake, source, "--once", "--key", "id")) for lake in lakes]
                    calls.check(lakes[0])
                    rates.append(BACKLOG * 2 * HALF / statistics.median(seconds))
            lines.append(
                f"Debezium events of {len(events[-1][1])} bytes, {'with' if with_schema else 'without'} schemas: "
                f"{rates[0]:,.0f} a second from Kafka, {rates[1]:,.0f} from a file"
            )
    return "\n".join(lines)


def main() -> None:
    parts: dict[str, Callable[[], str]] = {
        "postgres": lambda: delay_from_database("PostgreSQL", Postgres(fsync="on")),
        "mysql": lambda: delay_from_database("MySQL", Mysql(max_binlog_size=1 << 30)),
        "kafka": delay_from_kafka,
        "catch-up": catch_up,
        "kafka-speed": kafka_speed,
    }
    chosen = os.environ.get("PARTS", "").replace(",", " ").split() or list(parts)
    if unknown := set(chosen) - set(parts):
        sys.exit(f"error: PARTS has '{unknown.pop()}'; choose from {', '.join(parts)}")
    print(machine.describe())
    for name in chosen:
        print(parts[name](), flush=True)


if __name__ == "__main__":
    main()
