"""How long a snapshot pauses scoring, and how long a partition takes to come back after a crash."""

import logging
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from multiprocessing.queues import Queue
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.streams import print_header, print_row
from stream_od.cli import main as stream_od
from stream_od.config.kafka import KafkaSettings
from stream_od.engine import Engine
from stream_od.formats.model_file import write_model
from stream_od.kafka.worker.session import Session
from stream_od.model.storage import KEYS_SHARE
from stream_od.records.batch import Batch, Column
from tests.kafka.broker import broker
from tests.kafka.rig import Rig, wait_until

MEGABYTES, RECORDS_A_KEY = 100, 1500
PAUSE_SECONDS, SNAPSHOTS = 32, 8


class Round(NamedTuple):
    ended: float
    restoring: bool
    saving: bool


def write_large_model(rig: Rig, megabytes: int) -> None:
    """Enough keys earn a model of their own to fill the share of the budget that models get."""
    rig.settings |= {"memory_mb": round(megabytes / (1 - KEYS_SHARE) / 2**20 * 1e6), "model": str(rig.folder / "model")}
    engine, rng, keys = Engine(rig.job.config.settings), np.random.default_rng(0), 5 * megabytes
    for offsets in np.arange(RECORDS_A_KEY * keys).reshape(-1, RECORDS_A_KEY):
        columns = {name: rng.normal(50, 2, len(offsets)) for name in ("temp", "flow", "load")}
        batch = Batch.from_table(pa.table(columns | {"at": 1_600_000_000 + offsets}), offsets)
        engine.process(replace(batch, keys=Column(offsets % keys)))
    write_model(path := rig.folder / "model", engine.save())
    print_row("The model", f"{engine.memory_bytes / 1e6:.0f} MB, and {path.stat().st_size / 1e6:.0f} MB compressed")


def serve(config: Path, rounds: "Queue[Round]") -> None:
    """A worker that reports each round."""
    step = Session.step

    def reported(session: Session) -> bool:
        stable = step(session)
        rounds.put(Round(time.monotonic(), session.assignment.restoring, session.assignment.saving))
        return stable

    Session.step = reported
    logging.disable(logging.INFO)
    with Path(os.devnull).open("w") as sys.stdout:
        stream_od(["run", "--config", str(config)])


class Watched:
    def __init__(self, rig: Rig) -> None:
        context = multiprocessing.get_context("spawn")
        self._queue = context.Queue()
        self._rounds: list[Round] = []
        self._process = context.Process(target=serve, args=(rig.config_file(), self._queue))
        self._process.start()

    def rounds(self) -> list[Round]:
        while not self._queue.empty():
            self._rounds.append(self._queue.get())
        return self._rounds

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def describe(seconds: Sequence[float]) -> str:
    return f"Median {np.median(seconds) * 1000:.0f} ms, longest {max(seconds) * 1000:.0f} ms"


def measure_pause(rig: Rig, seconds: float) -> None:
    rig.kafka["snapshot_seconds"] = seconds / SNAPSHOTS
    with closing(Watched(rig)) as worker, rig.under_load(pause=0.01):
        rig.await_caught_up()
        wait_until(lambda: len(rig.manifests()) > 1)
        settled = len(worker.rounds())
        time.sleep(seconds)
        rounds = list(pairwise(worker.rounds()[settled:]))
    during = [now.ended - before.ended for before, now in rounds if before.saving or now.saving]
    between = [now.ended - before.ended for before, now in rounds if not (before.saving or now.saving)]
    print_row("A round of scoring during a snapshot", describe(during))
    print_row("A round of scoring between snapshots", describe(between))


def measure_recovery(rig: Rig, records: int) -> None:
    rig.kafka |= {"snapshot_seconds": 1e6, "snapshot_records": 10**9}
    rig.feed(records)
    with closing(Watched(rig)):
        rig.await_caught_up()
    behind = rig.committed()[0] - [manifest for manifest in rig.manifests() if manifest.chunk_offsets][-1].offset
    with closing(Watched(rig)) as worker:
        assigned = wait_until(lambda: [at for at, restoring, _ in worker.rounds() if restoring])[0]
        ready = wait_until(lambda: [at for at, restoring, _ in worker.rounds() if at > assigned and not restoring])[0]
    print_row(f"From assignment to scoring, with {behind:,} records to replay", f"{ready - assigned:.1f} s")


def measure(share: float) -> None:
    with broker() as address, tempfile.TemporaryDirectory() as folder, closing(Rig(address, Path(folder))) as rig:
        del rig.settings["scores_topic"]
        rig.create()
        print_header("Measure", "Result")
        write_large_model(rig, max(round(share * MEGABYTES), 1))
        measure_pause(rig, max(share * PAUSE_SECONDS, 4.0))
        measure_recovery(rig, 0)
        measure_recovery(rig, round(share * KafkaSettings().snapshot_records))
