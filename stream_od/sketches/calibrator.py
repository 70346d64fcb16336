"""A tail calibrator learns the distribution of one quantity, and says how surprising a reading of it is.

A surprise is -log10 of the chance of a reading at least this far out on its side.
"""

import math
from typing import Annotated

import numpy as np

from stream_od.arrays import Array
from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.kernel.prefetching import prefetch
from stream_od.sketches import sketch, tail
from stream_od.sketches.layout import Int32, Struct
from stream_od.sketches.logarithms import log10

ENOUGH = 80.0
"""The weight at which a calibrator starts to answer."""
YOUNG = 1500.0
THINNING = 8.0
"""Past its youth, a calibrator learns every reading in its tails, and one in THINNING of the rest."""
CLIP_LEVEL = 7.0
"""The surprise at which a reading is clipped before it is learned."""
JITTER = 0.05
"""Readings short of one by this share of its excess count with it, so that jitter makes no new extreme."""
MILD = 2.5
"""A field's surprise below this flags nothing, so the curve's word is taken without fetching the sketch."""
ANY_TAIL, LIGHT_TAIL = 8.0, 40.0
"""Costs of a tail's shape: for readings as they come, and for those that are averages or logarithms already."""
BUFFERED = 24
"""The readings that go into the sketch together, since fetching it from memory costs more than adding them."""
_SKETCH_BYTES = sketch.FadingSketch.dtype.itemsize


class Calibrator(Struct):
    """What every reading needs comes before the sketch, where it is prefetched."""

    lowest: float  # readings are learned clipped to these, so that one outlier cannot stretch a tail
    highest: float
    low: tail.Tail
    high: tail.Tail
    ready: bool
    waiting: Int32
    sketch: sketch.FadingSketch
    buffer: Annotated[Array[float], BUFFERED]


@kernel
def clear(calibrator: Calibrator) -> None:
    calibrator.ready, calibrator.waiting = False, 0
    sketch.clear(calibrator.sketch)


@kernel
def in_tail(calibrator: Calibrator, x: float) -> bool:
    return x > calibrator.high.start or -x > calibrator.low.start


@rare_kernel
def tail_surprise(calibrator: Calibrator, x: float, counted_from: float) -> float:
    """The surprise of a reading in a tail: the curve's, unless such readings were counted more often than it says.

    In a continuous tail, a surprise below `counted_from` is not checked against the count.
    """
    sign = 1.0 if x > calibrator.high.start else -1.0
    side = calibrator.high if sign > 0.0 else calibrator.low
    fitted = tail.surprise(side, sign * x)
    if fitted < counted_from and side.is_continuous:
        return fitted
    below, above = sketch.tails_near_end(calibrator.sketch, x - JITTER * (x - sign * side.start), sign > 0.0)
    counted = above if sign > 0.0 else below
    counted -= side.strays + 2.0  # faults are no precedent, and nor is what has come only once or twice
    return min(fitted, log10(calibrator.sketch.total / counted)) if counted > 0.0 else fitted


@inlined_kernel
def surprise(calibrator: Calibrator, x: float) -> float:
    """The surprise on either side, or 0 for a reading in neither tail."""
    return tail_surprise(calibrator, x, MILD) if calibrator.ready and in_tail(calibrator, x) else 0.0


@kernel
def high_surprise(calibrator: Calibrator, x: float) -> float:
    """The surprise on the high side, over the whole range."""
    if not calibrator.ready:
        return 0.0
    if x > calibrator.high.start:
        return tail_surprise(calibrator, x, 0.0)
    return max(-log10(sketch.tails(calibrator.sketch, x)[1] / calibrator.sketch.total), 0.0)


@kernel
def clip(calibrator: Calibrator, x: float) -> float:
    return min(max(x, calibrator.lowest), calibrator.highest) if calibrator.ready else x


