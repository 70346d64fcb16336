"""Records a CPU second through each interface, beside the peers, in one run.

OPENBLAS_NUM_THREADS=1 python -m benchmarks.speed [--dsalmon PYTHON]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.streams import print_header, print_row
from stream_od import IAOF, ISOD, Detector, PCASigma

N = 500_000
rng = np.random.default_rng(2027)


def numbers(rows: int, fields: int = 10) -> np.ndarray:
    return rng.normal(size=(rows, 1)) + 0.5 * rng.normal(size=(rows, fields))


def table(rows: int) -> pd.DataFrame:
    return pd.DataFrame(numbers(rows)).add_prefix("f")


def rate(work: Callable[[], object], records: int) -> float:
    """The best of three, so that compiling and other processes do not count."""
    seconds = []
    for _ in range(3):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return records / min(seconds)


def many(make: Callable[[], Detector], records: np.ndarray | pd.DataFrame) -> float:
    return rate(lambda: make().score_learn_many(records), len(records))


def singly(records: list[dict[str, float]]) -> None:
    model = Detector()
    for record in records:
        model.score_one(record)
        model.learn_one(record)


def against_peers(pythons: dict[str, str]) -> None:
    matrix = numbers(N)
    theirs = {
        name: max(50_000 / peers.run(name, python, matrix[:50_000])[1] for _ in range(3))
        for name, python in pythons.items()
    }
    arrays, records = many(Detector, matrix), peers.as_records(matrix[:50_000])
    print_header("Ours", "Records a second", "Peer", "Records a second", "Ratio")
    for name, ours, peer in (
        ("`Detector.score_learn_many`", arrays, "river HalfSpaceTrees"),
        ("`Detector.score_learn_many`", arrays, "dSalmon SDOstream"),
        ("`ISOD.score_learn_many`", many(ISOD, matrix), "dSalmon HSTrees"),
        ("`Detector.score_one` and `learn_one`", rate(partial(singly, records), len(records)), "river HalfSpaceTrees"),
    ):
        if peer in theirs:
            print_row(name, f"{ours:,.0f}", peer, f"{theirs[peer]:,.0f}", f"{ours / theirs[peer]:.1f}")


def replayed(path: Path, records: int, *options: str) -> float:
    """The whole command, start-up included."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "stream_od", "replay", path, *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return records / (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def other_cases(folder: Path):
    for detector in (IAOF, PCASigma):
        yield f"`{detector.__name__}`", many(detector, numbers(N))
    for fields in (1, 100, 400):
        yield (
            f"`Detector`, {fields} field{'s' * (fields > 1)}",
            many(Detector, numbers(N // max(fields // 10, 1), fields)),
        )
    yield "`Detector`, 10 Zipf categories", many(Detector, pd.DataFrame(rng.zipf(1.3, (N, 10))).map("v{}".format))
    for keys, rows in ((1, N), (1000, 4 * N), (1_000_000, 4 * N)):
        keyed = table(rows).assign(key=rng.integers(keys, size=rows))
        yield f"`Detector`, {keys:,} key{'s' * (keys > 1)}", many(partial(Detector, key="key"), keyed)
    frame = table(2 * N).round(4)
    writers = {"parquet": frame.to_parquet, "csv": partial(frame.to_csv, index=False)}
    for suffix, write in (writers | {"jsonl": partial(frame.to_json, orient="records", lines=True)}).items():
        write(folder / f"records.{suffix}")
        yield f"`replay` of a million records, `.{suffix}`", replayed(folder / f"records.{suffix}", len(frame))
    frame.loc[1000:, "f0"] += 100
    frame[:N].to_parquet(folder / "storm.parquet")
    (folder / "storm.toml").write_text("adopt = false")
    yield (
        "`replay`, every record flagged",
        replayed(folder / "storm.parquet", N, "--config", str(folder / "storm.toml")),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    peers.add_arguments(parser)
    against_peers(peers.interpreters(parser.parse_args()))
    print()
    print_header("Case", "Records a second")
    with tempfile.TemporaryDirectory() as folder:
        for name, speed in other_cases(Path(folder)):
            print_row(name, f"{speed:,.0f}")


if __name__ == "__main__":
    main()
