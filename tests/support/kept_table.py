"""A table of (id, ver, val, part) for the tests of services, with the rows that it must have."""

import json
import threading
from pathlib import Path

import pyarrow as pa

from support import reference_tables as reference
from support.command import literal
from support.rows import assert_same_rows
from support.table_files import base_files, log_files

SCHEMA = pa.schema([("id", pa.int64()), ("ver", pa.int64()), ("val", pa.string()), ("part", pa.string())])
CONSENT = "ALTER TABLE t SET TBLPROPERTIES ('tarn.writers' = 'solo', 'tarn.timeline.timezone' = 'UTC')"
MANUAL = {"hoodie.compact.inline": "false", "hoodie.clustering.inline": "false"}
SHORT_HISTORY = {"hoodie.clean.commits.retained": 1, "hoodie.keep.min.commits": 2, "hoodie.keep.max.commits": 3}


class KeptTable:
    def __init__(self, tarn, settings=None, table_type="mor", version=9, create=True):
        self.tarn, self.path = tarn, tarn.table_path("t") if isinstance(tarn.lake, Path) else None
        self.rows, self.version, self._lock = {}, 0, threading.Lock()
        if create:
            options = {"type": table_type, "primaryKey": "id", "orderingFields": "ver", "hoodie.table.version": version}
            listed = ", ".join(
                f"{literal(name)} = {literal(value)}" for name, value in (options | (settings or {})).items()
            )
            columns = "id BIGINT, ver BIGINT, val STRING, part STRING"
            self.sql(f"CREATE TABLE t ({columns}) PARTITIONED BY (part) TBLPROPERTIES ({listed})")

    def sql(self, *statements):
        """The rows of all the statements, as dictionaries."""
        output = self.tarn("sql", "--format", "jsonl", "-c", ";\n".join(statements))
        assert "failed" not in output.stderr
        return [json.loads(line) for line in output.stdout.splitlines()]

    def fails(self, statement):
        return self.tarn.fails("sql", "-c", statement)

    def call(self, procedure, **arguments):
        return self.sql(call(procedure, **arguments))

    def next_rows(self, ids, part="a"):
        """Rows that win over all before, which the caller must write."""
        with self._lock:
            self.version += 1
            rows = [{"id": key, "ver": self.version, "val": f"v{self.version}.{key}", "part": part} for key in ids]
            self.rows |= {(part, row["id"]): row for row in rows}
        return rows

    def upsert(self, *batches, part="a"):
        """A commit for each batch of keys."""
        values = [", ".join(str(tuple(row.values())) for row in self.next_rows(ids, part)) for ids in batches]
        self.sql(*(f"INSERT INTO t VALUES {batch}" for batch in values))

    def delete(self, key):
        self.rows = {place: row for place, row in self.rows.items() if row["id"] != key}
        self.sql(f"DELETE FROM t WHERE id = {key}")

    def expected(self):
        return pa.Table.from_pylist(list(self.rows.values()), SCHEMA)

    def check(self, *engines):
        __tracebackhide__ = True
        assert_same_rows(self.tarn.query("FROM t"), self.expected(), "tarn")
        for engine in engines:
            assert_same_rows(engine.read(self.path), self.expected(), "Spark")

    def live_files(self):
        return self.call("stats_file_sizes")[-1]["num_files"]

    def stored_files(self):
        return base_files(self.path) + log_files(self.path)

    def last_commit(self):
        return self.call("show_commits", limit=1)[0]["commit_time"]

    def actions(self):
        return [row["Action"] for row in self.sql("FROM hudi_query_timeline('t')")]

    def doctor(self, *flags, status=0):
        """The findings that are more than notes, by check."""
        (report,) = json.loads(self.tarn("doctor", "t", "--json", *flags, status=status).stdout)
        return {finding["check"]: finding for finding in report["findings"] if finding["severity"] != "note"}


def call(procedure, **arguments):
    listed = ", ".join(f"{name} => {literal(value)}" for name, value in ({"table": "t"} | arguments).items())
    return f"CALL {procedure}({listed})"


def adopted(tarn, name):
    """A reference table as `t`, with consent to write it."""
    table = KeptTable(tarn, create=False)
    table.path = reference.unpack(name, tarn.folder)
    table.sql(f"CREATE TABLE t USING hudi LOCATION '{table.path}'", CONSENT)
    return table
