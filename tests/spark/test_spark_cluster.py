"""tarn.spark on real Spark, with two executor processes."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest

from support.command import hudi_query
from support.model import Model
from support.rows import assert_same_rows
from support.servers import wait_for
from support.spark_application import Application, ScriptError

ROWS = """
    def rows(start, end, ver, parts=2):
        return spark.range(start, end, 1, parts).selectExpr(
            "id", f"{ver}L AS ver", f"'v{ver}' AS val", "concat('d', id % 3) AS day")
"""
CREATE = """CREATE TABLE t (id BIGINT, ver BIGINT, val STRING, day STRING) PARTITIONED BY (day)
    TBLPROPERTIES (primaryKey = 'id', orderingFields = 'ver')"""
# An application of two executors has three JVMs.
OTHERS_EXECUTORS = 2 if "TARN_TEST_SEEDS" in os.environ else 0


def rows(start, end, ver):
    return [{"id": id, "ver": ver, "val": f"v{ver}", "day": f"d{id % 3}"} for id in range(start, end)]


def stray_files(tarn, path):
    """Those that no commit names."""
    return [
        *(line for line in tarn("doctor", path).stdout.splitlines() if re.search("orphan|stray|pending", line)),
        *Path(path).glob(".hoodie/.tarn/writes/*"),
        *Path(path).glob(".hoodie/.tarn/inboxes/*"),
    ]


def test_writes_reads_and_changes(application, tarn):
    path = str(tarn.table_path("t"))
    result = application.run(
        ROWS
        + """
    first = tarn.spark.insert(rows(0, 90, 1), path, key="id", order_by="ver", partition_by="day")
    spark.conf.set("spark.tarn.task.size", "1KB")
    second = tarn.spark.upsert(rows(60, 120, 2).union(rows(0, 70, 0)), path)
    spark.conf.unset("spark.tarn.task.size")
    gone = tarn.spark.delete(rows(0, 30, 1).select("id", "day"), path)
    tarn.spark.overwrite(rows(2, 3, 5), path)
    services = [it.service for it in tarn.spark.maintain(spark, path, full=True)]
    pruned = tarn.spark.read(spark, path, columns=["id"], filter=[("day", "=", "d0"), ("id", ">", 112)])
    changes = tarn.spark.read_changes(spark, path, first.instant, gone.instant)
    result = {
        "counts": (first.inserted, second.inserted, second.updated, second.superseded, gone.deleted),
        "services": sorted({"compaction", "clustering"} & set(services)),
        "then": tarn.spark.read(spark, path, as_of=first.instant).agg(F.count("id"), F.max("ver")).first()[:],
        "pruned": (pruned.rdd.getNumPartitions(), sorted(row[:] for row in pruned.collect())),
        "changes": sorted(row[:] for row in changes.groupBy("op", "after.ver").count().collect()),
        "rows": [row.asDict() for row in tarn.spark.read(spark, path).orderBy("id").collect()],
    }""",
        path=path,
    )
    kept = rows(2, 3, 5) + [row for row in rows(30, 60, 1) + rows(60, 120, 2) if row["day"] != "d2"]
    assert result == {
        "counts": (90, 30, 30, 70, 30),
        "services": ["clustering"],
        "then": (90, 1),
        "pruned": (1, [(114,), (117,)]),
        "changes": [("d", None, 30), ("i", 2, 30), ("u", 2, 30)],
        "rows": kept,
    }
    assert_same_rows(application.run("result = stock.read(path)", path=path), pa.Table.from_pylist(kept))


def test_every_type_comes_back(application, tarn):
    script = """
    df = spark.sql('''SELECT * FROM VALUES (1, true, 2Y, 3S, 4L, 1.5F, 2.5D, -1.25BD, '北京', X'00FF',
        DATE '1969-12-31', TIMESTAMP '2026-03-01 02:00:00.000001', TIMESTAMP_NTZ '1969-12-31 23:59:59.5',
        array(1, NULL), map('a', 1),
        named_struct('at', TIMESTAMP '2026-03-01', 'tags', array('x'))), (2{})'''.format(", NULL" * 15))
    spark.conf.set("spark.sql.session.timeZone", "Asia/Shanghai")
    tarn.spark.upsert(df, path, key="col1")
    result = tarn.spark.read(spark, path).orderBy("col1").collect(), df.collect()
    spark.conf.set("spark.sql.session.timeZone", "UTC")"""
    read, written = application.run(script, path=str(tarn.table_path("t")))
    assert read == written


def test_a_bad_row_or_a_failed_job_writes_nothing(application, tarn):
    tarn("sql", "-c", CREATE)
    path = str(tarn.table_path("t"))
    for frame, message in [
        (
            "rows(0, 9, 1).withColumn('id', F.expr('nullif(id, 6)'))",
            "InvalidError: row 3 of the DataFrame's partition 1",
        ),
        ("rows(0, 9, 1).withColumn('extra', F.lit(1))", "InvalidError: .*extra"),
        ("rows(0, 9, 1).where(F.expr('assert_true(id < 8) IS NULL'))", "is not true"),
    ]:
        with pytest.raises(ScriptError, match=message):
            application.run(ROWS + f"\n    tarn.spark.upsert({frame}, path)", path=path)
    with pytest.raises(ScriptError, match="has key='id', and not 'ver'"):
        application.run(ROWS + "\n    tarn.spark.upsert(rows(0, 1, 1), path, key='ver')", path=path)
    assert tarn.query("FROM t").num_rows == 0
    assert stray_files(tarn, path) == []


def executors_of(application):
    """Its own processes, by their group."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_own = os.getpgid(int(process.name)) == application.process.pid
            if is_own and b"CoarseGrainedExecutorBackend" in (process / "cmdline").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


