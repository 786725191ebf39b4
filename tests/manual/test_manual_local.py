"""The examples of the pages that need only the command."""

import gzip
import re

import pyarrow as pa
import pytest

from support.command import CHECKOUT
from support.manual import blocks_of

ORDERS = "id,version,updated_at,day,status,amount\n" + "".join(
    f"{key},1,1,2026-03-01,new,{key}\n" for key in (7, 8, 12)
)
# They install or build, or need a cluster.
NOT_RUN = {"development", "install", "performance", "spark"}


def sql(tarn, script):
    return tarn("sql", "--format", "csv", "-c", script).stdout.splitlines()[1:]


def instants(tarn):
    return sql(tarn, "SELECT DISTINCT _hoodie_commit_time FROM orders ORDER BY 1")


@pytest.fixture
def files(tarn):
    (tarn.folder / "changes").mkdir()
    change = b'{"id": 7, "version": 2, "updated_at": 2, "day": "2026-03-01", "status": "paid", "amount": 70}'
    (tarn.folder / "changes/1.json.gz").write_bytes(gzip.compress(change))
    (tarn.folder / "orders.csv").write_text(ORDERS)


@pytest.fixture
def orders(tarn, files):
    tarn("load", "orders", "orders.csv", "--key", "id", "--order-by", "version")


def test_every_page_with_examples_has_a_test():
    tests = "".join(file.read_text() for file in CHECKOUT.glob("tests/*/test_manual_*.py"))
    pages = {file.stem for file in CHECKOUT.glob("docs/*.md") if blocks_of(file)}
    assert pages - set(re.findall(r"(?:def test_|docs/)(\w+)(?:\(page|\.md)", tests)) == NOT_RUN


def test_the_readmes_have_the_same_commands():
    def commands(name):
        return [re.sub(r" +#.*", "", text) for _, text in blocks_of(name)]

    assert commands("README.zh-CN.md") == commands("README.md")


def test_access(page, tarn):
    sql(
        tarn,
        """CREATE DATABASE crm;
        CREATE TABLE crm.subscriber (id INT PRIMARY KEY, phone STRING, mail STRING, province STRING)""",
    )
    sql(tarn, "INSERT INTO crm.subscriber VALUES (1, '5550100', 'a', 'north'), (2, '5550101', 'b', 'south')")
    page.run_rest()
    seen = tarn("sql", "--as", "ann", "--format", "csv", "-c", "FROM crm.subscriber").stdout
    assert seen == "id,phone,province\n1,nnn0100,north\n"


def test_changes(page, tarn, orders):
    sql(tarn, "UPDATE orders SET status = 'paid' WHERE id = 7")
    first, second = instants(tarn)
    page.stand_in({"20260301020000123": first, "20260302000000000": second})
    assert page.run().count("paid") == 2
    assert page.run(until={"--follow": lambda output: "paid" in output}).count("paid") == 3


def test_command(page, tarn, files):
    (tarn.folder / "cancelled.csv.gz").write_bytes(gzip.compress(b"id,day\n8,2026-03-01\n"))
    (tarn.folder / "report.sql").write_text("SELECT sum(amount) AS total FROM orders")
    shown = next(text for language, text in page.left if language == "console")
    output = page.run("$ tarn load")
    assert all(line in output for line in shown.splitlines() if not line.startswith(("$", "committed")))
    assert '{"total":82}' in page.run("report.sql")
    assert (tarn.folder / "report.csv").read_text() == "total\n82\n"

    page.stand_in({"10000000": 1000, "tarn demo\n": "tarn demo --rows 1000\n"})
    page.stand_in({"--serve": "--serve --http-port 0 --pg-port 0 --flight-port 0"})
    page.run(until={"--serve": lambda output: "Listening on http" in output})
    assert tarn.table_path("demo_orders").is_dir()


def test_concurrency(page, tarn, orders):
    (tarn.folder / "batch.csv").write_text(ORDERS.replace("new", "paid"))
    assert "updated 3" in page.run()


