"""Turns a record's measurements into its score, and decides what may be learned from it. It changes no baseline."""

import math

import numpy as np

from stream_od.arrays import Floats
from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.model.baseline import categories, novelty, numbers
from stream_od.model.baseline.constants import AUTO, AUTOCORRELATED, POINTS, UNUSUAL, WARM_UP
from stream_od.model.baseline.measure import measure
from stream_od.model.baseline.state import Baseline, Field, Head, Reading, Result, Work
from stream_od.model.views.table import (
    IS_AVERAGE,
    IS_DERIVED,
    IS_IN_SIGMAS,
    RELATES_FIELDS,
    SIGNAL_COUNT,
    VIEW_COUNT,
)
from stream_od.sketches import calibrator
from stream_od.sketches.logarithms import LN10

GROSS = 6.5
"""A signal this surprising is left out of all learning. Leaving out so little does not thin a true tail."""
GROSS_SCORE = 6.0
"""But only in a record that scores this much: on some streams, such signals are common."""
CLEAR, STEADY = 6.5, 0.03
"""A run of milder scores stops learning only if a field with less doubt than the second is itself unusual.

Or else a field that wanders off would stay flagged until it was adopted.
"""
MAIN_VIEW = 0.5
"""A view with this weight ranks the ordinary records too. The others speak only of the tail."""
TYPICAL = 1.0
"""Nine ordinary records in ten have a lower surprise."""
FAR = 7.0
"""Beyond this, scores are no longer chances."""


@kernel
def _below_unusual(score: float) -> float:
    """Keeps the order of scores, but none reaches UNUSUAL."""
    return min(score, UNUSUAL - 1.0 / max(score - UNUSUAL + 2.0, 1.0))


@inlined_kernel
def _weigh_views(head: Head, result: Result) -> None:
    result.score, result.lead, result.typical = 0.0, -1, True
    for view in range(VIEW_COUNT):
        held, measured = head.calibrators[view], result.measured[view]
        if head.shares[view] >= MAIN_VIEW and not np.isnan(measured):
            surprise = calibrator.high_surprise(held, measured)
            score, result.typical = surprise - head.costs[view], surprise < TYPICAL
        elif head.shares[view] and held.ready and measured > held.high.start:
            score = calibrator.tail_surprise(held, measured, 0.0) - head.costs[view]
            score -= max(UNUSUAL - score, 0.0)  # short of an alarm, it would only blur the main view's ranking
        else:
            continue
        if IS_IN_SIGMAS[view]:
            score = min(score, 0.5 * measured**2 / LN10 + 1.0)
        if (head.settling and RELATES_FIELDS[view]) or (result.is_carried and IS_AVERAGE[view]):
            score = _below_unusual(score)
        if score > result.score:
            result.score, result.lead = score, view


@kernel
def grossness(field: Field, reading: Reading, signal: int) -> float:
    """A signal's surprise, less what is owed to doubt about its tail."""
    held = field.calibrators[signal]
    if reading.signals[signal].surprise < GROSS:
        return 0.0
    side = held.high if reading.signals[signal].value > held.high.start else held.low
    sure = reading.signals[signal].surprise - 16.0 / (side.share * held.sketch.total)
    return 0.5 * sure if IS_DERIVED[signal] else sure


@rare_kernel
def _has_gross_signal(baseline: Baseline, work: Work) -> bool:
    for j, field in enumerate(baseline.fields):
        for signal in range(SIGNAL_COUNT):
            if grossness(field, work.readings[j], signal) >= GROSS:
                return True
    return False


@rare_kernel
def _is_steady_field_off(baseline: Baseline, work: Work) -> bool:
    for j, field in enumerate(baseline.fields):
        for signal in work.readings[j].signals:
            if signal.surprise >= UNUSUAL and (field.doubt < STEADY or numbers.has_cycle(field)):
                return True
    return False


@kernel
def _far_score(score: float, point: Floats) -> float:
    """So far out, a fitted chance depends more on the fit than on the record. Distance takes over from it."""
    farthest = 0.0
    for coordinate in point:
        if abs(coordinate) > farthest:
            farthest = abs(coordinate)
    return FAR + 2.0 * math.log1p(0.5 * (score - FAR)) + 0.5 * farthest * min(0.5 * (score - FAR), 1.0)


@kernel
def score(baseline: Baseline, row: Floats, local_time: float, work: Work) -> None:
    """Fill in `work`. The score is the largest calibrated surprise of any view, less that view's cost."""
    head, result = baseline.head, work.result
    measure(baseline, row, local_time, work)
    _weigh_views(head, result)
    newness = novelty.score(baseline, work)
    if newness > result.score and head.detector in (AUTO, AUTOCORRELATED):
        result.score, result.lead = newness, -1
    result.is_clear = result.score >= UNUSUAL and (result.score >= CLEAR or _is_steady_field_off(baseline, work))
    result.gross_outlier = (result.score >= GROSS_SCORE or head.count < WARM_UP) and _has_gross_signal(baseline, work)
    if head.count < WARM_UP:
        result.score = 0.0
    elif result.score > FAR:
        result.score = _far_score(result.score, work.point[POINTS])


@rare_kernel
def rests_on_categories(work: Work) -> bool:
    """Whether a record that has been scored has a rare category, and no number that is unusual."""
    is_rare = False
    for reading in work.readings:
        is_rare |= categories.is_to_blame(reading)
        if not np.isnan(reading.x) and reading.value_surprise >= UNUSUAL:
            return False
    return is_rare
