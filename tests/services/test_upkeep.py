"""What writers do unasked, `tarn maintain`, and the procedures."""

import json
import signal
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.command import TIMEOUT_SECONDS
from support.kept_table import MANUAL, SHORT_HISTORY, KeptTable, call
from support.table_files import base_files, fingerprint, log_files

both_types = pytest.mark.parametrize("table_type", ["mor", "cow"])
BUCKETS = "hoodie.bucket.index.num.buckets"


def data_fingerprint(table):
    return {path: state for path, state in fingerprint(table.path).items() if state[1]}


@both_types
@pytest.mark.parametrize("version", [6, 8, 9])
def test_a_trickle_leaves_few_files_and_a_short_timeline(tarn, table_type, version):
    table = KeptTable(tarn, SHORT_HISTORY, table_type, version)
    table.upsert(*([0, key] for key in range(1, 61)))
    table.check()
    assert table.live_files() < 8
    assert len(table.stored_files()) < 40
    assert len(table.actions()) < 25
    assert len(table.sql("FROM hudi_query_timeline('t', true)")) > 60
    assert table.doctor() == {}


def test_by_default_recent_history_is_whole(tarn):
    table = KeptTable(tarn)
    table.upsert([1])
    first = table.last_commit()
    table.upsert(*([1, key] for key in range(2, 160)))
    assert len(table.actions()) > 160, "a replaced file keeps its replacement on the timeline"
    assert table.sql(f"SELECT val FROM t TIMESTAMP AS OF '{first}'") == [{"val": "v1.1"}]


def test_archived_commits_stay_readable_for_as_long_as_they_are_retained(tarn):
    table = KeptTable(tarn, {"hoodie.keep.min.commits": 2, "hoodie.keep.max.commits": 3})
    table.upsert([1])
    first = table.last_commit()
    table.upsert(*[[1]] * 30)
    assert len(table.actions()) < 6
    assert table.sql(f"SELECT val FROM t TIMESTAMP AS OF '{first}'") == [{"val": "v1.1"}]
    assert len(tarn("changes", "t").stdout.splitlines()) == 31


def test_a_reader_that_pauses_between_the_timeline_and_the_checkpoint(tarn):
    table = KeptTable(tarn, MANUAL)
    table.upsert([1, 2], [1])
    table.call("run_compaction", op="schedule")
    timeline = table.path / ".hoodie/timeline"
    listed, rows = {file: file.read_bytes() for file in timeline.glob("2*")}, dict(table.rows)
    table.call("run_compaction", op="run")
    table.sql("ALTER TABLE t SET TBLPROPERTIES ('hoodie.keep.min.commits' = 2, 'hoodie.keep.max.commits' = 3)")
    table.upsert([2])
    assert table.actions() == ["commit", "deltacommit"]
    # What it listed has the first commit that stays only as a plan.
    for file in timeline.glob("2*"):
        file.unlink()
    for file, content in listed.items():
        file.write_bytes(content)
    table.rows = rows
    table.check()


@pytest.mark.parametrize("checkpoint", ["kept", "lost", "damaged"])
def test_what_archived_commits_carried_still_counts(tarn, checkpoint):
    table = KeptTable(tarn, SHORT_HISTORY)
    (tarn.folder / "gone.csv").write_text("id,ver,part\n7,1000,a\n")
    (tarn.folder / "rows.csv").write_text("id,ver,val,part\n7,999,late,a\n")
    tarn("load", "t", "gone.csv", "--op", "delete", "--job", "feed", "--offsets", "0-5")
    for key in range(100, 112):
        tarn.load("t", pa.table({"id": [key], "ver": [1], "part": ["a"]}), "--op", "delete")
    table.upsert(*[[1]] * 30)
    file = table.path / ".hoodie/.tarn/checkpoint"
    content = file.read_bytes()
    if checkpoint != "kept":
        file.unlink() if checkpoint == "lost" else file.write_bytes(content[:-9] + b"x" + content[-8:])
    for _ in range(2):
        assert "superseded 1" in tarn("load", "t", "rows.csv").stdout
        assert "files skipped 1" in tarn("load", "t", "gone.csv", "--op", "delete", "--skip-loaded").stdout
        assert table.sql("SHOW OFFSETS t")[0]["offset"] == "5"
        table.upsert(*[[1]] * 12)
    table.check()


