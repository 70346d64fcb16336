"""kafka-python's transactions, whose messages go into its batches without a future each."""

from contextlib import closing

import pytest
from kafka import KafkaProducer

from stream_od.kafka.client.errors import KafkaError
from stream_od.kafka.client.publisher import Committer
from stream_od.kafka.client.types import Committed, Message
from stream_od.kafka.worker.member import Member
from tests.kafka.rig import wait_until

LIMIT = 40_000


def commit(rig, messages):
    rig.library = "kafka-python"
    with closing(Member(rig.job, 1)) as member, closing(Committer(rig.job.clients, LIMIT, rig.topic)) as committer:
        committer.begin_work()
        committer.commit(messages, {rig.job.input(0): Committed(5)}, wait_until(lambda: member.poll(0.3).membership))


def test_each_message_arrives_once_and_in_order(rig):
    rig.create()
    rig.create(2, ".a")
    rig.create(1, ".b")
    runs = [(".a", 0, 3000), (".b", 0, 1), (".a", 0, 2), (".a", 1, 700), (".b", None, 3), (".b", 0, 500)]
    places = [(rig.topic + suffix, partition) for suffix, partition, count in runs for _ in range(count)]
    messages = [
        Message(topic, b"%d" % n * (5000 if n == 999 else 9), b"key %d" % n if n % 3 else None, partition)
        for n, (topic, partition) in enumerate(places)
    ]

    commit(rig, messages)

    found = [(each.topic, each.partition, each.key, each.value) for each in rig.messages(".a") + rig.messages(".b")]
    sent = [(each.topic, each.partition or 0, each.key, each.value) for each in messages]
    assert found == sorted(sent, key=lambda message: message[:2])


@pytest.mark.parametrize("last", [b"small", b"x" * 5000], ids=["all fit alone", "one never fits"])
def test_nothing_is_committed_when_the_client_splits_a_batch(rig, last, monkeypatch):
    flush = KafkaProducer.flush

    def late_flush(producer, *timeout):
        """One that is already waiting when a batch is split raises an error of its own."""
        wait_until(lambda: not producer._accumulator.has_incomplete)
        flush(producer, *timeout)

    monkeypatch.setattr(KafkaProducer, "flush", late_flush)
    rig.create()
    rig.create(1, ".a", max_message_bytes=4000)

    with pytest.raises(KafkaError, match="too large"):
        commit(rig, [Message(f"{rig.topic}.a", value, None, 0) for value in [*[b"x" * 100] * 60, last]])

    assert rig.committed() == [-1]
