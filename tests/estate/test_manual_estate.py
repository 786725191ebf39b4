"""The examples of the pages on Spark's tables, the metastore and HDFS."""

from support.manual import Page


def properties(tarn):
    return tarn("sql", "--format", "csv", "-c", "SHOW TBLPROPERTIES trips").stdout


def test_estate(page, tarn, stock, metastore):
    path = tarn.folder / "trips"
    stock.sql(
        f"CREATE TABLE manual_trips USING hudi LOCATION '{path}' TBLPROPERTIES (primaryKey = 'id') "
        "AS SELECT 1 id, 2 customer, 3 fare",
        "CREATE DATABASE crm",
        "CREATE TABLE crm.customers STORED AS PARQUET AS SELECT 2 id, 'acme' name",
    )
    page.stand_in({"s3://bucket/hudi/trips": path, "sales.trips": "crm.trips"})
    page.stand_in({"thrift://hms1:9083": metastore.address, "thrift://hms2:9083": metastore.address})
    page.run()
    assert "tarn.writers,shared" not in properties(tarn)

    moving = Page(tarn, "docs/moving.md")
    moving.run_rest()
    assert "tarn.writers,shared" in properties(tarn)
    assert "acme,3" in page.run_rest()
    assert stock.sql("SELECT fare FROM crm.trips") == [(3,)]


def test_hdfs(page, tarn, hdfs):
    hdfs.move_lake(tarn)
    page.stand_in({"incoming/": "incoming-"})
    tarn("sql", "-c", "COPY (SELECT 1 id) TO 'hdfs://estate/incoming-1.parquet'")
    page.stand_in(
        {"/etc/hadoop/conf": tarn.env.pop("HADOOP_CONF_DIR"), "hdfs://prod": "hdfs://estate", "kinit": "# kinit"}
    )
    assert "inserted 1" in page.run()
