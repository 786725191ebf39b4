"""Everything else on a real MinIO."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import sqllogic
from support.minio import PASSWORD, free_port
from support.rows import assert_same_rows

LOGIC = Path(__file__).parents[1] / "sql/logic"
NAMES = ["merge", "overwrite", "transactions", "columns_reused_names", "changes_images", "global_keys", "views"]


@pytest.mark.parametrize("name", NAMES)
def test_statements_mean_the_same(on_s3, name):
    path = LOGIC / f"{name}.test"
    assert sqllogic.faults(on_s3, path, sqllogic.layouts(path)[0]) == []


def test_tables_and_databases_come_and_go(on_s3, minio):
    on_s3("sql", "-c", "CREATE DATABASE d; CREATE TABLE d.t AS SELECT 1 AS n; CREATE DATABASE empty")
    assert on_s3("sql", "--format", "csv", "-c", "SHOW DATABASES").stdout.split()[1:] == ["d", "default", "empty"]
    assert "cannot be renamed" in on_s3.fails("sql", "-c", "ALTER TABLE d.t RENAME TO u")
    on_s3("sql", "-c", "DROP DATABASE d CASCADE; DROP DATABASE empty")
    assert minio.paths(on_s3.lake) == []


def test_a_file_of_several_parts_comes_back_whole(on_s3, minio, direct):
    wide = "concat(" + ", ".join(f"md5((range * 9 + {i})::VARCHAR)" for i in range(9)) + ")"
    source = f"SELECT range AS id, {wide} AS text FROM range(250000)"
    on_s3("sql", "-c", f"CREATE TABLE t TBLPROPERTIES (primaryKey = 'id') AS {source}")
    (file,) = [path for path in minio.paths(on_s3.lake) if path.endswith(".parquet")]
    assert minio.files.get_file_info(file).size > 2 * 16 * 2**20
    digest = "SELECT count(*), bit_xor(hash(id, text)) FROM"
    assert on_s3.query(f"{digest} t", direct).to_pylist() == on_s3.query(f"{digest} ({source})").to_pylist()


def test_awkward_partitions_and_a_table_copied_from_disk(tarn, minio):
    sites = ["08:30", "A/B", "50%", "x=y", "华东 一区", "a+b", "q?r#s", None]
    rows = pa.table({"id": range(len(sites)), "site": sites})
    tarn.load("t", rows, "--key", "id", "--partition-by", "site")
    folder = tarn.table_path("t")
    minio.move_lake(tarn)
    minio.upload(folder, f"{tarn.lake}/default/t")
    assert "updated 8" in tarn.load("t", rows).stdout
    assert_same_rows(tarn.query(f"FROM hudi_query('{tarn.lake.replace('s3:', 's3a:')}/default/t/')"), rows)


def test_input_files_are_found_past_one_page_of_a_listing(on_s3, minio):
    folder = on_s3.lake.replace("/lake", "/in")
    for number in range(1010):
        with minio.files.open_output_stream(f"{folder[5:]}/day=1/{number}.csv") as out:
            out.write(f"n\n{number}\n".encode())
    assert "inserted 1010" in on_s3("load", "t", folder).stdout
    assert "inserted 10" in on_s3("load", "u", f"{folder}/*/100?.csv").stdout
    assert on_s3.query("SELECT sum(n)::INT AS total, max(day) AS day FROM t").to_pylist() == [
        {"total": 509545, "day": 1}
    ]
    assert "no such" in on_s3.fails("load", "t", f"{folder}/absent.csv")


def test_queries_read_and_write_plain_files(on_s3, minio):
    folder = on_s3.lake.replace("/lake", "/out")
    on_s3("sql", "-c", f"COPY (FROM range(5)) TO '{folder}/a.parquet'; COPY (FROM range(3)) TO '{folder}/b.csv'")
    assert pq.read_table(f"{folder[5:]}/a.parquet", filesystem=minio.files).num_rows == 5
    counts = (
        f"SELECT (SELECT count(*) FROM read_parquet('{folder}/*.parquet')) AS a, count(*) AS b FROM '{folder}/b.csv'"
    )
    assert on_s3.query(counts).to_pylist() == [{"a": 5, "b": 3}]
    on_s3.fails("sql", "-c", f"COPY (SELECT error('no') FROM range(5)) TO '{folder}/c.csv'")
    assert len(minio.paths(folder)) == 2


def test_a_consumer_keeps_its_position(on_s3):
    on_s3("sql", "-c", "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    on_s3("changes", "t", "--consumer", "c")
    on_s3("sql", "-c", "DELETE FROM t")
    assert json.loads(on_s3("changes", "t", "--consumer", "c").stdout)["op"] == "d"


def test_errors_name_their_cause_and_no_secret(on_s3):
    create = ("sql", "-c", "CREATE TABLE t (id INT)")
    denied = on_s3(*create, status=1, env={"AWS_SECRET_ACCESS_KEY": "wrong-secret"}).stderr
    assert "AWS_ACCESS_KEY_ID" in denied
    unreachable = on_s3(*create, status=1, env={"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}).stderr
    assert on_s3.lake in unreachable
    assert not any(secret in denied + unreachable for secret in ["wrong-secret", PASSWORD])
    on_s3.lake = "s3://no-such-bucket/lake"
    assert "NoSuchBucket" in on_s3.fails(*create)