@pytest.fixture(scope="module")
def others(tmp_path_factory, minio):
    folder, env = tmp_path_factory.mktemp("others"), minio.environment(os.environ)
    with (
        Application(folder / "1", env, executors=OTHERS_EXECUTORS) as one,
        Application(folder / "2", env, executors=OTHERS_EXECUTORS) as two,
    ):
        yield one, two


@pytest.mark.parametrize("place", [pytest.param("disk", marks=pytest.mark.long), "minio"])
def test_five_writers_of_overlapping_new_keys_and_a_killed_executor(application, others, tarn, minio, place):
    if place == "minio":
        minio.move_lake(tarn)
    tarn("sql", "-c", CREATE)
    path = f"{tarn.lake}/default/t"
    applications = [application, *others]
    for each in applications:
        each.run("spark.range(2).count()")
    writes = [
        [(200 * turn + 30 * writer, 200 * turn + 250, 5 * turn + writer) for turn in range(4)] for writer in range(5)
    ]
    started = tarn.folder / "started"

    def by_spark(writer):
        script = """
    import pathlib, time
    def hold(batches):
        pathlib.Path(started).touch()
        time.sleep(1)
        yield from batches
    spark.conf.set("spark.tarn.task.size", "2KB")
    frames = [rows(*write) for write in writes]
    if is_victim:
        frames[1] = frames[1].mapInArrow(hold, frames[1].schema)
    result = sum(tarn.spark.upsert(frame, path).retries for frame in frames)
    spark.conf.unset("spark.tarn.task.size")"""
        names = {"path": path, "writes": writes[writer], "is_victim": writer == 0, "started": str(started)}
        return applications[writer].run(ROWS + script, **names)

    def by_command(writer):
        for turn, write in enumerate(writes[writer]):
            # Each waits for Spark's turn before, so that they meet.
            commits = "SELECT count(*) AS n FROM t WHERE ver % 5 < 3 AND ver // 5 >= " + str(turn - 1)
            wait_for(lambda turn=turn, commits=commits: turn == 0 or tarn.query(commits)["n"][0].as_py(), pause=0.5)
            tarn.load("t", pa.Table.from_pylist(rows(*write)))
        return 0

    with ThreadPoolExecutor(5) as pool:
        running = [pool.submit(by_spark if writer < 3 else by_command, writer) for writer in range(5)]
        wait_for(lambda: started.exists() or running[0].done())
        os.kill(executors_of(application)[0], signal.SIGKILL)
        print("retries:", [writer.result() for writer in running])
    model = Model(pa.Table.from_pylist(rows(0, 1, 0)).schema, ["id"], ["ver"], ["day"])
    for write in (each for own in writes for each in own):
        model.upsert(rows(*write))
    assert_same_rows(tarn.query(f"FROM {hudi_query(path)}"), model.rows())
    if place == "minio":
        assert [file for file in minio.paths(path) if re.search("/(writes|inboxes)/", file)] == []
        path = str(minio.download(path, tarn.folder / "copy"))
    assert stray_files(tarn, path) == []
    assert_same_rows(others[0].run("result = stock.read(path)", path=path), model.rows())


STREAM = """
    import os, signal
    write = tarn.spark.sink(path, job="numbers", op="insert", key=[])

    def then_die(df, batch):
        write(df, batch)
        if batch == fatal:
            os.killpg(0, signal.SIGKILL)

    lines = spark.readStream.option("maxFilesPerTrigger", 1).schema("n long").csv(folder).dropDuplicates()
    query = lines.writeStream.foreachBatch(then_die).option("checkpointLocation", checkpoint)
    query.trigger(availableNow=True).start().awaitTermination()
"""


def test_a_killed_stream_applies_each_batch_once(application, tarn):
    """It dies after a commit that its checkpoint has not recorded. The table has no key to hide a repeat."""
    (folder := tarn.folder / "in").mkdir()
    for n in range(4):
        (folder / f"{n}.csv").write_text(f"{n}\n{n + 1}\n")
    names = {"path": str(tarn.table_path("t")), "folder": str(folder), "checkpoint": str(tarn.folder / "checkpoint")}
    with Application(tarn.folder / "log", dict(os.environ), executors=OTHERS_EXECUTORS) as doomed:
        with pytest.raises(ScriptError):
            doomed.run(STREAM, fatal=1, **names)
        assert doomed.process.wait() == -signal.SIGKILL
    assert 3 <= tarn.query("FROM t").num_rows < 5
    application.run(STREAM, fatal=None, **names)
    assert tarn.query("FROM t ORDER BY n")["n"].to_pylist() == [0, 1, 2, 3, 4]
    # Another checkpoint is another query, whose batches have the same numbers.
    for n in range(3):
        (folder / f"{n}.csv").unlink()
    application.run(STREAM, fatal=None, **names | {"checkpoint": str(tarn.folder / "fresh")})
    assert tarn.query("FROM t ORDER BY n")["n"].to_pylist() == [0, 1, 2, 3, 3, 4, 4]