def test_a_follower_compacts_for_writers_that_do_not(tarn):
    table = KeptTable(tarn, MANUAL)
    table.upsert(*[[1]] * 12)
    assert table.call("show_compaction") == []
    assert "log_backlog" in table.doctor()
    with subprocess.Popen(
        tarn.command("maintain", "--follow"), env=tarn.env, stdout=subprocess.PIPE, text=True
    ) as follower:
        assert "default.t: compacted 11 logs of 1 file group" in follower.stdout.readline()
        table.upsert(*[[1]] * 10)
        assert "compacted 10 logs" in follower.stdout.readline()
        follower.send_signal(signal.SIGINT)
        assert follower.wait(TIMEOUT_SECONDS) == 0
    table.check()


@both_types
def test_a_full_pass_leaves_files_of_the_right_size(tarn, table_type):
    limit = 200_000
    table = KeptTable(tarn, MANUAL | {"hoodie.parquet.max.file.size": limit}, table_type)
    for start in range(0, 30_000, 1500):
        table.sql(f"INSERT INTO t SELECT range, 1, md5(range::VARCHAR), 'a' FROM range({start}, {start + 1500})")
    table.sql("UPDATE t SET val = val || 'x' WHERE id % 100 = 0")
    digest = "SELECT count(*), bit_xor(hash(id, val, _hoodie_commit_time)) FROM t"
    before, files = table.sql(digest), data_fingerprint(table)
    assert "would rewrite 20 file groups" in tarn("maintain", "t", "--full", "--dry-run").stdout
    assert data_fingerprint(table) == files
    tarn("maintain", "t", "--full")
    assert table.sql(digest) == before
    assert "nothing is due" in tarn("maintain", "t", "--full").stdout
    table.call("purge_deleted")
    sizes = sorted(file.stat().st_size for file in base_files(table.path))
    assert log_files(table.path) == []
    assert len(sizes) > 2 and sizes[1] >= limit * 5 // 6 and sizes[-1] <= limit * 1.1


@pytest.mark.parametrize("memory", ["1GB", "1MB"])
def test_clustering_sorts_the_chosen_partitions(tarn, memory):
    table = KeptTable(tarn, MANUAL)
    rows = "SELECT range, 1, nullif(md5(range::VARCHAR), md5('7')), '{}' FROM range({}, 40000, 2)"
    table.sql(*(f"INSERT INTO t {rows.format(part, start)}" for part in "ab" for start in (0, 1)))
    tarn("sql", "--memory", memory, "-c", call("run_clustering", order="val, id", selected_partitions="part=a"))
    table.call("purge_deleted")
    (file,) = (table.path / "part=a").glob("*.parquet")
    values = pq.ParquetFile(file).read(["val"])["val"].to_pylist()
    assert values[0] is None and values[1:] == sorted(values[1:]) and len(values) == 40000
    assert table.call("run_clustering", predicate="part = 'b'")[0]["involved_partitions"] == "part=b"
    assert "not a column" in table.fails(call("run_clustering", order="absent"))


def test_a_planned_compaction_waits_to_be_run(tarn):
    table = KeptTable(tarn, MANUAL)
    table.upsert([1, 2], [1])
    (planned,) = table.call("run_compaction", op="schedule")
    table.upsert([2])
    assert [row["state"] for row in table.call("show_compaction")] == ["REQUESTED"]
    assert table.call("run_compaction", op="run", timestamp=planned["timestamp"])[0]["state"] == "COMPLETED"
    table.check()
    assert table.sql("SELECT val FROM hudi_query('t', 'read_optimized') ORDER BY id") == [
        {"val": "v2.1"},
        {"val": "v1.2"},
    ]


