"""A random workload runs while the job is killed often, a second copy comes and goes, and the server crashes."""

import json
import os
import random
import threading
import time
from contextlib import contextmanager
from decimal import Decimal

import psycopg
import pymysql

from support.feeds import UNCHANGED, Job, debezium, rows
from support.servers import Postgres

KILLS = int(os.environ.get("TARN_TEST_KILLS", "50"))


@contextmanager
def in_background(step):
    stop, failures = threading.Event(), []

    def work():
        try:
            while not stop.wait(0.003):
                step()
        except BaseException as failure:
            failures.append(failure)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert not failures


def kill_often(tarn, server, jobs, check):
    """`jobs` has each job's arguments."""
    chance = random.Random(2)
    for number in range(KILLS):
        started = [Job(tarn, *job, "--interval", 20) for job in jobs for _ in range(2 if number % 5 == 4 else 1)]
        try:
            if number == KILLS // 2:
                before = check()
                started[0].wait_for(lambda before=before: check() != before)
                time.sleep(1)
                server.restart()
                before = check()
                started[0].wait_for(lambda before=before: check() != before)
            time.sleep(chance.uniform(0.02, 0.7))
            assert all(job.process.poll() is None for job in started), started[0].output()
        finally:
            for job in started:
                job.kill()
        check()


def test_a_database(tarn, source):
    chance = random.Random(1)
    source("CREATE TABLE t (id INT PRIMARY KEY, balance DECIMAL(12,2), at_time TIMESTAMP(6) NULL, doc TEXT)")
    source("CREATE TABLE log (id INT PRIMARY KEY, n INT)")
    if isinstance(source.server, Postgres):
        source("ALTER TABLE t ALTER doc SET STORAGE EXTERNAL")
    source("INSERT INTO t (id, balance) VALUES (0, 0)")
    numbers = iter(range(10**9))

    def transaction():
        """The balances always add up to zero."""
        key, other, amount = chance.randrange(1, 300), chance.randrange(1, 300), Decimal(chance.randrange(9999)) / 100
        source("BEGIN")
        found = dict(source("SELECT id, balance FROM t WHERE id IN (%s, %s)", [key, other]))
        if key not in found:
            source("INSERT INTO t VALUES (%s, %s, NULL, %s)", [key, amount, chance.choice([None, f"é{amount}" * 600])])
        elif chance.random() < 0.2:
            source("DELETE FROM t WHERE id = %s", [key])
            amount = -found[key]
        else:
            moved = key if other in found else other
            source("UPDATE t SET id = %s, balance = balance + %s, at_time = now() WHERE id = %s", [moved, amount, key])
        source("INSERT INTO log VALUES (%s, %s)", [next(numbers), key])
        source("UPDATE t SET balance = balance - %s WHERE id = 0", [amount])
        source("ROLLBACK" if chance.random() < 0.05 else "COMMIT")

    def step():
        try:
            transaction()
        except (psycopg.OperationalError, pymysql.OperationalError, pymysql.InterfaceError):
            while not source.server.is_ready():
                time.sleep(0.1)
            source.reconnect()

    def check():
        if not (tarn.table_path("t", "shop") / ".hoodie/hoodie.properties").exists():
            return None
        [(total, unique, latest)] = rows(tarn, "shop.t", "sum(balance), count(*) = count(DISTINCT id), max(at_time)")
        assert not total and unique, "part of a transaction is visible"
        return latest

    job = ["shop", "--from", source.url, "--source-table", "*"]
    with in_background(step):
        kill_often(tarn, source.server, [job], check)
    tarn("ingest", *job, "--once")
    if not isinstance(source.server, Postgres):
        source("SET time_zone = '+00:00'")
    assert rows(tarn, "shop.t", "* REPLACE (at_time::TIMESTAMP AS at_time)") == source("SELECT * FROM t ORDER BY id")
    assert rows(tarn, "shop.log", "*") == source("SELECT * FROM log ORDER BY id")
    assert source("SELECT count(*) FROM log")[0][0] > 10 * KILLS


def test_kafka(tarn, kafka):
    chance, expected, sent = random.Random(1), {}, []
    changes, plain = kafka.topic(3), kafka.topic(2)

    def step():
        messages = []
        for position in range(len(sent), len(sent) + 10):
            key = chance.randrange(300)
            label = json.dumps({"id": key})
            if key in expected and chance.random() < 0.2:
                del expected[key]
                messages += [(label, debezium("d", position, before={"id": key})), (label, None)]
            else:
                doc = UNCHANGED if key in expected and chance.random() < 0.5 else f"é{position}"
                expected[key] = (key, position, expected[key][2] if doc == UNCHANGED else doc)
                messages.append((label, debezium("u", position, {"id": key, "n": position, "doc": doc})))
        changes.send(messages)
        # Without a key, a message that was applied twice would show.
        plain.send([(None, json.dumps({"n": len(sent) + i})) for i in range(10)])
        sent.extend(range(len(sent), len(sent) + 10))

    def check():
        exists = (tarn.table_path("t") / ".hoodie/hoodie.properties").exists()
        return rows(tarn, columns="max(n)") if exists else None

    jobs = [["t", "--from", changes.url], ["plain", "--from", plain.url]]
    with in_background(step):
        kill_often(tarn, kafka, jobs, check)
    for job in jobs:
        tarn("ingest", *job, "--once")
    assert rows(tarn) == sorted(expected.values())
    assert rows(tarn, "plain", "*") == [(number,) for number in sent]
    assert len(sent) > 10 * KILLS
