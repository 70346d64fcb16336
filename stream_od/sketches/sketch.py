"""A quantile sketch that forgets, counts ties exactly, and is most accurate in the tails.

It keeps up to KNOTS observed values, the weight exactly at each, and the weight between each two. The weight between
two knots is held to a share of the nearer tail, so the error in a tail's weight is relative to that weight.

Error bound: none up to KNOTS distinct values. Beyond, either tail's weight is within 15% (plus one record) of the
truth. That bound is tested on skewed, tied, multimodal and sorted input, not proven.

Queries answer as of the last `refresh`.
"""

from typing import Annotated

import numpy as np

from stream_od.arrays import Array
from stream_od.kernel import inlined_kernel, kernel, lanes, rare_kernel
from stream_od.kernel.prefetching import prefetch
from stream_od.sketches.layout import Float32, Struct

KNOTS = 128
COMPACTED, OUTER = 104, 32
TIGHTEST = 0.02
FORGOTTEN = 0.02
"""An end knot with less weight than this is dropped."""


class Weights(Struct):
    """Of one knot."""

    at: float
    between: float  # between it and the knot before
    under: float  # strictly below it
    over: float  # strictly above it


class Sketch(Struct):
    total: float
    size: int
    slack: float  # the share of its tail that may lie between two knots; 0 while the sketch is exact
    value: Annotated[Array[float], KNOTS]
    weights: Annotated[Array[Weights], KNOTS]


class ShortWeights(Weights):
    at: Float32
    between: Float32
    under: Float32
    over: Float32


class FadingSketch(Sketch):
    """Smaller, for weights that are kept far below the 16 million at which a float32 stops counting."""

    weights: Annotated[Array[ShortWeights], KNOTS]  # type: ignore[assignment]


@kernel
def clear(sketch: Sketch) -> None:
    sketch.size, sketch.slack, sketch.total = 0, 0.0, 0.0


@inlined_kernel
def position(sketch: Sketch, x: float) -> int:
    """How many knots are below x. Unlike a binary search, this waits for memory once, and takes no branch."""
    return min(lanes.first_not_below(lanes.load(sketch.value, 0, KNOTS), x), sketch.size)


@kernel
def _progress(sketch: Sketch, i: int, x: float) -> float:
    return (x - sketch.value[i - 1]) / (sketch.value[i] - sketch.value[i - 1])


@inlined_kernel
def tails_at(sketch: Sketch, i: int, x: float) -> tuple[float, float]:
    """The weights of the values <= x and >= x, given x's position."""
    if i == sketch.size:
        return sketch.total, 0.0
    if sketch.value[i] == x:
        return sketch.total - sketch.weights[i].over, sketch.total - sketch.weights[i].under
    if i == 0:
        return 0.0, sketch.total
    start = sketch.total - sketch.weights[i - 1].over
    below = start + (sketch.weights[i].under - start) * _progress(sketch, i, x)
    return below, sketch.total - below


@kernel
def tails(sketch: Sketch, x: float) -> tuple[float, float]:
    return tails_at(sketch, position(sketch, x), x)


@inlined_kernel
def tails_near_end(sketch: Sketch, x: float, is_high: bool) -> tuple[float, float]:
    """As `tails`, but it fetches less of the sketch if x lies among the outer knots on that side."""
    first = max(sketch.size - OUTER, 0) if is_high else 0
    prefetch(sketch.weights[first:], OUTER * sketch.weights.itemsize)
    passed = min(lanes.first_not_below(lanes.load(sketch.value, first, OUTER), x), sketch.size - first)
    is_found = (passed > 0 or first == 0) and (passed < OUTER or is_high)
    return tails_at(sketch, first + passed, x) if is_found else tails(sketch, x)


@kernel
def quantile(sketch: Sketch, share: float) -> float:
    target = share * sketch.total
    i, last = 0, sketch.size - 1
    while i < last:
        middle = (i + last) >> 1
        if sketch.total - sketch.weights[middle].over < target:
            i = middle + 1
        else:
            last = middle
    if i == 0 or target >= sketch.weights[i].under:
        return sketch.value[i]
    start = sketch.total - sketch.weights[i - 1].over
    progress = (target - start) / (sketch.weights[i].under - start)
    return sketch.value[i - 1] + (sketch.value[i] - sketch.value[i - 1]) * progress


