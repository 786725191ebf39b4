"""tarn lookup."""


def test_rows_come_in_the_order_of_their_keys(tarn):
    tarn("sql", "-c", "CREATE TABLE t (id INT PRIMARY KEY, cell STRING, day DATE)")
    tarn("sql", "-c", "INSERT INTO t VALUES (1, 'a', '2026-03-01'), (-2, 'b,c', NULL)")
    assert (
        tarn("lookup", "t", "--format", "csv", "--", "1", "7", "-2").stdout
        == 'id,cell,day\n1,a,2026-03-01\n-2,"b,c",\n'
    )
    found = tarn("lookup", "t", "--by", "cell,day", "a,2026-03-01", "--columns", "id", "--format", "csv")
    assert found.stdout == "id\n1\n"
    assert "key 2, column id" in tarn.fails("lookup", "t", "1", "x")
    assert "cell,day" in tarn.fails("lookup", "t", "a", "--by", "cell,day")
