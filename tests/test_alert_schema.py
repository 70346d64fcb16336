import json
from importlib.resources import files
from types import SimpleNamespace
from typing import get_args

import msgspec
import numpy as np
import pandas as pd
import pytest
from jsonschema import Draft202012Validator

from stream_od.alert import Alert, Kind, Reason, Resolution, Severity, Source, Status
from stream_od.config.settings import Rule, Settings
from stream_od.demo.simulation import payments, plant
from stream_od.engine import Engine
from stream_od.kafka.notices import gap_alert, idle_alert
from stream_od.kafka.rhythm import Rhythm
from stream_od.kafka.worker.outputs import Outputs
from stream_od.records.batch import Batch
from tests.alerts import alert

SCHEMA = json.loads(files("stream_od").joinpath("alert.schema.json").read_text())
VALIDATOR = Draft202012Validator(SCHEMA)


def real_alerts():
    for simulate in (plant, payments):
        simulation = simulate(np.random.default_rng(0))
        yield from Engine(simulation.settings).process(Batch.from_table(simulation.table)).alerts
    records = [{"key": number % 50, "card": "a", "level": number // 400} for number in range(800)]
    settings = Settings(
        key="key", fields={"card": "mask"}, mask_secret="black pepper", rules=(Rule(field="level", max=0.5),)
    )
    yield from Engine(settings).process(Batch.from_records([*records, {"key": 1, "card": "b"}], np.arange(801))).alerts
    rows, noise = np.arange(600), np.random.default_rng(0).normal(size=(2, 600))
    worn = pd.DataFrame({"wear": noise[0] + rows / 60, "lost": np.where(rows < 500, noise[1], np.nan)})
    yield from Engine(Settings()).process(Batch.from_table(worn)).alerts
    yield gap_alert("sensors", 0, range(5, 9))
    yield idle_alert(Source("sensors", 0, 9), Rhythm(), Rhythm(idle=True))
    yield idle_alert(Source("sensors", 0, 9), Rhythm(idle=True), Rhythm())


def test_real_alerts_fit_the_schema_and_read_back_as_they_were():
    alerts = list(real_alerts())
    assert {alert.kind for alert in alerts} == set(get_args(Kind))
    assert {alert.status for alert in alerts} == set(get_args(Status)) and any(alert.keys for alert in alerts)
    for published in map(msgspec.json.encode, alerts):
        VALIDATOR.validate(json.loads(published))
        assert json.loads(msgspec.json.encode(msgspec.json.decode(published, type=Alert))) == json.loads(published)


def test_a_shortened_alert_fits_too():
    outputs = Outputs(SimpleNamespace(alerts_topic="alerts"), SimpleNamespace(message_limit=2000))
    published = json.loads(outputs.alert(alert(record={"note": "x" * 5000})).value)
    assert published["truncated"]
    VALIDATOR.validate(published)


def test_the_schema_keeps_up_with_the_types():
    Draft202012Validator.check_schema(SCHEMA)
    members = SCHEMA["properties"]
    assert members.keys() == set(Alert.__struct_fields__)
    assert SCHEMA["$defs"]["reason"]["properties"].keys() == set(Reason.__struct_fields__)
    for name, words in {"status": Status, "kind": Kind, "severity": Severity, "resolution": Resolution}.items():
        assert members[name]["enum"] == list(get_args(words))


@pytest.mark.parametrize("change", [{"status": "resolved"}, {"resolution": "adopted"}, {"key": 7}, {"reasons": [{}]}])
def test_the_schema_refuses_what_is_no_alert(change):
    sound = json.loads(msgspec.json.encode(alert()))
    assert VALIDATOR.is_valid(sound) and not VALIDATOR.is_valid(sound | change)
