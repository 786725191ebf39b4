"""Creating, loading and writing tables."""

import datetime as dt
import pickle
import sqlite3
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tarn
from support.python_rows import tuples
from support.table_files import completed_instants

NEW = {"id": [3, 4], "val": ["x", "a text of more than twelve bytes"]}
BEFORE = [(1, "a"), (2, "b"), (3, "c")]


class OnlyArray:
    def __arrow_c_array__(self, requested_schema=None):
        return pa.record_batch(NEW).__arrow_c_array__()


INPUTS = {
    "pyarrow": lambda lake: pa.table(NEW),
    "reader": lambda lake: pa.table(NEW).to_reader(1),
    "array protocol": lambda lake: OnlyArray(),
    "pandas": lambda lake: pd.DataFrame(NEW, index=[7, 2]).astype({"val": "category"}),
    "pandas index": lambda lake: pd.DataFrame(NEW).set_index("id"),
    "polars": lambda lake: pl.DataFrame(NEW),
    "polars categorical": lambda lake: pl.DataFrame(NEW).cast({"val": pl.Categorical}),
    "polars enum": lambda lake: pl.DataFrame(NEW).cast({"val": pl.Enum(NEW["val"])}),
    "duckdb": lambda lake: duckdb.from_arrow(pa.table(NEW)),
    "result": lambda lake: lake.sql("SELECT id + 2 id, if(id = 1, ?, ?) val FROM t WHERE id < 3", NEW["val"]),
    "dicts": lambda lake: pa.table(NEW).to_pylist(),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_upsert_takes(lake, table, kind):
    result = table.upsert(INPUTS[kind](lake))
    assert (result.inserted, result.updated) == (1, 1)
    assert tuples(table.scan()) == [*BEFORE[:2], *zip(*NEW.values(), strict=True)]
    assert pickle.loads(pickle.dumps(result)) == result


def test_every_type_survives_each_library(lake):
    full = {
        "id": 1,
        "flag": True,
        "ratio": 0.5,
        "fee": Decimal("1.25"),
        "raw": b"\xff" * 20,
        "day": dt.date(2026, 3, 1),
        "seen": dt.datetime(2026, 3, 1, 5, tzinfo=dt.UTC),
        "wall": dt.datetime(2026, 3, 1, 5, 0, 0, 7),
        "tags": ["a", None, "a text of more than twelve bytes"],
        "place": {"city": "Oslo", "codes": [1]},
    }
    rows = [full, dict.fromkeys(full) | {"id": 2}]
    for number, data in enumerate([rows, pl.DataFrame(rows), pd.DataFrame(rows)]):
        table = lake.create_table(f"t{number}", like=data, key="id")
        table.upsert(data)
        table.upsert(table.scan().to_polars())
        assert table.scan().to_arrow().sort_by("id").to_pylist() == rows


def test_dicts_fill_maps_and_may_differ_in_their_names(lake):
    lake.sql("CREATE TABLE t (id INT PRIMARY KEY, counts MAP<STRING, INT>, note STRING)")
    lake.table("t").upsert([{"id": 1, "counts": {"a": 1}}, {"id": 2, "note": "n"}])
    assert tuples(lake.table("t").scan()) == [(1, [("a", 1)], None), (2, None, "n")]
    assert lake.table("t").upsert([]).inserted == 0


NESTED = "id INT PRIMARY KEY, m MAP<STRING, INT>, s STRUCT<n: INT, m: MAP<STRING, STRING>>, l ARRAY<TIMESTAMP>"
NOON = dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC)


