"""How many of a million ordinary records reach each score. `python -m benchmarks.calibration`"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.streams import print_header, print_row
from stream_od import Detector

N = 1_000_000
LEVELS = range(2, 8)


def ordinary_streams(rng: np.random.Generator):
    yield "Normal, 5 fields", rng.normal(size=(N, 5))
    yield "Student's t(4), 5 fields", rng.standard_t(4, (N, 5))
    yield "Lognormal, 3 fields", rng.lognormal(0, 1.5, (N, 3))
    yield "Poisson, 3 fields", rng.poisson([0.2, 2, 20], (N, 3))
    yield "Zipf categories, 3 fields", pd.DataFrame(rng.zipf([1.5, 2.5, 4], (N, 3))).map("v{}".format)
    yield "Lognormal, 1 field with time", pd.DataFrame({"at": 1.8e9 + 60 * np.arange(N), "x": rng.lognormal(size=N)})
    yield "Autocorrelated at 0.99, 3 fields", lfilter([1], [1, -0.99], rng.normal(size=(N, 3)), axis=0)
    yield "Random walk, 2 fields", rng.normal(size=(N, 2)).cumsum(0)


def main() -> None:
    print_header("Stream", *(f"≥ {level}" for level in LEVELS))
    print_row("Ideal", *(f"{N / 10**level:,g}" for level in LEVELS))
    for name, records in ordinary_streams(np.random.default_rng(2027)):
        scores = Detector(time="at" if "time" in name else None).score_learn_many(records)
        print_row(name, *(f"{(scores >= level).sum():,}" for level in LEVELS))


if __name__ == "__main__":
    main()
