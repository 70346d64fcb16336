"""Makes the row that a baseline sees, and restates its reasons in the record's own terms."""

import math

import numpy as np

from stream_od.arrays import Array, Floats
from stream_od.kernel import inlined_kernel, kernel
from stream_od.model.baseline.constants import NUMBER
from stream_od.model.baseline.reasons import Cause, Reason, blank
from stream_od.model.stream import kinds
from stream_od.model.stream.kinds import Column
from stream_od.model.stream.state import DRIFT, PREPARED, STANDARD, Record, Stream
from stream_od.model.stream.timing import is_watching
from stream_od.sketches import drift, presence, profile
from stream_od.sketches.hashing import bits, from_bits, number
from stream_od.sketches.profile import Profile

STUCK_SCORE, MOST_STUCK = 5.0, 12.0
"""A stuck value's score starts at the first, and rises by 1 each time that the run doubles."""


@inlined_kernel
def _rise(column: Column, own: Profile, x: float, interval: float) -> float:
    """A counter's rise in its column's interval. There is none at a reset, or after a long absence."""
    if not (own.seen and x >= own.last) or interval <= 0.0 or own.presence.absent > presence.TOLERATED:
        return np.nan
    rise = (x - own.last) / (own.presence.absent + 1.0)
    return rise if np.isnan(interval) else rise * (column.interval or interval) / interval


@inlined_kernel
def prepare(stream: Stream, slot: int, cells: Floats, record: Record, rows: Floats, reasons: Array[Reason]) -> int:
    """Counters become rates, drift is taken out, and stuck values become gaps. Returns how many reasons it wrote."""
    count, watching, key = 0, is_watching(stream.head[0]), stream.keys[slot]
    for j in range(len(stream.columns)):
        column, own, x = stream.columns[j], stream.profiles[slot, j], cells[j]
        rows[DRIFT, j] = 0.0
        if column.kind == NUMBER and not np.isnan(x):
            if column.is_rate:
                x = _rise(column, own, number(x), record.time - key.arrivals.time)
            elif kinds.changes_with_calendar(column, x, record.local_time):
                x = np.nan
            elif watching and profile.stuck(own, x) >= 1.0:
                blank(
                    reasons[count], j, Cause.STUCK, min(STUCK_SCORE + math.log2(profile.stuck(own, x)), MOST_STUCK), x
                )
                reasons[count].repeats = own.run + 2
                x, count = np.nan, count + 1
            rows[DRIFT, j] = drift.offset(own.drift) if own.version == column.version else 0.0
            x -= rows[DRIFT, j]
        rows[PREPARED, j] = x
    return count


@kernel
def _restated(stream: Stream, slot: int, rows: Floats, j: int, is_standard: bool, x: float) -> float:
    column = stream.columns[j]
    if is_standard and np.isfinite(x):
        x = profile.restore(stream.profiles[slot, j], column.pool, x)
    return float((x + rows[DRIFT, j]) / (column.interval if column.is_rate and column.interval else 1.0))


@kernel
def restate(stream: Stream, slot: int, cells: Floats, rows: Floats, is_standard: bool, reason: Reason) -> None:
    """Undo `prepare`, and the standardising against the key's profile if the reason `is_standard`."""
    j, column = reason.field, stream.columns[reason.field]
    reason.value, reason.partner_value, reason.is_rate = bits(cells[j]), bits(cells[reason.partner]), column.is_rate
    if column.kind != NUMBER or np.isnan(rows[STANDARD if is_standard else PREPARED, j]):
        return
    if column.is_rate:
        reason.value = bits(_restated(stream, slot, rows, j, False, rows[PREPARED, j]))
    if not np.isnan(from_bits(reason.expected)):
        reason.expected = bits(_restated(stream, slot, rows, j, is_standard, from_bits(reason.expected)))
    reason.low = _restated(stream, slot, rows, j, is_standard, reason.low)
    reason.high = _restated(stream, slot, rows, j, is_standard, reason.high)
    reason.average = _restated(stream, slot, rows, j, is_standard, reason.average)
    reason.least, reason.most = (0.0, np.inf) if column.is_rate else (column.least, column.most)
    reason.is_whole = not (column.is_rate or column.has_fractions)
