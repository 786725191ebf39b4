"""Text files as people save them, and the types that they get."""

from datetime import UTC, date, datetime

import pytest

PLAIN = "id,name,price\n1,Zoë,1234.5\n2,b,0.25\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("utf-16-be"),
        PLAIN.encode("cp1252"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", ",\n") + ",,,\n  \n",
        PLAIN.replace(",", ", "),
        "sep=|\n" + PLAIN.replace(",", "|"),
        "Price list\nExported,2026-03-01\n\n" + PLAIN,
        "id;name;price\n1;Zoë;1.234,5\n\n2;b;0,25\n",
        'id,name,price\n"1","Zoë","1,234.50"\nid,name,price\n2,b,.25',
        ("\ufeff" + PLAIN.replace("\n2", "\n\ufeffid,name,price\n2")).encode(),
        ("\ufeff" + PLAIN.replace("\n2", '\n\ufeff"id","name","price"\n2')).encode(),
    ],
    ids=range(14),
)
@pytest.mark.parametrize("flags", [(), ("--key", "id")], ids=["keyless", "keyed"])
def test_a_file_reads_the_same_however_it_was_saved(lake, content, flags):
    lake.load(content, *flags)
    assert lake.rows("id, name, price") == [(1, "Zoë", 1234.5), (2, "b", 0.25)]


def test_gbk_is_detected_and_an_encoding_can_be_named(lake):
    assert "GB18030" in lake.load("编号,城市\n1,北京\n2,上海\n".encode("gbk"), "--key", "编号")
    lake.load("3,東京\n".encode("shift_jis"), "--no-header", "--encoding", "cp932")
    assert lake.rows() == [(1, "北京"), (2, "上海"), (3, "東京")]


def test_null_and_the_empty_string_differ(lake):
    lake.load('id,s,n\n1,,\n2,"",""\n3,NA,NA\n4,"NA",4\n', "--null", "NA")
    assert lake.rows() == [(1, None, None), (2, "", None), (3, None, None), (4, "NA", 4)]


def test_headers_become_legal_names_and_match_again(lake):
    assert "'Order ID' is named Order_ID" in lake.load("Order ID,Price ($)\n1,5\n", "--key", "order id")
    lake.load("PRICE ($),Order-ID\n6,1\n", "--key", "Order ID")
    assert lake.rows("Order_ID, Price") == [(1, 6)]


def test_columns_can_be_named_and_the_delimiter_given(lake):
    lake.load("1::a,b\n", "--no-header", "--columns", "id,name", "--delimiter", "::", "--key", "id")
    lake.load("x,y\nc,2\n", "--columns", "name,id")
    assert lake.rows() == [(1, "a,b"), (2, "c")]
    assert "it has 2 columns, but --columns names 1" in lake.refused("x,y\nc,2\n", "--columns", "id")


def test_inferred_types(lake):
    header = "id,part,zip,n,x,ok,day,at_,nothing\n"
    lake.load(
        header + "1.5,0.5,01234,7,0.5,true,2026-03-01,2026-03-01 10:00,\n", "--key", "id", "--partition-by", "part"
    )
    assert list(lake.types().values()) == [
        *("VARCHAR", "VARCHAR", "VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN", "DATE"),
        *("TIMESTAMP WITH TIME ZONE", "VARCHAR"),
    ]


def test_a_late_value_widens_the_type_of_a_new_table(lake):
    content = "id,a,b,pad\n" + "".join(f"{n},1,1,{'.' * 100}\n" for n in range(100_000)) + "100000,0.5,n/a,x\n"
    assert "column b is STRING because of 'n/a' on line 100002" in lake.load(content, "--key", "id")
    assert lake.rows("id, a, b", "id >= 99999") == [(99_999, 1.0, "1"), (100_000, 0.5, "n/a")]


def test_times_are_read_in_the_given_zone(lake):
    lake.load("id,ts\n1,2026-03-01 10:00:00\n2,2026-03-01T10:00:00Z\n", "--timezone", "Asia/Shanghai")
    assert lake.rows() == [(1, datetime(2026, 3, 1, 2, tzinfo=UTC)), (2, datetime(2026, 3, 1, 10, tzinfo=UTC))]


def test_an_offset_is_the_zone_of_a_transform(lake):
    query = "SELECT id, hour(TIMESTAMPTZ '2026-03-01 00:00:00Z') AS hour FROM input"
    lake.load("id\n1\n", "--timezone", "+08:00", "--transform", query)
    assert lake.rows() == [(1, 8)]


