"""PostgreSQL's types, large values and slots."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from support.feeds import rows, running
from support.servers import Postgres

# The type, a literal, and the lake's value.
VALUES = [
    ("boolean", "true", True),
    ("smallint", "-32768", -32768),
    ("bigint", "-9223372036854775807", 1 - 2**63),
    ("real", "0.15625", 0.15625),
    ("double precision", "0.1::float8 + 0.2", 0.1 + 0.2),
    ("double precision", "'-Infinity'", float("-inf")),
    ("numeric(38,10)", "-1234567890123456789012345678.0123456789", Decimal("-1234567890123456789012345678.0123456789")),
    ("numeric(6,3)", "1.234", Decimal("1.234")),
    ("numeric", "1e40 + 0.50", "1" + "0" * 40 + ".50"),
    ("text", r"E' tab\t''é'' \\ 😀 '", " tab\t'é' \\ 😀 "),
    ("text", "''", ""),
    ("char(3)", "'a'", "a  "),
    ("bytea", r"'\x00ff'", b"\0\xff"),
    ("date", "'0001-01-01'", date(1, 1, 1)),
    ("date", "'infinity'", date(9999, 12, 31)),
    ("timestamp", "'1969-12-31 23:59:59.999999'", datetime(1969, 12, 31, 23, 59, 59, 999999)),
    ("timestamptz", "'2026-03-01 10:00:00.5+08'", datetime(2026, 3, 1, 2, 0, 0, 500000, UTC)),
    ("time", "'24:00:00'", "24:00:00"),
    ("interval", "'1 year 2 days 03:00'", "1 year 2 days 03:00:00"),
    ("uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("jsonb", """'{"a":[1,null]}'""", '{"a": [1, null]}'),
    ("inet", "'192.0.2.1'", "192.0.2.1"),
    ("mood", "'ok'", "ok"),
    ("price", "2.5", Decimal("2.50")),
    ("int[]", "'{1,NULL}'", [1, None]),
    ("int[]", "'{}'", []),
    ("text[]", r"""ARRAY['NULL', '', 'a,"b"\', NULL]""", ["NULL", "", 'a,"b"\\', None]),
    ("timestamptz[]", "ARRAY['2026-03-01 00:00+00'::timestamptz]", [datetime(2026, 3, 1, tzinfo=UTC)]),
]


def ingest(tarn, postgres, *flags, status=0):
    return tarn("ingest", "t", "--from", postgres.url, "--once", *flags, status=status)


def test_types_in_the_copy_the_stream_and_a_query(tarn, postgres):
    postgres(f"ALTER DATABASE {postgres.name} SET DateStyle = 'German'")
    postgres(f"ALTER DATABASE {postgres.name} SET bytea_output = 'escape'")
    postgres("CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN price AS numeric(8,2)")
    postgres(f"CREATE TABLE t (id INT PRIMARY KEY, {', '.join(f'c{i} {v[0]}' for i, v in enumerate(VALUES))})")
    for key in (1, 3):
        postgres(f"INSERT INTO t VALUES ({key}, {', '.join(v[1] for v in VALUES)}); INSERT INTO t VALUES ({key + 1})")
        ingest(tarn, postgres)
    expected = [(key, *(value[2] if key % 2 else None for value in VALUES)) for key in (1, 2, 3, 4)]
    assert rows(tarn, columns="*") == expected
    postgres("CREATE TABLE back (LIKE t)")
    tarn("sql", "-c", f"ATTACH '{postgres.url}' AS pg; INSERT INTO pg.back FROM t")
    assert rows(tarn, "pg.t", "*") == rows(tarn, "pg.back", "*") == expected


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
@pytest.mark.parametrize("one_batch", [True, False])
def test_unchanged_large_values(tarn, postgres, identity, one_batch):
    postgres("CREATE TABLE t (id INT PRIMARY KEY, n INT, doc TEXT, raw BYTEA)")
    postgres(
        f"ALTER TABLE t REPLICA IDENTITY {identity}, ALTER doc SET STORAGE EXTERNAL, ALTER raw SET STORAGE EXTERNAL"
    )
    ingest(tarn, postgres)
    for statement in (
        "INSERT INTO t SELECT i, 0, repeat(i::text, 9000), repeat('r', 9000 + i)::bytea FROM generate_series(1, 3) i",
        "UPDATE t SET n = 1",
        "UPDATE t SET id = 7 WHERE id = 1",
        "UPDATE t SET id = 1, raw = NULL WHERE id = 2",
        "UPDATE t SET n = 2",
    ):
        postgres(statement)
        if not one_batch:
            ingest(tarn, postgres)
    ingest(tarn, postgres)
    assert rows(tarn, columns="*") == postgres("SELECT * FROM t ORDER BY id")


