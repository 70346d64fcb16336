"""Records a CPU second through the Python interfaces: beside the peers, and on harder input."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.streams import print_header, print_row
from stream_od import IAOF, ISOD, Detector, PCASigma
from stream_od.estimators.base import OnlineDetector

ROUNDS = 3
rng = np.random.default_rng(2027)
keyed, keyed_in_time = partial(Detector, key="key"), partial(Detector, key="key", time="time")

Make = Callable[[], OnlineDetector]
Trial = Callable[[], float]
"""Scores and learns some records with a new model, and returns how many that was for each CPU second."""


def numbers(rows: int, fields: int = 10) -> np.ndarray:
    return rng.normal(size=(rows, 1)) + 0.5 * rng.normal(size=(rows, fields))


def table(rows: int, keys: int = 0, timed: bool = False) -> pd.DataFrame:
    frame = pd.DataFrame(numbers(rows)).add_prefix("f")
    if keys:
        frame["key"] = rng.integers(keys, size=rows)
    if timed:
        frame["time"] = 1.8e9 + 0.01 * np.arange(rows)
    return frame


def payments(rows: int, cards: int) -> pd.DataFrame:
    """An amount, four categories and five other numbers, from cards that come at random."""
    frame = pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("f")
    frame["key"] = "card-" + pd.Series(rng.integers(cards, size=rows)).astype(str)
    frame["time"], frame["amount"] = 1.8e9 + rng.exponential(0.05, rows).cumsum(), rng.lognormal(3, 1, rows).round(2)
    for name, values in {"merchant": 20_000, "country": 30, "category": 14, "channel": 3}.items():
        frame[name] = f"{name}-" + pd.Series(rng.zipf(1.5, rows).clip(max=values)).astype(str)
    return frame


def rate(work: Callable[[], object], records: int) -> float:
    started = time.process_time()
    work()
    return records / (time.process_time() - started)


def at_once(make: Make, records: np.ndarray | pd.DataFrame) -> Trial:
    return lambda: rate(lambda: make().score_learn_many(records), len(records))


def singly(make: Make, frame: pd.DataFrame) -> Trial:
    records = frame.to_dict("records")

    def work() -> None:
        model = make()
        for record in records:
            model.score_one(record)
            model.learn_one(record)

    return lambda: rate(work, len(records))


def by_peer(name: str, python: str, matrix: np.ndarray) -> Trial:
    return lambda: len(matrix) / peers.run(name, python, matrix)[1]


def best(*trials: Trial) -> list[float]:
    """They take turns, so that a busy spell slows them alike. The best round is free of compiling."""
    return np.max([[trial() for trial in trials] for _ in range(ROUNDS)], axis=0).tolist()


def _contests(matrix: np.ndarray) -> Iterator[tuple[str, Trial, str, int, int]]:
    """Our trial, and the peer with its count of records and our goal against it."""
    records, few, river = len(matrix), len(matrix) // 10, "river HalfSpaceTrees"
    yield "Arrays", at_once(Detector, matrix), river, few, 40
    yield "100 busy keys and time", at_once(keyed_in_time, table(2 * records, 100, timed=True)), river, few, 20
    yield "Payments of a million cards", at_once(keyed_in_time, payments(4 * records, 1_000_000)), river, few, 15
    yield "One at a time", singly(Detector, table(few)), river, few, 4
    yield "One at a time, 100 keys and time", singly(keyed_in_time, table(few, 100, timed=True)), river, few, 3
    yield "Arrays", at_once(Detector, matrix), "dSalmon SDOstream", few, 10
    yield "Arrays, with `ISOD`", at_once(ISOD, matrix), "dSalmon HSTrees", records, 3


def against_peers(records: int, pythons: dict[str, str]) -> None:
    matrix = numbers(records)
    print_header("Ours", "Records a second", "Peer", "Records a second", "Ratio", "Goal")
    for name, trial, peer, peer_records, goal in _contests(matrix):
        if peer in pythons:
            ours, theirs = best(trial, by_peer(peer, pythons[peer], matrix[:peer_records]))
            print_row(name, f"{ours:,.0f}", peer, f"{theirs:,.0f}", f"{ours / theirs:.1f}", goal)
        else:
            print_row(name, "", peer, "not run without --dsalmon", "", goal)


def _cases(records: int) -> Iterator[tuple[str, Trial]]:
    yield "`Detector`", at_once(Detector, numbers(records))
    for detector in (IAOF, PCASigma):
        yield f"`{detector.__name__}`", at_once(detector, numbers(records))
    yield "1 field", at_once(Detector, numbers(records, 1))
    for fields in (100, 400):
        yield f"{fields} fields", at_once(Detector, numbers(records // 10, fields))
    yield "10 Zipf categories", at_once(Detector, pd.DataFrame(rng.zipf(1.3, (records, 10))).map("v{}".format))
    yield "With time", at_once(partial(Detector, time="time"), table(records, timed=True))
    yield "1 key", at_once(keyed, table(records, 1))
    for keys in (100, 1000, 1_000_000):
        yield f"{keys:,} keys", at_once(keyed, table(4 * records, keys))


def other_cases(records: int) -> None:
    print_header("Case", "Records a second", "Cost, against the first row")
    first = 0.0
    for name, trial in _cases(records):
        [speed] = best(trial)
        first = first or speed
        print_row(name, f"{speed:,.0f}", f"{first / speed:.1f}")
