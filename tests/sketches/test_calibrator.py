import numpy as np
import pytest
from scipy import stats

from stream_od.sketches import calibrator


def gauge_of(values):
    held, chances = np.zeros(1, calibrator.Calibrator.dtype)[0], np.random.default_rng(0).random(len(values)).tolist()
    for count, (x, chance) in enumerate(zip(values.tolist(), chances, strict=True), 1):
        calibrator.add(held, x, chance)
        if count % 250 == 0:
            calibrator.refresh(held, 1.0)
            calibrator.refit(held, 1e-9, calibrator.ANY_TAIL)
    return held


@pytest.mark.parametrize("law", [stats.expon(), stats.lognorm(1), stats.t(4), stats.pareto(2), stats.norm()])
def test_surprise_is_near_the_true_chance_beyond_what_was_counted(law):
    gauges = [gauge_of(law.rvs(8000, random_state=seed)) for seed in range(5)]
    for level, tolerance in ((1, 0.05), (3, 0.3), (5, 1)):
        found = [calibrator.high_surprise(held, law.isf(10.0**-level)) for held in gauges]
        assert np.median(found) == pytest.approx(level, abs=tolerance)


def test_the_low_tail_mirrors_the_high():
    values = np.random.default_rng(2).integers(100, size=1000) ** 2.0
    assert calibrator.surprise(gauge_of(values), 2e4) == pytest.approx(calibrator.surprise(gauge_of(-values), -2e4))


def test_one_absurd_value_does_not_stretch_the_tail():
    values = np.random.default_rng(3).normal(size=2000)
    assert calibrator.surprise(gauge_of(np.r_[1e12, values[1:]]), 10.0) == pytest.approx(
        calibrator.surprise(gauge_of(values), 10.0), rel=0.2
    )


def test_a_tie_is_no_rarer_than_it_was_counted():
    held = gauge_of((np.arange(1000) % 10 == 0) * 1.0)
    assert calibrator.surprise(held, 1.0) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("values", "spread"),
    [(stats.norm(5, 2).rvs(5000, random_state=4), 2), (np.arange(1000) % 50 // 49 * 7.0, 7), (np.ones(500), 0)],
)
def test_spread(values, spread):
    assert calibrator.spread(gauge_of(values)) == pytest.approx(spread, rel=0.12)