def test_a_partitioned_source_and_a_generated_column(tarn, postgres):
    postgres(
        "CREATE TABLE t (id INT PRIMARY KEY, twice INT GENERATED ALWAYS AS (id * 2) STORED) PARTITION BY RANGE (id)"
    )
    postgres("CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (5); CREATE TABLE high PARTITION OF t DEFAULT")
    postgres("INSERT INTO t VALUES (1), (6)")
    assert "generated column twice" in ingest(tarn, postgres).stderr
    postgres("UPDATE t SET id = 9 WHERE id = 1")
    ingest(tarn, postgres)
    assert rows(tarn, columns="*") == [(6,), (9,)]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("(id INT PRIMARY KEY, n INT GENERATED ALWAYS AS (1) STORED)", "generated column"),
        ("(id INT) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF t DEFAULT", "partitions too"),
    ],
)
def test_a_table_that_publishing_would_break_is_refused(tarn, postgres, table, words):
    postgres(f"CREATE TABLE t {table}; ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1)")
    assert words in ingest(tarn, postgres, "--key", "id", status=1).stderr
    postgres("UPDATE t SET id = 2")


def test_another_key_needs_whole_old_rows(tarn, postgres):
    postgres("CREATE TABLE t (id INT PRIMARY KEY, mail TEXT); INSERT INTO t VALUES (1, 'a')")
    assert "REPLICA IDENTITY FULL" in ingest(tarn, postgres, "--key", "mail", status=1).stderr
    postgres("ALTER TABLE t REPLICA IDENTITY FULL")
    ingest(tarn, postgres, "--key", "mail")
    postgres("UPDATE t SET mail = 'b'")
    ingest(tarn, postgres, "--key", "mail")
    assert rows(tarn, columns="*") == [(1, "b")]


def test_an_idle_slot_does_not_hold_the_log(tarn, postgres):
    postgres("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE busy (n INT); INSERT INTO t VALUES (1)")
    with running(tarn, "t", "--from", postgres.url, "--slot", "idle") as job:
        job.wait_for_answer("FROM t", "1")
        postgres("INSERT INTO busy SELECT generate_series(1, 10000)")
        end = postgres("SELECT pg_current_wal_lsn()")[0][0]
        passed = f"SELECT confirmed_flush_lsn >= '{end}' FROM pg_replication_slots WHERE slot_name = 'idle'"
        job.wait_for(lambda: postgres(passed)[0][0])


@pytest.mark.parametrize(
    ("slot", "loss", "words"),
    [
        ("dropped", "SELECT pg_drop_replication_slot('dropped')", "does not exist"),
        ("advanced", "SELECT pg_replication_slot_advance('advanced', pg_current_wal_lsn())", "has moved on"),
        ("remade", "DROP TABLE t; CREATE TABLE t (id INT PRIMARY KEY)", "not the table that the job copied"),
        ("hidden", "ALTER PUBLICATION hidden DROP TABLE t", "not in the publication"),
    ],
)
def test_lost_changes_are_an_error(tarn, postgres, slot, loss, words):
    postgres("CREATE TABLE t (id INT PRIMARY KEY)")
    ingest(tarn, postgres, "--slot", slot)
    postgres("INSERT INTO t VALUES (1)")
    while postgres(f"SELECT active FROM pg_replication_slots WHERE slot_name = '{slot}'")[0][0]:
        pass
    postgres(loss)
    assert words in ingest(tarn, postgres, "--slot", slot, status=1).stderr


@pytest.mark.parametrize(
    ("slot", "published", "words"),
    [
        ("leaves", "t", "publish_via_partition_root"),
        ("filtered", "t WHERE (id > 5) WITH (publish_via_partition_root)", "row filter"),
        ("listed", "t (id) WITH (publish_via_partition_root)", "column list"),
    ],
)
def test_a_publication_of_a_part_is_refused(tarn, postgres, slot, published, words):
    postgres("CREATE TABLE t (id INT PRIMARY KEY, n INT) PARTITION BY RANGE (id)")
    postgres("CREATE TABLE leaf PARTITION OF t DEFAULT")
    postgres(f"CREATE PUBLICATION {slot} FOR TABLE {published}")
    assert words in ingest(tarn, postgres, "--slot", slot, status=1).stderr


def test_a_server_that_is_not_set_up_or_not_there(tarn):
    with Postgres(wal_level="replica") as server:
        database = server.database()
        assert "ALTER SYSTEM SET wal_level = logical" in ingest(tarn, database, status=1).stderr
        server.stop()
        assert "Connection refused" in ingest(tarn, database, status=1).stderr


def test_infinities_in_an_array(tarn, postgres):
    postgres("CREATE TABLE t (id INT PRIMARY KEY, days DATE[], times TIMESTAMPTZ[])")
    postgres("INSERT INTO t VALUES (1, '{infinity,2026-03-01}', '{-infinity,2026-03-01 12:00Z}')")
    ingest(tarn, postgres)
    assert rows(tarn, columns="year(days[1]), year(days[2]), year(times[1]), hour(times[2])") == [(9999, 2026, 1, 12)]
