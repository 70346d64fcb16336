"""Takes the measured measurements of one record: each field's signals, and its distances from the ordinary."""

import numpy as np

from stream_od.arrays import Floats
from stream_od.kernel import inlined_kernel
from stream_od.model.baseline import categories, geometry, numbers
from stream_od.model.baseline.components import mahalanobis
from stream_od.model.baseline.constants import AUTOCORRELATED, CATEGORY, NUMBER, POINTS, STEPS, THIN
from stream_od.model.baseline.state import Baseline, Reading, Work
from stream_od.model.views import dispatch
from stream_od.sketches.hashing import draw, is_gap, number

PAUSE = 10.0
"""After this many of the usual intervals, a record does not follow on from the one before."""

_BLANK = Reading.zeros(1)
_BLANK["partner"], _BLANK["signals"]["value"] = -1, np.nan
for _unknown in ("number", "x", "before", "forecast", "count"):
    _BLANK[_unknown] = np.nan


@inlined_kernel
def _read_fields(baseline: Baseline, row: Floats, local_time: float, work: Work) -> bool:
    """Fill in each field's reading and coordinates, and return whether any is a category."""
    head, any_category = baseline.head, False
    for j in range(len(row)):
        field, reading, point, step = baseline.fields[j], work.readings[j], np.nan, np.nan
        work.readings[j] = _BLANK[0]
        reading.is_excused = head.settling > 0 and field.excused
        if field.kind == NUMBER and not np.isnan(row[j]):
            numbers.read(head, field, number(row[j]), local_time, work.result, reading)
            if numbers.is_one_step(field, reading.x):
                reading.is_excused = True
            elif field.active:
                point = geometry.place_number(field, reading.x)
                if head.detector == AUTOCORRELATED:
                    step = point - geometry.place_number(field, reading.before)
        elif field.kind == CATEGORY and not is_gap(row[j]):
            categories.read(field, j, row[j], reading)
            if field.active:
                point, any_category = geometry.place_count(field, reading.count), True
        work.point[POINTS, j], work.point[STEPS, j] = point, step
    return any_category


@inlined_kernel
def measure(baseline: Baseline, row: Floats, local_time: float, work: Work) -> None:
    result = work.result
    result.is_series = not (baseline.head.shared or np.isnan(local_time))
    result.follows_pause = local_time - baseline.head.time > PAUSE * baseline.head.interval > 0.0
    result.chance = draw(baseline.head.count + 1, THIN)
    result.has_categories = _read_fields(baseline, row, local_time, work)
    if result.has_categories:
        categories.pair_up(baseline, work.readings, 0.0)
    result.squared_distance = mahalanobis(baseline, POINTS, work) if baseline.head.refits else np.nan
    dispatch.measure_all(baseline, work)
