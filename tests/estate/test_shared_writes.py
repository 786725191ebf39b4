"""Stock Spark and tarn write one table at the same time."""

import json
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from support.command import Tarn
from support.estate import (
    BUCKETS,
    IS_FULL,
    NON_BLOCKING,
    SHORT_LEASE,
    Stock,
    consent,
    killed_writers,
    made_by_spark,
    set_properties,
)
from support.kept_table import MANUAL, SCHEMA, KeptTable
from support.served import Served
from support.servers import wait_for
from support.spark_application import ScriptError
from support.table_files import log_files, read_properties

SHARED = {"tarn.writers": "shared"}
MODES = {"optimistic": {}, "optimistic_buckets": BUCKETS, "non_blocking": NON_BLOCKING}
CONTESTS = [("optimistic", "disk"), ("non_blocking", "disk"), ("optimistic_buckets", "minio")]
LOCK = """
    jvm = spark._jvm
    given = jvm.java.util.Properties()
    given.put("hoodie.base.path", path)
    given.put("hoodie.write.lock.tarn.lease.seconds", seconds)
    settings = jvm.org.apache.hudi.common.config.LockConfiguration(given)
    spark.lock = jvm.tarn.hudi.TarnLockProvider(settings, spark._jsc.hadoopConfiguration())
    result = spark.lock.tryLock(10, jvm.java.util.concurrent.TimeUnit.SECONDS)"""


def shared_table(tarn, stock, mode, settings=None):
    table = made_by_spark(tarn, stock, options=BUCKETS if MODES[mode] else {})
    consent(table, SHARED | MODES[mode] | (settings or {}))
    return table


def head_record(table):
    own = table.path / ".hoodie/.tarn"
    try:
        (name,) = os.listdir(own / "head")
        return json.loads((own / "steps" / name).read_text())
    except (OSError, ValueError):
        return {}


def pending(table):
    return [row for row in table.sql("FROM hudi_query_timeline('t')") if row["State"] != "COMPLETED"]


def age_heartbeats(table):
    for beat in (table.path / ".hoodie/.heartbeat").iterdir():
        os.utime(beat, (0, time.time() - 7200))


@pytest.mark.parametrize(
    "mode, place", [(mode, place) for mode in MODES for place in ("disk", "minio", "hdfs")] if IS_FULL else CONTESTS
)
def test_both_write_while_tarn_is_killed(request, tarn, stock, mode, place):
    if place != "disk":
        request.getfixturevalue(place).move_lake(tarn)
    table = shared_table(tarn, stock, mode)
    # An optimistic Spark job would lose for ever to a busy writer of its own file groups.
    busy = "a" if mode == "non_blocking" else "b"
    with killed_writers(table, busy, range(40)), ThreadPoolExecutor(1) as beside:
        for turn in range(3 if IS_FULL else 2):
            own_keys = [100 + turn] if mode == "optimistic" else [30 + turn]
            sparks = beside.submit(
                stock.write_until_it_wins, table.path, table.next_rows([1, 2, turn + 3, 30 + turn]), table.options
            )
            time.sleep(1.5 * turn)
            table.upsert([2, turn + 4, *own_keys])
            assert sparks.result() == 0 or mode != "non_blocking"
    table.check(stock)


@pytest.mark.parametrize("seed", range(4 if IS_FULL else 1))
@pytest.mark.long
def test_spark_is_killed_with_the_lock_in_its_hands(tmp_path, stock, seed):
    tables = []
    for mode in ("optimistic", "non_blocking"):
        (tmp_path / mode).mkdir()
        tables.append(shared_table(Tarn(tmp_path / mode), stock, mode))
    batches = [table.next_rows([1, 2, 30]) for table in tables]
    writes = [
        (table.path, pa.Table.from_pylist(rows, SCHEMA), table.options | SHORT_LEASE)
        for table, rows in zip(tables, batches, strict=True)
    ]
    script = """
        from concurrent.futures import ThreadPoolExecutor
        list(ThreadPoolExecutor(2).map(lambda write: stock.write(*write), writes))"""
    watched = tables[seed % 2]
    logs = len(list((watched.path / ".hoodie/metadata/files").iterdir()))
    with Stock(tmp_path / "log", dict(os.environ)) as victim:
        victim.send(script, writes=writes)
        # It is then half way through its commit.
        wait_for(
            lambda: len(list((watched.path / ".hoodie/metadata/files").iterdir())) > logs,
            victim.log.read_text,
            pause=0.005,
        )
        time.sleep(random.Random(seed).uniform(0, 0.1 * seed))
        victim.kill()
    assert "holder" in head_record(watched) or seed > 1
    for table, rows in zip(tables, batches, strict=True):
        table.upsert([2, 3, 100])
        stock.write(table.path, rows, table.options)
        table.check(stock)
        age_heartbeats(table)
        table.tarn("maintain", "t", "--full")
        assert pending(table) == []
        table.check(stock)
        stock.check_listing(table.path)


