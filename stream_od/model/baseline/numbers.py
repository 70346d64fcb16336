"""What a baseline keeps of a numeric field, on which its signals rest."""

import math

import numpy as np

from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.model.baseline import novelty
from stream_od.model.baseline.constants import AUTOCORRELATED
from stream_od.model.baseline.geometry import place_number
from stream_od.model.baseline.state import Field, Head, Reading, Result
from stream_od.model.views.table import (
    FOLLOWS_CYCLE,
    IS_COORDINATE,
    JUMP,
    LEVEL,
    SHAPE_COSTS,
    SIGNAL_COUNT,
    VALUE,
)
from stream_od.sketches import calibrator, cycle, modes, moments, season, sketch

SMOOTH = 0.5
"""The correlation with the record before from which a field's level and jumps are watched."""
OUTSIDE = 3.0
"""The surprise from which a value is outside the usual range, and may belong to another mode."""
FAR_OUTSIDE = 12.0
"""In spreads. So far out, a value is outside even if the sketch holds many like it, as from a start in another mode."""
DOUBT_SCALE = 1.0
"""In spreads: the least scale of the tails of a field that has shown only one independent value."""
SLEW = 1.15
"""The most that a grown field's spread changes at one refit."""
VALLEY = 0.1
"""Between two modes lies less than this share of the values of the rarer."""
ABSURD = 1000.0
"""In spreads. A cycle learns no value as farther out than this."""
HELD_LIGHTLY = 512.0
"""The weight that the past keeps at an adoption, so that the next few hundred records count as much."""


@inlined_kernel
def has_cycle(field: Field) -> bool:
    return field.season.period > 0 or field.cycle.in_use


@inlined_kernel
def resolution(field: Field) -> float:
    """One step of the sensor. In records that do not follow on from each other, a step says nothing of it."""
    return field.resolution * field.in_series


@inlined_kernel
def is_one_step(field: Field, x: float) -> bool:
    """Whether a field that mostly stands still has moved by one step of its sensor. A flag's 0 and 1 are no steps."""
    step = 1.001 * field.resolution
    is_still = field.in_series and field.spread <= step
    return is_still and 0.0 < abs(x - field.centre) <= step and field.centre not in (0.0, 1.0)


@kernel
def least_deviation(field: Field) -> float:
    """Of a mode. It is taken to be no finer than the field's own noise would make likely."""
    return max(0.3 * resolution(field), 0.25 * field.spread * math.sqrt(1.0 - field.autocorrelation))


@inlined_kernel
def is_outside(field: Field, reading: Reading) -> bool:
    return reading.value_surprise >= OUTSIDE or abs(reading.number - field.centre) > FAR_OUTSIDE * field.spread > 0.0


@rare_kernel
def _forecast(field: Field, local_time: float, reading: Reading) -> None:
    if field.cycle.in_use and not field.season.period:
        reading.forecast, spread = cycle.forecast(field.cycle, reading.number)
    else:
        reading.forecast, spread = season.forecast(field.season, local_time)
    reading.spread = max(spread, 0.5 * resolution(field), 0.01 * field.spread)
    if np.isnan(spread):
        reading.forecast = np.nan


@rare_kernel
def _crosses_valley(field: Field, start: float, end: float) -> bool:
    """Whether a step leads from one common range of values to another, across ground where the field never rests."""
    held, third = field.calibrators[VALUE].sketch, (end - start) / 3.0
    below_start, below_end = sketch.tails(held, start - third)[0], sketch.tails(held, end + third)[0]
    past_start, short_of_end = sketch.tails(held, start + third)[0], sketch.tails(held, end - third)[0]
    ends = min(abs(past_start - below_start), abs(below_end - short_of_end))
    return ends >= modes.SHARE * held.total and abs(short_of_end - past_start) < VALLEY * ends


