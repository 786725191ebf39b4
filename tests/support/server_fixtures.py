"""Each server is started once, and only if a test asks for it. A test gets a database or topic of its own."""

import pytest

from support.minio import running
from support.receiver import receiving
from support.servers import Kafka, Mysql, Postgres


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with Mysql() as server:
        yield server


@pytest.fixture(scope="session")
def kafka():
    with Kafka() as server:
        yield server


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with running(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    database = postgres_server.database()
    yield database
    database.connection.close()


@pytest.fixture
def mysql(mysql_server):
    database = mysql_server.database()
    yield database
    database.connection.close()


@pytest.fixture(params=["postgres", "mysql"])
def source(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server
