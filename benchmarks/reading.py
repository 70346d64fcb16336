"""Prints the table in docs/input.md. Each file is written and read by a process of its own, for a true memory peak."""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from stream_od.formats.files import InputFile
from stream_od.formats.hints import Hints

RECORDS = 3_000_000


def numbers(rng):
    """10 numbers"""
    return pa.table({f"f{place}": rng.normal(50, 5, RECORDS).round(3) for place in range(10)})


def payments(rng):
    """A time, one of a million keys, a unique id, a number and a category"""
    return pa.table({
        "time": pa.array(1_767_571_200 + np.arange(RECORDS), pa.timestamp("s", "UTC")),
        "key": [f"c{card}" for card in rng.integers(10**6, size=RECORDS)],
        "id": [f"{number:016x}" for number in rng.integers(2**62, size=RECORDS)],
        "amount": rng.lognormal(3, 1, RECORDS).round(2),
        "kind": rng.choice(list("abc"), RECORDS),
    })  # fmt: skip


def write_lines(table, path):
    with path.open("wb") as file:
        file.writelines(msgspec.json.Encoder().encode_lines(part.to_pylist()) for part in table.to_batches(50_000))


WRITERS = {"Parquet": pyarrow.parquet.write_table, "CSV": pyarrow.csv.write_csv, "JSON Lines": write_lines}


def write(build, folder):
    table = build(np.random.default_rng(0))
    for name, writer in WRITERS.items():
        writer(table, folder / name)


def read(path):
    started = time.process_time()
    with InputFile(path, Hints()) as source:
        for decoded in source:
            for name, column in decoded.batch.columns.items():
                column.seconds() if name == "time" else column.labels() if name == "key" else column.cells({})
    microseconds = (time.process_time() - started) / RECORDS * 1e6
    return f"{microseconds:.1f} µs, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB"


if __name__ == "__main__":
    print(f"| A record of | {' | '.join(WRITERS)} |\n{'| --- ' * 4}|")
    with (
        tempfile.TemporaryDirectory() as name,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        for build in (numbers, payments):
            pool.apply(write, (build, Path(name)))
            print(f"| {build.__doc__} | {' | '.join(pool.apply(read, (Path(name, kind),)) for kind in WRITERS)} |")
