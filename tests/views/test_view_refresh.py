"""How a view is refreshed, what it says about that, and when it happens by itself."""

import json
import shutil

import pytest

from support.served import Served
from support.servers import wait_for
from tarn import Error

REVENUE = "SELECT region, sum(fee) AS fee FROM orders JOIN customers c ON customer = c.id GROUP BY region"
MORE = "INSERT INTO orders (id, customer, fee) VALUES (1000, 3, 5)"


def assert_current(sql, query, view="v"):
    assert sql.bag(f"FROM {view}") == sql.recomputed(query)


def test_its_commit_records_the_sources_instants(shop, tarn):
    shop(f"CREATE MATERIALIZED VIEW v AS {REVENUE}; {MORE}")
    assert shop("SELECT is_stale, method FROM tarn_materialized_views()") == [(True, "full")]
    assert (
        shop.says("REFRESH MATERIALIZED VIEW v") == "default.v: incremental refresh, inserted 0, updated 1, deleted 0"
    )
    assert shop.says("REFRESH MATERIALIZED VIEW v") == "default.v: already current"
    ((instant,),) = shop("SELECT max(timestamp) FROM hudi_query_timeline('orders')")
    ((is_stale, sources),) = shop("SELECT is_stale, source_instants FROM tarn_materialized_views()")
    assert (is_stale, json.loads(sources)["default.orders"]) == (False, instant)
    assert instant.encode() in max((tarn.table_path("v") / ".hoodie/timeline").glob("*_*.deltacommit")).read_bytes()
    assert tarn("doctor", "v").returncode == 0


def test_spark_reads_a_view(shop, tarn, spark):
    shop(f"CREATE MATERIALIZED VIEW v PARTITIONED BY (region) AS {REVENUE}")
    shop(f"{MORE}; UPDATE customers SET region = 'east' WHERE id = 4; REFRESH MATERIALIZED VIEW v")
    rows = spark.read(tarn.table_path("v")).to_pylist()
    assert {(row["region"], row["fee"]) for row in rows} == set(shop.recomputed(REVENUE))


@pytest.mark.parametrize(
    ("query", "why"),
    [
        ("SELECT id, rank() OVER (ORDER BY fee) FROM orders", "a window function"),
        ("FROM orders ORDER BY fee DESC LIMIT 3", "LIMIT"),
        ("SELECT o.id, name FROM orders o FULL JOIN customers c ON customer = c.id", "a full join"),
        ("FROM customers c WHERE EXISTS (FROM orders WHERE customer = c.id)", "subquery"),
        ("SELECT id FROM orders WHERE day < current_date + 10000", "can differ each time"),
        ("SELECT id FROM orders, range(2)", "something other than a lake table"),
        ("SELECT customer, day, count(*) FROM orders GROUP BY ROLLUP (customer, day)", "grouping sets"),
    ],
)
def test_what_cannot_be_followed_is_recomputed(shop, query, why):
    shop(f"CREATE MATERIALIZED VIEW v AS {query}; {MORE}; REFRESH MATERIALIZED VIEW v")
    ((method, reason),) = shop("SELECT method, reason FROM tarn_materialized_views()")
    assert method == "full"
    assert why in reason
    assert_current(shop, query)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ("INSERT INTO orders (id, customer) SELECT range, 1 FROM range(5000)", "recomputing is cheaper"),
        ("ALTER TABLE orders ADD COLUMNS (note STRING)", "a view or column that it reads, has changed"),
        ("CREATE OR REPLACE VIEW recent AS FROM orders WHERE id > 150", "has changed"),
        ("CREATE TABLE o AS FROM orders LIMIT 9; DROP TABLE orders; ALTER TABLE o RENAME TO orders", "default.orders"),
        (f"{MORE}; CALL rollback_to_savepoint(table => 'orders'); {MORE}", "replaced or restored"),
    ],
)
def test_what_breaks_the_chain_of_changes_makes_it_recompute(shop, change, why):
    query = "SELECT customer, sum(fee) FROM recent GROUP BY ALL"
    shop("CREATE VIEW recent AS FROM orders WHERE id > 100; CALL create_savepoint(table => 'orders')")
    shop(f"DELETE FROM orders WHERE id = 160; CREATE MATERIALIZED VIEW v AS {query}; {change}")
    assert shop.bag(query) == shop.recomputed(query)
    assert why in shop.says("REFRESH MATERIALIZED VIEW v").partition("full refresh")[2]
    assert_current(shop, query)