def test_dicts_fill_nested_columns(lake):
    lake.sql(f"CREATE TABLE t ({NESTED})")
    rows = [
        {"id": 1, "m": [("a", 1), ("b", None)], "s": {"n": 2, "m": [("c", "d")]}, "l": [NOON, None]},
        {"id": 2, "m": [], "s": {"n": None, "m": []}, "l": []},
        {"id": 3, "m": None, "s": None, "l": None},
    ]
    for some in (rows, *([row] for row in rows)):
        lake.table("t").upsert(some)
        assert lake.table("t").scan().to_arrow().sort_by("id").to_pylist() == rows


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"m": {"a": 1.9}}, "column m"),
        ({"m": {None: 1}}, "no null key"),
        ({"s": {"n": 2.7, "m": {"a": "b"}}}, "column s"),
        ({"s": {"n": 2, "m": {"a": "b"}, "typo": 5}}, "typo"),
        ({"l": [NOON.date(), NOON]}, "dates and datetimes"),
        ({"l": [NOON, 1_700_000_000]}, "datetimes and other values"),
        ({"l": [pd.Timestamp("2026-01-01 00:00:00.123456789Z")]}, "finer than microseconds"),
    ],
)
def test_a_nested_value_is_never_rounded(lake, values, message):
    lake.sql(f"CREATE TABLE t ({NESTED})")
    with pytest.raises(tarn.InvalidError, match=message):
        lake.table("t").insert([{"id": 1} | values])


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ([{"id": 1.5, "val": "x"}], tarn.InvalidError, "row 1, column id"),
        ([{"id": 5, "val": "x"}, {"id": None, "val": "x"}], tarn.InvalidError, "row 2, column id"),
        ([{"id": 5, "val": "x"}, {"id": "six", "val": "x"}], tarn.InvalidError, "column id"),
        ([{"id": 5, "val": dt.date.min}, {"id": 6, "val": dt.datetime.max}], tarn.InvalidError, "dates and datetimes"),
        ([{"id": 5}], tarn.InvalidError, "column val is missing"),
        ([{"id": 5, "val": "x", "other": 1}], tarn.InvalidError, "no column"),
        ([(5, "x")], tarn.InvalidError, "row 1 is a tuple"),
        (pa.chunked_array([[1]]), tarn.InvalidError, "struct"),
        ("rows.csv", TypeError, "a str is not rows"),
    ],
)
def test_bad_input_writes_nothing(table, data, error, message):
    with pytest.raises(error, match=message):
        table.upsert(data)
    assert tuples(table.scan()) == BEFORE


@pytest.mark.parametrize("as_reader", [False, True])
def test_a_bad_row_is_counted_from_the_start_of_the_input(table, as_reader):
    ids = pa.concat_arrays([pa.arange(0, 300000).cast(pa.float64()), pa.array([0.5])])
    data = pa.table({"id": ids, "val": pa.nulls(len(ids), pa.string())})
    with pytest.raises(tarn.InvalidError, match="row 300001, column id") as raised:
        table.upsert(data.to_reader(100000) if as_reader else data)
    assert raised.value.line == 300001


def test_a_generator_runs_on_the_callers_thread_and_raises_its_own_errors(table):
    source = sqlite3.connect(":memory:")

    def batches(*queries):
        for query in queries:
            yield pa.record_batch({"id": source.execute(query).fetchone(), "val": ["s"]})

    with pytest.raises(sqlite3.OperationalError):
        table.upsert(pa.RecordBatchReader.from_batches(table.schema, batches("SELECT 8", "nonsense")))
    table.upsert(pa.RecordBatchReader.from_batches(table.schema, batches("SELECT 9")))
    source.close()
    assert tuples(table.scan()) == [*BEFORE, (9, "s")]


def test_insert_delete_and_overwrite(lake):
    rows = [{"id": i, "ver": 5, "day": day} for i, day in enumerate("aabb")]
    table = lake.create_table("shop.t", like=rows, key="id", order_by="ver", partition_by="day", type="cow")
    assert table.insert(rows).inserted == 4
    assert table.delete([{"id": 0, "ver": 4, "day": "a"}]).superseded == 1
    deleted = table.delete(pl.Series([0, 9]))
    assert (deleted.deleted, deleted.not_found) == (1, 1)
    assert table.overwrite([{"id": 7, "ver": 1, "day": "b"}]).partitions_replaced == 1
    assert tuples(table.scan("id")) == [(1,), (7,)]
    table.overwrite([{"id": 8, "ver": 1, "day": "c"}], whole_table=True)
    assert tuples(tarn.Table(table.path).scan("id")) == [(8,)]
    assert (lake.table_names(), table.properties["hoodie.table.type"]) == (["shop.t"], "COPY_ON_WRITE")


