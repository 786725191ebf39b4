"""Lookups that follow a table equal SQL on one of its snapshots."""

import datetime as dt
import os
import random
import threading
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import tarn
from support.servers import wait_for

SEEDS = int(os.environ.get("TARN_TEST_SEEDS") or 1)
KEYS = 40
CELLS = [f"c{number}" for number in range(6)]
table_types = pytest.mark.parametrize("table_type", ["mor", "cow"])
both_ways = pytest.mark.parametrize("hold_rows", [True, False])


def create(lake, table_type, clause="", properties=""):
    lake.sql(f"""CREATE TABLE d (id INT, ver BIGINT, cell STRING, tier STRING) {clause}
        TBLPROPERTIES (type = '{table_type}', primaryKey = 'id', orderingFields = 'ver' {properties})""")
    return lake.table("d")


def tuples(rows):
    return sorted(tuple(value for name, value in row.items() if name != "_key_index") for row in rows.to_pylist())


@table_types
@both_ways
def test_a_late_row_a_delete_and_an_overwrite(lake, table_type, hold_rows):
    table = create(lake, table_type)
    options = {"follow": False, "hold_rows": hold_rows}
    lookups = [table.open_lookup(**options), table.open_lookup(filter={"tier": "gold"}, **options)]
    lookups.append(table.open_lookup("cell", ["id"], **options))

    def after(*statements):
        for statement in statements:
            lake.sql(statement)
        for lookup in lookups:
            lookup.refresh()
        keys = [[1, 2, 3, 4], [1, 2, 3, 4], ["c1", "c2", "c9"]]
        return [lookup.find(some) for lookup, some in zip(lookups, keys, strict=True)]

    first = after("INSERT INTO d VALUES (1, 10, 'c1', 'gold'), (2, 10, 'c1', 'gold'), (3, 10, 'c2', 'gold')")
    assert [len(tuples(found)) for found in first] == [3, 3, 3]
    table.delete([{"id": 3, "ver": 11}])
    by_id, gold, by_cell = after("INSERT INTO d VALUES (1, 5, 'c9', 'basic'), (2, 11, 'c2', 'basic')")
    assert tuples(by_id) == [(1, 10, "c1", "gold"), (2, 11, "c2", "basic")]
    assert tuples(gold) == [(1, 10, "c1", "gold")]
    assert by_cell.to_pylist() == [{"id": 1, "_key_index": 0}, {"id": 2, "_key_index": 1}]
    last = after("INSERT OVERWRITE d VALUES (4, 1, 'c1', 'gold')")
    assert [tuples(found) for found in last] == [[(4, 1, "c1", "gold")]] * 2 + [[(4,)]]
    assert all(lookup.status.is_in_memory == hold_rows for lookup in lookups)


def random_step(rng, lake, table):
    rows = [
        {"id": key, "ver": rng.randrange(9), "cell": rng.choice(CELLS), "tier": rng.choice(["gold", "basic"])}
        for key in rng.sample(range(KEYS), rng.randint(1, 12))
    ]
    steps = {
        lambda: table.upsert(rows): 8,
        lambda: table.insert(rows[:2]): 1,
        lambda: table.delete([{name: row[name] for name in ("id", "ver", "tier")} for row in rows]): 3,
        lambda: lake.sql(f"UPDATE d SET cell = '{rng.choice(CELLS)}' WHERE id % 7 = {rng.randrange(7)}"): 2,
        lambda: lake.sql(f"DELETE FROM d WHERE cell = '{rng.choice(CELLS)}'"): 1,
        lambda: table.overwrite(rows[:3]): 1,
        lambda: table.maintain(full=True): 3,
    }
    rng.choices(list(steps), list(steps.values()))[0]()


