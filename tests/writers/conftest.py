"""Lakes on disk and on MinIO."""

import pytest


@pytest.fixture
def on_s3(tarn, minio):
    return minio.move_lake(tarn)


@pytest.fixture(params=["disk", "s3"])
def anywhere(request, tarn):
    return request.getfixturevalue("on_s3") if request.param == "s3" else tarn