@inlined_kernel
def _follow_on(field: Field, follows_pause: bool, reading: Reading) -> None:
    # Coming back from a fault is no jump.
    returned = abs(reading.x - field.last_ordinary) < abs(reading.x - field.previous)
    before = field.last_ordinary if returned else field.previous
    foretold = before + reading.forecast - field.last_forecast
    if abs(reading.x - foretold) < abs(reading.x - before):
        before = foretold  # nor is a step that the cycle foretold
    jumps, step = field.calibrators[JUMP], reading.x - before
    is_far = reading.is_smooth and abs(step) > field.spread * 0.25 and not -jumps.low.start <= step <= jumps.high.start
    reading.changes_mode = is_far and _crosses_valley(field, before, reading.x)
    reading.before = np.nan if follows_pause or field.was_away or reading.changes_mode else before


@inlined_kernel
def _learns_step(field: Field, chance: float) -> bool:
    return field.points.weight < 256.0 or chance * calibrator.THINNING < 1.0


@inlined_kernel
def read(head: Head, field: Field, x: float, local_time: float, result: Result, reading: Reading) -> None:
    reading.number, reading.x, reading.is_smooth = x, x, field.autocorrelation > SMOOTH and not head.shared
    reading.value_surprise = calibrator.surprise(field.calibrators[VALUE], x)
    if is_outside(field, reading) and (
        (modes.holding(field.modes, x, least_deviation(field), head.count) >= 0)
        or (season.foretells(field.season, local_time, x, field.centre))
    ):
        reading.x = np.nan
        return
    if has_cycle(field):
        _forecast(field, local_time, reading)
    needs_step = reading.is_smooth or head.detector == AUTOCORRELATED or _learns_step(field, result.chance)
    if needs_step and field.seen and not head.shared:
        _follow_on(field, result.follows_pause, reading)


@inlined_kernel
def follow(head: Head, field: Field, reading: Reading, local_time: float, ordinary: bool, gross_outlier: bool) -> None:
    """Keep up with the stream, whether or not this record is learned."""
    x = reading.number
    if field.seen and x != field.previous:
        field.finest_step = min(field.finest_step or np.inf, abs(x - field.previous))
    if ordinary or not field.seen:
        field.last_ordinary = x
    field.previous, field.last_forecast, field.was_away = x, reading.forecast, np.isnan(reading.x)
    field.seen += 1
    if not (gross_outlier or np.isnan(reading.signals[LEVEL].value)):
        field.level = reading.signals[LEVEL].value
    elif reading.changes_mode and not has_cycle(field):
        field.level = x
    if reading.is_smooth:
        cycle.add(field.cycle, x, ordinary)
    if np.isnan(local_time):
        return
    if not head.shared:
        novelty.follow(field, reading)
    if field.active:
        absurd = ABSURD * field.spread
        season.add(field.season, min(max(x, field.centre - absurd), field.centre + absurd), local_time)


@inlined_kernel
def learn(field: Field, reading: Reading, chance: float) -> None:
    for signal in range(SIGNAL_COUNT):
        x, held = reading.signals[signal].value, field.calibrators[signal]
        if not np.isnan(x):
            calibrator.add_clipped(held, x, chance)
    if not np.isnan(reading.before) and field.active and _learns_step(field, chance):
        point = min(max(place_number(field, reading.x), -4.0), 4.0)
        moments.add(field.points, point)
        step = min(abs(reading.x - reading.before), 4.0 * field.spread)
        field.mean_step += (step - field.mean_step) / min(field.points.weight, 256.0)
        moments.add(field.steps, point - min(max(place_number(field, reading.before), -4.0), 4.0))


@kernel
def _least_scale(field: Field, signal: int) -> float:
    """A floor for the scale of a signal's tails, so that a hair beyond a hard edge is no surprise."""
    # A wandering signal's peaks come from a few excursions, which understate how far the next may go.
    wandering = field.autocorrelation**2 if signal == VALUE else 1.0 if signal == LEVEL else 0.0
    own = calibrator.spread(field.calibrators[signal]) * (0.1 + 0.15 * wandering)
    if FOLLOWS_CYCLE[signal] and has_cycle(field):
        usual_error = max(field.season.spread if field.season.period else field.cycle.error, 0.5 * resolution(field))
        return max(
            own, 0.1, (0.1 if signal == LEVEL else 0.4) * resolution(field) / max(usual_error, 0.01 * field.spread)
        )
    step = resolution(field) * (0.1 if signal == LEVEL else 0.4)
    doubt = 0.0 if signal == JUMP else DOUBT_SCALE * math.sqrt(field.doubt)
    return max(own, max(0.01, doubt, step / field.spread) * (1.0 if IS_COORDINATE[signal] else field.spread))


