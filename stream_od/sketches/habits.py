"""A few bytes in which one key counts its categories' values, and the hours at which it comes.

Values are counted exactly while they fit, but for a clash of two 15-bit tags. Beyond that, a new one replaces the least
counted. When a count is full, all are halved, which is how old habits fade.
"""

import math
from typing import Annotated

import numpy as np

from stream_od.arrays import Array
from stream_od.kernel import inlined_kernel, kernel
from stream_od.sketches.hashing import combine
from stream_od.sketches.layout import Int8, Int16, Struct

SLOTS, FULL = 28, 127
BINS, STEPS = 12, 48
"""The parts of the day that are counted, and the finer ones that are asked about."""

_APART = np.abs((np.arange(STEPS)[:, None] + 0.5) * 24 / STEPS - (np.arange(BINS) + 0.5) * 24 / BINS)
NEARNESS = 0.5 ** np.minimum(_APART, 24 - _APART)
"""A visit vouches half as much for each hour further from it."""


class Values(Struct):
    tag: Annotated[Array[Int16], SLOTS]
    count: Annotated[Array[Int8], SLOTS]


class Hours(Struct):
    count: Annotated[Array[Int8], BINS]


@kernel
def tag_of(field: int, value: int) -> int:
    return combine(field, value) % 32767 + 1


@inlined_kernel
def count(values: Values, tag: int) -> int:
    found = 0
    for slot in range(SLOTS):
        found += values.count[slot] * (values.tag[slot] == tag)
    return found


@kernel
def _raise(counts: Array[int], slot: int) -> None:
    if counts[slot] == FULL:
        for other in range(len(counts)):
            counts[other] = (counts[other] + 1) // 2
    counts[slot] += 1


@inlined_kernel
def add(values: Values, tag: int) -> None:
    least = 0
    for slot in range(SLOTS):
        if values.tag[slot] == tag:
            _raise(values.count, slot)
            return
        if values.count[slot] < values.count[least]:
            least = slot
    values.tag[least], values.count[least] = tag, 1


@kernel
def part_of_day(local_time: float, parts: int) -> int:
    return math.floor(local_time / (86_400.0 / parts)) % parts


@kernel
def add_visit(hours: Hours, local_time: float) -> None:
    _raise(hours.count, part_of_day(local_time, BINS))


@inlined_kernel
def visits_near(counts: Array[float] | Array[int], local_time: float) -> tuple[float, float]:
    """The visits near this time of day, each by its nearness, and all visits."""
    step, near, total = part_of_day(local_time, STEPS), 0.0, 0.0
    for place in range(BINS):
        near += NEARNESS[step, place] * counts[place]
        total += counts[place]
    return near, total
