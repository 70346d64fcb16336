import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.cli.conftest import stream_od  # noqa: F401


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "the tests of the pages need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if that page logs an error, runs a planted script or asks anything of elsewhere."""
    trouble, contexts = [], []

    def open_page(url, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append("a script ran"), dialog.dismiss()))
        page.on("console", lambda line: "net::ERR_" in line.text or trouble.append(line.text))
        page.on("request", lambda asked: asked.url in (url, f"{url}state.json") or trouble.append(asked.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not trouble
