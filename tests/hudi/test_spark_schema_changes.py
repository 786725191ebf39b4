"""Spark and tarn read old base files and logs alike after either has changed the columns, and both write on."""

from datetime import date
from decimal import Decimal

import pytest

from support.command import hudi_query
from support.rows import assert_same_rows
from support.sql_table import ORC, ORC_READING, PARQUET_LOGS, PARTIAL_BLOCKS, SqlTable, spark_settings

table_types = pytest.mark.parametrize("table_type", ["mor", "cow"])
NESTED_COLUMNS = (
    "s STRUCT<x: INT, y: STRING, z: STRING>, l ARRAY<STRUCT<x: INT, y: STRING>>, m MAP<STRING, STRUCT<x: INT>>"
)
NESTED_VALUES = "{'x': 1, 'y': 'y', 'z': 'z'}, [{'x': 2, 'y': 'y'}], MAP {'k': {'x': 3}}"
OLD_IDS = (1, 2, 3, 4)


@pytest.fixture
def history(spark):
    """Without this setting, Spark matches old files' columns by name."""
    with spark_settings(spark, {"hoodie.schema.on.read.enable": "true"}):
        yield


def old_table(tarn, spark, table_type, columns, values, options=None):
    """The same old values lie in a lone base file (id 1), in one under a log (2), and in that log (3 and 4)."""
    table = SqlTable(tarn, spark, table_type, f"id INT, ver BIGINT, {columns}, part STRING", options)
    table.run(
        f"INSERT INTO t SELECT range, 1, {values}, if(range = 1, 'alone', 'logged') FROM range(1, 5)",
        "UPDATE t SET ver = 2 WHERE id > 2",
    )
    return table


def check_old_rows(table, step, values, more=(), ids=OLD_IDS):
    """`values` maps columns to what the old rows hold there; `more` has the other rows, each with its id first."""
    __tracebackhide__ = True
    table.check(step, [*((id_, *values.values()) for id_ in ids), *more], ["id", *values])


def check_time_travel(table, instant):
    __tracebackhide__ = True
    rows = table.tarn.query(f"SELECT * FROM {hudi_query(table.path, as_of=instant)}")
    assert_same_rows(table.spark.read(table.path, {"as.of.instant": instant}), rows, f"Spark as of {instant}")
    return rows


def struct(**fields):
    return tuple(fields.items())


@table_types
def test_added_columns(tarn, spark, table_type):
    table = old_table(tarn, spark, table_type, f"val STRING NOT NULL, {NESTED_COLUMNS}", f"'old', {NESTED_VALUES}")
    table.run(
        "ALTER TABLE t ADD COLUMNS (note STRING COMMENT 'Free text' AFTER id, fee DECIMAL(9,2), s.w DATE)",
        "ALTER TABLE t ADD COLUMNS (l.element.w INT, m.value.w STRING)",
        "ALTER TABLE t ALTER COLUMN val DROP NOT NULL",
        "ALTER TABLE t ALTER COLUMN val FIRST",
    )
    old = {"val": "old", "note": None, "s": struct(x=1, y="y", z="z", w=None), "l": (struct(x=2, y="y", w=None),)}
    check_old_rows(table, "ADD COLUMNS", old)

    table.run("UPDATE t SET val = NULL, note = 'tarn', s.w = DATE '2026-03-01', l = [] WHERE id = 4")
    spark.sql(table.path, "UPDATE {table} SET note = 'spark', fee = 1.5 WHERE id = 3")
    by_tarn = (4, None, "tarn", struct(x=1, y="y", z="z", w=date(2026, 3, 1)), ())
    check_old_rows(table, "both wrote", old, [by_tarn, (3, "old", "spark", old["s"], old["l"])], ids=(1, 2))


