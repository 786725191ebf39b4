import os

import pytest

from support.spark_application import Application


@pytest.fixture(scope="module")
def application(tmp_path_factory, minio):
    """It has two executor processes."""
    log = tmp_path_factory.mktemp("spark") / "log"
    with Application(log, minio.environment(os.environ), executors=2) as running:
        yield running
