"""`--engine spark`, from the command and the server, with a real spark-submit."""

import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest

from hudi_spark import LOOPBACK_SETTINGS
from support.served import Served
from support.servers import BUILD, wait_for
from support.spark_application import PYTHON_PATH

pytestmark = pytest.mark.spark
LOGS = "SELECT count(*) AS n FROM hudi_query('t', 'read_optimized') WHERE val = 'new'"


@pytest.fixture
def submit(tarn):
    """The command line. Spark notes each application that it runs in the folder `events`."""
    (tarn.folder / "events").mkdir()
    tarn.env.pop("SPARK_HOME", None)
    tarn.env |= {"JAVA_HOME": str((BUILD / "jdk").resolve()), "SPARK_LOCAL_IP": "127.0.0.1"}
    tarn.env |= {"PYSPARK_PYTHON": sys.executable, "PYTHONPATH": PYTHON_PATH}
    tarn.env["SPARK_HOME"] = str(Path(pyspark.__file__).parent)
    settings = LOOPBACK_SETTINGS | {"spark.eventLog.enabled": "true", "spark.eventLog.dir": tarn.folder / "events"}
    words = [Path(tarn.env["SPARK_HOME"], "bin/spark-submit"), "--master", "local[2]"]
    words += ["--driver-java-options", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"]
    return shlex.join(
        map(str, words + [word for item in settings.items() for word in ("--conf", "{}={}".format(*item))])
    )


def tasks_run(tarn):
    return sum(file.read_text().count("SparkListenerTaskEnd") for file in (tarn.folder / "events").glob("[!.]*"))


def test_the_command_loads_and_maintains_on_spark(tarn, submit):
    for n in range(2):
        (folder := tarn.folder / f"in/day=d{n}").mkdir(parents=True)
        pq.write_table(pa.table({"id": [n, n + 10], "val": ["old"] * 2}), folder / "part.parquet")
    on_spark = ("--engine", "spark", "--spark-submit", submit)
    assert "read 4, inserted 4" in tarn("load", "t", "in", "--key", "id", "--partition-by", "day", *on_spark).stdout
    assert "files skipped 2" in tarn("load", "t", "in", "--skip-loaded").stdout
    tarn("sql", "-c", "UPDATE t SET val = 'new' WHERE id < 10")
    before = tasks_run(tarn)
    assert before > 2
    assert "compacted 2 logs" in tarn("maintain", "t", "--full", *on_spark).stdout
    assert tasks_run(tarn) > before
    assert tarn.query(LOGS).to_pylist() == [{"n": 2}]

    (tarn.folder / "bad.csv").write_text("id,val,day\n1,x,d1\nseven,y,d1\n")
    assert "bad.csv, line 3, column id" in tarn.fails("load", "t", "bad.csv", *on_spark)
    assert "create the table before" in tarn.fails("load", "u", "bad.csv", *on_spark)
    assert "cannot take --rejects" in tarn.fails("load", "t", "bad.csv", "--rejects", "r", *on_spark)
    assert "a pipe" in tarn.fails("load", "t", "-", *on_spark)
    assert "cannot run absent" in tarn.fails("load", "t", "bad.csv", "--engine", "spark", "--spark-submit", "absent")
    assert "Unrecognized option" in tarn.fails("load", "t", "bad.csv", *on_spark[:-1], submit + " --wrong")
    assert tarn.query("FROM t").num_rows == 4


@pytest.mark.long
def test_a_pipelines_step_runs_on_spark(tarn, submit):
    (tarn.folder / "p").mkdir()
    (tarn.folder / "p/s.sql").write_text("SELECT 1 AS id, 'a b' AS words")
    (tarn.folder / "p/t.sql").write_text("""SET tarn.engine = 'spark';
        CREATE TABLE t (word STRING PRIMARY KEY, id INT);
        INSERT INTO t SELECT word, s.id FROM s LATERAL VIEW explode(split(words, ' ')) AS word;
        CREATE CHECK short ON t (length(word) = 1)""")
    assert "inserted 2" in tarn("run", "p", "--spark-submit", submit).stdout
    assert tasks_run(tarn) > 0
    assert tarn.query("SELECT word FROM t ORDER BY 1").column(0).to_pylist() == ["a", "b"]
    assert tarn.query("SELECT source FROM tarn_upstream('t')").to_pylist() == [{"source": "default.s"}]
    assert tarn.query("FROM tarn_check_results() WHERE instant IS NOT NULL").num_rows == 1


def test_an_interrupt_cancels_the_application(tarn, submit):
    tarn("sql", "-c", "CREATE TABLE t (id INT PRIMARY KEY)")
    for n in range(400):
        (tarn.folder / f"{n}.csv").write_text(f"id\n{n}\n")
    command = tarn.command("load", "t", "*.csv", "--engine", "spark", "--spark-submit", submit)
    own = tarn.table_path("t") / ".hoodie/.tarn"
    with subprocess.Popen(command, cwd=tarn.folder, env=tarn.env, stderr=subprocess.PIPE, text=True) as load:
        wait_for(lambda: len(list(own.glob("inboxes/*/*"))) > 2 or load.poll() is not None, pause=0.01)
        load.send_signal(signal.SIGINT)
        assert "cancelled" in load.communicate()[1]
    assert tarn.query("FROM t").num_rows == 0
    assert list(own.glob("inboxes/*")) == []


@pytest.mark.long
def test_the_server_sends_uploads_and_jobs_to_spark(tarn, submit):
    with Served(tarn, "--spark-submit", submit) as server:
        server.sql("CREATE TABLE t (id INT PRIMARY KEY, val STRING); INSERT INTO t VALUES (1, 'old')")
        reply = server.http("POST", "/v1/tables/t/rows?engine=spark&input_format=csv", data="id,val\n1,new\n")
        assert reply.json()["updated"] == 1, reply.text
        before = tasks_run(tarn)
        assert before > 0
        assert list((tarn.lake / ".tarn/uploads").iterdir()) == []

        def state(job):
            return server.http("GET", f"/v1/jobs/{job}").json()["state"]

        job = server.http("POST", "/v1/jobs", json={"table": "t", "full": True, "engine": "spark"}).json()["id"]
        wait_for(lambda: state(job) == "running")
        assert server.http("DELETE", f"/v1/jobs/{job}").json()["state"] == "cancelled"
        server.sql("ALTER TABLE t SET TBLPROPERTIES ('tarn.services.engine' = 'spark')")
        assert server.sql(LOGS) == [[0]]
        ((job,),) = server.sql("MAINTAIN TABLE t FULL")
        wait_for(lambda: state(job) == "done", server.log)
        assert server.sql(LOGS) == [[1]]
        assert tasks_run(tarn) > before
    with Served(tarn) as server:
        assert "--spark-submit" in server.http("POST", "/v1/jobs", json={"table": "t", "engine": "spark"}).text
