"""Python values as parameters."""

import datetime as dt
import math
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import tarn
from support.python_rows import tuples

VALUES = [
    None,
    True,
    -(2**63),
    1.5,
    math.inf,
    "",
    "it's ? $1 \\ \0 日本'); DROP TABLE t; --",
    Decimal("-12.3400"),
    Decimal("0.001"),
    Decimal("1E+5"),
    Decimal("9" * 38),
    dt.date(1, 1, 1),
    dt.datetime(2026, 3, 1, 2, 3, 4, 567891),
    dt.datetime(2026, 3, 1, 2, 3, 4, 5, tzinfo=ZoneInfo("Asia/Kolkata")),
    dt.time(23, 59, 59, 1),
    b"",
    bytes(range(256)) + b"\\x41",
    uuid.UUID(int=7),
]


def test_values_come_back_as_they_went(lake):
    lake.sql("SET TIME ZONE 'America/New_York'")
    for value in VALUES:
        ((back,),) = tuples(lake.sql("SELECT ?", [value]))
        expected = str(value) if isinstance(value, uuid.UUID) else value
        assert (type(back), back) == (type(expected), expected)


def test_values_of_other_libraries_and_sizes(lake):
    values = [np.int32(4), np.bool_(True), np.float32(0.5), pd.NaT, pd.Timestamp("2026-01-02"), 2**64]
    assert tuples(lake.sql("SELECT $1 a, $2 b, $3 c, $4 d, $5 e, $6 - 1 f", values)) == [
        (4, True, 0.5, None, dt.datetime(2026, 1, 2), 2**64 - 1)
    ]
    start, step = dt.datetime(2026, 1, 1), dt.timedelta(days=-1, microseconds=7)
    assert tuples(lake.sql("SELECT ? + ?", [start, step])) == [(start + step,)]


def test_values_are_stored_and_found(lake):
    lake.sql("CREATE TABLE t (id INT PRIMARY KEY, fee DECIMAL(12,4), day DATE, seen TIMESTAMP, raw BINARY)")
    row = (1, Decimal("1.25"), dt.date(2026, 3, 1), dt.datetime(2026, 3, 1, 5, tzinfo=dt.UTC), b"\xff\0")
    lake.sql("INSERT INTO t VALUES (?, ?, ?, ?, ?)", row)
    assert tuples(lake.sql("FROM t WHERE id=? AND fee=? AND day=? AND seen=? AND raw=?", row)) == [row]
    assert lake.sql("UPDATE t SET fee = fee + ? WHERE day = ?", [Decimal("0.0001"), row[2]]).written.updated == 1
    assert tuples(lake.sql("SELECT fee FROM t")) == [(Decimal("1.2501"),)]


def test_placeholders_are_found_only_outside_quotes_and_comments(lake):
    day = dt.date(2026, 3, 1)
    assert tuples(lake.sql("""SELECT 'é?' AS "?", /* ? */ $$?$$ b, ? c -- ?\nLIMIT?""", [day, 1])) == [("é?", "?", day)]
    assert tuples(lake.sql("SELECT $Day a, $day + 1 b", {"DAY": day, "unused": []})) == [(day, dt.date(2026, 3, 2))]
    assert tuples(lake.sql("SELECT $01 a, ? b", [day, 2])) == [(day, 2)]
    assert tuples(lake.sql("FROM (SELECT ? a) SELECT a, ? b", [day, b"x"])) == [(day, b"x")]


@pytest.mark.parametrize(
    ("sql", "params", "message"),
    [
        ("SELECT ?", [[1]], "parameter 1: a list cannot be bound"),
        ("SELECT ?", [Decimal("NaN")], "cannot hold NaN"),
        ("SELECT ?", [Decimal("1" * 39)], "39 digits"),
        ("SELECT ?", [10**38], "more than 38 digits"),
        ("SELECT ?", ["\ud800"], "surrogates"),
        ("SELECT ?", [pd.Timestamp(1)], "nanoseconds"),
        ("SELECT ?", [np.timedelta64(1, "ns")], "cannot be bound"),
        ("SELECT ?", [1, 2], "takes 1 parameters, but got 2"),
        ("SELECT ?", "a", "list, tuple or dict"),
        ("SELECT $a", [1], "in a dict"),
        ("SELECT $a", {"b": 1}, r"no value for the parameter \$a"),
    ],
)
def test_what_cannot_be_bound_is_refused(lake, sql, params, message):
    with pytest.raises(tarn.InvalidError, match=message):
        lake.sql(sql, params)
