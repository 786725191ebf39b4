"""The files in `logic/`, on each of their table layouts. `support/sqllogic.py` describes the format."""

from pathlib import Path

import pytest

from support import sqllogic

FILES = sorted(Path(__file__).with_name("logic").glob("*.test"))


@pytest.mark.parametrize(
    ("path", "layout"),
    [pytest.param(path, layout, id=f"{path.stem}-{layout}") for path in FILES for layout in sqllogic.layouts(path)],
)
def test_file(tarn, path, layout):
    if faults := sqllogic.faults(tarn, path, layout):
        pytest.fail("\n\n".join(faults), pytrace=False)


@pytest.mark.parametrize("layout", ["mor_v6", "cow_v6", "mor_v8"])
@pytest.mark.parametrize("name", ["merge", "overwrite", "transactions", "columns_reused_names", "changes_images"])
def test_older_table_versions(tarn, name, layout):
    test_file(tarn, FILES[0].with_name(f"{name}.test"), layout)


@pytest.mark.parametrize(
    "record",
    [
        "statement ok\nSELECT missing",
        "statement error missing\nSELECT 1",
        "statement error quoted\nSELECT missing, 'quoted'",
        "statement notice ignored\nSELECT 1",
        "statement silent\nSET hoodie.x = 1",
        "statement counts none\nSELECT 1",
        "statement counts inserted 1\nINSERT INTO t VALUES (1), (2)",
        "query\nSELECT 1\n----",
        "query\nSELECT 1.50\n----\n1.5",
        "query\nVALUES (2), (1)\n----\n1\n2",
        "query rowsort\nVALUES (1), (1)\n----\n1",
        "query names\nSELECT 1 AS a\n----\nb\n1",
        "query contains\nSELECT 'abc'\n----\nb\nd",
    ],
)
def test_the_runner_reports_a_wrong_record_and_no_other(tarn, record):
    path = tarn.folder / "wrong.test"
    path.write_text(f"statement ok\nCREATE TABLE t (id INT PRIMARY KEY)\n\n{record}\n\nquery\nSELECT 1\n----\n1\n")
    assert [fault.split(": ")[0] for fault in sqllogic.faults(tarn, path, "mor")] == ["wrong.test:4"]