@table_types
def test_dropped_and_renamed_columns(tarn, spark, table_type, history):
    columns = f"a STRING, b STRING, gone INT, reused STRING, {NESTED_COLUMNS}"
    table = old_table(tarn, spark, table_type, columns, f"'a', 'b', 7, 'old', {NESTED_VALUES}")
    before = table.run("UPDATE t SET gone = 8 WHERE id = 4")
    table.run(
        "ALTER TABLE t DROP COLUMNS (gone, reused, s.z)",
        "ALTER TABLE t ADD COLUMNS (reused STRING)",
        *(f"ALTER TABLE t RENAME COLUMN {old} TO {new}" for old, new in (("a", "swap"), ("b", "a"), ("swap", "b"))),
        *(f"ALTER TABLE t RENAME COLUMN {path}.x TO n" for path in ("s", "l.element", "m.value")),
        "ALTER TABLE t RENAME COLUMN s TO detail",
    )
    old = {"a": "b", "b": "a", "reused": None, "detail": struct(n=1, y="y"), "l": (struct(n=2, y="y"),)}
    old["m"] = (("k", struct(n=3)),)
    check_old_rows(table, "the changes", old)
    assert sorted(check_time_travel(table, before)["gone"].to_pylist()) == [7, 7, 7, 8]

    table.run("UPDATE t SET reused = 'tarn' WHERE id = 4")
    spark.sql(table.path, "UPDATE {table} SET reused = 'spark' WHERE id = 3")
    written = [(id_, *(old | {"reused": writer}).values()) for id_, writer in ((3, "spark"), (4, "tarn"))]
    check_old_rows(table, "both wrote", old, written, ids=(1, 2))
    if table_type == "mor":
        spark.compact(table.path)
        check_old_rows(table, "Spark's compaction", old, written, ids=(1, 2))


# The old type and value, the new type, and what the value then reads as. Floats are spelt as `row_tuples` has them.
PROMOTIONS = [
    ("INT", "-2147483648", "BIGINT", -(2**31)),
    ("INT", "16777217", "FLOAT", "16777216.0"),
    ("INT", "2147483647", "DOUBLE", "2147483647.0"),
    ("BIGINT", "16777217", "FLOAT", "16777216.0"),
    ("BIGINT", "9007199254740993", "DOUBLE", "9007199254740992.0"),
    ("FLOAT", "0.1", "DOUBLE", "0.1"),
]
CONVERSIONS = [
    ("INT", "-2147483648", "DECIMAL(12,2)", Decimal(-(2**31))),
    ("INT", "-7", "STRING", "-7"),
    ("BIGINT", "9223372036854775807", "DECIMAL(19,0)", Decimal(2**63 - 1)),
    ("BIGINT", "9223372036854775807", "STRING", str(2**63 - 1)),
    ("FLOAT", "0.1", "STRING", "0.1"),
    ("DECIMAL(5,2)", "-999.99", "DECIMAL(9,2)", Decimal("-999.99")),
    ("DECIMAL(5,2)", "-999.99", "DECIMAL(30,6)", Decimal("-999.99")),
    ("DECIMAL(5,2)", "1.5", "STRING", "1.50"),
    ("DOUBLE", "1e10", "STRING", "1.0E10"),
    ("DATE", "DATE '1969-12-31'", "STRING", "1969-12-31"),
]


# Avro's own promotions need no schema history, so Hudi reads them by another route.
@table_types
@pytest.mark.parametrize("widenings", [PROMOTIONS, PROMOTIONS + CONVERSIONS], ids=["promotions", "with_history"])
def test_every_widening(tarn, spark, table_type, widenings, request):
    if widenings != PROMOTIONS:
        request.getfixturevalue("history")
    old_types, values, new_types, expected = zip(*widenings, strict=True)
    columns = ", ".join(f"c{n} {type_}" for n, type_ in enumerate(old_types))
    table = old_table(tarn, spark, table_type, columns, ", ".join(values))
    table.run(*(f"ALTER TABLE t ALTER COLUMN c{n} TYPE {type_}" for n, type_ in enumerate(new_types)))
    old = {f"c{n}": value for n, value in enumerate(expected)}
    check_old_rows(table, "the widening", old)

    table.run("UPDATE t SET c0 = 4294967296 WHERE id = 4")
    spark.sql(table.path, "UPDATE {table} SET c0 = 4294967296 WHERE id = 3")
    check_old_rows(table, "both wrote", old, [(id_, 2**32, *expected[1:]) for id_ in (3, 4)], ids=(1, 2))