def test_a_transaction_is_one_commit(table):
    with table.transaction() as transaction:
        transaction.upsert([{"id": 4, "val": "d"}])
        transaction.delete([1, 2])
        assert tuples(table.scan()) == BEFORE
    assert (transaction.result.inserted, transaction.result.deleted) == (1, 2)
    assert tuples(table.scan()) == [(3, "c"), (4, "d")]
    assert len(completed_instants(Path(table.path))) == 2
    assert table.resolve(transaction.result.instant)
    with pytest.raises(tarn.InvalidError, match="already ended"):
        transaction.commit()


def test_a_transaction_that_failed_commits_nothing(table):
    with pytest.raises(ZeroDivisionError), table.transaction() as transaction:
        transaction.delete(1)
        raise ZeroDivisionError
    with pytest.raises(tarn.InvalidError, match="rolled back"), table.transaction() as transaction:
        transaction.delete(1)
        with pytest.raises(TypeError):
            transaction.upsert(None)
    assert tuples(table.scan()) == BEFORE


def test_load(lake, tmp_path):
    (tmp_path / "in.csv").write_text("id;val\n1;a\n2;-\n;c\n")
    options = {"key": "id", "null": "-", "rejects": tmp_path / "bad.jsonl", "skip_loaded": True}
    result = lake.load("t", tmp_path / "in.csv", **options)
    assert (result.created, result.read, result.inserted, result.rejected) == (True, 3, 2, 1)
    assert pickle.loads(pickle.dumps(result)) == result
    assert tuples(lake.sql("FROM t")) == [(1, "a"), (2, None)]
    assert lake.load("t", [f"{tmp_path}/*.csv"], **options).files_skipped == 1
    with pytest.raises(tarn.InvalidError) as raised:
        lake.load("t", tmp_path / "in.csv")
    assert (Path(raised.value.file).name, raised.value.line) == ("in.csv", 4)
    with pytest.raises(tarn.InvalidError, match="op cannot be 'merge': choose from upsert"):
        lake.load("t", tmp_path / "in.csv", op="merge")


def test_maintain_diagnose_and_properties(table):
    table.upsert([{"id": 1, "val": "z"}])
    assert "compaction" in [done.service for done in table.maintain(full=True, dry_run=True)]
    assert tuples(table.scan(mode="read_optimized")) == BEFORE
    table.maintain(full=True)
    assert tuples(table.scan(mode="read_optimized")) == [(1, "z"), *BEFORE[1:]]
    assert table.diagnose().is_writable and not table.diagnose().is_damaged
    table.set_properties({"hoodie.compact.inline": False})
    assert table.properties["hoodie.compact.inline"] == "false"


def test_memory_and_threads(tmp_path):
    lake = tarn.connect(tmp_path, memory="1GB", threads=3)
    assert tuples(lake.sql("SELECT current_setting('threads'), current_setting('memory_limit')")) == [(3, "384.0 MiB")]
    for options in ({"memory": "lots"}, {"memory": -1}, {"threads": 0}):
        with pytest.raises(tarn.InvalidError, match="cannot be"):
            tarn.connect(tmp_path, **options)


@pytest.mark.parametrize(
    ("values", "why"),
    [
        (pd.Series([dt.date(2026, 1, 1), dt.datetime(2026, 1, 2, 13, 30)], dtype=object), "both dates and datetimes"),
        (pd.Series([dt.datetime(2026, 1, 2), 45000], dtype=object), "both datetimes and other"),
        (pd.Series([pd.Timestamp("2026-01-01 00:00:00.000000001"), None], dtype=object), "finer than"),
        (pd.period_range("2026-01", periods=2, freq="M"), "Period"),
    ],
)
def test_a_pandas_column_that_arrow_would_change_is_refused(table, values, why):
    with pytest.raises(tarn.InvalidError, match=f"column val: .*{why}"):
        table.upsert(pd.DataFrame({"id": [1, 2], "val": values}))


def test_polars_objects_are_refused(table):
    with pytest.raises(tarn.InvalidError, match=r"column val: .*objects"):
        table.upsert(pl.DataFrame({"id": [1], "val": pl.Series([object()], dtype=pl.Object)}))


@pytest.mark.parametrize("gap", [float("nan"), pd.NA, pd.NaT], ids=str)
def test_a_missing_text_of_pandas_is_null(table, gap):
    table.upsert([{"id": 1, "val": gap}])
    table.upsert([{"id": 2, "val": gap}, {"id": 3, "val": "x"}])
    assert tuples(table.scan()) == [(1, None), (2, None), (3, "x")]
