"""Tenants: their own names, administrators and quotas."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.served import FOREVER, PASSWORD

NOISE = "SELECT range AS id, md5(range::VARCHAR) AS text FROM range({})"


@pytest.fixture
def tenants(on_each_catalog):
    for tenant, boss in (("acme", "alma"), ("zenith", "zoe")):
        on_each_catalog.sql(f"CREATE TENANT {tenant}")
        on_each_catalog.add_user(boss, options=f"ADMIN TENANT {tenant}")
    return on_each_catalog


def test_no_name_is_shared_or_shown(tenants):
    tenants.sql("CREATE TABLE lakes_own (id INT)")
    for boss in ("alma", "zoe"):
        script = f"""CREATE DATABASE d; CREATE TABLE d.t AS SELECT '{boss}' AS boss; CREATE VIEW of_{boss} AS FROM d.t;
            CREATE USER bo PASSWORD 'bo of {boss}'; GRANT SELECT ON d.t TO bo; MAINTAIN TABLE d.t"""
        ((job,),) = tenants.sql(script, user=boss)
    for boss, login in (("alma", "bo"), ("zoe", "bo"), ("alma", "bo@acme")):
        with tenants.postgres(login, f"bo of {boss}", dbname="d") as connection:
            assert connection.execute("FROM t").fetchall() == [(boss,)]
    tenants.fails("SELECT 1", 401, user="bo@zenith", password="bo of alma")
    lists = [
        "SHOW USERS",
        "SHOW TENANTS",
        "SHOW JOBS",
        "SHOW ALL TABLES",
        "FROM tarn_audit()",
        "FROM duckdb_databases()",
    ]
    shown = repr([tenants.sql(statement, user="alma") for statement in lists]) + tenants.http("GET", "/metrics").text
    assert [name for name in ("of_alma", "zoe", "zenith", "lakes_own", job) if name in shown] == ["of_alma"]
    tenants.fails(f"CANCEL JOB '{job}'", 404, user="alma")
    for pattern in (
        "CREATE USER x TENANT {}",
        "DROP USER zoe@{}",
        "FROM tarn_users('{}')",
        "DROP TENANT {}",
        "CREATE TENANT {}",
    ):
        assert len({tenants.fails(pattern.format(name), user="alma") for name in ("zenith", "nowhere")}) == 1
    for statement in (
        "GRANT ATTACH TO alma",
        "GRANT READ ON LOCATION '/' TO alma",
        "ALTER TENANT acme SET (queries = 9)",
    ):
        tenants.fails(statement, user="alma")
    assert tenants.sql("SELECT name FROM tarn_users('acme') ORDER BY 1") == [["alma"], ["bo"]]
    assert tenants.tarn("sql", "--as", "bo@zenith", "--format", "csv", "-c", "FROM d.t").stdout == "boss\nzoe\n"


def test_namesakes_with_one_password_must_name_their_tenant(tenants):
    tenants.sql(f"CREATE USER zoe PASSWORD '{PASSWORD}'", user="alma")
    assert "zoe@tenant" in tenants.fails("SELECT 1", 401, user="zoe")
    assert tenants.sql("SELECT name FROM tarn_tenants()", user="zoe@zenith") == [["zenith"]]


def test_the_storage_quota(tenants):
    tenants.sql("ALTER TENANT acme SET (storage = '1MB')")
    tenants.sql(f"CREATE TABLE t TBLPROPERTIES (primaryKey = 'id') AS {NOISE.format(10)}", user="alma")
    large = NOISE.format(100_000)
    for statement in (f"INSERT INTO t {large}", f"CREATE TABLE u AS {large}", f"BEGIN; INSERT INTO t {large}; COMMIT"):
        assert "storage quota" in tenants.fails(statement, user="alma")
    assert (
        tenants.http("POST", "/v1/tables/t/rows", user="alma", data="id,text\n" + "1,a\n" * 300_000).status_code == 403
    )
    assert tenants.sql("INSERT INTO t VALUES (-1, ''); SELECT count(*) FROM t", user="alma") == [[11]]
    tenants.sql(f"CREATE TABLE u AS {large}", user="zoe")
    tenants.sql("ALTER TENANT acme SET (storage = 1)")
    tenants.sql("DELETE FROM t WHERE id = 1; DROP TABLE t", user="alma")


def test_the_quota_of_queries(tenants):
    tenants.sql("ALTER TENANT acme SET (queries = 1)")
    with tenants.postgres("alma") as connection, ThreadPoolExecutor() as pool:
        running = pool.submit(connection.execute, FOREVER)
        tenants.wait_until_running(1)
        assert "quota of 1 concurrent" in tenants.fails("SELECT 1", 429, user="alma")
        assert tenants.sql("SELECT 1", user="zoe") == [[1]]
        connection.cancel_safe()
        assert running.exception()
    assert tenants.sql("SELECT 1; SELECT 2", user="alma") == [[2]]


def test_a_dropped_tenant_leaves_nothing_to_its_namesake(tenants):
    with tenants.postgres("alma") as connection:
        connection.execute("CREATE TABLE t (id INT)")
        assert "CASCADE" in tenants.fails("DROP TENANT acme", 400)
        tenants.sql("DROP TENANT acme CASCADE")
        with pytest.raises(psycopg.Error, match="login has ended"):
            connection.execute("FROM t")
    tenants.sql("CREATE TENANT acme")
    tenants.add_user("alma", options="ADMIN TENANT acme")
    assert tenants.sql("SHOW TABLES", user="alma") == []


def test_the_grants_of_a_tenants_user(tarn):
    tarn("sql", "-c", "CREATE TENANT acme; CREATE USER bo TENANT acme; CREATE USER bo; GRANT DROP ON * TO bo")
    tarn("sql", "-c", "GRANT SELECT ON * TO bo@acme")
    shown = tarn("sql", "-c", "SHOW GRANTS FOR bo@acme").stdout.lower()
    assert "select" in shown
    assert "drop" not in shown
