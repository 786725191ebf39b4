"""Stock Spark reads what tarn's SQL statements wrote, in each kind of table, and can write after them."""

from decimal import Decimal

import pytest

from support.edge_values import FLAT, INSTANT, INSTANTS, NESTED, NULL_ELEMENTS, edge_rows, edge_schema
from support.modelled_table import ModelledTable, set_flags
from support.sql_table import (
    GLOBAL_KEYS,
    ORC,
    ORC_READING,
    PARQUET_LOGS,
    PARTIAL_BLOCKS,
    PARTIAL_UPDATES,
    SqlTable,
    spark_settings,
)
from support.table_files import base_files, completed_instants, log_files

table_types = pytest.mark.parametrize("table_type", ["mor", "cow"])


def merge(source, clauses, columns="id, ver, val, part", on="t.id = s.id"):
    return f"MERGE INTO t USING (VALUES {source}) s({columns}) ON {on} {clauses}"


@table_types
def test_update_delete_and_merge(tarn, spark, table_type):
    table = SqlTable(tarn, spark, table_type)
    table.run(
        "INSERT INTO t SELECT range, 5, 'first', if(range < 9, 'a', 'b') FROM range(1, 12)",
        "UPDATE t SET val = NULL WHERE id = 1",
        "UPDATE t SET val = 'late', ver = 4 WHERE id = 2",
        "DELETE FROM t WHERE id = 3",
        merge(
            "(4, 8, 'high', 'a'), (4, 7, 'low', 'a'), (5, 6, 'D', 'a'), (6, 4, 'D', 'a'), (7, 4, 'late', 'a'),"
            "(9, 5, 'tie', 'b'), (20, 1, 'new', 'c')",
            """WHEN MATCHED AND s.val = 'D' THEN DELETE WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
            WHEN NOT MATCHED BY SOURCE AND t.id = 10 THEN DELETE
            WHEN NOT MATCHED BY SOURCE AND t.id = 11 THEN UPDATE SET val = 'stale'""",
        ),
    )
    rows = {1: (5, None), 4: (8, "high"), 9: (5, "tie"), 11: (5, "stale"), 20: (1, "new")}
    rows |= dict.fromkeys([2, 6, 7, 8], (5, "first"))

    def check(step):
        table.check(step, [(id_, *row) for id_, row in rows.items()], ["id", "ver", "val"])

    check("the statements")
    assert bool(log_files(table.path)) == (table_type == "mor")

    # Spark's merge would let a deleted base row beat the lower row that follows it in a log.
    table.run("DELETE FROM t WHERE id = 4", "INSERT INTO t VALUES (3, 1, 'back', 'a'), (4, 6, 'back', 'a')")
    table.run("INSERT INTO t VALUES (5, 1, 'back', 'a'), (10, 1, 'back', 'b')")
    rows |= dict.fromkeys([3, 5, 10], (1, "back")) | {4: (6, "back")}
    check("deleted keys came back with lower ordering values")

    spark.sql(
        table.path, "INSERT INTO {table} VALUES (3, 2L, 'spark', 'a'), (4, 5L, 'late', 'a'), (10, 2L, 'spark', 'b')"
    )
    rows |= dict.fromkeys([3, 10], (2, "spark"))
    check("Spark's upsert")