def test_the_server_runs_the_services_of_a_job_that_only_writes(tarn, stock):
    table = made_by_spark(tarn, stock)
    # The one setting. The others only hurry the services along, and name the zone that Hudi does not record.
    hurry = {"hoodie.compact.inline.max.delta.commits": 1, "hoodie.clean.commits.retained": 1}
    hurry |= {"hoodie.keep.min.commits": 2, "hoodie.keep.max.commits": 3}
    assert "tarn.writers=shared" in consent(table, {"tarn.services": "server"} | hurry)
    with Served(tarn) as server:
        for turn in range(6):
            stock.write(
                table.path, table.next_rows([turn, 10, 30 + turn]) + table.next_rows([turn], "b"), table.options
            )
        wait_for(
            lambda: not table.sql("FROM hudi_query('t') EXCEPT FROM hudi_query('t', 'read_optimized')"), server.log
        )
        results = " ".join(row[0] or "" for row in server.sql("SELECT result FROM tarn_jobs()"))
        assert "failed" not in server.log()
    assert all(word in results for word in ("compacted", "deleted", "archived"))
    table.check(stock)
    stock.check_listing(table.path)


def test_a_clustering_gives_way_to_spark(tarn, stock):
    table = KeptTable(tarn, SHARED | MANUAL)
    table.upsert([1], [2], [3])
    with ThreadPoolExecutor(1) as beside:
        sparks = beside.submit(stock.write, table.path, table.next_rows([1, 2, 3]))
        wait_for(lambda: pending(table), str, pause=0.02)
        assert table.call("run_clustering") == []
        sparks.result()
    assert table.call("run_clustering") != []
    table.check(stock)
    assert log_files(table.path)


def test_tarn_waits_for_a_live_lease_and_stops_after_one_that_was_overrun(tarn, stock):
    table = KeptTable(tarn, SHARED)
    assert stock.run(LOCK, path=str(table.path), seconds="2")
    with subprocess.Popen(tarn.command("sql", "-c", "INSERT INTO t VALUES (1, 0, 'x', 'a')"), env=tarn.env) as writer:
        renewals = set()
        wait_for(lambda: renewals.add(head_record(table).get("lease_until_ms")) or len(renewals) > 15, str)
        assert writer.poll() is None
        stock.run("spark.lock.unlock()")
    assert writer.returncode == 0

    assert stock.run(LOCK, path=str(table.path), seconds="2")
    os.killpg(stock.process.pid, signal.SIGSTOP)
    try:
        table.upsert([1, 2])
    finally:
        os.killpg(stock.process.pid, signal.SIGCONT)
    with pytest.raises(ScriptError, match="paused for longer"):
        stock.run("spark.lock.unlock()")
    assert "after its lease had ended" in table.fails("DELETE FROM t")
    assert table.doctor("--repair") == {}
    table.upsert([3])
    table.check()


def test_a_writer_without_the_lock_is_refused_or_noticed(tarn, stock):
    table = KeptTable(tarn, SHARED)
    table.upsert([1])
    with pytest.raises(ScriptError, match="Config conflict"):
        stock.write(table.path, [{"id": 9, "ver": 1, "part": "a"}], {"hoodie.write.concurrency.mode": "SINGLE_WRITER"})
    # Flink takes no settings from the table, nor does a job that was running before they were stored.
    file = table.path / ".hoodie/hoodie.properties"
    text = file.read_text()
    file.write_text("".join(line for line in text.splitlines(True) if "lock" not in line and "concurrency" not in line))
    stock.write(table.path, table.next_rows([1, 2]))
    file.write_text(text)
    assert "without tarn's lock" in table.fails("DELETE FROM t")
    assert "unlocked_writer" in table.doctor(status=1)
    assert table.doctor("--repair") == {}
    table.upsert([2])
    table.check(stock)


def test_settings_are_stored_printed_guarded_and_taken_back(tarn):
    table = KeptTable(tarn, BUCKETS)
    table.upsert([1])
    before = read_properties(table.path)
    assert "tarn-hudi-lock.jar" in consent(table, SHARED | NON_BLOCKING)
    assert "'hoodie.write.lock.provider' = 'tarn.hudi.TarnLockProvider'" in " ".join(tarn("doctor", "t").stdout.split())
    assert "in a shared table" in table.fails(set_properties({"hoodie.table.services.enabled": "true"}))
    assert "cannot be unset" in table.fails("ALTER TABLE t UNSET TBLPROPERTIES ('hoodie.write.lock.provider')")
    assert "non-blocking" in table.fails("TRUNCATE TABLE t")
    assert "is shared" in tarn.fails("upgrade", "t", "--to", "8")
    table.sql(set_properties({"tarn.writers": "solo"}))
    assert read_properties(table.path) == before | {"tarn.timeline.timezone": "UTC"}
    table.sql("TRUNCATE TABLE t")
    assert "retired file groups" in table.fails(set_properties(SHARED | NON_BLOCKING))
    assert "buckets and an ordering field" in table.fails(
        "CREATE TABLE u (id INT PRIMARY KEY) TBLPROPERTIES ('tarn.writers' = 'shared', "
        "'hoodie.write.concurrency.mode' = 'NON_BLOCKING_CONCURRENCY_CONTROL')"
    )