def test_only_the_groups_that_lose_their_extreme_are_recomputed(shop):
    query = "SELECT customer, max(fee), avg(fee) FROM orders GROUP BY customer"
    shop(f"CREATE MATERIALIZED VIEW v AS {query}; DELETE FROM orders WHERE id IN (0, 1, 199)")
    assert "incremental refresh (groups recomputed: 1)" in shop.says("REFRESH MATERIALIZED VIEW v")
    assert_current(shop, query)


def test_a_sum_of_doubles_does_not_drift(sql):
    sql("""CREATE TABLE t (id INT PRIMARY KEY, x DOUBLE); INSERT INTO t VALUES (1, 1);
        CREATE MATERIALIZED VIEW v AS SELECT sum(x) FROM t;
        INSERT INTO t VALUES (2, 1e30), (3, 'nan'); REFRESH MATERIALIZED VIEW v;
        DELETE FROM t WHERE id > 1; REFRESH MATERIALIZED VIEW v""")
    assert sql("FROM v") == [(1.0,)]


def test_a_row_that_came_and_went_cannot_fail_the_refresh(sql):
    sql("""CREATE TABLE t (id INT PRIMARY KEY, x STRING); CREATE MATERIALIZED VIEW v AS SELECT x::INT FROM t;
        INSERT INTO t VALUES (1, 'one')""")
    with pytest.raises(Error, match="one"):
        sql("REFRESH MATERIALIZED VIEW v")
    assert sql("UPDATE t SET x = '1'; REFRESH MATERIALIZED VIEW v; FROM v") == [(1,)]


@pytest.mark.parametrize("loss", ["second commit", "groups"])
def test_it_mends_itself(shop, tarn, loss):
    shop(f"CREATE MATERIALIZED VIEW v AS {REVENUE}; CALL create_savepoint(table => 'v')")
    shop(f"{MORE}; REFRESH MATERIALIZED VIEW v")
    if loss == "groups":
        shutil.rmtree(tarn.table_path("v") / ".hoodie/.tarn/groups")
    else:
        shop("CALL rollback_to_savepoint(table => 'v')")
    assert shop.bag(REVENUE) == shop.recomputed(REVENUE)
    shop("DELETE FROM orders WHERE id < 9; REFRESH MATERIALIZED VIEW v")
    assert_current(shop, REVENUE)


def test_only_a_refresh_writes_it(shop, tarn):
    shop("CREATE MATERIALIZED VIEW v AS SELECT id FROM orders")
    for statement in ("INSERT INTO v VALUES (1)", "DELETE FROM v", "ALTER TABLE v ADD COLUMNS (x INT)"):
        with pytest.raises(Error, match="only a refresh can change"):
            shop(statement)
    assert "only a refresh" in tarn.fails("load", "v", "-", "--input-format", "csv", input="id\n1\n")


def test_views_on_views_refresh_in_order(shop):
    shop(f"CREATE MATERIALIZED VIEW z AS {REVENUE}; CREATE MATERIALIZED VIEW a AS SELECT sum(fee) AS fee FROM z")
    for statement in ("REFRESH MATERIALIZED VIEW a", "REFRESH MATERIALIZED VIEW z CASCADE"):
        shop("UPDATE orders SET fee = fee + 1 WHERE id = 1")
        assert [line.split(",")[0] for line in shop.says(statement).splitlines()] == [
            "default.z: incremental refresh",
            "default.a: incremental refresh",
        ]
        assert_current(shop, f"SELECT sum(fee) FROM ({REVENUE})", "a")
    with pytest.raises(Error, match=r"default\.z -> default\.a -> default\.z"):
        shop("CREATE OR REPLACE MATERIALIZED VIEW z AS FROM a")


