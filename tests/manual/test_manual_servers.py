"""The examples of the pages that need a server: tarn's, a database, Kafka or S3."""

import re
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.command import CHECKOUT
from support.served import PASSWORD, Served
from support.servers import BUILD

FREE_PORTS = "tarn serve --http-port 0 --pg-port 0 --flight-port 0"
SERVING = {"tarn serve": lambda output: "Listening on http" in output}
ORDERS = pa.table({"id": [7, 12], "day": ["2026-03-01"] * 2, "customer": [1, 1], "amount": [2, 3], "fee": [1, 0]})


def sql(tarn, script):
    return tarn("sql", "--format", "csv", "-c", script).stdout.splitlines()[1:]


def has_rows(tarn, table):
    return lambda _: tarn("sql", "--format", "csv", "-c", f"FROM {table}", status=None).stdout.count("\n") > 1


@pytest.fixture
def orders(tarn):
    tarn.load("orders", ORDERS, "--key", "id")


@pytest.fixture
def bucket(tarn, minio, request):
    """With a Hudi table in hudi/trips, and a file in incoming."""
    name = request.node.name.replace("_", "-")
    minio.files.create_dir(name)
    pq.write_table(ORDERS, f"{name}/incoming/1.parquet", filesystem=minio.files)
    tarn.env = minio.environment(tarn.env) | {"XDG_STATE_HOME": str(tarn.folder / "state")}
    sql(tarn, f"CREATE TABLE made USING hudi LOCATION 's3://{name}/hudi/trips' AS SELECT 1 id; DROP TABLE made")
    return f"s3://{name}"


def test_readme(page, tarn, postgres):
    page.take("make demo")
    postgres("CREATE TABLE customers (id int PRIMARY KEY); INSERT INTO customers VALUES (1)")
    (tarn.folder / "orders.csv").write_text("id,version,day,amount\n7,1,2026-03-01,5\n")
    pq.write_table(
        pa.table({"id": [8], "version": [1], "day": ["2026-03-01"], "amount": [6]}), tarn.folder / "changes.parquet"
    )
    (tarn.folder / "billing").mkdir()
    (tarn.folder / "billing/total.sql").write_text("SELECT sum(amount) AS amount FROM orders")
    sql(tarn, f"CREATE TABLE trips USING hudi LOCATION '{tarn.folder}/trips' AS SELECT 1 id")
    page.stand_in({"postgresql://app@db/shop": postgres.url, "/data/hudi": tarn.folder, "tarn serve": FREE_PORTS})
    page.run(until=SERVING | {"tarn ingest": has_rows(tarn, "customers"), "--follow": lambda output: '"u"' in output})
    assert sql(tarn, "FROM total") == ["6"]


def test_catalog(page, tarn, postgres, bucket):
    postgres("CREATE TABLE plans (id int)")
    sql(
        tarn,
        f"""ATTACH '{postgres.url}' AS dw (TYPE postgres);
        CREATE DATABASE bill; CREATE TABLE bill.cdr (fee INT COMMENT '通话');
        CREATE DATABASE crm; CREATE TABLE crm.subscriber (msisdn STRING); HARVEST""",
    )
    page.stand_in({"s3://bucket": bucket})
    output = page.run_rest()
    assert all(asset in output for asset in ("bill.cdr", "dw.public.plans", "folder:legacy.trips"))


def test_federation(page, tarn, orders, postgres, bucket):
    postgres("""CREATE TABLE customers AS SELECT 1 id, 'acme' AS name; CREATE TABLE totals (day text, amount bigint);
        CREATE SCHEMA sales; CREATE TABLE sales.regions AS SELECT 'north' AS name""")
    (tarn.folder / "secret").write_text("unused")
    tarn.env["SHOP_PASSWORD"] = "unused"
    driver = (BUILD / "psqlodbc/lib/psqlodbcw.so").resolve()
    odbc = f"{driver};Server=127.0.0.1;Port={postgres.server.port};Database={postgres.name};UID=postgres"
    page.stand_in({"postgresql://app@db/shop": postgres.url, "/opt/oracle/libsqora.so;DBQ=dw;UID=app": odbc})
    page.stand_in({"/run/secrets/dw": tarn.folder / "secret", "s3://logs/clicks": f"{bucket}/incoming"})
    assert "acme,5" in page.run()
    assert postgres("SELECT * FROM totals") == [("2026-03-01", 5)]
    assert sql(tarn, "SELECT name, count(*) FROM regions, clicks GROUP BY ALL") == ["north,2"]


