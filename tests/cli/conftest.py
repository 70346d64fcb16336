import numpy as np
import pandas as pd
import pytest

from tests.cli.running import run_here, start_afresh


@pytest.fixture
def stream_od(capsys, monkeypatch, tmp_path):
    """Runs a command line in an empty folder."""
    start_afresh(tmp_path, monkeypatch)
    return lambda line: run_here(line, capsys)


@pytest.fixture
def frame(tmp_path):
    """Readings with a spike at record 1500, also saved as data.csv."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({
        "at": pd.date_range("2026-01-05", periods=2000, freq="min", tz="UTC"),
        "pump": rng.choice(["007", "7"], 2000),
        "heat": rng.normal(50, 1, 2000).round(3),
        "load": rng.normal(5, 1, 2000),
    })  # fmt: skip
    frame.loc[1500, "heat"] = 500
    frame.to_csv(tmp_path / "data.csv", index=False)
    return frame
