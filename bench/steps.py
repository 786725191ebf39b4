"""The benchmark's steps, the same for every system, with every answer checked."""

import os
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from systems import Runner, System, SystemFailed
from workload import AUDIT, BASE, HUNDRED_ROWS, ONE_PERCENT, SCAN, TEN_PERCENT, Question, Workload

TABLE = "calls"
SCAN_RUNS = 5
COMPACTS = "hoodie.compact.inline"
LAYOUT = {"key": ["call_id"], "order_by": ["ver"], "partition_by": ["day"]}
METADATA_FOLDERS = {".hoodie", "_delta_log", "manifest", "snapshot", "schema"}


@dataclass
class Outcome:
    title: str
    version: str = ""
    runs: dict[str, list[float]] = field(default_factory=dict)  # Seconds, by step.
    sizes: dict[str, float] = field(default_factory=dict)
    failure: str | None = None

    def note(self, step: str, runs: list[float]) -> None:
        self.runs[step] = runs
        print(f"{self.title}: {step}: {statistics.median(runs):.3f} s", file=sys.stderr, flush=True)

    def figure(self, name: str) -> float | None:
        """A step's median, or a size. A system that failed has none."""
        if self.failure:
            return None
        return statistics.median(self.runs[name]) if name in self.runs else self.sizes.get(name)


def bring_into_cache(file: Path) -> None:
    """Every system finds its input in the page cache."""
    with file.open("rb") as content:
        while content.read(1 << 20):
            pass


class Trial:
    """One table of one system, taken through the steps."""

    def __init__(self, runner: Runner, workload: Workload, table: str, settings: dict[str, str] | None) -> None:
        """`settings` are those of a tarn table, and None for a peer's."""
        self.runner, self.workload, self.table = runner, workload, table
        self.options = {} if settings is None else {"options": LAYOUT | {"settings": settings}}
        self.applied: list[str] = []

    def write(self, batches: Sequence[str]) -> list[float]:
        runs = []
        for batch in batches:
            file = self.workload.file(batch)
            bring_into_cache(file)
            action = {"action": "upsert"} if self.applied else {"action": "load", **self.options}
            runs.append(self.runner.send({**action, "table": self.table, "file": str(file)})[0])
            self.applied.append(batch)
        os.sync()  # What a peer left unsynced must not slow its next step.
        return runs

    def ask(self, questions: Sequence[Question]) -> list[float]:
        answers = [self.workload.expected(question, self.applied) for question in questions]
        runs = []
        for question, expected in zip(questions, answers, strict=True):
            sql = question.sql(self.table)
            seconds, rows = self.runner.send(
                {"action": "query", "table": self.table, "sql": sql, "columns": question.columns, "key": question.key}
            )
            for found, right in zip_longest(rows, expected):
                if found != right:
                    raise SystemFailed(f"wrong answer after {self.applied[-1]}: {found}, not {right}, from {sql}")
            runs.append(seconds)
        return runs

    def execute(self, sql: str) -> float:
        return self.runner.send({"action": "query", "sql": sql})[0]

    def compact_by_tarn(self) -> float:
        seconds = self.execute(f"CALL run_compaction(op => 'run', table => '{self.table}')")
        # Base files alone must now give the right answer.
        sql = SCAN.sql(f"hudi_query('{self.table}', 'read_optimized')")
        if self.runner.send({"action": "query", "sql": sql})[1] != self.workload.expected(SCAN, self.applied):
            raise SystemFailed("the compaction left rows in logs")
        return seconds

    def row_count(self) -> int:
        return sum(int(row[1]) for row in self.workload.expected(SCAN, self.applied))


def table_files(folder: Path) -> dict[tuple[str, ...], int]:
    """The timed table's file sizes, by path within it. Hadoop's local checksum files are no part of a table."""
    table = next(path for path in folder.rglob(TABLE) if path.is_dir())
    files = (path for path in table.rglob("*") if path.is_file() and path.suffix != ".crc")
    return {path.relative_to(table).parts: path.stat().st_size for path in files}


def data_mb(folder: Path) -> float:
    return sum(size for parts, size in table_files(folder).items() if parts[0] not in METADATA_FOLDERS) / 1e6


def index_bytes(folder: Path) -> int:
    return sum(size for parts, size in table_files(folder).items() if parts[:3] == (".hoodie", ".tarn", "index"))


def warm_up(system: System, runner: Runner, workload: Workload) -> None:
    """Loads libraries and lets a JVM compile, on a small table of its own."""
    trial = Trial(runner, workload, "warm_up", {} if system.is_tarn else None)
    trial.write([*ONE_PERCENT[:2], HUNDRED_ROWS[0]] if system.updates else ONE_PERCENT[:1])
    trial.ask([SCAN, workload.points()[0]])


def measure(system: System, runner: Runner, workload: Workload, folder: Path, outcome: Outcome) -> None:
    note = outcome.note

    def note_index(name: str) -> None:
        if size := index_bytes(folder):
            outcome.sizes[name] = size / trial.row_count()

    warm_up(system, runner, workload)
    trial = Trial(runner, workload, TABLE, {COMPACTS: "false"} if system.is_tarn else None)
    note("load", trial.write([BASE]))
    loaded_mb = outcome.sizes["data MB, loaded"] = data_mb(folder)
    note_index("index bytes a row, loaded")
    note("scan", trial.ask([SCAN] * SCAN_RUNS))
    count = 3 if system.slow else None
    if system.updates:
        note("1% upsert", trial.write(ONE_PERCENT[:count]))
        outcome.sizes["data MB a 1% upsert"] = (data_mb(folder) - loaded_mb) / len(ONE_PERCENT[:count])
        if system.slow and system.logs:
            trial.ask([SCAN])
        else:
            note("scan with logs", trial.ask([SCAN] * SCAN_RUNS))
    note("point", trial.ask(workload.points()))
    if system.is_tarn:
        note("compact", [trial.compact_by_tarn()])
        trial.execute(f"ALTER TABLE {TABLE} SET TBLPROPERTIES ('{COMPACTS}' = 'true')")
    elif system.compacts:
        note("compact", [runner.send({"action": "compact", "table": TABLE})[0]])
    if system.updates:
        note("10% upsert", trial.write([TEN_PERCENT]))
        note("100-row commit", trial.write(HUNDRED_ROWS[: count or 9]))
        note_index("index bytes a row, at the end")
    trial.ask([AUDIT])
