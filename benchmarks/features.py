"""`replay` with each feature, on an input and on one that is ten times as long.

A case writes so many records, and returns the arguments that replay them.
"""

import json
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from confluent_kafka import Producer
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from benchmarks.command import Arguments, print_replay, print_replay_header, run_python, write
from benchmarks.cores import on_one_core
from benchmarks.speed import rng, table
from tests.formats.protos import Reading
from tests.kafka.broker import broker
from tests.servers import RegistryStandIn

KEYS = 10
"""Few, so that each has a model of its own in the shorter input too."""
START = 1_800_000_000
KEY_AND_TIME = ("--key", "key", "--time", "time")
SECRET = "a secret for the benchmark alone"


class Workplace(ExitStack):
    """A folder, and servers that start when they are first needed."""

    @cached_property
    def folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    @cached_property
    def brokers(self) -> str:
        return self.enter_context(broker())

    @cached_property
    def registry(self) -> RegistryStandIn:
        return self.enter_context(RegistryStandIn())

    def file(self, name: str, content: bytes) -> Path:
        (path := self.folder / name).write_bytes(content)
        return path

    def lines(self, name: str, items: Iterator[object]) -> Path:
        return self.file(name, "\n".join(map(json.dumps, items)).encode())

    def parquet(self, frame: pd.DataFrame) -> Path:
        return write(self.folder / "records.parquet", frame)

    def config(self, text: str) -> Arguments:
        return "--config", self.file("config.toml", text.encode())


def sensors(records: int) -> pd.DataFrame:
    """One a second, with one outlier in a thousand, in each field in turn."""
    frame = table(records).round(4)
    for field in range(10):
        frame.iloc[1000 * field + 999 :: 10_001, field] += 50
    return frame.assign(key=np.arange(records) % KEYS, time=START + np.arange(records))


def plain(place: Workplace, records: int) -> Arguments:
    return place.parquet(sensors(records)), *KEY_AND_TIME


def with_report(place: Workplace, records: int) -> Arguments:
    return *plain(place, records), "--report", place.folder / "report.html"


def with_verdicts(place: Workplace, records: int) -> Arguments:
    """Each incident is called normal or a fault, in turn, just after it has opened."""
    arguments = plain(place, records)
    printed = run_python("-m", "stream_od", "replay", *arguments, output=subprocess.PIPE).stdout
    opened = (alert for alert in map(json.loads, printed.splitlines()) if alert["status"] == "open")
    verdicts = (
        {"incident": alert["incident"], "verdict": ("normal", "fault")[n % 2], "offset": alert["source"]["offset"] + 1}
        for n, alert in enumerate(opened)
    )
    return *arguments, "--verdicts", place.lines("verdicts.jsonl", verdicts)


def all_flagged(place: Workplace, records: int) -> Arguments:
    """By a hard limit, which is never learned."""
    return *plain(place, records), *place.config("rules = [{ field = 'f0', max = -100 }]")


def all_alerted(place: Workplace, records: int) -> Arguments:
    return *all_flagged(place, records), "--no-fold"


def payments(place: Workplace, records: int, roles: str = "", settings: str = "") -> Arguments:
    """Of 10,000 cards at 1,000 merchants. Each card has a device."""
    card = rng.integers(10_000, size=records)
    frame = pd.DataFrame({"key": card, "merchant": rng.zipf(1.3, records) % 1000, "device": card}).map("n{}".format)
    frame = frame.assign(time=START + np.arange(records), amount=rng.lognormal(3, 1, records).round(2))
    return place.parquet(frame), *KEY_AND_TIME, *place.config(f"{settings}\nfields = {{ {roles} }}")


