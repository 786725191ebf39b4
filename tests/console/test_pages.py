"""Each page's main task, in Chromium."""

import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from support.served import FOREVER, PASSWORD
from support.servers import wait_for
from support.sharing import Recipient

MARKUP = "<img src=x onerror=alert(1)>'\"&amp;"
SHOP = """
    CREATE TABLE orders (id BIGINT PRIMARY KEY, phone STRING COMMENT '手机号', fee INT) COMMENT '销售订单'
        TBLPROPERTIES ('tarn.services' = 'none');
    INSERT INTO orders SELECT range, '1990000000' || range, range * 10 FROM range(5);
    UPDATE orders SET fee = 7 WHERE id = 0;
    CREATE MATERIALIZED VIEW total AS SELECT sum(fee) AS fee FROM orders; HARVEST"""


def run(console, sql):
    editor = console.page.get_by_role("textbox", name="SQL")
    editor.fill(sql)
    editor.press("Control+Enter")


def test_signing_in_and_out_and_the_readers_preferences(console, server):
    page = console.page
    console.open("views", password="wrong")
    expect(page.get_by_role("alert")).to_contain_text("the password is wrong")
    console.open("views")
    console.shows("No materialized views yet")
    assert PASSWORD not in page.evaluate("JSON.stringify(localStorage)")
    console.button("Dark theme").click()
    console.button("中文").click()
    page.reload()
    console.shows("还没有物化视图")
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 21, 24)")
    console.button("退出登录").click()
    console.shows("登录数据湖")
    assert server.sql("FROM tarn_tokens()") == []


def test_the_overview_shows_lag_and_failures_and_outlasts_an_outage(console, server, tarn):
    console.open()
    console.shows("All is well")
    (tarn.folder / "in").mkdir()
    (tarn.folder / "in/a.csv").write_text("id\n1\n")
    tarn("ingest", "fed", "--from", "in", "--once")
    (tarn.folder / "in/broken.sql").write_text("SELECT error('no luck')")
    tarn.fails("run", "in")
    console.page.reload()
    console.shows("Needs attention")
    expect(console.row("default.fed").first).to_contain_text(re.compile(r"\d (ms|sec)"))
    console.row("no luck").get_by_role("link").click()
    console.shows("Log of broken")
    server.http_port = int(server.url.rsplit(":", 1)[1])
    server.kill()
    console.go("views")
    console.shows("The server cannot be reached.")
    server.start()
    console.shows("No materialized views yet")


def test_search_by_keyboard_leads_to_a_tables_page(console, server):
    server.sql(SHOP)
    page = console.page
    console.open("catalog")
    expect(console.row("default.")).to_have_count(2)
    page.keyboard.press("/")
    page.keyboard.insert_text("订单")
    expect(console.row("default.")).to_have_count(1)
    assert "q=%E8%AE%A2%E5%8D%95" in page.url
    page.keyboard.press("Enter")
    console.shows("looks like phone")
    console.button("Accept").click()
    wait_for(lambda: server.sql("SELECT tag FROM tarn_tags()") == [["phone"]])
    console.button("Profile").click()
    console.shows("7 … 40")
    console.ask("Describe", owner="sales team")
    console.shows("sales team")
    for tab, text in [
        ("Sample", "19900000004"),
        ("Timeline", "deltacommit"),
        ("History", "profiled"),
        ("Quality", "No checks"),
        ("Files", "Logs: 1"),
    ]:
        page.locator(".tabs").get_by_role("link", name=tab).click()
        console.shows(text)
    expect(page.get_by_role("img", name="File sizes")).to_be_visible()
    console.button("Compact").click()
    console.shows("Logs: 0")
    console.go("catalog?only=unowned")
    expect(console.row("default.")).to_have_text([re.compile("total")])
    console.go("catalog?tab=sources")
    console.button("Harvest").click()
    expect(page.locator(".toasts")).to_contain_text("lake: found 2")


