import pytest

from support.served import Served

SHOP = """
    CREATE DATABASE shop;
    CREATE TABLE shop.orders (id BIGINT PRIMARY KEY, item STRING COMMENT 'What was sold', fee DECIMAL(12,4), day DATE)
        COMMENT 'Sales';
    INSERT INTO shop.orders VALUES (1, 'tea', 1.5, '2026-03-01'), (2, '茶', NULL, '2026-03-02');
    CREATE VIEW shop.cheap AS SELECT id, item FROM shop.orders WHERE fee < 2"""


@pytest.fixture
def server(tarn):
    with Served(tarn) as running:
        yield running


@pytest.fixture
def shop(server):
    server.sql(SHOP)
    return server


@pytest.fixture(params=["sqlite", "postgres"])
def catalog(request):
    """The flags for each kind of catalog."""
    return [] if request.param == "sqlite" else ["--catalog", request.getfixturevalue("postgres").url]


@pytest.fixture
def on_each_catalog(tarn, catalog):
    with Served(tarn, *catalog) as running:
        yield running
