"""`tarn upgrade`, and writing tables of versions 6 and 8."""

import os

import pytest

from support import reference_tables as reference
from support.command import hudi_query
from support.kept_table import SHORT_HISTORY, KeptTable, adopted, call
from support.rows import assert_same_rows
from support.table_files import edit_properties, fingerprint, log_files, read_properties

OLDER = [entry for entry in reference.INDEX if entry["table_version"] < 9]


def version_of(path):
    return int(read_properties(path)["hoodie.table.version"])


def merge_mode(properties):
    """By version 6's and 8's own spellings."""
    mode = properties.get("hoodie.record.merge.mode", "CUSTOM")
    if mode != "CUSTOM":
        return mode
    is_by_commit = "Overwrite" in properties.get("hoodie.compaction.payload.class", "")
    return (
        "EVENT_TIME_ORDERING"
        if properties.get("hoodie.table.precombine.field") and not is_by_commit
        else "COMMIT_TIME_ORDERING"
    )


@reference.needs_reference_tables
@pytest.mark.parametrize("entry", OLDER, ids=lambda entry: entry["name"])
def test_every_older_table_goes_up_and_back_with_its_rows_and_merge_rule(tarn, tmp_path, entry):
    path = reference.unpack(entry["name"], tmp_path)
    query = f"SELECT *, _hoodie_commit_time, _hoodie_record_key FROM {hudi_query(path)}"
    rows, files, mode = tarn.query(query), fingerprint(path), merge_mode(read_properties(path))
    assert "can no longer read it" in tarn("upgrade", path, "--to", 9, "--dry-run").stdout
    assert fingerprint(path) == files
    for version in (8, 9, 8, 6, 9) if "TARN_TEST_SEEDS" in os.environ else (9, 6):
        tarn("upgrade", path, "--to", version)
        assert version_of(path) == version
        assert merge_mode(read_properties(path)) == mode
        assert_same_rows(tarn.query(query), rows, f"version {version}")


@reference.needs_reference_tables
@pytest.mark.parametrize("name", ["v6_cow_clean_archive", "v6_mor_event_time", "v6_mor_failed_writes"])
def test_time_travel_and_the_feed_outlive_an_upgrade(tarn, tmp_path, name):
    path = reference.unpack(name, tmp_path)
    instants = reference.as_of_instants(name)
    changes = ("changes", path, "--since", instants[0])
    before = tarn(*changes).stdout
    tarn("upgrade", path, "--to", 9)
    assert sorted(tarn(*changes).stdout.splitlines()) == sorted(before.splitlines())
    for instant in instants:
        assert_same_rows(
            tarn.query(f"FROM {hudi_query(path, as_of=instant)}"), reference.right_answer(name, f"as_of_{instant}")
        )


def test_all_tables_go_and_one_that_cannot_is_named(tarn):
    table = KeptTable(tarn, SHORT_HISTORY)
    table.upsert(*[[1]] * 14)
    table.sql("CREATE TABLE several (id INT, a INT, b INT) TBLPROPERTIES (primaryKey = 'id', orderingFields = 'a,b')")
    assert "several ordering fields" in tarn.fails("upgrade", "--all", "--to", 6)
    assert (version_of(table.path), version_of(tarn.table_path("several"))) == (6, 9)
    table.upsert(*[[1]] * 14)
    assert "use upgrade_table" in table.fails(call("downgrade_table", to_version="NINE"))
    assert table.call("upgrade_table", to_version="NINE")[0]["result"] is True
    table.check()
    archived = table.sql("FROM hudi_query_timeline('t', true) WHERE Action = 'deltacommit'")
    assert len(archived) == 28
    assert "either a table or --all" in tarn.fails("upgrade", "--to", 9, status=2)


def test_a_live_writer_stops_an_upgrade_and_an_unfinished_upgrade_stops_writers(tarn):
    table = KeptTable(tarn, version=8)
    table.upsert([1])
    instant = str(int(table.last_commit()) + 1)
    pending = table.path / f".hoodie/timeline/{instant}.deltacommit.requested"
    heartbeat = table.path / f".hoodie/.heartbeat/{instant}"
    pending.touch()
    heartbeat.touch()
    assert "another writer is at work" in tarn.fails("upgrade", "t", "--to", 9)
    heartbeat.unlink()
    edit_properties(table.path, {"tarn.upgrade": "9"})
    assert "tarn upgrade --to 9" in table.fails("DELETE FROM t")
    assert "roll back the pending deltacommit" in tarn("upgrade", "t", "--to", 9).stdout
    table.upsert([2])
    table.check()


def test_an_upgrade_stops_if_the_rows_differ(tarn):
    table = KeptTable(tarn, version=8)
    table.upsert([1])
    edit_properties(table.path, {"tarn.upgrade": f"9 {table.last_commit()} 2/0000000000000000"})
    assert "were 2/0000000000000000 and are now 1/" in tarn.fails("upgrade", "t", "--to", 9)


@pytest.mark.parametrize("table_type", ["mor", "cow"])
@pytest.mark.parametrize(("generator", "key"), [("Simple", "7"), ("Complex", "id:7")])
def test_fr09_keys_are_spelt_as_the_stored_ones_are(tarn, table_type, generator, key):
    table = KeptTable(tarn, table_type=table_type, version=6)
    name = "hoodie.table.keygenerator.class"
    edit_properties(table.path, {name: f"org.apache.hudi.keygen.{generator}KeyGenerator"})
    table.upsert([7, 8])
    edit_properties(table.path, {name: "org.apache.hudi.keygen.ComplexKeyGenerator"})
    table.upsert([7])
    table.delete(8)
    tarn("upgrade", "t", "--to", 9)
    table.upsert([7])
    table.check()
    assert table.sql("SELECT _hoodie_record_key AS key FROM t") == [{"key": key}]
    assert read_properties(table.path)["hoodie.table.keygenerator.type"] == generator.upper()


def test_a_lost_file_stops_an_upgrade_before_it_begins(tarn):
    table = KeptTable(tarn, version=8)
    table.upsert([1])
    table.stored_files()[0].unlink()
    assert "is missing" in tarn.fails("upgrade", "t", "--to", 9, "--dry-run")
    edit_properties(table.path, {"tarn.upgrade": "9"})
    assert "is missing" in tarn.fails("upgrade", "t", "--to", 9)
    assert table.doctor("--repair", "--accept-loss") == {}


@reference.needs_reference_tables
def test_what_a_restore_undoes_after_an_upgrade_stays_undone(tarn):
    name = "v6_mor_event_time"
    table, third = adopted(tarn, name), reference.as_of_instants(name)[0]
    table.call("create_savepoint", commit_time=third)
    tarn("upgrade", "t", "--to", 9)
    table.sql(call("rollback_to_savepoint"), call("delete_savepoint"))
    assert len(log_files(table.path)) == 2, "the other two are the undone commits'"
    assert_same_rows(tarn.query("FROM t"), reference.right_answer(name, f"as_of_{third}"))


@reference.needs_reference_tables
def test_files_without_their_partition_columns_are_never_compacted(tarn, tmp_path):
    path = reference.unpack("v9_mor_dropped_partition_columns", tmp_path)
    rows = tarn.query(f"FROM {hudi_query(path)}")
    assert "without their partition columns" in tarn.fails("upgrade", path, "--to", 6)
    tarn("upgrade", path, "--to", 8)
    assert_same_rows(tarn.query(f"FROM {hudi_query(path)}"), rows)
