"""Publishing to a real Hive Metastore, and querying what it lists."""

import json
import socket
import threading

import pyarrow as pa
import pytest

from support.estate import made_by_spark, set_properties
from support.kept_table import MANUAL, KeptTable
from support.minio import free_port
from support.rows import assert_same_rows
from support.served import Served
from support.servers import wait_for

DESCRIBE = """
    hive = spark._jvm.org.apache.hadoop.hive
    settings = hive.conf.HiveConf(spark._jsc.hadoopConfiguration(), hive.conf.HiveConf().getClass())
    client = hive.metastore.HiveMetaStoreClient(settings)
    table = client.getTable(database, name)
    columns = lambda listed: [(column.getName(), column.getType()) for column in listed]
    layout = lambda it: [columns(it.getCols()), it.getInputFormat(), it.getOutputFormat(),
        it.getSerdeInfo().getSerializationLib(), dict(it.getSerdeInfo().getParameters()), it.getLocation()]
    result = {
        "kind": table.getTableType(), "keys": columns(table.getPartitionKeys()), "layout": layout(table.getSd()),
        "parameters": dict(table.getParameters()),
        "partitions": [[list(it.getValues()), layout(it.getSd())] for it in client.listPartitions(database, name, -1)],
    }
    client.close()"""
TYPED = """
    SELECT id, CAST(id AS TINYINT) tiny, id / 4 real, CAST(id / 8 AS DECIMAL(9, 3)) money, CONCAT('é', id) Text,
        CAST('b' AS BINARY) bytes, DATE'2024-02-29' day, TIMESTAMP'2024-02-29 01:02:03.456789' at, id > 1 flag,
        ARRAY(id, NULL) items, CAST(MAP(id, 'v') AS MAP<BIGINT, STRING>) pairs,
        CAST(NAMED_STRUCT('a', id, 'b', ARRAY('x')) AS STRUCT<a: BIGINT, b: ARRAY<STRING>>) inside,
        CAST(NULLIF(id % 3, 0) AS INT) lot, ELEMENT_AT(ARRAY('a/b', 'c=d e'), CAST(id % 2 + 1 AS INT)) city
    FROM range(6)"""


def attach(metastore):
    return f"ATTACH '{metastore.address}' AS hive (TYPE hive)"


def sparks_rows(stock, query):
    script = """
        import pyarrow.parquet as pq, tempfile
        with tempfile.TemporaryDirectory() as folder:
            spark.sql(query).write.parquet(folder + "/rows")
            result = pq.read_table(folder + "/rows")"""
    return stock.run(script, query=query)


def test_spark_finds_a_table_and_its_changes_by_name(tarn, stock, metastore):
    table = KeptTable(tarn, MANUAL | {"tarn.metastore": metastore.address, "tarn.metastore.table": "sales.t"})
    assert stock.sql("SHOW TABLES IN sales") == [("sales", name, False) for name in ("t", "t_ro", "t_rt")]
    table.upsert([1, 2], [2])
    table.upsert([3], part="x/y z")

    def partitions(name="t"):
        return sorted(values for values, _ in stock.run(DESCRIBE, database="sales", name=name)["partitions"])

    assert partitions() == partitions("t_ro") == [["a"], ["x/y z"]]
    assert_same_rows(sparks_rows(stock, "SELECT id, ver, val, part FROM sales.t_rt"), table.expected())
    assert stock.sql("SELECT ver FROM sales.t_ro WHERE id = 2") == [(1,)]

    table.sql("ALTER TABLE t ADD COLUMN extra DOUBLE", "INSERT INTO t VALUES (4, 1, 'v', NULL, 0.5)")
    table.sql("ALTER TABLE t DROP PARTITION (part = 'a')")
    assert partitions() == [["__HIVE_DEFAULT_PARTITION__"], ["x/y z"]]
    assert stock.sql("REFRESH TABLE sales.t", "SELECT id, extra FROM sales.t ORDER BY id") == [(3, None), (4, 0.5)]

    taken = f"TBLPROPERTIES ('tarn.metastore' = '{metastore.address}', 'tarn.metastore.table' = 'sales.t')"
    assert "is another table" in tarn("sql", "-c", f"CREATE TABLE u (n INT) {taken}; DROP TABLE u").stdout
    table.sql("ALTER TABLE t RENAME TO moved")
    # Spark's own REFRESH opens the folder that it remembers.
    stock.run("spark._jsparkSession.sessionState().catalog().invalidateAllCachedTables()")
    assert stock.sql("SELECT count(*) FROM sales.t") == [(2,)]
    table.sql("DROP TABLE moved")
    assert stock.sql("SHOW TABLES IN sales") == []


