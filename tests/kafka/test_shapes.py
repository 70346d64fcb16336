"""Each shape and format of message, through a broker."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.formats.protos import Reading
from tests.formats.telemetry import as_json, as_protobuf, shop_requests
from tests.records.streams import gateway_messages, telegraf_messages
from tests.servers import RegistryStandIn, avro_record


@pytest.fixture(autouse=True)
def without_a_time_field(rig):
    del rig.settings["time"]


def send(rig, messages):
    rig.send(*(json.dumps(message).encode() for message in messages))


def opened_at(rig, offset):
    [alert] = [alert for alert in rig.alerts() if (alert["status"], alert["source"]["offset"]) == ("open", offset)]
    return alert


def test_split_messages_are_scored_exactly_once_across_a_crash(rig):
    rig.settings |= {"split": "readings", "key": "gateway+readings.name", "time": "time"}
    rig.create()
    messages = gateway_messages(1500, hot_at=1400)
    for message in messages[600:603]:  # more than one batch holds
        message["readings"] = [{"name": "load", "value": row % 97} for row in range(5000)]
    messages[700]["readings"] = []
    send(rig, messages[:1000])
    rig.send(b"{broken")
    rig.run_and_crash()
    send(rig, messages[1000:])
    assert "from the snapshot at 0" in rig.run().err

    alert = opened_at(rig, 1401)
    assert (alert["key"], alert["source"]["index"]) == ("g1/temp", 1)
    backtest = rig.command("replay", "--scores", rig.folder / "scores.csv")
    assert rig.alerts() == list(map(json.loads, backtest.out.splitlines()))
    rows = np.loadtxt(rig.folder / "scores.csv", delimiter=",", skiprows=1, usecols=(0, 3, 1)).tolist()
    published = [[s["source"]["offset"], s["source"]["index"], s["score"]] for s in rig.published(".scores")]
    assert published == rows and len(rows) == sum(len(message["readings"]) for message in messages)
    assert rig.rejected() == [(0, 1000)]


def test_readings_that_would_share_a_baseline_are_refused(rig):
    rig.settings["split"] = "readings"
    rig.create()
    send(rig, gateway_messages(300))
    for finished in (rig.command("check"), rig.run(code=1)):
        assert finished.code == 1 and "give --key readings.name," in finished.err


def test_messages_that_are_lists_with_a_time_in_two_fields(rig):
    def listed(message):
        at = datetime.fromtimestamp(message["time"], UTC)
        return [reading | {"day": f"{at:%d/%m/%Y}", "clock": f"{at:%H.%M}"} for reading in message["readings"]]

    rig.create()
    send(rig, map(listed, gateway_messages(1500, hot_at=1400)))
    options = ["--key", "name", "--time", "day+clock"]
    assert "--time-format '%d/%m/%Y %H.%M'" in rig.command("check", *options).err
    options += ["--time-format", "%d/%m/%Y %H.%M"]
    assert rig.command("check", *options).code == 0
    rig.run(*options)
    assert opened_at(rig, 1400)["time"] == "2026-01-05T23:20:00Z"


def test_telegrafs_batches_are_refused_until_they_are_split(rig):
    rig.create()
    send(rig, telegraf_messages(800, hot_at=700))
    for finished in (rig.command("check"), rig.run(code=1)):
        assert finished.code == 1 and "--split metrics" in finished.err
    assert rig.committed() == [-1] and 'split = "metrics"' in rig.command("init").out
    said = rig.run("--split", "metrics", "--key", "metrics.name", "--key", "metrics.tags.host").err
    assert opened_at(rig, 700)["key"] == "cpu/web1" and "not scored: metrics.timestamp (a time)" in said


@pytest.mark.parametrize("encode", [as_protobuf, as_json])
def test_opentelemetry(rig, encode):
    rig.create()
    rig.send(*map(encode, shop_requests(np.random.default_rng(0), 900, hot_at=800, rush_at=850)))
    for finished in (rig.command("check"), rig.run(code=1), rig.command("init")):
        assert 'format = "otlp"' in finished.err + finished.out
    rig.settings["format"] = "otlp"
    assert rig.command("check").code == 0
    assert "2,700 scored" in rig.run().err
    assert opened_at(rig, 800)["key"] == "heat{core=0,host.name=web1,scope=shop}"
    assert opened_at(rig, 850)["reasons"][0]["field"] == "total"


def test_protobuf_beside_a_union_of_avro_records_and_an_unknown_id(rig):
    rig.create()
    with RegistryStandIn() as registry:
        rig.settings["registry.url"] = registry.url
        protobuf = registry.protobuf_serializer(Reading)
        avro = registry.serializer([avro_record("Start", load="double"), avro_record("Stop", why="string")])
        loads = np.random.default_rng(0).normal(50, 1, 1000)
        loads[[800, 951]] = 0.0, 90.0  # Protobuf does not send a zero.
        rig.send(*(avro({"load": x}) if row % 2 else protobuf(Reading(load=x)) for row, x in enumerate(loads.tolist())))
        rig.send(b"\0\0\0\0\x63\0")
        rig.run()
    assert [opened_at(rig, offset)["reasons"][0]["value"] for offset in (800, 951)] == [0, 90]
    assert rig.rejected() == [(0, 1000)]


def test_the_log_says_so_when_what_comes_after_the_start_cannot_be_scored(rig):
    rig.create()
    worker = rig.start()
    worker.await_words("starting at offset 0")
    send(rig, ({"order_id": number} for number in range(1100)))
    worker.await_words("nothing can be scored: order_id (an id)")
    worker.stop()
    assert "nothing can be scored" in rig.run(code=1).err
