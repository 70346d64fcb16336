"""A field's own cycle, of any length: a template by phase, locked to the field as an oscilloscope's trigger is.

The trigger is a rise through a high level after a visit to a low one. Without one the phase runs on, so a swing that
stops is still forecast.
"""

import math
from typing import Annotated

import numpy as np

from stream_od.arrays import Array
from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.sketches.layout import Float32, Struct

BINS = 48
SHORTEST = 4.0
"""In records. Noise alone triggers about this often."""
STEADY = 0.1
"""The periods are steady while they differ from their mean by less than this share, on average."""
PERIODS = 8.0
"""The periods that the mean spans, and that must pass before the cycle is used."""
MEMORY = 32.0
"""The values that each bin's mean spans."""
BETTER = 0.2
"""The cycle is used while its error is below this share of the field's mean distance from its centre."""
PHASE_REACH = 2.0
"""In jitters: how far the true phase may be from the one that is followed."""


class Cycle(Struct):
    in_use: bool
    armed: bool
    was_unusual: bool
    has_triggered: bool  # the time before the first trigger is no period
    low: float
    high: float
    origin: float  # the bins hold offsets from it, which keeps float32 precise enough
    previous: float
    age: float  # records since the last trigger
    triggers: float  # how often the field has crossed its range
    periods: float
    period: float
    jitter: float
    error: float
    rival: float
    count: Annotated[Array[Float32], BINS]
    mean: Annotated[Array[Float32], BINS]
    spread: Annotated[Array[Float32], BINS]  # the mean absolute error


@kernel
def clear(cycle: Cycle) -> None:
    cycle.in_use, cycle.periods, cycle.jitter, cycle.error, cycle.rival = False, 0.0, 0.0, 0.0, 0.0
    cycle.has_triggered, cycle.armed, cycle.period, cycle.triggers = False, False, 0.0, 0.0
    cycle.count[:], cycle.mean[:], cycle.spread[:] = 0.0, 0.0, 0.0


@kernel
def _position(cycle: Cycle, age: float) -> float:
    phase = age / cycle.period
    return (phase - math.floor(phase)) * BINS


@kernel
def _template(cycle: Cycle, position: float) -> float:
    here = int(position)
    near = (here + (1 if position - here > 0.5 else BINS - 1)) % BINS
    return cycle.mean[here] + (
        abs(position - here - 0.5) * (cycle.mean[near] - cycle.mean[here]) if cycle.count[near] else 0.0
    )


@inlined_kernel
def _overshoot(cycle: Cycle, x: float) -> float:
    """The part of a record since the trigger, or NaN where x brings none."""
    if cycle.armed and x > cycle.high >= cycle.previous:
        return (x - cycle.high) / (x - cycle.previous)
    return np.nan


@inlined_kernel
def _is_on_time(cycle: Cycle, age: float) -> bool:
    return abs(age - cycle.period) <= max(4.0 * cycle.jitter, STEADY * cycle.period)


@kernel
def forecast(cycle: Cycle, x: float) -> tuple[float, float]:
    """The usual value and its mean absolute error at this phase, which a trigger that is about on time corrects."""
    age, overshoot = cycle.age + 1.0, _overshoot(cycle, x)
    position = _position(cycle, overshoot if _is_on_time(cycle, age - overshoot) else age)
    here = int(position)
    if cycle.count[here] < 2.0:
        return np.nan, np.nan
    spread = max(cycle.spread[here], cycle.spread[(here + 1) % BINS], cycle.spread[(here + BINS - 1) % BINS])
    # The phase is known only as well as the periods agree, which widens the spread wherever the template is steep.
    reach, low, high = (
        PHASE_REACH * cycle.jitter / cycle.period * BINS,
        _template(cycle, position),
        _template(cycle, position),
    )
    for step in range(-2, 3):
        near = (position + 0.5 * step * reach) % BINS % BINS
        if cycle.count[int(near)]:
            low, high = min(low, _template(cycle, near)), max(high, _template(cycle, near))
    return cycle.origin + _template(cycle, position), max(spread, cycle.error, 0.5 * (high - low))


@rare_kernel
def _trigger(cycle: Cycle, period: float) -> None:
    cycle.triggers += 1.0
    cycle.periods = min(cycle.periods + 1.0, PERIODS)
    step = period - cycle.period
    if cycle.in_use:  # one missed trigger must not undo what is known
        step = min(max(step, -2.0 * STEADY * cycle.period), 2.0 * STEADY * cycle.period)
    cycle.period += step / cycle.periods
    cycle.jitter += (abs(step) * (cycle.periods > 1.0) - cycle.jitter) / cycle.periods
    is_steady = cycle.periods == PERIODS and cycle.jitter < STEADY * cycle.period and cycle.period >= SHORTEST
    cycle.in_use = is_steady and cycle.error < (1.3 if cycle.in_use else 1.0) * BETTER * cycle.rival


@kernel
def _learn(cycle: Cycle, offset: float) -> None:
    position = _position(cycle, cycle.age)
    here = int(position)
    error = offset - (_template(cycle, position) if cycle.count[here] else cycle.mean[here])
    cycle.count[here] = min(cycle.count[here] + 1.0, max(MEMORY, 4.0 * cycle.period / BINS))
    cycle.mean[here] += error / cycle.count[here]
    if cycle.count[here] > 1.0:
        cycle.spread[here] += (abs(error) - cycle.spread[here]) / (cycle.count[here] - 1.0)
        cycle.error += (abs(error) - cycle.error) / (4.0 * cycle.period)
        cycle.rival += (abs(offset) - cycle.rival) / (4.0 * cycle.period)


@inlined_kernel
def add(cycle: Cycle, x: float, is_ordinary: bool) -> None:
    """Move on by one record. Unusual ones in a row can bring the phase back into step, but teach nothing."""
    overshoot = _overshoot(cycle, x)
    cycle.age += 1.0
    cycle.armed |= x < cycle.low
    cycle.previous = x
    is_spike, cycle.was_unusual = not (is_ordinary or cycle.was_unusual), not is_ordinary
    if not (np.isnan(overshoot) or is_spike):
        age = cycle.age - overshoot
        is_early = cycle.in_use and age < cycle.period and not _is_on_time(cycle, age)
        if is_ordinary and (cycle.has_triggered or cycle.periods):
            _trigger(cycle, max(age, 1.0))
        cycle.has_triggered = True
        if not is_early:
            cycle.age, cycle.armed = overshoot, False
    if is_ordinary and cycle.period >= SHORTEST and cycle.jitter < 2.0 * STEADY * cycle.period:
        _learn(cycle, min(max(x - cycle.origin, -1e37), 1e37))


@kernel
def set_levels(cycle: Cycle, low: float, centre: float, high: float) -> None:
    """Follow the field's range, as long as no template rests on the trigger staying where it is."""
    if not cycle.in_use:
        for here in range(BINS):
            cycle.mean[here] += min(max(cycle.origin - centre, -1e37), 1e37) if cycle.count[here] else 0.0
        cycle.origin, cycle.low, cycle.high = centre, low + 0.35 * (high - low), low + 0.6 * (high - low)
