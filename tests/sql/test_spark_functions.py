"""Spark's functions: the same expressions, over the same rows, must give the same types and values in both engines."""

import itertools
import re
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.command import CHECKOUT, EXACT

NAN, INF = float("nan"), float("inf")


def product(**columns):
    """Every combination of the columns' values and null."""
    arrays = {name: pa.array(values) for name, values in columns.items()}
    rows = list(itertools.product(*([*range(len(array)), None] for array in arrays.values())))
    picked = {name: array.take(pa.array([row[i] for row in rows])) for i, (name, array) in enumerate(arrays.items())}
    return pa.table({"id": range(len(rows)), **picked})


def ints(*values):
    return pa.array(values, pa.int32())


def decimals(text, precision, scale):
    return pa.array(map(Decimal, text.split()), pa.decimal128(precision, scale))


def each(template, values):
    return [template.replace("@", value) for value in values]


# Among them are the hours that Los Angeles skipped and repeated in 2024.
INSTANTS = [
    datetime.fromisoformat(text).replace(tzinfo=UTC)
    for text in (
        *("2024-02-29 00:00", "2024-03-10 02:30", "2024-03-10 10:00", "2024-11-03 01:30", "2024-11-03 08:30"),
        *("2024-11-03 09:30", "2023-12-31 20:05:09.123456", "1969-12-31 23:59:59.5", "2050-07-31 19:00:00.04"),
    )
]
DATES = [
    date(2024, 1, 31),
    date(2024, 2, 29),
    date(2023, 2, 28),
    date(1969, 12, 31),
    date(2024, 11, 3),
    date(999, 5, 6),
]
TIME_TEXTS = [
    *("2024-03-10", "2024-3-1", "2024", "2024-03", " 2024-03-10 ", "2024-03-10 02:30:00", "2024-11-03 01:30:00"),
    *("2024-03-10T12:34:56.789", "2024-03-10 1:2:3.1234567", "2024-03-10 12", "2024-03-10 12:34", "2024-03-10 12:"),
    *("2024-03-10 12:34:56Z", "2024-03-10 12:34:56+05:30", "2024-03-10 12:34:56 Asia/Tokyo", "2024-03-10 12:34Z"),
    *("2024-03-10 12:34:56 UTC+8", "2024-03-10 12:34:56 Nowhere", "2024-03-10 24:00:00", "2024-03-10 junk"),
    *("2023-02-29", "2024-13-01", "2024-00-10", "24-03-10", "2024/03/10", "20240310", "2024-03-10x", "2024-", "", "x"),
]
FORMATS = [
    *("yyyy-MM-dd HH:mm:ss.SSS", "y yy yyy yyyyy M MM MMM MMMM L LLL", "d dd D DD DDD E EEE EEEE", "Q QQ QQQ QQQQ q"),
    *("h hh H k kk K KK m s a", "S SS SSSSSS SSSSSSSSS", "X XX XXX XXXX x xxx Z ZZZZZ", "yyyyMMddHHmmss", ""),
    *("yyyy-MM-dd'T'HH 'o''clock' ''", "yyyy年M月d日 100%"),
]
PARSED = {
    "yyyy-MM-dd": ["2024-02-29", "2023-02-29", "2024-2-9", "2024-02-29 10:00", " 2024-02-29", "02024-02-29", ""],
    "yyyyMMdd": ["20240229", "2024229", "202402290"],
    "yyyyMMddHHmmss": ["20240310023000", "20241103013000"],
    "d/M/yy": ["1/2/24", "01/02/99", "1/2/2024", "32/1/24"],
    "yMMdd": ["20240229"],
    "dd MMM yyyy": ["05 Mar 2024", "05 MAR 2024", "05 March 2024"],
    "MMMM d, yyyy h:mm a": ["March 5, 2024 12:07 AM", "may 5, 2024 12:07 pm", "May 5, 2024 13:07 PM"],
    "yyyy-MM-dd HH:mm:ss.SSS": ["2024-03-05 01:02:03.4", "2024-03-05 01:02:03.4567", "2024-03-05 01:02:03"],
    "yyyy-MM-dd'T'HH:mm:ssXXX": ["2024-03-05T01:02:03Z", "2024-03-05T01:02:03-03:30", "2024-03-05T01:02:03+0100"],
    "yyyy-MM-dd HH Z": ["2024-03-05 01 +0800", "2024-03-05 01 Z", "2024-03-05 24 +0000"],
    "yyyy-MM-dd X": ["2024-03-05 +08", "2024-03-05 +0530"],
    "yyyy-DDD": ["2024-366", "2023-366"],
    "yyyy-MM": ["2024-07"],
    "hh:mm": ["12:30", "01:30", "00:30"],
    "kk a": ["24 AM", "13 AM"],
}
PAIRS = [(text, pattern) for pattern, texts in PARSED.items() for text in texts] + [(None, "y"), ("2024", None)]
JSONS = [
    '{"a": {"b": [1, 2.50, "x\\n\\u00e9", null, {"c": 1e10}], "n": null}, "a b": true, "s": "q\\"", "e": []}',
    '{"a": {"b": [{"c": "one"}, {"d": 2}]}}',
    '[{"a": "x"}, {"a": [1]}, [3]]',
    *('"text"', '{"a": ', "", "null"),
]
PATHS = [
    *("$", "$.a", "$.a.b", "$.a.n", "$.s", "$.e[*]", "$['a b']", "$['a'].b[1]", "$.a.b[2]", "$.a.b[3]", "$.a.b[9]"),
    *("$.a.b[*]", "$.a.b[*].c", "$[*].a", "$[0].a", "$[2][*]", "$.A", "$.a.b[-1]", "$.*", "$..b", "a", "$.", "$[", ""),
]
CASTS = ["string", "int", "bigint", "float", "double", "boolean"]
DAYS = ["to_date(@)", "date_add(@, n)", "dateadd(@, n)", "date_sub(@, n)", "add_months(@, n)", "trunc(@, 'mm')"]
TIMES = ["to_timestamp(@)", "timestamp(@)", "unix_timestamp(@)", "to_unix_timestamp(@, 'yyyy')", "to_date(@, 'yyyy')"]
UNITS = ["year", "YYYY", "yy", "quarter", "Month", "mon", "MM", "week", "day", "Mo", "tue", "SUNDAY", "sund", ""]

