"""Limits from the manual: the most that is allowed works, and one more is refused, within a cap on memory and time."""

import json
import os
import resource
import shutil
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


def cache_seconds(seconds):
    return "in.sql", f"CREATE ENDPOINT e () WITH (cache_seconds = {seconds}) AS SELECT 1"


def long_script(size):
    return "in.sql", "SELECT 1".ljust(size)


def partition_folder(size):
    table = "CREATE TABLE t (id INT, p STRING) PARTITIONED BY (p)"
    return "in.sql", f"{table}; INSERT INTO t VALUES (1, '{'x' * (size - len('p='))}'); FROM t"


def long_search(size):
    return "in.sql", f"FROM tarn_search('{'x' * size}')"


def long_description(size):
    return "in.sql", f"CREATE TABLE t (id INT); HARVEST; ALTER ASSET t SET (description = '{'x' * size}')"


def large_step(size):
    return "p", {"t.sql": "SELECT 1 id".ljust(size)}


def many_steps(count):
    return "p", {f"t{i}.sql": "SELECT 1 id" for i in range(count)}


def arguments_for(tarn, name, content):
    """Writes a pipeline's folder, a script or a file to load."""
    if isinstance(content, dict):
        shutil.rmtree(tarn.folder / name, ignore_errors=True)
        (tarn.folder / name).mkdir()
        for file, text in content.items():
            (tarn.folder / name / file).write_text(text)
        return ["run", name, "--dry-run"]
    (tarn.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return ["sql", "-f", name] if name.endswith(".sql") else ["load", "t", name]


def run_capped(tarn, name, content):
    with subprocess.Popen(
        tarn.command("--memory", "1GB", *arguments_for(tarn, name, content)),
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
        (cache_seconds, 86_400, "86400"),
        pytest.param(long_script, 256 * MB, "256 MB", marks=pytest.mark.long),
        (partition_folder, 255, "255"),
        (long_search, 500, "500"),
        (long_description, 16 << 10, "16384"),
        (large_step, 4 * MB, "4 MB"),
        pytest.param(many_steps, 10_000, "10000", marks=pytest.mark.long),
    ],
)
def test_both_sides_of_a_limit(tarn, make, limit, named):
    # A row's length is checked as each piece of the file is read.
    status, message = run_capped(tarn, *make(limit + (MB if make in (long_csv_row, long_json_row) else 1)))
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


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        pytest.param({f"k{i}": 1 for i in range(256)}, "STRUCT", id="256 keys"),
        pytest.param({f"k{i}": 1 for i in range(257)}, "VARCHAR", id="257 keys"),
        (10**18 - 1, "BIGINT"),
        (10**18, "VARCHAR"),
    ],
)
def test_both_sides_of_an_inferred_type(tarn, value, kind):
    name, text = ("in.jsonl", json.dumps({"a": value})) if isinstance(value, dict) else ("in.csv", f"a\n{value}\n")
    status, message = run_capped(tarn, name, text)
    assert status == 0, message
    assert tarn.query("SELECT typeof(a) AS kind FROM t")["kind"][0].as_py().startswith(kind)


def test_both_sides_of_a_harvests_depth(tarn):
    for depth in (8, 9):
        folder = tarn.folder.joinpath("found", *[f"d{depth}"] * depth)
        tarn("sql", "-c", f"CREATE TABLE t{depth} (id INT) USING hudi LOCATION '{folder}'; DROP TABLE t{depth}")
    tarn("sql", "-c", f"CREATE SOURCE s LOCATION '{tarn.folder}/found'; HARVEST")
    assert tarn.query("SELECT asset FROM tarn_assets()").to_pylist() == [{"asset": "folder:s" + ".d8" * 8}]
