"""Learns one record, from what `score` left in the work space."""

import numpy as np

from stream_od.arrays import Floats
from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.model.baseline import categories, geometry, novelty, numbers
from stream_od.model.baseline.components import pca_of
from stream_od.model.baseline.constants import (
    ADMIT,
    AUTOCORRELATED,
    CATEGORY,
    LONG_HALF_LIFE,
    NUMBER,
    POINTS,
    REPLACE,
    SAMPLE,
    STEPS,
    UNUSUAL,
)
from stream_od.model.baseline.refit import forget_field, is_series, refit, renew_geometry
from stream_od.model.baseline.state import Baseline, Field, Head, Reading, Result, ViewStates, Work
from stream_od.model.views import dispatch
from stream_od.model.views.table import (
    FOLLOWS_CYCLE,
    IS_PER_FIELD,
    SIGNAL_COUNT,
    VALUE,
    VIEW_COUNT,
)
from stream_od.sketches import anomaly_run, calibrator, counter, modes, pca
from stream_od.sketches.hashing import bits, draw
from stream_od.sketches.modes import Mode

ATYPICAL_WEIGHT = 0.1
"""The geometry learns this share of the most outlying tenth, so that it describes the ordinary and can still move."""
SAMPLE_MEMORY = 8192
AMPLE = 2000
"""With this many records for each field, and no order among them, the PCA learns as few as the calibrators do."""
LARGEST_DEVIATION = 10.0
"""In spreads. The PCA learns no record as farther out than this."""
YOUNGEST, YOUNGEST_SERIES = 64, 100
"""The views learn nothing of a younger geometry, when most values are firsts. A series shows new ones more slowly."""
YOUNG_SERIES = 8000
"""Until then a series' signals often break their records, which must not teach their views a heavy tail."""
OFFENDING = 0.2
"""Adoption relearns a field that was unusual in this share of the anomaly run."""
SETTLING = 384
"""For this many records after an adoption, all is learned, and what has changed does not flag."""
LATELY = 16.0
"""The records over which the level of an anomaly run is averaged."""
DOMINANT = 2048
"""A mode in which a field stays for this many records becomes its usual range, with all views."""
_FRESH_STATES = ViewStates.zeros(1)


@inlined_kernel
def _follow_number(head: Head, field: Field, reading: Reading, result: Result, local_time: float, frozen: bool) -> None:
    may_change = reading.is_smooth or not np.isnan(local_time)
    had_cycle = may_change and numbers.has_cycle(field)
    numbers.follow(head, field, reading, local_time, result.score < UNUSUAL and not frozen, result.gross_outlier)
    for signal in range(SIGNAL_COUNT if may_change and numbers.has_cycle(field) != had_cycle else 0):
        if FOLLOWS_CYCLE[signal]:  # it now means something else
            reading.signals[signal].value = np.nan
            calibrator.clear(field.calibrators[signal])
            novelty.clear(field, signal)
    if frozen:
        off_by = reading.number - (field.centre if np.isnan(reading.forecast) else reading.forecast)
        field.lately = field.lately + (off_by - field.lately) / LATELY if head.was_frozen else off_by


@rare_kernel
def _follow_modes(field: Field, x: float, now: int, frozen_since: int) -> bool:
    """Note a value outside the usual range, and return whether that makes a mode of its place."""
    mode = field.modes.places[
        modes.add(field.modes, x, field.centre, numbers.least_deviation(field), now, frozen_since)
    ]
    if mode.learned and mode.stay >= DOMINANT:
        _make_usual(field, mode, mode.mean - field.centre, now)
    elif not mode.learned and modes.is_regular(mode, now):
        mode.learned = True
        return True
    return False


@kernel
def _make_usual(field: Field, mode: Mode, by: float, now: int) -> None:
    """Move a field's usual range to a mode, and keep the range that it leaves in the mode's place."""
    mode.mean, mode.variance, mode.last, mode.stay = field.centre, field.spread**2, now, 0
    numbers.hold_lightly(field)
    numbers.move(field, by)


@kernel
def _adopt_number(field: Field, records: int, now: int) -> None:
    """A level that is there for the first time becomes the usual one. One that has come back is a second mode."""
    if field.offences[VALUE] <= 0.5 * records:
        numbers.hold_lightly(field)
        return
    level = field.centre + field.lately
    mode = field.modes.places[modes.add(field.modes, level, field.centre, numbers.least_deviation(field), now, 0)]
    mode.learned = mode.visits > 1
    if not mode.learned:
        _make_usual(field, mode, field.lately, now)


@rare_kernel
def _count_offences(field: Field, reading: Reading, frozen: bool) -> None:
    for signal in range(SIGNAL_COUNT):
        field.offences[signal] = field.offences[signal] + (reading.signals[signal].surprise >= 3.0) if frozen else 0
    field.rare_offences = (
        field.rare_offences + (categories.is_to_blame(reading) and not reading.is_excused) if frozen else 0
    )


@kernel
def follow(baseline: Baseline, work: Work, local_time: float, frozen: bool, adopting: bool) -> None:
    """What is kept of every record, learned or not."""
    head, work.result.learned_mode = baseline.head, False
    for j in range(len(baseline.fields)):
        field, reading = baseline.fields[j], work.readings[j]
        if not np.isnan(reading.number):
            _follow_number(head, field, reading, work.result, local_time if adopting or not frozen else np.nan, frozen)
            if adopting and (
                reading.value_surprise >= numbers.OUTSIDE or (frozen and numbers.is_outside(field, reading))
            ):
                work.result.learned_mode |= _follow_modes(field, reading.number, head.count, head.frozen_since)
        if frozen or head.was_frozen:
            _count_offences(field, reading, frozen)
    dispatch.follow_all(baseline, work)
    head.was_frozen, head.frozen_since = frozen, head.frozen_since if frozen else head.count + 1
    if not (np.isnan(local_time) or head.shared):
        if head.time and local_time > head.time:
            interval = min(local_time - head.time, 4.0 * head.interval or np.inf)
            head.interval += (interval - head.interval) / min(head.count, 32)
        head.time = local_time
    head.count += 1


