"""MySQL's types, and what its binary log can lack."""

import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from support.feeds import rows
from support.servers import Mysql

# The type, a literal, and the lake's value.
VALUES = [
    ("tinyint", "-128", -128),
    ("year", "2026", 2026),
    ("tinyint unsigned", "255", 255),
    ("bit(10)", "b'1000000001'", 513),
    ("mediumint", "-8388608", -8388608),
    ("int unsigned", "4294967295", 2**32 - 1),
    ("bigint", "-9223372036854775807", 1 - 2**63),
    ("bigint unsigned", "18446744073709551615", 2**64 - 1),
    ("float", "1234567.875", 1234567.875),
    ("double", "0.1e0 + 0.2e0", 0.1 + 0.2),
    ("decimal(30,11)", "-1234567890123456789.00000000012", Decimal("-1234567890123456789.00000000012")),
    ("decimal(4,4)", "0.0005", Decimal("0.0005")),
    ("decimal(65,0)", "1" + "0" * 60, "1" + "0" * 60),
    ("varchar(300)", "' é😀 \\\\'", " é😀 \\"),
    ("char(100)", "'a '", "a"),
    ("point", "point(0, 0)", b"\0\0\0\0\1\1\0\0\0" + bytes(16)),
    ("varchar(9) CHARACTER SET latin1", "'é€'", "é€"),
    ("text CHARACTER SET gbk", "'数据'", "数据"),
    ("varchar(9) CHARACTER SET sjis", "'数\\\\~'", "数\\~"),
    ("varchar(9) CHARACTER SET macroman", "'é'", "é"),
    ("varchar(9) CHARACTER SET utf16", "'a😀'", "a😀"),
    ("binary(3)", "x'ff'", b"\xff\0\0"),
    ("longblob", "x'00ff'", b"\0\xff"),
    ("enum('a','é') CHARACTER SET latin1", "'é'", "é"),
    ("set('a','b','c')", "'c,a'", "a,c"),
    ("date", "'1000-01-01'", date(1000, 1, 1)),
    ("date", "'0000-00-00'", None),
    ("datetime(6)", "'9999-12-31 23:59:59.999999'", datetime(9999, 12, 31, 23, 59, 59, 999999)),
    ("datetime(1)", "'2026-03-01 00:00:00.5'", datetime(2026, 3, 1, 0, 0, 0, 500000)),
    ("timestamp(3)", "'2026-03-01 10:00:00.123'", datetime(2026, 3, 1, 2, 0, 0, 123000, UTC)),
    ("time", "'-838:59:59'", "-838:59:59"),
    ("time(3)", "'-00:00:01.25'", "-00:00:01.250"),
    ("time(6)", "'-01:02:03.000004'", "-01:02:03.000004"),
    ("json", """'{"b":[1,null,1.0],"a":"é"}'""", '{"a": "é", "b": [1, null, 1.0]}'),
]


def ingest(tarn, mysql, *flags, status=0):
    return tarn("ingest", "t", "--from", mysql.url, "--once", *flags, status=status)


def test_types_in_the_copy_the_stream_and_a_query(tarn, mysql):
    mysql("SET sql_mode = ''")
    mysql(f"CREATE TABLE t (id INT PRIMARY KEY, {', '.join(f'c{i} {v[0]}' for i, v in enumerate(VALUES))})")
    for key in (1, 3):
        mysql(f"INSERT INTO t VALUES ({key}, {', '.join(value[1] for value in VALUES)})")
        mysql(f"INSERT INTO t (id) VALUES ({key + 1})")
        ingest(tarn, mysql, "--timezone", "Europe/Berlin")
    expected = [(key, *(value[2] if key % 2 else None for value in VALUES)) for key in (1, 2, 3, 4)]
    assert rows(tarn, columns="*") == expected
    mysql("CREATE TABLE back LIKE t")
    tarn("sql", "-c", f"ATTACH '{mysql.url}' AS my; INSERT INTO my.back FROM t")
    assert rows(tarn, "my.t", "*") == rows(tarn, "my.back", "*") == expected


def test_keys_of_other_types(tarn, mysql):
    mysql(
        "CREATE TABLE t (a BIGINT UNSIGNED, b BINARY(2), c TIMESTAMP(3), d DECIMAL(5,2) ZEROFILL, n INT, "
        "PRIMARY KEY (a, b, c, d))"
    )
    mysql("INSERT INTO t VALUES (1, x'ff', '2026-03-01 08:00:00.5', 0.5, 1)")
    ingest(tarn, mysql)
    mysql("UPDATE t SET n = 2")
    mysql("CREATE PROCEDURE p() BEGIN START TRANSACTION; COMMIT; END")
    ingest(tarn, mysql)
    assert rows(tarn, columns="*") == [(1, "ff00", "2026-03-01 00:00:00.500", "0.50", 2)]
    mysql("ALTER TABLE t MODIFY c TIMESTAMP(6)")
    assert "digits after the point" in ingest(tarn, mysql, status=1).stderr


