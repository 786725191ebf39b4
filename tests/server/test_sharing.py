"""Shares, as a recipient gets them through the Delta Sharing protocol."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from support.served import Served
from support.servers import wait_for
from support.sharing import Recipient

TABLE = """
    CREATE TABLE t (id INT PRIMARY KEY, phone STRING, region STRING) TBLPROPERTIES ('tarn.services' = 'none');
    INSERT INTO t SELECT range, '1990000000' || range, ['north', 'south'][range % 2 + 1] FROM range(6);
    UPDATE t SET phone = '19911112222' WHERE id = 2; DELETE FROM t WHERE id = 4"""


def share(server, setup=TABLE, expiry=""):
    server.sql(f"{setup}; CREATE SHARE s; ALTER SHARE s ADD TABLE t")
    ((token, *_),) = server.sql(f"CREATE RECIPIENT partner {expiry}")
    server.sql("GRANT SELECT ON SHARE s TO RECIPIENT partner")
    return Recipient(server, token)


def files(server):
    return list((server.tarn.lake / ".tarn/shares").rglob("*.parquet"))


def test_the_stock_client_reads_merged_filtered_and_masked_rows(server):
    partner = share(server)
    server.sql("""CREATE POLICY p ON t TO partner USING (region = 'north');
        CREATE MASK m ON t (phone) TO partner USING (mask_show_last_n(phone, 4))""")
    assert server.sql("SELECT sum(logs) FROM tarn_files('t')") == [[2]]
    partner.save_profile()
    assert partner.run_stock_client().sort_by("id").to_pylist() == [
        {"id": 0, "phone": "nnnnnnn0000", "region": "north"},
        {"id": 2, "phone": "nnnnnnn2222", "region": "north"},
    ]
    (file,) = files(server)
    assert not any(text in file.read_bytes() for text in (b"_hoodie", b"south", b"199"))
    server.sql(f"REVOKE TOKEN '{partner.token}'")
    assert "401" in partner.run_stock_client()
    assert files(server) == []


def test_the_stock_client_reads_each_type(server):
    values = """1::BIGINT AS a, 1.5::DOUBLE AS b, 1.25::DECIMAL(12, 4) AS c, DATE '2026-03-01' AS d, true AS e,
        'x'::BLOB AS f, TIMESTAMPTZ '2026-03-01 10:00:00+08' AS g,
        '2026-03-01 02:00:00'::TIMESTAMP AS h, {'n': 1} AS i, MAP {'k': 2} AS j, '茶' AS k"""
    partner = share(server, f"CREATE TABLE t AS SELECT {values}")
    partner.save_profile()
    time = datetime(2026, 3, 1, 2, tzinfo=UTC)
    expected = [1, 1.5, Decimal("1.25"), date(2026, 3, 1), True, b"x", time, time, {"n": 1}, "[('k', 2)]", "茶"]
    assert list(partner.run_stock_client().to_pylist()[0].values()) == expected
    server.sql("TRUNCATE t")
    assert partner.rows() == []


def test_files_are_kept_until_the_table_changes(on_each_catalog):
    server = on_each_catalog
    partner = share(server)
    (link,) = partner.links()
    partner.links()
    assert len(files(server)) == 1
    server.sql("DELETE FROM t WHERE id > 0")
    assert [row["id"] for row in partner.rows()] == [0]
    reply = partner.download(link, headers={"Range": "bytes=-4"})
    assert (reply.status_code, reply.content) == (206, b"PAR1")
    assert partner.query(version=1).status_code == 400


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ("REVOKE SELECT ON SHARE s FROM RECIPIENT partner", 404),
        ("ALTER SHARE s REMOVE TABLE t", 404),
        ("DROP SHARE s; CREATE SHARE s; ALTER SHARE s ADD TABLE t", 404),
        ("DROP TABLE t; CREATE TABLE t AS SELECT 1 AS secret", 404),
        ("DROP RECIPIENT partner", 401),
        ("CREATE POLICY p ON t TO partner USING (id = 0)", 200),
        ("GRANT SELECT (id) ON t TO partner", 200),
        ("ALTER TABLE t RENAME TO u", 200),
        ("CALL purge_deleted('t')", 200),
    ],
)
def test_a_change_ends_the_links_and_removes_the_files(server, change, status):
    partner = share(server)
    (link,) = partner.links()
    assert partner.download(link).status_code == 200
    server.sql(change)
    assert files(server) == []
    assert partner.query().status_code == status
    assert partner.download(link).status_code == 403


def test_links_and_tokens_expire(tarn):
    with Served(tarn, "--share-link-seconds", 2) as server:
        partner = share(server, expiry="EXPIRES INTERVAL 5 SECOND")
        partner.save_profile()
        (link,) = partner.links()
        assert partner.download(link).status_code == 200
        wait_for(lambda: partner.download(link).status_code == 403)
        assert len(partner.rows()) == 5
        wait_for(lambda: partner.request("shares").status_code == 401)
        assert "401" in partner.run_stock_client()
        wait_for(lambda: files(server) == [])


def test_a_recipient_reaches_nothing_else(server):
    partner = share(server)
    server.sql(
        "CREATE TABLE u AS FROM t; CREATE SHARE other; ALTER SHARE other ADD TABLE u; GRANT SELECT ON * TO public"
    )
    assert partner.request("shares").json() == {"items": [{"name": "s"}]}
    assert partner.query("u", "other").status_code == partner.query("u").status_code == 404
    for login in ({"token": partner.token}, {"user": "partner", "password": partner.token}):
        assert server.http("POST", "/v1/sql", json={"sql": "FROM t"}, **login).status_code == 401
    assert Recipient(server, server.sql("CREATE TOKEN")[0][0]).request("shares").status_code == 401
    assert server.http("GET", "/delta-sharing/shares").json()["errorCode"] == "UNAUTHENTICATED"
    assert "admin is not a recipient" in server.fails("GRANT SELECT ON SHARE s TO admin", 400)
    start, link, name = partner.links()[0].rsplit("/", 2)
    for forged in (link[:-1] + "01"[link[-1] == "0"], link[:40] + "A" + link[41:], link.split(".")[0], "x.y"):
        assert forged == link or partner.download(f"{start}/{forged}/{name}").status_code == 403


def test_lists_come_in_pages_and_tables_may_have_other_names(server):
    partner = share(server)
    server.sql("ALTER SHARE s ADD TABLE t AS 销售.用户; CREATE TENANT acme")
    first = partner.request("shares/S/schemas?maxResults=1").json()
    rest = partner.request(f"shares/s/schemas?pageToken={first['nextPageToken']}").json()
    assert [it["name"] for it in first["items"] + rest["items"]] == ["default", "销售"]
    assert partner.request("shares/s/schemas/销售/tables").json() == {
        "items": [{"name": "用户", "schema": "销售", "share": "s"}]
    }
    metadata = json.loads(partner.request("shares/s/schemas/销售/tables/用户/metadata").text.splitlines()[1])[
        "metaData"
    ]
    assert [field["type"] for field in json.loads(metadata["schemaString"])["fields"]] == [
        "integer",
        "string",
        "string",
    ]

    server.add_user("bo", options="ADMIN TENANT acme")
    server.sql("CREATE TABLE t AS SELECT 9 AS n; CREATE SHARE s; ALTER SHARE s ADD TABLE t", user="bo")
    ((token, *_),) = server.sql("CREATE RECIPIENT partner", user="bo")
    server.sql("GRANT SELECT ON SHARE s TO RECIPIENT partner", user="bo")
    assert Recipient(server, token).rows() == [{"n": 9}]


def test_a_lake_on_s3_is_shared_too(tarn, minio):
    minio.move_lake(tarn)
    with Served(tarn) as server:
        partner = share(server)
        (link,) = partner.links()
        assert len(partner.rows()) == 5
        server.sql("CALL purge_deleted('t')")
        assert partner.download(link).status_code == 403


def test_a_rule_on_a_views_source_ends_its_links_and_is_not_told(server):
    source = "CREATE TABLE hidden AS SELECT 1 AS id, '199' AS phone"
    partner = share(server, f"{source}; CREATE MATERIALIZED VIEW t AS FROM hidden")
    (link,) = partner.links()
    server.sql("CREATE MASK k ON hidden (phone) TO partner USING (mask(phone))")
    refused = partner.query()
    assert refused.status_code == 403 and "hidden" not in refused.text
    assert partner.download(link).status_code >= 400
    assert files(server) == []


def test_a_restore_and_a_replacement_end_the_files(server):
    partner = share(server)
    server.sql("CALL create_savepoint(table => 't'); DELETE FROM t WHERE id = 1")
    before = int(partner.query().headers["Delta-Table-Version"])
    server.sql("CALL rollback_to_savepoint(table => 't')")
    assert files(server) == []
    assert int(partner.query().headers["Delta-Table-Version"]) > before
    server.sql("CREATE OR REPLACE TABLE t AS SELECT 2 AS id")
    assert files(server) == []


def test_revoking_the_last_column_says_what_it_opens(server):
    share(server)
    server.sql("GRANT SELECT (id) ON t TO partner")
    assert "all of its columns" in server.tarn("sql", "-c", "REVOKE SELECT (id) ON t FROM partner").stdout
