import shutil

import pytest


@pytest.fixture(scope="module")
def browser(unavailable):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or unavailable("chromium is not on the PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def visit(browser):
    """Open a report. Any console error, dialog or request for anything but the file fails the test."""
    page, faults = browser.new_page(offline=True, viewport={"width": 1366, "height": 768}), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)

    def visit(path, address=""):
        page.on(
            "request", lambda sent: sent.url.startswith((path.as_uri(), "data:", "blob:")) or faults.append(sent.url)
        )
        page.goto(path.as_uri() + address)
        return page

    yield visit
    page.close()
    assert faults == []
