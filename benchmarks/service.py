"""`run` on real Kafka: records a CPU second beside a hand-written loop, latency, idle cost and memory over time.

Run `python -m benchmarks.service [CASE...]` in a checkout, on Linux. It starts the test broker.
"""

import argparse
import json
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from confluent_kafka import Consumer, Producer
from river import anomaly, preprocessing

from benchmarks.peers import as_records
from benchmarks.speed import numbers
from benchmarks.streams import print_header, print_row
from stream_od.engine.engine import compile_kernels
from tests.kafka.broker import broker
from tests.kafka.rig import Process, Rig, wait_until
from tests.servers import RegistryStandIn, avro_record

BACKLOG = 600_000
WARM_UP = 3000
TICK_SECONDS = 0.002

Encode = Callable[[dict[str, float]], bytes]
Figures = Iterator[tuple[str, str]]


def as_json(record: dict[str, float]) -> bytes:
    return json.dumps(record).encode()


class Feed:
    """Records of 10 numbers. Every `spike_every`-th has one far out, and the `keys` take turns."""

    def __init__(self, rig: Rig, encode: Encode = as_json, spike_every: int = 20_000, keys: int = 0) -> None:
        matrix = numbers(100_000).round(4)
        spiked = np.arange(spike_every - 1, len(matrix), spike_every)
        matrix[spiked, spiked // spike_every % 10] += 50
        values = cycle(list(map(encode, as_records(matrix))))
        names = cycle([f"key-{number}" for number in range(keys)] or [None])
        self._topic, self._messages = rig.topic, zip(values, names, cycle(range(rig.partitions)))
        self._producer = Producer({"bootstrap.servers": rig.brokers, "queue.buffering.max.messages": 0})

    def send(self, count: int) -> None:
        self._produce(count)
        self._producer.flush()

    def stream(self, rate: int, seconds: float) -> None:
        began, sent = time.monotonic(), 0
        while (elapsed := time.monotonic() - began) < seconds:
            self._produce(due := int(elapsed * rate) - sent)
            sent += due
            self._producer.poll(0)
            time.sleep(TICK_SECONDS)
        self._producer.flush()

    def _produce(self, count: int) -> None:
        for value, key, partition in islice(self._messages, count):
            self._producer.produce(self._topic, value, key, partition)


def cpu_seconds(workers: Sequence[Process]) -> float:
    stats = [Path(f"/proc/{worker.pid}/stat").read_text().rpartition(")")[2].split() for worker in workers]
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def megabytes(worker: Process) -> float:
    return int(Path(f"/proc/{worker.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def warmed_up(rig: Rig, feed: Feed, count: int = 1) -> list[Process]:
    """Workers whose start-up is behind them."""
    workers = [rig.start() for _ in range(count)]
    wait_until(lambda: all(worker.said("]: ") for worker in workers))
    feed.send(WARM_UP * rig.partitions)
    rig.await_caught_up()
    return workers


@contextmanager
def reading(rig: Rig, suffix: str = "", start: str = "earliest") -> Iterator[Consumer]:
    """It sees only committed messages, which is this client's default."""
    with closing(Consumer({"bootstrap.servers": rig.brokers, "group.id": rig.topic, "auto.offset.reset": start})) as it:
        it.subscribe([rig.topic + suffix])
        yield it


def backlog(rig: Rig, partitions: int = 1, workers: int = 1, encode: Encode = as_json, size: int = BACKLOG) -> Figures:
    """The workers are frozen while the backlog is written, so that only their work on it is counted."""
    rig.kafka |= {"session_timeout_seconds": 60, "transaction_timeout_seconds": 60}
    rig.create(partitions)
    feed = Feed(rig, encode)
    running = warmed_up(rig, feed, workers)
    for worker in running:
        worker.send_signal(signal.SIGSTOP)
    feed.send(size)
    before = cpu_seconds(running)
    for worker in running:
        worker.send_signal(signal.SIGCONT)
    rig.await_caught_up(seconds=300)
    yield "records a CPU second", f"{size / (cpu_seconds(running) - before):,.0f}"


def with_scores(rig: Rig) -> Figures:
    rig.settings["scores_topic"] = f"{rig.topic}.scores"
    yield from backlog(rig, size=BACKLOG // 3)


def from_avro(rig: Rig) -> Figures:
    with RegistryStandIn() as registry:
        rig.settings["registry.url"] = registry.url
        schema = avro_record(**{f"f{j}": "double" for j in range(10)})
        yield from backlog(rig, encode=registry.serializer(schema), size=BACKLOG // 3)


def by_hand(rig: Rig, size: int = BACKLOG // 10) -> Figures:
    """What a user of confluent-kafka and river would write. It saves no state, and may lose or double alerts."""
    rig.create()
    Feed(rig).send(WARM_UP + size)
    scaler, trees = preprocessing.MinMaxScaler(), anomaly.QuantileFilter(anomaly.HalfSpaceTrees(seed=0), q=0.9999)
    model, producer = scaler | trees, Producer({"bootstrap.servers": rig.brokers})

    def score(consumer: Consumer, count: int) -> None:
        while count:
            for message in consumer.consume(min(count, 1000), 1):
                record = json.loads(message.value())
                if trees.classify(score := model.score_one(record)):
                    producer.produce(f"{rig.topic}.alerts", json.dumps({"score": score, "record": record}))
                model.learn_one(record)
                count -= 1
        producer.flush()

    with reading(rig) as consumer:
        score(consumer, WARM_UP)
        before = time.process_time()
        score(consumer, size)
        yield "records a CPU second", f"{size / (time.process_time() - before):,.0f}"


def latency(rig: Rig, rate: int = 10_000, seconds: int = 30) -> Figures:
    """From a record's timestamp, which its producer sets, until a reader of committed messages has its alert."""
    rig.settings["fold"] = False
    rig.create()
    feed, delays = Feed(rig, spike_every=499), []
    workers = warmed_up(rig, feed)
    with reading(rig, ".alerts", "latest") as alerts, ThreadPoolExecutor() as pool:
        wait_until(lambda: alerts.poll(0.5) or alerts.assignment())
        feed.stream(rate, 2)
        while alerts.poll(0.5):
            pass
        before, streaming = cpu_seconds(workers), pool.submit(feed.stream, rate, seconds)
        while (message := alerts.poll(0.5)) or not streaming.done():
            if message:
                delays.append(time.time() - datetime.fromisoformat(json.loads(message.value())["time"]).timestamp())
    quantiles = ", ".join(f"{delay * 1000:.0f}" for delay in np.quantile(delays, [0.5, 0.99, 1]))
    yield f"median, p99 and longest of {len(delays)} alerts, in ms", quantiles
    yield f"share of a core at {rate:,} records a second", f"{(cpu_seconds(workers) - before) / seconds:.0%}"


def idle(rig: Rig, seconds: int = 15) -> Figures:
    rig.create()
    workers = warmed_up(rig, Feed(rig))
    before = cpu_seconds(workers)
    time.sleep(seconds)
    yield "share of a core", f"{(cpu_seconds(workers) - before) / seconds:.1%}"


def soak(rig: Rig, rate: int = 2000, minutes: int = 30, step: int = 3) -> Figures:
    rig.create(partitions=4)
    feed = Feed(rig, keys=1000)
    [worker] = warmed_up(rig, feed)
    for minute in range(step, minutes + 1, step):
        feed.stream(rate, 60 * step)
        yield f"resident MB after {minute} minutes", f"{megabytes(worker):.1f}"
    rig.await_caught_up()


CASES: dict[str, Callable[[Rig], Figures]] = {
    "by-hand": by_hand,
    "json": backlog,
    "avro": from_avro,
    "scores": with_scores,
    "64-partitions": partial(backlog, partitions=64),
    "2-partitions": partial(backlog, partitions=2),
    "2-workers": partial(backlog, partitions=2, workers=2),
    "latency": latency,
    "idle": idle,
    "soak": soak,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; by default, all but soak")
    names = parser.parse_args().cases or [name for name in CASES if name != "soak"]
    if unknown := set(names) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    compile_kernels()
    print_header("Case", "Measure", "Result", "Load average")
    with broker() as address, tempfile.TemporaryDirectory() as folder:
        for name in names:
            with closing(Rig(address, Path(folder))) as rig:
                rig.settings, rig.kafka = {"from": "earliest"}, {}
                for figure in CASES[name](rig):
                    print_row(name, *figure, f"{os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
