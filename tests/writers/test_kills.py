"""Eight writers and a reader under kill -9 and SIGSTOP. TARN_TEST_KILLS sets the number of kills."""

import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.rows import assert_same_rows

WRITERS = 8
SHARED_KEYS = 12
WRITES_EACH = 6
KILLS = int(os.environ.get("TARN_TEST_KILLS", "12"))
# A long run moves on to a new table, of the next layout.
KILLS_PER_TABLE = 40
COUNTER = -1
# A write's version is its number. It also adds two rows of its own, one in each partition.
OWN_KEYS_FROM = 1000


def shared_keys(number):
    return random.Random(number).sample(range(SHARED_KEYS), 3)


def is_increment(number):
    return number % 4 == 0


def statement(table, number):
    if is_increment(number):
        return f"UPDATE {table} SET n = n + 1 WHERE id = {COUNTER}"
    keys = [*shared_keys(number), OWN_KEYS_FROM + 2 * number, OWN_KEYS_FROM + 2 * number + 1]
    return f"INSERT INTO {table} VALUES " + ", ".join(f"({key}, {number}, {number}, {key % 2})" for key in keys)


def check_whole(rows):
    """What holds of every snapshot. Returns the numbers of the upserts in it, and the counter."""
    by_key = {row["id"]: row for row in rows.to_pylist()}
    assert len(by_key) == rows.num_rows, "a key is there twice"
    own = [row["ver"] for key, row in by_key.items() if key >= OWN_KEYS_FROM]
    assert len(own) == 2 * len(set(own)), "a write is there in part"
    expected = {key: number for number in sorted(set(own)) for key in shared_keys(number)}
    assert {key: row["n"] for key, row in by_key.items() if 0 <= key < SHARED_KEYS} == expected
    return set(own), by_key[COUNTER]["n"]


class Storm:
    def __init__(self, tarn, table, seed):
        self.tarn, self.table, self.random = tarn, table, random.Random(seed)
        self.lock = threading.Lock()
        self.next_number = 1
        self.running = set()
        self.acknowledged, self.in_doubt = set(), set()
        self.is_over = False

    def write(self):
        while not self.is_over:
            with self.lock:
                numbers = range(self.next_number, self.next_number + WRITES_EACH)
                self.next_number += WRITES_EACH
            # The first query says that the process is up, so that no kill is spent on one that is starting.
            script = "SELECT 0;" + "".join(f"{statement(self.table, number)}; SELECT {number};" for number in numbers)
            command = self.tarn.command("sql", "--format", "jsonl", "-c", script)
            with subprocess.Popen(
                command, env=self.tarn.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            ) as process:
                process.stdout.readline()
                with self.lock:
                    self.running.add(process)
                done = len(process.stdout.readlines())
                with self.lock:
                    self.running.discard(process)
                    self.acknowledged.update(numbers[:done])
                    self.in_doubt.update(numbers[done : done + 1])
                errors = process.stderr.read()
            assert process.returncode in (0, -signal.SIGKILL), errors

    def read(self):
        upserts, count = set(), 0
        while not self.is_over:
            with self.lock:
                promised = {number for number in self.acknowledged if not is_increment(number)}
            later_upserts, later_count = check_whole(self.tarn.query(f"FROM {self.table}"))
            assert later_upserts >= upserts | promised
            assert later_count >= count
            upserts, count = later_upserts, later_count

    def disturb(self, kills, others):
        stopped = []
        try:
            while kills > 0 and not any(other.done() for other in others):
                time.sleep(self.random.uniform(0.02, 0.3))
                with self.lock:
                    victim = self.random.choice(list(self.running)) if self.running else None
                if victim and self.random.random() < 0.25:
                    victim.send_signal(signal.SIGSTOP)
                    stopped.append(victim)
                elif victim:
                    victim.kill()
                    kills -= 1
                if len(stopped) > 2 or (stopped and self.random.random() < 0.15):
                    stopped.pop(0).send_signal(signal.SIGCONT)
        finally:
            self.is_over = True
            for process in stopped:
                process.send_signal(signal.SIGCONT)

    def run(self, kills):
        with ThreadPoolExecutor(WRITERS + 1) as pool:
            others = [pool.submit(self.write) for _ in range(WRITERS)] + [pool.submit(self.read)]
            self.disturb(kills, others)
        for other in others:
            other.result()


def expire_heartbeats(tarn, table, minio):
    """Stands in for waiting two minutes."""
    folder = f"{tarn.lake}/default/{table}/.hoodie/.heartbeat"
    if minio:
        for path in minio.paths(folder):
            minio.files.delete_file(path)
    else:
        for entry in os.scandir(folder):
            os.utime(entry, (0, 0))


@pytest.mark.parametrize("store", ["disk", "s3"])
def test_every_acknowledged_write_is_there_once(tarn, spark, request, store):
    minio = request.getfixturevalue("minio") if store == "s3" else None
    if minio:
        minio.move_lake(tarn)
    layouts = ["type = 'mor'", "type = 'cow'", "'hoodie.bucket.index.num.buckets' = '2'"]
    acknowledged = 0
    for seed, done in enumerate(range(0, KILLS, KILLS_PER_TABLE)):
        table = f"t{seed}"
        options = f"primaryKey = 'id', orderingFields = 'ver', {layouts[seed % len(layouts)]}"
        columns = "id BIGINT, ver BIGINT, n BIGINT, part INT"
        tarn("sql", "-c", f"CREATE TABLE {table} ({columns}) PARTITIONED BY (part) TBLPROPERTIES ({options})")
        tarn("sql", "-c", f"INSERT INTO {table} VALUES ({COUNTER}, 0, 0, 0)")
        storm = Storm(tarn, table, seed)
        storm.run(min(KILLS_PER_TABLE, KILLS - done))
        acknowledged += len(storm.acknowledged)

        expire_heartbeats(tarn, table, minio)
        tarn("sql", "-c", f"UPDATE {table} SET ver = 1 WHERE id = {COUNTER}")
        tarn("maintain", table)
        rows = tarn.query(f"FROM {table}")
        upserts, count = check_whole(rows)
        possible = storm.acknowledged | storm.in_doubt
        assert {number for number in storm.acknowledged if not is_increment(number)} <= upserts <= possible
        assert sum(map(is_increment, storm.acknowledged)) <= count <= sum(map(is_increment, possible))

        # Hudi's jar for S3 cannot be had, so Spark reads a copy.
        folder = (
            minio.download(f"{tarn.lake}/default/{table}", tarn.folder / table) if minio else tarn.table_path(table)
        )
        timeline = tarn.query(f"FROM hudi_query_timeline('{table}', true)").to_pylist()
        assert {instant["State"] for instant in timeline} == {"COMPLETED"}
        commits = {instant["Timestamp"] for instant in timeline}
        files = [file.name for file in folder.glob("part=*/*_*") if "partition_metadata" not in file.name]
        assert [name for name in files if not any(instant in name for instant in commits)] == []
        assert_same_rows(spark.read(folder).select(rows.column_names), rows)
    assert acknowledged > 0
    print(f"{KILLS} kills, {acknowledged} acknowledged writes")
