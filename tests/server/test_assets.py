"""The catalog of assets: harvests, profiles, search, usage and events, and what each user is shown of them."""

import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.command import Tarn, literal
from support.servers import wait_for

PEOPLE = """
    CREATE TABLE people (id INT PRIMARY KEY, a STRING, b STRING, c STRING, d BIGINT, e INT[], home_phone STRING);
    INSERT INTO people SELECT range, '199' || lpad(range::VARCHAR, 8, '0'), 'u' || range || '@example.com',
        '99999920000101' || lpad(range::VARCHAR, 3, '0') || 'X', nullif(range % 4, 0) + 4000000000, [1], NULL
    FROM range(100)"""


def get(server, path, user="admin", **params):
    reply = server.http("GET", path, user=user, params=params)
    assert reply.status_code == 200, reply.text
    return reply.json()


def names(rows):
    return [row["asset"] for row in rows]


def events(server, user="admin"):
    return [(it["asset"], it["event"], it["column_name"]) for it in get(server, "/v1/events", user)]


def test_a_server_follows_the_lake_by_itself(on_each_catalog):
    server = on_each_catalog
    server.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT COMMENT '数量', old INT) PARTITIONED BY (day STRING)")
    server.sql("INSERT INTO t VALUES (1, 1, 1, 'a'), (2, 2, 2, 'b'); CREATE VIEW v AS SELECT id FROM t")
    wait_for(lambda: server.sql("SELECT row_count, is_stale FROM tarn_assets('t')") == [[2, False]])
    asset = get(server, "/v1/assets/default.t")
    assert (asset["format"], asset["files"], asset["bytes"] > 0) == ("hudi mor", 2, True)
    assert [
        (it["column_name"], it["type"], it["comment"], it["is_key"], it["is_partition"]) for it in asset["columns"]
    ] == [
        ("id", "INT", None, True, False),
        ("n", "INT", "数量", False, False),
        ("old", "INT", None, False, False),
        ("day", "STRING", None, False, True),
    ]
    assert server.sql("SELECT column_name FROM tarn_asset_columns('v')") == [["id"]]

    last = get(server, "/v1/events")[-1]["number"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(get, server, "/v1/events", after=last, wait=30)
        server.sql("ALTER TABLE t ALTER COLUMN n TYPE BIGINT")
        assert [(it["event"], it["detail"]) for it in waiting.result()] == [("column_retyped", "INT to BIGINT")]
    server.sql("ALTER TABLE t RENAME COLUMN old TO young; HARVEST; ALTER ASSET t SET (owner = 'billing')")
    server.sql("ALTER TABLE t RENAME TO u; HARVEST")
    assert server.sql("SELECT owner FROM tarn_assets('u')") == [["billing"]]
    server.sql("DROP TABLE u; CREATE TABLE u (x INT); HARVEST")
    assert server.sql("SELECT owner FROM tarn_assets('u')") == [[None]]
    assert events(server)[last + 1 :] == [
        ("default.t", "column_dropped", "old"),
        ("default.t", "column_added", "young"),
        ("default.t", "described", None),
        ("default.t", "removed", None),
        ("default.u", "renamed", None),
        ("default.u", "removed", None),
        ("default.u", "added", None),
    ]


def test_attached_databases_give_their_keys_comments_and_sizes(tarn, source):
    is_postgres = source.url.startswith("postgres")
    if is_postgres:
        source("CREATE TABLE t (id INT PRIMARY KEY, tel TEXT)")
        source("COMMENT ON TABLE t IS '客户'; COMMENT ON COLUMN t.tel IS '电话'")
    else:
        source("CREATE TABLE t (id INT PRIMARY KEY, tel TEXT COMMENT '电话') COMMENT '客户'")
    source("INSERT INTO t VALUES (1, 'x'), (2, NULL)")
    source("CREATE VIEW v AS SELECT id FROM t")
    source("ANALYZE t" if is_postgres else "ANALYZE TABLE t")
    tarn("sql", "-c", f"ATTACH '{source.url}' AS dw")
    assert "dw: found 2, added 2" in tarn("sql", "-c", "HARVEST dw WITH PROFILES").stdout
    assert tarn.query(
        "SELECT kind, comment, row_count, bytes > 0 AS sized FROM tarn_assets() ORDER BY name"
    ).to_pylist() == [
        {"kind": "table", "comment": "客户", "row_count": 2, "sized": True},
        {"kind": "view", "comment": None, "row_count": None, "sized": None},
    ]
    columns = "SELECT is_key, suggested_tag, null_count FROM tarn_asset_columns() WHERE asset LIKE '%.t'"
    assert [tuple(row.values()) for row in tarn.query(columns).to_pylist()] == [(True, None, 0), (False, "phone", 1)]
    source("DROP VIEW v")
    source("ALTER TABLE t ADD COLUMN n INT")
    assert "changed 1, removed 1" in tarn("sql", "-c", "ALTER ASSET dw.t SET (tags = 'crm'); HARVEST dw").stdout
    tarn("sql", "-c", "DETACH dw")
    assert tarn.query("FROM tarn_assets()").num_rows == 0


def test_a_folder_is_searched_on_a_schedule_and_an_outage_loses_nothing(server, tmp_path):
    (tmp_path / "other").mkdir()
    other = Tarn(tmp_path / "other")
    other("sql", "-c", "CREATE DATABASE a; CREATE TABLE a.trips AS SELECT 7 AS n; CREATE TABLE bad AS SELECT 1 AS n")
    (other.table_path("bad") / ".hoodie/hoodie.properties").write_text("hoodie.table.version=99")
    create = f"CREATE SOURCE old LOCATION {literal(tmp_path)} HARVEST EVERY 1 SECOND WITH PROFILES"
    assert "has no READ" in server.fails(create)
    server.sql(f"GRANT READ ON LOCATION {literal(tmp_path)} TO admin; CREATE TABLE own (n INT); {create}")
    trips = "folder:old.other.lake.a.trips"
    wait_for(lambda: server.sql("SELECT maximum FROM tarn_asset_columns(?)", trips) == [["7"]])
    found = get(server, "/v1/assets", source="old")
    assert [(it["name"], it["problem"] is None) for it in found] == [
        ("other.lake.a.trips", True),
        ("other.lake.default.bad", False),
    ]
    server.add_user("ann", "SELECT ON *")
    assert get(server, "/v1/assets", "ann", source="old") == []
    server.sql(f"GRANT READ ON LOCATION {literal(other.lake / 'a')} TO ann; ALTER SOURCE old HARVEST ON DEMAND")
    assert names(get(server, "/v1/assets", "ann", source="old")) == [trips]

    assert (
        server.http("POST", f"/v1/assets/{trips}", json={"owner": "fleet", "tags": ["a", "b"]}).json()["tags"] == "a, b"
    )
    shutil.move(other.lake, tmp_path / ".away")
    assert "removed 2" in server.http("POST", "/v1/harvest?source=old").text
    shutil.move(tmp_path / ".away", other.lake)
    assert server.sql(f"HARVEST old; SELECT owner FROM tarn_assets('{trips}')") == [["fleet"]]
    assert server.sql("DROP SOURCE old; SELECT DISTINCT source FROM tarn_assets()") == [["lake"]]


def test_a_source_that_is_down_keeps_its_assets_and_stops_no_other(tarn):
    with closing(sqlite3.connect(tarn.folder / "a.db")) as source:
        source.execute("CREATE TABLE t (n INT)")
    tarn("sql", "-c", "ATTACH 'a.db' AS a (TYPE sqlite); HARVEST; CREATE TABLE t (n INT)")
    (tarn.folder / "a.db").unlink()
    assert "a cannot be harvested" in tarn.fails("sql", "-c", "HARVEST")
    assert names(tarn.query("FROM tarn_assets()").to_pylist()) == ["a.main.t", "default.t"]
    assert tarn.query("SELECT name FROM tarn_sources() WHERE failure IS NOT NULL").to_pylist() == [{"name": "a"}]


def test_a_profile_suggests_tags_that_can_drive_a_mask(server):
    profile = server.sql(
        f"{PEOPLE}; PROFILE people; SELECT suggested_tag, null_count, minimum FROM tarn_asset_columns('people')"
    )
    assert profile == [
        [None, 0, "0"],
        ["phone", 0, "19900000000"],
        ["email", 0, "u0@example.com"],
        ["id_number", 0, "99999920000101000X"],
        [None, 25, "4000000001"],
        [None, 0, None],
        ["phone", 100, None],
    ]
    server.add_user("ann", "SELECT ON people")
    server.sql("SET TAG phone ON people (a); CREATE MASK m ON TAG phone USING (mask_show_last_n(value, 2))")
    assert server.sql("SELECT a FROM people WHERE id = 7", user="ann") == [["nnnnnnnnn07"]]
    shown = "SELECT tags, suggested_tag, minimum FROM tarn_asset_columns('people') WHERE column_name IN ('a', 'b')"
    assert server.sql(shown, user="ann") == [["phone", None, None], [None, "email", "u0@example.com"]]
    assert "this needs all" in server.fails("PROFILE people", user="ann")
    server.sql("DELETE FROM people WHERE id = 0; CALL purge_deleted('people')")
    assert server.sql("SELECT count(minimum) FROM tarn_asset_columns('people')") == [[0]]


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("orders", ["orders", "order_lines", "calls"]),
        ("ＯＲＤＥＲ line", ["order_lines"]),
        ("详单", ["calls"]),
        ("用户通话", ["calls"]),
        ("VIP用户", ["用户"]),
        ("基站", ["calls"]),
        ("invoicing", ["orders"]),
        ("cities copied tax used", ["order_lines"]),
        ("boxes duty", ["calls"]),
        ("50%", ["order_lines"]),
        ("orders 基站 nothing", []),
        (" ", []),
    ],
)
def test_search(tarn, words, found):
    tarn(
        "sql",
        "-c",
        """
        CREATE TABLE orders (id INT);
        CREATE TABLE order_lines (id INT) COMMENT 'Half (50%) are returns; city, copy, taxes, use';
        CREATE TABLE calls (cell STRING COMMENT '基站编号 box duties', order_id INT) COMMENT '用户的通话详单';
        CREATE TABLE 用户 (id INT) COMMENT '通讯录'; HARVEST;
        ALTER ASSET orders SET (description = 'What was invoiced'); ALTER ASSET 用户 SET (tags = 'vip')""",
    )
    rows = tarn.query(f"SELECT name FROM tarn_search({literal(words)})")["name"].to_pylist()
    assert rows == found


