"""A large result over Flight SQL, against the same query in process. docs/performance.md has the method."""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

import machine
import tarn
from support.command import Tarn
from support.served import Served
from systems import BINARY

ROWS = int(os.environ.get("ROWS") or 10_000_000)
ROUNDS = 5
TABLE = f"""CREATE TABLE t TBLPROPERTIES (primaryKey = 'id') AS SELECT range AS id,
    (hash(range) % 10000000000)::VARCHAR AS caller, 'cell-' || hash(range, 1) % 5000 AS cell,
    (hash(range, 2) % 3600)::INT AS seconds, (hash(range, 3) % 100000 / 100)::DECIMAL(12,4) AS fee,
    to_timestamp(1772330400 + range // 100) AS started, ['open', 'rated'][1 + range % 2] AS status FROM range({ROWS})"""


def seconds_to_read(start: Callable[[], Any]) -> float:
    began = time.perf_counter()
    rows = sum(batch.num_rows for batch in start())
    if rows != ROWS:
        sys.exit(f"error: {rows} rows came, and not {ROWS}")
    return time.perf_counter() - began


def main() -> None:
    print(machine.describe())
    with tempfile.TemporaryDirectory(dir=BINARY.parents[2]) as folder:
        command = Tarn(Path(folder))
        lake = tarn.connect(str(command.lake))
        lake.sql(TABLE)
        with Served(command) as server, server.flight() as connection, connection.cursor() as cursor:

            def over_flight() -> Any:
                cursor.execute("FROM t")
                return cursor.fetch_record_batch()

            ways = [lambda: pa.RecordBatchReader.from_stream(lake.sql("FROM t")), over_flight]
            rounds = [[seconds_to_read(way) for way in ways] for _ in range(ROUNDS + 1)][1:]
    local, served = (ROWS / statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"in process: {local:,.0f} rows a second; Flight SQL: {served:,.0f}; {served / local:.2f}x")


if __name__ == "__main__":
    main()
