"""The benchmarks on Kafka run, on little data. No time is judged."""

import re

from tests.benchmarking import rows_of, run_benchmarks
from tests.kafka.rig import ROOT

# The other cases differ from these only in their counts of keys and partitions, or in their library.
RATES = ["by-hand", "json", "avro", "scores", "fast-scores", "storm", "2-workers"]
FIGURES = ["latency", "idle"]


def headers_of(markdown):
    return set(re.findall(r"^(\|.*)\n\| ---", markdown, re.MULTILINE))


def test_each_kind_of_case_gives_its_figures():
    printed = run_benchmarks(*FIGURES, *reversed(RATES), "soak", "recovery")
    rows = {row[0].strip("`"): row[1:] for row in rows_of(printed)}
    assert {*RATES, *FIGURES} <= set(rows)
    assert all(float(rows[name][0].replace(",", "")) > 0 and float(rows[name][1]) > 0 for name in RATES)
    assert (rows["json"][2], rows["fast-scores"][2]) == ("8", "10")
    assert printed.count("From assignment to scoring") == 2
    documented = headers_of((ROOT / "docs/sizing.md").read_text() + (ROOT / "docs/recovery.md").read_text())
    assert len(headers_of(printed)) == 4 and headers_of(printed) <= documented
