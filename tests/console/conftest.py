import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.served import PASSWORD, Served

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
QUIET += ["--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    program = os.environ.get("TARN_CHROMIUM") or next(found, None)
    if not program:
        pytest.skip("there is no Chromium")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=QUIET) as running:
        yield running


class Console:
    """A page that fails its test if a script does, a dialog of the browser's opens, or a request leaves the server."""

    def __init__(self, page, server):
        self.page, self.server, self.faults = page, server, []
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda it: it.url.startswith((server.url, "blob:", "data:")) or self.faults.append(it.url))
        page.on("console", lambda it: "Content Security Policy" in it.text and self.faults.append(it.text))

    def open(self, route="", user="admin", password=PASSWORD):
        self.page.goto(f"{self.server.url}/#/{route}")
        self.page.get_by_label("User").fill(user)
        self.page.get_by_label("Password").fill(password)
        self.page.keyboard.press("Enter")

    def go(self, route):
        self.page.evaluate("route => location.hash = route", f"#/{route}")

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def row(self, text):
        return self.page.get_by_role("row").filter(has_text=text)

    def ask(self, name, within=None, /, **fields):
        """Opens a dialog, fills it in and sends it."""
        self.button(name, within).click()
        dialog = self.page.get_by_role("dialog")
        for field, value in fields.items():
            control = dialog.locator(f"[name={field}]")
            (control.select_option if control.evaluate("it => it.tagName") == "SELECT" else control.fill)(value)
        dialog.locator("footer button").last.click()
        expect(self.page.locator("dialog form")).to_have_count(0)

    def shows(self, text):
        expect(self.page.locator("main")).to_contain_text(text)


@pytest.fixture
def server(tarn):
    with Served(tarn) as running:
        yield running


@pytest.fixture
def console(browser, server):
    with browser.new_context(locale="en-US", viewport={"width": 1280, "height": 800}) as context:
        opened = Console(context.new_page(), server)
        yield opened
        assert opened.faults == []
