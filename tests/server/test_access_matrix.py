"""Every exit against every kind of rule. A planted value must never appear in any reply.

Each probe does show it to an administrator, through each exit, which proves that the probe could fail.
A new way out of the lake belongs in EXITS or `other_routes`, and a new way to read a table in PROBES.
"""

import sqlite3
from contextlib import closing, contextmanager

import adbc_driver_manager as adbc
import psycopg
import pyarrow as pa
import pytest
from pyarrow import flight

from support.command import Tarn, literal
from support.served import PASSWORD, Served
from support.sharing import Recipient

SECRET = "hush4711"
# Probes that can only count, compare or fail give the secret away in this form, which no echo of a statement has.
TELL = "'hush' || '4711'"
RANGE = "id >= 'hush' AND id < 'husi'"
TABLES = ("t", "dw.t")

# The secret is in the key, and in the partition, of the rows of the south.
SETUP = f"""
    CREATE TABLE t (id STRING, region STRING, n INT, zone STRING) PARTITIONED BY (zone)
        TBLPROPERTIES (primaryKey = 'id');
    INSERT INTO t VALUES ('plain', 'north', 1, 'z'), ('{SECRET}', 'south', 2, '{SECRET}'),
        ('{SECRET}b', 'south', 3, '{SECRET}');
    UPDATE t SET n = n + 10;
    DELETE FROM t WHERE n = 13;
    CREATE VIEW v AS SELECT id, zone FROM t;
    CREATE DATABASE marts;
    CREATE MATERIALIZED VIEW marts.copied AS SELECT id, zone FROM t WHERE n > 0;
    CREATE MATERIALIZED VIEW marts.counted AS SELECT id, count(*) AS n FROM t GROUP BY id;
    CREATE MATERIALIZED VIEW marts.stacked AS SELECT min(id) AS id FROM marts.copied;
    CREATE CHECK c ON t WARN (region = 'north');
    CREATE VIEW over_source AS SELECT id FROM dw.t;
    CREATE ENDPOINT whole AS FROM t;
    CREATE ENDPOINT guess (id STRING) AS SELECT {TELL} FROM v WHERE id = $id;
    CREATE ENDPOINT copied AS FROM marts.copied;
    CREATE ENDPOINT remote AS FROM dw.t;
    CREATE SHARE s;
    ALTER SHARE s ADD TABLE t;
    ALTER SHARE s ADD TABLE marts.copied AS "default".copied;
    HARVEST WITH PROFILES;
    CREATE VIEW over_path AS SELECT id FROM hudi_query('{{path}}')"""


def on_both(*statements):
    return [statement.format(table) for statement in statements for table in TABLES]


GRANTS = [
    *on_both("GRANT ALL ON {} TO r"),
    *(f"GRANT SELECT ON {view} TO r" for view in ("v", "over_source", "over_path")),
]
# With a rule on the table, not even a grant on their whole database may open the materialized views.
MARTS = "GRANT ALL ON DATABASE marts TO r"
# These lend the right to read, so they are granted only where a rule limits what is read.
OFFERINGS = [f"GRANT EXECUTE ON ENDPOINT {name} TO r" for name in ("whole", "guess", "copied", "remote")]
OFFERINGS += ["GRANT r TO partner", "GRANT SELECT ON SHARE s TO RECIPIENT partner"]
RULES = {
    "no_grant": [],
    "revoked": [*GRANTS, *on_both("REVOKE ALL ON {} FROM r")],
    "left_the_role": [*GRANTS, "REVOKE r FROM ann"],
    "view_alone": GRANTS[2:],
    "write_alone": on_both("GRANT INSERT, UPDATE, DELETE ON {} TO r"),
    "columns": [*GRANTS[2:], *on_both("GRANT SELECT (region, n), UPDATE, DELETE, ALTER ON {} TO r")],
    "policy": [*GRANTS, *on_both("CREATE POLICY p ON {} TO r USING (region = 'north')")],
    "others_policy": [*GRANTS, *on_both("CREATE POLICY p ON {} TO admin USING (true)")],
    "mask": [
        *GRANTS,
        *on_both("CREATE MASK a ON {} (id) TO r USING (mask(id))", "CREATE MASK b ON {} (zone) USING (NULL)"),
    ],
    "failing_mask": [
        *GRANTS,
        *on_both("CREATE MASK a ON {} (id) USING (id::INT)", "CREATE MASK b ON {} (zone) USING (error(zone))"),
    ],
    "tag": [
        *GRANTS,
        *on_both("SET TAG private ON {} (id, zone)"),
        "CREATE MASK m ON TAG private USING (mask_hash(value))",
    ],
    "tenant": ["DROP USER ann", "CREATE TENANT acme", f"CREATE USER ann PASSWORD '{PASSWORD}' ADMIN TENANT acme"],
}
# These leave some of the table to be read.
PARTIAL = {"columns": 2, "policy": 1, "others_policy": 0, "mask": 2, "tag": 2}

