"""Parquet, ORC and xlsx, whose values have types."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from support.workbooks import workbook


def text_row(number, *texts):
    cells = (f'<c r="{chr(66 + n)}{number}" t="inlineStr"><is><t>{text}</t></is></c>' for n, text in enumerate(texts))
    return f'<row r="{number}">{"".join(cells)}</row>'


@pytest.mark.parametrize(("settings", "serial"), [("", 46082), ('<workbookPr date1904="1"/>', 44620)])
def test_a_sheet_gives_values_not_their_display(lake, settings, serial):
    rows = text_row(1, "Report") + text_row(3, "id", "name", "day", "ts", "zip", "ok", "sum")
    rows += (
        f'<row r="4"><c r="B4"><v>1</v></c><c t="s"><v>0</v></c><c s="1"><v>{serial}</v></c>'
        f'<c s="2"><v>{serial}.4166666667</v></c><c s="3"><v>1234</v></c><c t="b"><v>1</v></c>'
        "<c><f>0.1+0.2</f><v>0.30000000000000004</v></c></row>"
        '<row r="6"><c r="B6"><v>2</v></c><c r="D6" s="1"/></row>'
    )
    output = lake.load(workbook(text_row(1, "Cover"), rows, settings=settings), name="in.xlsx")
    assert "only sheet 'S1' was read, not 'S0'" in output
    first = (1, "R&D\né", date(2026, 3, 1), datetime(2026, 3, 1, 10, tzinfo=UTC), "01234", True, 0.3)
    assert lake.rows() == [first, (2, *[None] * 6)]


@pytest.mark.parametrize(
    ("cell", "message"), [('<c t="e"><v>#DIV/0!</v></c>', "is not a number"), ("<c><f>1+1</f></c>", "no stored result")]
)
def test_a_bad_cell_is_named_by_its_sheet_row(lake, cell, message):
    lake.load("id,n\n1,1\n", "--key", "id")
    rows = text_row(1, "id", "n") + f'<row r="7"><c r="B7"><v>2</v></c>{cell}</row>'
    error = lake.refused(workbook(rows), name="in.xlsx")
    assert "in.xlsx, row 7, column n" in error
    assert message in error


def test_parquet_types_widen_to_table_types(lake):
    moment = datetime(2026, 3, 1, 10)
    columns = {
        "id": pa.array([1], pa.uint8()),
        "big": pa.array([2**64 - 1], pa.uint64()),
        "kind": pa.array(["a"]).dictionary_encode(),
        "long text": pa.array(["b"], pa.large_string()),
        "nothing": pa.nulls(1),
        "local": pa.array([moment], pa.timestamp("ns")),
        "instant": pa.array([moment.replace(tzinfo=UTC)], pa.timestamp("ms", "Asia/Tokyo")),
        "pair": pa.array([[1, 2]], pa.list_(pa.int8(), 2)),
        "counts": pa.array([[(1, 2)]], pa.map_(pa.int32(), pa.int16())),
        "nested": pa.array([{"a b": [Decimal("1.5")]}]),
    }
    for _ in range(2):
        lake.tarn.load("t", pa.table(columns), "--key", "id")
    times = (moment, moment.replace(tzinfo=UTC))
    assert lake.rows() == [(1, 2**64 - 1, "a", "b", None, *times, [1, 2], [("1", 2)], {"a_b": [Decimal("1.5")]})]


def test_files_with_different_types_make_one_table(lake):
    pq.write_table(pa.table({"id": pa.array([1], pa.int32()), "v": pa.nulls(1)}), lake.folder / "a.parquet")
    orc.write_table(pa.table({"v": [0.5], "id": [2**40]}), lake.folder / "b.orc")
    lake.run("a.parquet", "b.orc", "--key", "id")
    assert lake.rows() == [(1, None), (2**40, 0.5)]


def test_int96_timestamps_keep_far_dates_and_refuse_lost_digits(lake):
    def write(values):
        pq.write_table(pa.table({"ts": values}), lake.folder / "in.parquet", use_deprecated_int96_timestamps=True)
        return "in.parquet"

    far = datetime(9999, 12, 31, 0, 0, 0, 1, tzinfo=UTC)
    lake.run(write(pa.array([far])), "--timezone", "Asia/Shanghai")
    assert lake.rows() == [(far,)]
    error = lake.tarn.fails("load", "t", write(pa.array([1000, 1001], pa.timestamp("ns"))))
    assert "row 2, column ts" in error


def test_a_file_without_rows_creates_an_empty_table(lake):
    lake.tarn.load("t", pa.table({"id": pa.array([], pa.int32())}), "--key", "id")
    assert (lake.types(), lake.rows()) == ({"id": "INTEGER"}, [])


def test_each_row_group_has_its_own_encodings(tarn):
    rows = "SELECT id, if(id < 4096, 'n/a', 'note ' || id) AS note FROM range(8192) numbers(id)"
    tarn("sql", "-c", f"COPY ({rows}) TO 'rows.parquet' (PARQUET_VERSION v2, ROW_GROUP_SIZE 4096)")
    stored = pq.read_metadata(tarn.folder / "rows.parquet")
    assert stored.row_group(0).column(1).encodings != stored.row_group(1).column(1).encodings
    tarn("load", "t", "rows.parquet", "--key", "id")
    assert tarn.query("FROM t ORDER BY id").to_pylist() == pq.read_table(tarn.folder / "rows.parquet").to_pylist()
