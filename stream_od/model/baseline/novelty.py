"""In a series, the surprise of a signal that is far from every earlier value of it."""

import math

import numpy as np

from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.model.baseline.constants import (
    UNUSUAL,
)
from stream_od.model.baseline.state import NOVELTY_NAMES, Baseline, Field, Reading, Work
from stream_od.model.views.table import (
    FOLLOWS_CYCLE,
    NOVELTY_MEMORIES,
    SIGNAL_NAMES,
)
from stream_od.sketches import support
from stream_od.sketches.support import Support

RANGE_STEP, NOISE_STEP = 0.03, 0.6
"""A new value is ten times less likely for each step that parts it from all earlier ones.

A step is the first share of their range, or the second of the noise where that is more.
"""
CYCLE_NOISE = 2.0
"""In spreads of a cycle's forecast, which is itself uncertain."""
ENOUGH = 200
"""Among fewer values than this, most are firsts."""
REACH = 0.9
"""Novelty rests on counting, which cannot vouch for much more than UNUSUAL."""

_WATCHED = tuple(map(SIGNAL_NAMES.index, NOVELTY_NAMES))


@rare_kernel
def _surprise(seen: Support, x: float, noise: float) -> float:
    distance, extent = support.distance(seen, x)
    if seen.count < ENOUGH or distance * support.RESOLUTION <= extent:
        return 0.0
    return min(math.log10(seen.count), UNUSUAL) + distance / max(RANGE_STEP * extent, NOISE_STEP * noise)


@inlined_kernel
def _noise(field: Field, reading: Reading, signal: int) -> float:
    if FOLLOWS_CYCLE[signal] and not np.isnan(reading.forecast):
        return CYCLE_NOISE
    return max(field.spread * math.sqrt(1.0 - field.autocorrelation), field.resolution)


@inlined_kernel
def score(baseline: Baseline, work: Work) -> float:
    """Fill in each signal's novelty, and return the score that the largest earns."""
    largest = 0.0
    for j in range(len(baseline.fields) if work.result.is_series else 0):
        field, reading = baseline.fields[j], work.readings[j]
        for place, watched in enumerate(_WATCHED):
            signal, seen = reading.signals[watched], field.supports[place]
            if not (np.isnan(signal.value) or support.is_known_covered(seen, signal.value)):
                noise = _noise(field, reading, watched) / math.sqrt(NOVELTY_MEMORIES[watched])
                signal.novelty = _surprise(seen, signal.value, noise)
                largest = max(largest, 0.0 if reading.is_excused or signal.is_carried else signal.novelty)
    if not largest:
        return 0.0
    largest -= math.log10(2.0 * len(baseline.fields))  # for either side of each field
    return min(largest, UNUSUAL + REACH * math.tanh(max(largest - UNUSUAL, 0.0) / REACH))


@inlined_kernel
def follow(field: Field, reading: Reading) -> None:
    for place, watched in enumerate(_WATCHED):
        signal = reading.signals[watched]
        if not np.isnan(signal.value):
            support.add(field.supports[place], signal.value)


@kernel
def clear(field: Field, signal: int) -> None:
    for place, watched in enumerate(_WATCHED):
        if watched == signal:
            support.clear(field.supports[place])
