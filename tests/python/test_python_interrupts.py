"""Ctrl-C. A signal's handler raises KeyboardInterrupt at a chosen point, so that nothing depends on timing."""

import contextlib
import os
import signal
import threading
import time
import traceback
from pathlib import Path

import pyarrow as pa
import pytest

import tarn
from support.python_rows import tuples
from support.table_files import completed_instants

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"
# Its first rows come at once, and the next never.
STALLS = "SELECT range id, 'x' val FROM range(1000000000000000) WHERE range < 2000000 OR hash(range) = 1"
BEFORE = [(1, "a"), (2, "b"), (3, "c")]
CALLS = {"execute", "committing", "to_arrow", "_write"}


@contextlib.contextmanager
def interrupted(when=lambda: True, after_ticks=3):
    """Expects the block to raise KeyboardInterrupt, which comes once it has been in a long call for some ticks."""
    ticks = 0

    def handle(number, frame):
        nonlocal ticks
        in_call = any(caller.f_code.co_name in CALLS for caller, _ in traceback.walk_stack(frame))
        ticks += in_call
        if in_call and ticks >= after_ticks and when():
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, 0.0005)

    previous = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.0005)
    try:
        with pytest.raises(KeyboardInterrupt) as raised:
            yield raised
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def assert_untouched_and_usable(lake, table, raised):
    assert not hasattr(raised.value, "committed")
    assert tuples(lake.sql("FROM t")) == BEFORE
    assert table.diagnose().findings == ()
    assert table.upsert([{"id": 9, "val": "z"}]).inserted == 1


def test_sigint_stops_a_query(lake):
    session = lake.session()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            session.sql(ENDLESS)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert tuples(session.sql("SELECT 1")) == [(1,)]


def test_a_result_that_was_stopped_never_passes_for_a_whole_one(lake):
    result = lake.sql(STALLS)
    with interrupted(after_ticks=8):
        result.to_arrow()
    with pytest.raises(tarn.CancelledError):
        result.to_arrow()


def test_a_statement_that_writes_is_stopped(lake, table):
    with interrupted() as raised:
        lake.sql(f"INSERT INTO t {STALLS}")
    assert_untouched_and_usable(lake, table, raised)


def test_an_upsert_is_stopped_while_it_waits_for_its_input(lake, table):
    rows = lake.sql(STALLS)
    with interrupted(after_ticks=8) as raised:
        table.upsert(rows)
    assert_untouched_and_usable(lake, table, raised)


def test_an_upsert_is_stopped_while_it_writes_its_files(lake, table):
    rows = pa.table({"id": pa.arange(0, 2000000), "val": pa.repeat("x", 2000000)})
    timeline = Path(table.path, ".hoodie/timeline")
    with interrupted(lambda: len(list(timeline.glob("*.requested"))) > 1) as raised:
        table.upsert(rows)
    assert_untouched_and_usable(lake, table, raised)


def test_a_load_is_stopped(lake, table, tmp_path):
    (tmp_path / "in.csv").write_text("id,val\n" + "7,x\n" * 10000000)
    with interrupted() as raised:
        lake.load("t", tmp_path / "in.csv")
    assert_untouched_and_usable(lake, table, raised)


@pytest.mark.parametrize("how", ["upsert", "statement", "commit"])
def test_an_interrupt_after_the_commit_carries_its_result(lake, table, how):
    if how == "commit":
        lake.sql("BEGIN")
        lake.sql("INSERT INTO t VALUES (4, 'd')")
    timeline = Path(table.path, ".hoodie/timeline")

    def once_committed():
        if len(list(timeline.glob("*.requested"))) < 2:
            return False
        while len(completed_instants(Path(table.path))) < 2:
            time.sleep(0.001)
        return True

    with interrupted(once_committed, after_ticks=1) as raised:
        if how == "upsert":
            table.upsert([{"id": 4, "val": "d"}])
        else:
            lake.sql("COMMIT" if how == "commit" else "INSERT INTO t VALUES (4, 'd')")
    assert isinstance(raised.value.committed, tarn.WriteResult if how == "upsert" else tarn.Result)
    assert "stands" in raised.value.__notes__[0]
    assert tuples(lake.sql("FROM t")) == [*BEFORE, (4, "d")]


def test_another_library_that_reads_the_stream_is_stopped(python):
    script = f"""
        import signal, time, pyarrow as pa, tarn
        reader = pa.RecordBatchReader.from_stream(tarn.connect().sql({STALLS!r}))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.2)
                reader.read_all()
            except OSError:
                time.sleep(0)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert python(script) == "interrupted\n"
