"""The whole `stream-od` command: files of each format and size, and how long it takes to start."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.speed import ROUNDS, table
from benchmarks.streams import print_header, print_row

# The peak is read from /proc, because the one that `resource` gives starts at the parent's.
_TIMED_COMMAND = """
import pathlib, re, sys, time
import stream_od.backtest.replay, stream_od.cli, stream_od.engine
stream_od.engine.compile_kernels()
started = time.process_time()
try:
    stream_od.cli.main(sys.argv[1:])
finally:
    [peak] = re.findall(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())
    print(time.process_time() - started, int(peak) / 1024, file=sys.stderr)
"""
FORMATS = {"Parquet": ".parquet", "CSV": ".csv", "JSON Lines": ".jsonl"}

Arguments = Sequence[str | Path]


def run_python(*arguments: str | Path, output: int = subprocess.DEVNULL, **variables: str):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, env=os.environ | variables)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done


def print_replay_header() -> None:
    print_header("`replay` of", "Records", "CPU seconds", "Records a second", "Peak MiB")


def print_replay(title: str, records: int, arguments: Arguments) -> None:
    """The time leaves out the imports and the loading of compiled code."""
    figures = run_python("-c", _TIMED_COMMAND, "replay", *arguments).stderr.splitlines()[-1]
    seconds, mebibytes = map(float, figures.split())
    print_row(title, f"{records:,}", f"{seconds:.2f}", f"{records / seconds:,.0f}", f"{mebibytes:.0f}")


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
    frame, keyed = table(20 * records).round(4), table(6 * records, 1_000_000, timed=True).round(4)
    print_replay_header()
    with tempfile.TemporaryDirectory() as folder:
        for title, suffix in FORMATS.items():
            for rows in (frame[: 2 * records], frame):
                print_replay(title, len(rows), [write(Path(folder, f"records{suffix}"), rows)])
        path = write(Path(folder, "records.csv"), keyed)
        print_replay("CSV, a million keys, with time", len(keyed), [path, "--key", "key", "--time", "time"])


def seconds_for(*arguments: str | Path, **variables: str) -> float:
    started = time.monotonic()
    run_python("-m", "stream_od", *arguments, **variables)
    return time.monotonic() - started


def quickest(*arguments: str | Path) -> float:
    return min(seconds_for(*arguments) for _ in range(ROUNDS))


def start_up() -> None:
    print_header("Command", "Seconds", "Goal")
    with tempfile.TemporaryDirectory() as folder:
        small = write(Path(folder, "small.csv"), table(1000))
        print_row("`stream-od --help`", f"{quickest('--help'):.2f}", 0.3)
        print_row("`replay` of 1,000 records", f"{quickest('replay', small):.1f}", 3)
        uncached = seconds_for("replay", small, NUMBA_CACHE_DIR=folder)
        print_row("The same, when it has to compile", f"{uncached:.0f}", 60)
