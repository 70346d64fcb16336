import numpy as np
import pytest

from stream_od.sketches import drift
from tests.sketches.twins import fresh, is_finite


def drift_of(values, seconds=np.nan, start=0.0):
    held = fresh(drift.Drift)
    for i, (x, step) in enumerate(zip(values.tolist(), np.diff(values, prepend=values[0]).tolist(), strict=True)):
        drift.add(held, x, step, start + i * seconds)
    return held


def slow_chart(values, batch):
    """The starting point, and the chart's distance and slope, for batches of one length whose means are independent."""
    means = values[: (len(values) - 1) // batch * batch].reshape(-1, batch).mean(axis=1)
    noise = np.mean(np.diff(values[: drift.BATCHES * batch], prepend=values[0]) ** 2) / 2
    start, level, slow = list(means[: drift.BATCHES]), 0.0, 0.0
    for mean in means[drift.BATCHES :]:
        origin, unit = np.mean(start), np.sqrt(max(np.var(start), noise))
        counted = level + np.clip(mean - origin - level, -drift.STEP * unit, drift.STEP * unit)
        level = np.average([level, counted], weights=[drift.FAST - 1, 1])
        slow = np.average([slow, level], weights=[drift.SLOW - 1, 1])
        if abs(level) <= drift.AT_START * unit:
            start.append(origin + counted)
    return np.mean(start), level / unit, (level - slow) / drift.SLOW


def wearing(batch, slope=0.02):
    """Steady for 100 batches, and then moving by `slope` in each of 300 more."""
    batches = np.arange(400 * batch) / batch
    return np.random.default_rng(1).normal(size=len(batches)) + slope * np.maximum(batches - 100, 0)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (-1, 1e9), (1e-15, 0), (1e15, 0)])
def test_without_time_it_matches_its_twin(scale, offset):
    values = scale * wearing(1) + offset
    held, (origin, distance, slope) = drift_of(values), slow_chart(values, 1)
    assert held["doublings"] == 0 and abs(distance) > 3
    assert held["origin"] == pytest.approx(origin, abs=1e-4 * abs(scale), rel=0)
    assert (drift.distance(held), drift.slope(held)) == pytest.approx((distance, slope), rel=1e-4, abs=0)


@pytest.mark.parametrize("start", [0.0, 3600 * 8e7])
def test_with_time_a_batch_is_an_hour(start):
    values = wearing(30)
    held, (origin, distance, slope) = drift_of(values, 120.0, start), slow_chart(values, 30)
    assert held["origin"] == pytest.approx(origin, abs=0.02)
    assert drift.distance(held) == pytest.approx(distance, rel=0.2)  # the kernel's noise rests on fewer records
    assert drift.slope(held) == pytest.approx(slope, rel=0.01)


def test_the_offset_undoes_the_move_and_outlasts_a_restart():
    assert drift.offset(drift_of(wearing(30, slope=0), 120.0)) == 0
    held = drift_of(wearing(30), 120.0)
    offset = drift.offset(held)
    assert offset == pytest.approx(300 * 0.02, abs=0.15)
    drift.restart(held, 1000)
    assert (drift.offset(held), drift.distance(held), held["doublings"]) == (offset, 0, drift.MOST_DOUBLINGS)


def test_one_absurd_value_is_no_drift():
    values = wearing(1, slope=0)
    values[-2] = 1e100
    assert abs(drift.distance(drift_of(values))) < 1


def test_a_cycle_averages_out():
    row = np.arange(20_000)
    held = drift_of(10 * np.sin(2 * np.pi * row / 37) + np.random.default_rng(0).normal(size=len(row)))
    assert held["batches"] >= drift.BATCHES and held["doublings"] > 0
    assert abs(drift.distance(held)) < 1


def test_a_field_that_wanders_seldom_gets_a_starting_point():
    walks = np.cumsum(np.random.default_rng(0).normal(size=(40, 2000)), axis=1)
    assert sum(drift_of(walk)["batches"] >= drift.BATCHES for walk in walks) <= 2


@pytest.mark.parametrize("scale", [0.0, 1e-300, 1e-23, 1e-22, 1e19, 1e99])
def test_values_of_any_size_leave_it_finite(scale):
    held = drift_of(scale * wearing(1))
    assert is_finite(held) and np.isfinite([drift.distance(held), drift.offset(held)]).all()


def test_its_counts_do_not_overflow():
    held = drift_of(wearing(1, slope=0), 3600.0)
    held["batches"] = held["filled"] = 2**31 - 1
    drift.add(held, 0.0, 0.0, 399 * 3600.0)
    assert held["filled"] > 0
    drift.add(held, 0.0, 0.0, 400 * 3600.0)
    assert held["batches"] > drift.BATCHES


def test_a_few_large_values_are_not_undone_as_drift():
    rng = np.random.default_rng(0)
    held = drift_of(np.r_[rng.normal(size=2000), np.full(10, 8.0)])
    assert drift.distance(held) > drift.CERTAIN and drift.offset(held) == 0


def test_another_operating_mode_is_no_drift():
    rng = np.random.default_rng(0)
    assert abs(drift.distance(drift_of(np.r_[rng.normal(size=2000), rng.normal(-70, 1, 300)]))) < 1


@pytest.mark.parametrize("batches", [30, 60, 400])
def test_the_slope_of_a_ramp_is_known_early(batches):
    held = drift_of(np.r_[np.random.default_rng(5).normal(size=1000), 0.1 * np.arange(batches)])
    assert drift.ramp_slope(held) / 2.0 ** held["doublings"] == pytest.approx(0.1, rel=0.35)
