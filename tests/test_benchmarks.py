"""The benchmarks in the docs run, on little data, and print figures. No time is judged."""

import re
import shlex
import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from benchmarks import features, pages, peers, quality
from benchmarks.__main__ import parse
from benchmarks.streams import Stream
from tests.benchmarking import rows_of, run_benchmarks
from tests.docs.samples import PAGES, ROOT

DOCS = "".join((ROOT / page).read_text() for page in PAGES)
COMMANDS = sorted(set(re.findall(r"python -m (benchmarks[^`#\n]*)", DOCS)))
SMALLER = {"calibration": {"N": 2000}, "faults": {"TRIALS": 2}, "ablation": {"TRIALS": 1}}


def have_figures(rows):
    return bool(rows) and all(re.search(r"\d", " ".join(cells)) for _, *cells in rows)


def test_the_parts_without_a_broker_print_their_figures():
    printed = rows_of(run_benchmarks("peers", "python", "files", "start-up"))
    assert have_figures(printed) and float(printed[0][4]) > 0


def test_each_feature_is_replayed_at_two_sizes():
    printed = rows_of(run_benchmarks("features"))
    sizes = [int(records.replace(",", "")) for _, records, *_ in printed]
    assert have_figures(printed) and [row[0] for row in printed[::2]] == list(features.CASES)
    assert sizes[1::2] == [10 * size for size in sizes[::2]]


@pytest.mark.parametrize("command", [command for command in COMMANDS if not command.startswith("benchmarks.")])
def test_the_docs_name_parts_that_exist(command):
    assert parse(shlex.split(command)[1:]).parts


def test_make_runs_every_part_but_the_soak_with_the_peers():
    steps = subprocess.run(["make", "-n", "benchmark"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    arguments = parse(shlex.split(re.findall("-m benchmarks(.*)", steps)[0]))
    assert arguments.dsalmon and "json" in arguments.parts and "soak" not in arguments.parts


@pytest.mark.parametrize("command", [command for command in COMMANDS if command.startswith("benchmarks.")])
def test_a_benchmark_of_quality(command, tmp_path, monkeypatch, capsys):
    rng, row = np.random.default_rng(0), np.arange(1500)
    label = ((row >= 1200) & (row < 1210)).astype(int)
    stream = pd.DataFrame({"timestamp": 1.8e9 + 300 * row, "x": rng.normal(size=len(row)) + 50 * label, "label": label})
    stream.to_parquet(tmp_path / "stream.parquet")
    # dSalmon and PySAD are no dependencies of ours.
    name, *words = re.sub(r"FOLDER(\.\.\.)?", str(tmp_path), re.sub(r"--\w+ PYTHON", "", command)).split()
    module = import_module(name)
    for constant, value in SMALLER.get(name.removeprefix("benchmarks."), {}).items():
        monkeypatch.setattr(module, constant, value)
    monkeypatch.setattr(sys, "argv", [name, *words])
    module.main()
    assert have_figures(rows_of(capsys.readouterr().out))


def printed_by(module, words, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [module.__name__, *map(str, words)])
    module.main()
    return rows_of(capsys.readouterr().out)


def two_machines():
    """Each runs at its own level. The fault is one at the other's level, which only the key gives away."""
    rng, row = np.random.default_rng(0), np.arange(3000)
    label = np.isin(row, [2000, 2002, 2004])
    x = rng.normal(size=len(row)) + 50 * (row % 2 + label)
    return pd.DataFrame({"key": row % 2, "time": 1.8e9 + 60 * row, "x": x, "label": label.astype(int)})


def test_quality_passes_the_key_and_time_and_needs_no_peer(tmp_path, monkeypatch, capsys):
    two_machines().to_parquet(tmp_path / "machines.parquet")
    monkeypatch.delattr(peers, "run")
    detector, made = quality.Detector, []
    monkeypatch.setattr(quality, "Detector", lambda **roles: made.append(roles) or detector(**roles))
    (name, figures), _ = printed_by(quality, [tmp_path, "--no-peers"], monkeypatch, capsys)
    assert made == [{"key": "key", "time": "time"}]
    assert name == "machines" and float(figures.split(" / ")[1]) > 0.9


def test_pages_are_told_by_source(tmp_path, monkeypatch, capsys):
    machines = two_machines()
    unnoticed = machines.assign(label=(machines.index == 1000).astype(int))
    for name, stream in {"right": machines, "wrong": unnoticed.drop(columns="time")}.items():
        (tmp_path / name).mkdir()
        stream.to_parquet(tmp_path / name / "machines.parquet")
    words = [tmp_path / "right", tmp_path / "wrong", "--step", "mach*", "1min"]
    right, wrong, both = printed_by(pages, words, monkeypatch, capsys)
    assert right[:5] == ["right", "1 of 1", "0", "1.000", "1.00"]
    assert wrong[:5] == ["wrong", "0 of 1", "1", "0.000", "-"]
    assert both[1:5] == ["1 of 2", "1", "0.500", "1.00"]


def test_pages_are_held_against_each_keys_own_faults():
    labels = pd.Series(0, range(600), "Int8")
    labels[:20] = None
    labels[[100, 102, 110, 301, 500]] = 1  # the even key has three faults, and the odd key one
    told = pd.DataFrame(False, range(600), ["flagged", "open", "escalated"])
    told.loc[[4, 162, 170, 172, 302, 363], "open"] = True  # not counted, twice in time, too late, wrong key, too late
    told.loc[[400, 500], "escalated"] = True
    told.loc[[4, 100, 170, 172], "flagged"] = True
    counts = pages.count(Stream("", pd.DataFrame({"key": np.arange(600) % 2}), labels), told)
    assert counts == {"faults": 4, "found": 3, "true": 2, "false": 3, "ordinary": 580 - 36 - 31 - 31, "flagged": 1}
    assert pages.rates(counts) == pytest.approx((0.6, 2 / 3, 1 / 482))


def test_a_step_goes_to_the_files_that_match_and_have_no_time():
    def seconds(name, **columns):
        steps = [("pump-*", pd.Timedelta("5min")), ("p*.parquet", pd.Timedelta("2s"))]
        records = pages.with_time(Stream(name, pd.DataFrame({"x": [0, 0], **columns}), None), steps).records
        return records["time"].diff()[1].total_seconds() if "time" in records else None

    assert (seconds("pump-1"), seconds("press"), seconds("fan")) == (300, 2, None)
    assert seconds("pump-1", time=pd.to_datetime([0, 7], unit="s")) == 7


@pytest.mark.parametrize("step", ["60", "0s", "soon", "nat", ""])
def test_a_step_that_is_no_length_of_time_is_refused(step, tmp_path, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        printed_by(pages, [tmp_path, "--step", "*", step], monkeypatch, capsys)
    assert "such as 30s" in capsys.readouterr().err