def test_the_entries_are_those_of_hudis_own_sync_and_can_be_queried(tarn, stock, metastore):
    sync = {"meta.sync.enable": "true", "hive_sync.mode": "hms", "hive_sync.metastore.uris": metastore.address}
    sync |= {"hive_sync.database": "theirs", "hive_sync.table": "t"}
    table = made_by_spark(tarn, stock, options={f"hoodie.datasource.{name}": value for name, value in sync.items()})
    settings = {"tarn.writers": "solo", "tarn.timeline.timezone": "UTC", "tarn.metastore": metastore.address}
    table.sql(set_properties(settings | MANUAL | {"tarn.metastore.table": "ours.t"}))

    def entry(database, name):
        found = json.loads(json.dumps(stock.run(DESCRIBE, database=database, name=name)).replace("file:", ""))
        kept = ("spark.sql.sources", "EXTERNAL", "last_commit")
        found["parameters"] = {name: value for name, value in found["parameters"].items() if name.startswith(kept)}
        found["schema"] = json.loads(found["parameters"].pop("spark.sql.sources.schema.part.0"))
        return found

    for name in ("t", "t_ro", "t_rt"):
        assert entry("ours", name) == entry("theirs", name)

    # tarn takes over the entries that Hudi made.
    table.sql(set_properties({"tarn.metastore.table": "theirs.t"}), attach(metastore))
    table.upsert([1, 2])
    table.upsert([1], part="c")
    assert len(entry("theirs", "t_rt")["partitions"]) == 3
    assert_same_rows(tarn.query("FROM hive.theirs.t_rt"), table.expected())
    table.sql("HARVEST hive")
    assert table.sql("SELECT column_name FROM tarn_asset_columns('hive.theirs.t') WHERE is_key") == [
        {"column_name": "id"}
    ]
    assert_same_rows(
        tarn.query("FROM hive.theirs.t_ro"), sparks_rows(stock, "SELECT id, ver, val, part FROM theirs.t_ro")
    )


@pytest.mark.parametrize("stored", ["STORED AS PARQUET", "STORED AS ORC", "USING parquet"])
def test_tarn_joins_a_hive_table(tarn, stock, metastore, stored):
    name = "old." + stored.lower().replace(" ", "_")
    folder = tarn.folder / "hive"
    stock.sql(
        "SET hive.exec.dynamic.partition.mode = nonstrict",
        "CREATE DATABASE IF NOT EXISTS old",
        f"CREATE TABLE {name} {stored} PARTITIONED BY (lot, city) LOCATION '{folder}' AS {TYPED}",
        f"ALTER TABLE {name} ADD COLUMNS (later STRING)",
        f"ALTER TABLE {name} ADD PARTITION (lot = 9, city = 'far') LOCATION '{tarn.folder}/elsewhere'",
        f"""INSERT INTO {name} PARTITION (lot = 9, city = 'far')
            SELECT 9, tiny, real, money, Text, bytes, day, `at`, flag, items, pairs, inside, 'new'
            FROM ({TYPED}) WHERE id = 0""",
    )
    table = KeptTable(tarn)
    table.upsert([1, 2, 9])
    table.sql(attach(metastore))
    expected = sparks_rows(stock, f"FROM {name} SELECT *")
    assert_same_rows(
        tarn.query(f"FROM hive.{name}"), expected.rename_columns([it.lower() for it in expected.column_names])
    )
    joined = f"SELECT val, city FROM t JOIN hive.{name} h USING (id) WHERE h.real > 0.3 OR lot = 9 ORDER BY id"
    assert table.sql(joined) == [{"val": "v1.2", "city": "a/b"}, {"val": "v1.9", "city": "far"}]

    table.sql("HARVEST hive")
    harvested = table.sql(f"SELECT column_name FROM tarn_asset_columns('hive.{name}') WHERE is_partition")
    assert harvested == [{"column_name": "lot"}, {"column_name": "city"}]

    (file,) = (folder / "lot=2").glob("city=a*/part-*")
    file.write_bytes(b"neither format")
    assert file.name in table.fails(f"FROM hive.{name}")
    assert table.sql(f"SELECT count(*) AS n FROM hive.{name} WHERE lot = 1") == [{"n": 2}]


