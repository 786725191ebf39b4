"""DB-API 2.0."""

import datetime as dt
from decimal import Decimal

import pandas as pd
import pytest

import tarn
from support.python_rows import tuples
from tarn import dbapi


@pytest.fixture
def cursor(lake, table):
    connection = dbapi.connect(lake)
    yield connection.cursor()
    connection.close()


def test_the_module_has_what_pep_249_asks():
    assert (dbapi.apilevel, dbapi.threadsafety, dbapi.paramstyle) == ("2.0", 1, "qmark")
    for name in ("Data", "Operational", "Integrity", "Internal", "Programming", "NotSupported"):
        assert getattr(dbapi, f"{name}Error").__bases__ == (dbapi.DatabaseError,)
    assert dbapi.DatabaseError.__bases__ == dbapi.InterfaceError.__bases__ == (dbapi.Error,)
    assert not issubclass(dbapi.Warning, dbapi.Error)
    noon = dt.datetime(2026, 3, 1, 12)
    made = [make(noon.timestamp()) for make in (dbapi.DateFromTicks, dbapi.TimeFromTicks, dbapi.TimestampFromTicks)]
    assert made == [dbapi.Date(2026, 3, 1), dbapi.Time(12, 0, 0), dbapi.Timestamp(2026, 3, 1, 12, 0, 0)]


def test_fetching(cursor):
    cursor.execute("SELECT range, range FROM range(?)", (5000,))
    cursor.arraysize = 2
    assert (cursor.fetchone(), cursor.fetchmany(), next(cursor)) == ((0, 0), [(1, 1), (2, 2)], (3, 3))
    assert cursor.fetchall() == [(i, i) for i in range(4, 5000)]
    assert (cursor.fetchone(), cursor.fetchmany(3), list(cursor), cursor.rowcount) == (None, [], [], -1)


def test_description_and_values(cursor):
    cursor.execute("SELECT sum(id) n, 'x' s, 1.50 d, ? b, ? t, [1] l FROM t", [dbapi.Binary(b"\0"), dt.date.min])
    row = cursor.fetchone()
    assert row == (6, "x", Decimal("1.50"), b"\0", dt.date.min, [1]) and type(row[0]) is int
    kinds = [dbapi.NUMBER, dbapi.STRING, dbapi.BINARY, dbapi.DATETIME, dbapi.ROWID]
    matches = [[i for i, kind in enumerate(kinds) if column[1] == kind] for column in cursor.description]
    assert matches == [[0], [1], [0], [2], [3], []]
    assert tuple(cursor.description[2]) == ("d", "DECIMAL(3,2)", None, None, 3, 2, None)


def test_commit_and_rollback(cursor, table):
    cursor.executemany("INSERT INTO t VALUES (?, ?)", ((i, "n") for i in (3, 4, 5)))
    assert (cursor.rowcount, cursor.description) == (3, None)
    assert (cursor.execute("SELECT count(*) FROM t").fetchall(), len(tuples(table.scan()))) == ([(5,)], 3)
    cursor.connection.commit()
    cursor.execute("WITH doomed AS (SELECT 1 n) DELETE FROM t WHERE id IN (FROM doomed)")
    cursor.connection.rollback()
    cursor.execute("DELETE FROM t")
    cursor.connection.close()
    assert len(tuples(table.scan())) == 5


def test_a_failed_transaction_does_not_commit_and_leaves_the_connection_usable(cursor, table):
    cursor.execute("DELETE FROM t WHERE id = 1")
    with pytest.raises(dbapi.DataError):
        cursor.execute("INSERT INTO t VALUES (NULL, 'x')")
    with pytest.raises(dbapi.DatabaseError):
        cursor.connection.commit()
    cursor.execute("UPDATE t SET val = 'mine'")
    table.upsert([{"id": 1, "val": "theirs"}])
    with pytest.raises(dbapi.OperationalError) as raised:
        cursor.connection.commit()
    assert isinstance(raised.value.__cause__, tarn.ConflictError)
    assert cursor.execute("SELECT val FROM t ORDER BY id").fetchall() == [("theirs",), ("b",), ("c",)]


def test_with_blocks_and_autocommit(lake, table):
    with dbapi.connect(lake.path) as connection:
        connection.cursor().execute("DELETE FROM t WHERE id = 1")
    with pytest.raises(ZeroDivisionError), dbapi.connect(lake) as connection:
        connection.cursor().execute("DELETE FROM t WHERE id = 2")
        raise ZeroDivisionError
    dbapi.connect(lake, autocommit=True).cursor().execute("DELETE FROM t WHERE id = 3")
    assert tuples(table.scan()) == [(2, "b")]


def test_cursors_do_not_disturb_each_other(cursor):
    assert cursor.execute("FROM range(300000)").fetchone() == (0,)
    assert cursor.connection.cursor().execute("SELECT 1").fetchall() == [(1,)]
    assert len(cursor.fetchall()) == 299999


def test_errors(cursor):
    for sql, error in [
        ("SELEKT", dbapi.ProgrammingError),
        ("FROM absent", dbapi.ProgrammingError),
        ("DELETE FROM t RETURNING id", dbapi.NotSupportedError),
    ]:
        with pytest.raises(error):
            cursor.execute(sql)
    with pytest.raises(dbapi.ProgrammingError, match="no rows to fetch"):
        cursor.fetchall()
    with pytest.raises(dbapi.DataError, match="Python cannot hold"):
        cursor.execute("SELECT DATE 'infinity'").fetchall()
    cursor.close()
    with pytest.raises(dbapi.InterfaceError, match="cursor is closed"):
        cursor.execute("SELECT 1")
    cursor.connection.close()
    with pytest.raises(dbapi.InterfaceError, match="connection is closed"):
        cursor.connection.commit()


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_pandas_reads_sql(cursor):
    frame = pd.read_sql("SELECT * FROM t WHERE id > ? ORDER BY id", cursor.connection, params=[1])
    assert frame.to_dict("list") == {"id": [2, 3], "val": ["b", "c"]}
    assert [len(part) for part in pd.read_sql("FROM t", cursor.connection, chunksize=2)] == [2, 1]


@pytest.mark.parametrize("typo", ["ROLLBACK TO SAVEPOINT a", "COMMIT trnsaction"])
def test_an_ending_that_does_not_parse_leaves_the_transaction_open(cursor, table, typo):
    cursor.execute("INSERT INTO t VALUES (4, 'd')")
    with pytest.raises(dbapi.ProgrammingError):
        cursor.execute(typo)
    assert table.lookup(4).to_pylist() == []
    cursor.connection.commit()
    assert table.lookup(4).to_pylist() == [{"id": 4, "val": "d"}]
