"""The other streaming detectors. Run as a script, it scores a matrix in whichever environment holds the library.

    python peers.py NAME MATRIX.npy SCORES.npy

It prints the CPU seconds that scoring and learning took.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

Scorer = Callable[[], object]


def as_records(matrix: np.ndarray) -> list[dict[str, float]]:
    names = [f"f{j}" for j in range(matrix.shape[1])]
    return [dict(zip(names, row, strict=True)) for row in matrix.tolist()]


def half_space_trees(matrix: np.ndarray) -> Scorer:
    from river import anomaly, preprocessing

    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
    records = as_records(matrix)
    return lambda: [(model.score_one(record), model.learn_one(record))[0] for record in records]


def dsalmon(name: str, *arguments: int, **options: int) -> Callable[[np.ndarray], Scorer]:
    def prepare(matrix: np.ndarray) -> Scorer:
        from dSalmon import outlier

        model = getattr(outlier, name)(*arguments, **options)
        return lambda: model.fit_predict(matrix)

    return prepare


def pysad_rshash(matrix: np.ndarray) -> Scorer:
    from pysad.models import RSHash

    model = RSHash(matrix.min(0), matrix.max(0) + 1e-9, decay=0.001, random_state=0)
    return lambda: model.fit_score(matrix)


PEERS = {
    "river HalfSpaceTrees": half_space_trees,
    "dSalmon SDOstream": dsalmon("SDOstream", 200, 2000),
    "dSalmon HSTrees": dsalmon("HSTrees", 250, 25, 10, n_jobs=1),
    "PySAD RSHash": pysad_rshash,
}


def interpreters(dsalmon: str | None, pysad: str | None = None) -> dict[str, str]:
    """For each peer that can be run, the Python that runs it."""
    by_library = {"river": sys.executable, "dSalmon": dsalmon, "PySAD": pysad}
    return {name: python for name in PEERS if (python := by_library[name.split()[0]])}


def run(name: str, python: str, matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The peer's scores, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "matrix.npy"), Path(folder, "scores.npy")
        np.save(source, np.ascontiguousarray(matrix))
        seconds = float(subprocess.check_output([python, __file__, name, source, target]))
        return np.nan_to_num(np.load(target)), seconds


if __name__ == "__main__":
    score = PEERS[sys.argv[1]](np.load(sys.argv[2]))
    started = time.process_time()
    scores = score()
    print(time.process_time() - started)
    np.save(sys.argv[3], np.ravel(scores))
