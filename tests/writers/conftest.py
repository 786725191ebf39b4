"""Lakes on disk and on MinIO."""

import pytest

from support.minio import running


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with running(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def on_s3(tarn, minio):
    return minio.move_lake(tarn)


@pytest.fixture(params=["disk", "s3"])
def anywhere(request, tarn):
    return request.getfixturevalue("on_s3") if request.param == "s3" else tarn