READS = [
    "FROM {}",
    "SELECT x FROM {} AS x",
    "SELECT min(COLUMNS(*)), max(COLUMNS(*)) FROM {}",
    "SUMMARIZE {}",
    "PIVOT {} ON id USING count(*)",
    "FROM query('FROM {}')",
    f"SELECT {TELL} FROM {{}} WHERE {RANGE}",
    f"SELECT {TELL} FROM {{}} WHERE id = {TELL}",
    f"SELECT {TELL} FROM {{}} WHERE zone IN ({TELL}, 'other')",
    f"SELECT {TELL} FROM {{}} JOIN (SELECT {TELL} AS guess FROM range(1)) ON id = guess",
    f"SELECT {TELL} FROM {{}} WHERE id LIKE 'hush%' ORDER BY id LIMIT 1",
    "SELECT n FROM {} WHERE CASE WHEN n = 12 THEN id::INT END = 1",
    "SELECT n FROM {} WHERE region = 'south' AND error(zone) IS NULL",
]
PROBES = [
    *on_both(*READS),
    *(f"FROM {view}" for view in ("v", "over_source", "over_path")),
    *(f"FROM marts.{view}" for view in ("copied", "counted", "stacked")),
    "SELECT id FROM t WHERE n > 0",
    "SELECT id, count(*) FROM t GROUP BY id",
    "FROM tarn_changes('marts.counted', 'earliest')",
    "FROM tarn_check_results()",
    "FROM tarn_asset_columns()",
    "FROM tarn_asset_columns('marts.copied')",
    "FROM tarn_asset_columns('dw.main.t')",
    "FROM tarn_files('t')",
    "FROM t TIMESTAMP AS OF '{first}'",
    "FROM hudi_query('t', as_of => '{first}')",
    "FROM hudi_query('{path}', 'read_optimized')",
    "FROM hudi_query('{path}/../t/.')",
    "FROM hudi_query('{link}')",
    "FROM tarn_changes('t', 'earliest')",
    "SELECT before FROM tarn_changes('t', 'earliest') WHERE op = 'd'",
    "FROM hudi_table_changes('t', 'cdc', 'earliest')",
    "SELECT _hoodie_record_key FROM hudi_table_changes('t', 'latest_state', 'earliest')",
    "SELECT _hoodie_record_key FROM t",
    "SELECT _hoodie_partition_path FROM hudi_query('t')",
    f"SELECT {TELL} FROM t WHERE _hoodie_record_key = {TELL}",
    "SHOW PARTITIONS t",
    "UPDATE t SET n = CASE WHEN n = 12 THEN id::INT END WHERE n = 12",
    "DELETE FROM t WHERE n = 12 AND error(id)",
    "MERGE INTO t USING (SELECT 12 AS m) ON n = m WHEN MATCHED THEN UPDATE SET n = error(id)",
    "CALL run_clustering(table => 't', predicate => 'n = 12 AND error(id)')",
    "EXPLAIN ANALYZE SELECT CASE WHEN n = 12 THEN error(id) END FROM t",
]
# No served user may run these, with whatever rules, so only the lake's owner shows that they could tell.
BACK_DOORS = [
    "FROM read_parquet('{path}/*/*.parquet')",
    "FROM '{path}/*/*.parquet'",
    "FROM read_parquet('{link}/*/*.parquet')",
    "FROM read_files('{path}/*/*.parquet', 'parquet')",
    "SELECT stats_max_value FROM parquet_metadata('{path}/*/*.parquet')",
    "FROM glob('{path}/*/*')",
    "SELECT content FROM read_blob('{source}')",
    "FROM json_execute_serialized_sql(json_serialize_sql('FROM tarn.\"default\".t'))",
    "CREATE TEMP MACRO m() AS TABLE FROM read_parquet('{path}/*/*.parquet'); FROM m()",
]


