"""One tail of a sketch as a generalised Pareto curve, which gives chances far below one in the records seen.

This is peaks over threshold (Pickands, 1975). The low tail is the high tail of the mirrored values: `sign` is -1 or 1.
"""

import math

from stream_od.kernel import kernel
from stream_od.sketches.layout import Float32, Struct
from stream_od.sketches.logarithms import LN10, log1p
from stream_od.sketches.sketch import Sketch

PEAKS = 100.0
"""The weight that the curve is fitted to, or a tenth of the sketch where that is less."""
STRAYS = 2.5
STRAY_LEAP = 4.0
"""Up to STRAYS values that lie this many times as far out as all the others are faults, not a heavy tail."""
HEAVY = 0.2
"""A tail with this shape has shown itself heavy, and is doubted no further."""
TIE = 0.2
"""The share of the peaks' weight from which one value breaks the curve."""


class Tail(Struct):
    share: Float32
    shape: Float32
    strays: Float32
    is_continuous: bool  # no one value holds much of its weight
    scale: float
    start: float


@kernel
def _knot(sketch: Sketch, sign: float, rank: int) -> int:
    """The knot at this rank, counted inwards from the tail's end."""
    return sketch.size - 1 - rank if sign > 0.0 else rank


@kernel
def _beyond(sketch: Sketch, sign: float, rank: int) -> float:
    i = _knot(sketch, sign, rank)
    return sketch.weights[i].over if sign > 0.0 else sketch.weights[i].under


@kernel
def _excess(tail: Tail, sketch: Sketch, sign: float, rank: int) -> float:
    return sign * sketch.value[_knot(sketch, sign, rank)] - tail.start


@kernel
def _mean_log(tail: Tail, sketch: Sketch, sign: float, outer: int, inner: int, rate: float) -> float:
    """The mean of log(1 + rate * excess) / rate over the peaks, which is their mean excess at rate 0."""
    total = 0.0
    for rank in range(outer, inner):
        excess, at = _excess(tail, sketch, sign, rank), sketch.weights[_knot(sketch, sign, rank)].at
        between = _beyond(sketch, sign, rank + 1) - _beyond(sketch, sign, rank) - at
        if at + between > 0.0:
            excess -= 0.5 * (excess - _excess(tail, sketch, sign, rank + 1)) * between / (at + between)
            total += (at + between) * (log1p(rate * excess) / rate if rate > 0.0 else excess)
    return total / (_beyond(sketch, sign, inner) - tail.strays)


@kernel
def fit(tail: Tail, sketch: Sketch, sign: float, least_scale: float, shape_cost: float) -> None:
    """Fit by likelihood, of which a unit of shape must earn `shape_cost`: a tail is light until the data insist.

    The scale is left at 0 where no value lies beyond the median.
    """
    wanted, inner = min(PEAKS, 0.1 * sketch.total), 0
    while inner < sketch.size - 1 and _beyond(sketch, sign, inner) < wanted:
        if _beyond(sketch, sign, inner) + sketch.weights[_knot(sketch, sign, inner)].at > 0.5 * sketch.total:
            break
        inner += 1
    tail.start = sign * sketch.value[_knot(sketch, sign, inner)]
    outer = 0
    for rank in range(1, inner):
        if _beyond(sketch, sign, rank) > min(STRAYS, 0.5 * _beyond(sketch, sign, inner)):
            break
        if _excess(tail, sketch, sign, rank - 1) > STRAY_LEAP * _excess(tail, sketch, sign, rank):
            outer = rank
    tail.strays = _beyond(sketch, sign, outer)
    peaks = _beyond(sketch, sign, inner) - tail.strays
    tail.is_continuous = True
    for rank in range(inner + 1):
        tail.is_continuous &= sketch.weights[_knot(sketch, sign, rank)].at <= TIE * peaks
    tail.share = max(peaks, 1.0) / (sketch.total + 1.0)
    tail.scale, tail.shape = 0.0, 1.0 / (peaks + 2.0)
    if peaks < 0.1:
        return
    # With rate = shape / scale fixed, the best scale has a closed form, so one search over the rate finds both.
    scale, shape = _mean_log(tail, sketch, sign, outer, inner, 0.0), 0.0
    rate = 0.07 / scale
    for _ in range(24):
        trial = _mean_log(tail, sketch, sign, outer, inner, rate)
        gain = peaks * (math.log(scale / trial) - (rate * trial - shape))
        if trial < least_scale or gain <= shape_cost * (min(rate * trial, HEAVY) - min(shape, HEAVY)):
            break
        scale, shape, rate = trial, rate * trial, 1.7 * rate
    tail.scale = scale
    tail.shape += shape


@kernel
def surprise(tail: Tail, mirrored: float) -> float:
    """-log10 of the chance of a value this far out, for one beyond the tail's start."""
    reach = log1p(min(tail.shape * (mirrored - tail.start) / tail.scale, 1e300)) / tail.shape
    return (reach - math.log(tail.share)) / LN10


@kernel
def reach(tail: Tail, level: float) -> float:
    """The mirrored value at which the surprise is `level`."""
    return tail.start + tail.scale * math.expm1(tail.shape * max(level * LN10 + math.log(tail.share), 1.0)) / tail.shape
