"""Results: their forms, streaming, printing and errors."""

import pickle
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import tarn
from support.python_rows import tuples
from support.table_files import base_files

MANY = "SELECT range AS n FROM range(500000)"
FAILS_LATE = "SELECT CASE WHEN range < 3000000 THEN range ELSE error('late') END AS n FROM range(3000001)"


def test_one_result_in_every_form(lake, table):
    result = lake.sql("SELECT * FROM t ORDER BY id")
    expected = {"id": [1, 2, 3], "val": ["a", "b", "c"]}
    assert result.schema.names == ["id", "val"]
    assert result.to_arrow().to_pydict() == expected
    assert result.to_pandas().to_dict("list") == expected
    assert result.to_polars().to_dict(as_series=False) == expected
    assert pa.table(result).to_pydict() == expected


def test_other_libraries_read_the_stream(lake):
    assert pa.table(lake.sql(MANY)).num_rows == 500000
    assert pl.DataFrame(lake.sql(MANY)).height == 500000
    assert duckdb.from_arrow(lake.sql(MANY)).aggregate("count(*), max(n)").fetchall() == [(500000, 499999)]


def test_an_empty_result_has_its_columns(lake, table):
    result = lake.sql("SELECT * FROM t WHERE id < 0")
    assert result.to_arrow().column_names == result.to_polars().columns == list(result.to_pandas()) == ["id", "val"]


def test_a_change_reports_its_counts(lake, table):
    result = lake.sql("UPDATE t SET val = 'z' WHERE id < 3")
    assert (result.written.updated, result.to_pylist()) == (2, [])
    assert repr(result) == "inserted 0, updated 2, deleted 0"


def test_an_endless_result_streams_and_holds_up_no_other_statement(lake):
    batches = lake.sql("SELECT * FROM range(1000000000000)").to_batches()
    first = next(batches)
    assert tuples(lake.sql("SELECT 1")) == [(1,)]
    assert next(batches)[0][0].as_py() == first.num_rows


def test_a_streamed_result_cannot_pass_for_an_empty_one(lake):
    result = lake.sql(MANY)
    assert sum(batch.num_rows for batch in result.to_batches()) == 500000
    with pytest.raises(tarn.InvalidError, match="already read as a stream"):
        result.to_arrow()
    with pytest.raises(OSError, match="already read as a stream"):
        pa.table(result)


def test_a_result_outlives_the_next_statement_of_its_session(lake):
    session = lake.session()
    unread, begun = session.sql(MANY), session.sql(MANY).to_batches()
    first = next(begun)
    assert tuples(session.sql("SELECT 1")) == [(1,)]
    assert unread.to_arrow().num_rows == first.num_rows + sum(batch.num_rows for batch in begun) == 500000


def test_the_lake_keeps_settings_temporary_tables_and_transactions(lake, table):
    lake.sql("/* first */ create temp table scratch AS SELECT 7 AS n")
    lake.sql("SET TIME ZONE 'Asia/Tokyo'")
    assert tuples(lake.sql("SELECT n, current_setting('TimeZone') FROM scratch")) == [(7, "Asia/Tokyo")]
    lake.sql("BEGIN")
    lake.sql("DELETE FROM t")
    assert (len(tuples(lake.sql("FROM t"))), len(tuples(lake.session().sql("FROM t")))) == (0, 3)
    lake.sql("ROLLBACK")
    assert len(tuples(lake.sql("FROM t"))) == 3


def test_printing(lake):
    result = lake.sql("FROM (VALUES (1, '日本'), (22, NULL), (3, 'a' || chr(27) || chr(10))) v(id, name)")
    assert repr(result).splitlines() == [
        "id     name",
        "int32  string",
        "-----  -------",
        "1      日本",
        "22     NULL",
        "3      a\\x1b\\n",
        "3 rows, 2 columns",
    ]
    assert "out of Python's range" in repr(lake.sql("SELECT DATE 'infinity'"))


def test_printing_is_bounded_and_consumes_nothing(lake):
    wide = ", ".join(f"repeat('x', 1000) AS c{i}" for i in range(100))
    result = lake.sql(f"SELECT {wide} FROM range(50)")
    assert max(map(len, repr(result).splitlines())) <= 120
    assert len(result._repr_html_()) < 20000
    assert repr(result).endswith("50 rows (10 shown), 100 columns (2 shown)")
    long = lake.sql(MANY)
    assert "at least" in repr(long) and "at least" in long._repr_html_()
    assert pa.table(long)["n"].to_pylist() == list(range(500000))


def test_html_escapes_names_types_and_values(lake):
    page = lake.sql("""SELECT '<script>' AS "<img>", {'<b>': 1} AS nested""")._repr_html_()
    assert "&lt;script&gt;" in page and "&lt;img&gt;" in page
    assert not any(tag in page for tag in ("<script", "<img", "<b>"))


@pytest.mark.parametrize("read", ["to_arrow", "to_pandas", "to_polars"])
def test_an_error_in_the_middle_of_a_stream_keeps_its_kind(lake, read):
    result = lake.sql(FAILS_LATE)
    for _ in range(2):
        with pytest.raises(tarn.InvalidError, match="late"):
            getattr(result, read)()


def test_a_damaged_file_is_named(lake, table):
    (file,) = base_files(Path(table.path))
    file.write_bytes(file.read_bytes()[:100])
    for read in (table.scan().to_polars, lambda: lake.sql("FROM t").to_pandas(), lambda: table.upsert(table.scan())):
        with pytest.raises(tarn.CorruptError) as raised:
            read()
        assert raised.value.file == str(file)
    assert "unreadable" in repr(table.scan())
    assert table.diagnose().is_damaged


def test_errors_have_their_kind_and_context_and_can_be_pickled(lake, table):
    with pytest.raises(tarn.NotFoundError) as raised:
        lake.table("absent")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy), copy.file) == (tarn.NotFoundError, str(raised.value), None)
    assert copy.table == f"{lake.path}/default/absent"
    with pytest.raises(tarn.UnsupportedError):
        lake.sql("DELETE FROM t RETURNING id")
    with pytest.raises(tarn.InvalidError, match="one statement at a time"):
        lake.sql("SELECT 1; SELECT 2")

    session = lake.session()
    session.sql("BEGIN")
    session.sql("UPDATE t SET val = 'mine'")
    table.upsert([{"id": 1, "val": "theirs"}])
    with pytest.raises(tarn.ConflictError):
        session.sql("COMMIT")
