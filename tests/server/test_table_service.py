"""The server keeps tables healthy for writers that only write."""

import os
import pickle
import random
import signal
import time

import pyarrow as pa
import pytest

import tarn as library
from support.served import Served
from support.servers import wait_for

SECONDS = float(os.environ.get("TARN_TEST_SECONDS", 15))
KEYED = "TBLPROPERTIES (primaryKey = 'id', 'tarn.services' = '{}')"


def live_files(table):
    """A saved task names its base file and logs."""
    saved = pickle.dumps(table.scan().tasks())
    return saved.count(b".parquet") + saved.count(b".log.")


def make_backlog(tarn, name, logs, services="server", rows=10):
    updates = [f"INSERT INTO {name} VALUES (0, {number})" for number in range(logs)]
    query = f"SELECT range AS id, hash(range)::VARCHAR AS text FROM range({rows})"
    create = f"CREATE TABLE {name} {KEYED.format(services)} AS {query}"
    tarn("sql", "-c", ";".join([create, *updates]))
    return library.connect(str(tarn.lake)).table(name)


def job_of(server, name):
    return server.http("GET", f"/v1/jobs/{name}").json()


def test_the_neediest_go_first_and_policies_hold(tarn, catalog):
    tables = {name: make_backlog(tarn, name, logs) for name, logs in (("few", 11), ("many", 30), ("urgent", 11))}
    paused = make_backlog(tarn, "paused", 11, "none")
    tarn("sql", "-c", "ALTER TABLE urgent SET TBLPROPERTIES ('tarn.services.priority' = 'high')")
    assert live_files(tables["many"]) == 31
    with Served(tarn, *catalog) as server:
        history = "SELECT table_name, result FROM tarn_jobs() WHERE state = 'done' ORDER BY started"
        done = wait_for(lambda: len(rows := server.sql(history)) >= 3 and rows)
    assert [name for name, _ in done[:3]] == ["urgent", "many", "few"]
    assert "compacted 30 logs" in done[1][1]
    assert [live_files(table) for table in (*tables.values(), paused)] == [1, 1, 1, 12]


def test_jobs_are_submitted_watched_and_cancelled(tarn, catalog):
    table = make_backlog(tarn, "t", 2)
    with Served(tarn, *catalog, "--service-workers", 0) as server:
        server.add_user("ann", "SELECT ON t")
        assert server.http("POST", "/v1/jobs", user="ann", json={"table": "t"}).status_code == 403
        first = server.http("POST", "/v1/jobs", json={"table": "t", "full": True}).json()["id"]
        assert server.sql("MAINTAIN TABLE t FULL") == [[first]]
        assert server.http("DELETE", f"/v1/jobs/{first}", user="ann").status_code == 404
        assert server.http("DELETE", f"/v1/jobs/{first}").json()["state"] == "cancelled"
        assert server.http("DELETE", f"/v1/jobs/{first}").status_code == 409
        ((second,),) = server.sql("MAINTAIN TABLE t FULL")
        server.kill()
        server.flags = catalog
        server.start()
        wait_for(lambda: job_of(server, second)["state"] == "done", server.log)
        assert (job_of(server, first)["attempts"], job_of(server, second)["submitted_by"]) == (0, "admin")
    assert live_files(table) == 1


def test_a_failed_job_is_tried_again(tarn):
    make_backlog(tarn, "t", 2)
    (base,) = tarn.table_path("t").glob("*.parquet")
    hidden = base.rename(tarn.folder / "hidden")
    with Served(tarn) as server:
        ((job,),) = server.sql("MAINTAIN TABLE t FULL")
        assert base.name in wait_for(lambda: job_of(server, job)["result"])
        hidden.rename(base)
        wait_for(lambda: job_of(server, job)["state"] == "done", lambda: job_of(server, job))
        assert job_of(server, job)["attempts"] > 1
        assert server.sql("SELECT count(*) FROM t") == [[10]]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_second_server_takes_over_a_running_job(tarn, postgres, ending):
    table = make_backlog(tarn, "t", 2, rows=3_000_000)
    audit = "SELECT count(*), sum(hash(id, text)) FROM t"
    flags = ["--catalog", postgres.url] if ending == signal.SIGSTOP else []
    with Served(tarn, *flags) as first:
        before = first.sql(audit)
        ((job,),) = first.sql("MAINTAIN TABLE t FULL")
        wait_for(lambda: list(tarn.table_path("t").glob(".hoodie/timeline/*.compaction.inflight")), pause=0.002)
        first.process.send_signal(ending)
        with Served(tarn, *flags) as second:
            owner = job_of(second, job)["server"]
            wait_for(lambda: job_of(second, job)["state"] == "done", lambda: job_of(second, job))
            first.process.send_signal(signal.SIGCONT)
            assert (job_of(second, job)["attempts"], job_of(second, job)["server"] != owner) == (2, True)
            assert second.sql(audit) == before
        if ending == signal.SIGKILL:
            first.kill()
            first.start()
    assert live_files(table) == 1
    tarn("doctor", "t")


def test_fifty_tables_of_writers_that_run_no_service(tarn):
    names = [f"t{number}" for number in range(50)]
    tarn("sql", "-c", ";".join(f"CREATE TABLE {name} (id BIGINT, n BIGINT) {KEYED.format('server')}" for name in names))
    lake = library.connect(str(tarn.lake))
    tables = {name: lake.table(name) for name in names}
    models = {name: {} for name in names}
    chance, most, rounds = random.Random(1), 0, 0
    with Served(tarn) as server:
        end = time.monotonic() + SECONDS
        # Each commit adds a base file and a log, so 40 rounds would leave 79 files.
        while rounds < 40 or time.monotonic() < end:
            rounds += 1
            for name, table in tables.items():
                keys = [len(models[name]), *chance.sample(range(len(models[name])), min(1, len(models[name])))]
                table.upsert(pa.table({"id": keys, "n": [rounds] * len(keys)}))
                models[name] |= dict.fromkeys(keys, rounds)
                most = max(most, live_files(table))
        for name in names:
            assert dict(server.sql(f"FROM {name}")) == models[name]
        assert server.sql("SELECT count(DISTINCT table_name), count(*) FILTER (state = 'failed') FROM tarn_jobs()") == [
            [50, 0]
        ]
    print(f"{rounds} commits to each table, and at most {most} live files in any")
    assert most < 65
