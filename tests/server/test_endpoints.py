"""CREATE ENDPOINT, and the routes that it publishes."""

import time

import pyarrow as pa
import pytest
from openapi_schema_validator import OAS31Validator
from openapi_spec_validator import validate

from support.servers import wait_for

BY_DAY = """CREATE ENDPOINT by_day (day DATE, item VARCHAR DEFAULT NULL, least INT DEFAULT 0) COMMENT 'Sales of a day'
    AS SELECT id, item, fee FROM shop.orders
    WHERE day = $day AND id >= $least AND item = coalesce($item, item) -- last
"""
PATH = "/v1/endpoints/by_day"
DAY = {"day": "2026-03-01"}


def call(server, path=PATH, status=200, user="admin", **params):
    reply = server.http("GET", path, user=user, params=params)
    assert reply.status_code == status, reply.text
    return reply


def test_parameters_are_typed_and_bound(shop):
    shop.sql(BY_DAY)
    assert call(shop, **DAY).json() == [{"id": 1, "item": "tea", "fee": 1.5}]
    assert call(shop, format="csv", day="2026-03-02").text == "id,item,fee\n2,茶,\n"
    assert pa.ipc.open_stream(call(shop, format="arrow", **DAY).content).read_all()["id"].to_pylist() == [1]
    assert shop.http("POST", PATH, json=DAY | {"least": 2}).json() == []
    for hostile in ("' OR true --", "tea'; DROP TABLE shop.orders; --", "$day", "\\"):
        assert call(shop, item=hostile, **DAY).json() == []
    for given, message in [
        ({}, "day is missing"),
        ({"day": "2026-02-30"}, "day must be of the type DATE"),
        (DAY | {"least": "1.5"}, "least must be of the type INTEGER"),
        (DAY | {"item": b"\xff"}, "item must be"),
        (DAY | {"dya": "x"}, "no parameter dya"),
        (DAY | {"limit": "1001"}, "from 1 to 1000"),
    ]:
        assert message in call(shop, status=400, **given).json()["error"]["message"]


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("e AS SELECT $x", "$x is not declared"),
        ("e AS DELETE FROM shop.orders", "one SELECT"),
        ("e AS SELECT nothing FROM shop.orders", "nothing"),
        ("e (t STRING) AS FROM query_table(coalesce($t, 'shop.orders'))", "must be a string"),
        ("e (t STRING) AS FROM hudi_query('shop.orders' || coalesce($t, ''))", "must be a string"),
        ("e (offset INT) AS SELECT 1", "has the parameter offset"),
        ("e (n INT DEFAULT 'x') AS SELECT 1", "must be of the type"),
        ("e WITH (rate = '5/week') AS SELECT 1", "write a rate"),
        ('"a/b" AS SELECT 1', "Latin letters"),
    ],
)
def test_a_bad_definition_is_refused(tarn, definition, message):
    tarn("sql", "-c", "CREATE DATABASE shop; CREATE TABLE shop.orders (id INT)")
    assert message in tarn.fails("sql", "-c", f"CREATE ENDPOINT {definition}")
    assert tarn.query("FROM tarn_endpoints()").num_rows == 0


def test_pages_versions_and_the_document(shop):
    shop.sql(
        "CREATE ENDPOINT n (text STRING) WITH (page_rows = 4) "
        "AS SELECT range AS n, $text AS text FROM range(10) ORDER BY n DESC"
    )
    reply, rows = call(shop, "/v1/endpoints/n", text="a&b=c\r\n茶"), []
    shop.sql(f"CREATE OR REPLACE ENDPOINT n AS SELECT 'new' AS n; {BY_DAY}")
    while rows.extend(reply.json()) or "next" in reply.links:
        reply = call(shop, reply.links["next"]["url"])
    assert rows == [{"n": n, "text": "a&b=c\r\n茶"} for n in reversed(range(10))]
    assert call(shop, "/v1/endpoints/n").json() == call(shop, "/v1/endpoints/n/v2").json() == [{"n": "new"}]

    document = call(shop, "/v1/openapi.json").json()
    validate(document)
    assert {"/v1/sql", "/v1/endpoints/n/v1"} < document["paths"].keys()
    assert PATH not in call(shop, "/v1/openapi.json", user=None).json()["paths"]
    own = call(shop, f"{PATH}/openapi.json").json()
    validate(own)
    operation = own["paths"][PATH]["get"]
    assert [it["name"] for it in operation["parameters"] if it["required"]] == ["day"]
    schema = OAS31Validator(operation["responses"]["200"]["content"]["application/json"]["schema"])
    assert schema.is_valid(call(shop, **DAY).json())
    assert not schema.is_valid([{"id": "1"}])

    shop.sql("DROP ENDPOINT n VERSION 2")
    call(shop, "/v1/endpoints/n/v2", 404)
    assert call(shop, "/v1/endpoints/n", text="").headers["Tarn-Version"] == "1"


