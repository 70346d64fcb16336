"""Partitions that are decoded together learn and say what they would if each were decoded alone."""

import json
import random

import pytest

from stream_od.config.access import RegistrySettings
from stream_od.config.settings import Settings
from stream_od.engine import Engine
from stream_od.kafka.client.types import Record
from stream_od.kafka.decoding import Decoder

DECODE = Decoder(RegistrySettings(), "topic")


def record(chance, partition, offset, is_alike):
    """Unless they are alike, each partition has a field of its own, and only some have keys and timestamps."""
    reading = {"heat": chance.gauss(50, 2) + 100 * (offset % 400 == 399), "count": chance.randrange(9)}
    if not is_alike:
        reading |= {f"own{partition}": {"flow": chance.random()}, "mode": chance.choice(["a", "b", None, 1])}
        reading["count"] = str(reading["count"]) if partition == 2 else reading["count"]
    key, stamp = (f"pump-{offset % 2}".encode(), 1000 * offset) if partition or is_alike else (None, -1)
    return Record(partition, offset, stamp, key, json.dumps(reading).encode())


@pytest.mark.parametrize("is_alike", [True, False])
def test_decoding_together_changes_nothing(is_alike):
    chance, settings, offsets, alerts = random.Random(0), Settings(), [0, 0, 0, 0], 0
    engines = [(Engine(settings), Engine(settings)) for _ in offsets]
    for _ in range(60):
        runs = {}
        for number, start in enumerate(offsets):
            offsets[number] += chance.randint(1, 40) if number < 3 else 100
            runs[number] = [record(chance, number, offset, is_alike) for offset in range(start, offsets[number])]
        together = DECODE.together(runs, settings)
        assert set(together) == {0, 1, 2}
        for number, decoded in together.items():
            [alone] = DECODE(runs[number], settings)
            found, expected = engines[number][0].process(decoded.batch), engines[number][1].process(alone.batch)
            assert (found.scores.tolist(), found.alerts) == (expected.scores.tolist(), expected.alerts)
            alerts += len(found.alerts)
    assert alerts
    assert all(ours.model.names == theirs.model.names for ours, theirs in engines)


@pytest.mark.parametrize("value", [b"{broken", None])
def test_a_message_that_is_no_record_leaves_each_partition_to_itself(value):
    runs = {0: [Record(0, 0, 0, None, b'{"a": 1}')], 1: [Record(1, 0, 0, None, value)]}
    assert DECODE.together(runs, Settings()) == {}
