"""Scans, lookups, changes, and tasks in other processes."""

import datetime as dt
import pickle
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tarn
from support.python_rows import tuples


def test_filters(lake):
    rows = [
        {
            "id": i,
            "fee": Decimal(i) / 4,
            "day": dt.date(2026, 3, i),
            "seen": dt.datetime(2026, 3, i, tzinfo=dt.UTC),
            "raw": bytes([250 + i]),
            "note": None if i == 2 else "n",
        }
        for i in (1, 2, 3)
    ]
    table = lake.create_table("t", like=rows, key="id", partition_by="day")
    table.upsert(rows)
    tokyo = dt.timezone(dt.timedelta(hours=9))
    for filter, ids in [
        ({"ID": [1, 3], "note": "n"}, [1, 3]),
        ({"id": []}, []),
        ({"note": None}, [2]),
        ({"day": "2026-03-02"}, [2]),
        ({"raw": b"\xfb"}, [1]),
        ({"fee": Decimal("0.5")}, [2]),
        ({"fee": [Decimal("0.2500"), Decimal("0.501"), 10**9]}, [1]),
        ([("fee", ">", Decimal("0.4999")), ("fee", "<", 10**37)], [2, 3]),
        ({"_hoodie_record_key": "3"}, [3]),
        ([("fee", ">", 0.25), ("note", "is not null")], [3]),
        ([("seen", ">=", dt.date(2026, 3, 2))], [2, 3]),
        ([("seen", "<=", dt.datetime(2026, 3, 2, 8, tzinfo=tokyo))], [1]),
        ([("day", "<", dt.date(2026, 3, 3)), ("id", "in", np.array([2, 3]))], [2]),
    ]:
        scan = table.scan("id", filter=filter)
        assert tuples(scan) == [(i,) for i in ids], filter
        copies = pickle.loads(pickle.dumps(scan.tasks()))
        assert sorted(row for task in copies for row in tuples(task)) == tuples(scan), filter
    for filter, message in [
        ({"absent": 1}, "no column absent"),
        ({"fee": Decimal("NaN")}, "NaN is not a decimal"),
        ({"id": "1"}, "does not compare"),
        ({"day": 5}, "give a date"),
        ([("id", "!=", 1)], "cannot compare by '!='"),
        ([("id", "<", None)], "is null"),
        ([("id", "in", 1)], "takes a list"),
        ("id = 1", "a filter is a dict"),
    ]:
        with pytest.raises(tarn.InvalidError, match=message):
            table.scan(filter=filter)


def test_a_scan_keeps_its_snapshot_and_can_go_back(table):
    instant = table.upsert([{"id": 1, "val": "then"}]).instant
    scan = table.scan("val", filter={"id": 1})
    table.upsert([{"id": 1, "val": "now"}])
    time = dt.datetime.strptime(instant + "+0000", "%Y%m%d%H%M%S%f%z").astimezone(dt.timezone(dt.timedelta(hours=9)))
    assert tuples(scan) == tuples(scan) == tuples(table.scan("val", filter={"id": 1}, as_of=instant)) == [("then",)]
    assert tuples(table.lookup(1, "val", as_of=time)) == [("then",)]


def test_lookup_takes_keys_in_any_form(lake, table):
    for keys in (
        [1, 3, 3, 9, None, 2.5],
        (1, 3),
        {1, 3},
        range(1, 4, 2),
        [{"id": 1}, {"ID": 3}],
        np.array([1, 3]),
        pa.array([1, 3]),
        pd.Series([1, 3]),
        pl.Series([1, 3]),
        pd.DataFrame({"id": [1, 3], "other": 0}),
        pl.DataFrame({"id": [1, 3]}),
        lake.sql("SELECT id FROM t WHERE id <> 2"),
    ):
        assert tuples(table.lookup(keys)) == [(1, "a"), (3, "c")], keys
    assert (tuples(table.lookup(2)), tuples(table.lookup([]))) == ([(2, "b")], [])
    for keys in (True, "one", [(1, 2)], [{"val": "a"}]):
        with pytest.raises(tarn.InvalidError, match="key"):
            table.lookup(keys)