def test_what_cannot_be_read_is_refused_and_rules_apply(tarn, stock, metastore):
    stock.sql(
        "CREATE DATABASE odd",
        "CREATE TABLE odd.text (n INT) STORED AS TEXTFILE",
        "CREATE VIEW odd.seen AS SELECT 1 n",
        "CREATE TABLE odd.people STORED AS PARQUET AS SELECT id, CONCAT('secret', id) name FROM range(4)",
    )
    table = KeptTable(tarn, {"tarn.metastore": metastore.address, "tarn.metastore.table": "odd.t"})
    table.upsert([1])
    table.sql(attach(metastore))
    assert "TextInputFormat" in table.fails("FROM hive.odd.text")
    assert "a Hive view" in table.fails("FROM hive.odd.seen")
    assert "READ_ONLY" in table.fails("INSERT INTO hive.odd.people VALUES (1, 'x')")
    listed = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'odd' ORDER BY 1"
    assert [row["table_name"] for row in table.sql(listed)] == ["people", "seen", "t", "t_ro", "t_rt", "text"]

    def as_ann(statement, status=0):
        result = tarn("sql", "--as", "ann", "--format", "csv", "-c", statement, status=status)
        return result.stderr if status else result.stdout.split()[1:]

    table.sql("CREATE USER ann", "GRANT ALTER ON t TO ann", "GRANT ATTACH TO ann")
    assert "permission denied" in as_ann("FROM hive.odd.people", 1)
    table.sql(
        "GRANT SELECT ON hive.odd.people TO ann",
        "GRANT SELECT ON hive.odd.t TO ann",
        "CREATE POLICY p ON hive.odd.people TO ann USING (id < 2)",
        "CREATE MASK m ON hive.odd.people (name) USING ('hidden')",
    )
    assert as_ann("FROM hive.odd.people ORDER BY id") == ["0,hidden", "1,hidden"]
    assert as_ann("FROM hive.odd.people WHERE name = 'secret1'") == []
    assert as_ann(listed) == ["people", "t"]
    assert "by its name there" in as_ann("FROM hive.odd.t", 1)
    assert "administrator" in as_ann(attach(metastore).replace("AS hive", "AS own"), 1)
    assert "administrator" in as_ann(set_properties({"tarn.metastore.table": "odd.other"}), 1)


def test_a_metastore_that_is_down_holds_up_no_write_and_the_server_catches_up(tarn, stock, metastore):
    down = f"thrift://127.0.0.1:{free_port()}"
    table = KeptTable(tarn, {"tarn.metastore.table": "late.t"}, "cow")
    assert "cannot be reached" in tarn("sql", "-c", set_properties({"tarn.metastore": down})).stdout
    loaded = tarn.load("t", pa.Table.from_pylist(table.next_rows([1])))
    assert "The write is committed" in loaded.stdout + loaded.stderr
    table.check()
    assert "cannot be reached" in table.fails(f"ATTACH '{down}' AS hive")
    assert "thrift://host:9083" in table.fails(set_properties({"tarn.metastore": "somewhere"}))

    table.sql(set_properties({"tarn.metastore": f"{down}, {metastore.address}", "tarn.writers": "shared"}))
    stock.write(table.path, table.next_rows([1], "by_spark"))
    with Served(tarn) as server:
        wait_for(lambda: len(stock.run(DESCRIBE, database="late", name="t")["partitions"]) == 2, server.log)


@pytest.mark.parametrize("answer", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\x80\x01\x00\x02\x7f\xff\xff\xff"])
def test_a_server_that_is_no_metastore(tarn, answer):
    def reply():
        with listener.accept()[0] as peer:
            peer.recv(1000)
            peer.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=reply, daemon=True).start()
        address = f"thrift://127.0.0.1:{listener.getsockname()[1]}"
        assert f"the metastore {address}:" in tarn.fails("sql", "-c", f"ATTACH '{address}' AS hive")
