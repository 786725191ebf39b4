"""Which queries a view answers, and what EXPLAIN says of the others."""

import pytest

JOIN = "orders o JOIN customers c ON o.customer = c.id"
GROUPS = f"""SELECT region, customer, day, sum(fee) AS fee, avg(fee) AS mean, min(fee) AS least,
    count(DISTINCT o.id % 3) AS kinds FROM {JOIN} WHERE day >= '2026-03-05' GROUP BY ALL HAVING count(*) > 1"""
ROWS = f"SELECT o.id, c.id AS who, name, fee * 2 AS twice FROM {JOIN} WHERE fee > 3"
TOP = "SELECT id, fee FROM orders WHERE fee > (SELECT avg(fee) FROM orders) ORDER BY fee DESC LIMIT 5"
LATE = f"FROM {JOIN} WHERE day >= '2026-03-05'"

ANSWERED = [
    (GROUPS, GROUPS),
    (
        GROUPS,
        """WITH x AS (FROM customers) SELECT sum(fee), day FROM x, orders
        WHERE DATE '2026-03-01' + 4 <= day AND x.id = customer GROUP BY day, x.id, region""",
    ),
    (GROUPS, f"SELECT region, avg(fee), min(fee), count(1), count(DISTINCT day) {LATE} GROUP BY 1 ORDER BY 1"),
    (GROUPS, f"SELECT month(day), sum(fee) FROM {JOIN} WHERE day BETWEEN '2026-03-09' AND '2026-04-03' GROUP BY 1"),
    (GROUPS, f"SELECT count(*), sum(fee) {LATE} AND region = 'nowhere'"),
    (GROUPS, f"SELECT DISTINCT region {LATE}"),
    (GROUPS, f"SELECT *, rank() OVER (ORDER BY s) FROM (SELECT day, sum(fee) AS s {LATE} GROUP BY day), range(2)"),
    (
        "SELECT customer, sum(fee), count(*) FROM orders GROUP BY 1",
        f"SELECT region, sum(fee), count(*), max(name) FROM {JOIN} GROUP BY 1",
    ),
    (ROWS, f"SELECT name, customer FROM {JOIN} WHERE fee > 3 AND o.id % 2 = 0"),
    (ROWS, f"SELECT name, sum(2 * fee) FROM {JOIN} WHERE 3 < fee GROUP BY name"),
    (ROWS, f"SELECT c.name, p.day FROM {JOIN} JOIN orders p ON p.id = o.id + 1 WHERE o.fee > 3"),
    (ROWS, f"SELECT id FROM customers WHERE id IN (SELECT customer FROM {JOIN} WHERE fee > 3)"),
    (
        "SELECT name, count(o.id) FROM customers c LEFT JOIN orders o ON customer = c.id AND fee > 28 GROUP BY 1",
        "SELECT count(x.id) FROM orders x RIGHT JOIN customers y ON x.fee > 28 AND y.id = x.customer",
    ),
    (TOP, TOP.lower()),
]
PAIRED = "SELECT id FROM orders, (VALUES {}) AS t (n) WHERE id = n"
REFUSED = [
    (GROUPS, f"SELECT region, sum(fee) FROM {JOIN} GROUP BY 1", "it has only the rows where (day >="),
    (GROUPS, f"SELECT sum(fee) FROM {JOIN} WHERE day > '2026-03-03'", "it has only the rows where"),
    (GROUPS, f"SELECT name, sum(fee) {LATE} GROUP BY 1", "it is not grouped by name"),
    (GROUPS, f"SELECT sum(fee) {LATE} AND fee > 5", "it is not grouped by fee"),
    (GROUPS, f"SELECT count(DISTINCT o.id % 3) {LATE}", "cannot be worked out from its groups"),
    (GROUPS, f"SELECT max(fee) {LATE}", "max(fee) cannot be worked out"),
    (GROUPS, "SELECT sum(fee) FROM orders", "it reads default.customers, and the query does not"),
    (GROUPS, f"SELECT sum(fee) {LATE.replace('JOIN', 'LEFT JOIN')}", "does not join or group"),
    (ROWS, f"SELECT day FROM {JOIN} WHERE fee > 3", "it lacks day"),
    (ROWS, "SELECT name FROM orders o JOIN customers c ON o.id = c.id WHERE fee > 3", "only the rows where"),
    ("SELECT id FROM orders WHERE day < current_date", "SELECT id FROM orders WHERE day < current_date", "can differ"),
    (
        "SELECT list_transform([id], x -> x + 1)[1] FROM orders",
        "SELECT list_transform([id], x -> x + 2)[1] FROM orders",
        "id",
    ),
    (PAIRED.format("(1, 2), (3, 4)"), PAIRED.format("(1), (2), (3), (4)"), ""),
    (TOP, TOP.replace("DESC", "ASC"), "does not join or group"),
    ("SELECT count(*) FROM orders", "SELECT 1, count(*) FROM orders GROUP BY 1", "cannot be worked out"),
    ("SELECT list_sort([id, customer]) FROM orders", "SELECT count(*) FROM orders", "sorts a list"),
    ("SELECT [sort_array([x, id]) FOR x IN [day - day]] FROM orders", "SELECT id FROM orders", "sorts a list"),
    ("SELECT day, list(id ORDER BY id) FROM orders GROUP BY 1", "SELECT DISTINCT day FROM orders", "sorts a list"),
    ("SELECT [id]::JSON FROM orders", "SELECT [id]::JSON FROM orders", "casts to JSON"),
]


