import json

import msgspec
import pytest

from stream_od.engine import Engine
from stream_od.formats.messages import decode_messages
from tests.servers import RegistryStandIn, avro_record

FIELDS = {"pump": "string", "temp": "double", "flow": "double", "load": "double", "at": "long"}


@pytest.fixture
def registry(rig):
    with RegistryStandIn() as registry:
        rig.settings["registry.url"] = registry.url
        yield registry


def test_an_outage_pauses_and_a_crash_replays_to_what_json_would_give(rig, registry):
    as_json = []

    def feed(serialize):
        for key, value in (rig.reading(0) for _ in range(600)):
            as_json.append(value)
            rig.producer.send(rig.topic, serialize(json.loads(value)), key)
        rig.producer.flush()

    rig.create()
    feed(registry.serializer(avro_record(**FIELDS)))
    worker = rig.start()
    rig.await_caught_up()

    evolved = registry.serializer(avro_record(**dict(reversed(FIELDS.items()))))
    evolved(json.loads(as_json[0]))  # registers it
    registry.is_down = True
    feed(evolved)
    worker.await_words("; pausing")
    assert worker.said("Schema Registry") and rig.committed() == [600]
    registry.is_down = False
    rig.await_caught_up()
    worker.crash()

    feed(registry.serializer({"title": "Reading", "type": "object"}, "JSON"))
    registry.script = [(503, {})] * 2  # one for the look at start-up, and one for the replay
    assert "from the snapshot at 0" in rig.run().err

    messages = rig.messages()
    keys, times = [message.key for message in messages], [message.timestamp / 1000 for message in messages]
    batch = decode_messages(as_json, range(1800), keys, times).batch
    expected = Engine(rig.job.config.settings, rig.topic, 0).process(batch)
    assert [score for *_, score in rig.scores()] == expected.scores.tolist()
    assert rig.alerts() == json.loads(msgspec.json.encode(expected.alerts)) != []
    assert rig.rejected() == []


def test_run_stops_at_refused_credentials_and_warns_of_a_misspelt_field(rig, registry):
    del rig.settings["time"]
    rig.create()
    rig.send(registry.serializer(avro_record(heat="double"))({"heat": 1.0}))
    registry.authorization = "Bearer t0k"
    assert "401 Unauthorized: check its credentials" in rig.run(code=1).err
    rig.settings |= {"registry.token": "t0k", "fields.haet": "mask", "mask_secret": "black pepper"}
    said = rig.run().err
    assert "1 scored, 0 alerts, 0 rejected" in said and "found no field 'haet'; did you mean 'heat'?" in said


def test_each_command_says_what_a_framed_topic_needs(rig, registry):
    rig.create()
    registry.register("proto", {"schemaType": "PROTOBUF", "schema": "AAAA"})
    rig.send(b"\0\0\0\0\1\0")
    for words in ("not valid Protobuf", "set registry.url"):
        for command in ("init", "check"):
            finished = rig.command(command)
            assert finished.code == 1 and words in finished.err
        rig.settings.pop("registry.url", None)
    rig.send(*[b"\0\0\0\0\1\0"] * 10)
    assert "set registry.url" in rig.run(code=1).err and rig.committed() == [-1]
