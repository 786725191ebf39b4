"""Change events as Debezium and Canal write them, and ingestion jobs that run in the background."""

import json
import subprocess
from contextlib import contextmanager

from support.servers import wait_for

UNCHANGED = "__debezium_unavailable_value"


def debezium(op, position, after=None, before=None, fields=None, table="t"):
    source = {"connector": "postgresql", "schema": "public", "table": table}
    source |= position if isinstance(position, dict) else {"lsn": position}
    payload = {"before": before, "after": after, "source": source, "op": op}
    if fields is None:
        return json.dumps(payload)
    images = [{"type": "struct", "field": name, "fields": fields} for name in ("before", "after")]
    return json.dumps({"schema": {"type": "struct", "fields": images}, "payload": payload})


def canal(kind, data, old=None, types=None, key=("id",)):
    names = {"database": "shop", "table": "t", "pkNames": key, "isDdl": False}
    return json.dumps({"data": data, "old": old, "type": kind, "mysqlType": types} | names)


def rows(tarn, table="t", columns="* EXCLUDE (_event_position)"):
    """As tuples, sorted. A database's tables have no position, so give those columns `*`."""
    found = tarn.query(f"SELECT {columns} FROM {table} ORDER BY ALL")
    return [tuple(row.values()) for row in found.to_pylist()]


class Job:
    def __init__(self, tarn, *arguments):
        self.tarn = tarn
        self.log = tarn.folder / "job.log"
        with self.log.open("a") as log:
            command = tarn.command("ingest", *arguments)
            self.process = subprocess.Popen(command, cwd=tarn.folder, env=tarn.env, stdout=log, stderr=log)

    def output(self):
        return self.log.read_text()

    def wait_for(self, condition):
        def check():
            assert self.process.poll() is None, self.output()
            return condition()

        return wait_for(check, self.output)

    def wait_for_answer(self, query, answer):
        """`answer` is the query's CSV, without the header."""
        run = lambda: self.tarn.run("sql", "--format", "csv", "-c", query, status=None)  # noqa: E731
        self.wait_for(lambda: run().stdout.partition("\n")[2].strip() == answer)

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def running(tarn, *arguments):
    job = Job(tarn, *arguments)
    try:
        yield job
    finally:
        job.kill()
