"""PostgreSQL's protocol, with its own clients."""

import math
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest
import sqlalchemy as sa
from psycopg import errors

from support.served import FOREVER, PASSWORD

VALUES = [
    *(True, False, 0, -32768, 70000, -(2**63), 10**30, 1.5, -1e300, math.inf),
    *("", "it's \\ \"茶\"\n", b"", b"\0\\x'\xff"),
    *map(Decimal, ["0", "0.0001", "-12345678.900", "10000", "0.00000000123", "9" * 38]),
    *(date(1, 1, 1), date(1999, 12, 31), date(9999, 12, 31), time(23, 59, 59, 5)),
    *(datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2026, 3, 1, 2, tzinfo=UTC)),
    *(datetime(1900, 1, 1, tzinfo=UTC), UUID(int=2**127 + 5)),
    *(timedelta(days=3, seconds=5, microseconds=7), timedelta(seconds=-1)),
    *([1, None, 3], [Decimal("1.5")], [date(2026, 1, 2)], [True, False], [b"\\", b"a"]),
]  # fmt: skip
TEXTS = ["a", None, "NULL", "", ' b,"c" ', "\\", "{[']}"]
COPIED = [
    (1, 'tab\t, "quote"\n\\N', b"\0\xff", Decimal("1.50"), datetime(2026, 3, 1, 2, tzinfo=UTC), TEXTS, True),
    (2, "", b"", None, None, [], False),
    (3, None, None, Decimal("-0.01"), None, None, None),
]
COPY_TYPES = ["int8", "text", "bytea", "numeric", "timestamptz", "text[]", "bool"]
COPY_TABLE = "(id BIGINT PRIMARY KEY, s STRING, b BINARY, d DECIMAL(5,2), t TIMESTAMP, l ARRAY<STRING>, f BOOLEAN)"


def words(text):
    return " ".join(text.replace("|", " ").split())


def test_psql(shop):
    shop.sql("CREATE TABLE plain (n INT)")
    listed = words(shop.psql(r"\dt"))
    assert "default plain table admin" in listed
    assert "orders" not in listed
    assert "shop orders table" in words(shop.psql(r"\dt *.*"))
    assert "shop cheap view" in words(shop.psql("USE shop", r"\d"))
    table = words(shop.psql(r"\d shop.orders"))
    assert "id bigint not null item text fee numeric(12,4) day date" in table
    assert '"orders_pkey" PRIMARY KEY, btree (id)' in table
    assert "What was sold" in shop.psql(r"\d+ shop.orders")
    assert "fee < 2" in shop.psql(r"\d+ shop.cheap")
    assert "Sales" in shop.psql(r"\dt+ shop.*")
    for command, shown in (
        (r"\dn", "shop"),
        (r"\l", "tarn"),
        (r"\du", "admin"),
        (r"\dv shop.*", "cheap"),
        (r"\di shop.*", "orders_pkey"),
        (r"\df", "(0 rows)"),
    ):
        assert shown in shop.psql(command)
    assert (
        shop.psql(r"\copy shop.orders (id, item) FROM stdin CSV HEADER", input='id,item\r\n3,"a,b"\r\n') == "COPY 1\n"
    )
    assert shop.psql(r"\copy (SELECT id, item FROM shop.orders WHERE id > 1 ORDER BY 1) TO stdout") == "2\t茶\n3\ta,b\n"


@pytest.mark.parametrize("mark", ["%t", "%b"])
@pytest.mark.parametrize("binary", [False, True])
def test_values_come_back_as_they_went(server, mark, binary):
    with server.postgres() as connection:
        connection.execute("SET TIME ZONE 'Asia/Shanghai'")
        cursor = connection.cursor(binary=binary)
        assert [cursor.execute(f"SELECT {mark}", [value]).fetchone()[0] for value in VALUES] == VALUES
        assert cursor.execute("SELECT %b", [TEXTS]).fetchone() == (TEXTS,)
        nested = "SELECT {'a': [1]}, MAP {'k': 'v'}, [[1], [2]], 'nan'::FLOAT, sum(1), NULL"
        row = cursor.execute(nested).fetchone()
        assert row[:3] == ({"a": [1]}, {"k": "v"}, [[1], [2]])
        assert math.isnan(row[3])
        assert row[4:] == (1, None)