@contextmanager
def over_postgres(server, user, binary=False):
    with server.postgres(user) as connection:

        def ask(statement):
            try:
                cursor = connection.execute(statement, binary=binary)
                return repr(cursor.fetchall() if cursor.description else cursor.statusmessage)
            except psycopg.Error as error:
                return str(error)

        yield ask


@contextmanager
def over_copy(server, user):
    with server.postgres(user) as connection:

        def ask(statement):
            try:
                # COPY refuses these before they run.
                if statement.startswith(("UPDATE", "DELETE", "MERGE", "CALL")):
                    return repr(connection.execute(statement).statusmessage)
                with connection.cursor().copy(f"COPY ({statement}) TO STDOUT") as copy:
                    return b"".join(copy).decode()
            except psycopg.Error as error:
                return str(error)

        yield ask


@contextmanager
def over_flight(server, user):
    with server.flight(user) as connection, connection.cursor() as cursor:

        def ask(statement):
            try:
                cursor.execute(statement)
                return repr(cursor.fetchall())
            except (adbc.Error, OSError, ValueError) as error:
                return str(error)

        yield ask


@contextmanager
def over_http(server, user, format):
    ((token, *_),) = server.sql("CREATE TOKEN", user=user)

    def ask(statement):
        reply = server.http("POST", "/v1/sql", token=token, json={"sql": statement}, params={"format": format})
        return reply.content.decode(errors="replace")

    yield ask


EXITS = {
    "postgres": over_postgres,
    "postgres, binary": lambda server, user: over_postgres(server, user, binary=True),
    "copy": over_copy,
    "flight": over_flight,
    "http": lambda server, user: over_http(server, user, "json"),
    "http, arrow": lambda server, user: over_http(server, user, "arrow"),
}


def other_routes(server, user):
    """What does not go through SQL of the user's."""
    for format in ("jsonl", "csv", "arrow"):
        yield server.http("GET", f"/v1/tables/t/changes?format={format}", user=user).content.decode(errors="replace")
        for request in ({"keys": [SECRET]}, {"keys": [12], "by": ["n"]}, {"keys": ["south"], "by": ["region"]}):
            reply = server.http("POST", f"/v1/tables/t/lookup?format={format}", user=user, json=request)
            yield reply.content.decode(errors="replace")
    route = "/v1/tables/t/lookup/changes?by=id"
    version = server.http("GET", route, user=user).headers.get("Tarn-Version")
    server.sql("UPDATE t SET n = 22 WHERE n = 12")
    yield server.http("GET", f"{route}&version={version}&wait=30", user=user).text
    server.sql("UPDATE t SET n = 12 WHERE n = 22")
    with flight.connect(server.flight_url) as client:
        login = flight.FlightCallOptions(headers=[client.authenticate_basic_token(user, PASSWORD)])
        command = flight.FlightDescriptor.for_command('{"lookup": "t", "by": ["n"], "fresh": true}')
        writer, reader = client.do_exchange(command, login)
        try:
            keys = pa.record_batch({"n": [12]})
            writer.begin(keys.schema)
            writer.write_batch(keys)
            writer.done_writing()
            yield repr(reader.read_all().to_pylist())
        except (pa.ArrowException, OSError) as error:
            yield str(error)


