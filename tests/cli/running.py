"""The command in this process, which saves starting Python and loading the kernels."""

import json
import os
import shlex
from dataclasses import dataclass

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


def start_afresh(folder, monkeypatch):
    monkeypatch.chdir(folder)
    for name in [name for name in os.environ if name.startswith("STREAM_OD_")]:
        monkeypatch.delenv(name)


def run_here(arguments, capsys):
    with pytest.raises(SystemExit) as end:
        main(shlex.split(arguments, comments=True))
    return Run(end.value.code, *capsys.readouterr())
