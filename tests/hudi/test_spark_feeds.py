"""Spark's time travel, incremental and CDC queries over tarn's commits give what tarn's own do."""

import json
from collections import Counter

import pytest

from support.command import literal
from support.rows import META_COLUMNS, assert_same_rows
from support.sql_table import GLOBAL_KEYS, PARTIAL_BLOCKS, SqlTable
from support.table_files import completed_instants
from tarn import Table

table_types = pytest.mark.parametrize("table_type", ["mor", "cow"])
INCREMENTAL = {"hoodie.datasource.query.type": "incremental"}
# Each is one commit, beside its changes: an operation and an id.
HISTORY = {
    "INSERT INTO t SELECT range, 5, 'first', ['a', 'b', 'c'][range // 3 + 1] FROM range(8)": "i0 i1 i2 i3 i4 i5 i6 i7",
    "INSERT INTO t VALUES (0, 6, 'second', 'a'), (1, 4, 'late', 'a'), (8, 1, 'new', 'c')": "u0 i8",
    "UPDATE t SET val = NULL WHERE id IN (0, 3)": "u0 u3",
    "DELETE FROM t WHERE id IN (2, 8)": "d2 d8",
    "INSERT INTO t VALUES (2, 1, 'back', 'a')": "i2",
    """MERGE INTO t USING (VALUES (3, 7, 'merged', 'b'), (4, 7, 'D', 'b'), (9, 7, 'new', 'b')) s(id, ver, val, part)
    ON t.id = s.id WHEN MATCHED AND s.val = 'D' THEN DELETE WHEN MATCHED THEN UPDATE SET *
    WHEN NOT MATCHED THEN INSERT *""": "u3 d4 i9",
    """BEGIN; DELETE FROM t WHERE id IN (1, 5); INSERT INTO t VALUES (5, 1, 'lower', 'b');
    UPDATE t SET val = 'set' WHERE id = 6; COMMIT""": "d1 u5 u6",
    "INSERT OVERWRITE t PARTITION (part = 'c') VALUES (7, 1, 'over')": "d6 d7 i7",
    "ALTER TABLE t DROP PARTITION (part = 'b')": "d3 d5 d9",
}


def cdc_options(mode):
    return {"hoodie.table.cdc.enabled": "true", "hoodie.table.cdc.supplemental.logging.mode": mode}


def tarn_changes(table, mode, *bounds):
    return table.tarn.query(f"SELECT * FROM hudi_table_changes('t', {', '.join(map(literal, (mode, *bounds)))})")


def spark_changes(table, mode, start, end):
    bounds = {"hoodie.datasource.read.begin.instanttime": start, "hoodie.datasource.read.end.instanttime": end}
    return table.spark.read(table.path, INCREMENTAL | {"hoodie.datasource.query.incremental.format": mode} | bounds)


def parsed(rows):
    """Spark's images vary: some have the meta columns, and some leave out nulls."""

    def image(text):
        values = json.loads(text or "null") or {}
        return tuple(sorted(item for item in values.items() if item[0] not in META_COLUMNS and item[1] is not None))

    return Counter((row["ts_ms"], row["op"], image(row["before"]), image(row["after"])) for row in rows.to_pylist())


def check_cdc(table, history):
    """Runs the statements, and returns their instants."""
    table.run(*history)
    instants = [instant for instant, _ in completed_instants(table.path)][-len(history) :]
    changes = parsed(tarn_changes(table, "cdc", "earliest"))
    found = [(instant, f"{op}{dict(before or after)['id']}") for instant, op, before, after in changes.elements()]
    expected = [(at, change) for at, some in zip(instants, history.values(), strict=True) for change in some.split()]
    assert sorted(found) == sorted(expected)
    assert parsed(spark_changes(table, "cdc", "0", instants[-1])) == changes
    return instants