@table_types
def test_nested_widening(tarn, spark, table_type, request):
    columns = f"{NESTED_COLUMNS}, numbers ARRAY<INT>, counts MAP<STRING, INT>"
    table = old_table(tarn, spark, table_type, columns, f"{NESTED_VALUES}, [4], MAP {{'k': 5}}")
    paths = ("s.x", "l.element.x", "m.value.x", "numbers.element", "counts.value")
    table.run(*(f"ALTER TABLE t ALTER COLUMN {path} TYPE BIGINT" for path in paths))
    check_old_rows(table, "promotions", {"s": struct(x=1, y="y", z="z"), "numbers": (4,), "counts": (("k", 5),)})

    request.getfixturevalue("history")
    table.run(*(f"ALTER TABLE t ALTER COLUMN {path} TYPE STRING" for path in paths))
    check_old_rows(table, "conversions", {"s": struct(x="1", y="y", z="z"), "numbers": ("4",), "counts": (("k", "5"),)})


@pytest.mark.parametrize("options", [ORC, PARQUET_LOGS, PARTIAL_BLOCKS], ids=["orc", "parquet_logs", "partial_blocks"])
def test_added_and_promoted_columns_over_other_formats(tarn, spark, options):
    table = old_table(tarn, spark, "mor", "a STRING, n INT", "'old', 7", options)
    table.run(
        "UPDATE t SET n = 7 WHERE id IN (2, 3)",  # Hudi cannot promote a partial block over another log record.
        "ALTER TABLE t ADD COLUMNS (note STRING AFTER id)",
        "ALTER TABLE t ALTER COLUMN n TYPE BIGINT",
        "UPDATE t SET note = 'new' WHERE id = 4",
    )
    with spark_settings(spark, ORC_READING):
        check_old_rows(table, "the changes", {"a": "old", "n": 7, "note": None}, [(4, "old", 7, "new")], ids=(1, 2, 3))


def test_a_rename_over_partial_blocks(tarn, spark, history):
    table = old_table(tarn, spark, "mor", "a STRING, n INT", "'old', 7", PARTIAL_BLOCKS)
    table.run("ALTER TABLE t RENAME COLUMN a TO b", "UPDATE t SET n = 8 WHERE id = 4")
    check_old_rows(table, "the rename", {"b": "old", "n": 7}, [(4, "old", 8)], ids=(1, 2, 3))
    assert tarn.query("SELECT * FROM tarn_changes('t', 'earliest') WHERE op = 'u'").num_rows == 3


@table_types
def test_tarn_writes_after_sparks_changes(tarn, spark, table_type, history):
    table = old_table(tarn, spark, table_type, "a STRING, n INT, gone INT", "'old', 7, 8")
    settings = {
        "hoodie.datasource.write.schema.allow.auto.evolution.column.drop": "true",
        "hoodie.metadata.enable": "false",  # Spark's ALTER does not take this from the table.
    }
    with spark_settings(spark, settings):
        for change in ("RENAME COLUMN a TO b", "ALTER COLUMN n TYPE STRING", "DROP COLUMN gone", "ADD COLUMNS (c INT)"):
            spark.sql(table.path, "ALTER TABLE {table} " + change)
    table.run("UPDATE t SET b = 'tarn', n = 'seven', c = 1 WHERE id = 4", "DELETE FROM t WHERE id = 3")
    check_old_rows(table, "tarn's writes", {"b": "old", "n": "7", "c": None}, [(4, "tarn", "seven", 1)], ids=(1, 2))

    table.run("ALTER TABLE t RENAME COLUMN b TO a", "ALTER TABLE t ADD COLUMNS (gone INT)")
    table.run("UPDATE t SET gone = 9 WHERE id = 4")
    check_old_rows(table, "tarn's own changes", {"a": "old", "gone": None}, [(4, "tarn", 9)], ids=(1, 2))
