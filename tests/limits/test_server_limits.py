"""The server's limits from the manual, from both sides. It runs with a small budget, and must end in good order."""

import json

import psycopg
import pytest

from support.served import Served

LIMIT_BYTES = 64 << 10


@pytest.fixture
def server(tarn):
    with Served(tarn, "--memory", "1GB") as running:
        yield running


def test_a_request_and_an_upload(tarn):
    with Served(tarn, "--max-request", "64KB", "--max-upload", "128KB") as server:
        server.sql("CREATE TABLE t (text STRING)")
        for extra, status in ((1, 413), (0, 200)):
            statement = json.dumps({"sql": "SELECT 1"}).ljust(LIMIT_BYTES + extra)
            assert server.http("POST", "/v1/sql", data=statement).status_code == status
            rows = "text\n".ljust(2 * LIMIT_BYTES + extra, "x")
            assert server.http("POST", "/v1/tables/t/rows", data=rows).status_code == status
        assert server.sql("SELECT length(text) FROM t") == [[2 * LIMIT_BYTES - 5]]


def test_the_depth_of_json(server):
    def nested(levels):
        return f"SELECT json_array_length(repeat('[', {levels}) || repeat(']', {levels}))"

    assert server.sql(nested(1000)) == [[1]]
    assert "1000 deep" in server.fails(nested(1001), 400)


def test_prepared_statements(server):
    with server.postgres() as connection:
        results = [connection.pgconn.prepare(b"s%d" % number, b"SELECT 1") for number in range(4097)]
        assert [number for number, result in enumerate(results) if result.error_message] == [4096]
        assert b"4096" in results[-1].error_message
        assert connection.pgconn.exec_prepared(b"s4095", []).get_value(0, 0) == b"1"


@pytest.mark.long
def test_parameters(server):
    def total(count):
        return f"SELECT list_sum([{', '.join(f'${number + 1}' for number in range(count))}])"

    with server.postgres(cursor_factory=psycopg.RawCursor) as connection:
        assert connection.execute(total(65_535), [1] * 65_535).fetchone() == (65_535,)
        assert b"65535" in connection.pgconn.prepare(b"s", total(65_536).encode()).error_message


def test_a_cached_answer(server):
    overhead = len('[\n{"text":""}\n]\n')
    for size, second in (((8 << 20) - overhead, "hit"), ((8 << 20) + 1, "miss")):
        server.sql(f"CREATE OR REPLACE ENDPOINT e () AS SELECT repeat('x', {size}) AS text")
        answers = [server.http("GET", "/v1/endpoints/e").headers["Tarn-Cache"] for _ in range(2)]
        assert answers == ["miss", second]


def test_the_life_of_a_link(tarn):
    ports = ["--http-port", 0, "--pg-port", 0, "--flight-port", 0]
    assert "3600" in tarn.fails("serve", *ports, "--share-link-seconds", 3601, status=2)
    with Served(tarn, "--share-link-seconds", 3600) as server:
        assert server.sql("SELECT 1") == [[1]]
