"""HDFS, over WebHDFS: Hadoop's mini-cluster with two name nodes, and with Kerberos."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.command import BINARY, TIMEOUT_SECONDS
from support.estate import consent
from support.hadoop import Hdfs
from support.kept_table import MANUAL, KeptTable
from support.minio import free_port


def check_contract(tarn):
    command = [BINARY.with_name("tarn_tests"), "--gtest_filter=StorageContract.*"]
    env = {name: value for name, value in tarn.env.items() if name != "GTEST_OUTPUT"} | {"TARN_TEST_STORAGE": tarn.lake}
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert result.returncode == 0 and "[  PASSED  ] 0" not in result.stdout, result.stdout


@pytest.mark.parametrize("place", ["minio", "hdfs"])
def test_the_storage_contract(request, tarn, place):
    check_contract(request.getfixturevalue(place).move_lake(tarn))


def test_load_concurrent_upserts_failover_compaction_and_spark(tarn, hdfs, stock):
    table = KeptTable(hdfs.move_lake(tarn), create=False)
    table.path = f"{tarn.lake}/default/t"
    table.next_rows(range(1000))
    tarn.load("t", table.expected(), "--key", "id", "--order-by", "ver", "--partition-by", "part")
    consent(table, MANUAL)

    def upsert(rows):
        statement = "INSERT INTO t VALUES " + ", ".join(str(tuple(row.values())) for row in rows)
        # An upsert can be repeated if a name node's death leaves its outcome unknown.
        if tarn("sql", "-c", statement, status=None).returncode != 0:
            table.sql(statement)

    with ThreadPoolExecutor(3) as writers:
        done = writers.map(upsert, [table.next_rows([n, 7, 1000 + n % 4], "ab"[n % 2]) for n in range(18)])
        for order in ("failover", "crash"):
            for _ in range(4):
                next(done)
            hdfs.order(order)
        list(done)
    table.check(stock)
    assert table.call("run_compaction")

    consent(table, {"tarn.writers": "shared", "hoodie.metadata.enable": "true"})
    stock.write(table.path, table.next_rows([7, 2000]))
    table.upsert([7, 2000, 2001])
    table.check(stock)
    stock.check_listing(table.path)

    copy = "hdfs://estate/exports.parquet"
    table.sql(f"COPY t TO '{copy}'", "ALTER TABLE t RENAME TO old")
    tarn("load", "t", copy, "--key", "id,part")
    table.sql("DROP TABLE old")
    table.check()


@pytest.mark.long
def test_kerberos(tarn, tmp_path_factory):
    with Hdfs(tmp_path_factory.mktemp("kerberos"), kerberos=True) as secure:
        check_contract(secure.move_lake(tarn))
        table = KeptTable(tarn)
        table.upsert([1, 2], [2, 3])
        table.check()
        del tarn.env["KRB5_CLIENT_KTNAME"]
        assert "wants a Kerberos ticket" in table.fails("FROM t")


def test_a_cluster_that_is_down_or_unnamed(tarn):
    address = f"127.0.0.1:{free_port()}"
    site = tarn.folder / "hdfs-site.xml"
    site.write_text(
        f"<configuration><property><name>dfs.namenode.http-address</name><value>{address}</value></property></configuration>"
    )
    tarn.env["HADOOP_CONF_DIR"] = str(tarn.folder)
    query = "FROM hudi_query('hdfs://127.0.0.1:8020/t')"
    assert f"does not answer at http://{address}" in tarn.fails("sql", "-c", query)
    assert "names no name service" in tarn.fails("sql", "-c", "FROM hudi_query('hdfs:///t')")
    site.write_text("<configuration>")
    assert "hdfs-site.xml is not XML" in tarn.fails("sql", "-c", query)
