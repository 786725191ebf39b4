"""`tarn diff`: how it matches rows, what it prints, and its exit code."""

import pyarrow as pa
import pytest

from support.edge_values import FLAT, NESTED, NULL_ELEMENTS, edge_rows, edge_schema
from support.table_files import fingerprint

COLUMNS = "id INT, val STRING, part STRING"
KEYED = "TBLPROPERTIES (primaryKey = 'id')"


def create(tarn, a, b, definition=KEYED, columns_of_b=COLUMNS):
    for name, columns, rows in (("a", COLUMNS, a), ("b", columns_of_b, b)):
        tarn("sql", "-c", f"CREATE TABLE {name} ({columns}) USING hudi {definition}; INSERT INTO {name} {rows}")


def differences(tarn):
    return tarn("diff", "a", "b", status=1).stdout.splitlines()


def counts(lines):
    """Only in a, only in b, and different."""
    totals = dict(line.split(": ") for line in lines if line.startswith(("only in ", "different: ")))
    return [int(totals[label]) for label in ("only in a", "only in b", "different")]


def test_equal_rows_are_equal_however_they_were_written(tarn):
    columns = FLAT | NESTED | NULL_ELEMENTS
    schema = edge_schema(columns)
    old, new = (
        pa.Table.from_pylist(
            [dict(zip(schema.names, row, strict=True)) for row in edge_rows(columns, range(20), ver)], schema
        )
        for ver in (1, 2)
    )
    tarn.load("a", old, "--key", "id")
    tarn.load("a", new)
    tarn.load("b", new.select(schema.names[::-1]), "--key", "id", "--type", "cow")
    before = fingerprint(tarn.lake)

    assert tarn("diff", "a", "b").stdout == "only in a: 0\nonly in b: 0\ndifferent: 0\n"
    assert "different: 0" in tarn("diff", tarn.table_path("a"), "default.b").stdout
    assert fingerprint(tarn.lake) == before


def test_each_kind_of_difference_is_counted_and_shown(tarn):
    create(
        tarn,
        "VALUES (1, 'same', NULL), (2, 'only', 'p'), (3, 'old', 'p'), (4, NULL, 'p')",
        "VALUES (1, 'same', NULL), (3, 'new', 'p'), (4, 'set', 'q'), (5, 'only', 'p')",
    )
    assert differences(tarn) == [
        "only in a: 1",
        "  {'id': 2}",
        "only in b: 1",
        "  {'id': 5}",
        "different: 2",
        "  {'id': 3}: val is old and new",
        "  {'id': 4}: val is NULL and set, part is p and q",
    ]


def test_all_are_counted_and_only_the_first_are_shown(tarn):
    create(tarn, "SELECT range, 'old', 'p' FROM range(5000)", "SELECT range, 'new', 'p' FROM range(1000, 7000)")

    lines = differences(tarn)

    assert counts(lines) == [1000, 2000, 4000]
    assert lines[1] == "  {'id': 0}"
    assert len(lines) < 30


@pytest.mark.parametrize(("index", "expected"), [("SIMPLE", [1, 1, 0]), ("GLOBAL_SIMPLE", [0, 0, 1])])
def test_the_partition_identifies_a_row_unless_keys_are_global(tarn, index, expected):
    definition = f"PARTITIONED BY (part) TBLPROPERTIES (primaryKey = 'id', 'hoodie.index.type' = '{index}')"
    create(tarn, "VALUES (1, 'x', 'p'), (2, 'x', NULL)", "VALUES (1, 'x', 'q'), (2, 'x', NULL)", definition)
    assert counts(differences(tarn)) == expected


def test_tables_without_a_key_are_compared_as_whole_rows_with_repeats(tarn):
    create(
        tarn,
        "VALUES (1, NULL, 'p'), (1, NULL, 'p'), (1, NULL, 'p'), (2, 'old', 'p'), (3, 'x', 'p'), (3, 'x', 'p')",
        "VALUES (1, NULL, 'p'), (2, 'new', 'p'), (3, 'x', 'p'), (3, 'x', 'p')",
        definition="",
    )
    assert counts(differences(tarn)) == [3, 1, 0]


def test_a_key_that_is_held_twice_shows(tarn):
    create(tarn, "VALUES (1, 'x', 'p')", "VALUES (1, 'x', 'p')")
    tarn("load", "b", "-", "--op", "insert", input="id,val,part\n1,x,p\n")
    assert counts(differences(tarn)) == [0, 1, 0]


def test_columns_that_differ_are_named_and_the_rest_compared(tarn):
    create(tarn, "VALUES (1, '7', 'p')", "VALUES (1, 7, 'p')", columns_of_b="ID INT, val INT, other STRING")

    lines = differences(tarn)

    assert lines[:3] == [
        "column val is VARCHAR in a, and INTEGER in b",
        "column part is only in a",
        "column other is only in b",
    ]
    assert counts(lines) == [0, 0, 0]


def test_rows_are_not_matched_where_the_key_is_missing(tarn):
    create(tarn, "VALUES (1, 'x', 'p')", "VALUES (1, 'x', 'p')")
    tarn("sql", "-c", "DROP TABLE b; CREATE TABLE b AS SELECT val, part FROM a")
    assert "cannot be matched" in differences(tarn)[-1]


def test_control_characters_are_spelt_out(tarn):
    create(tarn, "VALUES (1, 'x' || chr(27) || chr(10), 'p')", "VALUES (1, 'x', 'p')")
    assert differences(tarn)[-1] == r"  {'id': 1}: val is x\x1b\n and x"


def test_mistakes_are_named(tarn):
    create(tarn, "VALUES (1, 'x', 'p')", "VALUES (1, 'x', 'p')")
    assert "absent" in tarn.fails("diff", "a", "absent")
    assert "TABLE" in tarn.fails("diff", "a", status=2)
