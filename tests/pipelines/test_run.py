"""`tarn run`, and pipelines that a server runs."""

import sqlite3
import subprocess
from contextlib import closing
from datetime import date, timedelta

import pytest

from support.served import FOREVER, Served
from support.servers import wait_for

ENDLESS = f"SELECT ({FOREVER}) AS n FROM a"
SHOP = {
    "z_orders": "CREATE TABLE raw.orders (id INT PRIMARY KEY, fee INT); INSERT INTO raw.orders VALUES (1, 5), (2, 7)",
    "marts/big": "-- FROM nothing\nWITH total AS (FROM raw.orders) SELECT * FROM total WHERE fee > 5",
    "total": "CREATE MATERIALIZED VIEW total AS SELECT sum(fee) AS fee FROM big",
    "aside": "CREATE VIEW aside AS SELECT extract(year FROM total) FROM (SELECT DATE '2026-01-01' AS total)",
}


def write(tarn, files, settings=""):
    for name, text in files.items():
        path = tarn.folder / "p" / f"{name}.sql"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tarn.folder / "p/pipeline.properties").write_text(settings)


def run(tarn, *flags, status=0):
    """Each step's state."""
    lines = tarn("run", "p", *flags, status=status).stdout.splitlines()
    return {line.split(":")[0]: line.split(": ")[1].split()[0] for line in lines if not line.startswith(" ")}


def rows(tarn, query):
    return [tuple(row.values()) for row in tarn.query(query).to_pylist()]


def test_steps_run_in_the_order_that_their_sql_implies(tarn):
    write(tarn, SHOP)
    assert tarn("run", "p", "--dry-run").stdout.splitlines() == [
        "aside: view default.aside",
        "z_orders: merge raw.orders",
        "marts/big: table default.big, after z_orders",
        "total: materialized view default.total, after marts/big",
    ]
    assert not tarn.lake.exists()
    for _ in range(2):
        assert set(run(tarn).values()) == {"done"}
        assert rows(tarn, "FROM total") == [(7,)]
    write(tarn, {"marts/big": "SELECT fee * 2 AS fee, 'new' AS note FROM raw.orders"})
    assert set(run(tarn, "--select", "big+")) == {"marts/big", "total"}
    assert rows(tarn, "FROM total") == [(24,)]
    assert set(run(tarn, "--select", "+marts/big", "--select", "aside")) == {"z_orders", "marts/big", "aside"}


@pytest.mark.parametrize(
    "query",
    [
        "FROM x JOIN (y, (SELECT 1) AS one) ON true",
        "SELECT a IS DISTINCT FROM z, [1, z] FROM x, LATERAL (FROM y) WHERE trim(BOTH 'a' FROM z) > ''",
        "WITH x AS (FROM x), z (n) AS MATERIALIZED (SELECT 1) SELECT (FROM tarn.default.y) FROM x, z ORDER BY 1, z",
        "MERGE INTO t USING x ON true WHEN MATCHED AND EXISTS (FROM `Y`) THEN UPDATE SET a = 1, z = 2",
        "WITH s AS (FROM hudi_query('x')) DELETE FROM t USING y, s",
        "FROM z: x, query_table('y')",
        "PIVOT x ON a IN (FROM (SUMMARIZE y))",
        "CREATE CHECK c ON x FOREIGN KEY (z) REFERENCES y (z)",
    ],
)
def test_dependencies_are_read_from_the_sql(tarn, query):
    write(tarn, {"q": query, "x": "SELECT 1", "y": "SELECT 1", "z": "SELECT 1"})
    assert tarn("run", "p", "--dry-run", "--select", "q").stdout.endswith(", after x, y\n")


@pytest.mark.parametrize(
    ("files", "settings", "message"),
    [
        ({"a": "FROM b", "b": "FROM c", "c": "FROM b"}, "", "b.sql -> c.sql -> b.sql"),
        ({"a": "SELECT 1", "b": "CREATE VIEW a AS SELECT 1"}, "", "a.sql and b.sql both create default.a"),
        ({"a": "USE default;\n\nSELECT $n"}, "", "a.sql, line 3: $n has no value"),
        ({"a": "CREATE INGESTION t FROM 'x' WITH (kee = 'id')"}, "", "no option kee"),
        ({"a": "SELECT 1"}, "# nightly\ncron = 61 * * * *", "line 2: the cron line's minute cannot be '61'"),
        ({"a": "SELECT 1"}, "retry = 1", "there is no setting retry"),
    ],
)
def test_a_bad_pipeline_is_refused_before_anything_runs(tarn, files, settings, message):
    write(tarn, files, settings)
    assert message in tarn.fails("run", "p")
    assert not tarn.lake.exists()


def test_a_parameter_stays_text_and_files_may_come_from_windows(tarn):
    write(tarn, {"t": ""}, "param.n = 1\r\n")
    (tarn.folder / "p/t.sql").write_text("SELECT $note AS note,\r\n $n::INT AS n, '$n 茶' AS kept;\r\n", "utf-16")
    note = "it\\'s'); DROP TABLE t; -- $n \\"
    run(tarn, "--param", f"note={note}")
    assert rows(tarn, "FROM t") == [(note, 1, "$n 茶")]


