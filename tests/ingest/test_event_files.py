"""Debezium's, Canal's and plain events from files, and the watched folder."""

import base64
import gzip
import json
import os
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.feeds import UNCHANGED, canal, debezium, rows, running


def put(tarn, name, *lines):
    path = tarn.folder / "in" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def ingest(tarn, *flags, status=0):
    return tarn("ingest", "t", "--from", "in", "--once", *flags, status=status)


def doc(key, status, text):
    return {"id": key, "status": status, "doc": text}


TOASTED = [
    debezium("c", 100, doc(1, "new", "long text")),
    debezium("u", 110, doc(1, "open", UNCHANGED)),
    debezium("u", 120, doc(1, "done", UNCHANGED)),
    debezium("c", 130, doc(2, "new", "t")),
    debezium("d", 140, before=doc(2, None, None)),
    "null",
    debezium("c", 150, doc(3, "new", "x")),
    debezium("u", 160, doc(3, "new", None)),
]


@pytest.mark.parametrize("kind", ["mor", "cow"])
@pytest.mark.parametrize("cuts", [[], [1], [2, 4], [1, 5], list(range(1, 8))])
def test_unchanged_values_however_the_events_are_cut(tarn, kind, cuts):
    for start, end in zip([0, *cuts], [*cuts, 8], strict=True):
        put(tarn, f"{start}.jsonl", *TOASTED[start:end])
    ingest(tarn, "--key", "id", "--type", kind)
    assert rows(tarn) == [(1, "done", "long text"), (3, "new", None)]


@pytest.mark.parametrize("kind", ["mor", "cow"])
@pytest.mark.parametrize("one_file", [True, False])
def test_canal_changes_a_key(tarn, kind, one_file):
    def plan(key, name, note):
        return {"id": key, "plan": name, "note": note}

    types = {"id": "int(11)", "plan": "varchar(8)", "note": "text"}
    events = [
        canal("INSERT", [plan("1", "A", None), plan("2", "B", "x")], [None], types),
        canal("UPDATE", [plan("1", "A", "vip"), plan("2", "C", "x")], [{"note": None}, {"plan": "B"}], types),
        canal("UPDATE", [plan("7", "C", "x")], [{"id": "2"}], types),
    ]
    for number, lines in enumerate([events] if one_file else [[event] for event in events]):
        put(tarn, f"{number}.json", *lines)
    ingest(tarn, "--type", kind)
    assert rows(tarn, columns="*") == [(1, "A", "vip"), (7, "C", "x")]


def test_canal_types(tarn):
    types = {"id": "bigint(20) unsigned", "fee": "decimal(8,2)", "at": "datetime", "day": "date", "raw": "blob"}
    types |= {"key": "int"}
    row = {"id": "18446744073709551615", "fee": "1.5", "at": "2026-03-01 02:00:00", "day": "0000-00-00", "raw": "\0ÿ"}
    ddl = json.dumps({"type": "ALTER", "isDdl": True, "data": None, "sql": "ALTER TABLE t ADD x INT"})
    put(tarn, "a.json", ddl, canal("INSERT", [row | {"key": "1"}], types=types, key=["key"]))
    ingest(tarn)
    assert rows(tarn, columns="*") == [(2**64 - 1, Decimal("1.50"), datetime(2026, 3, 1, 2), None, b"\0\xff", 1)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("TARN_TEST_SEEDS", "3")) // 30 + 3))
def test_events_in_any_order_and_repeated_give_one_table(tarn, seed):
    chance, events, expected = random.Random(seed), [], {}
    for position in range(90, 210):  # As text, 99 would follow 100.
        key = chance.randrange(12)
        place = {"file": f"binlog.{position // 10}", "pos": position % 10 * 60, "row": 0} if seed % 2 else position
        if chance.random() < 0.3:
            events.append(debezium("d", place, before={"id": key, "day": None, "val": None}))
            expected.pop(key, None)
        else:
            expected[key] = (key, chance.choice("ab"), position)
            events.append(debezium("u", place, dict(zip(("id", "day", "val"), expected[key], strict=True))))
    events += chance.sample(events, 60)
    chance.shuffle(events)
    for start in range(0, len(events), 30):
        put(tarn, f"{start:03}.jsonl", *events[start : start + 30])
    ingest(tarn, "--key", "id", *(["--partition-by", "day"] if seed % 3 == 0 else []))
    assert rows(tarn) == sorted(expected.values())


def test_own_ordering_field_comes_before_the_position(tarn):
    def event(position, key, version):
        return debezium("u", position, {"id": key, "version": version, "at": position})

    put(tarn, "1.jsonl", event(1, 1, 5), event(2, 1, 4), event(4, 2, 5), event(3, 2, 5), event(5, 3, 5))
    blank = [debezium("d", 6, before={"id": 3, "version": 0}), debezium("d", 7, before={"id": 9, "version": None})]
    put(tarn, "2.jsonl", *blank)
    ingest(tarn, "--key", "id", "--order-by", "version")
    assert rows(tarn) == [(1, 5, 1), (2, 5, 4)]