@pytest.mark.parametrize(("view", "query"), ANSWERED)
def test_it_answers(shop, view, query):
    shop(f"CREATE MATERIALIZED VIEW v AS {view}")
    assert shop.verdict(query) == "Uses the materialized view default.v."
    assert shop.bag(query) == shop.recomputed(query)
    if "order by 1" in query.lower() or "limit" in query:
        assert list(shop.bag(query)) == list(shop.recomputed(query))


@pytest.mark.parametrize(("view", "query", "why"), REFUSED)
def test_it_says_why_not(shop, view, query, why):
    shop(f"CREATE MATERIALIZED VIEW v AS {view}")
    verdict, reason = shop.verdict(query).split(": ", 1)
    assert verdict == "Does not use default.v"
    assert why in reason
    assert shop.bag(query) == shop.recomputed(query)


def test_a_stale_view_is_used_only_if_that_is_allowed(shop):
    query = "SELECT count(*) FROM orders"
    shop(f"CREATE MATERIALIZED VIEW v AS {query}; DELETE FROM orders WHERE id = 1")
    assert "it is stale: default.orders has changed" in shop.verdict(query)
    assert shop(query) == [(199,)]
    assert shop(f"SET tarn_view_staleness = '1 hour'; {query}") == [(200,)]
    assert "though it is stale" in shop.verdict(query)
    assert shop(f"SET tarn_view_staleness = '1 millisecond'; {query}") == [(199,)]
    shop("REFRESH MATERIALIZED VIEW v; CALL run_compaction(op => 'run', table => 'orders')")
    assert shop.verdict(query).startswith("Uses")
    assert shop(f"SET tarn_view_staleness = '1 hour'; BEGIN; DELETE FROM orders WHERE id = 2; {query}") == [(198,)]


def test_a_transaction_keeps_its_snapshot(shop, tarn):
    query = "SELECT count(*) FROM orders"
    shop(f"CREATE MATERIALIZED VIEW v AS {query}; BEGIN; SELECT max(id) FROM hudi_query('orders', 'read_optimized')")
    tarn("sql", "-c", "DELETE FROM orders WHERE id < 50; REFRESH MATERIALIZED VIEW v")
    assert shop(query) == [(200,)]
    assert shop(f"COMMIT; {query}") == [(150,)]
    ((first,),) = shop("SELECT min(timestamp) FROM hudi_query_timeline('orders')")
    assert shop(f"{query} TIMESTAMP AS OF '{first}'") == [(200,)]


@pytest.mark.parametrize("day", ["placed::DATE", "list_transform([id], lambda n: to_timestamp(n * 3600)::DATE)[1]"])
def test_another_time_zone_gets_its_own_answer(shop, day):
    query = f"SELECT {day}, count(*) FROM orders GROUP BY 1"
    shop(f"SET TIME ZONE 'UTC'; CREATE MATERIALIZED VIEW v AS {query}; SET TIME ZONE 'Asia/Shanghai'")
    assert "in the time zone UTC" in shop.verdict(query)
    assert shop.bag(query) == shop.recomputed(query) != shop.bag("FROM v")


def test_it_never_leads_around_a_rule(shop, tarn):
    query = "SELECT count(*) FROM orders"
    shop(f"""CREATE MATERIALIZED VIEW v AS {query}; CREATE USER ann; GRANT SELECT ON DATABASE default TO ann""")

    def as_ann(statement, status=0):
        result = tarn("sql", "--as", "ann", "--format", "csv", "-c", statement, status=status)
        return result.stdout + result.stderr

    assert "Uses the materialized view" in as_ann(f"EXPLAIN {query}")
    shop("CREATE POLICY p ON orders TO ann USING (id < 7)")
    assert as_ann(query).split()[-1] == "7"
    assert "access rules limit what you see of its tables" in as_ann(f"EXPLAIN {query}")
    assert "it takes a grant on the view itself" in as_ann("FROM v", status=1)
    assert "permission denied" in as_ann("REFRESH MATERIALIZED VIEW v", status=1)
    shop("GRANT SELECT ON v TO ann; GRANT CREATE ON DATABASE default TO ann")
    assert [as_ann(statement).split()[-1] for statement in ("FROM v", query)] == ["200", "7"]

    # Her own view holds what she sees, whoever refreshes it, and answers nobody's query.
    as_ann("CREATE MATERIALIZED VIEW hers AS SELECT max(id) FROM orders")
    assert shop("REFRESH MATERIALIZED VIEW hers; FROM hers") == [(6,)]
    assert shop("SELECT max(id) FROM orders") == [(199,)]


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE orders RENAME TO other",
        "DROP TABLE orders",
        "DROP TABLE orders; DROP TABLE v",
        "CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT id FROM customers",
        "REVOKE SELECT ON DATABASE default FROM ann",
    ],
)
def test_a_view_stays_closed_whatever_becomes_of_its_source(shop, tarn, change):
    shop(f"""CREATE MATERIALIZED VIEW v AS SELECT id FROM orders; CREATE DATABASE open;
        CREATE MATERIALIZED VIEW open.w AS FROM v; CREATE USER ann; GRANT SELECT ON DATABASE default TO ann;
        GRANT SELECT ON DATABASE open TO ann; CREATE POLICY p ON orders TO ann USING (id < 7); {change}""")
    assert "it takes a grant on the view itself" in tarn.fails("sql", "--as", "ann", "-c", "FROM open.w")


def test_a_view_that_became_a_table_answers_nothing(shop, tarn):
    query = "SELECT count(*) AS n FROM orders"
    shop(f"CREATE MATERIALIZED VIEW v AS {query}; ALTER TABLE v UNSET TBLPROPERTIES ('tarn.view')")
    assert not shop.verdict(query).startswith("Uses")
    assert "only CREATE MATERIALIZED" in tarn.fails("sql", "-c", "ALTER TABLE v SET TBLPROPERTIES ('tarn.view' = 'x')")
