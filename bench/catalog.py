"""Search and browsing among 10,000 harvested tables, and a cached endpoint. docs/performance.md has the method."""

import json
import os
import random
import socket
import sqlite3
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import machine
from support.command import Tarn
from support.served import Served

TABLES = int(os.environ.get("TABLES") or 10_000)
COLUMNS = 20
ROUNDS = 20
SECONDS = 10
CONNECTIONS = 4
WORDS = ["order", "call", "invoice", "cell", "plan", "region", "device", "payment", "用户", "通话", "账单", "基站"]
SQL = "/v1/sql?format=jsonl"
REQUESTS = {
    "search, a word in most tables": ("GET", "/v1/search?q=orders&limit=50", None),
    "search, Chinese": ("GET", "/v1/search?q=用户账单&limit=50", None),
    "search, one table": ("GET", "/v1/search?q=_4711&limit=50", None),
    "browse, the last page": ("GET", f"/v1/assets?limit=50&offset={TABLES - 50}", None),
    "browse, as the console": ("POST", SQL, "SELECT *, count(*) OVER () FROM tarn_assets() ORDER BY asset LIMIT 50"),
    "one asset": ("GET", "/v1/assets/default.calls", None),
}


def make_source(path: Path) -> None:
    chance = random.Random(0)

    def name(number: int) -> str:
        return f'"{chance.choice(WORDS)}_{chance.choice(WORDS)}_{number}"'

    tables = (
        f"CREATE TABLE {name(n)} ({', '.join(name(i) + ' TEXT' for i in range(COLUMNS))});" for n in range(TABLES)
    )
    with closing(sqlite3.connect(path)) as source:
        source.executescript(f"BEGIN; {''.join(tables)} COMMIT")


def measure_requests(server: Served, user: str) -> None:
    for label, (method, path, sql) in REQUESTS.items():
        times = []
        for _ in range(ROUNDS):
            began = time.perf_counter()
            reply = server.http(method, path, user=user, json=sql and {"sql": sql})
            times.append((time.perf_counter() - began) * 1000)
            if not reply.ok or len(reply.content) < 100:
                sys.exit(f"error: {label}: {reply.text}")
        print(f"{user}, {label}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms", flush=True)


def call_until(end: float, port: int, request: bytes, body: bytes) -> list[float]:
    """By hand, since Python's HTTP clients cost more than the server does."""
    times: list[float] = []
    while time.perf_counter() < end:
        with socket.create_connection(("127.0.0.1", port)) as connection:
            for _ in range(1000):
                began, reply = time.perf_counter(), b""
                connection.sendall(request)
                while not reply.endswith(body):
                    reply += connection.recv(1 << 16)
                    if not reply.startswith(b"HTTP/1.1 200"):
                        sys.exit(f"error: {reply!r}")
                times.append(time.perf_counter() - began)
    return times


def measure_endpoint(server: Served) -> None:
    server.sql("""CREATE ENDPOINT top (day INT) AS SELECT cell, count(*) AS n FROM calls WHERE day = $day
        GROUP BY cell ORDER BY cell LIMIT 20; GRANT EXECUTE ON ENDPOINT top TO ann""")
    ((token, *_),) = server.sql("CREATE TOKEN FOR ann")
    body = server.http("GET", "/v1/endpoints/top?day=3", token=token).content
    request = f"GET /v1/endpoints/top?day=3 HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n\r\n".encode()
    port, began = int(server.url.rsplit(":", 1)[1]), time.perf_counter()
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        runs = [pool.submit(call_until, began + SECONDS, port, request, body) for _ in range(CONNECTIONS)]
    times = sorted(each for run in runs for each in run.result())
    slow_ms = times[len(times) * 99 // 100] * 1000
    rate = len(times) / (time.perf_counter() - began)
    print(f"a cached endpoint of {len(json.loads(body))} rows: {rate:.0f} a second, 99% in {slow_ms:.1f} ms")


def main() -> None:
    print(machine.describe())
    with tempfile.TemporaryDirectory() as folder:
        command = Tarn(Path(folder))
        make_source(Path(folder) / "dw.db")
        command(
            "sql",
            "-c",
            """ATTACH 'dw.db' AS dw (TYPE sqlite);
            CREATE TABLE calls AS SELECT range % 7 AS day, 'cell-' || range % 500 AS cell FROM range(1000000)""",
        )
        for commit in range(100):
            command("sql", "-c", f"INSERT INTO calls VALUES ({commit}, 'late')")
        for label in ("first", "second"):
            began = time.perf_counter()
            told = command("sql", "-c", "HARVEST").stdout.splitlines()[0]
            print(f"the {label} harvest: {time.perf_counter() - began:.1f} s ({told})")
        with Served(command) as server:
            server.add_user("ann", "SELECT ON DATABASE dw", "SELECT ON calls")
            for user in ("admin", "ann"):
                measure_requests(server, user)
            measure_endpoint(server)


if __name__ == "__main__":
    main()
