"""The engine's side of a write on a cluster, under a scheduler that repeats tasks and lets other writers in."""

import os
import random
from pathlib import Path

import pyarrow as pa
import pytest

import tarn
from support.rows import assert_same_rows
from tarn import _native

SCHEMA = pa.schema({"id": pa.int64(), "ver": pa.int64(), "a": pa.string(), "b": pa.int64(), "day": pa.string()})
BUCKETS = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": 3}
SHAPES = {
    "mor": {},
    "cow": {"type": "cow"},
    "latest_wins": {"order_by": ()},
    "unpartitioned": {"partition_by": ()},
    "buckets": {"properties": BUCKETS},
    "global": {"properties": {"hoodie.index.type": "GLOBAL_SIMPLE"}},
    "partial": {"properties": {"hoodie.table.partial.update.mode": "IGNORE_DEFAULTS"}},
    "cdc": {"properties": {"hoodie.table.cdc.enabled": True}},
    "version_6": {"properties": {"hoodie.table.version": 6}},
    "keyless": {"key": (), "order_by": ()},
}


class Scheduler:
    workers, task_bytes, is_stopped = 3, 500, False

    def __init__(self, lake, chance, meanwhile=lambda: None):
        self.lake, self.chance, self.meanwhile = lake._engine.lake(), chance, meanwhile
        self.most_tasks = 0

    def run(self, tasks):
        self.most_tasks = max(self.most_tasks, len(tasks))
        results = []
        for task in tasks:
            runs = [_native.run_task(self.lake, task)]
            self.meanwhile()
            if self.chance.random() < 0.3:
                runs.append(_native.run_task(self.lake, task))
            results.append(self.chance.choice(runs))
        return results

    def send(self, write, rows):
        sender = _native.send_rows(self.lake, write.ticket())
        sender.write(rows.__arrow_c_stream__())
        return sender.finish()

    def write(self, table, operation, rows):
        write = _native.begin_spread(table._open(), operation)
        self.send(write, rows)
        for start in range(0, rows.num_rows, 25):
            write.add(self.send(write, rows.slice(start, 25)))
        return tarn.WriteResult(**write.commit(self))


def random_rows(chance, count):
    rows = [
        (chance.randrange(90), chance.randrange(9), chance.choice([None, "x", "y"]), n, chance.choice("pq"))
        for n in range(count)
    ]
    return pa.table(list(zip(*rows, strict=True)), SCHEMA)


def random_write(chance, has_key):
    rows = random_rows(chance, chance.choice([5, 100]))
    operations = ["upsert"] * 4 + ["insert", "overwrite", "overwrite-table"] + ["delete", "marked"] * 2 * has_key
    operation = chance.choice(operations)
    if operation == "marked":
        return "upsert", rows.append_column("_hoodie_is_deleted", [[chance.random() < 0.4 for _ in rows["id"]]])
    if operation == "delete":
        return operation, rows.select(chance.choice([["id"], ["id", "day"], ["id", "ver", "day"]]))
    return operation, rows


def leftovers(table):
    own = Path(table.path) / ".hoodie/.tarn"
    return [*own.glob("inboxes/*"), *own.glob("writes/*")]


@pytest.fixture
def lake(tmp_path):
    with tarn.connect(tmp_path / "lake", threads=2) as opened:
        yield opened


@pytest.mark.parametrize("shape", SHAPES)
def test_a_spread_write_equals_a_plain_one(lake, shape):
    definition = {"key": "id", "order_by": "ver", "partition_by": "day"} | SHAPES[shape]
    most_tasks = retries = 0
    for seed in range(int(os.environ.get("TARN_TEST_SEEDS", 20)) // 10):
        chance = random.Random(seed)
        spread, plain = (lake.create_table(f"{name}{seed}", SCHEMA, **definition) for name in ("spread", "plain"))
        for step in range(12):
            rivals = [chance.choice(["write", "maintain"])] if chance.random() < 0.4 else []

            def meanwhile(rivals=rivals, chance=chance, tables=(spread, plain)):
                if rivals and chance.random() < 0.5:
                    is_write, rows = rivals.pop() == "write", random_rows(chance, 10)
                    for table in tables:
                        table.upsert(rows) if is_write else table.maintain(full=True)

            scheduler = Scheduler(lake, chance, meanwhile)
            operation, rows = random_write(chance, bool(definition["key"]))
            # An insert may repeat a key, and its rows then count once in each file group.
            is_alone = not rivals and not plain.diagnose().is_damaged
            result, expected = scheduler.write(spread, operation, rows), plain._write(operation, rows)
            if step % 5 == 4:
                _native.maintain_on(spread._open(), True, Scheduler(lake, chance))
            assert_same_rows(spread.scan().to_arrow(), plain.scan().to_arrow(), f"seed {seed}, step {step}")
            counts = [(it.inserted, it.updated, it.deleted) for it in (result, expected)]
            assert not is_alone or counts[0] == counts[1], f"seed {seed}, step {step}"
            assert leftovers(spread) == []
            most_tasks, retries = max(most_tasks, scheduler.most_tasks), retries + result.retries
        damage = [
            {it.check for it in table.diagnose().findings if it.severity == "damage"} for table in (spread, plain)
        ]
        assert damage[0] == damage[1] <= {"duplicate_keys"}
    assert most_tasks > 2
    assert retries > 0 or shape == "keyless"


def test_rows_without_a_key_get_distinct_ones(lake):
    table = lake.create_table("t", SCHEMA)
    Scheduler(lake, random.Random(0)).write(table, "insert", random_rows(random.Random(0), 200))
    assert lake.sql("SELECT count(DISTINCT _hoodie_record_key) AS n FROM t").to_pylist() == [{"n": 200}]


def test_a_change_of_columns_or_a_failed_cluster_writes_nothing(lake):
    table = lake.create_table("t", SCHEMA, key="id")
    chance = random.Random(0)
    scheduler = Scheduler(lake, chance)
    scheduler.run = lambda tasks: [Scheduler.run(scheduler, tasks), "it broke"][1]
    with pytest.raises(tarn.UnavailableError, match="it broke"):
        scheduler.write(table, "upsert", random_rows(chance, 10))
    changes = ["ALTER TABLE t ADD COLUMN c INT"]
    with pytest.raises(tarn.ConflictError, match="changed during the write"):
        Scheduler(lake, chance, lambda: changes and lake.sql(changes.pop())).write(
            table, "upsert", random_rows(chance, 9)
        )
    assert table.scan().to_pylist() == []
    assert leftovers(table) == []
    assert list(Path(table.path).glob("*.parquet")) == []


def test_a_dead_writers_inbox_goes_after_ten_minutes(lake):
    table = lake.create_table("t", SCHEMA, key="id")
    writes = [_native.begin_spread(table._open(), "upsert") for _ in range(2)]
    dead, alive = leftovers(table)
    os.utime(dead / "open", (0, 0))
    table.maintain()
    assert leftovers(table) == [alive]
    for write in writes:
        write.close()
    assert leftovers(table) == []