def test_changes_report_their_rows(shop):
    with shop.postgres(dbname="shop") as connection:
        cursor = connection.cursor()
        cursor.executemany(
            "INSERT INTO orders (id, item) VALUES (%s, %s)", [(key, "'; DROP TABLE orders; --") for key in range(3, 10)]
        )
        assert cursor.rowcount == 7
        assert (
            cursor.execute("UPDATE orders SET fee = %s WHERE id > %s", [Decimal("2.25"), 7]).statusmessage == "UPDATE 2"
        )
        assert (
            cursor.execute("WITH gone AS (SELECT 9 AS id) DELETE FROM orders WHERE id IN (FROM gone)").statusmessage
            == "DELETE 1"
        )
        assert cursor.execute("SELECT count(*), sum(fee) FROM orders LIMIT %s", [5]).fetchall() == [
            (8, Decimal("3.75"))
        ]
        assert len(cursor.execute("CALL show_commits(table => %s, limit => %s)", ["orders", 2]).fetchall()) == 2


def test_a_prepared_statement_is_described_before_it_runs(shop):
    with shop.postgres() as connection:
        raw = connection.pgconn
        for name, text, parameters, columns in (
            (b"a", b"SELECT item, fee FROM shop.orders WHERE id = $1 AND day > $2", [20, 1082], [25, 1700]),
            (b"b", b"INSERT INTO shop.orders (id, item, day) VALUES ($1, $2, $3)", [20, 25, 1082], []),
            (b"c", b"SELECT $1", [25], [25]),
            (b"d", b"SHOW DATABASES", [], [25]),
        ):
            raw.prepare(name, text)
            shape = raw.describe_prepared(name)
            assert [shape.param_type(i) for i in range(shape.nparams)] == parameters, shape.error_message
            assert [shape.ftype(i) for i in range(shape.nfields)] == columns
        answer = raw.exec_prepared(b"a", [struct.pack(">q", 1), b"2026-01-01"], [1, 0])
        assert (answer.get_value(0, 0), answer.get_value(0, 1)) == (b"tea", b"1.5000")
    assert shop.sql("SELECT count(*) FROM shop.orders") == [[2]]


def test_transactions(shop):
    count = "SELECT count(*) FROM t"
    with shop.postgres(autocommit=False) as connection:
        connection.execute("CREATE TABLE t (id INT PRIMARY KEY)")
        connection.execute("INSERT INTO t VALUES (1)")
        assert (connection.execute(count).fetchone(), shop.sql(count)) == ((1,), [[0]])
        connection.commit()
        connection.execute("INSERT INTO t VALUES (2)")
        with pytest.raises(errors.UndefinedTable):
            connection.execute("FROM missing")
        with pytest.raises(errors.InFailedSqlTransaction):
            connection.execute(count)
        connection.commit()
        assert connection.execute(count).fetchone() == (1,)

        def fail_within_a_savepoint():
            with connection.transaction():
                connection.execute("INSERT INTO t VALUES (3)")
                connection.execute("SELECT 'x'::INT")

        with pytest.raises(psycopg.ProgrammingError, match="Could not convert"):
            fail_within_a_savepoint()
        assert connection.execute(count).fetchone() == (1,)
        connection.execute("DELETE FROM t")
        shop.sql("INSERT INTO t VALUES (1)")
        with pytest.raises(errors.SerializationFailure):
            connection.commit()
        connection.read_only = True
        for statement in ("DELETE FROM t", "DROP TABLE t"):
            with pytest.raises(errors.InsufficientPrivilege, match="read-only"):
                connection.execute(statement)
            connection.rollback()
    assert shop.sql(count) == [[1]]


