import json
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from stream_od.config.web import WebSettings
from stream_od.web.live.monitor import Monitor
from stream_od.web.live.server import serving
from tests.cli.conftest import stream_od  # noqa: F401
from tests.web.samples import ROLES


@pytest.fixture(scope="module")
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
        page.on("console", lambda line: "Failed to load resource" in line.text or trouble.append(line.text))
        own = url.partition("#")[0]
        page.on(
            "request", lambda asked: asked.url.partition("?")[0] in (own, f"{own}state.json") or trouble.append(asked)
        )
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not trouble


class Replay(NamedTuple):
    path: Path
    alerts: list[dict]
    scores: pd.DataFrame
    terminal: str

    @property
    def url(self):
        return self.path.as_uri()

    def story(self, **members):
        """The alerts of the strongest incident that has an alert with these members."""
        strongest = max((alert for alert in self.alerts if members.items() <= alert.items()), key=lambda a: a["score"])
        return [alert for alert in self.alerts if alert["incident"] == strongest["incident"]]


@pytest.fixture
def report(stream_od):  # noqa: F811
    def write(records, options="--key pump --time at", config=""):
        Path("in.jsonl").write_text("\n".join(each if isinstance(each, str) else json.dumps(each) for each in records))
        roles = "".join(f'fields.{name} = "{role}"\n' for name, role in ROLES.items())
        Path("roles.toml").write_text(f'mask_secret = "black pepper"\n{roles}')
        Path("own.toml").write_text(config)
        options += " --config own.toml" if config else ""
        done = stream_od(f"replay in.jsonl --report out.html --scores scores.csv {options}")
        assert done.code == 0
        return Replay(Path("out.html").resolve(), done.alerts, pd.read_csv("scores.csv"), done.stderr)

    return write


@pytest.fixture
def monitor():
    return Monitor("sensors")


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(monitor, servers):
    return lambda **settings: servers.enter_context(serving("0", WebSettings(**settings), monitor)) + "/"
