"""`run` on real Kafka: records a CPU second beside a hand-written loop, latency, idle cost and memory over time.

Each case takes a `share`, by which its records and its seconds are multiplied.
"""

import json
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from confluent_kafka import Consumer, Message, Producer
from river import anomaly, preprocessing

from benchmarks.cores import on_one_core
from benchmarks.peers import as_records
from benchmarks.speed import numbers
from benchmarks.streams import print_header, print_row
from tests.kafka.broker import broker
from tests.kafka.rig import LIBRARIES, Process, Rig, wait_until
from tests.servers import RegistryStandIn, avro_record

BACKLOG = 1_000_000
TRICKLE_RATE, TRICKLE_SECONDS = 1000, 10
WARM_UP = 3000
TICK_SECONDS = 0.002
RATIO_GOALS = {"json": 8, "fast-json": 15, "fast-scores": 10}
"""The fewest times as fast as the loop by hand."""
TRICKLE_GOALS = {"64-partitions": 0.1, "fast-64-partitions": 0.1}
"""The largest share of a core."""
P99_GOAL_MS = 100

Encode = Callable[[dict[str, float]], bytes]


class Rates(NamedTuple):
    backlog: float
    """Records a CPU second."""
    trickle: float | None = None
    """The share of a core."""


class Figure(NamedTuple):
    measure: str
    result: str
    goal: str = "-"


Figures = Iterator[Figure]
Result = TypeVar("Result")
Case = Callable[[Rig, float], Result]


def as_json(record: dict[str, float]) -> bytes:
    return json.dumps(record).encode()