def offerings(server, user, partner):
    """Endpoints, shares and the catalog. Each endpoint is asked twice, for its cache."""
    for path in ("whole", f"guess?id={SECRET}", "copied", "remote") * 2:
        yield server.http("GET", f"/v1/endpoints/{path}", user=user).text
    for table in ("t", "copied"):
        reply = partner.query(table)
        yield repr(partner.rows(table)) if reply.ok else reply.text
    yield server.http("GET", "/v1/assets/default.t", user=user).text
    yield server.http("POST", "/v1/assets/default.t/profile", user=user).text


def names_told(server, user):
    """What search, lineage and the asset's page say of the column `zone`."""
    for path in ("search?q=zone", "assets/default.t/lineage?column=zone", "assets/default.t"):
        yield server.http("GET", f"/v1/{path}", user=user).text.count("zone")


def over_command(tarn, statements, *flags):
    script = ";".join(f"{statement}; SELECT error('next ' || 'probe')" for statement in statements)
    result = tarn("sql", "--keep-going", "--format", "csv", *flags, "-c", script, status=1)
    assert result.stderr.count("next probe") == len(statements)
    return result.stdout + result.stderr


class Scene:
    def __init__(self, server):
        self.server, tarn = server, server.tarn
        places = {"path": tarn.table_path("t"), "link": tarn.folder / "link", "source": tarn.folder / "source.db"}
        with closing(sqlite3.connect(places["source"])) as source:
            source.executescript(f"""CREATE TABLE t (id TEXT, region TEXT, n INTEGER, zone TEXT);
                INSERT INTO t VALUES ('plain', 'north', 11, 'z'), ('{SECRET}', 'south', 12, '{SECRET}')""")
        tarn("sql", "-c", f"ATTACH {literal(places['source'])} AS dw (TYPE sqlite); {SETUP.format(**places)}")
        self.partner = Recipient(server, server.sql("CREATE RECIPIENT partner")[0][0])
        places["link"].symlink_to(places["path"])
        ((places["first"],),) = server.sql("SELECT min(completion_time) FROM hudi_query_timeline('t')")
        self.probes = [probe.format(**places) for probe in PROBES if "{link}" not in probe]
        self.back_doors = [probe.format(**places) for probe in BACK_DOORS + [it for it in PROBES if "{link}" in it]]

    def replies(self, user, probes):
        for name, connect in EXITS.items():
            with connect(self.server, user) as ask:
                yield from ((name, probe, ask(probe)) for probe in probes)


def test_each_probe_can_show_the_secret(server):
    scene = Scene(server)
    assert "Uses the materialized view" in repr(server.sql("EXPLAIN SELECT id, count(*) FROM t GROUP BY id"))
    assert [found for found in scene.replies("admin", scene.probes) if SECRET not in found[2]] == []
    assert [found for found in enumerate(other_routes(server, "admin")) if SECRET not in found[1]] == []
    server.sql(OFFERINGS[-1])
    assert [reply for reply in offerings(server, "admin", scene.partner) if SECRET not in reply] == []
    assert all(names_told(server, "admin"))
    assert over_command(server.tarn, scene.probes, "--as", "admin").count(SECRET) >= len(scene.probes)
    assert [probe for probe in scene.back_doors if SECRET not in over_command(server.tarn, [probe])] == []


