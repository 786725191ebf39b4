"""The changelog source and the sink, across failures."""

import random

import pytest

from support.servers import wait_for
from support.stalling_relay import StallingRelay

ROWS = 3000


@pytest.fixture
def copy(flink, server, tarn):
    """Starts a job that copies `a` to `b`, and one that counts and sums it, which no repeated change would survive."""
    server.sql(f"""
        CREATE TABLE a (id BIGINT PRIMARY KEY, part INT, amount BIGINT);
        CREATE TABLE b (id BIGINT PRIMARY KEY, part INT, amount BIGINT);
        CREATE TABLE sums (part INT PRIMARY KEY, n BIGINT, total BIGINT);
        CREATE TABLE plain (id BIGINT);
        INSERT INTO a SELECT range, range % 7, range FROM range({ROWS})""")
    return tarn.folder / "fail"


def fail_once(flink, job, trigger, nudge):
    count = len(flink.cluster.failures(job))
    trigger.touch()
    wait_for(lambda: nudge() is not None and not trigger.exists(), lambda: "the task did not fail")
    wait_for(lambda: len(flink.cluster.failures(job)) > count, lambda: "the job did not restart")


def change(server, chance):
    start = chance.randrange(ROWS)
    near = f"id BETWEEN {start} AND {start + 300}"
    return server.sql(f"""
        UPDATE a SET amount = amount + 1, part = (part + 1) % 7 WHERE {near};
        DELETE FROM a WHERE {near} AND id % 5 = {chance.randrange(5)};
        INSERT INTO a SELECT range, 0, 1 FROM range({start}, {start + 20})""")


def test_sums_of_a_changelog_survive_failovers_a_killed_server_and_a_savepoint(flink, server, tarn, copy):
    statement = f"""INSERT INTO sums SELECT part, count(*), sum(x) FROM (
        SELECT part, hazard(amount, '{copy}', 600) AS x FROM a /*+ OPTIONS('consumer-id' = 'sums') */) GROUP BY part"""
    right = "SELECT part, count(*), sum(amount) FROM a GROUP BY 1 ORDER BY 1"
    chance = random.Random(1)
    job = flink.start(statement)

    # The first failure falls within the snapshot, after a checkpoint has covered a part of it.
    def counted():
        return server.sql("SELECT coalesce(sum(n), 0) FROM sums")[0][0]

    wait_for(counted, lambda: flink.cluster.failures(job))
    assert counted() < ROWS
    for _ in range(3):
        fail_once(flink, job, copy, lambda: change(server, chance))
    tarn("maintain", "a", "--full")
    change(server, chance)
    server.kill()
    server.start()
    change(server, chance)
    flink.wait(job, lambda: server.sql("FROM sums ORDER BY 1"), server.sql(right))

    savepoint = flink.stop(job, tarn.folder / "savepoints")
    server.sql("INSERT OVERWRITE a SELECT id, part, amount * 2 FROM a WHERE id < 100")
    job = flink.start(statement, **{"execution.savepoint.path": savepoint, "parallelism.default": "3"})
    flink.wait(job, lambda: server.sql("FROM sums ORDER BY 1"), server.sql(right))
    assert flink.cluster.failures(job) == []
    flink.cancel_all()
    assert "admin/sums" in str(server.sql("CALL drop_consumer(table => 'a', name => 'admin/sums')"))


def test_a_copy_equals_its_source_after_failovers(flink, server, copy):
    job = flink.start(f"INSERT INTO b SELECT id, part, hazard(amount, '{copy}', 100) FROM a")
    chance = random.Random(2)
    for _ in range(3):
        fail_once(flink, job, copy, lambda: change(server, chance))
    change(server, chance)
    flink.wait(job, lambda: server.sql("FROM b ORDER BY id"), server.sql("FROM a ORDER BY id"))


@pytest.mark.usefixtures("copy")
def test_a_table_without_a_key_gets_each_row_once(flink, server, tarn):
    """No upsert can hide a repeat here."""
    trigger = tarn.folder / "fail"
    job = flink.start(
        """CREATE TEMPORARY TABLE numbers (id BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '1000',
            'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '12000')""",
        f"INSERT INTO plain SELECT hazard(id, '{trigger}', 0) FROM numbers",
    )
    for least in (1, 1500, 2500):
        wait_for(lambda least=least: server.sql("SELECT count(*) FROM plain")[0][0] >= least, lambda: "no rows")
        fail_once(flink, job, trigger, lambda: True)
    server.kill()
    server.start()
    assert flink.end_of(job) == "FINISHED"
    assert server.sql("SELECT count(*), count(DISTINCT id), min(id), max(id) FROM plain") == [[12000, 12000, 1, 12000]]
    assert list((tarn.folder / "lake/default/plain/.hoodie/.tarn/parts").iterdir()) == []


@pytest.mark.usefixtures("copy")
def test_a_source_starts_where_it_is_told_and_fails_on_lost_history(flink, server):
    position = server.http("GET", "/v1/tables/a/position").json()["position"]
    server.sql("INSERT INTO a VALUES (-1, 0, 5)")
    options = f"/*+ OPTIONS('scan.start' = '{position}') */"
    job = flink.start(f"INSERT INTO b SELECT * FROM a {options}", **{"restart-strategy.type": "none"})
    flink.wait(job, lambda: server.sql("FROM b"), [[-1, 0, 5]])
    first = server.sql("SELECT min(timestamp) FROM hudi_query_timeline('a')")[0][0]
    server.sql(f"CALL create_savepoint(table => 'a', commit_time => '{first}')")
    server.sql(f"CALL rollback_to_savepoint(table => 'a', instant_time => '{first}')")
    assert flink.end_of(job) == "FAILED"
    assert "restore" in flink.cluster.failures(job)[0]


@pytest.mark.long
def test_a_reply_that_stands_still_is_taken_up_again(flink, server):
    server.sql("CREATE TABLE a AS SELECT range AS id, md5(range::VARCHAR) AS text FROM range(300000)")
    with StallingRelay(server.http_port, after_bytes=2 << 20) as relay:
        table = flink.table("far", "id BIGINT, text STRING", ", 'table-name' = 'a', 'reconnect-timeout' = '10 s'")
        table = table.replace(server.url, f"http://127.0.0.1:{relay.port}")
        found = flink.batch(table, "SELECT count(*), sum(id) FROM far")
        assert relay.has_stalled
    assert found == [f"+I[300000, {sum(range(300000))}]"]
