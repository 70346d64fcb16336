"""What an alert says is true, whatever the field's unit."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.engine.streams import START, run

NUMBER = r"(-?[\d.]+(?:e[-+]?\d+)?)"
CLAIM = re.compile(rf"(?:is|at|to) {NUMBER}, .*(?:usually|expected|predict) {NUMBER}(?: to {NUMBER})?")


def plant(rng, scale):
    rows = np.arange(9000)
    pump = (np.sin(rows / 37) + rng.normal(0, 0.2, len(rows)) > 0).astype(float)
    daily = 1.2 + np.sin(rows * 2 * np.pi / 288) + rng.normal(0, 0.05, len(rows))
    frame = pd.DataFrame({"pump": pump, "flow": scale * pump * rng.normal(40, 1, len(rows)), "demand": scale * daily})
    frame["visits"], frame["at"] = rng.poisson(3 * daily.clip(0)), START + 300 * rows
    for row in rng.integers(1000, len(rows), 40):
        frame.loc[row : row + rng.integers(12), rng.choice(["flow", "demand"])] *= rng.choice([0, 0.5, 1.3, 9])
    return frame


@pytest.mark.parametrize("scale", [1e-7, 1, 1e9])
def test_a_value_called_unusual_is_outside_a_range_that_is_possible(rng, scale):
    frame = plant(rng, scale)
    alerts = run(frame, time="at", fold=False, false_alarm_rate=0.01).alerts
    claims = [(alert, claim) for alert in alerts if (claim := CLAIM.search(alert.summary))]
    assert len(claims) > 50
    for alert, claim in claims:
        value, low, high = float(claim[1]), float(claim[2]), float(claim[3] or claim[2])
        assert 0 <= low <= high and not low <= value <= high, alert.summary
        assert len(claim[2].replace(".", "").partition("e")[0].strip("0")) <= 7, alert.summary
        if alert.reasons[0].field in ("pump", "visits") and "average" not in alert.summary:
            assert low.is_integer() and high.is_integer(), alert.summary


@pytest.mark.parametrize(
    ("fault", "kind", "ending"),
    [
        (0.5, "stuck", r"\(4.\d+ h\): x is stuck at 0.5, for 300 records in a row"),
        (np.nan, "missing", r"\([45][.\d]* h\): no value in x"),
    ],
)
def test_a_resolution_gives_one_length(rng, fault, kind, ending):
    frame = pd.DataFrame({"at": START + 60 * np.arange(3000), "x": rng.normal(size=3000), "y": rng.normal(size=3000)})
    frame.loc[2000:2299, "x"] = fault
    *_, resolved = (alert for alert in run(frame, time="at").alerts if alert.kind == kind)
    assert re.fullmatch(f"back to normal {ending}", resolved.summary)


def test_a_change_that_was_learned_after_one_flag_has_lasted_until_it_is_resolved():
    adopted = []
    for seed in range(20):
        values = np.random.default_rng(seed).uniform(size=(2200, 1))
        values[2000:] = 1.07 + 0.05 * values[2000:]
        adopted += [alert for alert in run(values).alerts if alert.resolution == "adopted" and alert.count == 1]
    assert adopted and all("counts as ordinary (65 records): " in alert.summary for alert in adopted)
