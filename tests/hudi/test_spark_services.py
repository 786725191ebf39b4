"""Stock Spark reads and upserts after each of tarn's services. Version 6 is judged by Hudi 0.15."""

import os

import pyarrow as pa
import pytest

from support import reference_tables as reference
from support.command import hudi_query
from support.kept_table import CONSENT, MANUAL, SCHEMA, SHORT_HISTORY, KeptTable, adopted, call
from support.rows import assert_same_rows
from support.table_files import read_properties

# Hudi 0.15 takes none of these from a table's properties.
OLD_OPTIONS = {
    "hoodie.table.name": "t",
    "hoodie.datasource.write.payload.class": "org.apache.hudi.common.model.DefaultHoodieRecordPayload",
    "hoodie.datasource.write.precombine.field": "ver",
    "hoodie.metadata.enable": "false",
}


@pytest.fixture
def judge(spark, old_spark):
    """Spark must read the table's rows, and then upsert a stored key and a new one."""

    def take_turn(table, options=None):
        version = int(read_properties(table.path)["hoodie.table.version"])
        engine = old_spark if version == 6 else spark
        table.check(engine)
        rows = pa.Table.from_pylist(table.next_rows([1, 1000 + table.version]), SCHEMA)
        engine.write(table.path, rows, (OLD_OPTIONS if version == 6 else {}) | (options or {}))
        assert int(read_properties(table.path)["hoodie.table.version"]) == version
        table.check()
        return engine

    return take_turn


@pytest.mark.parametrize(("table_type", "version"), [("mor", 9), ("cow", 9), ("mor", 8), ("mor", 6), ("cow", 6)])
def test_after_each_service(tarn, judge, table_type, version):
    table = KeptTable(tarn, MANUAL, table_type, version)
    table.upsert([1, 2, 3], [2, 4], [5])
    table.delete(3)
    if table_type == "mor":
        judge(table)
        table.call("run_compaction", op="schedule")
        table.upsert([2])
        table.call("run_compaction", op="execute")
        judge(table)
    table.upsert([6], [7])
    assert table.call("run_clustering", order="val") != []
    judge(table)

    table.call("create_savepoint")
    saved = dict(table.rows)
    table.upsert([2, 8], [4])
    table.sql(call("run_clustering"), call("rollback_to_savepoint"))
    table.rows = saved
    judge(table)

    settings = ", ".join(f"'{name}' = '{value}'" for name, value in SHORT_HISTORY.items())
    table.sql(call("delete_savepoint"), f"ALTER TABLE t SET TBLPROPERTIES ({settings})")
    table.upsert(*[[2]] * 25)
    table.call("purge_deleted")
    tarn("maintain", "t", "--full")
    assert len(table.actions()) < 10
    table.sql(f"ALTER TABLE t UNSET TBLPROPERTIES ({', '.join(map(repr, SHORT_HISTORY))})")
    table.check(judge(table))


def test_after_a_change_of_buckets_and_a_repair(tarn, judge, spark):
    table = KeptTable(tarn, {"hoodie.bucket.index.num.buckets": 2})
    table.upsert(range(10), [2])
    table.call("rescale_buckets", buckets=5)
    table.check(judge(table))
    assert table.doctor() == {}


def test_each_finishes_the_others_plans_and_restores_the_others_savepoint(tarn, spark):
    table = KeptTable(tarn, MANUAL)
    table.upsert([1, 2], [1])
    due = "hoodie.compact.inline.max.delta.commits=1"
    spark.sql(table.path, f"CALL run_compaction(op => 'schedule', table => '{{table}}', options => '{due}')")
    table.upsert([2])
    assert "compacted 1 log" in tarn("maintain", "t").stdout
    table.check(spark)
    (planned,) = table.call("run_compaction", op="schedule")
    spark.sql(
        table.path, f"CALL run_compaction(op => 'run', table => '{{table}}', timestamp => {planned['timestamp']})"
    )
    assert [row["state"] for row in table.call("show_compaction")] == ["COMPLETED"] * 2
    table.call("create_savepoint")
    saved = dict(table.rows)
    table.upsert([1, 3])
    spark.sql(table.path, "CALL rollback_to_savepoint(table => '{table}')")
    table.rows = saved
    table.check(spark)


@pytest.mark.parametrize("table_type", ["MERGE_ON_READ", "COPY_ON_WRITE"])
def test_after_each_upgrade_and_downgrade(tarn, judge, old_spark, table_type):
    table = KeptTable(tarn, create=False)
    options = OLD_OPTIONS | {
        "hoodie.datasource.write.table.type": table_type,
        "hoodie.datasource.write.recordkey.field": "id",
        "hoodie.datasource.write.partitionpath.field": "part",
    }
    old_spark.write(table.path, pa.Table.from_pylist(table.next_rows([1, 2, 3]), SCHEMA), options)
    table.sql(
        CONSENT, "ALTER TABLE t SET TBLPROPERTIES ('hoodie.keep.min.commits' = '20', 'hoodie.keep.max.commits' = '21')"
    )
    table.upsert(*[[2]] * 25)
    table.sql("ALTER TABLE t UNSET TBLPROPERTIES ('hoodie.keep.min.commits', 'hoodie.keep.max.commits')")
    for version in (8, 9, 8, 6):
        tarn("upgrade", "t", "--to", version)
        engine = judge(table)
        table.upsert([2, 3])
    table.check(engine)


@reference.needs_reference_tables
def test_after_partitions_expire(tarn, spark):
    table = adopted(tarn, "rs_v9_mor_txns_simple_nometa")
    kept, *old = (row["partition"] for row in table.sql("SHOW PARTITIONS t"))
    before = tarn.query("FROM t")
    table.sql(f"INSERT INTO t FROM t WHERE _hoodie_partition_path = '{kept}' LIMIT 1")
    expected = tarn.query(f"FROM t WHERE _hoodie_partition_path = '{kept}'")
    assert [row["deleted_partitions"] for row in table.call("run_ttl", retain_days=2)] == old != []
    assert_same_rows(spark.read(table.path).select(expected.column_names), expected)
    spark.write(table.path, before)
    assert_same_rows(tarn.query("FROM t"), before)


def older_tables():
    """All of them in a long run."""
    names = [entry["name"] for entry in reference.INDEX if entry["table_version"] < 9]
    some = [
        "v6_mor_commit_time",
        "v6_mor_failed_writes",
        "v8_mor_partial_payload",
        "rs_v6_mor_simplekeygen_hivestyle_no_metafields",
    ]
    return [name for name in names if name in some or "TARN_TEST_SEEDS" in os.environ]


@reference.needs_reference_tables
@pytest.mark.parametrize("name", older_tables())
def test_an_upgraded_reference_table(tarn, tmp_path, spark, name):
    path = reference.unpack(name, tmp_path)
    tarn("upgrade", path, "--to", 9)
    expected = tarn.query(f"FROM {hudi_query(path)}")
    # Spark brings a deleted row back from these logs, before the upgrade as after it.
    if name == "v8_mor_delete_then_insert":
        assert_same_rows(expected, reference.implied_answer(name, "snapshot").cast(expected.schema))
        expected = reference.spark_answer(name, "snapshot").cast(expected.schema)
    if "orc" in name:
        spark.session.conf.set("spark.sql.orc.enableVectorizedReader", "false")
    # Spark gives some partition columns as strings.
    assert_same_rows(spark.read(path).select(expected.column_names).cast(expected.schema), expected)
