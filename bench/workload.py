"""The call records that every system loads, the questions that it is asked, and the right answers."""

import hashlib
import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

type Rows = list[list[str]]

BASE = "base"
ONE_PERCENT = [f"one_percent_{i}" for i in range(10)]
TEN_PERCENT = "ten_percent"
HUNDRED_ROWS = [f"hundred_rows_{i}" for i in range(100)]

# Both are prime. Stepping by the first visits distinct keys all over the table; the second moves each batch's start.
STRIDE = 7919
BATCH_OFFSET = 104729

# A call's identity is its number. Only what derives from `rating` changes from one version to the next.
DRAWS = {"origin": "'a' || number", "target": "'b' || number", "rating": "'c' || number || '/' || version"}
COLUMNS = {
    "call_id": "md5(CAST(number AS VARCHAR))",
    "ver": "CAST(version AS BIGINT)",
    "caller": "printf('13%09d', origin % 5_000_000)",
    "callee": "printf('15%09d', target % 50_000_000)",
    "started": "to_timestamp(epoch(DATE '2026-03-01') + 86400 * (number % 10) + origin % 86400)",
    "seconds": "CAST(target % 3600 AS INTEGER)",
    "bytes": "rating % 1_000_000_000",
    "fee": "CAST(0.0001 * (rating % 500_000) AS DECIMAL(12, 4))",
    "cell": "CAST(origin % 20_000 AS INTEGER)",
    "kind": "list_value('voice', 'sms', 'data', 'mms', 'roam')[1 + target % 5]",
    "status": "list_value('new', 'rated', 'billed', 'void')[1 + rating % 4]",
    "day": "printf('2026-03-%02d', 1 + number % 10)",
}


@dataclass(frozen=True)
class Question:
    """SQL that DuckDB and Spark read alike. `columns` and `key` repeat it for a reader that takes no SQL."""

    template: str
    columns: tuple[str, ...]
    key: str | None = None

    def sql(self, table: str) -> str:
        return self.template.format(table=table)


SCAN = Question(
    "SELECT kind, count(*), sum(fee), sum(bytes) FROM {table} GROUP BY kind ORDER BY kind", ("kind", "fee", "bytes")
)

# Never timed. It touches every column, so a lost, doubled or stale row shows.
AUDIT = Question(
    """SELECT day, kind, status, count(*), min(call_id), max(call_id), sum(ver), sum(fee), sum(bytes), sum(seconds),
              sum(cell), sum(CAST(caller AS BIGINT)), sum(CAST(callee AS BIGINT)), sum(second(started))
       FROM {table} GROUP BY day, kind, status ORDER BY day, kind, status""",
    tuple(COLUMNS),
)


def point(number: int) -> Question:
    key = hashlib.md5(str(number).encode(), usedforsecurity=False).hexdigest()
    return Question(f"SELECT call_id, ver, fee FROM {{table}} WHERE call_id = '{key}'", ("call_id", "ver", "fee"), key)


def cache_folder() -> Path:
    return Path(os.environ.get("TARN_CACHE") or Path.home() / ".cache/tarn").absolute() / "bench"


def connect() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    return database.execute("SET enable_progress_bar = false")


def as_text(rows: Sequence[Sequence[object]]) -> Rows:
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


def check_size(rows: int) -> None:
    if rows < 10_000 or math.gcd(rows, STRIDE * BATCH_OFFSET) != 1:
        raise ValueError(f"ROWS must be 10000 or more, and no multiple of {STRIDE} or {BATCH_OFFSET}")


class Workload:
    """Makes its files and answers on first use, and keeps them in the cache."""

    def __init__(self, cache: Path, rows: int) -> None:
        self.rows = rows
        recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
        self.folder = cache / f"calls-{rows}-{recipe}"
        self.folder.mkdir(parents=True, exist_ok=True)

    def file(self, batch: str) -> Path:
        return self.folder / f"{batch}.parquet"

    def generate(self) -> None:
        sizes = dict.fromkeys(ONE_PERCENT, self.rows // 100)
        self.generate_batches(sizes | {TEN_PERCENT: self.rows // 10} | dict.fromkeys(HUNDRED_ROWS, 100))

    def generate_one_percent(self, count: int) -> list[str]:
        """The 1% batches, and more of their kind."""
        batches = [f"one_percent_{i}" for i in range(count)]
        self.generate_batches(dict.fromkeys(batches, self.rows // 100))
        return batches

    def generate_batches(self, sizes: dict[str, int]) -> None:
        """The base, and batches of these sizes. A name must always have the same place and size."""
        self._write(BASE, f"SELECT range AS number, 0 AS version FROM range({self.rows})")
        unused_number = self.rows
        for version, (batch, size) in enumerate(sizes.items(), start=1):
            updates = size * 4 // 5
            # A small batch needs a longer stride to reach across a large table.
            stride = STRIDE * BATCH_OFFSET if STRIDE * updates < self.rows else STRIDE
            number = f"""CASE WHEN range < {updates} THEN ({stride} * range + {BATCH_OFFSET * version}) % {self.rows}
                         ELSE {unused_number - updates} + range END"""
            self._write(batch, f"SELECT {number} AS number, {version} AS version FROM range({size})")
            unused_number += size

    def points(self) -> list[Question]:
        """A different key for each run: two that batches update, and three from across the table."""
        updated = [BATCH_OFFSET * version % self.rows for version in (1, 2)]
        return [point(number) for number in (*updated, 1, self.rows // 2 + 3, self.rows - 4)]

    def expected(self, question: Question, batches: Sequence[str]) -> Rows:
        """The answer over each key's highest version, worked out from the input files alone."""
        name = hashlib.sha256(repr((question, list(batches))).encode()).hexdigest()[:16]
        stored = self.folder / f"answer-{name}.json"
        if not stored.exists():
            with connect() as database:
                database.read_parquet([str(self.file(batch)) for batch in batches]).create_view("versions")
                latest = """(SELECT * FROM versions old WHERE NOT EXISTS
                    (FROM versions new WHERE new.ver > 0 AND new.call_id = old.call_id AND new.ver > old.ver))"""
                rows = as_text(database.execute(question.sql(latest)).fetchall())
            draft = stored.with_suffix(".draft")
            draft.write_text(json.dumps(rows))
            draft.rename(stored)
        answer: Rows = json.loads(stored.read_text())
        return answer

    def _write(self, batch: str, calls: str) -> None:
        if self.file(batch).exists():
            return
        draws = ", ".join(f"CAST('0x' || left(md5({seed}), 12) AS BIGINT) AS {name}" for name, seed in DRAWS.items())
        columns = ", ".join(f"{value} AS {name}" for name, value in COLUMNS.items())
        draft = self.file(batch).with_suffix(".draft")
        with connect() as database:
            records = database.sql(f"SELECT {columns} FROM (SELECT *, {draws} FROM ({calls}))")
            records.write_parquet(str(draft), compression="zstd")
        draft.rename(self.file(batch))
