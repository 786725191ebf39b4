"""What is particular to a catalog in PostgreSQL."""

from support.served import Served
from support.servers import PASSWORD, wait_for


def test_a_lake_takes_its_catalog_along_and_remembers_where(tarn, postgres):
    tarn(
        "sql",
        "-c",
        "CREATE TABLE t AS SELECT 1 AS id; CREATE VIEW Seen AS FROM t; CREATE USER ann; GRANT SELECT ON * TO ann",
    )
    postgres(
        f"CREATE USER {postgres.name} PASSWORD '{PASSWORD}';GRANT CREATE ON DATABASE {postgres.name} TO {postgres.name}"
    )
    url = postgres.url_of(f"{postgres.name}:{PASSWORD.replace('/', '%2F')}")
    tarn("--catalog", url, "sql", "-c", "ALTER VIEW seen RENAME TO moved; COMMENT ON DATABASE default IS 'x'")
    assert postgres("SELECT name FROM tarn_catalog.objects") == [("moved",)]
    query = ("sql", "--as", "ann", "--format", "csv", "-c", "FROM MOVED")
    assert tarn(*query, env={"PGPASSWORD": PASSWORD}).stdout == "id\n1\n"
    assert "password" in tarn.fails(*query)
    assert not any(b"secret" in file.read_bytes() for file in (tarn.lake / ".tarn").iterdir())
    for _ in range(2):
        changes = tarn("changes", "t", "--consumer", "c", env={"PGPASSWORD": PASSWORD}).stdout
    assert changes == ""


def test_the_server_outlives_its_catalogs_connection(tarn, postgres):
    with Served(tarn, "--catalog", postgres.url) as server:
        others = f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = '{postgres.name}' AND pid <> pg_backend_pid()"""
        with postgres.server.connect(None) as keeper:
            keeper.execute(f"ALTER DATABASE {postgres.name} ALLOW_CONNECTIONS false")
            postgres(others)
            wait_for(lambda: server.http("GET", "/healthz").status_code == 503)
            server.fails("SELECT 1", 503)
            keeper.execute(f"ALTER DATABASE {postgres.name} ALLOW_CONNECTIONS true")
        assert server.sql("SELECT 1") == [[1]]
