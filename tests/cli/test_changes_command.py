"""`tarn changes`: where it starts, what it prints, and what a consumer's position survives."""

import contextlib
import json
import signal
import subprocess
import threading
from datetime import UTC, datetime, timedelta

import pytest

from support.command import TIMEOUT_SECONDS
from support.table_files import completed_instants, fingerprint

HISTORY = [
    ("i", None, {"id": 1, "val": "a"}),
    ("u", {"id": 1, "val": "a"}, {"id": 1, "val": 'é"\n'}),
    ("d", {"id": 1, "val": 'é"\n'}, None),
]
# Their lines fill a pipe many times over, so a reader can hold the command in the middle of a commit.
MANY = 30_000


def sql(tarn, script):
    tarn("sql", "-c", script)


def make_history(tarn, table_type="mor"):
    """Returns the instants of the three commits."""
    sql(
        tarn,
        f"""CREATE TABLE t (id INT, val STRING) USING hudi TBLPROPERTIES (primaryKey = 'id', type = '{table_type}');
        INSERT INTO t VALUES (1, 'a'); UPDATE t SET val = 'é"\n'; DELETE FROM t""",
    )
    return [instant for instant, _ in completed_instants(tarn.table_path("t"))][-3:]


@pytest.fixture
def instants(tarn):
    return make_history(tarn)


def changes(tarn, *flags, table="t"):
    return [json.loads(line) for line in tarn("changes", table, *flags).stdout.splitlines()]


def images(lines):
    return [(line["op"], line["before"], line["after"]) for line in lines]


def inserted(id_):
    return ("i", None, {"id": id_, "val": "new"})


@contextlib.contextmanager
def running(tarn, *flags):
    command = tarn.command("changes", "t", *flags)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=tarn.env) as process:
        guard = threading.Timer(TIMEOUT_SECONDS, process.kill)  # A line that never comes must not hang the suite.
        guard.start()
        try:
            yield process
        finally:
            guard.cancel()
            process.kill()


def next_change(process):
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return images([json.loads(line)])[0]


@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_a_line_for_each_change_from_the_earliest(tarn, table_type):
    instants = make_history(tarn, table_type)
    before = fingerprint(tarn.lake)

    lines = changes(tarn)

    assert images(lines) == HISTORY
    assert all(line.keys() == {"op", "ts_ms", "position", "before", "after"} for line in lines)
    assert [line["ts_ms"] for line in lines] == instants
    assert all(line["ts_ms"] <= line["position"] for line in lines)
    assert changes(tarn, table=tarn.table_path("t")) == lines
    assert fingerprint(tarn.lake) == before


def test_values_keep_their_json_types(tarn):
    sql(
        tarn,
        """CREATE TABLE t (id BIGINT PRIMARY KEY, ok BOOLEAN, x DOUBLE, day DATE, l ARRAY<INT>, s STRUCT<a: STRING>);
        INSERT INTO t VALUES (9007199254740993, true, 0.1, '2026-03-01', [1, NULL], {'a': NULL})""",
    )
    expected = {"id": 2**53 + 1, "ok": True, "x": 0.1, "day": "2026-03-01", "l": [1, None], "s": {"a": None}}
    assert images(changes(tarn)) == [("i", None, expected)]


def test_since_excludes_its_own_commit(tarn, instants):
    for number, line in enumerate(changes(tarn)):
        for bound in ("ts_ms", "position"):
            assert images(changes(tarn, "--since", line[bound])) == HISTORY[number + 1 :], bound


@pytest.mark.parametrize(
    ("since", "expected"), [("earliest", HISTORY), ("2001-02-03 04:05:06", HISTORY), ("latest", []), ("2999-01-01", [])]
)
def test_since_takes_words_and_times(tarn, instants, since, expected):
    assert images(changes(tarn, "--since", since)) == expected


def test_mistakes_are_named(tarn, instants):
    assert "yesterday" in tarn.fails("changes", "t", "--since", "yesterday")
    assert "absent" in tarn.fails("changes", "absent")
    assert "debezium-json" in tarn.fails("changes", "t", "--format", "xml", status=2)


def test_a_consumer_goes_on_where_it_stopped(tarn, instants):
    assert images(changes(tarn, "--consumer", "a")) == HISTORY
    assert changes(tarn, "--consumer", "a") == []
    sql(tarn, "INSERT INTO t VALUES (2, 'new')")

    assert images(changes(tarn, "--consumer", "a")) == [inserted(2)]
    assert images(changes(tarn, "--consumer", "b")) == [*HISTORY, inserted(2)]
    assert changes(tarn, "--consumer", "a", table="default.T") == []