def test_ddl(page, tarn):
    columns = "id INT PRIMARY KEY, n INT, address STRUCT<city: STRING>, items ARRAY<STRUCT<qty: INT>>"
    sql(tarn, f"CREATE TABLE t ({columns}); INSERT INTO t VALUES (1, 2, {{city: 'Oslo'}}, [{{qty: 3}}])")
    sql(tarn, f"CREATE TABLE other (id INT PRIMARY KEY) USING hudi LOCATION '{tarn.folder}/trips'; DROP TABLE other")
    page.stand_in({"/data/hudi": tarn.folder})
    page.run_rest()
    assert sql(tarn, "SELECT typeof(n), address.zip IS NULL, items[1].quantity FROM t") == ["BIGINT,true,3"]
    assert sql(tarn, "SELECT count(*) FROM tariffs") == ["0"]


def test_functions(page, tarn):
    row = "TIMESTAMP '2026-03-01' created, NULL::STRING region, 1234.5 amount, 'new' status"
    sql(tarn, f"CREATE TABLE orders AS SELECT {row}, strftime(now(), '%Y%m%d') AS day")
    assert '2026-03,none,"1,234.50",[new]' in page.run()


def test_loading(page, tarn, files):
    (tarn.folder / "cancelled_ids.csv").write_text("id\n8\n")
    (tarn.folder / "calls.csv").write_text("id,day,ts\n1,13/03/2026,86400000\n")
    page.run_rest()
    assert sql(tarn, "SELECT id, amount FROM orders ORDER BY id") == ["7,70", "12,12"]
    assert sql(tarn, "SELECT day, ts::DATE FROM calls") == ["2026-03-13,1970-01-02"]


def test_maintenance(page, tarn):
    tarn.load("orders", pa.table({"id": [1, 2], "customer": [2, 1], "day": [1, 1]}), "--key", "id")
    sql(tarn, "ALTER TABLE orders SET TBLPROPERTIES ('tarn.services' = 'server')")
    sql(tarn, "UPDATE orders SET day = day + 1;" * 10)
    page.run(until={"--follow": lambda output: "compact" in output})
    page.run()
    assert sql(tarn, "SELECT id FROM orders") == ["2", "1"]
    assert len(sql(tarn, "CALL show_savepoints(table => 'orders')")) == 1


def test_quality(page, tarn):
    sql(
        tarn,
        """CREATE TABLE subscribers AS SELECT 1 id;
        CREATE TABLE calls AS SELECT 1 caller, now() started, 'a' switch, 1 serial, 'local' kind;
        CREATE DATABASE raw; CREATE TABLE raw.calls AS SELECT 60 AS seconds;
        CREATE DATABASE marts; CREATE TABLE marts.revenue AS SELECT seconds * 2 AS revenue FROM raw.calls""",
    )
    page.run()
    assert "known_caller" in tarn.fails("sql", "-c", "UPDATE calls SET caller = 2")
    assert "raw.calls,seconds" in page.run()


def test_sql(page, tarn):
    sql(
        tarn,
        f"""CREATE TABLE orders (id INT PRIMARY KEY, ver INT, status STRING, day STRING) PARTITIONED BY (day);
        CREATE DATABASE shop; CREATE TABLE shop.orders AS SELECT 1 id;
        CREATE TABLE trips USING hudi LOCATION '{tarn.folder}/trips' AS SELECT 1 id;
        CREATE TABLE staged AS SELECT 7 id, 1 ver, 'new' status, '2026-03-01' AS day, 'I' op;
        CREATE TABLE corrected AS SELECT 8 id, 1 ver, 'new' status, '2026-03-01' AS day;
        COPY corrected TO 'orders.parquet'""",
    )
    page.stand_in({"/data/hudi": tarn.folder})
    for _ in range(4):
        page.run()
    assert sql(tarn, "SELECT id, status FROM orders ORDER BY id") == ["7,paid", "8,paid"]
    page.stand_in({"20260301020000123": instants(tarn)[-1], "2026-03-01 02:00:00": "2200-01-01 02:00:00"})
    assert page.run().count("paid") == 4


def test_views(page, tarn):
    sql(
        tarn,
        """CREATE TABLE calls AS SELECT 1 customer, '2026-03-01' AS day, 2 fee;
        CREATE TABLE customers AS SELECT 1 customer, 'north' region""",
    )
    assert "revenue" in page.run()
    assert sql(tarn, "SHOW MATERIALIZED VIEWS") == []