@rare_kernel
def _flush(calibrator: Calibrator) -> None:
    is_young = calibrator.sketch.total < YOUNG
    if calibrator.waiting > 1:
        prefetch(calibrator.sketch, _SKETCH_BYTES)
    for x in calibrator.buffer[: calibrator.waiting]:
        sketch.add(calibrator.sketch, x, 1.0 if is_young or in_tail(calibrator, x) else THINNING)
    calibrator.waiting = 0


@inlined_kernel
def _is_wanted(calibrator: Calibrator, x: float, chance: float) -> bool:
    return chance * THINNING < 1.0 or calibrator.sketch.total < YOUNG or in_tail(calibrator, x)


@inlined_kernel
def _hold(calibrator: Calibrator, x: float) -> None:
    calibrator.buffer[calibrator.waiting] = x
    calibrator.waiting += 1
    if calibrator.waiting == BUFFERED or not calibrator.ready:
        _flush(calibrator)


@inlined_kernel
def add(calibrator: Calibrator, x: float, chance: float) -> None:
    """Learn a reading. `chance` is a uniform draw."""
    if _is_wanted(calibrator, x, chance):
        _hold(calibrator, x)


@inlined_kernel
def add_clipped(calibrator: Calibrator, x: float, chance: float) -> None:
    if _is_wanted(calibrator, x, chance):
        _hold(calibrator, clip(calibrator, x))


@kernel
def refresh(calibrator: Calibrator, retained: float) -> None:
    """Scale all weights by `retained`, and bring the sketch's answers up to date."""
    _flush(calibrator)
    sketch.refresh(calibrator.sketch, retained)


@kernel
def refit(calibrator: Calibrator, least_scale: float, shape_cost: float) -> None:
    """Fit the tails of a refreshed sketch. Neither falls off faster than `least_scale`, which is above 0."""
    calibrator.ready = calibrator.sketch.total >= (0.25 * ENOUGH if calibrator.ready else ENOUGH)
    if not calibrator.ready:
        return
    tail.fit(calibrator.low, calibrator.sketch, -1.0, least_scale, shape_cost)
    tail.fit(calibrator.high, calibrator.sketch, 1.0, least_scale, shape_cost)
    # A side on which nothing was ever seen borrows its unit from the other.
    either = max(calibrator.low.scale, calibrator.high.scale)
    calibrator.low.scale = max(calibrator.low.scale or either, least_scale)
    calibrator.high.scale = max(calibrator.high.scale or either, least_scale)
    calibrator.lowest, calibrator.highest = (
        -tail.reach(calibrator.low, CLIP_LEVEL),
        tail.reach(calibrator.high, CLIP_LEVEL),
    )


@kernel
def shift(calibrator: Calibrator, by: float) -> None:
    _flush(calibrator)
    for i in range(calibrator.sketch.size):
        calibrator.sketch.value[i] += by
    calibrator.low.start -= by
    calibrator.high.start += by
    calibrator.lowest += by
    calibrator.highest += by


@kernel
def spread(calibrator: Calibrator) -> float:
    """A standard deviation that the outer three tenths cannot move, or 0 for a constant.

    Values tied at the median are left out, so that a field that is mostly 0 is measured by its other values.
    """
    held = calibrator.sketch
    median, width = sketch.quantile(held, 0.5), math.inf
    at_most, at_least = sketch.tails(held, median)
    outer = 0.3 * max(2.0 - (at_most + at_least) / held.total, 0.0)
    for step in range(5):  # the outer share is split between the two sides in the way that gives the least width
        low, high = sketch.quantile(held, outer * step / 4), sketch.quantile(held, 1.0 - outer * (4 - step) / 4)
        width = min(width, max(median - low, high - median))
    return width


@kernel
def unit_of_constant(value: float) -> float:
    """A constant has no spread to measure a change by: take a hundredth of it, and a whole step for a whole number."""
    return max(0.01 * abs(value), 1.0 if value == np.floor(value) else 1e-100)