def test_a_consumer_has_a_position_in_each_table(tarn):
    sql(tarn, "CREATE TABLE older (id INT PRIMARY KEY, val STRING); INSERT INTO older VALUES (2, 'new')")
    make_history(tarn)

    assert images(changes(tarn, "--consumer", "a")) == HISTORY
    assert images(changes(tarn, "--consumer", "a", table="older")) == [inserted(2)]


def test_since_moves_a_consumer(tarn, instants):
    assert changes(tarn, "--consumer", "a", "--since", "latest") == []
    sql(tarn, "INSERT INTO t VALUES (2, 'new')")
    assert images(changes(tarn, "--consumer", "a")) == [inserted(2)]

    assert images(changes(tarn, "--consumer", "a", "--since", instants[1])) == [HISTORY[2], inserted(2)]
    assert changes(tarn, "--consumer", "a") == []


def start_large_commit(tarn):
    """Leaves the consumer `a` just before a commit of MANY rows."""
    changes(tarn, "--consumer", "a")
    sql(tarn, f"INSERT INTO t SELECT range, 'new' FROM range({MANY})")


def test_of_two_processes_on_one_consumer_one_fails(tarn, instants):
    start_large_commit(tarn)
    with running(tarn, "--consumer", "a") as slow:
        next_change(slow)
        assert len(changes(tarn, "--consumer", "a")) == MANY
        _, message = slow.communicate(timeout=TIMEOUT_SECONDS)

    assert slow.returncode == 1
    assert b"consumer" in message
    assert changes(tarn, "--consumer", "a") == []


@pytest.mark.parametrize("flags", [[], ["--follow"]], ids=["once", "following"])
def test_a_closed_pipe_ends_quietly_and_skips_nothing(tarn, instants, flags):
    start_large_commit(tarn)
    with running(tarn, "--consumer", "a", *flags) as process:
        next_change(process)
        process.stdout.close()
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (0, b"")

    assert len(changes(tarn, "--consumer", "a")) == MANY


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_a_half_printed_commit_is_printed_again(tarn, instants, number):
    sql(tarn, f"INSERT INTO t SELECT range, 'new' FROM range({MANY})")
    with running(tarn, "--consumer", "a") as process:
        assert [next_change(process) for _ in range(4)][:3] == HISTORY
        process.send_signal(number)
        assert process.wait(TIMEOUT_SECONDS) != 0

    assert sorted(line["after"]["id"] for line in changes(tarn, "--consumer", "a")) == list(range(MANY))


def test_a_full_disk_is_an_error_and_skips_nothing(tarn, instants):
    with open("/dev/full", "w") as full:
        command = tarn.command("changes", "t", "--consumer", "a")
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=tarn.env, timeout=TIMEOUT_SECONDS)

    assert done.returncode == 1
    assert b"No space left on device" in done.stderr
    assert images(changes(tarn, "--consumer", "a")) == HISTORY


def test_follow_prints_new_commits_until_it_is_interrupted(tarn, instants):
    with running(tarn, "--follow", "--consumer", "a") as process:
        assert [next_change(process) for _ in HISTORY] == HISTORY
        sql(tarn, "INSERT INTO t VALUES (2, 'new')")
        assert next_change(process) == inserted(2)
        sql(tarn, "INSERT INTO t VALUES (2, 'new'); ALTER TABLE t ADD COLUMNS (n INT); UPDATE t SET n = 7")
        assert next_change(process) == ("u", {"id": 2, "val": "new", "n": None}, {"id": 2, "val": "new", "n": 7})
        process.send_signal(signal.SIGINT)
        rest, _ = process.communicate(timeout=TIMEOUT_SECONDS)

    assert process.returncode == 0
    assert rest == b""
    # The signal may come between the last commit's lines and the saving of its position.
    assert [line["op"] for line in changes(tarn, "--consumer", "a")] in ([], ["u"])


def test_debezium_json(tarn, instants):
    lines = changes(tarn, "--format", "debezium-json")

    assert images(lines) == [("c", *HISTORY[0][1:]), *HISTORY[1:]]
    assert all(line.keys() == {"before", "after", "source", "op", "ts_ms"} for line in lines)
    assert {line["source"]["table"] for line in lines} == {"t"}
    times = [datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=line["ts_ms"]) for line in lines]
    assert [f"{time:%Y%m%d%H%M%S%f}"[:-3] for time in times] == instants
