"""Processes that write one table at once, with no retry loop of their own."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.command import TIMEOUT_SECONDS

INDEXES = {"keys": [], "buckets": ["--set", "hoodie.bucket.index.num.buckets=2"]}


def at_once(tarn, commands):
    with ThreadPoolExecutor(len(commands)) as pool:
        return list(pool.map(lambda command: tarn(*command).stdout, commands))


def rows(tarn, query):
    return [tuple(row.values()) for row in tarn.query(query).to_pylist()]


@pytest.mark.parametrize(("table_type", "index"), [("mor", "keys"), ("mor", "buckets"), ("cow", "keys")])
def test_31_loads_create_and_fill_one_table(tarn, table_type, index):
    writers = range(1, 32)
    for writer in writers:
        lines = [f"{key},{writer},by {writer}" for key in [*range(50), 1000 + writer]]
        (tarn.folder / f"{writer}.csv").write_text("\n".join(["id,ver,note", *lines]))
    flags = ["--key", "id", "--order-by", "ver", "--type", table_type, *INDEXES[index]]
    at_once(tarn, [("load", "t", f"{writer}.csv", *flags) for writer in writers])
    expected = [(key, 31, "by 31") for key in range(50)] + [(1000 + n, n, f"by {n}") for n in writers]
    assert rows(tarn, "FROM t ORDER BY id") == expected


def test_disjoint_inserts_all_commit_at_the_first_try(anywhere):
    anywhere("sql", "-c", "CREATE TABLE t (id BIGINT PRIMARY KEY)")
    for writer in range(8):
        (anywhere.folder / f"{writer}.csv").write_text("\n".join(["id", *map(str, range(writer, 8000, 8))]))
    reports = at_once(anywhere, [("load", "t", f"{writer}.csv") for writer in range(8)])
    assert [report for report in reports if "retries" in report] == []
    assert rows(anywhere, "SELECT count(*), count(DISTINCT id) FROM t") == [(8000, 8000)]


@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_no_increment_is_lost(anywhere, table_type):
    anywhere("sql", "-c", f"CREATE TABLE t (id INT PRIMARY KEY, n INT) TBLPROPERTIES (type = '{table_type}')")
    merge = """MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id
               WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (1, 1);"""
    at_once(anywhere, [("sql", "-c", merge + "UPDATE t SET n = n + 1;" * 3)] * 6)
    assert rows(anywhere, "FROM t") == [(1, 24)]


def test_a_batch_that_many_send_is_applied_once(anywhere):
    anywhere("sql", "-c", "CREATE TABLE t (n BIGINT)")
    (anywhere.folder / "batch.csv").write_text("n\n1\n2\n")
    load = ("load", "t", "batch.csv", "--job", "feed", "--offsets")
    reports = at_once(anywhere, [(*load, "0-2")] * 6)
    assert sum("these offsets already" in report for report in reports) == 5
    assert "is at offset 2" in anywhere.fails(*load, "3-5")
    anywhere(*load, "2-4")
    assert rows(anywhere, "SELECT count(*) FROM t") == [(4,)]


def test_a_file_that_many_load_is_skipped_by_all_but_one(tarn):
    (tarn.folder / "rows.csv").write_text("n\n1\n2\n")
    at_once(tarn, [("load", "t", "rows.csv", "--skip-loaded")] * 6)
    assert rows(tarn, "SELECT count(*) FROM t") == [(2,)]


def test_a_batch_from_before_the_job_began_is_refused(tarn):
    (tarn.folder / "batch.csv").write_text("n\n1\n")
    load = ("load", "t", "batch.csv", "--job", "feed", "--offsets")
    tarn(*load, "a=100-200")
    assert "is at offset 200 of a" in tarn.fails(*load, "a=0-100")
    assert "must cover some offsets" in tarn.fails(*load, "a=200-200")
    assert "each partition once" in tarn.fails(*load, "a=200-201", "--offsets", "a=201-202", status=2)
    assert tarn("sql", "--format", "csv", "-c", "SHOW OFFSETS t").stdout.split()[1:] == ["feed,a,200"]


def test_a_table_that_many_create_is_filled_once(anywhere):
    at_once(anywhere, [("sql", "-c", "CREATE TABLE IF NOT EXISTS t AS SELECT 1 AS n")] * 5)
    assert rows(anywhere, "FROM t") == [(1,)]


def overtaken(tarn, command, rival):
    """Runs the SQL `rival` while `command` waits to read the pipe that `{gate}` in it stands for."""
    gate = tarn.folder / "gate"
    os.mkfifo(gate)
    source = f"read_csv('{gate}', header = false, columns = {{'n': 'INT'}}, auto_detect = false)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    arguments = [argument.format(gate=source) for argument in command]
    with subprocess.Popen(tarn.command(*arguments), cwd=tarn.folder, env=tarn.env, **pipes) as slow:
        with gate.open("w") as writer:
            tarn("sql", "-c", rival)
            # For a second attempt.
            gate.unlink()
            gate.write_text("1\n")
            writer.write("1\n")
        report = slow.communicate(timeout=TIMEOUT_SECONDS)[0]
    return slow.returncode, report


SLOW_LOAD = ("load", "t", "rows.csv", "--transform", "SELECT input.* FROM input, {gate}")


def test_a_load_outlives_a_change_of_columns(tarn):
    tarn("sql", "-c", "CREATE TABLE t (id BIGINT PRIMARY KEY, a INT, b STRING)")
    (tarn.folder / "rows.csv").write_text("id,a,b\n1,2,x\n")
    change = "ALTER TABLE t RENAME COLUMN b TO c; ALTER TABLE t ALTER a TYPE DOUBLE; ALTER TABLE t ADD b INT"
    status, report = overtaken(tarn, SLOW_LOAD, change)
    assert status == 0, report
    assert rows(tarn, "SELECT id, a, b, c FROM t") == [(1, 2.0, None, "x")]


def test_a_load_does_not_erase_a_column_that_was_added_and_filled(tarn):
    tarn("sql", "-c", "CREATE TABLE t (id BIGINT PRIMARY KEY, a INT); INSERT INTO t VALUES (1, 1)")
    (tarn.folder / "rows.csv").write_text("id,a\n1,2\n")
    status, report = overtaken(tarn, SLOW_LOAD, "ALTER TABLE t ADD x INT; UPDATE t SET x = 5")
    assert status == 1
    assert "column x is missing" in report
    assert rows(tarn, "FROM t") == [(1, 1, 5)]


@pytest.mark.parametrize(("rival", "expected"), [("UPDATE t SET n = 10", [(1, 11)]), ("DELETE FROM t", [])])
def test_an_insert_that_reads_its_own_table_runs_again(tarn, rival, expected):
    tarn("sql", "-c", "CREATE TABLE t (id BIGINT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0)")
    status, report = overtaken(tarn, ("sql", "-c", "INSERT INTO t SELECT id, t.n + 1 FROM t, {gate}"), rival)
    assert status == 0, report
    assert rows(tarn, "FROM t") == expected
