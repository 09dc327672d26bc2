import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a page with the network off. Any error, dialog or request fails the test."""
    pages, events = [], []

    def visit(path, *, phone=False):
        window = {"width": 390, "height": 800} if phone else {"width": 1400, "height": 1000}
        pages.append(page := browser.new_page(offline=True, viewport=window, has_touch=phone, is_mobile=phone))
        page.on("pageerror", events.append)
        page.on("dialog", events.append)
        page.on("console", lambda message: message.type == "error" and events.append(message.text))
        page.on("request", lambda call: call.url.startswith(("file:", "data:", "blob:")) or events.append(call))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-chosen]")
        return page

    yield visit
    for page in pages:
        page.close()
    assert events == []
