"""How long a snapshot pauses scoring, and how long a partition takes to come back after a crash.

Run `python -m benchmarks.recovery` in a checkout. It starts the test broker.
"""

import argparse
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
from typing import Any, NamedTuple

import numpy as np

from stream_od.cli import main as stream_od
from stream_od.engine.engine import Engine
from stream_od.engine.saved import SavedEngine
from stream_od.kafka.session import Session
from stream_od.kafka_settings import KafkaSettings
from tests.kafka.broker import broker
from tests.kafka.rig import Rig, wait_until


class Round(NamedTuple):
    ended: float
    restoring: bool
    saving: bool


def serve(config: Path, megabytes: int, rounds: "Queue[Round]") -> None:
    """A worker whose model is padded with random bytes, which do not compress, and which reports each round."""
    ballast = np.frombuffer(np.random.default_rng(0).bytes(megabytes * 10**6), dtype=np.uint8)
    save, restore, step = Engine.save, Engine.restore, Session.step

    def padded(engine: Engine) -> SavedEngine:
        saved = save(engine)
        return replace(saved, arrays=saved.arrays | {"ballast": ballast.copy()})

    def unpadded(saved: SavedEngine, *place: Any) -> Engine:
        arrays = {name: array.copy() for name, array in saved.arrays.items()}
        del arrays["ballast"]
        return restore(replace(saved, arrays=arrays), *place)

    def reported(session: Session) -> bool:
        stable = step(session)
        rounds.put(Round(time.monotonic(), session.holdings.restoring, session.holdings.saving))
        return stable

    Engine.save, Engine.restore, Session.step = padded, unpadded, reported
    with Path(os.devnull).open("w") as sys.stdout:
        stream_od(["run", "--config", str(config)])


class Watched:
    def __init__(self, rig: Rig, megabytes: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._queue = context.Queue()
        self._rounds: list[Round] = []
        self._process = context.Process(target=serve, args=(rig.config_file(), megabytes, self._queue))
        self._process.start()

    def rounds(self) -> list[Round]:
        while not self._queue.empty():
            self._rounds.append(self._queue.get())
        return self._rounds

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def describe(seconds: Sequence[float]) -> str:
    return f"median {np.median(seconds) * 1000:.0f} ms, longest {max(seconds) * 1000:.0f} ms"


def measure_pause(rig: Rig, megabytes: int) -> None:
    rig.kafka["snapshot_seconds"] = 4
    with closing(Watched(rig, megabytes)) as worker, rig.under_load(pause=0.01):
        rig.await_caught_up()
        wait_until(lambda: len(rig.manifests()) > 1)
        settled = len(worker.rounds())
        time.sleep(30)
        rounds = list(pairwise(worker.rounds()[settled:]))
    during = [now.ended - before.ended for before, now in rounds if before.saving or now.saving]
    between = [now.ended - before.ended for before, now in rounds if not (before.saving or now.saving)]
    print(f"a round of scoring during a snapshot: {describe(during)}")
    print(f"a round of scoring between snapshots: {describe(between)}")


def measure_recovery(rig: Rig, megabytes: int, records: int) -> None:
    rig.kafka |= {"snapshot_seconds": 1e6, "snapshot_records": 10**9}
    rig.feed(records)
    with closing(Watched(rig, megabytes)):
        rig.await_caught_up()
    behind = rig.committed()[0] - [manifest for manifest in rig.manifests() if manifest.chunk_offsets][-1].offset
    with closing(Watched(rig, megabytes)) as worker:
        assigned = wait_until(lambda: [at for at, restoring, _ in worker.rounds() if restoring])[0]
        ready = wait_until(lambda: [at for at, restoring, _ in worker.rounds() if at > assigned and not restoring])[0]
    print(f"from assignment to scoring, with {behind:,} records to replay: {ready - assigned:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=100, help="how much to add to the model")
    megabytes = parser.parse_args().megabytes
    with broker() as address, tempfile.TemporaryDirectory() as folder, closing(Rig(address, Path(folder))) as rig:
        del rig.settings["scores_topic"]
        rig.create()
        measure_pause(rig, megabytes)
        measure_recovery(rig, megabytes, 0)
        measure_recovery(rig, megabytes, KafkaSettings().snapshot_records)


if __name__ == "__main__":
    main()
