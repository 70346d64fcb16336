"""Counts of hashed values, in a table of fixed size that forgets.

Error bound: none while the distinct values fit in three quarters of the slots. When they do not, the lightest are
dropped, and a count is then too low by at most `floor`.
"""

from typing import Annotated

from stream_od.arrays import Array
from stream_od.kernel import kernel, rare_kernel
from stream_od.sketches.hashing import mix
from stream_od.sketches.layout import Struct

LEAST_COUNT = 1e-9
"""A count of 0 would mark its slot as free, and cut off the values that probed past it."""
FORGOTTEN = 1e-2
"""Values with no more than this count are dropped, all at once when the first is ten times fainter."""


class Counter(Struct):
    """A subclass gives both arrays their length, which is a power of two."""

    distinct: int
    total: float
    squares: float  # the sum of the squared counts
    largest: float
    floor: float
    value: Annotated[Array[int], 0]
    count: Annotated[Array[float], 0]  # 0 in a free slot


@kernel
def clear(counter: Counter) -> None:
    if counter.distinct:
        counter.count[:] = 0.0
    counter.distinct, counter.total, counter.squares, counter.largest, counter.floor = 0, 0.0, 0.0, 0.0, 0.0


@kernel
def _slot(counter: Counter, value: int) -> int:
    mask = len(counter.count) - 1
    slot = mix(value) & mask
    while counter.count[slot] > 0.0 and counter.value[slot] != value:
        slot = (slot + 1) & mask
    return slot


@kernel
def count(counter: Counter, value: int) -> float:
    return counter.count[_slot(counter, value)]


@kernel
def _drop_up_to(counter: Counter, weight: float) -> None:
    slots = len(counter.count)
    # Starting after a free slot means that every value is put back before any that probed past it.
    start = 0
    while counter.count[start] > 0.0:
        start += 1
    for step in range(1, slots):
        slot = (start + step) & (slots - 1)
        held, value = counter.count[slot], counter.value[slot]
        counter.count[slot] = 0.0
        if held > weight:
            slot = _slot(counter, value)
            counter.count[slot], counter.value[slot] = held, value
        elif held > 0.0:
            counter.distinct -= 1
            counter.squares -= held * held


@kernel
def _count_above(counter: Counter, weight: float) -> int:
    above = 0
    for slot in range(len(counter.count)):
        above += counter.count[slot] > weight
    return above


@rare_kernel
def _make_room(counter: Counter) -> None:
    cut = 1.0
    while _count_above(counter, cut) > len(counter.count) // 2:
        cut *= 1.5
    _drop_up_to(counter, cut)
    counter.floor += cut


@kernel
def add(counter: Counter, value: int, weight: float) -> float:
    """Count a value, and return its count before."""
    if 4 * counter.distinct >= 3 * len(counter.count):
        _make_room(counter)
    slot = _slot(counter, value)
    before = counter.count[slot]
    counter.value[slot], counter.count[slot] = value, before + weight
    counter.distinct += before == 0.0
    counter.total += weight
    counter.squares += weight * (2.0 * before + weight)
    counter.largest = max(counter.largest, before + weight)
    return before


@kernel
def fade(counter: Counter, factor: float) -> None:
    if counter.distinct == 0:
        return
    faintest = 1.0
    for slot in range(len(counter.count)):
        if counter.count[slot] > 0.0:
            counter.count[slot] = max(counter.count[slot] * factor, LEAST_COUNT)
            faintest = min(faintest, counter.count[slot])
    counter.total *= factor
    counter.squares *= factor * factor
    counter.largest *= factor
    counter.floor *= factor
    if faintest < 0.1 * FORGOTTEN:
        _drop_up_to(counter, FORGOTTEN)


@kernel
def commonest(counter: Counter, values: Array[int]) -> int:
    """Fill `values` with the most common ones, most common first, and return how many there are."""
    found = 0
    for slot in range(len(counter.count)):
        held = counter.count[slot]
        if held > 0.0 and (found < len(values) or held > count(counter, values[found - 1])):
            found = min(found + 1, len(values))
            rank = found - 1
            while rank > 0 and held > count(counter, values[rank - 1]):
                values[rank] = values[rank - 1]
                rank -= 1
            values[rank] = counter.value[slot]
    return found