# Rows, and the expressions that are evaluated for each of them.
CASES = {
    "instants": (
        product(t=INSTANTS, n=ints(1, -13)),
        [text.replace("@", "t") for text in DAYS + TIMES]
        + each("@(t)", [*CASTS, "unix_seconds", "unix_millis", "unix_micros"])
        + each("from_utc_timestamp(t, '@')", ["Asia/Shanghai", "PST", "-03:30", "GMT+8", "UTC"])
        + each("to_utc_timestamp(t, '@')", ["America/Los_Angeles", "EST"]),
    ),
    "dates": (
        product(d=DATES, n=ints(0, 1, -13), unit=UNITS),
        [text.replace("@", "d") for text in DAYS]
        + ["trunc(d, unit)", "next_day(d, unit)", "unix_date(d)", "date_from_unix_date(n)", "string(d)", "int(d)"]
        + ["nvl(d, 'never')", "date_format(d, 'yyyy-MM-dd HH E')", "date_add('2024-02-28', n)", "date_add(d, NULL)"],
    ),
    "spans": (
        product(t=INSTANTS, d=DATES[:5]),
        [text.replace("@", "d") for text in TIMES]
        + ["datediff(t, d)", "date_diff(d, '2024-01-01')", "months_between(t, d)", "months_between(d, t, false)"]
        + ["months_between(d, '2024-04-30')", "nvl(t, d)", "date_format(TIMESTAMP '2024-07-01 10:00:00', 'HH XXX')"],
    ),
    "time_texts": (
        product(s=TIME_TEXTS, n=ints(2)),
        [text.replace("@", "s") for text in DAYS + TIMES]
        + each("@(s)", ["year", "month", "day", "last_day"])
        + ["date_format(s, 'yyyy-MM-dd HH:mm')", "datediff(s, '2024-01-01')", "from_utc_timestamp(s, 'Asia/Tokyo')"],
    ),
    "formats": (product(t=INSTANTS, f=FORMATS), ["date_format(t, f)", "from_unixtime(1700000000, f)"]),
    "parsing": (
        pa.table({"id": range(len(PAIRS)), "s": [s for s, _ in PAIRS], "f": [f for _, f in PAIRS]}),
        ["to_timestamp(s, f)", "to_date(s, f)", "unix_timestamp(s, f)", "to_date(20240229, 'yyyyMMdd')"],
    ),
    "epochs": (
        product(n=[0, -1, 1700000000, 5000000000]),
        each("@(n)", [*CASTS, "from_unixtime", "timestamp", "timestamp_millis", "timestamp_micros"])
        + each("timestamp_seconds(@)", ["n", "1.5", "double(n) / 4"])
        + ["from_unixtime(string(n))", "from_unixtime(n / 1000)", "unix_timestamp() - bigint(current_timestamp())"],
    ),
    "number_texts": (
        product(
            s=[
                *("12", " -7 ", "+3", "1.9", "-.5", "5.", ".", "-", "1e3", "1.5d", "1,000", "3000000000", "1e999"),
                *("-9223372036854775808", "9223372036854775808", "NaN", "-Infinity", "inf", "Yes", "f", "0", "", "x"),
            ]
        ),
        [*each("@(s)", CASTS), "bround(s)", "pmod(s, 5)", "nvl(s, 0)"],
    ),
    "doubles": (
        product(x=[0.0, 0.5, 2.5, -3.5, 2.675, 0.125, -0.001, 1234567.891, 25.0, 1e-7, 1e20, 3e9, NAN, INF, -INF]),
        each("@(x)", CASTS)
        + each("bround(@)", ["x", "x, 2", "x, -1", "float(x), 1", "x, NULL"])
        + each("format_number(@)", ["x, 0", "x, 2", "x, 20", "x, -1", "float(x), 3"])
        + ["pmod(x, 2)", "pmod(7, x)", "pmod(x, -1.5)", "string(float(x))", "nvl(x, 0)", "nvl(x, 1.5)", "nvl(x, '-')"],
    ),
    "exact_numbers": (
        product(m=decimals("2.500 -2.345 0.005 99999.995 0 -1250", 8, 3), n=ints(7, -7, 0, 25, 35, -(2**31))),
        each("@(m)", CASTS)
        + each("bround(@)", ["m", "m, 2", "m, 5", "m, -2", "n, -1", "n, 1", "bigint(n), -1"])
        + each("pmod(@)", ["n, 3", "n, -3", "10, n", "bigint(n), 4", "m, 2", "m, n", "n, 2.5", "n, NULL"])
        + each("nvl(@)", ["m, 0", "n, m", "n, bigint(1)", "n, 'none'", "NULL, n"])
        + ["format_number(m, 2)", "format_number(n, 1)", "nvl2(m, n, 0.5)", "nvl2(n, 'yes', m)", "isnull(m)"]
        + ["isnotnull(n)", "string(CAST(m AS DECIMAL(30, 10)))", "rand() BETWEEN 0 AND 1", "int(n > 0)"],
    ),
    "texts": (
        product(s=["a.b.c", "aaaa", "", "éa.éb", "a,b,,aa"], t=[".", "aa", "", "é", "a,b"], n=ints(0, 1, 2, -1, -2, 9)),
        [
            *("substring_index(s, t, n)", "locate(t, s)", "locate(t, s, n)", "find_in_set(t, s)", "startswith(s, t)"),
            *("endswith(s, t)", "rlike(s, t)", "regexp_like(s, '^a.b')", "s RLIKE t", "s NOT RLIKE '^' || t"),
            *("s REGEXP 'c$' OR n RLIKE ('-')", "s || t RLIKE nvl(`t`, 'a') || '$' AND true", "locate(1, n)"),
        ],
    ),
    "words": (
        product(s=["hELLO  wORLD", "o'neil mc-x\ty", "élan ÉTÉ ßx", "", *("x" * n for n in (55, 56, 111, 112, 300))]),
        ["initcap(s)", *each("sha2(s, @)", ["0", "224", "256", "384", "512", "1"])],
    ),
    "json": (product(j=JSONS, p=PATHS), ["get_json_object(j, p)"]),
    "collections": (
        product(a=pa.array([[3, None, 1], [], [None], [2]], pa.list_(pa.int32())), n=ints(1, -1, 5)),
        each("@(a)", ["size", "array_min", "array_max", "sort_array"])
        + each("array_join(@)", ["a, '-'", "a, '-', '?'"])
        + each("array(n, @)", ["2", "'x'", "0.5"])
        + ["sort_array(a, false)", "element_at(a, n)", "nvl(a, array(0))"]
        + ["size(array())", "array((SELECT 1), n)", "named_struct('n', n, 'b c', array(a))"],
    ),
}
GROUPED = pa.table({"g": [1] * 7 + [2, 3], "n": ints(5, 1, None, 5, 9, 2, 7, None, 4), "s": [*"abab", None, *"cdef"]})
AGGREGATES = [
    *each("sort_array(@)", ["collect_list(n)", "collect_set(n)", "collect_set(s)", "collect_list(DISTINCT s)"]),
    *("sort_array(collect_list(s) FILTER (WHERE n > 4))", "size(collect_set(array(n)))", "nvl(max(n), 0)"),
    *each("percentile_approx(n, @)", ["0", "0.5", "0.51", "1", "array(0.25, 0.75)", "0.9, 100"]),
    *("approx_percentile(double(n), 0.5)", "percentile(n, 0.3)", "percentile(n, array(0.5, 1))"),
]
WINDOWS = ["collect_list(n) OVER (ORDER BY g, s, n ROWS 1 PRECEDING)", "size(collect_set(s) OVER (PARTITION BY g))"]
# The rows, the expressions, and the rest of the query.
QUERIES = {name: (rows, ["id", *expressions], "") for name, (rows, expressions) in CASES.items()} | {
    "groups": (GROUPED, ["g", *AGGREGATES], "GROUP BY g"),
    "no_rows": (GROUPED, ["count(*)", "collect_list(n)", "collect_set(s)", "percentile_approx(n, 0.5)"], "WHERE g < 0"),
    "windows": (GROUPED.drop_null(), ["s || n", *WINDOWS], ""),
    "exploded": (product(a=[[1, 2], [], [None]]), ["explode(a)"], ""),
}
ZONED = ["instants", "spans", "formats", "parsing"]


