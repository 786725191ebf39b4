"""Spark reads what a job has ingested, and a job takes over from a checkpoint in a commit of Spark's."""

import pyarrow as pa

from support.feeds import debezium, rows
from support.rows import assert_same_rows
from support.servers import Kafka
from support.stock_spark import table_options


def test_spark_reads_ingested_events(tarn, spark):
    (tarn.folder / "in").mkdir()
    created = [debezium("c", key, {"id": key, "day": "a"}) for key in (1, 2, 3)]
    changed = [debezium("u", 4, {"id": 1, "day": "b", "new": 1.5}), debezium("d", 5, before={"id": 2}), created[0]]
    for name, events in (("1.jsonl", created), ("2.jsonl", changed)):
        (tarn.folder / "in" / name).write_text("\n".join(events))
    tarn("ingest", "t", "--from", "in", "--once", "--key", "id", "--partition-by", "day")
    assert rows(tarn) == [(1, "b", 1.5), (3, "a", None)]
    assert_same_rows(spark.read(tarn.table_path("t")), tarn.query("FROM t"))


def test_a_job_starts_at_a_streamer_checkpoint(tarn, spark):
    with Kafka() as server:
        topic = server.topic(2)
        for partition in (0, 1):
            topic.send([(None, f'{{"id": {10 * partition + n}, "ver": 1}}') for n in (1, 2)], partition=partition)
        checkpoint = {
            "hoodie.datasource.write.commitmeta.key.prefix": "streamer.",
            "streamer.checkpoint.key.v2": f"{topic.name},0:2,1:1",
        }
        path = tarn.folder / "by_spark"
        spark.write(path, pa.table({"id": [5], "ver": [1]}), table_options("mor") | checkpoint)
        consent = ["--set", "tarn.writers=solo", "--set", "tarn.timeline.timezone=UTC"]
        for _ in range(2):
            tarn("ingest", path, "--from", topic.url, "--once", "--start", "hudi-checkpoint", *consent)
    assert_same_rows(spark.read(path), pa.table({"id": [5, 12], "ver": [1, 1]}))


def test_spark_reads_a_key_that_has_widened(tarn, spark):
    before = (
        "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 1); INSERT INTO t VALUES (1, 2)"
    )
    tarn("sql", "-c", f"{before}; ALTER TABLE t ALTER id TYPE BIGINT; INSERT INTO t VALUES (2, 3), (5000000000, 3)")
    assert rows(tarn, columns="*") == [(1, 2), (2, 3), (5_000_000_000, 3)]
    assert_same_rows(spark.read(tarn.table_path("t")), tarn.query("FROM t"))