@pytest.mark.parametrize("options", ["", "(FORMAT binary)", "(FORMAT csv, HEADER, DELIMITER ';', NULL 'none')"])
def test_copy(server, options):
    server.sql(f"CREATE TABLE a {COPY_TABLE}; CREATE TABLE b {COPY_TABLE}")
    with server.postgres() as connection:
        cursor = connection.cursor()
        with cursor.copy(f"COPY a FROM STDIN {'' if 'csv' in options else options}") as copy:
            copy.set_types(COPY_TYPES)
            for row in COPIED:
                copy.write_row(row)
        with cursor.copy(f"COPY a TO STDOUT {options}") as copy:
            data = b"".join(copy)
        with cursor.copy(f"COPY b FROM STDIN {options}") as copy:
            for start in range(0, len(data), 7):
                copy.write(data[start : start + 7])
        assert cursor.rowcount == 3
        assert cursor.execute("FROM b ORDER BY id").fetchall() == COPIED


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"3\ta\n4\n", "row 2 has 1 values"),
        (b"3\ta\nx\tb\n", "column id"),
        (b"3\t\xff\n", "row 1, column item"),
        (None, "gave up"),
    ],
)
def test_a_bad_copy_writes_nothing(shop, data, message):
    def send(connection):
        with connection.cursor().copy("COPY shop.orders (id, item) FROM STDIN") as copy:
            copy.write(data or b"3\ta\n")
            if not data:
                raise ValueError("gave up")

    with shop.postgres() as connection:
        with pytest.raises((psycopg.Error, ValueError), match=message):
            send(connection)
        assert connection.execute("SELECT count(*) FROM shop.orders").fetchone() == (2,)


def test_cancel_and_statement_timeout(server):
    with server.postgres() as connection, ThreadPoolExecutor() as pool:
        running = pool.submit(connection.execute, FOREVER)
        server.wait_until_running(1)
        connection.cancel_safe()
        with pytest.raises(errors.QueryCanceled, match="user request"):
            running.result()
        connection.execute("SET statement_timeout = '100ms'")
        with pytest.raises(errors.QueryCanceled, match="time limit"):
            connection.execute(FOREVER)
        connection.execute("RESET statement_timeout")
        assert connection.execute("SELECT 1").fetchone() == (1,)


def test_passwords_are_normalized_as_libpq_does(server):
    server.sql("CREATE USER \"ann@example.com\" PASSWORD 'ｐä\u00a0密码'")
    with server.postgres("Ann@example.com", "ｐä\u00a0密码") as connection:
        assert connection.execute("SELECT current_user").fetchone() == ("ann@example.com",)


def test_sqlalchemy(shop):
    engine = sa.create_engine(f"postgresql+psycopg://admin:{PASSWORD}@127.0.0.1:{shop.pg_port}/shop")
    inspector = sa.inspect(engine)
    assert inspector.get_schema_names() == ["default", "shop"]
    assert (inspector.get_table_names(), inspector.get_view_names()) == (["orders"], ["cheap"])
    assert not inspector.has_table("orders", schema="default")
    metadata = sa.MetaData()
    metadata.reflect(engine, views=True)
    orders = metadata.tables["orders"]
    assert [str(column.type) for column in orders.columns] == ["BIGINT", "TEXT", "NUMERIC(12, 4)", "DATE"]
    assert ([column.name for column in orders.primary_key], orders.comment) == (["id"], "Sales")
    made = sa.Table("made", metadata, sa.Column("name", sa.String(20), primary_key=True), sa.Column("n", sa.Integer))
    with engine.begin() as connection:
        made.create(connection, checkfirst=True)
        connection.execute(made.insert(), [{"name": "a", "n": 1}, {"name": "b", "n": 2}])
        joined = sa.select(orders.c.item, made.c.name).join(made, made.c.n == orders.c.id).where(orders.c.fee > 1)
        assert connection.execute(joined).all() == [("tea", "a")]
    engine.dispose()
    assert shop.sql("SELECT count(*) FROM shop.made") == [[2]]


def test_jdbc(shop):
    assert shop.java("Jdbc.java", shop.pg_port, PASSWORD) == [
        "catalogs: tarn",
        "schemas: default, pg_catalog, shop",
        "tables: orders/TABLE/Sales, cheap/VIEW/null",
        "columns: id/int8/NO/null, item/text/YES/What was sold, fee/numeric/YES/null, day/date/YES/null",
        "scale: 12/4",
        "key: id/1",
        "indexes: orders_pkey/id",
        *("foreign keys: ", "procedures: ", "functions: ", "types: true", "keywords: true"),
        *("name length: 63", "isolation: true", "batch: 7"),
        *(f"row: {key}/it's {key}/0.0{key}0/2026-04-{key}" for key in range(10, 17)),
        f"paged: {sum(range(10000))}",
    ]