@inlined_kernel
def _learn_components(baseline: Baseline, which: int, work: Work, weight: float) -> None:
    deviation = work.deviation[which]
    for j in range(len(deviation)):
        deviation[j] = min(max(deviation[j], -LARGEST_DEVIATION), LARGEST_DEVIATION)
    pca.add(pca_of(baseline, which), work.point[which], deviation, weight)


@inlined_kernel
def _sample(baseline: Baseline, row: Floats, weight: float) -> None:
    """Reservoir sampling, which favours the recent once the baseline is older than SAMPLE_MEMORY."""
    head = baseline.head
    if draw(head.count, ADMIT) * min(head.age, SAMPLE_MEMORY) < weight * SAMPLE:
        slot = head.sampled if head.sampled < SAMPLE else int(draw(head.count, REPLACE) * SAMPLE)
        head.sampled = min(head.sampled + 1, SAMPLE)
        for j in range(len(row)):
            baseline.fields[j].sample_cell[slot] = row[j]
            geometry.place_sample(baseline.fields[j], slot)


@inlined_kernel
def _learn_views(head: Head, result: Result, chance: float) -> None:
    most = UNUSUAL if is_series(head) and head.age < YOUNG_SERIES else np.inf
    for view in range(VIEW_COUNT):
        measured, held = result.measured[view], head.calibrators[view]
        if head.shares[view] and not np.isnan(measured):
            # A signal's own calibrator learns its tail, so one fault need not stretch that of its view.
            calibrator.add(held, min(calibrator.clip(held, measured), most) if IS_PER_FIELD[view] else measured, chance)


@kernel
def update(baseline: Baseline, row: Floats, work: Work) -> None:
    """Take the record as an example of the ordinary."""
    head, result, any_category = baseline.head, work.result, False
    chance, weight = result.chance, 1.0 if result.typical or head.settling else ATYPICAL_WEIGHT
    for j in range(len(row)):
        field = baseline.fields[j]
        if field.kind == NUMBER and not np.isnan(work.readings[j].x):
            numbers.learn(field, work.readings[j], chance)
        elif field.kind == CATEGORY:
            categories.learn(field, row[j])
            any_category = True
    if any_category:
        categories.pair_up(baseline, work.readings, 1.0)
    if not is_series(head) and head.age > AMPLE * len(row):
        if chance * calibrator.THINNING < 1.0:
            _learn_components(baseline, POINTS, work, calibrator.THINNING * weight)
    elif head.refits:
        _learn_components(baseline, POINTS, work, weight)
        if head.detector == AUTOCORRELATED:
            _learn_components(baseline, STEPS, work, weight)
    if head.settling:
        head.settling -= 1
    elif head.age >= (YOUNGEST_SERIES if is_series(head) else YOUNGEST):
        _learn_views(head, result, chance)
    _sample(baseline, row, weight)
    head.age += 1
    head.since_refit += 1
    if head.since_refit >= max(head.refit_after, 16):
        refit(baseline)


@rare_kernel
def adopt_categories(baseline: Baseline, row: Floats, work: Work) -> None:
    """Make the values of a record that has been scored as common as any."""
    most = 0.0
    for j, field in enumerate(baseline.fields):
        if categories.is_to_blame(work.readings[j]):
            most = max(most, field.counter.largest)
            counter.add(field.counter, bits(row[j]), field.counter.largest)
            categories.read(field, j, row[j], work.readings[j])
    if most:
        categories.pair_up(baseline, work.readings, most)


@kernel
def retype(baseline: Baseline, j: int, kind: int) -> None:
    """Start afresh on a field if it is now to be scored in another way."""
    if baseline.fields[j].kind != kind:
        if baseline.fields[j].active:
            renew_geometry(baseline.head)
        forget_field(baseline, j)
        baseline.fields[j].kind = kind


@kernel
def restart(baseline: Baseline, detector: int, standardised: bool) -> None:
    """Make a used baseline as good as new. Standardised numbers are those of many keys."""
    head = baseline.head
    for j in range(len(baseline.fields)):
        forget_field(baseline, j)
        for signal in range(SIGNAL_COUNT):
            novelty.clear(baseline.fields[j], signal)
    for view in range(VIEW_COUNT):
        calibrator.clear(head.calibrators[view])
    counter.clear(head.pairs)
    anomaly_run.clear(head.run)
    renew_geometry(head)
    head.states = _FRESH_STATES[0]
    head.detector, head.shared, head.least_spread = detector, standardised, standardised
    head.time, head.interval = 0.0, 0.0
    head.count, head.since_refit, head.refits, head.settling = 0, 0, 0, 0


@kernel
def adopt(baseline: Baseline, records: int) -> None:
    """Accept an anomaly run of this many records as the new ordinary, and keep all that it does not contradict."""
    head = baseline.head
    for field in baseline.fields:
        field.excused = field.rare_offences > OFFENDING * records
        for offences in field.offences:
            field.excused |= offences > OFFENDING * records
        if field.excused and field.kind == NUMBER:
            _adopt_number(field, records, head.count)
        elif field.excused:
            counter.fade(field.counter, min(SETTLING / field.counter.total, 1.0))
    for which in (POINTS, STEPS):
        pca.fade(pca_of(baseline, which), min(2.0 * records / min(head.count, LONG_HALF_LIFE), 1.0))
    head.age, head.sampled, head.refit_after, head.settling = 0, 0, 0, SETTLING