@both_types
def test_fr17_a_consumer_holds_its_history_until_it_is_dropped(tarn, table_type):
    table = KeptTable(tarn, SHORT_HISTORY | {"hoodie.table.cdc.enabled": "true"}, table_type)
    table.upsert([1, 2])
    position = json.loads(tarn("changes", "t", "--consumer", "slow").stdout.splitlines()[0])["position"]
    tarn("changes", "t", "--consumer", "dropped")
    table.delete(1)
    table.upsert([2], [2])
    tarn("maintain", "t", "--full")
    assert [json.loads(line)["op"] for line in tarn("changes", "t", "--consumer", "slow").stdout.splitlines()] == [
        "d",
        "u",
        "u",
    ]
    assert "the consumer dropped" in table.doctor()["held_cleaning"]["message"]
    assert "the consumer dropped" in table.fails(call("purge_deleted"))
    table.call("drop_consumer", name="dropped")
    table.upsert([2])
    tarn("maintain", "t", "--full")
    assert "the earliest position that can be read from" in tarn.fails("changes", "t", "--since", position)
    table.check()


@both_types
def test_fr21_a_running_query_outlives_a_clean(tarn, table_type):
    table = KeptTable(tarn, SHORT_HISTORY | MANUAL, table_type)
    table.upsert([1], [2], [3])
    # A transaction reads one snapshot, and the pipe holds it between its statements.
    gate = tarn.folder / "gate"
    subprocess.run(["mkfifo", gate], check=True)
    script = f"""BEGIN; SELECT val FROM t WHERE id = 1;
                 FROM read_csv('{gate}', header = false, columns = {{'n': 'INT'}}, auto_detect = false);
                 SELECT val FROM t ORDER BY id"""
    with subprocess.Popen(
        tarn.command("sql", "--format", "csv", "-c", script), env=tarn.env, stdout=subprocess.PIPE, text=True
    ) as reader:
        with gate.open("w"):
            table.upsert([1, 2], [1, 2], [1, 2])
            tarn("maintain", "t", "--full")
            table.call("run_clean", file_versions_retained=1)
            assert "a running reader" in table.doctor()["held_cleaning"]["message"]
        assert reader.communicate(timeout=TIMEOUT_SECONDS)[0].split()[-3:] == ["v1.1", "v2.2", "v3.3"]
    assert table.call("run_clean", file_versions_retained=1)[0]["total_files_deleted"] > 0
    assert len(table.stored_files()) == 1
    table.check()


def test_each_cleaning_policy_keeps_what_it_says(tarn):
    table = KeptTable(tarn, table_type="cow")
    table.upsert(*[[1]] * 8)
    commits = [row["commit_time"] for row in table.call("show_commits")]
    assert table.call("run_clean") == table.call("run_clean", hours_retained=1) == []
    assert table.call("run_clean", retain_commits=5, dry_run=True)[0]["total_files_deleted"] == 2
    assert len(table.stored_files()) == 8
    assert table.call("run_clean", retain_commits=5)[0]["earliest_commit_to_retain"] == commits[4]
    assert table.sql(f"SELECT ver FROM t TIMESTAMP AS OF '{commits[4]}'") == [{"ver": 4}]
    assert "cleaned away" in table.fails(f"FROM t TIMESTAMP AS OF '{commits[7]}'")
    table.call("run_clean", clean_policy="KEEP_LATEST_FILE_VERSIONS", file_versions_retained=3)
    assert len(table.stored_files()) == 3
    table.call("run_clean", hours_retained=0)
    assert len(table.stored_files()) == 1


