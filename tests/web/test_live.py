import base64
import json
import time
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from stream_od.config.loader import load_config
from stream_od.config.settings import Rule, Settings
from stream_od.config.web import WebSettings
from stream_od.engine import Engine
from stream_od.errors import StreamOdError
from stream_od.kafka.worker.status import Progress, WorkerStatus
from stream_od.records.batch import Batch
from stream_od.web.live.guard import Guard, parse_address
from stream_od.web.live.server import serving
from tests.web.reading import card, tile
from tests.web.samples import FIELD, HIDDEN, KEY, MARKUP, ROLES, get, readings

TOKEN = "correct-horse-battery"


def score(monitor, **settings):
    """Partition 2 scores the sample, while partition 3 is restored."""
    engine = Engine(
        Settings(key="pump", time="at", fields=ROLES, mask_secret="black pepper", **settings), "sensors", 2, 4
    )
    monitor.note_status(WorkerStatus("joining", 4, {2: engine}))
    records = readings()
    alerts = engine.process(Batch.from_records(records, np.arange(len(records)))).alerts
    monitor.note_commit(alerts, {"scored": len(records), "rejected": 7})
    monitor.note_status(
        WorkerStatus("restoring", 4, {2: engine, 3: None}, lambda _: Progress(1234, time.time() - 30, 9), [0.2])
    )
    return engine, alerts


def samples(monitor):
    families = text_string_to_metric_families(monitor.metrics.render().decode())
    return {
        (sample.name.removeprefix("stream_od_"), *(value for name, value in sample.labels.items() if name != "topic")):
        sample.value for family in families for sample in family.samples
    }  # fmt: skip


def test_the_page_follows_the_worker_and_names_stay_text(monitor, serve, servers, visit):
    page = visit(serve(token=TOKEN), http_credentials={"username": "anyone", "password": TOKEN})
    expect(page.locator("#state")).to_contain_text("Starting")
    score(monitor)
    expect(page.locator("#state")).to_have_text("Covers partitions 2, 3 of 4Restoring")
    expect(tile(page, "Lag")).to_have_text("Lag≥ 1,234records, and not known for 1 partition")
    expect(tile(page, "Warm-up")).to_contain_text("1 of 2 partitions")
    expect(card(page, "Noisiest keys").locator("td.name", has_text=KEY)).to_have_text(KEY)
    expect(page.locator("summary", has_text=f"{KEY}: {FIELD}").filter(has_text="75.5")).to_contain_text("recovered")

    still_open = page.locator("details", has_text="5000")
    expect(still_open.locator("summary .pill").last).to_have_text("open")
    still_open.locator("summary").click()
    expect(still_open.locator("od-chart")).to_be_visible()
    expect(still_open.locator("td.name").first).to_have_text(FIELD)
    expect(page.locator("img")).to_have_count(0)

    servers.close()
    expect(page.locator(".banner")).to_contain_text("does not answer", timeout=10_000)
    expect(still_open.locator("td.name").first).to_have_text(FIELD)


def test_the_page_is_light_or_dark_as_the_system_is(serve, visit):
    page = visit(serve(), color_scheme="light")
    expect(page.locator("header")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("header")).to_have_css("background-color", "rgb(23, 27, 36)")


def test_hidden_values_reach_nobody_and_no_value_reaches_a_probe(monitor, serve):
    url = serve()
    score(monitor)
    everything = urlencode([("open", view.id) for view in monitor.incidents.views()])
    state = get(f"{url}state.json?{everything}").text
    assert '"values":[' in state
    assert "pin has an unusual value" in state
    assert [value for value in HIDDEN if value in state] == []
    unguarded = "".join(get(url + path).text for path in ("metrics", "healthz", "readyz"))
    assert MARKUP not in unguarded and "plain" not in unguarded


def test_a_token_guards_the_values_and_nothing_else(serve):
    url = serve(token=TOKEN)
    basic = base64.b64encode(f"me:{TOKEN}".encode()).decode()
    for path in ("", "state.json"):
        for wrong in ("", "Bearer", f"Bearer {TOKEN[:-1]}", "Basic !", "Basic é", "Bearer é", TOKEN):
            assert get(url + path, Authorization=wrong).status == 401
        for right in (f"Bearer {TOKEN}", f"Basic {basic}"):
            assert get(url + path, Authorization=right).status == 200
    assert get(url + "metrics").status == get(url + "healthz").status == 200


