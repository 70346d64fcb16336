"""A real worker behind --http, as Prometheus and an orchestrator see it."""

import json
import re
import signal
import subprocess
import sys
from urllib.parse import urlencode

import yaml

from tests.deploy.files import DEPLOY, grafana_queries, image_command, read
from tests.kafka.broker import free_ports
from tests.kafka.rig import Process, wait_until
from tests.web.samples import get


def start(rig, name, *command):
    rig.processes.append(Process(command, rig.folder / f"{name}.log"))
    return rig.processes[-1]


def url_of(worker):
    worker.await_words("the dashboard is at")
    return re.search(r"http://[\d.:]+", worker.log.read_text())[0]


def start_prometheus(rig, target):
    """With the config of deploy/, but quicker. Returns a function that runs a query."""
    config = read("prometheus/prometheus.yml")
    config["global"]["scrape_interval"], config["rule_files"] = "500ms", [str(DEPLOY / "prometheus/rules.yml")]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [target]
    (file := rig.folder / "prometheus.yml").write_text(yaml.dump(config))
    address = f"127.0.0.1:{free_ports(1)[0]}"
    flags = [f"--config.file={file}", f"--web.listen-address={address}", f"--storage.tsdb.path={rig.folder / 'data'}"]
    start(rig, "prometheus", "prometheus", *flags).await_words("ready to receive")

    def query(expression):
        expression = expression.replace("$topic", rig.topic).replace("$__rate_interval", "1m")
        answer = get(f"http://{address}/api/v1/query?{urlencode({'query': expression})}")
        assert answer.status == 200, answer.text
        return json.loads(answer.text)["data"]["result"]

    return query


def test_the_compose_stack_without_containers(rig, monkeypatch):
    services, token = read("compose.yaml")["services"], "correct-horse-battery"
    ours = {"STREAM_OD_BROKERS": rig.brokers, "STREAM_OD_TOPIC": rig.topic, "STREAM_OD_WEB_TOKEN": token}
    for name, value in (services["worker"]["environment"] | ours).items():
        monkeypatch.setenv(name, value)
    program, port = [sys.executable, "-m", "stream_od"], free_ports(1)[0]
    feed = start(rig, "feed", *program, *services["feed"]["command"], "--topic", rig.topic, "--rate", "3000")
    query = start_prometheus(rig, f"127.0.0.1:{port}")
    feed.await_words("Feeding")
    worker = start(rig, "worker", *program, *image_command(), "--http", str(port))
    url = url_of(worker)

    wait_until(lambda: query('sum(stream_od_alerts_total{status="open"}) > 0'))
    without_rules = [expression for expression in grafana_queries() if "suppressions" not in expression]
    wait_until(lambda: all(map(query, without_rules)), 20)
    lint = subprocess.run(["promtool", "check", "metrics"], input=get(f"{url}/metrics").text, text=True)
    assert lint.returncode == 0

    feed.stop()
    wait_until(
        lambda: query(f"stream_od_records_total == {len(rig.messages())} and on () sum(stream_od_lag_records) == 0")
    )
    assert get(f"{url}/state.json").status == 401
    state = json.loads(get(f"{url}/state.json", Authorization=f"Bearer {token}").text)
    assert {alert["id"] for alert in state["recent_alerts"]} <= {alert["id"] for alert in rig.alerts()}
    assert state["totals"]["alerts"] == len(rig.alerts())
    assert sum(partition["key_count"] for partition in state["partitions"]) == 6

    worker.stop()
    lines = list(map(json.loads, worker.log.read_text().splitlines()))
    assert all(line.keys() == {"time", "level", "logger", "message"} for line in lines)
    assert "scored" in lines[-1]["message"] and not worker.said(token)


def test_the_probes_show_a_restore_and_a_stall(rig):
    rig.create(2)
    rig.settings["web.stall_seconds"] = 1.5
    worker = rig.start("--http", "0", faults=["stall-in-restore"])
    url = url_of(worker)
    worker.await_words("stalled")
    wait_until(lambda: get(f"{url}/readyz") == (503, "restoring\n"))
    assert get(f"{url}/healthz").status == 200
    worker.send_signal(signal.SIGUSR1)
    wait_until(lambda: get(f"{url}/readyz").status == 200)
    worker.stop()

    rig.kafka["transaction_timeout_seconds"] = 30
    rig.feed(1000)
    worker = rig.start("--http", "0", faults=["stall-before-sending"])
    url = url_of(worker)
    worker.await_words("stalled")
    wait_until(lambda: get(f"{url}/healthz") == (503, "stalled\n"))
    worker.send_signal(signal.SIGUSR1)
    wait_until(lambda: get(f"{url}/healthz").status == 200)


def test_the_last_error_is_json_too(rig):
    [line] = rig.run("--log-format", "json", code=1).err.splitlines()
    assert json.loads(line)["level"] == "error"
    assert "does not exist" in json.loads(line)["message"]
