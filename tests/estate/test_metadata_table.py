"""tarn keeps the metadata table's listing current, and Spark, which trusts it, reads the right rows."""

import shutil

import pytest

from support.estate import IS_FULL, consent, made_by_spark, set_properties
from support.kept_table import MANUAL, SHORT_HISTORY
from support.rows import assert_same_rows
from support.table_files import read_properties

SOLO = {"tarn.writers": "solo"}
LISTED = "hoodie.table.metadata.partitions"


def listing_files(table, pattern="*"):
    return sorted(file for file in (table.path / ".hoodie/metadata/files").glob(pattern) if file.suffix != ".crc")


def through_each_service(table, check):
    table.upsert([1, 2, 30], [3, 31])
    table.upsert([1], part="new")
    table.delete(4)
    check()
    table.call("run_compaction")
    table.call("run_clustering")
    table.sql("ALTER TABLE t DROP PARTITION (part = 'b')")
    table.rows = {place: row for place, row in table.rows.items() if place[0] != "b"}
    table.sql(set_properties(SHORT_HISTORY))
    table.upsert(*([key] for key in range(45)))
    table.tarn("maintain", "t", "--full")
    table.upsert([5, 32])
    check()


@pytest.mark.parametrize("table_type", ["mor", "cow"] if IS_FULL else ["mor"])
def test_a_default_table_takes_writes_and_services_after_one_consent(tarn, stock, table_type):
    table = made_by_spark(tarn, stock, table_type)
    assert "column_stats" in read_properties(table.path)[LISTED]
    assert "column_stats" in consent(table, SOLO | MANUAL)
    assert sorted(it.name for it in (table.path / ".hoodie/metadata").iterdir()) == [".hoodie", "files"]
    first_files = listing_files(table, "*files-*")

    def check():
        table.check(stock)
        stock.check_listing(table.path)

    through_each_service(table, check)
    assert not set(first_files) & set(listing_files(table))
    assert len(listing_files(table, ".*.log.*")) < 30
    assert list((table.path / ".hoodie/metadata/.hoodie/timeline/history").glob("*.parquet"))

    # Spark compacts tarn's logs and base file, and tarn then reads Spark's.
    stock.write(
        table.path, table.next_rows([1, 50]), table.options | {"hoodie.metadata.compact.max.delta.commits": "1"}
    )
    assert read_properties(table.path)[LISTED] == "files"
    table.upsert([2, 50, 51])
    assert "metadata table" in table.tarn("maintain", "t", "--full").stdout
    check()
    assert table.doctor() == {}

    table.sql("ALTER TABLE t UNSET TBLPROPERTIES ('tarn.writers')")
    assert "read-only" in table.fails("DELETE FROM t")
    stock.write(table.path, table.next_rows([2, 60]), table.options)
    assert "column_stats" in read_properties(table.path)[LISTED]
    table.check(stock)


@pytest.mark.long
def test_version_6_under_hudi_015(tarn, old_stock):
    table = made_by_spark(tarn, old_stock, options={"hoodie.datasource.write.precombine.field": "ver"})
    old_stock.name_of(table.path)
    consent(table, {"tarn.writers": "shared"} | MANUAL)
    listed = {"hoodie.metadata.enable": "true"}

    def check():
        assert_same_rows(old_stock.read(table.path, listed), table.expected())
        old_stock.check_listing(table.path)

    through_each_service(table, check)
    old_stock.write(table.path, table.next_rows([1, 50]), table.options)
    table.upsert([2, 50, 51])
    table.tarn("maintain", "t", "--full")
    assert read_properties(table.path)[LISTED] == "files"
    check()


def test_restores_faults_and_change_files(tarn, stock):
    table = made_by_spark(tarn, stock, "cow", {"hoodie.table.cdc.enabled": "true"})
    consent(table, SOLO)
    table.upsert([1, 30])
    saved, rows = table.last_commit(), dict(table.rows)
    table.call("create_savepoint", commit_time=saved)
    table.upsert([2, 31])
    table.call("rollback_to_savepoint", instant_time=saved)
    table.rows = rows
    table.check(stock)
    stock.check_listing(table.path)

    # As a writer that knew nothing of the metadata table would leave it.
    folder, copy = table.path / ".hoodie/metadata", tarn.folder / "copy"
    shutil.copytree(folder, copy)
    table.upsert([3, 32])
    shutil.rmtree(folder)
    copy.rename(folder)
    assert stock.read(table.path).num_rows == len(table.rows) - 1
    assert "metadata_table" in table.doctor(status=1)
    assert table.doctor("--repair") == {}
    table.check(stock)

    before = set(listing_files(table, ".*.log.*_*[0-9]"))
    table.upsert([4, 33])
    (lost,) = set(listing_files(table, ".*.log.*_*[0-9]")) - before
    table.upsert([34])
    lost.unlink()
    table.tarn("maintain", "t", "--full")
    table.check(stock)

    base = max(listing_files(table, "*.hfile"), key=lambda file: file.name.split("_")[-1])
    base.write_bytes(base.read_bytes()[:-5000])
    assert base.name in table.doctor(status=1)["metadata_table"]["message"]
    table.sql(set_properties({"hoodie.metadata.enable": "false"}))
    assert not folder.exists()
    table.check(stock)


def test_a_record_index_gives_way_to_a_global_one(tarn, stock):
    indexed = {"hoodie.index.type": "RECORD_INDEX", "hoodie.metadata.record.index.enable": "true"}
    indexed |= {f"hoodie.metadata.record.index.{end}.filegroup.count": "1" for end in ("min", "max")}
    table = made_by_spark(tarn, stock, "cow", indexed, keys=3)
    table.rows = {place: row for place, row in table.rows.items() if place[0] == "b"}
    assert "GLOBAL_SIMPLE" in consent(table, SOLO)
    del table.rows["b", 1]
    table.upsert([1])
    table.check(stock)
    assert "must be false" in table.fails(set_properties({"hoodie.metadata.record.index.enable": "true"}))
