"""Every SQL type through the sink, the source and a lookup, and the catalog's view of a lake."""

from support.served import PASSWORD

# Flink's type, the table's, a value in Flink's SQL, and the same in tarn's.
TYPES = [
    ("BOOLEAN", "BOOLEAN", "TRUE", "true"),
    ("TINYINT", "INT", "-128", "-128"),
    ("SMALLINT", "INT", "32767", "32767"),
    ("INT", "INT", "-2147483648", "-2147483648"),
    ("BIGINT", "BIGINT", "9223372036854775807", "9223372036854775807"),
    ("DECIMAL(9, 2)", "DECIMAL(9,2)", "-1.50", "-1.5"),
    ("DECIMAL(38, 10)", "DECIMAL(38,10)", *["'1234567890123456789012345678.0123456789'"] * 2),
    ("CHAR(2)", "STRING", "'ab'", "'ab'"),
    ("STRING", "STRING", "'北京 ''x'''", "'北京 ''x'''"),
    ("BYTES", "BINARY", "X'00FF'", "unhex('00FF')"),
    ("DATE", "DATE", "DATE '1969-12-31'", "DATE '1969-12-31'"),
    ("TIME", "INT", "TIME '01:00:02'", "3602000"),
    ("TIMESTAMP(3)", "TIMESTAMP_NTZ", *["TIMESTAMP '2026-03-01 02:00:00.123'"] * 2),
    ("TIMESTAMP(6)", "TIMESTAMP_NTZ", *["TIMESTAMP '1969-12-31 23:59:59.999999'"] * 2),
    ("TIMESTAMP_LTZ(6)", "TIMESTAMP", "TIMESTAMP '2026-03-01 02:00:00.5'", "TIMESTAMPTZ '2026-03-01 02:00:00.5Z'"),
    ("FLOAT", "FLOAT", "1.5", "1.5"),
    ("DOUBLE", "DOUBLE", "1e308", "1e308"),
    ("ARRAY<INT>", "ARRAY<INT>", "ARRAY[1, CAST(NULL AS INT)]", "[1, NULL]"),
    ("MAP<STRING, BIGINT>", "MAP<STRING, BIGINT>", "MAP['a', 1, 'b', CAST(NULL AS INT)]", "MAP {'a': 1, 'b': NULL}"),
    ("ROW<a INT, b ARRAY<STRING>>", "STRUCT<a: INT, b: ARRAY<STRING>>", "ROW(1, ARRAY['x'])", "{'a': 1, 'b': ['x']}"),
    ("ARRAY<ROW<a DATE>>", "ARRAY<STRUCT<a: DATE>>", "ARRAY[ROW(DATE '2026-03-01')]", "[{'a': DATE '2026-03-01'}]"),
]
KEY_TYPES = 15


def test_every_type_is_written_read_and_looked_up(flink, server):
    server.sql(f"CREATE TABLE t (id INT PRIMARY KEY, {','.join(f'c{i} {it[1]}' for i, it in enumerate(TYPES))})")
    columns = "id INT, " + ",".join(f"c{i} {it[0]}" for i, it in enumerate(TYPES))
    full = ",".join(f"CAST({it[2]} AS {it[0]}) AS c{i}" for i, it in enumerate(TYPES))
    empty = ",".join(f"CAST(NULL AS {it[0]})" for it in TYPES)
    values = f"SELECT 1 AS id, {full} UNION ALL SELECT 2, {empty}"
    table = flink.table("t", columns)
    flink.batch(table, f"INSERT INTO t {values}")
    tests = ",".join(f"c{i} IS NOT DISTINCT FROM {it[3]}, c{i} IS NULL" for i, it in enumerate(TYPES))
    assert server.sql(f"SELECT {tests} FROM t ORDER BY id") == [[True, False] * len(TYPES), [False, True] * len(TYPES)]

    expected = flink.batch(values)
    assert flink.batch(table, "SELECT * FROM t") == expected
    keys = flink.table("k", columns + ", seen AS PROCTIME()", ", 'table-name' = 't'")
    join = "SELECT t.* FROM k JOIN t FOR SYSTEM_TIME AS OF k.seen ON "
    assert flink.batch(table, keys, join + "t.id = k.id") == expected
    assert flink.batch(table, keys, join + " AND ".join(f"t.c{i} = k.c{i}" for i in range(KEY_TYPES))) == expected[:1]


def test_a_multiset_is_stored_as_a_map(flink, server):
    server.sql("CREATE TABLE t (bag MAP<STRING, INT>)")
    table = flink.table("t", "bag MULTISET<STRING>")
    values = "SELECT COLLECT(x) FROM (VALUES ('a'), ('a')) AS v(x)"
    flink.batch(table, f"INSERT INTO t {values}")
    assert server.sql("FROM t") == [[{"a": 2}]]
    assert flink.batch(table, "SELECT * FROM t") == flink.batch(values)


def test_the_catalog_shows_what_the_user_may_see(flink, server):
    server.sql("""
        CREATE DATABASE shop;
        CREATE TABLE shop.orders (id BIGINT PRIMARY KEY, fee DECIMAL(9,2) COMMENT 'Euros', card STRING);
        CREATE TABLE shop.daily (id INT, day STRING) PARTITIONED BY (day) TBLPROPERTIES (primaryKey = 'id');
        CREATE TABLE shop.hidden (id INT);
        INSERT INTO shop.orders VALUES (1, 2.5, 'x')""")
    server.add_user("ann", "SELECT (id, fee) ON shop.orders", "SELECT ON shop.daily")
    assert flink.run("SHOW TABLES IN shop", user="ann") == ["+I[daily]", "+I[orders]"]
    assert flink.batch("SELECT * FROM shop.orders", user="ann") == ["+I[1, 2.50]"]
    assert flink.batch("SELECT count(*) FROM shop.daily", user="ann") == ["+I[0]"]
    (orders,) = flink.run("SHOW CREATE TABLE shop.orders")
    assert "PRIMARY KEY (`id`)" in orders
    assert "`fee` DECIMAL(9, 2) COMMENT 'Euros'" in orders
    assert PASSWORD not in orders
    # Its key is unique only within a partition, whose value may be null.
    assert "PRIMARY KEY" not in flink.run("SHOW CREATE TABLE shop.daily")[0]


def test_a_bad_row_fails_the_job_before_anything_is_committed(flink, server):
    server.sql("CREATE TABLE t (id STRING PRIMARY KEY)")
    job = flink.start("INSERT INTO t VALUES ('a'), ('')", **{"restart-strategy.type": "none"})
    assert flink.end_of(job) == "FAILED"
    assert "the key is null or empty" in flink.cluster.failures(job)[0]
    assert server.sql("FROM t") == []