def test_composite_keys_match_exactly(lake):
    day = dt.date(2026, 3, 1)
    rows = [{"a": a, "b": b, "day": day, "val": f"{a}{b}"} for a in (1, 2) for b in ("x", "y", None)]
    table = lake.create_table("t", like=rows, key=["a", "b", "day"])
    table.upsert(rows)
    assert tuples(table.lookup([(1, "x", day), (2, "y", "2026-03-01")], "val")) == [("1x",), ("2y",)]
    assert tuples(table.lookup([(1, None, day), (2, "x", day)], ["val", "a"])) == [("1None", 1), ("2x", 2)]
    keys = pl.DataFrame({"b": ["y", "x"], "a": [1, 2], "day": [day, day]}).cast({"b": pl.Categorical})
    assert table.lookup(keys).to_arrow().sort_by("a").to_pylist() == [rows[1], rows[3]]
    assert table.delete((1, "x", day)).deleted == 1
    assert tuples(table.lookup((1, "x", day))) == tuples(table.lookup([])) == []


def test_a_table_without_a_key_has_no_lookup(lake):
    with pytest.raises(tarn.InvalidError, match="has no key"):
        lake.create_table("t", like=[{"id": 1}]).lookup(1)


def test_changes(lake, table):
    first = table.changes()
    assert first.to_arrow()["op"].to_pylist() == ["i"] * 3
    table.upsert([{"id": 1, "val": "z"}])
    table.delete(2)
    later = table.changes(since=first.position)
    assert [(row["op"], row["before"], row["after"]) for row in later.to_pylist()] == [
        ("u", {"id": 1, "val": "a"}, {"id": 1, "val": "z"}),
        ("d", {"id": 2, "val": "b"}, None),
    ]
    none = table.changes(since=later.position)
    assert (none.to_pylist(), none.schema, none.position) == ([], later.schema, later.position)
    assert lake.create_table("empty", table.schema, key="id").changes().to_pylist() == []


def test_a_consumer_goes_on_from_what_it_acknowledged(table):
    assert len(table.changes(consumer="c").to_pylist()) == 3
    again = table.changes(consumer="c")
    assert len(again.to_pylist()) == 3
    again.acknowledge()
    table.delete(1)
    assert [row["op"] for row in table.changes(consumer="c").to_pylist()] == ["d"]
    with pytest.raises(tarn.InvalidError, match="lake"):
        tarn.Table(table.path).changes(consumer="c")


@pytest.mark.parametrize(("kind", "version"), [("mor", 9), ("cow", 9), ("mor", 6)])
def test_tasks_read_the_same_rows_in_another_process_after_later_commits(lake, python, tmp_path, kind, version):
    rows = [{"id": i, "part": i % 3, "val": "old"} for i in range(9)]
    properties = {"hoodie.table.version": version}
    table = lake.create_table("t", like=rows, key="id", partition_by="part", type=kind, properties=properties)
    table.upsert(rows)
    lake.sql("UPDATE t SET val = 'new' WHERE id < 4")
    tasks = table.scan(filter=[("id", ">", 0)]).tasks()
    expected = [task.to_pylist() for task in tasks]
    assert sorted(map(len, expected)) == [2, 3, 3]

    lake.sql("UPDATE t SET val = 'later'")
    lake.sql("ALTER TABLE t ADD COLUMN extra INT")
    table.delete([1, 2])
    table.maintain(full=True)
    lake.sql("CALL run_clean(table => 't', retain_commits => 1)")
    (tmp_path / "tasks").write_bytes(pickle.dumps(tasks))
    script = "import pathlib, pickle; print([t.to_pylist() for t in pickle.loads(pathlib.Path('tasks').read_bytes())])"
    assert python(script) == f"{expected}\n"


def test_a_task_does_not_see_a_commit_that_began_before_it_and_completed_after(table):
    slow = table.upsert([{"id": 1, "val": "slow"}]).instant
    table.upsert([{"id": 2, "val": "fast"}])
    (completed,) = Path(table.path, ".hoodie/timeline").glob(f"{slow}_*")
    hidden = completed.rename(Path(table.path, "hidden"))
    (task,) = table.scan().tasks()
    saved = pickle.dumps(task)
    hidden.rename(completed)
    assert tuples(table.lookup(1)) == [(1, "slow")]
    assert tuples(pickle.loads(saved)) == tuples(task) == [(1, "a"), (2, "fast"), (3, "c")]


def test_a_task_whose_snapshot_is_gone_says_so(lake, table):
    saved = pickle.dumps(table.scan().tasks()[0])
    for value in "xyz":
        table.upsert([{"id": 1, "val": value}])
        table.maintain(full=True)
    lake.sql("CALL run_clean(table => 't', retain_commits => 1)")
    with pytest.raises(tarn.NotFoundError, match="cleaned away"):
        pickle.loads(saved).to_arrow()
    with pytest.raises(tarn.InvalidError, match="not a saved task"):
        tarn.ScanTask(b"nonsense").to_arrow()