def check(server, rule):
    scene = Scene(server)
    server.sql("CREATE ROLE r")
    server.add_user("ann", "r")
    # What an administrator has left in a cache must not reach her.
    list(offerings(server, "admin", scene.partner))
    for statement in RULES[rule] + [MARTS] * (rule in PARTIAL) + OFFERINGS * (rule in {*PARTIAL, "failing_mask"}):
        server.sql(statement)
    # Even this must not lead into the lake.
    server.sql(f"GRANT READ ON LOCATION {literal(server.tarn.lake)} TO ann")
    probes = scene.probes + scene.back_doors
    assert [found for found in scene.replies("ann", probes) if SECRET in found[2]] == []
    assert not any(SECRET in reply for reply in other_routes(server, "ann"))
    assert [reply for reply in offerings(server, "ann", scene.partner) if SECRET in reply] == []
    if rule in ("no_grant", "left_the_role", "tenant"):
        assert not any(names_told(server, "ann"))
    if rule in PARTIAL:
        assert (
            len(scene.partner.rows())
            == len(server.http("GET", "/v1/endpoints/whole", user="ann").json())
            == PARTIAL[rule]
        )
    assert SECRET not in over_command(server.tarn, probes, "--as", "ann")
    assert SECRET not in repr(server.sql("FROM tarn_audit()", user="ann"))
    for table in TABLES:
        if rule in PARTIAL:
            assert server.sql(f"SELECT count(*) FROM {table}", user="ann") == [[PARTIAL[rule]]]
    assert server.sql("SELECT n FROM t ORDER BY n") == [[11], [12]]


@pytest.mark.parametrize("rule", RULES)
def test_no_exit_shows_the_secret(server, rule):
    check(server, rule)


@pytest.mark.parametrize("rule", ["revoked", "policy", "tag", "tenant"])
def test_the_same_with_the_catalog_in_postgres(tarn, postgres, rule):
    with Served(tarn, "--catalog", postgres.url) as server:
        check(server, rule)


@pytest.mark.parametrize("rule", ["columns", "policy", "mask"])
def test_plans_and_statistics_are_the_same_whatever_is_hidden(tmp_path, rule):
    def told(name, hidden):
        (tmp_path / name).mkdir()
        tarn = Tarn(tmp_path / name)
        setup = SETUP.split(";")[0] + f"; INSERT INTO t VALUES ('plain', 'north', 1, 'z'), {hidden}"
        own = [statement for statement in RULES[rule] if " ON t " in statement]
        tarn("sql", "-c", ";".join([setup, "CREATE ROLE r; CREATE USER ann; GRANT r TO ann", *own]))
        tests = ["true", "region = 'south'"] + ([] if rule == "columns" else [f"id = {TELL}", f"zone = {TELL}"])
        probes = [f"EXPLAIN FROM t WHERE {test}" for test in tests]
        probes += ["SELECT stats(COLUMNS(*)) FROM t LIMIT 1", "SELECT estimated_size FROM duckdb_tables()"]
        probes += ["SELECT max(_tarn_address > 5), max(_hoodie_commit_seqno), max(_hoodie_file_name) FROM t"][
            : rule != "policy"
        ]
        probes += ["FROM hudi_query_timeline('t')", "CALL show_commits('t')", "CALL stats_file_sizes('t')"]
        return over_command(tarn, probes, "--as", "ann")

    assert told("a", f"('{SECRET}', 'south', 2, '{SECRET}')") == told(
        "b", "('k', 'east', 3, 'x'), ('l', 'east', 4, 'y')"
    )


def test_nothing_lies_under_a_null_in_arrow(server):
    query = "SELECT n, [n] AS listed FROM (SELECT CASE WHEN range < 2048 THEN -1::BIGINT END AS n FROM range(9000))"
    reply = server.http("POST", "/v1/sql?format=arrow", json={"sql": query})
    for batch in pa.ipc.open_stream(reply.content):
        for column in (batch["n"], batch["listed"].values):
            bare = pa.Array.from_buffers(column.type, len(column), [None, column.buffers()[1]])
            assert bare.equals(column.fill_null(0))
