"""Decides what each field is from its values: a number, a category, a counter, or a restatement of the time."""

import math

import numpy as np

from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.model.baseline.constants import CATEGORY, NUMBER, UNUSED
from stream_od.sketches.hashing import is_gap
from stream_od.sketches.layout import Int8, Struct
from stream_od.sketches.profile import Pool, Profile

# What a field can be role to be. GUESSED leaves it to the values.
GUESSED, IS_NUMBER, IS_CATEGORY, IS_COUNTER = range(4)

YOUNG = 512
"""A number can turn out to be a count only this early. Later, a steady rise is news."""
EPOCH, LAST_EPOCH = 1e9, 2.5e9
"""The seconds from 2001 to 2049. Smaller numbers are not timestamps in any unit."""
NEAR_NOW = 1e8
"""A timestamp lies within these three years of its record's time."""
MOST_DAYS_APART = 4.0
"""The records on either side of a long weekend still show a calendar."""
_FRESH_POOL = Pool.zeros(1)


class Trend(Struct):
    steps: float
    rises: float
    falls: float
    ones: float  # the steps of exactly 1


class Column(Struct):
    role: int
    kind: int
    counts: bool  # it is a running total, a sequence number or a timestamp
    is_rate: bool  # it is scored by how fast it rises
    is_calendar: bool
    is_plain: bool  # it can no longer turn out to be either, so its steps are not followed
    is_code: bool  # by its name or its values, as long as they are whole
    version: Int8  # of its meaning, which changes with `is_rate`
    interval: float  # the seconds in which a rise is stated, or 0 where that is a record
    day: float  # of the last value
    hours_missed: float  # the values that were not the hour of their record
    calendar_changes: float
    other_changes: float
    seen: int
    review_at: int
    numbers: float
    texts: float
    last: float
    least: float
    most: float
    has_fractions: bool
    milestone: float  # the value at the last review
    overall: Trend
    by_key: Trend
    since_milestone: Trend
    pool: Pool


@kernel
def _note(trend: Trend, before: float, x: float) -> None:
    trend.steps += 1.0
    trend.rises += x > before
    trend.falls += x < before
    trend.ones += abs(x - before) == 1.0


@kernel
def _only_rises(trend: Trend) -> bool:
    return trend.rises >= 12.0 and trend.falls <= trend.rises / 200.0  # a counter may be reset now and then


@kernel
def _is_running(column: Column) -> bool:
    overall, drift = column.overall, column.since_milestone
    young = column.counts or column.seen <= YOUNG
    newest_first = overall.falls >= max(0.9 * overall.steps, 12.0) and overall.rises == 0.0
    timestamp = abs(column.last) >= EPOCH and max(drift.rises, drift.falls) >= max(0.93 * drift.steps, 48.0)
    for_each_key = _only_rises(column.by_key) and (column.counts or column.by_key.steps <= 4 * YOUNG)
    return for_each_key or (young and (_only_rises(overall) or newest_first or timestamp))


@kernel
def _is_timestamp(x: float, local_time: float) -> bool:
    """In seconds, or in any unit down to nanoseconds."""
    seconds = x / 1000.0 ** math.floor(math.log10(max(x / EPOCH, 1.0)) / 3.0)
    return EPOCH <= seconds <= LAST_EPOCH if np.isnan(local_time) else abs(seconds - local_time) <= NEAR_NOW


@kernel
def _is_total(column: Column, local_time: float) -> bool:
    trend = column.by_key if _only_rises(column.by_key) else column.overall
    is_sequence = max(trend.ones / max(trend.steps, 1.0), column.overall.ones / max(column.overall.steps, 1.0)) > 0.9
    return _only_rises(trend) and not (is_sequence or _is_timestamp(column.last, local_time))


