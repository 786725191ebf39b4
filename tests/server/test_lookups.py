"""Lookups over HTTP and Flight."""

import json

import pyarrow as pa
import pytest
from pyarrow import flight

from support.served import PASSWORD
from support.servers import wait_for

PATH = "/v1/tables/shop.orders/lookup"


def look_up(server, user="admin", status=200, **body):
    reply = server.http("POST", PATH, user=user, json=body)
    assert reply.status_code == status, reply.text
    return reply.json()


def test_http(shop):
    assert look_up(shop, keys=[2, None, "1", 9], columns=["item"]) == [
        {"item": "茶", "_key_index": 0},
        {"item": "tea", "_key_index": 2},
    ]
    by_day = {"by": ["day"], "keys": ["2026-03-01", "2026-03-02"], "columns": ["id"], "filter": [["fee", "is null"]]}
    assert look_up(shop, **by_day) == [{"id": 2, "_key_index": 1}]
    shop.sql("DELETE FROM shop.orders WHERE id = 2")
    assert look_up(shop, **by_day, fresh=True) == []
    wait_for(lambda: look_up(shop, keys=[2], columns=["item"]) == [], shop.log)
    for bad in (
        {},
        {"keys": ["x"]},
        {"keys": [[1, 2]]},
        {"keys": [1], "columns": ["none"]},
        {"keys": [1], "filter": [1]},
    ):
        assert look_up(shop, status=400, **bad)["error"]["kind"] == "invalid"
    assert shop.sql("SELECT count(*) FROM tarn_audit() WHERE statement LIKE 'LOOK%' AND outcome = 'ok'") == [[1]]

    keys, sink = pa.table({"id": [7, 1]}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, keys.schema) as writer:
        writer.write(keys)
    kind = {"Content-Type": "application/vnd.apache.arrow.stream"}
    reply = shop.http("POST", f"{PATH}?columns=item", data=sink.getvalue().to_pybytes(), headers=kind)
    assert pa.ipc.open_stream(reply.content).read_all().to_pylist() == [{"item": "tea", "_key_index": 1}]
    assert reply.headers["Tarn-Position"].isdigit()


def test_rules_hold_and_follow_changes(shop):
    shop.add_user("ann", "SELECT (id, item) ON shop.orders")
    shop.sql("CREATE POLICY p ON shop.orders USING (fee > 1); CREATE MASK m ON shop.orders (item) USING (mask(item))")
    assert look_up(shop, "ann", keys=[2, 1]) == [{"id": 1, "item": "xxx", "_key_index": 1}]
    assert look_up(shop, "ann", keys=[1], filter=[["item", "=", "tea"]]) == []
    look_up(shop, "ann", 400, keys=[1], filter=[["fee", ">", 0]])
    look_up(shop, "ann", 403, keys=["tea"], by=["item"])
    shop.sql("REVOKE ALL ON shop.orders FROM ann")
    look_up(shop, "ann", 403, keys=[1])


def test_flight(shop):
    shop.add_user("ann", "SELECT ON shop.orders")
    client = flight.connect(shop.flight_url)
    login = flight.FlightCallOptions(headers=[client.authenticate_basic_token("ann", PASSWORD)])
    command = json.dumps({"lookup": "shop.orders", "columns": ["item"], "fresh": True})
    writer, reader = client.do_exchange(flight.FlightDescriptor.for_command(command), login)
    keys = pa.record_batch({"id": [1]})
    writer.begin(keys.schema)

    def ask():
        writer.write_batch(keys)
        rows, position = reader.read_chunk()
        return rows["item"].to_pylist(), position.to_pybytes()

    first = ask()
    shop.sql("UPDATE shop.orders SET item = 'coffee'")
    second = ask()
    assert (first[0], second[0]) == (["tea"], ["coffee"])
    assert first[1] < second[1]
    shop.sql("REVOKE ALL ON shop.orders FROM ann")
    with pytest.raises(flight.FlightUnauthorizedError):
        ask()


def test_rules_are_not_applied_to_earlier_columns_of_the_same_names(shop):
    shop.add_user("ann", "SELECT ON shop.orders")
    assert look_up(shop, keys=[1])[0]["item"] == "tea"
    shop.sql("""ALTER TABLE shop.orders RENAME COLUMN day TO sold; ALTER TABLE shop.orders RENAME COLUMN item TO day;
        CREATE MASK m ON shop.orders (day) USING (NULL)""")
    assert look_up(shop, "ann", keys=[1]) == [{"id": 1, "day": None, "fee": 1.5, "sold": "2026-03-01", "_key_index": 0}]


def test_nothing_lies_under_a_masks_null(server):
    secret = b"hush4711"
    server.sql(f"""
        CREATE TABLE t (id INT PRIMARY KEY, n BIGINT, text STRING, whole STRUCT<n: BIGINT, list: ARRAY<STRING>>);
        INSERT INTO t SELECT 1, n, text, {{n: n, list: [text]}}
        FROM (SELECT {int.from_bytes(secret, "little")} AS n, '{secret.decode()}' AS text)""")
    server.add_user("ann", "SELECT ON t")
    for column in ("n", "text", "whole"):
        server.sql(f"CREATE MASK m_{column} ON t ({column}) USING (CASE WHEN id > 1 THEN {column} END)")
    for user, count in (("admin", 4), ("ann", 0)):
        looked_up = server.http("POST", "/v1/tables/t/lookup?format=arrow", user=user, json={"keys": [1]})
        queried = server.http("POST", "/v1/sql?format=arrow", user=user, json={"sql": "FROM t"})
        for reply in (looked_up, queried):
            assert pa.ipc.open_stream(reply.content).read_all().num_rows == 1
            assert reply.content.count(secret) == count


@pytest.mark.long
def test_both_sides_of_a_replys_limit(server):
    server.sql("CREATE TABLE t AS SELECT range AS id, range // 1000 AS thousand FROM range(1001)")

    def look_up_many(*more):
        body = {"by": ["thousand"], "columns": ["id"], "keys": [0] * 4000 + list(more)}
        return server.http("POST", "/v1/tables/t/lookup?format=arrow", json=body)

    assert pa.ipc.open_stream(look_up_many().content).read_all().num_rows == 4_000_000
    assert "more than 4000000 rows" in look_up_many(1).json()["error"]["message"]


def test_a_huge_number_matches_nothing(server):
    server.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    reply = server.http("POST", "/v1/tables/t/lookup", json={"keys": [1, 1e19]})
    assert reply.json() == [{"id": 1, "_key_index": 0}]
