"""The routes under /v1."""

import gzip
import io
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import requests
from openapi_schema_validator import OAS31Validator
from openapi_spec_validator import validate

from support.servers import wait_for

ROWS = "/v1/tables/shop.orders/rows"
CHANGES = "/v1/tables/shop.orders/changes"
LATE_FAILURE = "SELECT CASE WHEN range < 5000000 THEN range ELSE error('late') END FROM range(6000000)"


def test_sql_in_each_format(shop):
    def ask(**options):
        query = {"sql": "SELECT id, $text AS text, fee FROM orders WHERE id = $id", "database": "shop"}
        return shop.http("POST", "/v1/sql", json=query | {"params": {"id": 1, "text": '=1,"x"'}}, **options)

    reply = ask().json()
    assert reply["columns"][2] == {"name": "fee", "type": "DECIMAL(12,4)"}
    assert reply["rows"] == [[1, '=1,"x"', 1.5]]
    assert ask(params={"format": "jsonl"}).json() == {"id": 1, "text": '=1,"x"', "fee": 1.5}
    assert (
        ask(headers={"Accept": "text/csv"}, params={"escape_formulas": "true"}).text
        == 'id,text,fee\n1,"\'=1,""x""",1.5000\n'
    )
    assert pa.ipc.open_stream(ask(params={"format": "arrow"}).content).read_all()["id"].to_pylist() == [1]
    written = shop.http(
        "POST", "/v1/sql", data=json.dumps({"sql": "DELETE FROM shop.orders WHERE id = ?", "params": [2]})
    )
    assert written.json()["written"]["deleted"] == 1


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("SELECT 1", 400, "JSON object"),
        ('{"sql": 1}', 400, "as a string"),
        ('{"sql": " ; "}', 400, "no statement"),
        ('{"sql": "SELEC"}', 400, "syntax error"),
        ('{"sql": "FROM missing"}', 404, "missing"),
        ('{"sql": "SELECT ?", "params": 1}', 400, "array or an object"),
        ('{"sql": "BEGIN; DELETE FROM shop.orders"}', 400, "rolled back"),
        pytest.param("[" * 100_000, 400, "nests deeper", id="deep"),
    ],
)
def test_bad_requests(shop, body, status, message):
    reply = shop.http("POST", "/v1/sql", data=body)
    assert (reply.status_code, message in reply.json()["error"]["message"]) == (status, True)
    assert shop.sql("SELECT count(*) FROM shop.orders") == [[2]]


def test_an_answer_that_fails_late_does_not_look_whole(server):
    assert "late" in server.http("POST", "/v1/sql", json={"sql": LATE_FAILURE}).json()["error"]["message"]
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        server.http("POST", "/v1/sql?format=arrow", json={"sql": LATE_FAILURE})


def test_uploads(shop):
    parquet = io.BytesIO()
    pq.write_table(pa.table({"id": [3]}), parquet)
    header = "id;item;fee;day\r\n"
    assert (
        shop.http(
            "POST",
            ROWS,
            data=gzip.compress(f"{header}2;绿茶;2,5;2026-03-02\r\n".encode("gbk")),
            params={"encoding": "gbk"},
        ).json()["updated"]
        == 1
    )
    assert (
        shop.http("POST", ROWS, json=[{"id": key, "item": "x", "fee": 1, "day": None} for key in (3, 4)]).json()[
            "inserted"
        ]
        == 2
    )
    assert shop.http("POST", ROWS + "?op=delete", files={"file": parquet.getvalue()}).json()["deleted"] == 1
    refused = shop.http("POST", ROWS, data=f"{header}5;a;1;2026-03-02\nx;b;1;2026-03-02\n")
    assert refused.status_code == 400
    assert re.match(r"the upload.*3.*column id", refused.json()["error"]["message"])
    assert shop.sql("SELECT id, item FROM shop.orders ORDER BY id") == [[1, "tea"], [2, "绿茶"], [4, "x"]]
    assert shop.http("POST", "/v1/tables/new/rows?key=k", data=iter([b"k,v\n1,a\n", b"1,b\n"])).json()["created"]
    assert shop.sql("FROM new") == [[1, "b"]]


