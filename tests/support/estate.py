"""Stock Spark with the lock provider, and tables that it shares with tarn."""

import os
import random
import subprocess
import threading
import time
from contextlib import contextmanager

import pyarrow as pa

from support.command import CHECKOUT, literal
from support.kept_table import SCHEMA, KeptTable
from support.spark_application import Application, ScriptError
from support.stock_spark import table_options

LOCK_JAR = CHECKOUT / "connectors/hudi-lock/target/tarn-hudi-lock.jar"
IS_FULL = "TARN_TEST_SEEDS" in os.environ
BUCKETS = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "2"}
NON_BLOCKING = BUCKETS | {"hoodie.write.concurrency.mode": "NON_BLOCKING_CONCURRENCY_CONTROL"}
SHORT_LEASE = {"hoodie.write.lock.tarn.lease.seconds": "6"}


class Stock(Application):
    def __init__(self, log, env, jars=(), **options):
        super().__init__(log, env, jars=[str(jar) for jar in (LOCK_JAR, *jars)], **options)
        self._names = {}

    def read(self, path, options=None):
        return self.run("result = stock.read(path, options)", path=path, options=options)

    def write(self, path, rows, options=None):
        data = pa.Table.from_pylist(rows, SCHEMA)
        self.run("stock.write(path, data, options)", path=path, data=data, options=options)

    def write_until_it_wins(self, path, rows, options=None):
        """Returns how often it lost."""
        for losses in range(20):
            try:
                self.write(path, rows, options)
                return losses
            except ScriptError as error:
                assert "HoodieWriteConflictException" in str(error), error
        raise AssertionError("Spark never won")

    def sql(self, *statements):
        """The last one's rows, as tuples."""
        script = "result = [[tuple(row) for row in spark.sql(it).collect()] for it in statements][-1]"
        return self.run(script, statements=statements)

    def name_of(self, path):
        """Hudi 0.15 drops the settings that it does not know when it registers a table, so do that before consent."""
        key = (os.environ.get("PYTEST_CURRENT_TEST"), path)
        if key not in self._names:
            name = self._names[key] = f"procedures.t{len(self._names)}"
            self.sql("CREATE DATABASE IF NOT EXISTS procedures", f"CREATE TABLE {name} USING hudi LOCATION '{path}'")
        return self._names[key]

    def call(self, path, procedure, arguments=""):
        return self.sql(f"CALL {procedure}(table => '{self.name_of(path)}'{arguments})")

    def check_listing(self, path):
        """Hudi's own comparison of the metadata table with storage, which does see files."""
        __tracebackhide__ = True
        files = self.call(path, "validate_metadata_table_files", ", verbose => true")
        assert files
        assert [file for file in files if not (file[2] and file[3] and file[4] == file[5])] == []


def set_properties(settings):
    listed = ", ".join(f"{literal(name)} = {literal(value)}" for name, value in settings.items())
    return f"ALTER TABLE t SET TBLPROPERTIES ({listed})"


def made_by_spark(tarn, stock, table_type="mor", options=None, keys=20):
    """With Spark's default settings, in two partitions. tarn may only read it."""
    table = KeptTable(tarn, create=False)
    table.path = table.path or f"{tarn.lake}/default/t"
    table.options = table_options(table_type, partition_by="part") | (options or {})
    stock.write(table.path, table.next_rows(range(keys)) + table.next_rows(range(keys), "b"), table.options)
    return table


def consent(table, settings):
    """Returns tarn's notices."""
    return table.tarn("sql", "-c", set_properties({"tarn.timeline.timezone": "UTC"} | settings)).stdout


@contextmanager
def killed_writers(table, part, keys):
    """Meanwhile tarn upserts some of these keys again and again. Every other process repeats a batch, and is killed."""
    stop, problems, kills, dice = threading.Event(), [], [], random.Random(12)

    def write():
        try:
            while not stop.is_set() or len(kills) < 2:
                rows = table.next_rows(dice.sample(keys, 3), part)
                statement = "INSERT INTO t VALUES " + ", ".join(str(tuple(row.values())) for row in rows)
                started = time.monotonic()
                table.sql(statement)
                seconds = min(time.monotonic() - started, 0.3)
                command = table.tarn.command("sql", "-c", ";".join([statement] * 3))
                with subprocess.Popen(command, env=table.tarn.env, stderr=subprocess.DEVNULL) as doomed:
                    time.sleep(dice.uniform(0.5, 1.5) * seconds)
                    doomed.kill()
                kills.extend([doomed] if doomed.returncode < 0 else [])
                stop.wait(0.5)
        except BaseException as error:
            problems.append(error)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    if problems:
        raise problems[0]