@table_types
@pytest.mark.parametrize("clause", ["", "PARTITIONED BY (tier)"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_lookup_equals_sql_on_the_snapshot_that_it_names(lake, table_type, clause, seed):
    rng = random.Random(f"{seed} {table_type} {clause}")
    table = create(lake, table_type, clause)
    table.upsert([{"id": 0, "ver": 0, "cell": "c0", "tier": "gold"}])
    wanted = {"id": list(range(KEYS)), "cell": CELLS}
    lookups = [(table.open_lookup(by, hold_rows=holds), wanted[by]) for by in wanted for holds in (True, False)]
    seen, is_done = set(), threading.Event()

    def read():
        while not is_done.wait(0.005):
            for lookup, keys in lookups:
                found = lookup.find(keys)
                seen.add((found.position, tuple(tuples(found))))

    reader = threading.Thread(target=read)
    reader.start()
    try:
        for _ in range(40):
            random_step(rng, lake, table)
            if rng.random() < 0.5:
                now = tuples(lake.sql("FROM d"))
                for lookup, keys in lookups:
                    lookup.refresh()
                    assert tuples(lookup.find(keys)) == now
        assert reader.is_alive()
    finally:
        is_done.set()
        reader.join()
    assert len({position for position, _ in seen}) > 3
    for position, rows in seen:
        assert tuples(table.scan(as_of=position)) == list(rows), position
    assert [lookup.status.loads for lookup, _ in lookups] == [1, 0, 1, 0]


@table_types
def test_only_changes_are_applied(lake, table_type):
    table = create(lake, table_type)
    lake.sql("INSERT INTO d SELECT range, 1, 'c', 'gold' FROM range(50000)")
    with table.open_lookup() as lookup:
        lake.sql("UPDATE d SET cell = 'new' WHERE id IN (5, 7)")
        wait_for(lambda: tuples(lookup.find(5)) == [(5, 1, "new", "gold")], lambda: lookup.status)
        table.maintain(full=True)
        lake.sql("CALL run_clustering(table => 'd', order => 'cell')")
        lookup.refresh()
        assert (lookup.status.loads, lookup.status.rows_applied) == (1, 4)
    with pytest.raises(tarn.Error, match="closed"):
        lookup.find(5)


@both_ways
def test_restores_and_changed_columns(lake, table, hold_rows):
    lookup, narrow = (table.open_lookup(columns=it, follow=False, hold_rows=hold_rows) for it in (None, ["val"]))
    (commit,) = lake.sql("SELECT DISTINCT _hoodie_commit_time AS at FROM t").to_pylist()
    lake.sql("CALL create_savepoint(table => 't', commit_time => ?)", [commit["at"]])
    table.upsert([{"id": 1, "val": "later"}])
    lookup.refresh()
    assert tuples(lookup.find(1)) == [(1, "later")]
    lake.sql("CALL rollback_to_savepoint(table => 't', instant_time => ?)", [commit["at"]])
    lookup.refresh()
    assert tuples(lookup.find(1)) == [(1, "a")]
    lake.sql("ALTER TABLE t RENAME COLUMN val TO name")
    lookup.refresh()
    assert lookup.find(2).to_pylist() == [{"id": 2, "name": "b", "_key_index": 0}]
    for use in (narrow.refresh, lambda: narrow.find(1)):
        with pytest.raises(tarn.InvalidError, match="no top-level column val"):
            use()


@both_ways
def test_keys_and_values_of_many_types(lake, hold_rows):
    lake.sql("""CREATE TABLE w TBLPROPERTIES (primaryKey = 'n,day') AS SELECT range::INT AS n, DATE '2026-03-01' AS day,
        (range / 4)::DECIMAL(9,2) AS fee, [{'a': '茶'}] AS items, MAP {'k': 1.5::DOUBLE} AS tags, now() AS at,
        NULL::BLOB AS raw FROM range(3)""")
    table = lake.table("w")
    lookup = table.open_lookup(hold_rows=hold_rows)
    keys = pa.table({"day": ["2026-03-01"] * 4 + [None], "n": [2, 2**32 + 1, 0, 2, 1]})
    found = lookup.find(keys).to_arrow()
    assert found["_key_index"].to_pylist() == [0, 2, 3]
    assert (
        found.drop_columns("_key_index").to_pylist()[:2] == lake.sql("FROM w WHERE n <> 1 ORDER BY n DESC").to_pylist()
    )
    assert tuples(table.open_lookup("fee", ["n"], hold_rows=hold_rows).find([Decimal("0.25")])) == [(1,)]
    with pytest.raises(tarn.InvalidError, match="key 1, column day"):
        lookup.find(pa.table({"n": [1], "day": ["soon"]}))
    with pytest.raises(tarn.UnsupportedError, match="looked up by items"):
        table.open_lookup("items")


def test_a_table_past_the_budget_is_read_through_a_cache(tmp_path):
    with tarn.connect(tmp_path / "lake", memory="256MB") as lake:
        lake.sql("CREATE TABLE t TBLPROPERTIES (primaryKey = 'id') AS SELECT range AS id FROM range(2000000)")
        lookup = lake.table("t").open_lookup()
        assert not lookup.status.is_in_memory
        assert tuples(lookup.find([1999999, -1, 3])) == [(3,), (1999999,)]


@pytest.mark.parametrize(
    ("sql_type", "stored", "keys"),
    [
        ("INT", "2", pd.Series([None, 2])),
        ("INT", "2", pd.Series([None, 2], dtype="Int64")),
        ("INT", "2", [1.5, 2.0]),
        ("INT", "2", [2**63, 2]),
        ("DECIMAL(6, 2)", "0.1", [Decimal("0.101"), Decimal("0.100")]),
        ("DECIMAL(6, 2)", "0.1", [1e9, 0.1]),
        ("DECIMAL(6, 2)", "0.1", pd.DataFrame({"k": [0.101, 0.1]}, dtype="float32")),
        ("DECIMAL(6, 2)", "1", [10**9, 1]),
        ("DATE", "'2026-01-02'", pd.DataFrame({"k": [dt.datetime(2026, 1, 2, 13), dt.datetime(2026, 1, 2)]})),
    ],
)
def test_a_key_that_its_column_cannot_hold_matches_nothing(lake, sql_type, stored, keys):
    lake.sql(f"CREATE TABLE d (id INT PRIMARY KEY, k {sql_type})")
    lake.sql(f"INSERT INTO d VALUES (7, {stored})")
    with lake.table("d").open_lookup(by="k", columns=["id"]) as lookup:
        assert lookup.find(keys).to_pylist() == [{"id": 7, "_key_index": 1}]


@pytest.mark.parametrize("keys", [[pd.Timestamp(1)], [dt.date(2026, 1, 1), dt.datetime(2026, 1, 1, 12)]])
def test_times_are_not_cut_to_make_keys(lake, keys):
    lake.sql("CREATE TABLE d (id INT PRIMARY KEY, k TIMESTAMP)")
    with lake.table("d").open_lookup(by="k") as lookup, pytest.raises(tarn.InvalidError, match="key column k"):
        lookup.find(keys)