def select(name):
    _, expressions, rest = QUERIES[name]
    return f"SELECT {', '.join(f'{text} AS c{i}' for i, text in enumerate(expressions))} FROM {name} {rest}"


def type_name(column):
    return str(column.type).replace(" not null", "")


def differences(name, ours, sparks):
    rows, expressions, _ = QUERIES[name]
    ours, sparks = ours.sort_by("c0"), sparks.sort_by("c0")
    for text, our, spark in zip(expressions, ours.columns, sparks.columns, strict=True):
        if type_name(our) != type_name(spark):
            yield f"{text}: {type_name(our)}, but Spark has {type_name(spark)}"
            continue
        if pa.types.is_temporal(our.type):  # Python's years end at 9999.
            our, spark = (column.cast(f"int{column.type.bit_width}") for column in (our, spark))
        for row, (a, b) in enumerate(zip(our.to_pylist(), spark.to_pylist(), strict=True)):
            if repr(a) != repr(b):
                yield f"{text} of {rows.slice(row, 1).to_pylist()}: {a!r}, but Spark has {b!r}"


@pytest.mark.parametrize(("zone", "names"), [("America/Los_Angeles", list(QUERIES)), ("Asia/Kolkata", ZONED)])
def test_functions_agree_with_spark(tarn, spark, tmp_path, zone, names):
    session = spark.session.newSession()
    session.conf.set("spark.sql.session.timeZone", zone)
    # By default Spark raises an error for text that only its former parser accepted.
    session.conf.set("spark.sql.legacy.timeParserPolicy", "CORRECTED")
    session.conf.set("spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED")
    script = [f"SET TIME ZONE '{zone}'"]
    for name in names:
        pq.write_table(QUERIES[name][0], tmp_path / f"{name}.parquet")
        script.append(f"CREATE TEMP VIEW {name} AS FROM '{name}.parquet'")
        script.append(f"COPY ({select(name)}) TO '{name}.tarn' ({EXACT})")
    tarn("sql", "-c", ";\n".join(script))
    found = []
    for name in names:
        session.read.parquet(str(tmp_path / f"{name}.parquet")).createTempView(name)
        session.sql(select(name)).write.parquet(str(tmp_path / name))
        found += differences(name, pq.read_table(tmp_path / f"{name}.tarn"), pq.read_table(tmp_path / name))
    assert not found, "\n".join(found)


