import os

import pytest

from support.estate import Stock
from support.hadoop import BUILD, Hdfs, Metastore
from support.minio import PASSWORD, USER

S3A_JARS = sorted((BUILD / "s3a/lib").glob("*aws*.jar"))


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory):
    with Hdfs(tmp_path_factory.mktemp("hdfs")) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def hadoop(minio, hdfs):
    """The settings with which a JVM reaches both stores."""
    return hdfs.settings() | {
        "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
        "fs.s3a.endpoint": minio.endpoint,
        "fs.s3a.endpoint.region": "us-east-1",
        "fs.s3a.path.style.access": "true",
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "fs.s3a.access.key": USER,
        "fs.s3a.secret.key": PASSWORD,
    }


@pytest.fixture(scope="session")
def metastore(tmp_path_factory, hadoop):
    with Metastore(tmp_path_factory.mktemp("metastore"), hadoop, S3A_JARS) as server:
        yield server


@pytest.fixture(scope="session")
def stock(tmp_path_factory, minio, hadoop, metastore):
    folder = tmp_path_factory.mktemp("spark")
    hadoop = hadoop | {"hive.metastore.uris": metastore.address}
    hadoop |= dict.fromkeys(["hadoop.tmp.dir", "hive.exec.scratchdir"], str(folder / "scratch"))
    settings = {f"spark.hadoop.{name}": value for name, value in hadoop.items()}
    settings["spark.sql.catalogImplementation"] = "hive"
    with Stock(folder / "log", minio.environment(os.environ), S3A_JARS, settings=settings) as running:
        yield running


@pytest.fixture(scope="session")
def old_stock(tmp_path_factory):
    """Hudi 0.15."""
    with Stock(tmp_path_factory.mktemp("old-spark") / "log", dict(os.environ), is_old=True) as running:
        yield running