def test_an_upload_that_breaks_off_writes_nothing(shop):
    login = shop.http("GET", "/v1/tables").request.headers["Authorization"]
    with socket.create_connection(("127.0.0.1", int(shop.url.rsplit(":", 1)[1]))) as connection:
        connection.sendall(
            f"POST {ROWS}?op=delete HTTP/1.1\r\nAuthorization: {login}\r\nContent-Length: 99\r\n\r\nid\n1\n".encode()
        )
        connection.shutdown(socket.SHUT_WR)
        assert b" 200 " not in connection.recv(1000)
    assert shop.sql("SELECT count(*) FROM shop.orders") == [[2]]


def test_the_change_feed(shop):
    first = shop.http("GET", CHANGES)
    assert [json.loads(line)["op"] for line in first.text.splitlines()] == ["i", "i"]
    since = first.headers["Tarn-Position"]
    nothing = shop.http("GET", CHANGES, params={"since": since})
    assert (nothing.text, nothing.headers["Tarn-Position"]) == ("", since)
    with ThreadPoolExecutor() as pool:
        ended = shop.metric("tarn_statements_total")
        waiting = pool.submit(shop.http, "GET", CHANGES, params={"since": since, "wait": 60})
        wait_for(lambda: shop.metric("tarn_statements_total") > ended)
        shop.sql("DELETE FROM shop.orders WHERE id = 1")
        change = waiting.result().json()
    assert (change["op"], change["before"]["item"], change["after"]) == ("d", "tea", None)
    shop.sql("CREATE TABLE empty (id INT)")
    assert shop.http("GET", "/v1/tables/empty/changes?since=latest").headers["Tarn-Position"] == "earliest"


def test_every_route_answers_as_the_document_says(shop):
    document = shop.http("GET", "/v1/openapi.json", user=None).json()
    validate(document)
    shop.sql("HARVEST; CREATE ENDPOINT e AS SELECT 1")
    job = shop.http("POST", "/v1/jobs", json={"table": "shop.orders"}).json()["id"]
    bodies = {
        "runSql": {"sql": "DELETE FROM shop.orders WHERE id = 2"},
        "uploadRows": [{"id": 3, "item": "x", "fee": 1, "day": None}],
        "describeAsset": {"owner": "sales", "tags": ["core"]},
        "lookUp": {"keys": [1]},
        "commitParts": {"job": "j", "parts": []},
        "moveConsumer": {"name": "c", "position": "latest"},
        "submitJob": {"table": "shop.orders", "full": True},
    }
    for pattern, methods in document["paths"].items():
        for method, operation in methods.items():
            path = pattern.format(table="shop.orders", asset="shop.orders", id=job)
            request = {"json": bodies.get(operation["operationId"]), "params": {"format": "json"}}
            if operation["operationId"] == "addPart":
                rows = shop.http("POST", "/v1/sql?format=arrow", json={"sql": "FROM shop.orders"}).content
                request = {"data": rows, "params": {"source": "s", "offset": 0}}
            assert (shop.http(method, path, user=None, **request).status_code == 200) == (
                operation.get("security") == []
            )
            reply = shop.http(method, path, **request)
            # The job may have ended by now.
            assert reply.ok or operation["operationId"] == "cancelJob", reply.text
            promised = operation["responses"].get(str(reply.status_code), document["components"]["responses"]["Error"])
            if schema := promised["content"][reply.headers["Content-Type"].split(";")[0]].get("schema"):
                OAS31Validator(schema | {"components": document["components"]}).validate(reply.json())
    assert shop.http("PUT", "/v1/sql").headers["Allow"] == "POST"
    assert shop.http("GET", "/v2").status_code == 404
    assert shop.http("GET", "/v1/tables/missing").status_code == 404
    assert shop.metric("tarn_statements_total", protocol="http", outcome="ok") > 10


def test_another_sites_page_cannot_borrow_a_browsers_login(server):
    assert "another site" in server.fails("SELECT 1", headers={"Origin": "https://other.example"})
    assert server.sql("SELECT 1", headers={"Origin": server.url}) == [[1]]


def test_a_read_only_script_cannot_leave_its_transaction(shop):
    def run(script):
        return shop.http("POST", "/v1/sql", json={"sql": script, "read_only": True})

    assert run("COMMIT; DELETE FROM shop.orders; SELECT 1").status_code >= 400
    for statement in ("MAINTAIN TABLE shop.orders", "CANCEL JOB 'a'", "CREATE USER ann"):
        assert "read-only" in run(statement).json()["error"]["message"]
    assert run("BEGIN; SELECT 1; COMMIT; SELECT count(*) FROM shop.orders").json()["rows"] == [[2]]