@kernel
def refit(field: Field, retained: float, with_tails: bool, least_spread: float, is_series: bool) -> None:
    values = field.calibrators[VALUE]
    for signal in range(SIGNAL_COUNT):
        calibrator.refresh(field.calibrators[signal], retained)
    field.active = values.sketch.total >= 8.0
    if not field.active:
        return
    moments.fade(field.points, retained)
    moments.fade(field.steps, retained)
    if field.points.weight > 32.0 and field.points.squares > 0.0:
        field.autocorrelation = max(1.0 - 0.5 * field.steps.squares / field.points.squares, 0.0)
    field.in_series = is_series or field.autocorrelation > SMOOTH
    field.centre, spread = sketch.quantile(values.sketch, 0.5), max(calibrator.spread(values), least_spread)
    if field.in_series and spread > 0.0 and values.sketch.total >= calibrator.YOUNG:
        # With two modes, the robust spread leaps as one's share passes three tenths. The PCA could not follow that.
        spread = min(max(spread, field.spread / SLEW), field.spread * SLEW)
    field.spread = max(spread, 1e-100) if spread > 0.0 else calibrator.unit_of_constant(field.centre)
    # A field that rarely moves shows only its faults, which are no steps of a sensor.
    field.resolution = min(field.finest_step or np.inf, calibrator.unit_of_constant(field.centre))
    # Of n values with a lag-1 correlation r, about n (1 - r) / 2 are independent, and 1 - r follows from the steps.
    independent = values.sketch.total * 0.4 * (field.mean_step / field.spread) ** 2
    # A smooth swing takes small steps too, but unlike a random walk it crosses its range again and again.
    field.cycle.triggers *= retained
    independent += (0.5 * field.cycle.triggers) ** 2
    field.doubt = field.autocorrelation / (1.0 + independent) if field.autocorrelation > SMOOTH else 0.0
    cycle.set_levels(
        field.cycle, sketch.quantile(values.sketch, 0.01), field.centre, sketch.quantile(values.sketch, 0.99)
    )
    for signal in range(SIGNAL_COUNT):
        held = field.calibrators[signal]
        if held.sketch.size and (with_tails or not held.ready):
            least = max(_least_scale(field, signal), 0.2 * least_spread if signal == VALUE else 0.0)
            least = least if spread > 0.0 else field.spread
            calibrator.refit(held, least, SHAPE_COSTS[signal])


@kernel
def move(field: Field, by: float) -> None:
    """Carry what is known over to a new level."""
    calibrator.shift(field.calibrators[VALUE], by)
    field.centre += by
    field.season.origin += by if field.season.period else 0.0
    if not has_cycle(field):
        calibrator.shift(field.calibrators[LEVEL], by)
        field.level += by


@kernel
def hold_lightly(field: Field) -> None:
    for signal in range(SIGNAL_COUNT):
        held = field.calibrators[signal]
        calibrator.refresh(held, min(HELD_LIGHTLY / max(held.sketch.total, 1.0), 1.0))


@kernel
def clear(field: Field) -> None:
    for signal in range(SIGNAL_COUNT):
        calibrator.clear(field.calibrators[signal])
    for mode in field.modes.places:
        modes.clear(mode)
    cycle.clear(field.cycle)
    moments.fade(field.points, 0.0)
    moments.fade(field.steps, 0.0)
    season.clear(field.season)
    novelty.clear(field, LEVEL)
    field.seen, field.autocorrelation, field.doubt, field.finest_step = 0, 0.0, 0.0, 0.0