def test_ingestion(page, tarn, postgres, mysql, kafka):
    for database in (postgres, mysql):
        database("CREATE TABLE orders (id int PRIMARY KEY)")
        database("INSERT INTO orders VALUES (1)")
    topic = kafka.topic()
    topic.send([(b'{"id": 1}', b'{"op": "c", "before": null, "after": {"id": 1}, "source": {"lsn": 1}}')])
    (tarn.folder / "secret").write_text("\n")
    (tarn.folder / "incoming").mkdir()
    (tarn.folder / "incoming/1.csv").write_text("id\n1\n")
    page.stand_in({"postgresql://app@db/shop": postgres.url, "mysql://app@db/shop": mysql.url})
    page.stand_in({"kafka://broker:9092/shop.orders": topic.url})
    tables = {"postgresql:": "orders", "mysql:": "shop.orders", "kafka:": "events"}
    page.run(until={part: has_rows(tarn, table) for part, table in tables.items()})
    assert sql(tarn, "SELECT id FROM calls") == ["1"]


def test_lookups(page, tarn, orders):
    sql(tarn, f"CREATE USER ann PASSWORD '{PASSWORD}'; GRANT SELECT ON orders TO ann")
    with Served(tarn) as server:
        page.stand_in({"localhost:8080": server.url, "-u ann": f"-sSf -u ann:{PASSWORD}"})
        output = page.run()
    assert "(2 rows)" in output
    assert output.count('"id":') == 1


def test_pipelines(page, tarn, postgres):
    shutil.copytree(CHECKOUT / "examples", tarn.folder / "examples")
    tarn.env |= {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.server.port), "PGUSER": "postgres"}
    address = postgres.url.replace(f"/{postgres.name}", "/crm")
    settings = tarn.folder / "examples/telecom/pipeline.properties"
    settings.write_text(settings.read_text().replace("postgresql://localhost/crm", address))
    page.stand_in({"postgresql://localhost/crm": address})
    page.run()
    assert sql(tarn, "SELECT sum(revenue)::DECIMAL(9, 2) FROM marts.revenue") == ["3.10"]
    assert "marts.revenue" in page.run()


def test_s3(page, tarn, minio, bucket):
    page.stand_in({"http://127.0.0.1:9000": minio.endpoint, "s3://bucket": bucket})
    assert "inserted 2" in page.run()
    assert sql(tarn, "FROM trips") == ["1"]


def test_server(page, tarn, orders):
    serve, *clients = page.take("tarn serve").splitlines()
    first_start = page.command(serve.replace("tarn serve", FREE_PORTS), SERVING)
    password = re.search(r"shown only now: (\S+)", first_start)[1]
    tarn.env["PGPASSWORD"] = password
    with Served(tarn, password=None) as server:
        page.left.insert(0, ("sh", "\n".join(clients)))
        page.stand_in({"5433": server.pg_port, "localhost:8080": server.url, "-u admin": f"-sSf -u 'admin:{password}'"})
        assert "[2]" in page.run()
    (waiting,) = sql(tarn, "CREATE TABLE other (id INT); MAINTAIN TABLE other")
    page.stand_in({"3f2a9c0d5e7b1a46": waiting})
    page.run()
    assert sql(tarn, f"SELECT state FROM tarn_jobs() WHERE id = '{waiting}'") == ["cancelled"]


def test_sharing(page, tarn):
    rows = "SELECT 'c1' cell, DATE '2026-03-01' dt, unnest(['partner', 'own']) network"
    sql(tarn, f"CREATE DATABASE bill; CREATE TABLE bill.cdr AS {rows}; CREATE TABLE cdr AS {rows}; CREATE USER apps")

    def log_in(user):
        (tarn.env["TOKEN"],) = re.findall(
            r"tarn_\w+", tarn("sql", "--format", "csv", "-c", f"CREATE TOKEN FOR {user}").stdout
        )

    with Served(tarn) as server:
        page.stand_in({"localhost:8080": server.url, "curl ": "curl -sSf "})
        page.run()
        log_in("apps")
        assert page.run().splitlines() == ["cell,calls", "c1,2"]
        page.run()
        log_in("partner")
        shared = page.run()
    assert "partner" in shared
    assert "own" not in shared
