"""Attached databases and folders: one SQL across them and the lake."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from support.command import CHECKOUT
from support.feeds import rows
from support.rows import assert_same_rows
from support.servers import PASSWORD

NAMES = ["a", "A", "a ", "b", "B", "é", "e", "", "o'k\\", "😀", None]
REMOTES = ["pg", "my", "od", "lite"]
FILTERS = [
    "name = 'a'",
    "name <> 'a'",
    "name > 'B' AND name <= 'e'",
    "name IN ('e', '😀', 'A')",
    "name NOT IN ('a', 'e')",
    "name = 'o''k' || chr(92)",
    "name IS NULL",
    "name LIKE 'a%'",
    "name COLLATE NOCASE = 'a'",
    "NOT (name = 'a' OR n > 3)",
    "n BETWEEN 2 AND 4 OR name = 'b'",
    "n NOT IN (1, NULL)",
    "n IS DISTINCT FROM 2",
    "n IS NOT NULL AND id % 2 = 0",
    "fee >= 1.25 AND fee < 1.755",
    "day < DATE '2026-03-03'",
    "day IS NULL",
    "moment >= '2026-03-01 10:00:00'",
]


def sql(tarn, statements, **options):
    return tarn("sql", "--format", "csv", "-c", statements, **options).stdout


def odbc_address(database, user="postgres"):
    driver = (CHECKOUT / "build/psqlodbc/lib/psqlodbcw.so").resolve()
    return f"Driver={driver};Server=127.0.0.1;Port={database.server.port};Database={database.name};UID={user}"


def remote_queries(tarn, query):
    def find(node):
        own = [node["extra_info"]["Query"]] if "Query" in node.get("extra_info", {}) else []
        return own + [text for child in node["children"] for text in find(child)]

    plan = json.loads(tarn("sql", "--format", "jsonl", "-c", f"EXPLAIN (FORMAT json) {query}").stdout)
    return find(json.loads(plan["explain_value"])[0])


@pytest.fixture
def attached(tarn, postgres, mysql):
    """The same rows as `t` in each source, under collations that differ from tarn's, and as `local`."""
    chance, start = random.Random(1), datetime(2026, 3, 1)

    def maybe(value):
        return None if chance.random() < 0.15 else value

    data = [
        (
            key,
            NAMES[key % len(NAMES)],
            maybe(chance.randrange(6)),
            maybe(Decimal(chance.randrange(100, 200)) / 100),
            maybe(date(2026, 3, chance.randrange(1, 6))),
            maybe(start + timedelta(hours=chance.randrange(20))),
        )
        for key in range(120)
    ]
    table = "CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(9) {}, n INT, fee DECIMAL(6,2), day DATE, moment {})"
    postgres("SET TimeZone = UTC; " + table.format('COLLATE "und-x-icu"', "TIMESTAMPTZ"))
    mysql("SET time_zone = '+00:00'")
    mysql(table.format("COLLATE utf8mb4_general_ci", "TIMESTAMP NULL"))
    for database in (postgres, mysql):
        database.connection.cursor().executemany("INSERT INTO t VALUES (%s, %s, %s, %s, %s, %s)", data)
    with closing(sqlite3.connect(tarn.folder / "file.db")) as lite, lite:
        lite.execute(table.format("COLLATE NOCASE", "DATETIME"))
        texts = [[None if value is None else str(value) for value in row] for row in data]
        lite.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)", texts)
    columns = dict(zip(("id", "name", "n", "fee", "day", "moment"), zip(*data, strict=True), strict=True))
    columns["moment"] = [value and value.replace(tzinfo=UTC) for value in columns["moment"]]
    tarn.load("local", pa.table(columns), "--key", "id")
    sql(tarn, f"ATTACH '{postgres.url}' AS pg (TYPE postgres); ATTACH '{mysql.url}' AS my")
    sql(tarn, f"ATTACH '{odbc_address(postgres)}' AS od (TYPE odbc); ATTACH 'file.db' AS lite (TYPE sqlite)")
    return tarn