@both_types
def test_a_restore_rewinds_rows_columns_and_remembered_deletes(tarn, table_type):
    table = KeptTable(tarn, SHORT_HISTORY, table_type)
    table.upsert([1, 2], [2, 3])
    table.call("create_savepoint", comments="before")
    saved, (savepoint,) = dict(table.rows), table.call("show_savepoints")
    tarn.load("t", pa.table({"id": [1], "ver": [1000], "part": ["a"]}), "--op", "delete")
    table.upsert(*([2, key] for key in range(10, 30)))
    table.sql("ALTER TABLE t RENAME COLUMN val TO note", call("create_savepoint"))
    assert "later savepoint" in table.fails(call("rollback_to_savepoint", instant_time=savepoint["savepoint_time"]))
    table.call("delete_savepoint")
    files = data_fingerprint(table)
    assert table.call("rollback_to_savepoint", dry_run=True)[0]["summary"].startswith("would undo")
    assert data_fingerprint(table) == files
    table.call("rollback_to_savepoint")
    table.rows = saved
    table.check()
    table.call("delete_savepoint")
    table.upsert(*[[1]] * 15)
    table.check()
    assert "no savepoint" in table.fails(call("rollback_to_savepoint"))
    assert "no commit 1" in table.fails(call("create_savepoint", commit_time="1"))


def test_time_travel_to_a_savepoint_outlives_a_compaction_that_overlapped_it(tarn):
    table = KeptTable(tarn, MANUAL)
    table.upsert([1], [1])
    table.call("run_compaction", op="schedule")
    table.upsert([1])
    table.sql(call("run_compaction", op="execute"), call("create_savepoint"))
    table.upsert([1])
    table.sql(call("run_compaction"), call("run_clean", file_versions_retained=1))
    (savepoint,) = table.call("show_savepoints")
    assert table.sql(f"SELECT ver FROM t TIMESTAMP AS OF '{savepoint['savepoint_time']}'") == [{"ver": 3}]
    assert table.sql(call("rollback_to_savepoint"), "SELECT ver FROM t")[-1] == {"ver": 3}


@both_types
def test_a_purged_row_is_in_no_file(tarn, table_type):
    table = KeptTable(tarn, {"hoodie.table.cdc.enabled": "true"}, table_type)
    table.upsert([1, 2], [1, 2])
    table.delete(1)
    table.call("create_savepoint")
    assert "savepoints" in table.fails(call("purge_deleted"))
    table.sql(call("delete_savepoint"), call("purge_deleted"))
    (file,) = table.stored_files()
    assert pq.ParquetFile(file).read(["id"])["id"].to_pylist() == [2]
    assert [path for path in table.path.rglob("*") if path.is_file() and b"v2.1" in path.read_bytes()] == []
    table.check()


@both_types
def test_buckets_can_be_split_and_joined(tarn, table_type):
    table = KeptTable(tarn, {BUCKETS: 2}, table_type)
    table.upsert(range(3), range(2))
    assert "rescale_buckets" in table.fails(f"ALTER TABLE t SET TBLPROPERTIES ('{BUCKETS}' = '7')")
    for count in (7, 1, 2):
        table.call("rescale_buckets", buckets=count)
        table.upsert(range(40))
        table.check()
        assert table.live_files() == count


def test_partitions_that_were_just_written_do_not_expire(tarn):
    table = KeptTable(tarn)
    table.upsert([1])
    assert table.call("run_ttl", retain_days=1) == []
    assert "retain_days" in table.fails(call("run_ttl"))


def test_procedures_explain_themselves(tarn):
    table = KeptTable(tarn)
    assert {"run_compaction", "help", "upgrade_table"} <= {row["procedure"] for row in table.sql("CALL help()")}
    assert (
        table.sql("CALL system.show_commits('t', 3)") == table.sql(f"CALL show_commits(path => '{table.path}')") == []
    )
    assert "takes table, limit, and no rows" in table.fails(call("show_commits", rows=1))
    assert "whole number" in table.fails(call("run_clean", retain_commits="many"))
    assert "no option hoodie.clean.comits" in table.fails(call("run_clean", options="hoodie.clean.comits=1"))
    assert "needs table" in table.fails("CALL run_clean()")
    assert "transaction" in table.fails(f"BEGIN; {call('run_clean')}")
    assert "whole number" in table.fails("ALTER TABLE t SET TBLPROPERTIES ('hoodie.keep.min.commits' = '0')")
    tarn("sql", "--param", "name=t", "-c", "CALL run_compaction(op => 'run', table => $name)")
