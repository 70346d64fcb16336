"""The guides are run as written: config files are saved, commands and Python are run, and what is shown must appear."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.mark.parametrize("page", ["docs/sensors.md", "docs/payments.md"])
def test_a_guide_gives_the_alerts_that_it_shows(stream_od, page):
    told, shown = "", 0
    for language, text in blocks(page):
        lines = text.splitlines()
        if language == "toml":
            Path(lines[0].removeprefix("# ")).write_text(text)
        for line in lines if language == "sh" else ():
            run = stream_od(line.removeprefix("stream-od "))
            assert run.code == 0, run.stderr
            told = "\n".join(alert["summary"] for alert in run.alerts)
        for line in lines if language == "text" else ():
            assert line in told
            shown += 1
    assert shown >= 4


def test_the_readme_shows_alerts_of_the_demo(stream_od):
    (shown,) = (text for language, text in blocks("README.md") if language == "text")
    assert set(shown.splitlines()) <= {alert["summary"] for alert in stream_od("demo").alerts}


def test_the_example_rules_are_accepted(stream_od, frame):
    Path("rules.toml").write_text(blocks("docs/rules.md")[0][1])
    assert stream_od("replay data.csv --config rules.toml").code == 0


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_samples_run(stream_od, page):
    (sample,) = (text for language, text in blocks(page) if language == "python")
    exec(sample, names := {})
    assert "Detector" in names


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
