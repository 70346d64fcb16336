"""Running the benchmark command on a hundredth of its records, and reading tables."""

import re
import subprocess
import sys

from tests.docs.samples import ROOT


def run_benchmarks(*parts):
    command = [sys.executable, "-m", "benchmarks", *parts, "--share", "0.01"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows_of(markdown):
    """The cells in the bodies of its tables."""
    lines = re.findall(r"^\| (?!---)(.*) \|$(?!\n\| ---)", markdown, re.MULTILINE)
    return [line.split(" | ") for line in lines]