def split(place: Workplace, records: int) -> Arguments:
    messages = (
        {
            "gateway": "g1",
            "time": START + row,
            "readings": [{"name": f"s{n}", "value": x} for n, x in enumerate(values)],
        }
        for row, values in enumerate(rng.normal(size=(records // KEYS, KEYS)).round(4).tolist())
    )
    path = place.lines("messages.jsonl", messages)
    return path, "--split", "readings", "--key", "gateway+readings.name", "--time", "time"


def exports(records: int) -> Iterator[MetricsData]:
    """One message, with new readings each time. It has a gauge with a point for each key."""

    def attributes(**named: str) -> list[dict[str, object]]:
        return [{"key": name, "value": {"string_value": text}} for name, text in named.items()]

    points = [{"attributes": attributes(cpu=f"cpu{n}", state="user")} for n in range(KEYS)]
    scope = {"scope": {"name": "host"}, "metrics": [{"name": "load", "unit": "1", "gauge": {"data_points": points}}]}
    resource = {"attributes": attributes(host="web1", service="shop", region="north")}
    message = MetricsData(resource_metrics=[{"resource": resource, "scope_metrics": [scope]}])
    points = list(message.resource_metrics[0].scope_metrics[0].metrics[0].gauge.data_points)
    for row, values in enumerate(rng.normal(size=(records // KEYS, KEYS)).tolist()):
        for point, value in zip(points, values, strict=True):
            point.time_unix_nano, point.as_double = (START + row) * 10**9, value
        yield message


def otlp_json(place: Workplace, records: int) -> Arguments:
    return place.lines("metrics.jsonl", map(MessageToDict, exports(records))), "--format", "otlp"


def otlp_protobuf(place: Workplace, records: int) -> Arguments:
    framed = (message.ByteSize().to_bytes(4) + message.SerializeToString() for message in exports(records))
    return place.file("metrics.pb", b"".join(framed)), "--format", "otlp"


def protobuf_topic(place: Workplace, records: int) -> Arguments:
    """Only a topic has a registry's frames, so this includes the Kafka client's work."""
    topic, serialize = f"features-{uuid.uuid4().hex[:8]}", place.registry.protobuf_serializer(Reading)
    frame = serialize(Reading())
    producer = Producer({"bootstrap.servers": place.brokers, "queue.buffering.max.messages": 0})
    for row, (load, temp, volts) in enumerate(rng.normal(size=(records, 3)).tolist()):
        reading = Reading(pump=f"p{row % KEYS}", load=load, mode="BUSY", bearing={"temp": temp}, volts=volts)
        producer.produce(topic, frame + reading.SerializeToString())
    producer.flush()
    config = place.config(f"registry.url = '{place.registry.url}'")
    return "--brokers", place.brokers, "--topic", topic, "--key", "pump", *config


_ENTITIES = "amount = 'amount', merchant = 'entity', device = 'entity'"
CASES: dict[str, tuple[Callable[[Workplace, int], Arguments], float]] = {
    "Sensors": (plain, 2),
    "Sensors, `--verdicts`": (with_verdicts, 2),
    "Sensors, `--report`": (with_report, 2),
    "Sensors, every record flagged": (all_flagged, 0.4),
    "The same, `--no-fold`": (all_alerted, 0.08),
    "Payments": (payments, 1),
    "Payments, two entities": (partial(payments, roles=_ENTITIES), 1),
    "Payments, key and device masked": (
        partial(payments, roles="key = 'mask', device = 'mask'", settings=f"mask_secret = '{SECRET}'"),
        1,
    ),
    "JSON Lines, `--split`": (split, 2),
    "OTLP as JSON": (otlp_json, 0.5),
    "OTLP as Protobuf": (otlp_protobuf, 0.5),
    "A Protobuf topic": (protobuf_topic, 0.5),
}
"""Each with a factor for its records, so that all take a few seconds."""


def measure(records: int) -> None:
    print_replay_header()
    with Workplace() as place:
        for title, (case, factor) in CASES.items():
            shorter = KEYS * round(factor * records / 10 / KEYS)
            for size in (shorter, 10 * shorter):
                arguments = case(place, size)
                with on_one_core():
                    print_replay(title, size, arguments)