def test_the_editor_completes_runs_draws_and_cancels(console, server):
    server.sql(SHOP)
    page = console.page
    with page.expect_response(lambda reply: "tarn_asset_columns" in (reply.request.post_data or "")):
        console.open("sql?q=DROP+TABLE+orders")
    editor = page.get_by_role("textbox", name="SQL")
    expect(editor).to_have_text("DROP TABLE orders")
    editor.fill("")
    editor.press_sequentially("SELECT * FROM orders WHERE orders.ph", delay=10)
    expect(page.get_by_role("option", name="phone")).to_be_visible()
    run(console, "SELECT id, 9007199254740993 AS big, 0.10::DECIMAL(3, 2) AS cents, fee FROM orders ORDER BY id")
    expect(page.locator(".grid tbody tr").nth(1)).to_have_text("1090071992547409930.107")
    console.button("Bars").click()
    expect(page.get_by_role("img", name="Chart")).to_be_visible()
    console.button("Rows").click()

    run(console, "FROM range(20000)")
    console.shows("Rows: 10,000+")
    page.locator(".grid").evaluate("grid => grid.scrollTop = grid.scrollHeight")
    expect(page.get_by_role("cell", name="9999", exact=True)).to_be_in_viewport()
    with page.expect_download() as download:
        console.button("Download CSV").click()
    assert download.value.path().read_text().count("\n") == 20_001
    run(console, "INSERT INTO orders SELECT max(id) + 1, '', 0 FROM orders; SELECT 'once'")
    console.shows("Rows: 1")
    console.button("Download CSV").click()
    expect(page.locator(".toasts .bad")).to_be_visible()
    assert server.sql("SELECT count(*) FROM orders") == [[6]]

    run(console, "SELECT nothing")
    expect(page.get_by_role("alert")).to_contain_text("nothing")
    run(console, FOREVER)
    server.wait_until_running(1)
    console.button("Cancel").click()
    console.shows("Cancelled.")
    server.wait_until_running(0)


def test_a_file_is_uploaded(console, server):
    def upload(text):
        file = {"name": "城市 2026.csv", "mimeType": "text/csv", "buffer": text.encode("gbk")}
        console.page.get_by_label("File", exact=True).set_input_files(file)
        console.button("Load").click()

    console.open("upload")
    console.page.get_by_label("Key columns").fill("id")
    upload("id,city\n1,北京市朝阳区\n2,上海市浦东新区\n")
    console.shows("Inserted2")
    upload("id,city\n3,a\nfour,b\n")
    expect(console.page.get_by_role("alert")).to_contain_text("line 3")
    assert server.sql('FROM "城市_2026" ORDER BY id') == [[1, "北京市朝阳区"], [2, "上海市浦东新区"]]


def test_lineage_and_views(console, server):
    server.sql(f"{SHOP}; DELETE FROM orders WHERE id = 1")
    console.open("lineage")
    expect(console.page.locator(".graph svg > path")).to_have_count(1)
    console.page.get_by_role("link", name="total default").click()
    console.page.get_by_label("Column", exact=True).select_option("fee")
    expect(console.page.locator(".node")).to_have_text(["feedefault.orders", "feedefault.total"])
    console.go("views")
    expect(console.row("total")).to_contain_text("stale")
    console.button("Refresh").click()
    expect(console.row("total")).to_contain_text("current")
    assert server.sql("FROM total") == [[97]]


def test_a_pipeline_is_run_and_its_log_read(console, tarn):
    (tarn.folder / "nightly").mkdir()
    for name, text in {"a": "SELECT 1 AS n", "b": "SELECT n, error('no luck') AS e FROM a", "c": "FROM b"}.items():
        (tarn.folder / f"nightly/{name}.sql").write_text(text)
    tarn("run", "nightly", "--deploy")
    console.open("pipelines")
    console.page.get_by_role("link", name="nightly").click()
    console.shows("No runs yet")
    console.button("Run now").click()
    expect(console.page.locator(".graph svg > path")).to_have_count(2)
    expect(console.page.locator("pre.code")).to_contain_text("no luck")
    console.page.locator(".node.good").click()
    expect(console.page.locator("pre.code")).to_contain_text("inserted 1")


def test_an_endpoint_is_published_and_tried(console, server):
    server.sql(SHOP)
    console.open("endpoints")
    console.ask("New endpoint", name="fee", parameters="id INT", query="SELECT fee FROM orders WHERE id = $id")
    console.page.get_by_role("link", name="fee", exact=True).click()
    console.page.get_by_label("id", exact=True).fill("3")
    console.button("Send").click()
    console.shows('"fee": 30')
    console.button("Send").click()
    console.shows("from the cache")
    console.shows("Requests2")


