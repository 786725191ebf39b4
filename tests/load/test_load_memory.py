"""Inputs that are large for the memory given: long, wide, or in many partitions."""

import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.command import CHECKOUT, TIMEOUT_SECONDS

MEGABYTE = 2**20
CAP = 256 * MEGABYTE
# The program and its libraries, and the batches that its thread has in hand.
BESIDE_THE_CAP = 200 * MEGABYTE
LONG_ROWS = 3_000_000
NOTE = "repeat(id::VARCHAR, 40)"


def capped(tarn, *arguments):
    """Runs a command under the cap, and returns its output."""
    peak = tarn.folder / "peak"
    command = [sys.executable, CHECKOUT / "tools/peak_memory.py", peak, *tarn.command("--memory", "256MB", *arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, cwd=tarn.folder, env=tarn.env, timeout=TIMEOUT_SECONDS
    )
    assert done.returncode == 0, done.stderr
    # A sanitizer has memory of its own.
    if "release" in tarn.binary.parts:
        assert int(peak.read_text()) < CAP + BESIDE_THE_CAP, arguments
    return done.stdout


def answer(tarn, sql):
    return capped(tarn, "sql", "--format", "csv", "-c", sql).splitlines()[-1]


def test_each_kind_of_work_takes_three_times_its_memory(tarn):
    rows = f"SELECT id, 0 AS ver, {NOTE} AS note FROM range({LONG_ROWS}) numbers(id)"
    tarn("sql", "-c", f"COPY ({rows}) TO 'rows.parquet' (COMPRESSION zstd, ROW_GROUP_SIZE {LONG_ROWS})")
    assert pq.read_metadata(tarn.folder / "rows.parquet").row_group(0).total_byte_size > 2.9 * CAP
    check = f"SELECT count(*), sum(ver), bool_and(note = {NOTE}) FROM t"
    capped(tarn, "load", "t", "rows.parquet", "--key", "id", "--order-by", "ver", "--set=hoodie.compact.inline=false")
    assert f"updated {LONG_ROWS}" in capped(tarn, "load", "t", "rows.parquet").replace(",", "")
    assert answer(tarn, check) == f"{LONG_ROWS},0,true"
    answer(tarn, "CALL run_compaction(op => 'run', table => 't')")
    capped(
        tarn,
        "sql",
        "-c",
        f"MERGE INTO t USING ({rows}) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET ver = 1, note = s.note",
    )
    answer(tarn, "CALL run_clustering(table => 't', order => 'note')")
    assert answer(tarn, check) == f"{LONG_ROWS},{LONG_ROWS},true"


def test_a_small_file_of_long_repeated_values(tarn):
    rows, length = 100_000, 5000
    notes = pa.DictionaryArray.from_arrays([row % 4 for row in range(rows)], [letter * length for letter in "abcd"])
    pq.write_table(pa.table({"id": range(rows), "note": notes}), tarn.folder / "rows.parquet", store_schema=False)
    capped(tarn, "load", "t", "rows.parquet", "--key", "id")
    check = f"SELECT count(*) FROM t WHERE note = repeat(chr(97 + id::INT % 4), {length})"
    assert answer(tarn, check) == str(rows)


def test_a_thousand_columns(tarn):
    rows = 40_000
    numbers = pa.array(range(rows))
    data = pa.table({"id": numbers} | {f"c{i}": numbers if i % 2 else numbers.cast(pa.string()) for i in range(999)})
    pq.write_table(data, tarn.folder / "rows.parquet", use_dictionary=False, data_page_size=32 << 10)
    pq.write_table(data.slice(0, 100).set_column(2, "c1", pa.array([0] * 100)), tarn.folder / "changes.parquet")
    capped(tarn, "load", "t", "rows.parquet", "--key", "id")
    capped(tarn, "load", "t", "changes.parquet")
    answer(tarn, "CALL run_compaction(op => 'run', table => 't')")
    check = "SELECT count(*), sum(c1), bool_and(c998 = id::VARCHAR AND c997 = id) FROM t"
    assert answer(tarn, check) == f"{rows},{sum(range(100, rows))},true"


@pytest.mark.parametrize("partitions", [5000 if "TARN_TEST_SEEDS" in os.environ else 1200])
def test_many_partitions_in_one_load(tarn, partitions):
    rows = partitions * 50
    data = pa.table({"id": range(rows), "part": [key % partitions for key in range(rows)]})
    pq.write_table(data, tarn.folder / "rows.parquet")
    capped(tarn, "load", "t", "rows.parquet", "--key", "id", "--partition-by", "part")
    check = (
        f"SELECT count(DISTINCT id), count(DISTINCT _hoodie_partition_path), bool_and(part = id % {partitions}) FROM t"
    )
    assert answer(tarn, check) == f"{rows},{partitions},true"


def test_a_spill_that_fails_says_where_and_writes_nothing(tarn):
    tarn.load("t", pa.table({"id": [0]}), "--key", "id")
    pq.write_table(pa.table({"id": range(100_000)}), tarn.folder / "rows.parquet")
    message = tarn("load", "t", "rows.parquet", "--memory", "1MB", env={"TMPDIR": "absent"}, status=1).stderr
    assert "cannot spill to absent" in message
    assert tarn.query("FROM t").num_rows == 1