@pytest.mark.parametrize("data", [b"GET / HTTP/1.1\r\n\r\n", b"\0\0\0\4", b"\0\0\0\x0c\0\3\0\0user", b"\xff" * 8])
def test_bytes_that_are_no_startup_are_refused(server, data):
    with socket.create_connection(("127.0.0.1", server.pg_port)) as connection:
        connection.sendall(data)
        assert connection.recv(1000).startswith(b"E")
    assert server.sql("SELECT 1") == [[1]]


def test_temporary_tables_follow_the_transaction(server):
    with server.postgres(autocommit=False) as connection:
        connection.execute("CREATE TEMP TABLE staged AS SELECT 1 AS n")
        connection.commit()
        connection.execute("INSERT INTO staged VALUES (2)")
        connection.execute("SAVEPOINT s")
        connection.execute("INSERT INTO staged VALUES (3)")
        with pytest.raises(errors.FeatureNotSupported, match="follows a write"):
            connection.execute("ROLLBACK TO s")
        connection.rollback()
        assert connection.execute("FROM staged").fetchall() == [(1,)]


def test_what_pandas_sends_to_make_a_table(server):
    engine = sa.create_engine("postgresql+psycopg://", creator=lambda: server.postgres(autocommit=False))
    table = sa.Table(
        "frame", sa.MetaData(), sa.Column("index", sa.BigInteger, index=True), sa.Column("x", sa.Float(53))
    )
    with engine.begin() as connection:
        table.create(connection)
        connection.execute(table.insert(), [{"index": 0, "x": 0.1}])
    engine.dispose()
    assert server.sql("FROM frame") == [[0, 0.1]]


def test_only_queries_of_the_catalog_are_rewritten(server):
    server.sql("CREATE TABLE pg_mine (id INT); INSERT INTO pg_mine VALUES (1)")
    with server.postgres() as connection:
        for rest in ("version()", "id FROM pg_mine"):
            row = connection.execute(f"""SELECT '{{"a":1}}'::text, 'ab' ~ 'a', {rest}""").fetchone()
            assert row[:2] == ('{"a":1}', False)
        assert connection.execute("SELECT '{a}'::text FROM pg_namespace").fetchone() == ("{a}",)


def test_settings_of_the_connection(shop):
    options = "-c default_transaction_read_only=on -c statement_timeout=5min --search_path=shop"
    with shop.postgres(options=options) as connection:
        assert connection.execute("SELECT count(*) FROM orders").fetchone() == (2,)
        with pytest.raises(errors.InsufficientPrivilege, match="read-only"):
            connection.execute("DELETE FROM orders")
        with connection.transaction():
            connection.execute("SET LOCAL statement_timeout = '1min'")
        assert connection.execute("SHOW statement_timeout").fetchone() == ("5min",)
        connection.execute("SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE")
        connection.execute("CREATE TEMP TABLE orders (n INT); CREATE TEMP VIEW v AS FROM orders; USE default")
        connection.execute("SET TimeZone = 'Asia/Shanghai'; SET VARIABLE v = 1")
        connection.execute("DISCARD ALL")
        state = "SELECT count(*), current_setting('TimeZone'), getvariable('v') FROM orders"
        assert connection.execute(state).fetchone() == (2, "UTC", None)
    with pytest.raises(psycopg.OperationalError, match="no database shopp"):
        shop.postgres(dbname="shopp")
    with pytest.raises(psycopg.OperationalError, match="option work_mem"):
        shop.postgres(options="-c work_mem=1GB")


def test_what_copy_cannot_do_is_refused_first(shop):
    with shop.postgres() as connection:
        for copy, message in (
            ("shop.orders FROM STDIN (HEADER MATCH)", "header"),
            ("(DELETE FROM shop.orders) TO STDOUT", "gives rows"),
        ):
            with pytest.raises(psycopg.Error, match=message):
                connection.execute(f"COPY {copy}")
    assert shop.sql("SELECT count(*) FROM shop.orders") == [[2]]


def test_a_numeric_cannot_stand_for_endless_zeros(server):
    with server.postgres() as connection:
        answer = connection.pgconn.exec_params(b"SELECT $1", [struct.pack(">4h", 0, 32767, 0, 0)], [1700], [1])
        assert b"at most 80 digits" in answer.error_message
