"""Where values have been: a few hundred support points that cover everything seen, however rarely.

A value is covered if a point lies within 1/RESOLUTION of the range. Most are, and a bit for each cell of a grid tells
so without a search.

Error bound: every value seen has a point within 2/RESOLUTION of the range, or a little more if it keeps growing.
"""

import math
from typing import Annotated

from stream_od.arrays import Array
from stream_od.kernel import inlined_kernel, kernel, lanes, rare_kernel
from stream_od.sketches.layout import Int8, Struct

CAPACITY = 256
RESOLUTION = 200.0
EPOCH, EPOCHS = 8192, 8
"""A point that no value has come near for this many epochs, of this many values each, is forgotten."""
CELLS, FIRST_GRID = 320, 128
"""The grid is laid over the range after this many values, and anew in each epoch."""


class Support(Struct):
    """The members before `size` are prefetched."""

    count: int
    origin: float
    cells_per_unit: float
    covered: Annotated[Array[int], CELLS // 64]  # a bit for each cell that is wholly covered, and visited in this epoch
    size: int
    value: Annotated[Array[float], CAPACITY]
    age: Annotated[Array[Int8], CAPACITY]  # epochs since the last visit


@kernel
def clear(support: Support) -> None:
    support.size, support.count, support.cells_per_unit = 0, 0, 0.0
    support.covered[:] = 0


@inlined_kernel
def is_known_covered(support: Support, x: float) -> bool:
    """Never true of a value that is not covered."""
    cell = (x - support.origin) * support.cells_per_unit
    return 0.0 <= cell < CELLS and support.covered[int(cell) >> 6] >> (int(cell) & 63) & 1 == 1


@kernel
def _nearest(support: Support, x: float) -> int:
    """The place of the point that is nearest to x, or 0 where there is none."""
    # What lies past `size` is stale, but is reached only if x is above every point.
    above = max(min(lanes.first_not_below(lanes.load(support.value, 0, CAPACITY), x), support.size - 1), 0)
    below = max(above - 1, 0)
    return above - (above - below) * (x - support.value[below] < support.value[above] - x)


@kernel
def _extent(support: Support, x: float) -> float:
    return max(x, support.value[support.size - 1]) - min(x, support.value[0])


@kernel
def distance(support: Support, x: float) -> tuple[float, float]:
    """From x to the nearest point, and the width of the range that takes in x."""
    return abs(x - support.value[_nearest(support, x)]), _extent(support, x)


@kernel
def _lay_grid(support: Support) -> None:
    extent = support.value[support.size - 1] - support.value[0]
    support.origin, support.cells_per_unit = support.value[0], CELLS / extent if extent > 1e-200 else 0.0
    support.covered[:] = 0


@rare_kernel
def _thin(support: Support, epochs_passed: int) -> None:
    """Drop the points that are forgotten, or too close to another for the range as it now is."""
    spacing, kept = (support.value[support.size - 1] - support.value[0]) / RESOLUTION, 0
    for i in range(support.size):
        age = support.age[i] + epochs_passed
        if kept and support.value[i] - support.value[kept - 1] < spacing:
            support.age[kept - 1] = min(support.age[kept - 1], age)
        elif age <= EPOCHS:
            support.value[kept], support.age[kept] = support.value[i], age
            kept += 1
    support.size = kept
    # Beside a far value that is now forgotten, few points were kept. They vouch for nothing at the finer scale.
    if (support.value[max(kept - 1, 0)] - support.value[0]) / RESOLUTION < 0.5 * spacing:
        support.count = 0
    _lay_grid(support)


@kernel
def _insert(support: Support, x: float) -> None:
    i = support.size
    while i > 0 and support.value[i - 1] > x:
        support.value[i], support.age[i] = support.value[i - 1], support.age[i - 1]
        i -= 1
    support.value[i], support.age[i] = x, 0
    support.size += 1


@kernel
def _mark_cells(support: Support, place: int) -> None:
    """Set the bits of the cells that the point in `place` wholly covers, alone or with those beside it."""
    points, reach = support.value, (support.value[support.size - 1] - support.value[0]) / RESOLUTION
    first = place - (place > 0 and points[place] - points[place - 1] <= 2.0 * reach)
    last = place + (place + 1 < support.size and points[place + 1] - points[place] <= 2.0 * reach)
    support.age[first], support.age[last] = 0, 0  # later values in these cells visit no point
    low = (points[first] - reach - support.origin) * support.cells_per_unit
    high = (points[last] + reach - support.origin) * support.cells_per_unit
    for cell in range(math.ceil(min(max(low, 0.0), CELLS)), math.floor(min(max(high, 0.0), CELLS))):
        support.covered[cell >> 6] |= 1 << (cell & 63)


@rare_kernel
def _add_by_search(support: Support, x: float) -> None:
    place, extent = _nearest(support, x), _extent(support, x)
    if support.size and abs(x - support.value[place]) * RESOLUTION <= extent:
        support.age[place] = 0
        _mark_cells(support, place)
    else:
        _insert(support, x)


@inlined_kernel
def add(support: Support, x: float) -> None:
    support.count += 1
    if support.size == CAPACITY or support.count % EPOCH == 0:
        _thin(support, int(support.count % EPOCH == 0))
    elif support.count == FIRST_GRID:
        _lay_grid(support)
    if not is_known_covered(support, x):
        _add_by_search(support, x)
