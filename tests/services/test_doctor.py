"""`tarn doctor` finds what is wrong, and mends it."""

import json
import shutil

import pyarrow as pa
import pytest

from support import reference_tables as reference
from support.kept_table import MANUAL, SCHEMA, KeptTable, adopted, call
from support.rows import assert_same_rows
from support.table_files import base_files, fingerprint, log_files


@pytest.mark.parametrize("table_type", ["mor", "cow"])
def test_the_newest_of_repeated_keys_stays(tarn, table_type):
    table = KeptTable(tarn, MANUAL, table_type)
    table.upsert([1, 2, 3], [2])
    copies = [(1, 0, "older", "a"), (2, 0, "older", "a"), (3, 8, "twin", "a"), (3, 9, "newest", "a")]
    rows = [dict(zip(SCHEMA.names, row, strict=True)) for row in copies]
    tarn.load("t", pa.Table.from_pylist(rows, SCHEMA), "--op", "insert")
    table.rows["a", 3] = rows[-1]
    assert table.doctor(status=1)["duplicate_keys"]["message"].startswith("4 rows")
    assert table.call("repair_deduplicate")[0]["result"].startswith("would delete 4 rows")
    assert table.doctor("--repair") == {}
    table.check()


def test_a_lost_file_that_a_compaction_wrote_is_rebuilt(tarn):
    table = KeptTable(tarn, MANUAL)
    table.upsert([1, 2], [1])
    (compaction,) = table.call("run_compaction")
    table.upsert([2])
    (file,) = [file for file in base_files(table.path) if compaction["timestamp"] in file.name]
    file.unlink()
    assert file.name in table.doctor(status=1)["damaged_file"]["message"]
    assert table.doctor("--repair") == {}
    table.check()


def test_what_a_damaged_log_held_is_given_up_only_on_request(tarn):
    table = KeptTable(tarn, MANUAL)
    table.upsert([1, 2])
    kept = dict(table.rows)
    table.upsert([1])
    (log,) = log_files(table.path)
    table.rows = kept
    table.upsert([2])
    log.write_bytes(log.read_bytes()[:-5])
    assert "--accept-loss" in table.doctor("--repair", status=1)["damaged_file"]["remedy"]
    assert table.doctor("--repair", "--accept-loss") == {}
    table.check()


def test_a_write_stands_though_its_upkeep_fails(tarn):
    table = KeptTable(tarn, {"hoodie.compact.inline.max.delta.commits": 2})
    table.upsert([1, 2], [1])
    (base,) = base_files(table.path)
    content = base.read_bytes()
    base.write_bytes(bytes(len(content)))
    report = tarn.load("t", pa.Table.from_pylist(table.next_rows([2]), SCHEMA))
    assert "committed, but the compaction after it failed" in report.stdout + report.stderr
    base.write_bytes(content)
    assert "stuck_instant" in table.doctor()
    table.upsert([3])
    assert table.doctor() == {}
    table.check()


def test_small_files_and_strays_are_found(tarn):
    table = KeptTable(tarn, MANUAL)
    table.upsert(*([key] for key in range(9)))
    base = base_files(table.path)[0]
    shutil.copy(base, base.with_name("stray-0_0-0-0_" + base.name.rsplit("_", 1)[1]))
    assert table.doctor().keys() == {"small_files", "orphan_files"}
    assert "remedy: run tarn maintain" in tarn("doctor").stdout
    assert table.doctor("--repair") == {}
    assert table.live_files() == 1
    table.check()


def test_a_damaged_commit_is_named(tarn):
    table = KeptTable(tarn)
    table.upsert([1])
    (commit,) = (table.path / ".hoodie/timeline").glob("*_*.deltacommit")
    commit.write_bytes(b"")
    assert commit.name in table.doctor(status=1)["damaged_timeline"]["message"]


@reference.needs_reference_tables
@pytest.mark.parametrize(
    ("name", "verdict"), [("v9_mor_types", "can safely write it once"), ("v9_mor_timestamp_keygen", "formatted time")]
)
def test_it_says_whether_a_foreign_table_can_be_written(tarn, tmp_path, name, verdict):
    path = reference.unpack(name, tmp_path)
    before = fingerprint(path)
    (report,) = json.loads(tarn("doctor", path, "--json").stdout)
    assert not report["writable"]
    assert any(verdict in finding["message"] for finding in report["findings"])
    assert "read-only" in tarn.fails("maintain", path)
    assert fingerprint(path) == before


@reference.needs_reference_tables
@pytest.mark.parametrize(
    "name", ["v6_mor_failed_writes", "v6_mor_compaction_pending", "v9_mor_clean_archive_pending_compaction"]
)
def test_what_spark_left_pending_is_settled(tarn, name):
    table = adopted(tarn, name)
    assert "stuck_instant" in table.doctor()
    assert table.doctor("--repair") == {}
    assert_same_rows(tarn.query("FROM t"), reference.right_answer(name, "snapshot"))


@reference.needs_reference_tables
def test_old_partitions_expire_however_recently_they_were_compacted(tarn):
    table = adopted(tarn, "rs_v9_mor_txns_simple_nometa")
    kept, *old = (row["partition"] for row in table.sql("SHOW PARTITIONS t"))
    table.sql(f"INSERT INTO t FROM t WHERE _hoodie_partition_path = '{kept}' LIMIT 1", call("run_compaction"))
    tarn("maintain", "t", "--full")
    for dry_run in (True, False):
        assert [row["deleted_partitions"] for row in table.call("run_ttl", retain_days=2, dry_run=dry_run)] == old
    assert table.sql("SHOW PARTITIONS t") == [{"partition": kept}]


@reference.needs_reference_tables
@pytest.mark.parametrize("service", [call("run_compaction"), call("run_clustering", order="id")])
def test_sparks_deletes_are_remembered_once_their_logs_are_gone(tarn, service):
    table = adopted(tarn, "v9_mor_event_time")
    table.sql(service, "INSERT INTO t VALUES (2, 'late', 25, false)")
    assert table.sql("FROM t WHERE id = 2") == []


@reference.needs_reference_tables
def test_a_purge_that_a_failed_write_holds_back_says_so(tarn):
    table = adopted(tarn, "v6_mor_failed_writes")
    assert "the pending deltacommit" in table.fails(call("purge_deleted"))
    assert "may hold some work back" in tarn("maintain", "t", "--full").stdout