@pytest.mark.parametrize("pushdown", ["true", "false"])
def test_filters_and_joins_equal_those_on_a_local_copy(attached, pushdown):
    settings = f"SET tarn_pushdown = {pushdown}; SET TimeZone = 'America/New_York';"

    def answers(table, tests):
        return sql(
            attached, settings + ";".join(f"SELECT id, name FROM {table} WHERE {test} ORDER BY id" for test in tests)
        )

    for remote in REMOTES:
        tests = FILTERS if remote in ("pg", "my") else FILTERS[:-1]  # The others have no time zones.
        assert answers(f"{remote}.t", tests) == answers("local", tests), remote
    join = """SELECT l.name, p.day, m.moment, count(*), sum(o.fee), max(s.n) FROM local l JOIN {} p USING (id)
        JOIN {} m ON m.name = p.name AND m.n > 2 LEFT JOIN {} o ON o.id = m.id AND o.day > DATE '2026-03-02'
        JOIN {} s ON s.id = l.id WHERE p.name >= 'B' AND m.name IN ('a', 'é', 'b') GROUP BY ALL ORDER BY ALL"""
    expected = sql(attached, settings + join.format(*["local"] * 4))
    assert sql(attached, settings + join.format(*(f"{remote}.t" for remote in REMOTES))) == expected
    assert expected.count("\n") > 20
    twice = "SELECT (SELECT count(*) FROM {0} WHERE n = 1) AS a, (SELECT count(*) FROM {0} WHERE n = 2) AS b"
    assert sql(attached, settings + twice.format("pg.t")) == sql(attached, twice.format("local"))


def test_explain_shows_what_is_sent(attached, mysql):
    def sent(query):
        return remote_queries(attached, query)[0].replace(f"`{mysql.name}`.", "")

    assert sent("SELECT id FROM pg.t WHERE name > 'a' LIMIT 2 OFFSET 1").endswith(
        """WHERE "name" COLLATE "C" > 'a' LIMIT 3"""
    )
    assert sent("SELECT count(*) FROM pg.public.t") == 'SELECT 1 FROM "public"."t"'
    # MySQL's = finds more rows, so a limit there could cut off the right ones.
    assert sent("SELECT name FROM my.t WHERE name = 'A' LIMIT 1") == "SELECT `name` FROM `t` WHERE `name` = 'A'"
    assert sent("SELECT n FROM od.t WHERE n = 1") == 'SELECT "n" FROM "public"."t" WHERE "n" = 1'
    assert sent("SELECT n FROM lite.t LIMIT 4") == 'SELECT "n" FROM "main"."t" LIMIT 4'


def test_tables_come_in_and_rows_go_back(tarn, source):
    source("CREATE TABLE t (id INT PRIMARY KEY, val VARCHAR(20), n INT DEFAULT 7)")
    sql(tarn, f"ATTACH '{source.url}' AS dw; ATTACH '{source.url}' AS ro (READ_ONLY)")
    sql(tarn, "INSERT INTO dw.t (val, id) SELECT chr(92) || '''); --', range FROM range(60000)")
    sql(tarn, "USE dw; INSERT INTO t VALUES (-1, NULL, 1)")
    assert source("SELECT count(*), max(val), max(n) FROM t") == [(60_001, "\\'); --", 7)]
    assert "uplicate" in tarn.fails("sql", "-c", "INSERT INTO dw.t SELECT -range - 1, 'x', 1 FROM range(90000, -1, -1)")
    assert "DEFAULT" in tarn.fails("sql", "-c", "INSERT INTO dw.t VALUES (-2, '', DEFAULT)")
    assert sql(tarn, "SHOW TABLES FROM dw").split()[1:] == ["t"]
    assert "READ_ONLY" in tarn.fails("sql", "-c", "INSERT INTO ro.t VALUES (-2, '', 1)")
    assert "transaction" in tarn.fails("sql", "-c", "BEGIN; INSERT INTO dw.t VALUES (-2, '', 1)")
    assert "only queries and INSERT" in tarn.fails("sql", "-c", "DROP TABLE dw.t")
    sql(tarn, "CREATE TABLE copied AS SELECT * FROM dw.t; CREATE VIEW v AS SELECT * FROM dw.t")
    assert_same_rows(tarn.query("FROM copied"), tarn.query("FROM v"))
    assert rows(tarn, "copied", "count(*)") == [(60_001,)]
    sql(tarn, "DETACH dw")
    assert "dw" in tarn.fails("sql", "-c", "FROM dw.t")


