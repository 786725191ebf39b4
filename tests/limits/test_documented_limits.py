"""Limits from the manual: the most that is allowed works, and one more is refused, within a cap on memory and time."""

import json
import os
import resource
import subprocess

import pytest

from support.workbooks import workbook

MAX_RESIDENT_KB = 2 << 20
MAX_CPU_SECONDS = 120
MB = 1 << 20


def wide_csv(columns):
    return "in.csv", ",".join(f"c{i}" for i in range(columns)) + "\n" + ",".join("1" * columns) + "\n"


def wide_json(columns):
    return "in.jsonl", json.dumps({f"c{i}": 1 for i in range(columns)})


def deep_json(levels):
    return "in.jsonl", '{"id":1,"a":' + "[" * (levels - 1) + "1" + "]" * (levels - 1) + "}"


def long_csv_row(size):
    return "in.csv", "id,text\n1," + "x" * (size - 3) + "\n"


def long_json_row(size):
    return "in.jsonl", '{"text":"' + "x" * (size - 12) + '"}\n'


def large_sheet(size):
    rows = '<row><c t="inlineStr"><is><t>id</t></is></c></row><row><c><v>1</v></c></row>'
    return "in.xlsx", workbook(rows, sheet_bytes=size)


def create(column_type):
    return "in.sql", f"CREATE TABLE t (id INT PRIMARY KEY, a {column_type}); INSERT INTO t VALUES (1, NULL); FROM t"


def deep_column(levels):
    return create("STRUCT<a: " * levels + "INT" + ">" * levels)


def decimal_digits(digits):
    return create(f"DECIMAL({digits}, 0)")


def page_rows(rows):
    return "in.sql", f"CREATE ENDPOINT e () WITH (page_rows = {rows}) AS SELECT 1"


def endpoint_versions(count):
    return "in.sql", "".join(f"CREATE OR REPLACE ENDPOINT e () AS SELECT {i};" for i in range(count))


def run_capped(tarn, name, text):
    (tarn.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    arguments = ["sql", "-f", name] if name.endswith(".sql") else ["load", "t", name]
    with subprocess.Popen(
        tarn.command("--memory", "1GB", *arguments),
        cwd=tarn.folder,
        env=tarn.env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (MAX_CPU_SECONDS,) * 2)
        message = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    # A sanitizer has memory of its own.
    if "release" in tarn.binary.parts:
        assert usage.ru_maxrss < MAX_RESIDENT_KB
    return os.waitstatus_to_exitcode(status), message


@pytest.mark.parametrize(
    ("make", "limit", "named"),
    [
        pytest.param(wide_csv, 16_384, "16384", marks=pytest.mark.long),
        (wide_json, 2000, "2000"),
        (deep_json, 64, "64"),
        pytest.param(long_csv_row, 64 * MB, "64", marks=pytest.mark.long),
        pytest.param(long_json_row, 64 * MB, "64", marks=pytest.mark.long),
        pytest.param(large_sheet, 1024 * MB, "1 GB", marks=pytest.mark.long),
        (deep_column, 32, "32"),
        (decimal_digits, 38, "38"),
        (page_rows, 1_000_000, "1000000"),
        (endpoint_versions, 100, "100"),
    ],
)
def test_both_sides_of_a_limit(tarn, make, limit, named):
    # A row's length is checked as each piece of the file is read.
    status, message = run_capped(tarn, *make(limit + (MB if limit > MB else 1)))
    assert status == 1
    assert named in message.replace(",", "")

    tarn.lake = tarn.folder / "another"
    status, message = run_capped(tarn, *make(limit))
    assert status == 0, message


@pytest.mark.parametrize("titles", [29, 30])
def test_both_sides_of_the_title_rows(tarn, titles):
    text = "A title\n" * titles + "id,name,fee\n" + "".join(f"{i},tea,2\n" for i in range(100))
    status, message = run_capped(tarn, "in.csv", text)
    if titles == 29:
        assert tarn.query("SELECT sum(fee)::INT AS fee FROM t").to_pylist() == [{"fee": 200}]
    else:
        assert status == 1
        assert "line 31" in message
