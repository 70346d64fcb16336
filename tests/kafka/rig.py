"""A topic of its own for each test, the means to run workers on it, and the output that they should give."""

import io
import json
import random
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

import confluent_kafka
import msgspec
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError

from stream_od.backtest.verdicts import Schedule
from stream_od.cli import main
from stream_od.config.loader import load_config
from stream_od.engine import Engine
from stream_od.formats.messages import decode_messages
from stream_od.kafka.checkpoint.snapshots import read_catalogue
from stream_od.kafka.client.kafka_python.backend import KafkaPython
from stream_od.kafka.client.reader import Reader
from stream_od.kafka.job import Job

ROOT = Path(__file__).parents[2]
LIBRARIES = ["kafka-python", "confluent-kafka"]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting after {seconds} s"
        time.sleep(0.1)
    return result


@dataclass
class Finished:
    code: int
    out: str
    err: str


class Process(subprocess.Popen):
    def __init__(self, command, log):
        self.log = log
        with log.open("w") as file:
            super().__init__(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=file)

    def said(self, words):
        return words in self.log.read_text()

    def await_words(self, words):
        wait_until(lambda: self.said(words) or self.poll() is not None)
        assert self.said(words)

    def stop(self):
        self.terminate()
        assert self.wait(40) == 0
        assert not self.said("Traceback")

    def crash(self):
        assert self.poll() is None, "the worker had ended by itself"
        self.kill()
        self.wait()


