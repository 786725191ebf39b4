"""`tarn load --add-columns` adds the input's new columns in the load's own commit."""

from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest

from support.command import hudi_query
from support.table_files import completed_instants, fingerprint

FIRST = "id,ver,val\n1,5,a\n2,5,b\n3,5,c\n"
WIDER = "id,Unit Price,ver,val,day\n2,1.5,6,B,2026-03-01\n3,9,1,late,2026-03-02\n4,,1,d,2026-03-03\n"


@pytest.fixture
def path(lake, keyed):
    lake.load(FIRST, *keyed)
    return lake.tarn.table_path("t")


def test_without_the_flag_the_error_names_the_column_and_the_flag(lake, path):
    before = fingerprint(path)

    message = lake.refused("id,ver,val,note\n1,6,a,new\n")

    assert "note" in message
    assert "--add-columns" in message
    assert fingerprint(path) == before


def test_new_columns_come_last_and_are_null_in_old_rows(lake, path):
    ((first, _),) = completed_instants(path)

    lake.load(WIDER, "--add-columns")

    assert list(lake.types().items())[3:] == [("Unit_Price", "DOUBLE"), ("day", "DATE")]
    assert lake.rows() == [
        (1, 5, "a", None, None),
        (2, 6, "B", 1.5, date(2026, 3, 1)),
        (3, 5, "c", None, None),
        (4, 1, "d", None, date(2026, 3, 3)),
    ]
    assert len(completed_instants(path)) == 2
    assert lake.tarn.query(f"SELECT * FROM {hudi_query(path, as_of=first)}").column_names == ["id", "ver", "val"]


@pytest.mark.parametrize(("operation", "kept"), [("insert", 3), ("overwrite", 0), ("overwrite-table", 0)])
def test_other_operations(lake, path, operation, kept):
    lake.load("id,ver,note\n9,1,new\n", "--add-columns", "--op", operation)
    assert lake.rows()[kept:] == [(9, 1, None, "new")]


def test_a_delete_adds_nothing(lake, path):
    lake.load("id,reason\n1,gone\n", "--add-columns", "--op", "delete")
    assert lake.rows() == [(2, 5, "b"), (3, 5, "c")]


def test_known_columns_keep_their_names_and_types(lake, path):
    lake.load("ID,Ver,VAL\n1,6,7\n", "--add-columns")

    assert lake.types() == {"id": "BIGINT", "ver": "BIGINT", "val": "VARCHAR"}
    assert lake.rows(where="id = 1") == [(1, 6, "7")]


def test_a_missing_table_is_created(lake):
    lake.load(FIRST, "--key", "id", "--add-columns")
    assert lake.rows() == [(1, 5, "a"), (2, 5, "b"), (3, 5, "c")]


def test_types_are_inferred_from_every_file(lake, path):
    first = lake.write("a.jsonl", '{"id": 1, "ver": 6, "val": "a", "n": 1}\n')
    second = lake.write("b.jsonl", '{"id": 2, "ver": 6, "val": "b", "n": 2.5, "tags": ["x"], "at": {"zip": "007"}}\n')

    lake.run(first, second, "--add-columns")

    assert lake.rows('id, n, tags, "at"') == [(1, 1.0, None, None), (2, 2.5, ["x"], {"zip": "007"}), (3, *[None] * 3)]


def test_a_typed_file_gives_its_types_and_they_allow_nulls(lake, path):
    schema = pa.schema(
        [("id", pa.int64()), ("ver", pa.int64()), ("val", pa.string()), pa.field("fee", pa.decimal128(12, 4), False)]
    )
    lake.tarn.load("t", pa.table([[1], [6], ["a"], [Decimal("1.25")]], schema=schema), "--add-columns")
    lake.load("id,ver,val,fee\n2,6,b,\n")

    assert lake.types()["fee"] == "DECIMAL(12,4)"
    assert lake.rows("id, fee") == [(1, Decimal("1.25")), (2, None), (3, None)]


def test_a_transform_can_make_the_column(lake, path):
    lake.load(FIRST, "--add-columns", "--transform", "SELECT *, upper(val) AS loud FROM input")
    assert lake.rows("id, loud") == [(1, "A"), (2, "B"), (3, "C")]


def test_a_dropped_column_comes_back_empty(lake, path):
    lake.tarn("sql", "-c", "ALTER TABLE t DROP COLUMN val")
    lake.load("id,ver,val\n1,6,new\n", "--add-columns")
    assert lake.rows() == [(1, 6, "new"), (2, 5, None), (3, 5, None)]


def test_a_refused_load_adds_nothing(lake, path):
    assert "line 3" in lake.refused("id,ver,val,note\n1,6,a,new\n2,soon,b,new\n", "--add-columns")
    assert "val" in lake.refused("id,ver,note\n1,6,new\n", "--add-columns")
    assert lake.rows() == [(1, 5, "a"), (2, 5, "b"), (3, 5, "c")]
