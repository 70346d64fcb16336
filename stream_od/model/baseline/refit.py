"""Brings everything derived up to date, and forgets. This runs at record counts that depend on nothing else."""

import math

import numpy as np

from stream_od.kernel import allocating_kernel, kernel, rare_kernel
from stream_od.model.baseline import categories, geometry, numbers
from stream_od.model.baseline.components import pca_of
from stream_od.model.baseline.constants import (
    AUTO,
    AUTOCORRELATED,
    CATEGORY,
    LONG_HALF_LIFE,
    NUMBER,
    POINTS,
    SAMPLE,
    STEPS,
)
from stream_od.model.baseline.state import Baseline, FieldStates, Head
from stream_od.model.views.table import (
    DISTANCE_VIEW,
    IS_GEOMETRIC,
    SHARES,
    TAIL_PRIORS,
    VIEW_COUNT,
)
from stream_od.sketches import calibrator, counter, pca, schedule

LONGEST_INTERVAL, LONGEST_WITHOUT_ORDER = 512, 2048
"""Between refits. Where records do not follow on from each other, no field wanders off in the meantime."""
NUMBER_HALF_LIFE = 10_000.0
ROUNDING = 0.3
"""The standard deviation of rounding, in steps of a sensor, which no relation can be tighter than."""
DOUBT = 0.3
"""The variance added to a field that has shown only one independent value: its relations may be chance."""
DOUBT_SCALE = 2.0
"""The least scale of a distance's tail where all fields are such: the next excursion may dwarf those before."""
RIDGE = 0.002
"""Added to each component's variance, so that no relation is trusted beyond a twentieth of a spread."""
WIDE = 128
"""Inverting takes time by the cube of the fields, so a refit is passed over for each this many of them."""
_FRESH_STATES = FieldStates.zeros(1)
AUTOCORRELATED_FROM = 0.7
"""The mean correlation of each record with the one before from which a stream counts as autocorrelated."""


@kernel
def is_series(head: Head) -> bool:
    return head.interval > 0.0 or head.detector == AUTOCORRELATED


@kernel
def renew_geometry(head: Head) -> None:
    """Distances have changed their meaning: sample afresh, and keep their views quiet until they have relearned."""
    for view in range(VIEW_COUNT):
        if IS_GEOMETRIC[view]:
            calibrator.clear(head.calibrators[view])
    head.age, head.sampled, head.refit_after = 0, 0, 0


@kernel
def forget_field(baseline: Baseline, j: int) -> None:
    field = baseline.fields[j]
    numbers.clear(field)
    categories.clear(field)
    field.active, field.states = False, _FRESH_STATES[0]
    for slot in range(SAMPLE):
        field.sample_cell[slot], field.sample_point[slot] = np.nan, 0.0
    for which in (POINTS, STEPS):
        pca.forget(pca_of(baseline, which), j)


@kernel
def _refit_field(baseline: Baseline, j: int, with_tails: bool) -> None:
    head, field = baseline.head, baseline.fields[j]
    records, was_active, centre, spread = head.since_refit, field.active, field.centre, field.spread
    if field.kind == NUMBER:
        numbers.refit(
            field, schedule.retention(records, NUMBER_HALF_LIFE), with_tails, head.least_spread, head.interval > 0.0
        )
        if was_active:
            factor = spread / field.spread
            if 0.4 < factor < 2.5:
                pca.rescale(pca_of(baseline, POINTS), j, factor, (centre - field.centre) / field.spread)
                pca.rescale(pca_of(baseline, STEPS), j, factor, 0.0)
    elif field.kind == CATEGORY:
        recent = schedule.retention(records, min(0.5 * head.count, LONG_HALF_LIFE))
        categories.refit(field, schedule.retention(records, LONG_HALF_LIFE), recent)
    present = 0
    for slot in range(head.sampled):
        geometry.place_sample(field, slot)
        present += field.sample_point[slot] != 0.0
    if field.active and not was_active and head.age > 64 and present > 0:
        renew_geometry(head)


@kernel
def _choose_detector(baseline: Baseline) -> None:
    head, total, varying = baseline.head, 0.0, 0
    for field in baseline.fields:
        if field.active and field.kind == NUMBER and field.points.squares > 0.0:
            total += field.autocorrelation
            varying += 1
    if head.detector in (AUTO, AUTOCORRELATED):
        bar = AUTOCORRELATED_FROM * (0.85 if head.detector == AUTOCORRELATED else 1.0)
        detector = AUTOCORRELATED if total > bar * varying and not head.shared else AUTO
        if detector != head.detector:
            head.detector = detector
            calibrator.clear(head.calibrators[DISTANCE_VIEW])


@kernel
def _refit_views(head: Head, with_tails: bool, doubt: float) -> None:
    # A young baseline's distances keep shrinking as it learns, so its calibrators forget in step with its age.
    retained = schedule.retention(head.since_refit, min(64.0 + 0.5 * head.count, LONG_HALF_LIFE))
    in_use = 0.0
    for view in range(VIEW_COUNT):
        held = head.calibrators[view]
        head.shares[view] = SHARES[head.detector, view]
        calibrator.refresh(held, retained)
        if held.sketch.size and (with_tails or not held.ready):
            prior = TAIL_PRIORS[view]
            least = max(prior.least_relative_scale * held.high.start, prior.least_scale)
            least = max(least, DOUBT_SCALE * math.sqrt(doubt) if IS_GEOMETRIC[view] else 0.0)
            calibrator.refit(held, least, prior.shape_cost)
        in_use += head.shares[view] * held.ready
    for view in range(VIEW_COUNT):
        if head.shares[view]:
            head.costs[view] = math.log10(max(in_use / head.shares[view], 1.0))


@allocating_kernel
def _refit_components(baseline: Baseline, which: int) -> None:
    head, components, unit = baseline.head, pca_of(baseline, which), np.zeros(len(baseline.fields))
    pca.fade(components, schedule.retention(head.since_refit, min(64.0 + 2.0 * head.count, LONG_HALF_LIFE)))
    if head.age > 4 * len(unit) and head.refits % (1 + len(unit) // WIDE):
        return
    for j in range(len(unit)):
        unit[j] = baseline.fields[j].active and components.weight[j] >= 8.0
    noise = np.zeros(len(unit))
    for j, field in enumerate(baseline.fields):
        if unit[j] and field.kind == NUMBER:
            noise[j] = (ROUNDING * numbers.resolution(field) / field.spread) ** 2 + (
                DOUBT * field.doubt if which == POINTS else 0.0
            )
    # With few records for their number of fields, the smallest components are mostly chance.
    pca.invert(components, unit, noise + RIDGE + (len(unit) / (head.count + 1.0)) ** 2)


@rare_kernel
def refit(baseline: Baseline) -> None:
    head = baseline.head
    with_tails = head.since_refit != LONGEST_INTERVAL or head.refits % 2 == 0
    for j in range(len(baseline.fields)):
        _refit_field(baseline, j, with_tails)
    counter.fade(head.pairs, schedule.retention(head.since_refit, LONG_HALF_LIFE))
    _choose_detector(baseline)
    _refit_components(baseline, POINTS)
    if head.detector == AUTOCORRELATED:
        _refit_components(baseline, STEPS)
    doubt, active = 0.0, 0
    for field in baseline.fields:
        doubt, active = doubt + field.doubt * field.active, active + field.active
    _refit_views(head, with_tails, doubt / max(active, 1))
    head.refits += 1
    longest = LONGEST_INTERVAL if is_series(head) else LONGEST_WITHOUT_ORDER
    head.since_refit, head.refit_after = 0, schedule.interval(head.age, longest)
