"""Quality checks: each kind of rule, and each kind of writer."""

import subprocess

import pyarrow as pa
import pytest

import tarn as library
from support.served import Served

RULES = {
    "NOT NULL (customer, fee)": "UPDATE orders SET fee = NULL WHERE id < 2",
    "UNIQUE (day, fee)": "INSERT INTO orders SELECT * REPLACE (id + 1000 AS id) FROM orders WHERE id IN (40, 50)",
    "(customer IN (0, 1, 2, 3, 4))": "INSERT INTO orders (id, customer) VALUES (1, 7), (900, 8), (901, NULL)",
    "(fee BETWEEN 0 AND 100)": "MERGE INTO orders USING range(2) ON id = range WHEN MATCHED THEN UPDATE SET fee = -1",
    "FOREIGN KEY (customer) REFERENCES customers (id)": "UPDATE orders SET customer = 9 WHERE id < 2",
    "AS FROM range(2) WHERE (SELECT count(*) FROM orders) < 150": "DELETE FROM orders WHERE id > 9",
}


@pytest.mark.parametrize("rule", RULES)
def test_a_blocking_check_keeps_bad_rows_out(shop, tarn, rule):
    shop(f"INSERT INTO customers VALUES (0, 'z', NULL); CREATE CHECK c ON orders {rule}")
    before = shop.bag("FROM orders")
    with pytest.raises(library.Error, match=r"the check c on default\.orders failed for 2 rows.*nothing was written"):
        shop(RULES[rule])
    assert shop.bag("FROM orders") == before
    shop("UPDATE orders SET fee = 99 WHERE id = 3")
    results = shop("SELECT outcome, failures FROM tarn_check_results() ORDER BY time")
    assert results == [("passed", 0), ("failed", 2), ("passed", 0)]
    assert tarn("doctor", "orders").returncode == 0
    shop(f"DROP CHECK c ON orders; {RULES[rule]}")
    with pytest.raises(library.Error, match="it was not created"):
        shop(f"CREATE CHECK c ON orders {rule}")
    assert shop("SHOW CHECKS") == []


@pytest.mark.parametrize("subquery", ["SELECT * FROM lowest", "FROM lowest", "TABLE lowest"])
def test_a_subquery_makes_it_judge_rows_that_were_not_written(sql, subquery):
    sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 1)")
    sql(f"CREATE VIEW lowest AS SELECT n FROM t WHERE id = 1; CREATE CHECK c ON t (n IN ({subquery}))")
    with pytest.raises(library.Error, match="failed for 1 row"):
        sql("UPDATE t SET n = 5 WHERE id = 1")


def test_a_check_cannot_be_left_without_its_column_or_its_setting(shop):
    shop("CREATE CHECK c ON orders NOT NULL (id, day)")
    for change in ("DROP COLUMN day", "RENAME COLUMN day TO d", "UNSET TBLPROPERTIES ('tarn.checks')"):
        with pytest.raises(library.InvalidError, match="check"):
            shop(f"ALTER TABLE orders {change}")


def test_a_warning_stops_nothing(shop):
    shop("CREATE CHECK fresh ON orders WARN FRESH (placed) WITHIN INTERVAL 1 HOUR")
    shop("UPDATE orders SET placed = '2020-01-01'")
    assert shop("CHECK TABLE orders")[0][:4] == ("fresh", "warning", "failed", 1)
    assert shop("UPDATE orders SET placed = now() WHERE id = 1; CHECK TABLE orders")[0][2] == "passed"


def test_every_writer_is_checked(sql, tarn):
    sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE CHECK positive ON t (n > 0)")
    (tarn.folder / "bad.csv").write_text("id,n\n1,-1\n")
    (tarn.folder / "bad.json").write_text('{"op": "c", "after": {"id": 1, "n": -1}}\n')
    assert "check positive" in tarn.fails("load", "t", "bad.csv")
    assert "check positive" in tarn.fails("ingest", "t", "--from", "bad.json", "--input-format=debezium-json", "--once")
    with pytest.raises(library.Error, match="check positive"):
        library.Table(tarn.table_path("t")).upsert(pa.table({"id": [1], "n": [-1]}))
    with Served(tarn) as server:
        reply = server.http("POST", "/v1/tables/t/rows?input_format=csv", data="id,n\n1,-77\n")
        assert "check positive" in reply.text
        assert "-77" not in reply.text
    with pytest.raises(library.Error, match="check positive"):
        sql("BEGIN; INSERT INTO t VALUES (1, -1); COMMIT")
    assert sql("FROM t") == []
    assert sql("BEGIN; INSERT INTO t VALUES (1, -1); UPDATE t SET n = 1; COMMIT; FROM t") == [(1, 1)]


def test_a_view_keeps_its_last_good_rows(shop):
    shop("CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM orders; CREATE CHECK enough ON v (n > 100)")
    with pytest.raises(library.Error, match="check enough"):
        shop("DELETE FROM orders WHERE id >= 50; REFRESH MATERIALIZED VIEW v")
    assert shop("SELECT n, (SELECT count(*) FROM orders) FROM v") == [(200, 50)]


def test_writers_that_race_cannot_break_uniqueness_between_them(sql, tarn):
    sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE CHECK once ON t UNIQUE (n)")
    scripts = [";".join(f"INSERT INTO t VALUES ({100 * writer + n}, {n})" for n in range(12)) for writer in range(3)]
    quiet = {"env": tarn.env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    for writer in [subprocess.Popen(tarn.command("sql", "--keep-going", "-c", script), **quiet) for script in scripts]:
        writer.wait()
    assert sql("SELECT count(*), count(DISTINCT n) FROM t") == [(12, 12)]


def test_a_check_has_only_its_authors_rights(shop, tarn):
    shop("CREATE USER ann; GRANT ALL ON orders TO ann")
    statement = "CREATE CHECK spy ON orders WARN AS FROM customers"
    assert "no SELECT on default.customers" in tarn.fails("sql", "--as", "ann", "-c", statement)
    assert "no ALTER" in tarn.fails("sql", "--as", "ann", "-c", "CREATE CHECK c ON customers NOT NULL (id)")
    shop(statement)
    assert "north" not in tarn("sql", "--as", "ann", "-c", "CHECK TABLE orders; FROM tarn_check_results()").stdout