def test_the_file_settles_the_order_of_day_and_month_or_the_load_is_refused(lake):
    message = lake.refused("id,day\n1,01/02/2026\n", "--key", "id")
    assert "line 2, column day, key 1: '01/02/2026' is ambiguous" in message
    lake.load("id,day\n1,01/02/2026\n2,13/02/2026\n", "--key", "id")
    lake.load("id,day\n3,01/02/2026\n4,02/13/2026\n")
    query = "SELECT id, strptime(day, '%d/%m/%Y')::DATE AS day FROM input"
    lake.load("id,day\n5,03/04/2026\n", "--transform", query)
    assert [day for _, day in lake.rows()] == [date(2026, *day) for day in [(2, 1), (2, 13), (1, 2), (2, 13), (4, 3)]]


def test_json_keeps_nesting_and_takes_absent_for_null(lake):
    first = '{"id": 1, "code": "007", "tags": ["a", null],\n "geo": {"lat": 1.5}} {"id": 2, "geo": {"lon": 2}}'
    lake.load(first, "--key", "id", name="in.json")
    lake.load('{"id": 2, "code": 12.50}', name="in.json")
    assert lake.rows() == [(1, "007", ["a", None], {"lat": 1.5, "lon": None}), (2, "12.50", None, None)]


def test_a_transform_shapes_the_table_and_reports_bad_rows(lake):
    query = 'SELECT nullif("Order ID", 9) AS id, price::DECIMAL(6,2) AS price FROM input WHERE price > 0'
    output = lake.load("Order ID,price\n1,2.5\n2,-1\n1,3.5\n", "--key", "id", "--transform", query)
    assert "read 3, inserted 1" in output
    assert lake.rows("id, price::VARCHAR") == [(1, "3.50")]
    assert "in.csv, line 3: the row has 1 field" in lake.refused("Order ID,price\n1,1\n2\n", "--transform", query)
    assert "result, row 2, column id" in lake.refused("Order ID,price\n1,1\n9,1\n", "--transform", query)
    assert "rejected 2" in lake.load("Order ID,price\n4,1\n2\n9,1\n", "--transform", query, "--rejects", "bad.csv")
    assert "nope" in lake.refused("id\n1\n", "--transform", "SELECT nope FROM input")
    assert lake.rows("id") == [(1,), (4,)]


@pytest.mark.parametrize(("keys", "stored"), [(("1.1", "1.10"), ["1.1", "1.10"]), (("1.0", "2.0"), [1, 2])])
def test_a_transform_gets_the_key_as_a_table_would(lake, keys, stored):
    rows = "".join(f"{key},{key}\n" for key in keys)
    lake.load("id,part\n" + rows, "--key", "id", "--partition-by", "part", "--transform", "FROM input")
    assert lake.rows() == [(key, key) for key in stored]


def test_it_says_when_the_ordering_column_became_text(lake, tarn):
    def notices(table, version):
        name = lake.write("in.csv", f"id,ver\n1,{version}\n")
        return tarn("load", table, name, "--key", "id", "--order-by", "ver").stdout

    assert "the ordering column ver is STRING" in notices("a", "12/31/25 10:00")
    assert "ordering" not in notices("b", "12/31/2025 10:00")


def test_a_point_is_not_guessed_in_a_file_with_decimal_commas(lake):
    lake.load("id;qty;price\n1;12.000;0,5\n", "--key", "id")
    assert "'12.000' could be 12.000 or 12000" in lake.refused("id\tqty\tprice\n2\t12.000\t0,5\n")
    assert "'1,234' could be 1234 or 1.234" in lake.refused('id,qty,price\n2,1,"1,234"\n')
    lake.load("id,qty,price\n2,12.000,1.234\n")
    assert lake.rows() == [(1, 12_000, 0.5), (2, 12, 1.234)]


def test_keys_as_pandas_writes_them_and_decimal_commas_between_tabs(tarn):
    shown = tarn("load", "t", "-", "--key", "id", input="id\tfee\n1.0\t12,5\n2.0\t7,25\n").stdout
    assert "column fee is STRING, since its commas" in shown
    tarn("load", "t", "-", input="id,fee\n1,x\n")
    assert tarn.query("FROM t ORDER BY id").to_pydict() == {"id": [1, 2], "fee": ["x", "7,25"]}