def test_a_table_is_shared_and_withdrawn(console, server):
    server.sql(SHOP)
    console.open("shares")
    console.ask("New share", name="s")
    console.ask("Add a table", table="orders")
    console.ask("New recipient", name="partner")
    with console.page.expect_download() as download:
        console.button("Download").click()
    partner = Recipient(server, json.loads(download.value.path().read_text())["bearerToken"])
    console.page.keyboard.press("Escape")
    expect(console.row("partner")).to_be_visible()
    console.ask("Grant", to="partner")
    assert len(partner.rows("orders")) == 5
    console.button("Remove partner").click()
    wait_for(lambda: partner.query("orders").status_code == 404)


def test_a_user_is_made_and_sees_only_their_part(console, server):
    server.sql(SHOP)
    console.open("access")
    console.ask("New user", name="ann", password=PASSWORD)
    console.go("access?tab=grants")
    for table in ("orders", "total"):
        console.ask("New grant", to="ann", table=table)
    console.ask("Revoke", console.row("default.total"))
    server.fails("FROM total", user="ann")
    console.go("access?tab=audit&outcome=denied")
    expect(console.row("ann")).to_contain_text("FROM total")
    console.button("Sign out").click()
    console.open("catalog", "ann")
    expect(console.row("default.")).to_have_text([re.compile("orders")])
    expect(console.page.get_by_role("link", name="Shares")).to_have_count(0)
    console.go("shares")
    console.shows("ann is not an administrator")


def test_markup_and_formulas_stay_text(console, server):
    name, text = '"' + MARKUP.replace('"', '""') + '"', "'" + MARKUP.replace("'", "''") + "'"
    server.sql(f"""CREATE TABLE {name} (v STRING COMMENT {text}) COMMENT {text};
        INSERT INTO {name} VALUES ({text}), ('=1+1');
        CREATE MATERIALIZED VIEW copy AS SELECT v, {text} AS w FROM {name}; HARVEST WITH PROFILES; CREATE USER {name};
        CREATE ENDPOINT e COMMENT {text} AS SELECT 1; CREATE SHARE s COMMENT {text};
        GRANT SELECT ON {name} TO {name}""")
    page = console.page
    console.open("catalog")
    console.row("onerror").get_by_role("link").click()
    console.ask("Describe", owner=MARKUP, description=MARKUP)
    assert server.sql("SELECT owner FROM tarn_assets() WHERE owner IS NOT NULL") == [[MARKUP]]
    page.locator(".tabs").get_by_role("link", name="Sample").click()
    expect(page.get_by_role("cell", name=MARKUP, exact=True)).to_be_visible()
    for route in (
        "catalog?q=onerror",
        "lineage",
        "views",
        "endpoints",
        "shares",
        "access",
        "access?tab=grants",
        "access?tab=audit",
        "asset/%3Cimg%20src=x%3E",
    ):
        console.go("nowhere")
        console.shows("There is no such page.")
        console.go(route)
        console.shows("<img src=x")
        expect(page.locator("main img")).to_have_count(0)
    console.go("sql")
    run(console, f'SELECT v AS "=cmd()" FROM {name} ORDER BY v DESC')
    with page.expect_download() as download:
        console.button("Download CSV").click()
    assert download.value.path().read_text("utf-8-sig").splitlines()[:2] == ['"\'=cmd()"', '"\'=1+1"']


@pytest.fixture
def demo(tarn):
    scratch, log = tarn.folder / "scratch", tarn.folder / "demo.log"
    scratch.mkdir()
    ports = [part for door in ("http", "pg", "flight") for part in (f"--{door}-port", "0")]
    with log.open("w") as output:
        process = subprocess.Popen(
            [tarn.binary, "demo", "--serve", *ports],
            stdout=output,
            stderr=output,
            env=tarn.env | {"TMPDIR": str(scratch)},
        )
    try:
        yield wait_for(
            lambda: re.search(r"only now: (\w+).*The console is at (\S+)", log.read_text(), re.DOTALL), log.read_text
        ).groups()
    finally:
        process.terminate()
        status = process.wait(60)
    assert (status, "error" in log.read_text(), list(scratch.iterdir())) == (0, False, []), log.read_text()


def test_the_demo_lake_keeps_changing(browser, demo):
    password, url = demo
    with browser.new_context(locale="zh-CN") as context:
        page = context.new_page()
        page.goto(f"{url}#/asset/network.calls?tab=timeline")
        page.get_by_label("用户").fill("admin")
        page.get_by_label("密码").fill(password)
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="查询当时的数据").nth(2)).to_be_visible()