def test_the_cache_ends_with_a_commit_or_a_changed_view(shop):
    def ask(name="by_day", **params):
        reply = call(shop, f"/v1/endpoints/{name}", **params)
        return reply.headers["Tarn-Cache"], [row["id"] for row in reply.json()]

    shop.sql(f"{BY_DAY}; CREATE ENDPOINT cheap AS FROM shop.cheap; CREATE ENDPOINT timed AS SELECT 1 AS id, now()")
    assert [ask(**DAY), ask(**DAY), ask(day="2026-03-02")] == [("miss", [1]), ("hit", [1]), ("miss", [2])]
    time.sleep(0.1)  # From then on, a request looks only at when the timeline's folder was modified.
    assert [ask(**DAY), ask(**DAY)] == [("hit", [1])] * 2
    shop.tarn(
        "sql", "-c", "UPDATE shop.orders SET day = '2026-03-01' WHERE id = 2; DELETE FROM shop.orders WHERE id = 1"
    )
    assert [ask(**DAY), ask(**DAY)] == [("miss", [2]), ("hit", [2])]
    wait_for(lambda: ask("cheap") == ("hit", []))
    shop.sql("CREATE TABLE other AS SELECT 8 AS id; CREATE OR REPLACE VIEW shop.cheap AS FROM other")
    assert ask("cheap") == ("miss", [8])
    wait_for(lambda: ask("cheap") == ("hit", [8]))
    shop.sql("UPDATE other SET id = 9")
    assert ask("cheap") == ("miss", [9])
    assert [ask("timed")[0] for _ in range(3)] == ["miss"] * 3


def test_a_caller_needs_only_execute_and_keeps_their_rules(shop):
    shop.sql("CREATE ENDPOINT e AS SELECT id, item FROM shop.orders ORDER BY id")
    shop.add_user("ann")
    shop.add_user("bob", "EXECUTE ON ENDPOINT e")
    path = "/v1/endpoints/e"
    call(shop, path, 401, user=None)
    for other in (path, f"{path}/openapi.json", "/v1/endpoints/missing"):
        call(shop, other, 403, user="ann")
    assert call(shop, "/v1/endpoints", user="ann").json() == []
    assert [it["query"] for it in call(shop, "/v1/endpoints", user="bob").json()] == [None]
    ((token, id, _),) = shop.sql("CREATE TOKEN FOR bob")
    assert len(shop.http("GET", path, token=token).json()) == 2
    shop.fails("FROM shop.orders", user="bob")
    shop.fails("CREATE ENDPOINT mine AS FROM shop.orders", user="bob")
    shop.sql(
        "CREATE POLICY p ON shop.orders TO bob USING (id = 1); CREATE MASK m ON shop.orders (item) USING (mask(item))"
    )
    assert len(call(shop, path).json()) == 2
    assert shop.http("GET", path, token=token).json() == [{"id": 1, "item": "xxx"}]
    shop.sql(f"REVOKE TOKEN '{id}'")
    assert shop.http("GET", path, token=token).status_code == 401
    shop.sql("DROP ENDPOINT e; CREATE ENDPOINT e AS SELECT 1")
    call(shop, path, 403, user="bob")