def values(tarn, *expressions):
    return [column[0].as_py() for column in tarn.query(f"SELECT {', '.join(expressions)}").columns]


def test_every_documented_function_is_compared():
    listed = (CHECKOUT / "docs/functions.md").read_text().split("## Functions")[1].split("\n## ")[0]
    documented = set(re.findall(r"`(\w+)\(", listed))
    assert len(documented) > 60
    assert documented <= set(re.findall(r"(\w+)\(", " ".join(map(select, QUERIES))))


def test_duckdb_keeps_its_meanings(tarn):
    kept = {
        "datediff('month', DATE '2024-01-31', DATE '2024-03-01')": 2,
        "date_sub('month', DATE '2024-01-31', DATE '2024-03-01')": 1,
        "date_add(DATE '2024-01-31', INTERVAL 1 MONTH)": datetime(2024, 2, 29),
        "date_add(TIMESTAMP '2024-01-31', '1 hour')": datetime(2024, 1, 31, 1),
        "to_timestamp(1.5)": datetime(1970, 1, 1, 0, 0, 1, 500000, UTC),
        "trunc(2.78, 1)": Decimal("2.7"),
        "typeof(year(DATE '2024-01-31'))": "BIGINT",
        "dayofweek(DATE '2024-01-07')": 0,
        "concat('a', NULL)": "a",
        "element_at(MAP {'k': 1}, 'k')": [1],
        "ARRAY(SELECT 1)": [1],
        "typeof('2024-01-31'::timestamp(3))": "TIMESTAMP_MS",
        "CAST(1 AS float(24))": 1.0,
        "(SELECT regexp || rlike FROM (SELECT 'a' AS regexp, 'b' rlike))": "ab",
    }
    assert dict(zip(kept, values(tarn, *kept), strict=True)) == kept