def test_stale_unused_and_unowned_assets_are_listed(server):
    server.sql("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 1 AS n; HARVEST")
    server.sql("ALTER ASSET a SET (stale_after = '1 second'); ALTER ASSET b SET (owner = 'ops'); PROFILE a")
    server.add_user("ann", "SELECT ON b")
    for user in ("ann", "ann", "admin"):
        server.sql("FROM b", user=user)
    server.fails("FROM a", user="ann")
    time.sleep(1)
    assert server.sql("HARVEST; SELECT reads, readers FROM tarn_assets() ORDER BY name") == [[0, 0], [3, 2]]
    for only in ("stale", "unused", "unowned"):
        assert names(get(server, "/v1/assets", only=only)) == ["default.a"]


def test_a_user_is_shown_only_what_they_may_see(server):
    server.sql("""CREATE TABLE hidden (n INT); CREATE TABLE t (n INT, salary INT COMMENT 'wages');
        INSERT INTO t VALUES (1, 2);
        CREATE TABLE copy AS FROM t; HARVEST; ALTER TABLE t ADD COLUMN bonus INT; HARVEST WITH PROFILES""")
    server.add_user("ann", "SELECT (n) ON t")
    assert [(it["asset"], it["column_count"], it["bytes"]) for it in get(server, "/v1/assets", "ann")] == [
        ("default.t", 1, None)
    ]
    assert [it["column_name"] for it in get(server, "/v1/assets/default.t", "ann")["columns"]] == ["n"]
    assert server.http("GET", "/v1/assets/default.hidden", user="ann").status_code == 404
    for words in ("hidden", "salary", "wages", "bonus"):
        assert get(server, "/v1/search", "ann", q=words) == [] != get(server, "/v1/search", q=words)
    assert events(server, "ann") == [("default.t", "added", None), ("default.t", "profiled", None)]
    assert get(server, "/v1/assets/default.t/lineage", "ann") == [] != get(server, "/v1/assets/default.t/lineage")
    for statement in ("HARVEST", "SHOW SOURCES", "ALTER ASSET t SET (owner = 'me')", "FROM tarn_files('t')"):
        server.fails(statement, user="ann")
    server.sql("CREATE TENANT acme")
    server.add_user("bo", options="ADMIN TENANT acme")
    assert names(get(server, "/v1/assets", "bo")) == []
    assert server.sql("CREATE TABLE his (n INT); HARVEST; SELECT name FROM tarn_assets()", user="bo") == [["his"]]


def test_an_ingestions_lag_and_failure_are_kept(tarn):
    (tarn.folder / "in").mkdir()
    (tarn.folder / "in/a.csv").write_text("id\n1\n")
    status = "SELECT table_name, lag_ms >= 0 AS timed, failure FROM tarn_ingestions()"
    tarn("ingest", "t", "--from", "in", "--once", "--key", "id")
    assert tarn.query(status).to_pylist() == [{"table_name": "t", "timed": True, "failure": None}]
    (tarn.folder / "in/b.csv").write_text("id\none\n")
    tarn.fails("ingest", "t", "--from", "in", "--once")
    assert tarn.query(status)["failure"].to_pylist() == ["invalid"]
