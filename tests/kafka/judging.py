"""Verdicts given at random moments, and the check that each has reached its model once and at one place."""

import json
import random
import threading
from bisect import bisect_left
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from stream_od.engine import Engine
from stream_od.kafka.admin.maintenance import export_model
from stream_od.kafka.verdicts import applied_verdicts
from tests.kafka.faults import TRACE, trace_of
from tests.kafka.rig import assert_same


def give(rig, alert, word, names_partition=True):
    """Returns what `assert_applied_once` needs of it."""
    partition, verdict = alert["source"]["partition"], {"incident": alert["incident"], "verdict": word}
    message = json.dumps(verdict | {"partition": partition} if names_partition else verdict).encode()
    rig.producer.send(f"{rig.topic}.verdicts", message, alert["incident"].encode()).get(30)
    return partition, alert["incident"], word


@contextmanager
def giving_verdicts(rig, pause):
    """On the newest incidents, so some are still open and some are judged again. Yields the list of those given."""
    given, done = [], threading.Event()

    def judge():
        newest = deque(maxlen=5)
        with rig.reading_from(".alerts") as alerts:
            while not done.wait(random.expovariate(1 / pause)):
                published = [json.loads(message.value()) for message in alerts.consume(10_000, 0)]
                newest += [alert for alert in published if alert["status"] == "open" and alert["kind"] != "idle"]
                if newest:
                    word = random.choice(["normal", "fault", "fault"])  # `normal` would soon leave no alerts
                    given.append(give(rig, random.choice(newest), word, names_partition=random.random() < 0.5))

    with ThreadPoolExecutor() as pool:
        judging = pool.submit(judge)
        try:
            yield given
        finally:
            done.set()
            judging.result()


def assert_applied_once(rig, given):
    """A misplaced verdict need not change any output, so this looks at what `trace-verdicts` has left in the models."""
    job, scores = rig.job, rig.scores()
    for number in range(rig.partitions):
        recorded = [verdict for verdict in applied_verdicts(job) if verdict.partition == number]
        asked = [(incident, word) for partition, incident, word in given if partition == number]
        assert_same("recorded verdicts", [(each.incident, each.verdict) for each in recorded], asked)
        offsets = [offset for partition, offset, _ in scores if partition == number]
        expected = [trace_of(verdict, bisect_left(offsets, verdict.offset)) for verdict in recorded]
        counts = Engine.restore(export_model(job, number), job.config.settings).counts
        traced = [name for name in counts if name.startswith(TRACE) for _ in range(counts[name])]
        assert_same("verdicts in the model", sorted(traced), sorted(expected))