def test_refreshing_all_goes_past_one_that_fails(sql):
    sql("""CREATE TABLE t (x STRING); CREATE MATERIALIZED VIEW a AS SELECT x::INT AS n FROM t;
        CREATE MATERIALIZED VIEW b AS FROM t; INSERT INTO t VALUES ('one')""")
    with pytest.raises(Error, match=r"default\.a cannot be refreshed"):
        sql("REFRESH ALL MATERIALIZED VIEWS")
    assert sql("FROM b") == [("one",)]
    with pytest.raises(Error, match="cannot read a variable"):
        sql("CREATE MATERIALIZED VIEW c AS FROM t WHERE x = getvariable('x')")


def test_replace_rename_and_drop(shop):
    shop("CREATE MATERIALIZED VIEW v AS FROM customers; ALTER TABLE customers ADD COLUMNS (age INT)")
    assert len(shop("REFRESH MATERIALIZED VIEW v; FROM v")[0]) == 3
    with pytest.raises(Error, match="convert"):
        shop("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT name::INT FROM customers")
    assert len(shop("REFRESH MATERIALIZED VIEW v FULL; FROM v")) == 4
    shop(f"CREATE OR REPLACE MATERIALIZED VIEW v (place) AS {REVENUE}; ALTER MATERIALIZED VIEW v RENAME TO w; {MORE}")
    assert "default.w: incremental" in shop.says("REFRESH MATERIALIZED VIEW w")
    ((statement,),) = shop("SHOW CREATE MATERIALIZED VIEW w")
    shop(f"DROP MATERIALIZED VIEW w; {statement}")
    assert len(shop("SELECT place, fee FROM w")) == 3
    with pytest.raises(Error, match="use DROP TABLE"):
        shop("DROP MATERIALIZED VIEW orders")
    assert shop("DROP TABLE w; SHOW MATERIALIZED VIEWS") == []


@pytest.mark.parametrize(
    ("old", "new", "value"),
    [("DECIMAL(9, 2)", "DECIMAL(11, 4)", "0.0049"), ("INT", "DOUBLE", "1.5"), ("INT", "STRING", "'007'")],
)
def test_a_value_is_never_rounded_to_the_type_that_its_column_had(sql, old, new, value):
    view = "MATERIALIZED VIEW v AS SELECT max(x) AS x FROM t"
    sql(f"CREATE TABLE t (id INT PRIMARY KEY, x {old}); INSERT INTO t VALUES (1, 0); CREATE {view}")
    sql(f"ALTER TABLE t ALTER COLUMN x TYPE {new}; INSERT INTO t VALUES (2, {value})")
    with pytest.raises(Error, match=r"now gives x .*create the view again"):
        sql("REFRESH MATERIALIZED VIEW v")
    assert sql(f"CREATE OR REPLACE {view}; FROM v") == sql("SELECT x FROM t WHERE id = 2")


def test_it_follows_a_widened_integer(shop):
    shop("CREATE MATERIALIZED VIEW v AS SELECT customer FROM orders")
    shop("ALTER TABLE orders ALTER COLUMN customer TYPE BIGINT")
    shop(f"{MORE}; REFRESH MATERIALIZED VIEW v")
    assert_current(shop, "SELECT customer FROM orders")


@pytest.mark.parametrize("value", ["x", "[x]"])
def test_it_follows_the_sign_of_a_zero(sql, value):
    sql("CREATE TABLE t (id INT PRIMARY KEY, x DOUBLE); INSERT INTO t VALUES (1, 0), (2, 0), (3, NULL)")
    sql(f"CREATE MATERIALIZED VIEW v AS SELECT {value} AS y FROM t")
    for change in ("UPDATE t SET x = '-0.0'::DOUBLE WHERE id = 1", "DELETE FROM t WHERE id = 1"):
        sql(change)
        assert "incremental" in sql.says("REFRESH MATERIALIZED VIEW v")
        assert sql.bag("SELECT y::VARCHAR FROM v") == sql.recomputed(f"SELECT {value}::VARCHAR FROM t")


