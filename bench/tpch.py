"""TPC-H's 22 queries on keyed tarn tables, against DuckDB on the Parquet files that those were loaded from."""

import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

import systems
from steps import COMPACTS, Outcome
from systems import Runner, SystemFailed
from workload import Rows, as_text, cache_folder, connect

GENERATOR = "tpchgen-cli==4.0.0"
QUERIES = systems.BENCH.parent / "build/duckdb/source/extension/tpch/dbgen/queries"
RUNS = 2
PLAIN = "TPC-H"
WITH_LOGS = "TPC-H with logs"
KEYS = {
    "lineitem": ["l_orderkey", "l_linenumber"],
    "orders": ["o_orderkey"],
    "partsupp": ["ps_partkey", "ps_suppkey"],
    "part": ["p_partkey"],
    "customer": ["c_custkey"],
    "supplier": ["s_suppkey"],
    "nation": ["n_nationkey"],
    "region": ["r_regionkey"],
}
# One row in a hundred of each, all over the table, gets a higher price.
PRICES = {"lineitem": "l_extendedprice", "orders": "o_totalprice"}

type Ask = Callable[[str], tuple[float, Rows]]


def is_changed(table: str) -> str:
    return f"hash({', '.join(KEYS[table])}) % 100 = 0"


def repriced(folder: Path, table: str) -> str:
    price = PRICES[table]
    file = str(folder / f"{table}.parquet").replace("'", "''")
    return (
        f"SELECT * REPLACE (CAST({price} + if({is_changed(table)}, 1, 0) AS DECIMAL(15, 2)) AS {price}) FROM '{file}'"
    )


def generate(scale: float) -> Path:
    folder = cache_folder() / f"tpch-{scale:g}"
    if not (folder / ".complete").exists():
        print(f"preparing TPC-H at scale {scale:g}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        command = systems.python_with((GENERATOR,)).with_name("tpchgen-cli")
        flags = [f"--scale-factor={scale:g}", "--compression=ZSTD(1)", f"--output-dir={folder}"]
        subprocess.run([command, "parquet", *flags], check=True, stdout=sys.stderr)
        with connect() as database:
            for table in PRICES:
                changes = database.sql(f"{repriced(folder, table)} WHERE {is_changed(table)}")
                changes.write_parquet(str(folder / f"{table}-changes.parquet"))
        (folder / ".complete").touch()
    return folder


def is_same_cell(found: str, right: str) -> bool:
    """Averages and ratios are doubles, whose last digits depend on the order of the rows."""
    return found == right or (
        all(text.replace(".", "", 1).isdecimal() and len(text.partition(".")[2]) > 6 for text in (found, right))
        and math.isclose(float(found), float(right), rel_tol=1e-9)
    )


def check(name: str, found: Rows, right: Rows) -> None:
    if len(found) != len(right):
        raise SystemFailed(f"TPC-H {name} gave {len(found)} rows, not {len(right)}")
    for ours, theirs in zip(found, right, strict=True):
        if not all(is_same_cell(*cells) for cells in zip(ours, theirs, strict=True)):
            raise SystemFailed(f"wrong answer to TPC-H {name}: {ours}, not {theirs}")


def ask_duckdb(database: duckdb.DuckDBPyConnection, sql: str) -> tuple[float, Rows]:
    start = time.perf_counter()
    rows = database.execute(sql).fetchall()
    return time.perf_counter() - start, as_text(rows)


def ask_tarn(runner: Runner, sql: str) -> tuple[float, Rows]:
    return runner.send({"action": "query", "sql": sql})


def best_of(ask: Ask, sql: str) -> tuple[float, Rows]:
    return min(ask(sql) for _ in range(RUNS))


def measure(scale: float, tarn: Outcome, parquet: Outcome) -> None:
    folder = generate(scale)
    queries = {file.stem: file.read_text() for file in sorted(QUERIES.glob("q*.sql"))}
    if len(queries) != 22:
        raise SystemFailed(f"{QUERIES} does not hold the 22 queries; run `make setup`")
    with systems.scratch_folder() as lake, systems.start(systems.TARN, lake) as runner, connect() as database:
        database.execute("SET parquet_metadata_cache = true")
        for table, key in KEYS.items():
            file = str(folder / f"{table}.parquet")
            database.read_parquet(file).create_view(table)
            options = {"key": key, "settings": {COMPACTS: "false"}}
            runner.send({"action": "load", "table": table, "file": file, "options": options})
        os.sync()
        # The two take turns, so that the machine's slow spells fall on both.
        for name, sql in queries.items():
            seconds, right = best_of(partial(ask_duckdb, database), sql)
            parquet.runs[f"{PLAIN}: {name}"] = [seconds]
            seconds, found = best_of(partial(ask_tarn, runner), sql)
            tarn.runs[f"{PLAIN}: {name}"] = [seconds]
            check(name, found, right)
        for table in PRICES:
            runner.send({"action": "upsert", "table": table, "file": str(folder / f"{table}-changes.parquet")})
            database.execute(f"CREATE OR REPLACE VIEW {table} AS {repriced(folder, table)}")
        for name, sql in queries.items():
            seconds, found = best_of(partial(ask_tarn, runner), sql)
            tarn.runs[f"{WITH_LOGS}: {name}"] = [seconds]
            check(name, found, ask_duckdb(database, sql)[1])
    for outcome, step in ((parquet, PLAIN), (tarn, PLAIN), (tarn, WITH_LOGS)):
        outcome.note(step, [sum(outcome.runs[f"{step}: {name}"][0] for name in queries)])
