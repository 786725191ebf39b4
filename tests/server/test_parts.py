"""Rows that are sent ahead and committed once, and the other routes for streaming clients."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest


def send(server, source, offset, ids, status=200, job="j", **login):
    rows, sink = pa.table({"id": ids}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as stream:
        stream.write(rows)
    where = {"job": job, "source": source, "offset": offset}
    reply = server.http("POST", "/v1/tables/t/parts", params=where, data=sink.getvalue().to_pybytes(), **login)
    assert reply.status_code == status, reply.text
    return reply.json().get("id")


def commit(server, parts, status=200, job="j", **login):
    reply = server.http("POST", "/v1/tables/t/commits", json={"job": job, "parts": parts}, **login)
    assert reply.status_code == status, reply.text
    return reply.json()


def test_parts_are_committed_together_and_once(server):
    server.sql("CREATE TABLE t (id INT)")
    send(server, "a", 0, [99])
    parts = [send(server, "a", 0, [1]), send(server, "b", 7, [2]), send(server, "a", 1, [3])]
    assert server.sql("FROM t") == []
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: commit(server, parts), range(4)))
    assert sorted(result["already_applied"] for result in results) == [False, True, True, True]
    assert commit(server, [*parts, send(server, "a", 2, [4])])["inserted"] == 1
    assert list((server.tarn.folder / "lake/default/t/.hoodie/.tarn/parts").iterdir()) == []
    assert "is at offset 3" in commit(server, [send(server, "a", 5, [5])], 409)["error"]["message"]
    assert server.sql("FROM t ORDER BY 1") == [[1], [2], [3], [4]]


def test_a_job_leaves_anothers_parts_alone(server):
    server.sql("CREATE TABLE t (id INT)")
    others = send(server, "a", 0, [2], job="from a savepoint")
    commit(server, [send(server, "a", 0, [1])])
    assert commit(server, [others], job="from a savepoint")["inserted"] == 1


def test_a_part_needs_the_right_to_insert_and_is_its_senders_alone(server):
    server.sql("CREATE TABLE t (id INT)")
    server.add_user("ann", "INSERT ON t")
    server.add_user("bob", "SELECT ON t")
    send(server, "a", 0, [1], 403, user="bob")
    send(server, "../a", 0, [1], 400)
    send(server, "a", -1, [1], 400)
    send(server, "a", 0, ["one"], 400)
    assert server.http("POST", "/v1/tables/t/parts?source=a&offset=0", data=b"not Arrow").status_code == 400
    part = send(server, "a", 0, [1])
    commit(server, [part], 403, user="bob")
    commit(server, [part], 404, user="ann")
    commit(server, ["../../hoodie.properties"], 400)
    assert commit(server, [part])["inserted"] == 1


@pytest.mark.parametrize("user", ["admin", "ann"])
def test_changed_keys_are_named_only_to_those_who_see_every_row(server, user):
    server.sql("CREATE TABLE t (id INT PRIMARY KEY, cell STRING); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    server.add_user("ann", "SELECT ON t")
    server.sql("CREATE POLICY p ON t TO ann USING (id = 3)")

    def changed(version):
        reply = server.http("GET", f"/v1/tables/t/lookup/changes?by=cell&wait=30&version={version}", user=user)
        return reply.headers["Tarn-Version"], (reply.headers["Tarn-Changed"], [row["cell"] for row in reply.json()])

    version, answer = changed("")
    assert answer == ("any", [])
    idle = server.http("GET", f"/v1/tables/t/lookup/changes?by=cell&wait=1&version={version}", user=user)
    assert idle.headers["Tarn-Version"] == version
    server.sql("BEGIN; UPDATE t SET cell = 'z' WHERE id = 1; DELETE FROM t WHERE id = 2; COMMIT")
    assert changed(version)[1] == (("these", ["a", "b", "z"]) if user == "admin" else ("any", []))


def test_a_position_of_another_table_is_refused(server):
    server.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1)")
    position = server.http("GET", "/v1/tables/t/position").json()["position"]
    assert server.http("GET", f"/v1/tables/t/position?after={position}").json()["position"] == position
    server.sql("DROP TABLE t; CREATE TABLE t (id INT); INSERT INTO t VALUES (1)")
    assert server.http("GET", f"/v1/tables/t/position?after={position}").status_code == 404