@rare_kernel
def _review(column: Column, local_time: float) -> None:
    # The margin keeps a field that is half numbers and half texts from changing sides at every review.
    textual = column.texts > column.numbers * (0.5 if column.kind == CATEGORY else 2.0)
    if column.kind == NUMBER and column.overall.steps >= YOUNG:
        textual = False  # a sensor that sends an error text instead is missing
    textual |= column.is_code and not column.has_fractions
    was_rate, was_used = column.is_rate, column.kind != UNUSED
    if column.role == GUESSED:
        column.counts = not textual and _is_running(column)
        column.is_calendar = not textual and column.calendar_changes > 4.0 * column.other_changes
        column.is_rate = column.counts and not column.is_calendar and _is_total(column, local_time)
        is_left_out = column.is_calendar or (column.counts and not column.is_rate)
        column.kind = CATEGORY if textual else UNUSED if is_left_out else NUMBER
    else:
        column.kind, column.is_rate = CATEGORY if column.role == IS_CATEGORY else NUMBER, column.role == IS_COUNTER
    is_old = column.overall.steps > YOUNG and column.by_key.steps > 4 * YOUNG
    column.is_plain = is_old and not column.counts and column.other_changes > column.calendar_changes
    column.numbers *= 0.9
    column.texts *= 0.9
    column.milestone, column.review_at = column.last, column.seen + min(column.seen, YOUNG)
    if column.is_rate != was_rate:
        column.version = (column.version + 1) % 127
        column.pool = _FRESH_POOL[0]
        if was_used:  # a record's pause makes the baselines forget what it used to mean
            column.kind, column.review_at = UNUSED, column.seen + 1


@inlined_kernel
def changes_with_calendar(column: Column, x: float, local_time: float) -> bool:
    """Whether a number changes as an hour, a weekday, a month or a count of days would."""
    if column.other_changes > column.calendar_changes or np.isnan(local_time) or x == column.last:
        return False
    if column.role != GUESSED or not column.numbers or x != np.floor(x):
        return False
    if not column.hours_missed and x == local_time // 3600.0 % 24.0:
        return True
    is_next_day = 0.0 < local_time // 86_400.0 - column.day <= MOST_DAYS_APART
    is_next_value = 0.0 < x - column.last <= local_time // 86_400.0 - column.day or (
        x < column.last and x in (0.0, 1.0)
    )
    return is_next_day and is_next_value and column.seen > 4.0 * (column.calendar_changes + 1.0)


@rare_kernel
def _note_step(column: Column, x: float, key_profile: Profile, local_time: float) -> None:
    if changes_with_calendar(column, x, local_time):
        column.calendar_changes += 1.0
        column.review_at = column.review_at if column.is_calendar else 0
    elif column.numbers and x != column.last:
        column.other_changes += 1.0
    if column.other_changes <= column.calendar_changes and not np.isnan(local_time):
        column.day = local_time // 86_400.0
        column.hours_missed += x != local_time // 3600.0 % 24.0
    if column.numbers:
        _note(column.overall, column.last, x)
        _note(column.since_milestone, column.milestone, x)
    if key_profile.seen:
        _note(column.by_key, key_profile.last, x)


@inlined_kernel
def _observe_number(column: Column, x: float, key_profile: Profile, local_time: float) -> None:
    if not column.is_plain:
        _note_step(column, x, key_profile, local_time)
    column.least, column.most = (min(column.least, x), max(column.most, x)) if column.numbers else (x, x)
    column.has_fractions |= x != np.floor(x)
    column.last = x
    column.numbers += 1.0


@inlined_kernel
def observe(column: Column, cell: float, key_profile: Profile, local_time: float) -> bool:
    """Take in a cell, and return whether the field's kind has changed."""
    if is_gap(cell):
        return False
    if np.isnan(cell):
        column.texts += 1.0
    else:
        _observe_number(column, cell, key_profile, local_time)
    column.seen += 1
    if column.seen < column.review_at:
        return False
    before = column.kind
    _review(column, local_time)
    return column.kind != before
