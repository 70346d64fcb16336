"""The distance to the nearest sampled records, which finds records between or beside the usual modes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from stream_od.arrays import Array, Floats
from stream_od.kernel import inlined_kernel, kernel, lanes
from stream_od.model.baseline.constants import (
    GROUPS,
    LANES,
    POINTS,
    SAMPLE,
)
from stream_od.model.baseline.reasons import Reason
from stream_od.sketches.hashing import bits

if TYPE_CHECKING:
    from stream_od.model.baseline.state import Baseline, Field, Result, Work

_REGISTER = 16
"""The lanes in which the GROUPS are held, with some to spare."""
_UNFILLED = np.repeat(np.array([0.0, np.inf], np.float32), SAMPLE)
"""A window onto it starts the distance to each slot that holds no record at infinity."""


@kernel
def _distance(fields: Array[Field], point: Floats, sampled: int, result: Result) -> float:
    """The mean L1 distance to the nearest sampled record in each of GROUPS groups.

    That is close to the mean distance to the GROUPS nearest, and needs no sorting.
    """
    distances = lanes.load(_UNFILLED, SAMPLE - sampled, SAMPLE)
    for j in range(len(point)):
        if not np.isnan(point[j]):
            distances = distances + abs(lanes.load(fields[j].sample_point, 0, SAMPLE) - point[j])
    lanes.store(result.distances, 0, distances)
    # A group is every GROUPS-th slot. Its least is found in two rounds, of which the first fills whole registers.
    nearer = lanes.load(result.distances, 0, LANES)
    for start in range(LANES, SAMPLE, LANES):
        nearer = lanes.minimum(nearer, lanes.load(result.distances, start, LANES))
    lanes.store(result.nearest, 0, nearer)
    nearest, total = lanes.load(result.nearest, 0, _REGISTER), 0.0
    for start in range(GROUPS, LANES, GROUPS):
        nearest = lanes.minimum(nearest, lanes.load(result.nearest, start, _REGISTER))
    lanes.store(result.nearest, 0, nearest)
    for group in range(GROUPS):
        total += result.nearest[group]
    return total / GROUPS


@inlined_kernel
def measure(baseline: Baseline, work: Work) -> float:
    head = baseline.head
    if not (head.refits and head.sampled >= 2 * GROUPS):
        return np.nan
    return _distance(baseline.fields, work.point[POINTS], head.sampled, work.result)


@kernel
def attribute(baseline: Baseline, j: int, work: Work, reason: Reason) -> float:
    distances, nearest = work.result.distances, 0
    for slot in range(len(distances)):
        if distances[slot] < distances[nearest]:
            nearest = slot
    reason.expected = bits(baseline.fields[j].sample_cell[nearest])
    return float((work.point[POINTS, j] - baseline.fields[j].sample_point[nearest]) ** 2)
