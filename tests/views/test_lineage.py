"""Lineage by table and column, for each kind of statement."""

import pytest

EDGES = """SELECT replace(source, 'default.', '') || '.' || source_column, coalesce(target_column, '')
    FROM tarn_lineage() WHERE target = 'default.t' AND role <> 'table'"""
TABLE = "CREATE TABLE t (id INT PRIMARY KEY, x STRING)"


@pytest.mark.parametrize(
    ("script", "edges"),
    [
        (
            "CREATE TABLE t AS SELECT region, sum(fee) AS x FROM orders JOIN customers c ON customer = c.id GROUP BY 1",
            "customers.region>region orders.fee>x customers.region> orders.customer> customers.id>",
        ),
        (
            f"{TABLE}; INSERT INTO t (x, id) WITH a AS (SELECT name || region AS x, id FROM customers) FROM a",
            "customers.name>x customers.region>x customers.id>id",
        ),
        (
            "CREATE VIEW t (x) AS SELECT name FROM customers UNION SELECT lag(day) OVER ()::STRING FROM orders",
            "customers.name>x orders.day>x customers.name> orders.day>",
        ),
        (
            "CREATE MATERIALIZED VIEW t AS SELECT (SELECT max(fee) FROM orders WHERE customer = c.id) x "
            "FROM customers c",
            "orders.fee>x orders.customer> customers.id>",
        ),
        (
            f"{TABLE}; MERGE INTO t USING customers c ON t.id = c.id WHEN MATCHED THEN UPDATE SET x = name "
            "WHEN NOT MATCHED THEN INSERT VALUES (c.id, region)",
            "customers.name>x customers.region>x customers.id>id customers.id>",
        ),
        (f"{TABLE}; DELETE FROM t WHERE id IN (SELECT customer FROM orders)", "orders.customer>"),
        (
            f"{TABLE}; INSERT INTO t SELECT after.id, before.name FROM tarn_changes('customers', 'earliest')",
            "customers.id>id customers.name>x",
        ),
        (f"{TABLE}; BEGIN; INSERT INTO t SELECT id, name FROM customers; ROLLBACK", ""),
        (f"{TABLE}; BEGIN; INSERT INTO t SELECT id, '' FROM customers; COMMIT", "customers.id>id"),
        (
            "CREATE MATERIALIZED VIEW v AS SELECT count(day) FROM orders; "
            "CREATE TABLE t AS SELECT count(day) x FROM orders",
            "orders.day>x",
        ),
    ],
)
def test_each_statement_leaves_its_edges(shop, script, edges):
    shop(script)
    assert {">".join(edge) for edge in shop(EDGES)} == set(edges.split())


def test_it_is_followed_both_ways_from_a_file(sql, tarn):
    (tarn.folder / "in").mkdir()
    (tarn.folder / "in/calls.csv").write_text("id,seconds,note\n1,120,x\n")
    tarn("load", "calls", "in/calls.csv", "--transform", "SELECT id, seconds / 60 AS minutes FROM input")
    sql(
        "CREATE TABLE bills AS SELECT id, minutes * 2 AS fee FROM calls; "
        "CREATE VIEW total AS SELECT sum(fee) s FROM bills"
    )
    folder = f"file://{tarn.folder}/in"
    assert sql("SELECT depth, source, source_column, kind FROM tarn_upstream('total', 's')") == [
        (1, "default.bills", "fee", "view"),
        (2, "default.calls", "minutes", "create"),
        (3, folder, "seconds", "load"),
    ]
    assert sql(f"SELECT target_column FROM tarn_downstream('{folder}', 'id')") == [("id",), ("id",)]
    sql("ALTER TABLE calls RENAME TO kept")
    assert sql("SELECT target FROM tarn_downstream('kept')") == [("default.bills",), ("default.total",)]

    sql("CREATE USER ann; GRANT SELECT ON bills TO ann; GRANT SELECT (id) ON kept TO ann")
    query = "SELECT source, source_column FROM tarn_lineage() ORDER BY ALL"
    seen = tarn("sql", "--as", "ann", "--format", "csv", "-c", query).stdout.split()
    assert seen[1:] == ["default.kept,id", "default.kept,"]


def test_a_receiver_that_is_down_stops_no_write(shop, tarn, receiver):
    receiver.status = 500
    result = tarn("sql", "-c", "CREATE TABLE t AS FROM customers", env={"OPENLINEAGE_URL": receiver.url})
    assert "not delivered: the answer is HTTP status 500" in result.stdout + result.stderr
    assert [path for path, _ in receiver.requests] == ["/api/v1/lineage"]
    assert len(shop("FROM t")) == 4