def test_a_failed_run_is_resumed(tarn, receiver):
    write(tarn, SHOP | {"marts/big": "\nSELECT * FROM raw.orders, absent"}, f"webhook = {receiver.url}/hook")
    states = run(tarn, "--retries", "1", status=1)
    assert states == {"aside": "done", "z_orders": "done", "marts/big": "failed", "total": "skipped"}
    ((path, told),) = receiver.requests
    assert (path, told["pipeline"], told["steps"]) == ("/hook", "p", states)
    assert told["failure"].startswith("marts/big.sql, line 2: ")
    assert rows(tarn, "SELECT attempts FROM tarn_run_steps() WHERE state = 'failed'") == [(2,)]
    tarn("sql", "-c", "CREATE TABLE absent AS SELECT 1 AS one")
    write(tarn, {"aside": "CREATE VIEW aside AS SELECT 2"})
    assert run(tarn, "--resume") == {"aside": "done", "z_orders": "kept", "marts/big": "done", "total": "done"}
    assert set(run(tarn, "--resume").values()) == {"done"}


def test_steps_run_side_by_side_and_a_retry_repeats_only_its_statement(tarn):
    waiting = (
        "SET tarn.retries = 6; CREATE TABLE a (n INT); INSERT INTO a VALUES (1); INSERT INTO a FROM query('FROM b')"
    )
    write(tarn, {"a": waiting, "b": "SELECT max(2) AS n FROM range(100000000) WHERE hash(range) > 0"})
    run(tarn)
    assert rows(tarn, "FROM a ORDER BY n") == [(1,), (2,)]


def test_a_backfill_stops_at_a_bad_day_and_goes_on_from_it(tarn):
    write(
        tarn,
        {"t": "CREATE TABLE t (day DATE); INSERT INTO t SELECT $date WHERE $date NOT IN (FROM bad) OR error('no')"},
    )
    tarn("sql", "-c", "CREATE TABLE bad AS SELECT '2026-03-01'  AS day")
    dates = ("--from", "2026-02-27", "--to", "2026-03-02")
    assert list(run(tarn, *dates, status=1).values()) == ["done", "done", "failed"]
    tarn("sql", "-c", "DELETE FROM bad")
    assert list(run(tarn, *dates, "--resume").values()) == ["kept", "kept", "done", "done"]
    assert rows(tarn, "SELECT count(*), count(DISTINCT day) FROM t") == [(4, 4)]
    assert "not a date" in tarn.fails("run", "p", "--date", "2026-02-30")


def test_both_sides_of_a_backfills_length(tarn):
    write(tarn, {"t": "SELECT error('the first day has run')"})
    longest, too_long = (date(2000, 1, 1) + timedelta(days - 1) for days in (3660, 3661))
    assert list(run(tarn, "--from", "2000-01-01", "--to", longest, status=1).values()) == ["failed"]
    assert "3660 days at most" in tarn.fails("run", "p", "--from", "2000-01-01", "--to", too_long)


def test_a_merge_reads_only_what_is_new(tarn):
    merge = """CREATE TABLE t (id INT PRIMARY KEY, times INT);
        MERGE INTO t USING hudi_table_changes('s', 'latest_state', $since) AS s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET times = times + 1 WHEN NOT MATCHED THEN INSERT VALUES (s.id, 1)"""
    write(tarn, {"t": merge})
    tarn("sql", "-c", "CREATE TABLE s (id INT PRIMARY KEY, n INT)")
    for ids in ("(1, 0), (2, 0)", "(2, 1), (3, 1)"):
        tarn("sql", "-c", f"INSERT INTO s VALUES {ids}")
        run(tarn)
    run(tarn)
    assert rows(tarn, "FROM t ORDER BY id") == [(1, 1), (2, 2), (3, 1)]
    run(tarn, "--full")
    assert rows(tarn, "FROM t ORDER BY id") == [(1, 2), (2, 3), (3, 2)]


def test_a_steps_checks_judge_even_its_first_rows(tarn):
    checks = "; CREATE CHECK positive ON t (n > 0); CREATE CHECK small ON t WARN (n < 5)"
    write(tarn, {"t": "SELECT $n::INT AS n" + checks, "u": "FROM t"})
    assert "the check positive on default.t failed" in tarn.fails("run", "p", "--param", "n=-1")
    assert not tarn.table_path("t").exists()
    assert "Warning: the check small" in tarn("run", "p", "--param", "n=7").stdout
    assert run(tarn, "--param", "n=-1", status=1) == {"t": "failed", "u": "skipped"}
    assert rows(tarn, "FROM t") == [(7,)]
    write(tarn, {"t": "SELECT $n::INT AS n"})
    run(tarn, "--param", "n=-1")
    assert rows(tarn, "FROM u") == [(-1,)]