def test_what_only_duckdb_can_spell(tarn):
    expressions = ["size(MAP {'k': 1})", "size(NULL)", "to_date('infinity'::DATE)", "NVL(NULL, uuid()) IS NULL"]
    deep = "get_json_object(repeat('[', 100000) || repeat(']', 100000), '$')"
    assert values(tarn, *expressions, deep) == [1, -1, None, False, None]
    assert values(tarn, "pmod(70000::UINTEGER, 40000::UINTEGER)", "bround(255::UTINYINT, -1)") == [30000, 260]


def test_functions_filter_a_table(tarn, direct):
    tarn.load("t", pa.table({"id": [1, 2, 3], "day": ["20240229", "20240301", "bad"]}), "--key", "id")
    query = "SELECT id FROM t WHERE datediff('2024-03-01', to_date(day, 'yyyyMMdd')) = 1 AND day RLIKE '^2'"
    assert tarn.query(query, direct).to_pylist() == [{"id": 1}]


def test_functions_work_with_parameters_and_in_reused_subqueries(tarn):
    script = """
        PREPARE p AS
        WITH t AS NOT MATERIALIZED (
            SELECT collect_set(date_format(date_add($1, i), $2)) AS days, percentile_approx(pmod(i, 2.5), 1) AS most
            FROM range(3) r(i) WHERE trunc(date_sub($1, i), 'MM') IS NOT NULL AND $2 RLIKE $3)
        SELECT array_join(sort_array(a.days), '+') || nvl(b.most, $2) AS answer FROM t a, t b;
        EXECUTE p('2024-02-28', 'dd', 'd')"""
    assert "01+28+292.0" in tarn("sql", "-c", script).stdout


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("date_format(now(), 'YYYY-MM')", "'YYYY' in the date pattern 'YYYY-MM' is unsupported; the year is 'y'"),
        ("date_format(now(), 'ddd')", "'ddd' in the date pattern 'ddd' is unsupported"),
        ("from_unixtime(0, 'HH[:mm]')", "'[' in the date pattern"),
        ("date_format(now(), 'HH ''h')", "is not closed"),
        ("to_date('Mon', 'E')", "can format, but not parse"),
        ("from_utc_timestamp(now(), 'Mars/Base')", "unknown time zone 'Mars/Base'"),
        ("timestamp_seconds(9223372036854775807)", "out of range"),
        ("add_months('2024-01-01', 2147483647)", "out of range"),
        ("datediff(1, 2)", "argument 1 of datediff cannot be INTEGER"),
        ("string(array(1))", "argument 1 of string cannot be INTEGER[]"),
        ("named_struct('a', 1, 'b')", "pairs of a name and a value"),
        ("percentile_approx(1, array(0.5, -0.5))", "between 0 and 1"),
        ("format_number(1, '#,###')", "patterns are unsupported"),
        ("get_json_object('[]', '$[*][*]')", "several [*]"),
    ],
)
def test_a_bad_call_is_a_clear_error(tarn, expression, message):
    assert message in tarn.fails("sql", "-c", f"SELECT {expression}")
