"""TLS, the server's limits, and how it stops."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import adbc_driver_manager as adbc
import psycopg
import pyarrow as pa
import pytest
import requests

from support.served import FOREVER, Served
from support.servers import make_certificate, wait_for

ENDLESS_ROWS = "SELECT range, repeat('x', 100) FROM range(10000000000000)"


def test_tls_on_all_three(tarn):
    certificate, key = tarn.folder / "certificate.pem", tarn.folder / "key.pem"
    make_certificate(certificate, key)
    with Served(tarn, "--tls-cert", certificate, "--tls-key", key, certificate=certificate) as server:
        assert server.url.startswith("https:")
        assert len(server.sql("FROM range(100000)")) == 100_000
        with server.postgres() as connection, server.flight() as flight, flight.cursor() as cursor:
            cursor.execute("FROM range(100000)")
            assert connection.pgconn.ssl_in_use
            assert cursor.fetchall() == connection.execute("FROM range(100000)").fetchall()
        with pytest.raises(psycopg.OperationalError, match="requires TLS"):
            server.postgres(sslmode="disable")
        server.url, server.flight_url, server.certificate = (
            server.url.replace("https", "http"),
            server.flight_url.replace("+tls", ""),
            None,
        )
        with pytest.raises(requests.ConnectionError):
            server.sql("SELECT 1")
        with pytest.raises(adbc.Error):
            server.flight()
    assert "key.pem cannot be used for TLS" in tarn.fails("serve", "--tls-cert", key, "--tls-key", key)


def test_it_does_not_start_unsafely_or_on_a_taken_port(tarn, server):
    assert "--no-tls" in tarn.fails("serve", "--host", "0.0.0.0")
    taken = {"pg": server.pg_port, "http": server.url.rsplit(":", 1)[1], "flight": server.flight_url.rsplit(":", 1)[1]}
    for name in taken:
        ports = [f"--{other}-port={port if other == name else 0}" for other, port in taken.items()]
        assert f"--{name}-port" in tarn.fails("serve", *ports)


def test_sizes(tarn):
    fits, large = (f"SELECT length('{'x' * size}')" for size in (60_000, 70_000))
    with Served(tarn, "--max-request", "64KB", "--max-upload", "256KB") as server:
        server.sql("CREATE TABLE t (text STRING)")
        assert server.sql(fits) == [[60_000]]
        assert "limit of 65536 bytes" in server.fails(large, 413)
        for data in (b"text\n" + b"x\n" * 200_000, iter([b"text\n", *[b"x\n" * 1000] * 200])):
            assert server.http("POST", "/v1/tables/t/rows", data=data).status_code == 413
        with server.postgres() as connection:
            assert connection.execute(fits).fetchall() == [(60_000,)]

            def copy_too_much():
                with connection.cursor().copy("COPY t FROM STDIN") as copy:
                    for _ in range(100):
                        copy.write(b"x\n" * 5000)

            with pytest.raises(psycopg.Error, match="limit of 262144 bytes"):
                copy_too_much()
            with pytest.raises(psycopg.Error, match="limit of 65536 bytes"):
                connection.execute(large)
        with server.flight() as connection, connection.cursor() as cursor:
            with pytest.raises(adbc.Error, match="larger than max"):
                cursor.execute(large)
            with pytest.raises(adbc.Error, match="limit of 262144 bytes"):
                cursor.adbc_ingest(
                    "t", pa.Table.from_batches([pa.record_batch({"text": ["x"] * 5000})] * 20), mode="append"
                )
        assert server.sql("SELECT count(*) FROM t") == [[0]]


def test_connections(tarn):
    with Served(tarn, "--max-connections", 2) as server:
        with ExitStack() as stack:
            for _ in range(2):
                stack.enter_context(server.postgres())
                stack.enter_context(socket.create_connection(("127.0.0.1", int(server.url.rsplit(":", 1)[1]))))
            with pytest.raises(psycopg.OperationalError, match="too many connections"):
                server.postgres()
            assert "too many connections" in server.fails("SELECT 1", 429)
        wait_for(
            lambda: server.http("GET", "/healthz").ok and server.metric("tarn_connections", protocol="postgres") == 0
        )
        server.postgres().close()


def test_query_time(tarn):
    with Served(tarn, "--query-timeout", 1) as server, server.flight() as connection, connection.cursor() as cursor:
        assert "time limit of 1 s" in server.fails(FOREVER, 504)
        with pytest.raises(adbc.Error, match="time limit of 1 s"):
            cursor.execute(FOREVER)


def test_one_users_appetite_for_memory_fails_only_them(tarn):
    with Served(tarn, "--memory", "512MB") as server, server.postgres() as other:
        assert "memory" in server.fails("SELECT len(list(md5(range::VARCHAR))) FROM range(1000000000)", 503).lower()
        assert other.execute("SELECT count(*) FROM (SELECT DISTINCT range FROM range(20000000))").fetchall() == [
            (20_000_000,)
        ]


def test_readers_that_stall_hold_their_queries_back_and_end_them_by_leaving(server):
    before = server.metric("tarn_memory_bytes")
    with ExitStack() as stack:
        reply = stack.enter_context(server.http("POST", "/v1/sql", json={"sql": ENDLESS_ROWS}, stream=True))
        assert reply.raw.read(100)
        connection = server.postgres()
        stack.callback(connection.close)
        connection.pgconn.send_query(ENDLESS_ROWS.encode())
        cursor = stack.enter_context(stack.enter_context(server.flight()).cursor())
        cursor.execute(ENDLESS_ROWS)
        assert cursor.fetchone()[0] == 0
        server.wait_until_running(3)
        for _ in range(20):
            assert server.sql("SELECT count(*) FROM range(10000000) WHERE hash(range) = 1") == [[0]]
        assert server.metric("tarn_memory_bytes") < before + 400e6
    server.wait_until_running(0)


def test_a_stop_lets_running_statements_end(tarn):
    with Served(tarn, "--shutdown-grace", 5) as server, ThreadPoolExecutor() as pool:
        server.sql("CREATE TABLE t (id INT)")
        idle, writer, endless = (server.postgres() for _ in range(3))
        rows = server.http("POST", "/v1/sql?format=csv", json={"sql": "FROM range(3000000)"}, stream=True)
        written = pool.submit(
            writer.execute, "INSERT INTO t SELECT 1 FROM range(1) WHERE sleep_ms(range + 1500) IS NULL"
        )
        running = pool.submit(endless.execute, FOREVER)
        server.wait_until_running(3)
        server.process.terminate()
        wait_for(lambda: server.http("GET", "/healthz").status_code == 503)
        assert rows.text.endswith("\n2999999\n")
        assert written.result().rowcount == 1
        assert "shutting down" in str(running.exception())
        with pytest.raises(psycopg.OperationalError):
            idle.execute("SELECT 1")
        server.process.wait()
    assert tarn.query("FROM t").num_rows == 1


def test_deep_json_is_refused(server):
    deep = "(repeat('[', 200000) || repeat(']', 200000))"
    for call in ("json_structure({0})", "json_contains({0}, {0})", "json_merge_patch({0}, {0})", "from_json('1', {0})"):
        assert "1000 deep" in server.fails("SELECT " + call.format(deep), 400)
    for value in (
        "{}::JSON",
        "[{}::JSON]",
        "[[{}::JSON]]",
        "{{'a': {}::JSON}}",
        "MAP {{'a': {}::JSON}}",
        "array_value({}::JSON)",
    ):
        assert "VARIANT" in server.fails(f"SELECT ({value.format(deep)})::VARIANT")
    shallow = """SELECT json_type('["' || repeat('[', 5000) || '"]'), from_json('[1]', '["INT"]')"""
    assert server.sql(shallow) == [["ARRAY", [1]]]