def test_checks_in_a_file_of_their_own_hold_readers_back(tarn):
    write(tarn, {"t": "SELECT -1 AS n", "a": "FROM t", "z": "CREATE CHECK positive ON t (n > 0)"})
    assert run(tarn, status=1) == {"t": "done", "z": "failed", "a": "skipped"}
    assert "no step has the parameter $m" in tarn.fails("run", "p", "--param", "m=1")


def test_one_run_at_a_time_and_a_killed_one_holds_nothing(tarn):
    write(tarn, {"a": "SELECT 1 AS n", "b": ENDLESS})
    with subprocess.Popen(tarn.command("run", "p"), cwd=tarn.folder, env=tarn.env, stdout=subprocess.PIPE) as first:
        try:
            first.stdout.readline()
            assert "is running already" in tarn.fails("run", "p")
        finally:
            first.kill()
    write(tarn, {"b": "FROM a"})
    assert run(tarn, "--resume") == {"a": "kept", "b": "done"}


def test_a_users_pipeline_has_only_that_users_rights(tarn):
    tarn("sql", "-c", "CREATE TABLE secret AS SELECT 1 AS n; CREATE USER ann; GRANT CREATE ON DATABASE default TO ann")
    write(
        tarn, {"own": "SELECT 1 AS n", "spy": "FROM secret", "files": "CREATE INGESTION t FROM 'pipeline.properties'"}
    )
    assert run(tarn, "--as", "ann", status=1) == {"own": "done", "spy": "failed", "files": "failed"}
    assert rows(tarn, "SELECT count(*) FROM tarn_run_steps() WHERE log LIKE '%permission denied%'") == [(2,)]


@pytest.mark.parametrize("in_postgres", [False, True])
def test_a_server_runs_it_after_commits_and_on_request(tarn, receiver, request, in_postgres):
    flags = ["--catalog", request.getfixturevalue("postgres").url] if in_postgres else []
    step = "SELECT sum(n) AS n FROM s; CREATE CHECK positive ON t (n > 0)"
    write(tarn, {"t": step}, f"on_commit = s\nwebhook = {receiver.url}\ncron = 0 3 29 2 *\ntimezone = Asia/Shanghai")
    with Served(tarn, *flags) as server:
        server.sql("CREATE TABLE s (n INT)")
        tarn("run", "p", "--deploy", *flags)
        assert server.sql("SELECT strftime(due AT TIME ZONE 'UTC', '%m-%d %H') FROM tarn_pipelines()") == [["02-28 19"]]
        history = []
        for statement, ending in (
            ("INSERT INTO s VALUES (1)", ["commit", "done"]),
            ("INSERT INTO s VALUES (-5)", ["commit", "failed"]),
            ("RUN PIPELINE p", ["request", "failed"]),
        ):
            server.sql(statement)
            history.append(ending)
            wait_for(lambda: server.sql("SELECT cause, state FROM tarn_runs() ORDER BY created") == history, server.log)
        assert server.sql("SELECT n::INT FROM t") == [[1]]
        assert len(receiver.requests) == 2
        server.add_user("ann")
        assert server.sql("FROM tarn_runs()", user="ann") == []
        assert "no pipeline" in server.fails("DROP PIPELINE p", status=404, user="ann")


def test_a_server_that_dies_leaves_its_run_to_the_next(tarn):
    write(tarn, {"a": "CREATE TABLE a (n INT); INSERT INTO a VALUES (1)", "b": ENDLESS})
    tarn("run", "p", "--deploy")
    server = Served(tarn)
    server.start()
    try:
        server.sql("RUN PIPELINE p")
        wait_for(lambda: server.sql("SELECT state FROM tarn_run_steps() WHERE step = 'b'") == [["running"]], server.log)
    finally:
        server.kill()
    write(tarn, {"b": "FROM a"})
    tarn("run", "p", "--deploy")
    with Served(tarn) as server:
        wait_for(lambda: server.sql("SELECT state FROM tarn_runs()") == [["done"]], server.log)
        assert server.sql("FROM b") == [[1]]


def test_a_server_runs_it_by_cron(tarn):
    write(tarn, {"t": "SELECT $date::DATE AS day"})
    tarn("run", "p", "--deploy", "--cron", "30 2 * * *", "--timezone", "Asia/Shanghai")
    # As if no server had run since 2:30 on that day, in Shanghai.
    with closing(sqlite3.connect(tarn.lake / ".tarn/catalog.db")) as catalog, catalog:
        catalog.execute("UPDATE definitions SET body = json_set(body, '$.due_ms', 1772303400000)")
    with Served(tarn) as first, Served(tarn):
        wait_for(lambda: first.sql("SELECT cause, state FROM tarn_runs()") == [["schedule", "done"]], first.log)
        assert first.sql("SELECT day, (SELECT due > now() FROM tarn_pipelines()) FROM t") == [["2026-03-01", True]]
