"""Runs `stream-od` with faults patched in: `python -m tests.kafka.faults NAME,NAME run ...`."""

import json
import os
import re
import signal
import sys
import threading
from contextlib import closing
from pathlib import Path

import confluent_kafka
from kafka import KafkaProducer
from msgspec.structs import replace

from stream_od.cli import main
from stream_od.config.loader import load_config
from stream_od.engine import Engine
from stream_od.kafka.checkpoint import recovery
from stream_od.kafka.checkpoint.partition import Partition
from stream_od.kafka.client.confluent import producer as confluent
from stream_od.kafka.client.confluent.generation import Generation, Proof
from stream_od.kafka.client.kafka_python import producer as kafka_python
from stream_od.kafka.client.publisher import Committer, Publisher
from stream_od.kafka.job import Job

WOKEN = threading.Event()
TRACE = "verdict "
ONLY_EARLIER, ONLY_LATER = 50.0625, 800.0625
"""Heats, give or take a few whole degrees, that only one of two releases takes for a fault."""


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def freeze():
    print("frozen", file=sys.stderr, flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)


def stall():
    """Heartbeats go on, and the caller does not, until SIGUSR1."""
    print("stalled", file=sys.stderr, flush=True)
    while not WOKEN.wait(0.05):
        pass


def once(owner, method, fault, when=lambda *_: True, after=False):
    original = getattr(owner, method)

    def patched(self, *arguments):
        if not when(*arguments):
            return original(self, *arguments)
        setattr(owner, method, original)
        result = original(self, *arguments) if after else None
        fault()
        return result if after else original(self, *arguments)

    setattr(owner, method, patched)


def holds(suffix, marker=b""):
    def when(messages, *_):
        return isinstance(messages, list) and any(m.topic.endswith(suffix) and marker in m.key for m in messages)

    return when


def in_alert_transaction(method, fault, after=False):
    def arm():
        for library in kafka_python, confluent:
            once(library.Producer, method, fault, after=after)

    once(Committer, "commit", arm, holds(".alerts"))


def without_fencing():
    send_offsets = KafkaProducer.send_offsets_to_transaction
    KafkaProducer.send_offsets_to_transaction = lambda self, offsets, member: send_offsets(
        self, offsets, member.group_id
    )
    with closing(confluent_kafka.Consumer({"group.id": group_of_worker(), "log_level": 0})) as outsider:
        unfenced = Generation(-1, "", outsider.consumer_group_metadata())
    Proof.current = lambda _: unfenced


def group_of_worker():
    return Job.of(load_config(Path(sys.argv[sys.argv.index("--config") + 1]), {}, {})).group


def without_replay():
    recovery._Attempt._replay = lambda self, partition, stop: setattr(partition, "offset", stop)


def as_an_earlier_release():
    """It judges some records otherwise, and commits no digest of its alerts."""
    consume, to_commit = Partition.consume, Partition.to_commit

    def misread(record):
        reading = json.loads(record.value)
        if reading["heat"] % 1 == ONLY_EARLIER % 1:
            reading["heat"] += ONLY_LATER - ONLY_EARLIER if reading["heat"] < ONLY_LATER else -753
        return replace(record, value=json.dumps(reading).encode())

    def without_digest(self):
        committed = to_commit(self)
        return committed._replace(metadata=re.sub(r',"alerts_digest":\d+', "", committed.metadata))

    Partition.consume = lambda self, records, *_: consume(self, [misread(record) for record in records])
    Partition.to_commit = without_digest


def trace_of(verdict, records):
    return f"{TRACE}{verdict.verdict} on {verdict.incident} after {records} records"


def apply_and_trace(engine, verdict, offset, apply=Engine.apply_verdict):
    """The trace goes among the engine's counts, which snapshots keep."""
    if (alerts := apply(engine, verdict, offset)) is not None:
        engine._told[trace_of(verdict, engine.model.counts["records"])] += 1
    return alerts


def report_new_decoders():
    """Names each response whose decoder the client generates outside the main thread."""

    def audit(event, details):
        in_background = threading.current_thread() is not threading.main_thread()
        if event == "compile" and in_background and (found := re.match(r"<codegen_decode:(\w+)_response", details[1])):
            print("building", found[1], file=sys.stderr, flush=True)

    sys.addaudithook(audit)


FAULTS = {
    "before-sending": lambda: once(Committer, "commit", die, holds(".alerts")),
    "after-sending": lambda: in_alert_transaction("add_offsets", die),
    "after-offsets": lambda: in_alert_transaction("commit_transaction", die),
    "after-commit": lambda: in_alert_transaction("commit_transaction", die, after=True),
    "during-replay": lambda: once(Partition, "consume", die, after=True),
    "during-chunks": lambda: once(Publisher, "send", die, holds(".state", b"chunk"), after=True),
    "before-manifest": lambda: once(Committer, "commit", die, holds(".state", b"manifest")),
    "after-manifest": lambda: once(Committer, "commit", die, holds(".state", b"manifest"), after=True),
    "before-verdict": lambda: once(Committer, "commit", die, holds(".state", b"verdict")),
    "after-verdict": lambda: once(Committer, "commit", die, holds(".state", b"verdict"), after=True),
    "freeze-before-sending": lambda: once(Committer, "commit", freeze, holds(".alerts")),
    "freeze-after-offsets": lambda: in_alert_transaction("commit_transaction", freeze),
    "freeze-on-request": lambda: signal.signal(signal.SIGUSR2, lambda *_: FAULTS["freeze-after-offsets"]()),
    "stall-before-sending": lambda: once(Committer, "commit", stall, holds(".alerts")),
    "stall-in-restore": lambda: once(recovery.Recovery, "recover", stall, lambda n, _: n == 0),
    "report-new-decoders": report_new_decoders,
    "trace-verdicts": lambda: setattr(Engine, "apply_verdict", apply_and_trace),
    "earlier-release": as_an_earlier_release,
    "no-fencing": without_fencing,
    "no-replay": without_replay,
}


def run_with(faults, arguments):
    signal.signal(signal.SIGUSR1, lambda *_: WOKEN.set())
    for name in faults:
        FAULTS[name]()
    main(arguments)


if __name__ == "__main__":
    run_with(sys.argv[1].split(","), sys.argv[2:])
