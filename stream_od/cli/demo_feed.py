"""`stream-od demo-feed`: the demo's plant as a Kafka topic."""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count, islice
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Context, Option

from stream_od.cli import kafka_options, options
from stream_od.console.signals import stop_on_signal
from stream_od.console.terminal import say

if TYPE_CHECKING:
    from stream_od.kafka.client.types import Message

_PARTITIONS = 2
_SENDS_PER_SECOND = 10


def demo_feed(
    context: Context,
    brokers: kafka_options.Brokers = None,
    # Never from a variable or the config, which may name a topic of real data.
    topic: Annotated[str, Option(metavar="T", help="The topic to fill. It is made if missing.")] = "stream-od-demo",
    rate: Annotated[int, Option(min=10, max=100_000, metavar="N", help="About so many records a second.")] = 300,
    config_file: options.ConfigFile = None,
) -> None:
    """Produce the demo's plant, faults included, to a Kafka topic until stopped."""
    from stream_od.kafka.admin.topics import LARGEST_MESSAGE, await_partitions
    from stream_od.kafka.client.publisher import Publisher
    from stream_od.kafka.client.types import TopicPlan
    from stream_od.kafka.job import Job

    clients = Job.of(options.config_from(context)).clients
    clients.check_reachable()
    with clients.admin() as admin:
        if not admin.describe_topic(topic):
            admin.create_topic(topic, TopicPlan(_PARTITIONS))
    await_partitions(clients, topic)
    with closing(Publisher(clients, LARGEST_MESSAGE)) as publisher, stop_on_signal() as stop:
        where = f"--brokers {brokers} --topic {topic}" if brokers else f"--topic {topic}"
        say(f"Feeding '{topic}'. Score it with `stream-od run {where} --time time --from earliest`.")
        messages = _readings(topic)
        while not stop.wait(-time.monotonic() % (1 / _SENDS_PER_SECOND)):  # until the next tick
            publisher.send(list(islice(messages, rate // _SENDS_PER_SECOND)))


def _readings(topic: str) -> Iterator["Message"]:
    import numpy as np

    from stream_od.demo.simulation import plant
    from stream_od.kafka.client.types import Message

    for lap in count():
        for reading in plant(np.random.default_rng(lap), lap).table.to_pylist():
            yield Message(topic, msgspec.json.encode(reading), reading["pump"].encode())