def test_the_shown_statement_makes_the_same_view(shop):
    clauses = "PARTITIONED BY (n) COMMENT 'It''s mine' TBLPROPERTIES (type = 'cow', 'owner' = 'sales')"
    shop(f'CREATE MATERIALIZED VIEW v {clauses} AS SELECT id AS "select", id % 2 AS n FROM orders')
    shown = shop("SHOW CREATE TABLE v")
    shop(f"DROP MATERIALIZED VIEW v; {shown[0][0]}")
    assert shop("SHOW CREATE TABLE v") == shown
    settings = dict(shop("SHOW TBLPROPERTIES v"))
    assert (settings["hoodie.table.type"], settings["owner"]) == ("COPY_ON_WRITE", "sales")
    assert "It's mine" in settings.values()


def test_it_is_always_worked_out_with_its_own_settings(shop):
    query = "SELECT placed::DATE AS day, count(*), sum(id) / 7 FROM orders GROUP BY ALL"
    shop(f"SET TIME ZONE 'Asia/Shanghai'; CREATE MATERIALIZED VIEW v AS {query}; DELETE FROM orders WHERE id < 20")
    right = shop.recomputed(query)
    shop("SET TIME ZONE 'UTC'; SET integer_division = true; CREATE TEMP TABLE orders AS SELECT 1")
    shop("REFRESH MATERIALIZED VIEW v")
    assert shop.bag("FROM v") == right


def test_defaults_that_another_session_changed_do_not_reach_it(sql):
    sql("CREATE TABLE t (id INT PRIMARY KEY, s STRING)")
    sql("CREATE MATERIALIZED VIEW v AS SELECT list_sort([id, NULL, 0]) AS l FROM t WHERE s = 'a'")
    sql("INSERT INTO t VALUES (1, 'a'), (2, 'A')")
    sql("SET default_order = 'desc'; SET default_null_order = 'nulls_first'; SET default_collation = 'nocase'")
    assert sql("REFRESH MATERIALIZED VIEW v; FROM v") == [([0, 1, None],)]


def test_a_server_refreshes_on_commit_and_on_a_schedule(shop, tarn):
    shop(f"""CREATE MATERIALIZED VIEW v REFRESH ON COMMIT AS {REVENUE};
        CREATE MATERIALIZED VIEW above REFRESH ON COMMIT AS SELECT sum(fee) FROM v;
        CREATE MATERIALIZED VIEW timed REFRESH EVERY INTERVAL 1 SECOND AS SELECT count(*) FROM orders;
        CREATE MATERIALIZED VIEW yearly REFRESH CRON '0 0 29 2 *' AS SELECT count(*) FROM orders;
        CREATE MATERIALIZED VIEW failing REFRESH ON COMMIT AS SELECT (id * id)::SMALLINT FROM orders WHERE id > 199""")
    with Served(tarn) as server:
        server.sql(MORE)
        stale = "SELECT view_name, failure IS NOT NULL FROM tarn_materialized_views() WHERE is_stale ORDER BY 1"
        wait_for(lambda: shop(stale) == [("failing", True), ("yearly", False)], server.log)
        assert_current(shop, f"SELECT sum(fee) FROM ({REVENUE})", "above")
        assert shop("FROM timed") == [(201,)]
    shop("DELETE FROM orders WHERE id > 199; ALTER MATERIALIZED VIEW yearly REFRESH ON COMMIT")
    assert "default.v: incremental refresh" in tarn("maintain").stdout
    assert shop("SELECT count(*) FROM tarn_materialized_views() WHERE is_stale AND view_name <> 'timed'") == [(0,)]