class Rig:
    shows_logs = True
    library = LIBRARIES[0]

    def __init__(self, brokers, folder):
        self.brokers, self.folder, self.topic = brokers, folder, f"test-{uuid.uuid4().hex[:8]}"
        self.settings = {"from": "earliest", "time": "at", "false_alerts_per_day": 1e9}
        self.settings["scores_topic"] = f"{self.topic}.scores"
        self.kafka = {"session_timeout_seconds": 3, "transaction_timeout_seconds": 4}
        self.partitions, self.processes = 0, []
        self.random = random.Random(0)
        self.clocks = Counter()
        self.producer = KafkaProducer(bootstrap_servers=brokers, linger_ms=5, metrics_enabled=False)

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
            if self.shows_logs:
                print(f"--- {process.log.name}\n{process.log.read_text()}", file=sys.stderr)
        self.producer.close(timeout=5)
        with suppress(KafkaError), self.admin() as admin:
            ours = [topic for topic in admin.list_topics() if topic.startswith(self.topic)]
            admin.delete_topics(ours, raise_errors=False)

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.brokers)

    def create(self, partitions=1, suffix="", replicas=1, **configs):
        configs = {name.replace("_", "."): str(value) for name, value in configs.items()}
        plan = {"num_partitions": partitions, "replication_factor": replicas, "configs": configs}
        with self.admin() as admin:
            admin.create_topics({self.topic + suffix: plan}, wait_for_metadata=True)
        if not suffix:
            self.partitions = partitions

    # Input

    def reading(self, partition):
        """A key and value from one of the partition's pumps. One in a hundred has a spike."""
        pump = f"pump-{partition}-{self.random.randrange(3)}"
        values = {name: round(self.random.gauss(50, 2), 3) for name in ("temp", "flow", "load")}
        if self.random.random() < 0.01:
            values[self.random.choice(list(values))] += self.random.choice([-1, 1]) * self.random.uniform(20, 200)
        self.clocks[partition] += 30  # time must pass quickly for incidents to end, and new ones to open
        values["at"] = 1_700_000_000 + self.clocks[partition]
        return pump.encode(), json.dumps({"pump": pump, **values}).encode()

    def feed(self, count, producer=None):
        """`count` records for each partition."""
        producer = producer or self.producer
        for _ in range(count):
            for partition in range(self.partitions):
                key, value = self.reading(partition)
                producer.send(self.topic, value, key, partition=partition)
        producer.flush()

    def send(self, *values, key=None, partition=0):
        sent = [self.producer.send(self.topic, value, key, partition=partition) for value in values]
        return [future.get(30).offset for future in sent]

    @contextmanager
    def under_load(self, pause=0.05):
        """After each pause, 20 records for each partition and one message that is no record."""
        done = threading.Event()

        def produce():
            while not done.wait(pause):
                self.producer.send(self.topic, b"{broken", partition=self.random.randrange(self.partitions))
                self.feed(20)

        thread = threading.Thread(target=produce)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    # Workers

    def config_file(self):
        tables = {"brokers": self.brokers, "topic": self.topic} | self.settings
        lines = [f"{name} = {json.dumps(value, separators=(', ', ' = '))}" for name, value in tables.items()]
        # With a limit of its own, a worker does not warn of that of a container in which the tests run.
        kafka = {"library": self.library, "worker_memory_mb": 10**9} | self.kafka
        lines += [f"kafka.{name} = {json.dumps(value)}" for name, value in kafka.items() if value is not None]
        path = self.folder / f"{uuid.uuid4().hex}.toml"
        path.write_text("\n".join(lines))
        return path

    @property
    def job(self):
        return Job.of(load_config(self.config_file(), {}, {}))

    @property
    def kafka_python(self):
        """Makes clients with the product's options, whichever library the workers have."""
        return KafkaPython(self.brokers, self.job.config.kafka)

    def start(self, *options, faults=()):
        """A worker in a process of its own. `faults` are named in faults.py."""
        program = ["tests.kafka.faults", ",".join(faults)] if faults else ["stream_od"]
        command = [sys.executable, "-m", *program, "run", "--config", self.config_file(), *options]
        self.processes.append(Process(command, self.folder / f"worker-{len(self.processes)}.log"))
        return self.processes[-1]

    def command(self, *arguments):
        """Run a command in this process, which saves starting Python and loading the kernels."""
        out, err = io.TextIOWrapper(io.BytesIO()), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            try:
                name, *options = map(str, arguments)
                main([name, "--config", str(self.config_file()), *options])
            except SystemExit as end:
                code = end.code
        print(err.getvalue())
        return Finished(code, out.buffer.getvalue().decode(), err.getvalue())

    def run(self, *options, code=0):
        finished = self.command("run", "--until-caught-up", *options)
        assert finished.code == code
        return finished

    def run_and_crash(self):
        """Leaves the committed offsets ahead of the last snapshots."""
        worker = self.start()
        self.await_caught_up()
        worker.crash()

    # What Kafka holds

    def inputs(self):
        return [TopicPartition(self.topic, number) for number in range(self.partitions)]

    def committed(self):
        job = self.job
        with Reader(job.clients, job.group) as reader:
            return [committed.offset if (committed := reader.committed(where)) else -1 for where in self.inputs()]

    def await_caught_up(self, seconds=60):
        """Until the group has committed all that has been produced so far."""
        with Reader(self.job.clients) as reader:
            ends = reader.ends(self.inputs())
        wait_until(lambda: all(offset >= end for offset, end in zip(self.committed(), ends, strict=True)), seconds)

    def manifests(self, partition=0):
        job = self.job
        with Reader(job.clients) as reader:
            return [manifest for manifest in read_catalogue(job, reader) if manifest.partition == partition]

    def messages(self, suffix=""):
        """All committed messages of a topic, read without the product's help."""
        options = {"bootstrap_servers": self.brokers, "metrics_enabled": False, "retry_backoff_ms": 5}
        topic, found = self.topic + suffix, []
        with KafkaConsumer(**options) as consumer:
            ends = consumer.end_offsets([TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)])
        options |= {"isolation_level": "read_committed", "auto_offset_reset": "earliest", "max_poll_records": 50_000}
        with KafkaConsumer(**options, fetch_max_wait_ms=10) as consumer:
            consumer.assign(list(ends))
            while any(consumer.position(where) < end for where, end in ends.items()):
                found += [record for records in consumer.poll(20).values() for record in records]
        return sorted(found, key=lambda record: (record.partition, record.offset))

    @contextmanager
    def reading_from(self, suffix="", start="earliest"):
        """A consumer that sees only committed messages, which is its default."""
        options = {"bootstrap.servers": self.brokers, "group.id": self.topic, "auto.offset.reset": start}
        with closing(confluent_kafka.Consumer(options)) as consumer:
            consumer.subscribe([self.topic + suffix])
            yield consumer

    def published(self, suffix):
        """In the order of the input's partitions, and as published within each."""
        values = [json.loads(message.value) for message in self.messages(suffix)]
        return sorted(values, key=lambda value: value["source"]["partition"])

    def alerts(self, kind=None):
        return [alert for alert in self.published(".alerts") if kind in (None, alert["kind"])]

    def scores(self):
        return [(s["source"]["partition"], s["source"]["offset"], s["score"]) for s in self.published(".scores")]

    def rejected(self):
        return [(r["source"]["partition"], r["source"]["offset"]) for r in self.published(".rejected")]

    def unbroken_run(self, messages=None, engine=None, verdicts=()):
        """The alerts, scores and rejections of one engine for each partition whose batches end only at verdicts."""
        messages, alerts, scores, rejected = messages or self.messages(), [], [], []
        for number in range(self.partitions):
            ours = [message for message in messages if message.partition == number]
            decoded = decode_messages(
                *zip(*((m.value, m.offset, m.key, m.timestamp / 1000) for m in ours), strict=True)
            )
            own = engine or Engine(self.job.config.settings, self.topic, number, self.partitions)
            for batch in Schedule(verdicts).parts(own, decoded.batch, alerts.extend):
                outcome = own.process(batch)
                alerts += outcome.alerts
                scores += [(number, *row) for row in zip(batch.offsets.tolist(), outcome.scores, strict=True)]
            rejected += [(number, rejection.offset) for rejection in decoded.rejected]
        return json.loads(msgspec.json.encode(alerts)), scores, rejected

    def assert_exactly_once(self, verdicts=()):
        alerts, scores, rejected = self.unbroken_run(verdicts=verdicts)
        assert alerts, "the input should raise alerts"
        assert_same("alerts", self.alerts(), alerts)
        assert_same("scores", self.scores(), scores)
        assert_same("rejections", self.rejected(), rejected)


def assert_same(name, found, expected):
    if found != expected:
        found, expected = (Counter(json.dumps(item) for item in items) for items in (found, expected))
        extra, lost = found - expected, expected - found
        examples = [*list(extra)[:1], *list(lost)[:1]]
        raise AssertionError(f"{name} differ: {extra.total()} extra and {lost.total()} lost, such as {examples}")
