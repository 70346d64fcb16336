"""The whole `stream-od` command: files of each format and size, and how long it takes to start."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import ROUNDS, table
from benchmarks.streams import print_header, print_row

# A child's peak memory starts at its parent's, so the command needs a small parent.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.monotonic()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""
FORMATS = {"Parquet": ".parquet", "CSV": ".csv", "JSON Lines": ".jsonl"}


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


def measure(*arguments: str | Path, **variables: str) -> Usage:
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "stream_od", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode:
        raise SystemExit(done.stderr)
    return Usage(*map(float, done.stdout.split()))


def quickest(*arguments: str | Path) -> Usage:
    return min(measure(*arguments) for _ in range(ROUNDS))


def write(path: Path, frame) -> Path:
    match path.suffix:
        case ".parquet":
            frame.to_parquet(path)
        case ".csv":
            frame.to_csv(path, index=False)
        case _:
            frame.to_json(path, orient="records", lines=True)
    return path


def files(records: int) -> None:
    """Start-up is measured on a file of one record, and taken off."""
    frame, keyed = table(20 * records).round(4), table(6 * records, 1_000_000, timed=True).round(4)
    storm = frame[:records].copy()
    storm.loc[1000:, "f0"] += 100
    print_header("`replay` of", "Records", "CPU seconds", "Records a second", "Peak MiB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "storm.toml").write_text("adopt = false")
        start_up = quickest("replay", write(folder / "one.csv", frame[:1])).cpu_seconds

        def replay(title: str, suffix: str, rows, *options: str | Path) -> None:
            used = measure("replay", write(folder / f"records{suffix}", rows), *options)
            seconds = max(used.cpu_seconds - start_up, 0.01)
            print_row(title, f"{len(rows):,}", f"{seconds:.1f}", f"{len(rows) / seconds:,.0f}", f"{used.mebibytes:.0f}")

        for title, suffix in FORMATS.items():
            replay(title, suffix, frame[: 2 * records])
            replay(title, suffix, frame)
        replay("CSV, a million keys, with time", ".csv", keyed, "--key", "key", "--time", "time")
        replay("Parquet, every record flagged", ".parquet", storm, "--config", folder / "storm.toml")


def start_up() -> None:
    print_header("Command", "Seconds", "Goal")
    with tempfile.TemporaryDirectory() as folder:
        small = write(Path(folder, "small.csv"), table(1000))
        print_row("`stream-od --help`", f"{quickest('--help').seconds:.2f}", 0.3)
        print_row("`replay` of 1,000 records", f"{quickest('replay', small).seconds:.1f}", 3)
        uncached = measure("replay", small, NUMBA_CACHE_DIR=folder)
        print_row("The same, when it has to compile", f"{uncached.seconds:.0f}", 60)
