"""Threads, closing, forks and the interpreter's exit."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import tarn
from support.python_rows import tuples

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"
STALLS = "SELECT range FROM range(1000000000000000) WHERE range < 2000000 OR hash(range) = 1"


@pytest.mark.parametrize("shares_session", [False, True])
def test_threads_share_a_lake_a_table_a_transaction_and_a_result(lake, table, shares_session):
    if shares_session:
        lake.sql("SET TIME ZONE 'UTC'")
    result = lake.sql("FROM range(400000)")
    transaction = table.transaction()

    def work(number):
        table.upsert([{"id": 100 + number, "val": "own"}])
        transaction.upsert([{"id": 200 + number, "val": "shared"}])
        own = lake.sql("SELECT ? FROM range(200000)", [number]).to_arrow()
        return own.num_rows, own[0].unique().to_pylist(), result.to_arrow().num_rows

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [(200000, [number], 400000) for number in range(8)]
    assert transaction.commit().inserted == 8
    assert len(tuples(table.scan())) == 19


def test_this_thread_runs_during_a_query_and_can_close_its_lake(lake):
    with ThreadPoolExecutor(1) as pool:
        query = pool.submit(lake.sql, ENDLESS)
        time.sleep(0.1)
        assert tuples(lake.sql("SELECT 1")) == [(1,)]
        lake.close()
        with pytest.raises(tarn.Error, match=r"cancelled|closed"):
            query.result()


def test_use_after_close(lake, table):
    read, unread, changes = lake.sql("FROM t"), lake.sql(STALLS), table.changes()
    read.to_arrow()
    session, transaction = lake.session(), table.transaction()
    transaction.delete(1)
    lake.close()
    lake.close()
    for use in (
        lambda: lake.sql("SELECT 1"),
        lambda: session.sql("SELECT 1"),
        lake.table_names,
        table.scan,
        unread.to_arrow,
        changes.to_arrow,
        changes.acknowledge,
        transaction.commit,
    ):
        with pytest.raises(tarn.InvalidError, match="closed"):
            use()
    assert tuples(read) == tuples(tarn.Table(table.path).scan()) == [(1, "a"), (2, "b"), (3, "c")]


def test_exit_with_open_results_and_busy_threads(python, table):
    script = f"""
        import ctypes, threading, time, pyarrow as pa, tarn
        lake = tarn.connect("lake")
        table = lake.table("t")
        stalled = lake.sql({STALLS!r})
        reader = pa.RecordBatchReader.from_stream(tarn.connect("lake").sql("FROM range(1000000000000)"))
        reader.read_next_batch()
        transaction = table.transaction()
        transaction.delete(pa.table({{"id": [1]}}))
        leaked = [stalled, reader, table.scan(), table.changes()]
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(leaked))

        def query_forever():
            while True:
                lake.sql("FROM t")

        threading.Thread(target=lake.sql, args=[{ENDLESS!r}], daemon=True).start()
        threading.Thread(target=query_forever, daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert python(script) == "done\n"
    assert len(tuples(table.scan())) == 3


def test_a_forked_worker_reads_tasks_and_refuses_its_parents_lake(python, table):
    script = """
        import multiprocessing, warnings, tarn
        warnings.simplefilter("ignore", DeprecationWarning)
        lake = tarn.connect("lake")
        tasks = tarn.Table("lake/default/t").scan().tasks()

        def count(task):
            try:
                lake.sql("SELECT 1")
            except tarn.InvalidError as error:
                return task.to_arrow().num_rows, "fork" in str(error)

        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map(count, tasks))
    """
    assert python(script) == "[(3, True)]\n"