def test_a_table_whose_keys_are_unique_only_in_a_partition(tarn):
    tarn("sql", "-c", "CREATE TABLE t (id BIGINT PRIMARY KEY, day STRING) PARTITIONED BY (day)")
    put(tarn, "1.jsonl", *(debezium("c", key, {"id": key, "day": "a"}) for key in (1, 2)))
    moved = debezium("u", 4, {"id": 2, "day": "b"}, {"id": 2, "day": "a"})
    put(tarn, "2.jsonl", debezium("d", 3, before={"id": 1, "day": ""}), moved)
    assert "not ordered by _event_position" in ingest(tarn).stderr
    assert rows(tarn, columns="*") == [(2, "b")]


def test_snapshots_of_debezium(tarn):
    def event(op, position, key, value):
        return debezium(op, {"lsn": position, "sequence": "[]"}, {"id": key, "val": value})

    # The update was written before the snapshot, and committed after it.
    put(tarn, "1.jsonl", event("r", 100, 1, "old"), event("r", 100, 2, "stale"), event("u", 90, 1, "new"))
    put(tarn, "2.jsonl", event("r", None, 2, "repaired"), event("r", None, 3, "found"))
    ingest(tarn, "--key", "id")
    assert rows(tarn) == [(1, "new"), (2, "repaired"), (3, "found")]