class Feed:
    """Records of 10 numbers. Every `spike_every`-th has one far out, and the `keys` take turns."""

    def __init__(self, rig: Rig, encode: Encode = as_json, spike_every: int = 1000, keys: int = 0) -> None:
        matrix = numbers(100_000).round(4)
        spiked = np.arange(spike_every - 1, len(matrix), spike_every)
        matrix[spiked, spiked // spike_every % 10] += 50
        values = cycle(list(map(encode, as_records(matrix))))
        names = cycle([f"key-{number}" for number in range(keys)] or [None])
        self._topic, self._messages = rig.topic, zip(values, names, cycle(range(rig.partitions)))
        self._producer = Producer({"bootstrap.servers": rig.brokers, "queue.buffering.max.messages": 0})
        self.waits: list[float] = []
        """The seconds until the broker had a record, for one record of each tick of the last `stream`."""

    def send(self, count: int) -> None:
        self._produce(count)
        self._producer.flush()

    def stream(self, rate: int, seconds: float) -> None:
        began, sent, self.waits = time.monotonic(), 0, []
        while (elapsed := time.monotonic() - began) < seconds:
            if due := int(elapsed * rate) - sent:
                self._produce(1, lambda _, message: self.waits.append(message.latency()))
                self._produce(due - 1)
            sent += due
            self._producer.poll(0)
            time.sleep(TICK_SECONDS)
        self._producer.flush()

    def _produce(self, count: int, on_delivery: Callable[[object, Message], None] | None = None) -> None:
        for value, key, partition in islice(self._messages, count):
            self._producer.produce(self._topic, value, key, partition, on_delivery)


def cpu_seconds(workers: Sequence[Process]) -> float:
    stats = [Path(f"/proc/{worker.pid}/stat").read_text().rpartition(")")[2].split() for worker in workers]
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def share_of_core(workers: Sequence[Process], meanwhile: Callable[[], object]) -> float:
    began, before = time.monotonic(), cpu_seconds(workers)
    meanwhile()
    return (cpu_seconds(workers) - before) / (time.monotonic() - began)


def megabytes(worker: Process) -> float:
    return int(Path(f"/proc/{worker.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def warmed_up(rig: Rig, feed: Feed, workers: list[Process], records: int = 0) -> list[Process]:
    """The workers, once their start-up is behind them."""
    wait_until(lambda: all(worker.said("]: ") for worker in workers))
    feed.send(records or WARM_UP * rig.partitions)
    rig.await_caught_up(seconds=300)
    return workers


def pinned_worker(rig: Rig, number: int) -> Process:
    with on_one_core(number):
        return rig.start()


def throughput(
    rig: Rig,
    share: float,
    size: int = BACKLOG,
    partitions: int = 1,
    workers: int = 1,
    keys: int = 0,
    encode: Encode = as_json,
) -> Rates:
    """On a backlog, and then on a trickle. The workers are frozen while the backlog is written."""
    rig.kafka |= {"session_timeout_seconds": 60, "transaction_timeout_seconds": 60}
    rig.create(partitions)
    feed = Feed(rig, encode, keys=keys)
    running = warmed_up(rig, feed, [pinned_worker(rig, number) for number in range(workers)])
    for worker in running:
        worker.send_signal(signal.SIGSTOP)
    feed.send(size := round(share * size))
    before = cpu_seconds(running)
    for worker in running:
        worker.send_signal(signal.SIGCONT)
    rig.await_caught_up(seconds=300)
    rate = size / max(cpu_seconds(running) - before, 0.01)
    feed.stream(TRICKLE_RATE, 2 * share)  # a snapshot of the backlog may still be under way
    return Rates(rate, share_of_core(running, lambda: feed.stream(TRICKLE_RATE, share * TRICKLE_SECONDS)))


def with_scores(rig: Rig, share: float) -> Rates:
    rig.settings["scores_topic"] = f"{rig.topic}.scores"
    return throughput(rig, share, BACKLOG // 4)


def from_avro(rig: Rig, share: float) -> Rates:
    with RegistryStandIn() as registry:
        rig.settings["registry.url"] = registry.url
        schema = avro_record(**{f"f{j}": "double" for j in range(10)})
        return throughput(rig, share, BACKLOG // 2, encode=registry.serializer(schema))


def storm(rig: Rig, share: float) -> Rates:
    """Every record breaks a hard limit, and publishes an alert of its own."""
    rig.settings |= {"fold": False, "rules": [{"field": "f0", "max": -100}]}
    return throughput(rig, share, BACKLOG // 20)


def by_hand(rig: Rig, share: float) -> Rates:
    """What a user of confluent-kafka and river would write. It saves no state, and may lose or double alerts."""
    rig.create()
    size = round(share * BACKLOG / 10)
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

    with on_one_core(), rig.reading_from() as consumer:
        score(consumer, WARM_UP)
        before = time.process_time()
        score(consumer, size)
        spent = time.process_time() - before
    return Rates(size / spent)


def latency(rig: Rig, share: float, rate: int = 10_000, seconds: int = 60, partitions: int = 1) -> Figures:
    """From a record's timestamp, which its producer sets, until a reader of committed messages has its alert."""
    rig.settings["fold"] = False
    rig.create(partitions)
    feed, delays = Feed(rig, spike_every=499), []
    workers = warmed_up(rig, feed, [rig.start()])
    with rig.reading_from(".alerts", "latest") as alerts, ThreadPoolExecutor() as pool:
        wait_until(lambda: alerts.poll(0.5) or alerts.assignment())
        feed.stream(rate, 2)
        while alerts.poll(0.5):
            pass
        streaming = pool.submit(share_of_core, workers, lambda: feed.stream(rate, share * seconds))
        while (message := alerts.poll(0.5)) or not streaming.done():
            if message:
                delays.append(time.time() - datetime.fromisoformat(json.loads(message.value())["time"]).timestamp())
    median, p99, longest = 1000 * np.quantile(delays, [0.5, 0.99, 1])
    told = f"Median {median:,.0f} ms, p99 {p99:,.0f} ms, longest {longest:,.0f} ms"
    yield Figure(f"Latency of {len(delays):,} alerts", told, f"p99 under {P99_GOAL_MS} ms")
    yield Figure("The producer's own wait for the broker", f"p99 {1000 * np.quantile(feed.waits, 0.99):,.0f} ms")
    yield Figure(f"Share of a core at {rate:,} records a second", f"{streaming.result():.1%}")


def idle(rig: Rig, share: float, seconds: int = 20) -> Figures:
    rig.create()
    workers = warmed_up(rig, Feed(rig), [rig.start()])
    yield Figure("Share of a core with no input", f"{share_of_core(workers, lambda: time.sleep(share * seconds)):.1%}")


def soak(rig: Rig, share: float, rate: int = 2000, steps: int = 10, snapshots: int = 30) -> None:
    """A backlog first gives the keys their models, so that any growth afterwards is a leak.

    The group has a worker of each library.
    """
    seconds = share * 1800
    rig.kafka["snapshot_seconds"] = seconds / snapshots
    rig.create(partitions=4)
    feed, workers = Feed(rig, keys=1000), {}
    for rig.library in LIBRARIES:
        workers[rig.library] = rig.start()
    warmed_up(rig, feed, [*workers.values()], records=round(share * 2 * BACKLOG))
    print_header("Up to minute", *(f"{kind} resident MB on {name}" for name in workers for kind in ("Median", "Most")))
    with ThreadPoolExecutor() as pool:
        for step in range(1, steps + 1):
            streaming, samples = pool.submit(feed.stream, rate, seconds / steps), []
            while not wait([streaming], timeout=0.1).done:
                samples.append([megabytes(worker) for worker in workers.values()])
            streaming.result()
            resident = np.quantile(samples, [0.5, 1], axis=0).T.flat
            print_row(f"{step * seconds / steps / 60:.3g}", *(f"{size:,.0f}" for size in resident))
    rig.await_caught_up()


def on_either_library(cases: dict[str, Case[Result]]) -> dict[str, Case[Result]]:
    def on_confluent(case: Case[Result], rig: Rig, share: float) -> Result:
        rig.library = "confluent-kafka"
        return case(rig, share)

    both: dict[str, Case[Result]] = {}
    for name, case in cases.items():
        both |= {name: case, f"fast-{name}": partial(on_confluent, case)}
    return both


RATES = {"by-hand": by_hand} | on_either_library(
    {
        "json": throughput,
        "avro": from_avro,
        "scores": with_scores,
        "storm": storm,
        "1000-keys": partial(throughput, size=2 * BACKLOG, keys=1000),
        "million-keys": partial(throughput, size=2 * BACKLOG, keys=1_000_000),
        "64-partitions": partial(throughput, partitions=64),
        "2-partitions": partial(throughput, partitions=2),
        "2-workers": partial(throughput, partitions=2, workers=2),
    }
)
FIGURES = on_either_library(
    {"latency": latency, "64-latency": partial(latency, rate=TRICKLE_RATE, seconds=120, partitions=64), "idle": idle}
)
CASES = [*RATES, *FIGURES, "soak"]


@contextmanager
def default_rig(address: str) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as folder, closing(Rig(address, Path(folder))) as rig:
        rig.settings, rig.kafka = {"from": "earliest"}, {}
        yield rig
        rig.shows_logs = False  # all went well


def print_rates(address: str, names: Sequence[str], share: float) -> None:
    """The ratios need `by-hand` to come first."""
    trickle = f"Share of a core at {TRICKLE_RATE:,} records a second"
    print_header("Part", "Records a CPU second", "Times `by-hand`", "Goal", trickle, "Goal", "Load average")
    measured: dict[str, Rates] = {}
    for name in names:
        with default_rig(address) as rig:
            rates = measured[name] = RATES[name](rig, share)
        ratio = rates.backlog / measured["by-hand"].backlog if "by-hand" in measured else None
        cells = [(rates.backlog, ",.0f"), (ratio, ".1f"), (RATIO_GOALS.get(name), "d")]
        cells += [(rates.trickle, ".1%"), (TRICKLE_GOALS.get(name), ".0%"), (os.getloadavg()[0], ".1f")]
        print_row(f"`{name}`", *("-" if value is None else format(value, form) for value, form in cells))


def print_figures(address: str, names: Sequence[str], share: float) -> None:
    print_header("Part", "Measure", "Result", "Goal", "Load average")
    for name in names:
        with default_rig(address) as rig:
            for figure in FIGURES[name](rig, share):
                print_row(f"`{name}`", *figure, f"{os.getloadavg()[0]:.1f}")


def run_cases(names: Sequence[str], share: float) -> None:
    """Print the tables of docs/sizing.md, as far as the named cases fill them."""
    with broker() as address:
        for cases, print_table in (RATES, print_rates), (FIGURES, print_figures):
            if chosen := [name for name in cases if name in names]:
                print_table(address, chosen, share)
        if "soak" in names:
            with default_rig(address) as rig:
                soak(rig, share)
