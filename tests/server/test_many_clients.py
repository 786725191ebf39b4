"""64 clients at once, over all three protocols. TARN_TEST_SECONDS sets for how long."""

import itertools
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from support.served import Served

CLIENTS = 64
TABLES = 4
SECONDS = float(os.environ.get("TARN_TEST_SECONDS", 15))


@contextmanager
def connect(server, number):
    if number % 3 == 0:
        yield lambda statement: [tuple(row) for row in server.sql(statement)]
        return
    with server.postgres() if number % 3 == 1 else server.flight() as connection, connection.cursor() as cursor:

        def run(statement):
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else []

        yield run


def work(server, number, end):
    """Adds rows of its own, and adds to a counter that others add to. Returns how many of each."""
    table = f"t{number % TABLES}"
    with connect(server, number) as run:
        for step in itertools.count(1):
            run(f"INSERT INTO {table} VALUES ({number}, {step}, 1)")
            if step % 4 == 1:
                run(f"UPDATE {table} SET n = n + 1 WHERE client = -1")
            assert run(f"SELECT count(*), max(step) FROM {table} WHERE client = {number}") == [(step, step)]
            if time.monotonic() > end:
                return step, (step + 3) // 4


def test_no_error_no_lost_write_and_flat_memory(tarn):
    with Served(tarn, "--memory", "2GB") as server, ThreadPoolExecutor(CLIENTS) as pool:
        for table in range(TABLES):
            server.sql(f"""CREATE TABLE t{table} (client INT, step INT, n INT, PRIMARY KEY (client, step));
                INSERT INTO t{table} VALUES (-1, 0, 0)""")
        end = time.monotonic() + SECONDS
        clients = [pool.submit(work, server, number, end) for number in range(CLIENTS)]
        memory = []
        while time.monotonic() < end:
            memory.append(server.metric("tarn_memory_bytes") / 2**20)
            time.sleep(SECONDS / 200)
        counts = [client.result() for client in clients]
        server.kill()
        server.start()
        for table in range(TABLES):
            found = server.sql(f"SELECT count(*) - 1, sum(n) FILTER (client = -1) FROM t{table}")
            assert found == [[sum(column) for column in zip(*counts[table::TABLES], strict=True)]]
    fifths = [round(statistics.median(memory[len(memory) * i // 5 : len(memory) * (i + 1) // 5])) for i in range(5)]
    print(f"{sum(map(sum, counts))} commits; memory in MB, by fifth of the run: {fifths}")
    # A short run is still filling its caches.
    assert fifths[4] < (1.15 * fifths[2] if SECONDS >= 300 else 2048)
