"""The change feed of each table that stock Hudi wrote gives the expected changes, or says what history is lost."""

import json
import re
from collections import Counter

import pytest
from test_reference_tables import with_partition_types

from support import reference_tables as reference
from support.command import hudi_query, literal
from support.rows import META_COLUMNS, assert_same_rows, row_tuples
from support.table_files import fingerprint

pytestmark = reference.needs_reference_tables

# Each with a commit whose snapshot is gone.
CLEANED = {"v6_cow_clean_archive": "20261225053416474", "v9_mor_clean_archive_pending_compaction": "20261225053112041"}
RESTORED = "v9_mor_savepoint_restore"
UNDONE_COMMIT = "20261225055324064"


def answers(prefix):
    """Each answer of that kind, whether Spark gave it or it is only implied."""
    found = {
        (entry["name"], file.stem)
        for entry in reference.INDEX
        for file in (reference.FOLDER / entry["name"]).rglob(f"{prefix}_*.parquet")
    }
    return pytest.mark.parametrize(("name", "answer"), sorted(found))


def changes(path, mode, *bounds):
    return f"SELECT * FROM hudi_table_changes({', '.join(map(literal, (path, mode, *bounds)))})"


@answers("changes")
def test_latest_state(tarn, tmp_path, name, answer, direct):
    path = reference.unpack(name, tmp_path)
    before = fingerprint(path)

    rows = tarn.query(changes(path, "latest_state", *answer.split("_")[1:]), direct)

    assert_same_rows(rows, with_partition_types(reference.right_answer(name, answer), rows.schema, path))
    assert fingerprint(path) == before, "reading changed the table"


def parsed_changes(rows, ignored):
    def image(text):
        values = json.loads(text or "null")
        return values and tuple(sorted(item for item in values.items() if item[0] not in ignored))

    return Counter((row["op"], row["ts_ms"], image(row["before"]), image(row["after"])) for row in rows.to_pylist())


@answers("cdc")
def test_cdc(tarn, tmp_path, name, answer):
    path = reference.unpack(name, tmp_path)
    expected = reference.right_answer(name, answer)
    garbled = ["amount"] if name.startswith("v6_") else []  # Hudi 0.15 prints a decimal's bytes.

    rows = tarn.query(changes(path, "cdc", *answer.split("_")[1:]))

    assert rows.column_names == expected.column_names
    assert parsed_changes(rows, garbled) == parsed_changes(expected, META_COLUMNS + garbled)
    assert rows["ts_ms"].to_pylist() == sorted(rows["ts_ms"].to_pylist())


def assert_feed_leads_to_snapshot(tarn, path, start):
    """A copy of the table as of `start`, with each later change applied in turn, is the table."""
    __tracebackhide__ = True
    copy = f"{hudi_query(path)} LIMIT 0" if start == "earliest" else hudi_query(path, as_of=start)
    first, feed, last = tarn.queries(
        [
            f"SELECT t AS image FROM (SELECT * FROM {copy}) t",
            f"SELECT * FROM tarn_changes({literal(path)}, {literal(start)})",
            f"SELECT t AS image FROM (SELECT * FROM {hudi_query(path)}) t",
        ]
    )
    held = Counter(row_tuples(first, ["image"]))
    for op, before, after in row_tuples(feed, ["op", "before", "after"]):
        assert (before is None, after is None) == (op == "i", op == "d")
        assert before != after
        if before is not None:
            assert held[(before,)] > 0, f"'{op}' of a row that is not there: {before}"
            held[(before,)] -= 1
        if after is not None:
            held[(after,)] += 1
    assert +held == Counter(row_tuples(last, ["image"]))
    assert feed["position"].to_pylist() == sorted(feed["position"].to_pylist())


@pytest.mark.parametrize(
    "name", [entry["name"] for entry in reference.INDEX if "refuse" not in entry and entry["name"] not in CLEANED]
)
def test_the_whole_feed_rebuilds_the_table(tarn, tmp_path, name):
    assert_feed_leads_to_snapshot(tarn, reference.unpack(name, tmp_path), "earliest")


def instant_named_by_failure(tarn, query, phrase):
    __tracebackhide__ = True
    result = tarn("sql", "--format", "jsonl", "-c", query, status=1)
    assert result.stdout == ""
    named = re.search(rf"{phrase}\D*(\d{{17}})", result.stderr)
    assert named, result.stderr
    return named[1]


@pytest.mark.parametrize(
    ("name", "start"),
    [*((name, start) for name in CLEANED for start in ("earliest", "2026-01-01")), (RESTORED, UNDONE_COMMIT)],
)
def test_lost_changes_are_an_error_that_says_where_to_go_on(tarn, tmp_path, name, start):
    path = reference.unpack(name, tmp_path)

    position = instant_named_by_failure(tarn, changes(path, "cdc", start), "earliest position")

    assert position in tarn.fails("changes", path, "--since", start)
    assert tarn("changes", path, "--since", position).stdout != ""
    assert_feed_leads_to_snapshot(tarn, path, position)


@pytest.mark.parametrize(("name", "lost"), CLEANED.items())
def test_a_cleaned_snapshot_is_an_error_that_names_the_oldest_one_left(tarn, tmp_path, name, lost):
    path = reference.unpack(name, tmp_path)

    oldest = instant_named_by_failure(tarn, f"SELECT * FROM {hudi_query(path, as_of=lost)}", "oldest one left")

    assert lost < oldest <= reference.as_of_instants(name)[0]
    assert_feed_leads_to_snapshot(tarn, path, oldest)
    just_before = f"SELECT * FROM {hudi_query(path, as_of=str(int(oldest) - 1))}"
    assert instant_named_by_failure(tarn, just_before, "oldest one left") == oldest