def test_passwords_are_neither_stored_nor_shown(tarn, postgres):
    user = f"reader_{postgres.name}"
    postgres(f"CREATE USER {user} PASSWORD '{PASSWORD}'; CREATE TABLE t AS SELECT 1 AS id; GRANT SELECT ON t TO {user}")
    (tarn.folder / "secret").write_text(PASSWORD)
    settings = f"host=127.0.0.1 port={postgres.server.port} password=''{PASSWORD}'' user={user} dbname={postgres.name}"
    inline = [postgres.url_of(f"{user}:{PASSWORD}"), f"{postgres.url_of(user)}?password={PASSWORD}", settings]
    addresses = [(address, "postgres") for address in inline] + [
        (f"{odbc_address(postgres, user)};PWD={PASSWORD}", "odbc")
    ]
    for number, (address, kind) in enumerate(addresses):
        shown = tarn(
            "sql", "-c", f"ATTACH '{address}' AS d{number} (TYPE {kind}); FROM d{number}.t; FROM duckdb_databases()"
        )
        assert "not stored" in shown.stdout and PASSWORD not in shown.stdout
        assert "password" in tarn.fails("sql", "-c", f"FROM d{number}.t")
        for wrong in (f"AS x (TYPE {kind}, WHAT)", "AS x (TYPE oracle)", f"AS tarn (TYPE {kind})"):
            assert PASSWORD not in tarn.fails("sql", "-c", f"ATTACH '{address}' {wrong}")
    sql(tarn, f"ATTACH '{postgres.url_of(user)}' AS a (PASSWORD_FILE 'secret')")
    sql(tarn, f"ATTACH '{odbc_address(postgres, user)}' AS b (TYPE odbc, PASSWORD_ENV 'DW')", env={"DW": PASSWORD})
    assert sql(tarn, "FROM a.t, b.t AS u SELECT t.id + u.id AS n", env={"DW": PASSWORD}) == "n\n2\n"
    assert "DW" in tarn.fails("sql", "-c", "FROM b.t")
    assert PASSWORD.encode() not in (tarn.lake / ".tarn/catalog.db").read_bytes()
    assert sql(tarn, "SELECT table_catalog FROM information_schema.tables") == "table_catalog\na\n"


def test_a_value_that_its_sqlite_column_cannot_hold(tarn):
    with closing(sqlite3.connect(tarn.folder / "file.db")) as lite:
        lite.executescript("CREATE TABLE t (n INT); INSERT INTO t VALUES ('many')")
    message = tarn.fails("sql", "-c", "ATTACH 'file.db' AS s (TYPE sqlite); FROM s.t")
    assert "s.main.t, column n: 'many'" in message
    assert "absent.db" in tarn.fails("sql", "-c", "ATTACH 'absent.db' AS other (TYPE sqlite)")
    assert "already" in tarn.fails("sql", "-c", "CREATE DATABASE s")


@pytest.mark.parametrize("kind", ["parquet", "orc", "csv"])
def test_a_folder_as_a_table(tarn, kind):
    def write(name, key):
        path = tarn.folder / "files" / f"{name}.{kind}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind == "csv":
            path.write_text(f"id;code\r\n{key};007\r\n", encoding="utf-16")
        else:
            {"parquet": pq, "orc": orc}[kind].write_table(pa.table({"id": [key], "code": ["007"]}), path)

    write("day=2026-03-01/a", 1)
    write("_temporary/a", 9)
    (tarn.folder / "files/_SUCCESS").touch()
    sql(tarn, f"CREATE TABLE f USING {kind} LOCATION 'files'")
    sql(tarn, f"CREATE TABLE g (id STRING) USING {kind} OPTIONS (path 'files')")
    write("day=2026-03-02/b", 2)
    assert rows(tarn, "f", "id, code, day::DATE") == [(1, "007", date(2026, 3, 1)), (2, "007", date(2026, 3, 2))]
    assert rows(tarn, "g", "*") == [("1",), ("2",)]
    sql(tarn, "DROP TABLE f")
    assert len(list((tarn.folder / "files").rglob(f"*.{kind}"))) == 3
    assert "absent" in tarn.fails("sql", "-c", f"CREATE TABLE f USING {kind} LOCATION 'absent'")


def test_declared_columns_of_files(tarn):
    (tarn.folder / "a.csv").write_text("1,1.10,12.5,2026-03-01 02:00:00\n")
    (tarn.folder / "a.json").write_text('{"list": [1], "pair": {"a": 2}}')
    columns = "id INT, version STRING, fee DECIMAL(5,2), moment TIMESTAMP"
    sql(tarn, f"CREATE TABLE c ({columns}) USING csv OPTIONS (header 'false') LOCATION 'a.csv'")
    sql(tarn, "CREATE TABLE j (list ARRAY<INT>, pair STRUCT<a: INT>) USING json LOCATION 'a.json'")
    assert rows(tarn, "c, j", "*") == [
        (1, "1.10", Decimal("12.50"), datetime(2026, 3, 1, 2, tzinfo=UTC), [1], {"a": 2})
    ]


def test_odbc_reaches_every_schema(tarn, postgres):
    postgres("""CREATE SCHEMA sales; CREATE TABLE sales.regions AS SELECT 1 n;
        CREATE TABLE sales.twin AS SELECT 2 n; CREATE TABLE twin AS SELECT 3 n""")
    sql(tarn, f"ATTACH '{odbc_address(postgres)}' AS dw (TYPE odbc)")
    assert sql(tarn, "FROM dw.regions UNION ALL FROM dw.sales.twin UNION ALL FROM dw.public.twin") == "n\n1\n2\n3\n"
    assert "name it exactly" in tarn.fails("sql", "-c", "FROM dw.twin")
    assert sql(tarn, "SELECT count(*) AS n FROM information_schema.tables WHERE table_catalog = 'dw'") == "n\n3\n"