@table_types
def test_a_transaction_is_one_commit(tarn, spark, table_type):
    table = SqlTable(tarn, spark, table_type)
    table.run("INSERT INTO t SELECT range, 5, 'first', ['a', 'b', 'c'][range // 4 + 1] FROM range(10)")
    commits = len(completed_instants(table.path))
    table.run(
        "BEGIN; DELETE FROM t; ROLLBACK; BEGIN",
        "DELETE FROM t WHERE id IN (0, 1, 4)",
        "INSERT INTO t VALUES (0, 1, 'lower', 'a'), (1, 1, 'moved', 'b'), (20, 1, 'new', 'b'), (21, 1, 'brief', 'd')",
        "UPDATE t SET val = val || '!' WHERE id IN (0, 2, 5, 20)",
        "DELETE FROM t WHERE id IN (3, 6, 7, 21)",
        "COMMIT",
    )
    kept = [(0, 1, "lower!", "a"), (1, 1, "moved", "b"), (5, 5, "first!", "b"), (20, 1, "new!", "b")]
    table.check("COMMIT", [*kept, (2, 5, "first!", "a"), (8, 5, "first", "c"), (9, 5, "first", "c")])

    table.run(
        "BEGIN; INSERT OVERWRITE t PARTITION (part = 'c') VALUES (8, 1, 'over')",
        "UPDATE t SET val = 'set' WHERE id IN (2, 8); COMMIT",
    )
    table.check("an overwrite and an update in one commit", [*kept, (2, 5, "set", "a"), (8, 1, "set", "c")])
    assert len(completed_instants(table.path)) == commits + 2


