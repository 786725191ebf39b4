"""The example of the connector's page."""

from support.flink_jobs import STREAMING


def test_flink(page, flink, server):
    server.sql("""CREATE TABLE phones (id INT PRIMARY KEY, cell STRING); INSERT INTO phones VALUES (7, 'c2');
        CREATE TABLE calls (call_id INT PRIMARY KEY, phone INT); INSERT INTO calls VALUES (1, 7);
        CREATE TABLE enriched (call_id INT PRIMARY KEY, cell STRING)""")
    token = next(value for value in server.sql("CREATE TOKEN")[0] if value.startswith("tarn_"))
    page.stand_in({"http://localhost:8080": server.url, "...": token})
    catalog, insert, _ = page.take("CREATE CATALOG").split(";")
    calls = flink.table("calls", "call_id INT, phone INT, seen AS PROCTIME()")
    job = flink.cluster.run(catalog, calls, insert.strip(), settings=STREAMING)
    flink.started.append(job)
    flink.wait(job, lambda: server.sql("FROM enriched"), [[1, "c2"]])
