"""With `tarn.partial.blocks`, a statement that sets a few columns of a wide table writes only those."""

import pytest

from support.rows import assert_same_rows
from support.table_files import base_files, log_files

ROWS = 5000
# With the key and the ordering field, 100 columns: numbers and text by turns, with values that do not compress.
COLUMNS = ", ".join(
    f"left(md5(range || '-{n}'), 16) AS c{n}" if n % 2 else f"(hash(range, {n}) >> 1)::BIGINT AS c{n}"
    for n in range(98)
)
UPDATES = {
    "update": "UPDATE {table} SET c0 = c0 // 2, c1 = reverse(c1) WHERE id % 5 = 0",
    "merge": f"""MERGE INTO {{table}} t USING (SELECT range AS id FROM range(0, {ROWS}, 5)) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET c0 = t.c0 // 2, c1 = reverse(t.c1)""",
}
TABLES = {"partial": "true", "whole": "false"}


def on_both(tarn, *statements):
    tarn("sql", "-c", ";".join(statement.format(table=table) for table in TABLES for statement in statements))


def assert_both_alike(tarn, query, direct=True):
    __tracebackhide__ = True
    partial, whole = tarn.queries([query.format(table=table) for table in TABLES], direct)
    assert whole.num_rows > 0
    assert_same_rows(partial, whole, query)


def table_bytes(tarn, table):
    return sum(file.stat().st_size for file in tarn.table_path(table).rglob("*") if file.is_file())


@pytest.fixture(autouse=True)
def wide_tables(tarn):
    for table, setting in TABLES.items():
        options = f"primaryKey = 'id', orderingFields = 'ver', 'tarn.partial.blocks' = '{setting}'"
        rows = f"SELECT range AS id, 5 AS ver, {COLUMNS} FROM range({ROWS})"
        tarn("sql", "-c", f"CREATE TABLE {table} USING hudi TBLPROPERTIES ({options}) AS {rows}")


@pytest.mark.parametrize("statement", UPDATES)
def test_two_of_a_hundred_columns_take_under_a_tenth_of_the_bytes(tarn, statement):
    before = {table: table_bytes(tarn, table) for table in TABLES}
    bases = base_files(tarn.lake)

    on_both(tarn, UPDATES[statement])

    written = {table: table_bytes(tarn, table) - before[table] for table in TABLES}
    assert 0 < written["partial"] * 10 < written["whole"], written
    assert base_files(tarn.lake) == bases
    assert log_files(tarn.table_path("partial"))
    assert_both_alike(tarn, "SELECT * FROM {table}")


def test_partial_and_whole_rows_stack_to_the_same_answers(tarn, direct):
    on_both(
        tarn,
        "DELETE FROM {table} WHERE id >= 40",
        "UPDATE {table} SET c0 = 1, c1 = 'one' WHERE id < 20",
        "UPDATE {table} SET c1 = NULL, c2 = c0 + 1, ver = 6 WHERE id % 2 = 0",
        "UPDATE {table} SET c3 = 'late', ver = 5 WHERE id % 3 = 0",
        "INSERT INTO {table} (id, ver, c4) VALUES (1, 7, 4), (2, 5, 4), (3, 7, 4)",
        "DELETE FROM {table} WHERE id IN (4, 5)",
        "INSERT INTO {table} (id, ver) VALUES (4, 9)",
        "UPDATE {table} SET c5 = 'five' WHERE id < 8",
        "ALTER TABLE {table} RENAME COLUMN c1 TO renamed",
        "ALTER TABLE {table} ADD COLUMNS (added INT)",
        "UPDATE {table} SET added = id WHERE renamed = 'one'",
    )

    for query in (
        "SELECT * FROM {table}",
        "SELECT c97 FROM {table}",
        "SELECT id, c2 FROM {table} WHERE c0 = 1",
        "SELECT * FROM {table} WHERE id IN (1, 2, 4, 6)",
        "SELECT op, before, after FROM tarn_changes('{table}', 'earliest') WHERE op = 'u'",
    ):
        assert_both_alike(tarn, query, direct)
