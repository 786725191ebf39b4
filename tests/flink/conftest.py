"""A real Flink mini-cluster, and a server for it."""

from pathlib import Path

import pytest

from flink_cluster import Flink
from support.flink_jobs import Jobs
from support.minio import free_port
from support.served import Served


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    sources = [Path(__file__).with_name("java") / "Hazard.java"]
    options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g"]
    with Flink(tmp_path_factory.mktemp("flink"), sources, options) as running:
        yield running


@pytest.fixture
def server(tarn):
    with Served(tarn, http_port=free_port()) as running:
        yield running


@pytest.fixture
def flink(cluster, server):
    jobs = Jobs(cluster, server)
    yield jobs
    jobs.cancel_all()
