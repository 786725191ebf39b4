"""What a release stored still opens, whole, and what it offered is still there."""

import json
import tarfile
from pathlib import Path

import pytest
from surface import surface

from support.feeds import rows
from support.served import Served

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/statements.sql"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
ORDERS = [(1, 10), (2, 20), (3, 3), (4, 4), (5, 5), (6, 6), (7, 7), (9, 9)]


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request, tarn):
    with tarfile.open(request.param / "lake.tar.gz") as archive:
        archive.extractall(tarn.folder, filter="data")
    return tarn


@each_release
def test_the_public_surface_has_lost_nothing(tarn, release):
    recorded = set((release / "surface.txt").read_text().splitlines())
    assert {line.split()[0] for line in recorded} == {"tarn", "sql", "http", "python", "c++"}
    assert sorted(recorded - surface(tarn)) == []


@each_release
def test_its_statements_still_run(tarn, release):
    tarn("sql", "-f", release / "statements.sql")
    assert rows(tarn, "shop.orders", "id, fee") == ORDERS[:-1]


def test_tables_and_views(stored):
    assert rows(stored, "shop.orders", "id, fee") == ORDERS
    assert rows(stored, "shop.old", "*") == [(1, 1, None), (2, 20, None)]
    assert rows(stored, "shop.large", "*") == [(1,), (2,)]
    stored("doctor")


def test_the_key_index_remembered_deletes_offsets_and_checks(stored):
    (stored.folder / "a.csv").write_text("id,ver,customer,fee,day\n2,5,1,99,d0\n8,4,1,99,d0\n3,6,2,30,d1\n")
    stored("load", "shop.orders", "a.csv", "--job", "feed", "--offsets", "0-1")
    assert rows(stored, "shop.orders", "id, fee") == ORDERS
    assert "inserted 0, updated 1, deleted 0, superseded 2" in stored("load", "shop.orders", "a.csv").stdout
    assert "positive" in stored.fails("sql", "-c", "UPDATE shop.orders SET fee = -1")


def test_the_consumer_and_the_view_go_on_from_where_they_were(stored):
    (change,) = stored("changes", "shop.orders", "--consumer", "warehouse").stdout.splitlines()
    assert json.loads(change)["after"]["id"] == 9
    assert rows(stored, "shop.revenue", "*") == [("north", 30, 3), ("south", 25, 4)]
    stored("sql", "-c", "REFRESH MATERIALIZED VIEW shop.revenue")
    assert rows(stored, "shop.revenue", "*") == [("north", 30, 3), ("south", 34, 5)]


def test_logins_rules_endpoints_and_assets(stored):
    with Served(stored, password=None) as server, server.postgres("reader") as reader:
        assert reader.execute("SELECT id, phone FROM shop.customers").fetchall() == [(1, "nnnnn01")]
        assert server.http("GET", "/v1/endpoints/fee_of?id=2", user="reader").json() == [{"fee": 20}]
    assert rows(stored, "tarn_search('订单')", "asset") == [("shop.orders",)]
    assert "other" in stored("sql", "-c", "SHOW TENANTS").stdout
    assert "revenue" in stored("sql", "-c", "SHOW SHARES").stdout