def test_json_reads_as_the_server_prints_it(tarn, mysql):
    chance = random.Random(1)

    def document(depth):
        leaves = [None, True, "", 'é\n"\\\1\x7f/', chance.randrange(-(2**63), 2**64) >> chance.randrange(64)]
        leaves += [round(chance.uniform(-9, 9), chance.randrange(17)) * 10.0 ** chance.randrange(-20, 20)] * 3
        if depth == 0:
            return chance.choice(leaves)
        items = [document(chance.randrange(depth)) for _ in range(chance.randrange(6))]
        return items if chance.random() < 0.5 else {"k" * i: item for i, item in enumerate(items)}

    mysql("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, doc JSON)")
    ingest(tarn, mysql)
    documents = [[document(3) for _ in range(8)] for _ in range(100)] + [
        {"x": "x" * 70_000, "y": [2**31, -5]},
        0.0,
        "a",
    ]
    for value in [*documents, [10.0**power for power in range(-20, 22)]]:
        mysql("INSERT INTO t (doc) VALUES (%s)", [json.dumps(value)])
    own = (
        "-1.50, DATE '2026-03-01', TIME '-01:02:03.5', TIMESTAMP '2026-03-01 02:00:00', CAST(repeat('x', 90) AS BINARY)"
    )
    mysql(f"INSERT INTO t (doc) VALUES (JSON_ARRAY({own}))")
    ingest(tarn, mysql)
    assert rows(tarn, columns="*") == mysql("SELECT * FROM t ORDER BY id")


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [
        ("binlog_row_metadata", "MINIMAL", "FULL"),
        ("binlog_row_image", "MINIMAL", "FULL"),
        ("binlog_format", "MIXED", "ROW"),
    ],
)
def test_a_server_that_is_not_set_up(tarn, mysql, name, wrong, right):
    mysql(f"SET GLOBAL {name} = '{wrong}'")
    try:
        assert f"SET PERSIST {name} = '{right}'" in ingest(tarn, mysql, status=1).stderr
    finally:
        mysql(f"SET GLOBAL {name} = '{right}'")


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        (["SET binlog_row_image = MINIMAL", "UPDATE t SET n = 2"], "binlog_row_image"),
        (["SET binlog_format = STATEMENT", "UPDATE /* a */ `t` SET n = 2"], "binlog_format"),
        (["SET binlog_transaction_compression = ON", "UPDATE t SET n = 2"], "compression"),
        (["XA START 'x'", "UPDATE t SET n = 2", "XA END 'x'", "XA PREPARE 'x'", "XA ROLLBACK 'x'"], "XA"),
        (["DROP TABLE t", "CREATE TABLE t (id INT PRIMARY KEY)"], "--allow-truncate"),
        (["RENAME TABLE t TO old", "CREATE TABLE t LIKE old"], "--allow-truncate"),
        (["CREATE TABLE u LIKE t", "RENAME TABLE t TO old, u TO t"], "renamed"),
        (["UPDATE t SET n = 2", "RESET BINARY LOGS AND GTIDS TO 9000"], "changes are lost"),
    ],
)
def test_changes_that_cannot_be_followed_stop_the_job(tarn, mysql, statements, words):
    mysql("CREATE TABLE t (id INT PRIMARY KEY, n INT, pad TEXT)")
    mysql("INSERT INTO t VALUES (1, 1, repeat('x', 500))")
    ingest(tarn, mysql)
    for statement in statements:
        mysql(statement)
    assert words in ingest(tarn, mysql, status=1).stderr
    assert rows(tarn, columns="id, n") == [(1, 1)]


def test_only_the_rows_before_a_savepoint_outlive_a_rollback_to_it(tarn, mysql):
    mysql("CREATE TABLE t (id INT PRIMARY KEY)")
    ingest(tarn, mysql)
    for statement in ["BEGIN", "INSERT INTO t VALUES (1)", "SAVEPOINT s", "INSERT INTO t VALUES (2)", "ROLLBACK TO s"]:
        mysql(statement)
    mysql("COMMIT")
    ingest(tarn, mysql)
    assert rows(tarn, columns="id") == [(1,)]


@pytest.mark.long
def test_a_database_that_is_not_logged_is_refused(tarn):
    with Mysql(binlog_do_db="another") as server:
        database = server.database()
        database("CREATE TABLE t (id INT PRIMARY KEY)")
        assert "--binlog-do-db" in ingest(tarn, database, status=1).stderr