@table_types
def test_a_table_without_a_key(tarn, spark, table_type):
    table = SqlTable(tarn, spark, table_type, options={"primaryKey": None, "orderingFields": None})
    table.run(
        *["INSERT INTO t SELECT range, 1, 'first', 'a' FROM range(4)"] * 2,
        "UPDATE t SET val = 'set' WHERE id = 0",
        "UPDATE t SET part = 'b' WHERE id = 1",
        "DELETE FROM t WHERE id = 2",
        merge(
            "(3, 0, 'merged', 'a'), (4, 0, 'new', 'a')", "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        ),
    )
    twice = [(0, 1, "set", "a"), (1, 1, "first", "b"), (3, 0, "merged", "a")]
    table.check("the statements", [*twice, *twice, (4, 0, "new", "a")])

    spark.sql(table.path, "DELETE FROM {table} WHERE id IN (1, 3)")
    table.check("Spark's delete", [twice[0], twice[0], (4, 0, "new", "a")])


@table_types
def test_overwrite_truncate_and_drop_partition(tarn, spark, table_type):
    table = SqlTable(tarn, spark, table_type)
    table.run(
        "INSERT INTO t SELECT range, 5, 'first', chr(97 + range::INT) FROM range(6)",
        "UPDATE t SET val = 'set'",
        "INSERT OVERWRITE t PARTITION (part = 'a') VALUES (10, 1, 'static')",
        "TRUNCATE TABLE t PARTITION (part = 'b')",
        "ALTER TABLE t DROP PARTITION (part = 'c')",
        "SET spark.sql.sources.partitionOverwriteMode = dynamic",
        "INSERT OVERWRITE t VALUES (3, 1, 'dynamic', 'd')",
        "DELETE FROM t WHERE part = 'e'",
    )
    table.check("changing partitions", [(10, 1, "static", "a"), (3, 1, "dynamic", "d"), (5, 5, "set", "f")])

    table.run("INSERT OVERWRITE t VALUES (2, 1, 'alone', 'c')")
    table.check("overwriting the table", [(2, 1, "alone", "c")])
    table.run("TRUNCATE TABLE t")
    table.check("TRUNCATE", [])
    spark.sql(table.path, "INSERT INTO {table} VALUES (2, 0L, 'spark', 'c')")
    table.check("Spark's insert", [(2, 0, "spark", "c")])


@pytest.mark.parametrize(
    "options",
    [{}, {"orderingFields": None} | PARQUET_LOGS],
    ids=["event_time_in_avro", "commit_time_in_parquet"],
)
def test_partial_blocks(tarn, spark, options):
    columns = "id INT, ver BIGINT, a STRING, b DECIMAL(9,2), c STRUCT<x: INT, y: STRING>, d STRING, part STRING"
    table = SqlTable(tarn, spark, "mor", columns, PARTIAL_BLOCKS | options)
    table.run(
        "INSERT INTO t SELECT range, 5, 'a', 1.5, {'x': 1, 'y': 'y'}, 'never set alone', 'p' FROM range(7)",
        "UPDATE t SET a = 'set' WHERE id IN (0, 1, 2, 3)",
        "UPDATE t SET b = NULL, c.x = 2, ver = 6 WHERE id IN (1, 4)",
        merge("(1, NULL), (5, 'merged')", "WHEN MATCHED THEN UPDATE SET a = s.a", "id, a"),
    )
    assert log_files(table.path)
    assert not any(b"never set alone" in file.read_bytes() for file in log_files(table.path))
    table.run(
        "INSERT INTO t (id, ver, d, part) VALUES (2, 7, 'whole', 'p'), (6, 7, 'whole', 'p')",
        "UPDATE t SET a = 'over whole' WHERE id = 6",
        "DELETE FROM t WHERE id = 3",
    )
    old, new = (("x", 1), ("y", "y")), (("x", 2), ("y", "y"))
    rows = [
        (0, "set", old),
        (1, None, new),
        (2, None, None),
        (4, "a", new),
        (5, "merged", old),
        (6, "over whole", None),
    ]
    table.check("the updates", rows, ["id", "a", "c"])
    some_columns = spark.sql(table.path, "SELECT id FROM {table} WHERE d <> 'whole' AND b IS NULL ORDER BY id")
    assert [row.id for row in some_columns] == [1, 4]

    before = tarn.query("SELECT * FROM t ORDER BY id")
    spark.compact(table.path)
    table.check("Spark's compaction")
    assert tarn.query("SELECT * FROM hudi_query('t', 'read_optimized') ORDER BY id") == before


@pytest.mark.parametrize(
    ("table_type", "payload"),
    [
        ("mor", "PartialUpdateAvroPayload"),
        ("cow", "PartialUpdateAvroPayload"),
        ("mor", "OverwriteNonDefaultsWithLatestAvroPayload"),
    ],
)
def test_partial_update_tables(tarn, spark, table_type, payload):
    options = {"payloadClass": f"org.apache.hudi.common.model.{payload}"}
    by_event_time = options == PARTIAL_UPDATES
    table = SqlTable(tarn, spark, table_type, "id INT, ver BIGINT, a STRING, b STRING", options)
    table.run(
        "INSERT INTO t SELECT range, 5, 'a', NULL FROM range(6)",
        "INSERT INTO t VALUES (0, 6, NULL, 'b'), (1, 4, 'late', 'late'), (2, 6, 'second', NULL)",
        "INSERT INTO t VALUES (2, 7, NULL, 'third')",
        "UPDATE t SET a = NULL, b = 'set' WHERE id = 3",
        "DELETE FROM t WHERE id = 4",
        "INSERT INTO t VALUES (4, 9, NULL, 'back')",
    )
    late = (1, 5, "a", "late") if by_event_time else (1, 4, "late", "late")
    rows = [(0, 6, "a", "b"), late, (2, 7, "second", "third"), (3, 5, "a", "set"), (4, 9, None, "back")]
    table.check("the statements", [*rows, (5, 5, "a", None)])

    spark.sql(table.path, "INSERT INTO {table} VALUES (5, 6L, NULL, 'spark')")
    table.check("Spark's upsert", [*rows, (5, 6, "a", "spark")])


@table_types
def test_keys_unique_across_partitions(tarn, spark, table_type):
    table = SqlTable(tarn, spark, table_type, options=GLOBAL_KEYS)
    table.run(
        "INSERT INTO t SELECT range, 5, 'first', if(range < 6, 'a', 'b') FROM range(7)",
        "INSERT INTO t VALUES (0, 6, 'moved', 'b'), (1, 4, 'late', 'b'), (2, 6, 'away', 'c')",
        "UPDATE t SET part = 'c' WHERE id = 3",
        merge("(2, 7, 'home', 'a'), (4, 5, 'merged', 'b')", "WHEN MATCHED THEN UPDATE SET *"),
        "DELETE FROM t WHERE id = 5",
        "INSERT INTO t VALUES (5, 1, 'back', 'b')",
    )
    rows = {0: (6, "b"), 1: (5, "a"), 2: (7, "a"), 3: (5, "c"), 4: (5, "b"), 5: (1, "b"), 6: (5, "b")}

    def check(step):
        table.check(step, [(id_, *row) for id_, row in rows.items()], ["id", "ver", "part"])

    check("tarn moved rows")

    moves = (
        "(0, 8L, 'spark', 'a'), (2, 8L, 'spark', 'c'), (3, 8L, 'spark', 'c'), (4, 1L, 'late', 'a'), (5, 2L, '', 'c')"
    )
    spark.sql(table.path, "INSERT INTO {table} VALUES " + moves)
    rows |= {0: (8, "a"), 2: (8, "c"), 3: (8, "c"), 5: (2, "c")}
    check("Spark moved rows")

    table.run("UPDATE t SET part = 'b' WHERE id IN (0, 2)")
    rows |= {0: (8, "b"), 2: (8, "b")}
    check("tarn moved them again")


def edge_table(tarn, spark, table_type, columns, properties):
    table = ModelledTable(tarn, spark, table_type, edge_schema(columns))
    table.tarn_upsert(edge_rows(columns, range(30), ver=1), *set_flags(properties))
    table.tarn_upsert(edge_rows(columns, range(20, 40), ver=2))
    table.tarn_delete([(0,), (25,)], ["id"])
    return table


@table_types
def test_orc_base_files(tarn, spark, table_type):
    instants = [time for time in INSTANTS if time.year >= 1970 or not time.microsecond]
    structs = [{"n": 1, "detail": {"text": "a", "amount": Decimal("-1.005"), "at": instants[2]}}]
    storable = {
        "c_timestamp": (INSTANT, instants),
        "c_struct": (NESTED["c_struct"][0], [*structs, {"n": None, "detail": None}]),
    }
    table = edge_table(tarn, spark, table_type, FLAT | NESTED | NULL_ELEMENTS | storable, ORC)

    assert {file.suffix for file in base_files(table.path)} == {".orc"}
    with spark_settings(spark, ORC_READING):
        table.check()


@table_types
@pytest.mark.parametrize("column", ["at", "s.at"])
def test_orc_refuses_a_time_that_spark_could_not_read(tarn, table_type, column):
    table = SqlTable(tarn, None, table_type, "id INT, ver BIGINT, `at` TIMESTAMP, s STRUCT<`at`: TIMESTAMP>", ORC)
    first = table.run("INSERT INTO t VALUES (1, 1, NULL, NULL)")
    time = "TIMESTAMPTZ '1969-12-31 23:59:58.25'"
    values = f"{time}, NULL" if column == "at" else f"NULL, {{'at': {time}}}"

    assert "1970" in tarn.fails("sql", "-c", f"INSERT INTO t VALUES (2, 1, {values})")
    # A value that got into a log would stop the group from ever being rewritten.
    assert "1970" in tarn.fails("sql", "-c", f"INSERT INTO t VALUES (1, 2, {values})")
    assert [time for time, action in completed_instants(table.path) if action != "rollback"][-1] == first


@table_types
def test_spark_writes_after_tarn_in_orc(tarn, spark, table_type):
    table = SqlTable(tarn, spark, table_type, options=ORC)
    table.run("INSERT INTO t SELECT range, 5, 'first', 'a' FROM range(4)", "UPDATE t SET val = 'set' WHERE id = 0")
    spark.sql(table.path, "INSERT INTO {table} VALUES (1, 6L, 'spark', 'a'), (2, 4L, 'late', 'a')")
    table.run("DELETE FROM t WHERE id = 3")

    with spark_settings(spark, ORC_READING):
        table.check("both wrote", [(0, 5, "set", "a"), (1, 6, "spark", "a"), (2, 5, "first", "a")])


def test_parquet_log_blocks(tarn, spark):
    columns = FLAT | NESTED | NULL_ELEMENTS
    table = edge_table(tarn, spark, "mor", columns, PARQUET_LOGS)

    assert any(b"PAR1" in file.read_bytes() for file in log_files(table.path))
    table.check()