def scaled(number):
    return base64.b64encode(number.to_bytes(number.bit_length() // 8 + 1, signed=True)).decode()


DECIMAL = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
MOMENT = datetime(2026, 3, 1, 2, 0, 0, 123000)
# Connect's type, the column's type where there is no schema, what Debezium sends, and what that means.
SPELLINGS = {
    "id": ({"type": "int32"}, "INT", 1, 1),
    "fee": ({"type": "bytes"} | DECIMAL, "DECIMAL(12,2)", scaled(-5), Decimal("-0.05")),
    "digits": ({"type": "bytes"} | DECIMAL, None, "1234", Decimal("-26588.24")),
    "free": ({"name": "io.debezium.data.VariableScaleDecimal"}, None, {"scale": 3, "value": scaled(1500)}, "1.500"),
    "day": ({"name": "io.debezium.time.Date"}, "DATE", -1, date(1969, 12, 31)),
    "ms": ({"name": "io.debezium.time.Timestamp"}, "TIMESTAMP_NTZ", 1772330400123, MOMENT),
    "us": ({"name": "io.debezium.time.MicroTimestamp"}, "TIMESTAMP_NTZ", 1772330400123000, MOMENT),
    "zoned": (
        {"name": "io.debezium.time.ZonedTimestamp"},
        "TIMESTAMP",
        "2026-03-01T10:00:00.123+08:00",
        MOMENT.replace(tzinfo=UTC),
    ),
    "clock": ({"name": "io.debezium.time.MicroTime"}, None, 3_600_500_000, "01:00:00.5"),
    "raw": ({"type": "bytes"}, "BINARY", "AP8=", b"\0\xff"),
    "list": ({"type": "array", "items": {"type": "int32"}}, "ARRAY<INT>", [1, None], [1, None]),
    "text": ({"type": "string"}, "STRING", '007 "é"\n', '007 "é"\n'),
}


@pytest.mark.parametrize("has_schema", [True, False])
def test_debezium_spellings(tarn, has_schema):
    columns = {name: column for name, column in SPELLINGS.items() if has_schema or column[1]}
    fields = [{"field": name} | column[0] for name, column in columns.items()] if has_schema else None
    if not has_schema:
        tarn("sql", "-c", f"CREATE TABLE t ({', '.join(f'{n} {c[1]}' for n, c in columns.items())}, PRIMARY KEY (id))")
    after = {name: column[2] for name, column in columns.items()}
    put(tarn, "a.json", debezium("r", 1, after, fields=fields), debezium("u", 2, after, fields=fields))
    ingest(tarn, "--key", "id")
    assert rows(tarn, columns=", ".join(columns)) == [tuple(column[3] for column in columns.values())]


def test_new_columns_arrive(tarn):
    put(tarn, "1.jsonl", debezium("c", 1, {"id": 1}))
    put(tarn, "2.jsonl", debezium("c", 2, {"id": 2, "Unit Price": None}))
    put(tarn, "3.jsonl", debezium("c", 3, {"id": 3, "Unit Price": 1.5, "more": {"a": 1}}))
    assert "added the column Unit_Price DOUBLE" in ingest(tarn, "--key", "id").stderr
    assert rows(tarn) == [(1, None, None), (2, None, None), (3, 1.5, '{"a": 1}')]


BAD = {
    '{"op": "c", "after": {': "invalid JSON",
    "[1]": "not a JSON object",
    debezium("x", 5, {"id": 5}): "`op` is 'x'",
    debezium("d", 5): "`before` is not an object",
    debezium("c", 5, {"id": None, "n": 1}): "the key is null",
    debezium("c", 5, {"id": 5, "n": "many"}): "column n: 'many' is not a number",
}


@pytest.mark.parametrize(("line", "reason"), BAD.items(), ids=BAD.values())
def test_a_bad_event_refuses_its_file(tarn, line, reason):
    put(tarn, "1.jsonl", debezium("c", 1, {"id": 1, "n": 1}))
    put(tarn, "2.jsonl", debezium("c", 2, {"id": 2, "n": 2}), line)
    message = ingest(tarn, "--key", "id", status=1).stderr
    assert "2.jsonl, line 2: " in message and reason in message
    assert rows(tarn) == [(1, 1)]


def test_dead_letters(tarn):
    put(tarn, "1.jsonl", debezium("c", 1, {"id": 1, "n": 1}))
    put(tarn, "2.jsonl", *BAD, debezium("c", 2, {"id": 2, "n": 2}))
    assert "dead letters 6" in ingest(tarn, "--key", "id", "--dead-letters", "bad").stdout
    assert rows(tarn) == [(1, 1), (2, 2)]
    letters = rows(tarn, "bad", "position, event, reason")
    assert [letter[:2] for letter in letters] == [(f"in/2.jsonl, line {n}", line) for n, line in enumerate(BAD, 1)]
    assert all(reason in letter[2] for letter, reason in zip(letters, BAD.values(), strict=True))


def test_a_truncate_must_be_allowed_and_brings_no_file_back(tarn):
    put(tarn, "1.jsonl", debezium("c", 1, {"id": 1}))
    put(tarn, "2.jsonl", debezium("c", 2, {"id": 2}), debezium("t", 3), debezium("c", 4, {"id": 4}))
    assert "--allow-truncate" in ingest(tarn, "--key", "id", "--dead-letters", "bad", status=1).stderr
    assert rows(tarn) == [(1,)]
    ingest(tarn, "--allow-truncate")
    assert ingest(tarn).stdout == "nothing new\n"
    assert rows(tarn) == [(4,)]


def test_a_transform_with_deletes(tarn):
    def person(op, position, key, name):
        image = {"before" if op == "d" else "after": {"id": key, "name": name}}
        return debezium(op, position, **image)

    put(tarn, "1.jsonl", person("c", 1, 1, "a"), person("c", 2, 2, "b"), person("c", 3, 3, "skip"))
    put(tarn, "2.jsonl", person("d", 4, 1, None), person("d", 5, 2, None), person("c", 6, 2, "c"))
    query = "SELECT * REPLACE (id + 1 AS id, upper(name) AS name) FROM input WHERE name <> 'skip' AND id < 9"
    ingest(tarn, "--key", "id", "--transform", query)
    assert rows(tarn) == [(3, "C")]


def test_a_file_larger_than_a_batch_is_one_commit(tarn):
    count = 30_000
    created = [debezium("c", key, doc(key, "new", f"text {key}")) for key in range(1, count + 1)]
    put(tarn, "1.jsonl", *created)
    put(
        tarn,
        "2.jsonl",
        *created,
        debezium("c", count, doc(0, "", "x")),
        debezium("u", count + 1, doc(5, "", UNCHANGED)),
    )
    ingest(tarn, "--key", "id", "--memory", "64MB")
    assert rows(tarn, columns="count(*), max(doc) FILTER (status = '' AND id = 5)") == [(count + 1, "text 5")]
    assert rows(tarn, columns="count(DISTINCT _hoodie_commit_time)")[0][0] <= 2


def test_a_watched_folder_takes_each_file_once(tarn):
    folder = tarn.folder / "in"
    folder.mkdir()
    with running(tarn, "t", "--from", "in") as job:
        put(tarn, "day=a/1.csv", "id,val", "1,x")
        put(tarn, ".hidden.csv", "id,val", "9,x")
        job.wait_for_answer("SELECT id, day FROM t", "1,a")
        (folder / "2.jsonl.gz").write_bytes(gzip.compress(b'{"id": 2, "val": "y", "extra": true}'))
        pq.write_table(pa.table({"id": [3], "val": ["z"], "day": ["b"], "extra": [False]}), folder / "3.parquet")
        job.wait_for_answer("SELECT sum(id) FROM t", "6")
        job.process.terminate()
        assert job.process.wait() == 0
    (folder / "3.parquet").rename(folder / "4.parquet")
    assert ingest(tarn).stdout == "nothing new\n"
    assert rows(tarn, columns="*") == [(1, "x", "a", None), (2, "y", None, True), (3, "z", "b", False)]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--from", "absent"], "absent"),
        (["--from", "oracle://app:hunter2@127.0.0.1/x"], "not oracle://"),
        (["--from", "in"], "give --key"),
        (["--from", "in", "--start", "latest"], "--start is earliest"),
        (["--from", "in", "--start", "hudi-checkpoint"], "checkpoint"),
    ],
)
def test_wrong_jobs(tarn, flags, words):
    put(tarn, "1.jsonl", debezium("c", 1, {"id": 1}))
    message = tarn.fails("ingest", "t", "--once", *flags)
    assert words in message and "hunter2" not in message
    assert not tarn.table_path("t").exists()
