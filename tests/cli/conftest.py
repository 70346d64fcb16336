import json
import os
import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from stream_od.cli import main


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str

    @property
    def alerts(self):
        return [json.loads(line) for line in self.stdout.splitlines()]

    def opened_at(self, offset):
        return [alert for alert in self.alerts if alert["status"] == "open" and alert["source"]["offset"] == offset]


@pytest.fixture
def stream_od(capsys, monkeypatch, tmp_path):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("STREAM_OD_")]:
        monkeypatch.delenv(name)

    def run(line):
        with pytest.raises(SystemExit) as end:
            main(shlex.split(line))
        return Run(end.value.code, *capsys.readouterr())

    return run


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
