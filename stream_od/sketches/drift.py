"""How far one key's field has slowly moved from where it began: an EWMA chart of batch means.

The batches are lengthened until their means are independent, so a cycle averages out, and a field that wanders never
gets a starting point to drift from. Where time is known, a batch lasts at least an hour, so the start spans a day.
"""

import math

import numpy as np

from stream_od.kernel import inlined_kernel, kernel
from stream_od.sketches.layout import Float32, Int8, Int32, Struct

BATCHES = 24
"""The batches that make the starting point. It takes in more for as long as the field stays at it."""
MOST_BATCHES = 4096
"""By then the starting point is known to a sixtieth of a deviation."""
BATCH_SECONDS = 3600.0
CORRELATED = 0.3
"""From this lag-1 correlation of their means, the batches are too short. Independent ones pass 19 times in 20."""
FAST, SLOW = 10.0, 40.0
"""The batches that the chart spans, and those of the slower average against which its slope is taken."""
LEAST_CAUGHT_UP = 0.1
STEP = 2.0
"""One batch counts as at most this many deviations from the chart, since only a slow move is drift."""
ELSEWHERE = 24.0
"""A value this many deviations from the chart belongs to another operating mode, and is left out."""
AT_START = 0.5
"""In deviations. Within it a field is where it began, and from twice as far its whole move is taken as drift."""
CERTAIN = 1.5
"""In deviations of a batch mean, which is over six of the chart's own: no chance move is undone."""
STEADY = 2.0
"""Drift is undone only if the batch means vary less than this many times the noise. A field with modes or cycles
can change its mean with no change in any of them."""
MOST_DOUBLINGS = 24
LARGEST = 1e18
"""Offsets are clipped to this, so that their squares fit a float32."""


class Drift(Struct):
    origin: float  # the mean at the start
    carried: float  # the drift before this start
    variance: Float32  # of the batch means
    steps: Float32  # their mean squared successive difference
    noise: Float32  # half that of single records
    previous: Float32
    total: Float32  # of the current batch, less the origin
    level: Float32  # the chart, in the field's unit
    slow: Float32
    batches: Int32
    filled: Int32
    period: Int32  # the stretch of time in which the current batch began
    doublings: Int8  # of the length of a batch


@kernel
def deviation(drift: Drift) -> float:
    """The unit of the chart. The mean of a long batch is so precise that it alone would make news of anything."""
    return math.sqrt(max(drift.variance, drift.noise))


@inlined_kernel
def distance(drift: Drift) -> float:
    return drift.level / deviation(drift) if drift.level else 0.0


@inlined_kernel
def squared_distance(drift: Drift) -> float:
    return drift.level**2 / max(drift.variance, drift.noise) if drift.level else 0.0


@inlined_kernel
def is_beyond(drift: Drift, squared_deviations: float) -> bool:
    return drift.level**2 > squared_deviations * max(drift.variance, drift.noise)


@kernel
def slope(drift: Drift) -> float:
    """The change in one batch."""
    return (drift.level - drift.slow) * (1.0 / SLOW)


@kernel
def ramp_slope(drift: Drift) -> float:
    """The change in one batch, of a steady move from the start. `slope` reaches it only after some SLOW batches.

    How far the slower average has caught up tells how long the move has gone on.
    """
    caught_up = min(max(drift.slow / drift.level, LEAST_CAUGHT_UP), 1.0)
    return slope(drift) / (caught_up * (2.0 - caught_up))


@inlined_kernel
def offset(drift: Drift) -> float:
    """What to take from a value to undo the drift. It makes up for the chart's lag."""
    least = max(AT_START**2 * drift.noise, CERTAIN**2 * drift.variance)
    if drift.level**2 <= least or drift.variance > STEADY * drift.noise:
        return drift.carried
    if drift.slow**2 <= AT_START**2 * drift.variance:  # a few values from a heavy tail move only the fast chart
        return drift.carried
    return drift.carried + min(abs(drift.level) / math.sqrt(least) - 1.0, 1.0) * (drift.level + FAST * slope(drift))


@kernel
def restart(drift: Drift, doublings: int) -> None:
    drift.carried, drift.doublings = offset(drift), min(drift.doublings + doublings, MOST_DOUBLINGS)
    drift.batches, drift.filled, drift.total, drift.level, drift.slow = 0, 0, 0.0, 0.0, 0.0
    drift.variance, drift.steps, drift.noise = 0.0, 0.0, 0.0


@kernel
def _extend_start(drift: Drift, mean: float) -> None:
    drift.batches += 1
    share = 1.0 / drift.batches
    if 1 < drift.batches <= BATCHES:
        drift.steps += ((mean - drift.previous) ** 2 - drift.steps) / (drift.batches - 1)
    drift.variance = (1.0 - share) * (drift.variance + share * mean**2)
    drift.origin += share * mean
    drift.previous = (1.0 - share) * mean
    if drift.batches == BATCHES and drift.steps <= 2.0 * (1.0 - CORRELATED) * drift.variance:
        restart(drift, 1 + (drift.steps < 0.5 * drift.variance))


@kernel
def _close_batch(drift: Drift) -> None:
    mean, unit = drift.total / drift.filled, deviation(drift)
    drift.total, drift.filled = 0.0, 0
    if drift.batches >= BATCHES:
        step = min(max(mean - drift.level, -STEP * unit), STEP * unit)
        mean, level = drift.level + step, drift.level + step * (1.0 / FAST)
        drift.level, drift.slow = level, drift.slow + (level - drift.slow) * (1.0 / SLOW)
    if drift.batches < MOST_BATCHES and abs(drift.level) <= AT_START * unit:
        _extend_start(drift, mean)


@inlined_kernel
def add(drift: Drift, x: float, step: float, elapsed: float) -> bool:
    """Learn a value, given its step from the last. `elapsed` is NaN without time. Returns whether the chart moved."""
    reach = ELSEWHERE**2 * max(drift.variance, drift.noise)
    if drift.batches >= BATCHES and (x - drift.origin - drift.level) ** 2 > reach > 0.0:
        return False
    length = 1 << drift.doublings
    period = drift.period + 1 if np.isnan(elapsed) else int(elapsed / (BATCH_SECONDS * length))
    closes = drift.filled >= length and period != drift.period
    if closes:
        _close_batch(drift)
    if drift.filled == 0:
        drift.period = 0 if np.isnan(elapsed) else period
        drift.origin = drift.origin if drift.batches else x
    drift.total += min(max(x - drift.origin, -LARGEST), LARGEST)
    drift.filled = min(drift.filled + 1, 2**30)
    if drift.batches < BATCHES:
        drift.noise += (0.5 * min(step**2, LARGEST**2) - drift.noise) / ((drift.batches + 1.0) * drift.filled)
    return closes and drift.level != 0.0