@kernel
def _room(sketch: Sketch, left: int, right: int) -> float:
    """The weight that may lie between two knots."""
    below, above = sketch.total - sketch.weights[left].over, sketch.total - sketch.weights[right].under
    return sketch.slack / sketch.total * below * above


@kernel
def _move(sketch: Sketch, source: int, target: int) -> None:
    sketch.value[target], sketch.weights[target] = sketch.value[source], sketch.weights[source]


@kernel
def _open_place(values: Array[float] | Array[Weights], i: int, size: int) -> None:
    """Written so that it compiles to one `memmove`."""
    moved = values[i : size + 1]
    for later in range(len(moved) - 1, 0, -1):
        moved[np.uint64(later)] = moved[np.uint64(later - 1)]


@kernel
def refresh(sketch: Sketch, retained: float) -> None:
    """Scale all weights by `retained`, and bring queries up to date."""
    while sketch.size > 1 and sketch.weights[sketch.size - 1].at + sketch.weights[sketch.size - 1].between < FORGOTTEN:
        sketch.size -= 1
    while sketch.size > 1 and sketch.weights[0].at + sketch.weights[1].between < FORGOTTEN:
        sketch.size -= 1
        for i in range(sketch.size):
            _move(sketch, i + 1, i)
        sketch.weights[0].between = 0.0
    total = 0.0
    for knot in sketch.weights[: sketch.size]:
        knot.at *= retained
        knot.between *= retained
        knot.under = total + knot.between
        total = total + knot.between + knot.at
    above = 0.0
    for i in range(sketch.size - 1, -1, -1):
        knot = sketch.weights[i]
        knot.over, above = above, above + knot.at + knot.between
    sketch.total = total


@kernel
def _compact(sketch: Sketch) -> None:
    """Drop the knots that matter least, loosening the slack no more than it takes."""
    refresh(sketch, 1.0)
    sketch.slack = max(TIGHTEST, 0.8 * sketch.slack)
    while sketch.size > COMPACTED:
        sketch.slack *= 1.15
        kept = 0
        for i in range(1, sketch.size - 1):
            merged = sketch.weights[i].between + sketch.weights[i].at + sketch.weights[i + 1].between
            if merged <= max(0.8 * _room(sketch, kept, i + 1), sketch.slack):
                sketch.weights[i + 1].between = merged
            else:
                kept += 1
                _move(sketch, i, kept)
        _move(sketch, sketch.size - 1, kept + 1)
        sketch.size = kept + 2


@rare_kernel
def _insert(sketch: Sketch, i: int, x: float, weight: float) -> None:
    if sketch.size == KNOTS:
        _compact(sketch)
        i = position(sketch, x)
    below, above = tails_at(sketch, i, x)
    before = sketch.weights[i].between * _progress(sketch, i, x) if 0 < i < sketch.size else 0.0
    _open_place(sketch.value, i, sketch.size)
    _open_place(sketch.weights, i, sketch.size)
    if i < sketch.size:
        sketch.weights[i + 1].between -= before
    sketch.size += 1
    new, sketch.value[i] = sketch.weights[i], x
    new.at, new.between, new.under, new.over = weight, before, below, above


@inlined_kernel
def add_at(sketch: Sketch, i: int, x: float, weight: float) -> None:
    """Learn x, given its position."""
    if i < sketch.size and sketch.value[i] == x:
        sketch.weights[i].at += weight
    elif 0 < i < sketch.size and sketch.weights[i].between + weight <= _room(sketch, i - 1, i):
        sketch.weights[i].between += weight
    else:
        _insert(sketch, i, x, weight)


@kernel
def add(sketch: Sketch, x: float, weight: float) -> None:
    add_at(sketch, position(sketch, x), x, weight)
