"""Fixtures for every suite."""

from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.command import BINARY, Tarn  # noqa: E402
from support.manual import Page  # noqa: E402

pytest_plugins = ["support.server_fixtures"]


@pytest.fixture
def tarn(tmp_path):
    """The command under test (TARN_BIN, or the release build), run in `tmp_path` with the lake `tmp_path/lake`."""
    if not BINARY.is_file():
        pytest.fail(f"{BINARY} does not exist: run `make build`", pytrace=False)
    return Tarn(tmp_path)


@pytest.fixture
def page(tarn, request):
    """The manual's page that the test is named after. The test must take each of its examples."""
    name = request.node.originalname.removeprefix("test_")
    opened = Page(tarn, "README.md" if name == "readme" else f"docs/{name}.md")
    failures = request.session.testsfailed
    yield opened
    assert request.session.testsfailed > failures or opened.left == []


@pytest.fixture(params=[True, False], ids=["duckdb_reader", "arrow_reader"])
def direct(request):
    """Runs a test once with each of tarn's two Parquet readers; pass it to `tarn.query`."""
    return request.param


@pytest.fixture(scope="session")
def spark():
    """Stock Spark and Hudi, started once, and only if a test asks for it."""
    from hudi_spark import session
    from support.stock_spark import SETTINGS, StockSpark

    running = session(cores=1, settings=SETTINGS)
    yield StockSpark(running)
    running.stop()


@pytest.fixture(scope="session")
def old_spark():
    """The same with Hudi 0.15. Its JVM starts at the first call."""
    from support.old_spark import OldSpark

    with OldSpark() as running:
        yield running


@pytest.hookimpl(tryfirst=True)
def mark_slow_tests(items):
    listed = set(Path(__file__).with_name("slow_tests.txt").read_text().splitlines())
    seen = set()
    for item in items:
        name = f"{item.path.name}::{getattr(item, 'originalname', item.name)}"
        if name in listed and (name in seen or not hasattr(item, "callspec")):
            item.add_marker(pytest.mark.long)
        seen.add(name)


def pytest_collection_modifyitems(items):
    mark_slow_tests(items)
    for item in items:
        if {"spark", "old_spark"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.spark)
            item.add_marker(pytest.mark.xdist_group("spark"))  # One worker, so one JVM.
        elif "cluster" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.xdist_group("flink"))
        elif "application" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.spark)
            item.add_marker(pytest.mark.xdist_group("executors"))
        elif item.path.parent.name == "estate":
            item.add_marker(pytest.mark.spark)
            item.add_marker(pytest.mark.xdist_group("estate"))