def test_the_dashboard_answers_only_to_names_that_it_knows(serve):
    url = serve(hosts=("Alerts.example",))
    for host in ("localhost:80", "127.0.0.1", "[::1]:8080", "alerts.EXAMPLE:443"):
        assert get(url + "state.json", Host=host).status == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example", "other.example@localhost", ""):
        assert get(url + "state.json", Host=host).status == 403
    assert get(url + "metrics", Host="other.example").status == 200


def test_beyond_loopback_there_is_no_dashboard_without_a_token():
    assert Guard(WebSettings(), "0.0.0.0", "0.0.0.0").refusal("localhost", "")[0] == 403
    assert Guard(WebSettings(token=TOKEN), "0.0.0.0", "0.0.0.0").refusal("localhost", f"Bearer {TOKEN}") is None


def test_the_token_comes_from_a_file_and_a_short_one_is_refused_unseen(tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    config = load_config(None, {"STREAM_OD_WEB_TOKEN_FILE": str(tmp_path / "token")}, {})
    assert config.web.token == TOKEN and TOKEN not in repr(config)
    with pytest.raises(StreamOdError, match="16") as refusal:
        load_config(None, {"STREAM_OD_WEB_TOKEN": "hunter2"}, {})
    assert "hunter2" not in str(refusal.value)


def test_it_is_read_only(serve):
    url = serve()
    assert get(url, "POST").status == 501
    assert get(url, "HEAD") == (200, "")
    assert get(url + "page.css").status == 404


def test_addresses(serve, monitor):
    assert parse_address("8080") == parse_address(":8080") == ("127.0.0.1", 8080)
    assert parse_address("[::1]:80") == ("::1", 80)
    for wrong in ("localhost", "localhost:99999", "http://localhost:80", "::1", ""):
        with pytest.raises(StreamOdError, match="must be PORT or HOST:PORT"):
            parse_address(wrong)
    taken = serve().removeprefix("http://").rstrip("/")
    with pytest.raises(StreamOdError, match="already in use"), serving(taken, WebSettings(), monitor):
        pass


def test_probes(monitor, serve):
    url = serve(stall_seconds=1)

    def probes():
        return get(url + "healthz").status, get(url + "readyz").status

    time.sleep(1.1)
    assert probes() == (200, 503), "compiling is no stall"
    for phase, readiness in {"joining": 503, "restoring": 503, "disconnected": 503, "scoring": 200}.items():
        monitor.note_status(WorkerStatus(phase))
        assert probes() == (200, readiness)
    time.sleep(1.1)
    assert probes() == (503, 503)
    assert json.loads(get(url + "state.json").text)["problems"][0]["title"] == "Stalled"
    monitor.note_status(WorkerStatus("scoring"))
    assert probes() == (200, 200)


def test_metrics_agree_with_the_engine(monitor):
    engine, alerts = score(monitor, rules=(Rule(name='no "pins"', field="pin", mute=True),))
    found = samples(monitor)
    assert (found["records_total",], found["rejections_total",]) == (3000, 7)
    assert found["flagged_records_total",] == engine.counts["flagged"] > 0
    assert found["alerts_total", "outlier", "open"] == sum(alert.status == "open" for alert in alerts)
    assert found["alerts_total", "stuck", "open"] == 0
    assert found["suppressions_total", 'no "pins"'] == 1
    assert (found["lag_records", "2"], found["keys", "2"], found["open_incidents", "2"]) == (
        1234,
        2,
        len(engine.open_incidents()),
    )
    assert found["model_memory_bytes", "2"] == engine.memory_bytes
    assert 30 <= found["snapshot_age_seconds", "2"] < 60
    assert (found["latency_seconds_bucket", "0.1"], found["latency_seconds_bucket", "0.25"]) == (0, 1)
    assert ("lag_records", "3") not in found


def test_counters_neither_fall_nor_leap_when_a_partition_leaves_and_comes_back(monitor):
    engine, _ = score(monitor)
    flagged = samples(monitor)["flagged_records_total",]
    monitor.note_status(WorkerStatus("scoring", 4))
    assert ("keys", "2") not in samples(monitor)
    monitor.note_status(WorkerStatus("scoring", 4, {2: Engine.restore(engine.save(), engine.settings)}))
    monitor.note_status(WorkerStatus("joining"))
    assert samples(monitor)["flagged_records_total",] == flagged > 0