def test_a_rate_limit_is_for_each_user_and_all_is_counted(on_each_catalog):
    server = on_each_catalog
    server.sql("CREATE ENDPOINT e (n INT) WITH (rate = '3/hour') AS SELECT $n AS n")
    server.add_user("ann", "EXECUTE ON ENDPOINT e")
    usage = "SELECT user_name, requests, cache_hits, rate_limited, failed FROM tarn_endpoint_usage()"
    call(server, "/v1/endpoints/e", user="ann", n=1)
    wait_for(lambda: server.sql(usage))
    call(server, "/v1/endpoints/e", user="ann", n=1)
    call(server, "/v1/endpoints/e", 400, user="ann")
    assert 1100 < int(call(server, "/v1/endpoints/e", 429, user="ann", n=1).headers["Retry-After"]) <= 1200
    call(server, "/v1/endpoints/e", n=1)
    wait_for(lambda: server.sql(usage) == [["admin", 1, 0, 0, 0], ["ann", 4, 1, 1, 1]])
    assert len(server.sql(usage, user="ann")) == 1


def test_only_the_tables_that_it_was_made_on_are_lent(shop):
    shop.sql("CREATE TABLE pay AS SELECT 9 AS id; CREATE TABLE n AS SELECT 1 AS id")
    shop.sql("CREATE ENDPOINT v AS FROM shop.cheap; CREATE ENDPOINT n AS FROM n")
    shop.add_user("bo", "EXECUTE ON ENDPOINT v", "EXECUTE ON ENDPOINT n")
    assert [call(shop, f"/v1/endpoints/{name}", user="bo").json()[0]["id"] for name in "vn"] == [1, 1]
    shop.sql("CREATE OR REPLACE VIEW shop.cheap AS FROM pay; DROP TABLE n; CREATE TABLE n AS FROM pay")
    for name in "vn":
        assert "must replace it" in call(shop, f"/v1/endpoints/{name}", 403, "bo").text
    shop.sql("CREATE OR REPLACE ENDPOINT v AS FROM shop.cheap")
    assert call(shop, "/v1/endpoints/v", user="bo").json() == [{"id": 9}]


def test_a_failure_tells_a_caller_nothing_of_the_rows(shop):
    shop.sql("CREATE ENDPOINT e (k INT) AS SELECT id FROM shop.orders WHERE item::INT = $k")
    shop.add_user("bo", "EXECUTE ON ENDPOINT e")
    assert "tea" in call(shop, "/v1/endpoints/e", 400, k=1).text
    assert "tea" not in call(shop, "/v1/endpoints/e", 400, "bo", k=1).text


def test_the_cache_keeps_neither_purged_rows_nor_what_a_timed_rule_decides(shop):
    shop.sql("CREATE ENDPOINT e AS SELECT id FROM shop.orders")
    shop.add_user("bo", "EXECUTE ON ENDPOINT e")
    shop.sql("CREATE POLICY p ON shop.orders USING (day < current_date); DELETE FROM shop.orders WHERE id = 1")
    assert [call(shop, "/v1/endpoints/e", user="bo").headers["Tarn-Cache"] for _ in range(3)] == ["miss"] * 3
    shop.sql("CREATE TABLE c (id INT PRIMARY KEY) TBLPROPERTIES (type = 'cow'); INSERT INTO c VALUES (1), (2)")
    shop.sql("DELETE FROM c WHERE id = 1; CREATE ENDPOINT c AS FROM c")
    wait_for(lambda: call(shop, "/v1/endpoints/c").headers["Tarn-Cache"] == "hit")
    shop.sql("CALL purge_deleted('c')")
    assert call(shop, "/v1/endpoints/c").headers["Tarn-Cache"] == "miss"


@pytest.mark.parametrize("clock", ["localtimestamp", "current_localtime()", "age(TIMESTAMP '2020-01-01')"])
def test_a_query_that_reads_the_local_clock_is_not_cached(tarn, clock):
    assert "It is not cached" in tarn("sql", "-c", f"CREATE ENDPOINT e AS SELECT {clock} AS t").stdout