@table_types
def test_time_travel_and_incremental_queries(tarn, spark, table_type):
    table = SqlTable(tarn, spark, table_type)
    snapshots = {table.run(statement): tarn.query("SELECT * FROM t") for statement in HISTORY}
    for instant, rows in list(snapshots.items())[1::3]:
        assert_same_rows(tarn.query(f"SELECT * FROM t TIMESTAMP AS OF '{instant}'"), rows, f"tarn as of {instant}")
        assert_same_rows(spark.read(table.path, {"as.of.instant": instant}), rows, f"Spark as of {instant}")

    feed = tarn.query("SELECT DISTINCT position FROM tarn_changes('t', 'earliest') ORDER BY position")
    positions = ["0", *feed["position"].to_pylist()]
    ranges = {(1, 2): [0, 8], (1, 4): [0, 3], (4, 7): [2, 3, 5, 6, 9], (2, 9): [0, 2, 7]}
    for (start, end), ids in ranges.items():
        bounds = positions[start], positions[end]
        rows = tarn_changes(table, "latest_state", *bounds)
        assert sorted(rows["id"].to_pylist()) == list(ids), f"tarn from commit {start} to {end}"
        assert_same_rows(spark_changes(table, "latest_state", *bounds), rows, f"Spark from commit {start} to {end}")


@table_types
@pytest.mark.parametrize("mode", ["OP_KEY_ONLY", "DATA_BEFORE", "DATA_BEFORE_AFTER"])
def test_cdc_queries(tarn, spark, table_type, mode):
    table = SqlTable(tarn, spark, table_type, options=cdc_options(mode))
    instants = check_cdc(table, HISTORY)

    bounds = instants[2], instants[5]
    assert parsed(spark_changes(table, "cdc", *bounds)) == parsed(tarn_changes(table, "cdc", *bounds))
    table.check("commits with CDC logs", [(0, 6, None, "a"), (2, 1, "back", "a"), (7, 1, "over", "c")])


@table_types
def test_cdc_of_moved_rows_and_of_sparks_own_commits(tarn, spark, table_type):
    table = SqlTable(tarn, spark, table_type, options=cdc_options("DATA_BEFORE_AFTER") | GLOBAL_KEYS)
    history = {
        "INSERT INTO t VALUES (0, 5, 'first', 'a'), (1, 5, 'first', 'a'), (2, 5, 'first', 'b')": "i0 i1 i2",
        "UPDATE t SET part = 'b' WHERE id = 0": "d0 i0",
        "DELETE FROM t WHERE part = 'a'": "d1",
    }
    start = check_cdc(table, history)[-1]

    spark.sql(table.path, "INSERT INTO {table} VALUES (2, 6L, 'spark', 'b')")
    end = table.run("UPDATE t SET val = 'tarn' WHERE id = 2")
    changes = parsed(tarn_changes(table, "cdc", start, end))
    assert [dict(after)["val"] for *_, after in sorted(changes.elements())] == ["spark", "tarn"]
    assert parsed(spark_changes(table, "cdc", start, end)) == changes


def test_cdc_queries_where_partial_blocks_are_asked_for(tarn, spark):
    check_cdc(SqlTable(tarn, spark, "mor", options=cdc_options("DATA_BEFORE_AFTER") | PARTIAL_BLOCKS), HISTORY)


@table_types
def test_a_lookup_follows_sparks_commits(tarn, spark, table_type):
    table = SqlTable(tarn, spark, table_type)
    table.run(next(iter(HISTORY)))
    with Table(table.path).open_lookup(columns=["val"], follow=False) as lookup:
        spark.sql(table.path, "INSERT INTO {table} VALUES (0, 6L, 'spark', 'a'), (1, 4L, 'late', 'a')")
        spark.sql(table.path, "DELETE FROM {table} WHERE id = 2")
        lookup.refresh()
        assert lookup.find([0, 1, 2]).to_arrow()["val"].to_pylist() == ["spark", "first"]
        assert lookup.status.loads == 1
