"""What is wrong with a key although no record is: fields that are missing, and drift."""

import math

import numpy as np

from stream_od.arrays import Array
from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.model.baseline.constants import UNUSED
from stream_od.model.baseline.reasons import Cause, Reason, blank
from stream_od.model.stream import events, faults
from stream_od.model.stream.state import (
    CAME_BACK,
    DRIFTED,
    RECOVERY_RECORDS,
    RETIRED,
    RETURNED,
    SETTLED,
    WENT_MISSING,
    Key,
    Scratch,
    Stream,
)
from stream_od.sketches import drift, presence
from stream_od.sketches.hashing import bits

MISSING_SCORE, DRIFT_SCORE = 7.0, 5.0
"""Neither is a chance. A drift's score rises by 1 each time that its distance doubles."""
ALLOWANCE = 0.5
"""Each field adds the square of its drift, in deviations, less this to the key's energy."""
DRIFTING, STEADY = 9.0, 1.0
"""The energies at which a drift starts and ends: one field at three deviations, or a dozen at just over one."""
WORSE = 9.0
"""It is told of again when the energy has grown this many times, which is three times the distance."""
GROWING = 1.2
SETTLED_SECONDS, SETTLED_RECORDS = 3 * 86_400.0, 512.0
"""It has settled when it has not grown by that factor for this long, and for as long as it grew."""
USUAL_DEVIATIONS = 2.58
"""The central 99% of a normal distribution."""


@rare_kernel
def explain_absences(stream: Stream, slot: int, only_missing: bool, reasons: Array[Reason]) -> int:
    """Write a reason for each field that the key has stopped sending, and return how many."""
    count = 0
    for j, column in enumerate(stream.columns):
        own = stream.profiles[slot, j].presence
        is_missing = presence.is_missing(own) and column.kind != UNUSED
        if is_missing if only_missing else own.absent >= RECOVERY_RECORDS // 2:
            blank(reasons[count], j, Cause.MISSING, MISSING_SCORE, np.nan)
            reasons[count].repeats = own.absent
            count += 1
    return count


@inlined_kernel
def watch_presence(stream: Stream, scratch: Scratch, slot: int, missing: int, row: int) -> None:
    """`missing` is how many of the key's fields now are."""
    head, key = stream.head[0], stream.keys[slot]
    if missing > key.missing:
        count = explain_absences(stream, slot, True, events.free_reasons(scratch))
        events.emit(scratch, head, WENT_MISSING, row, key, 0, MISSING_SCORE, count)
    elif key.missing and not missing:
        is_retired = False
        for own in stream.profiles[slot]:
            is_retired |= own.presence.absent == presence.RETIRED and own.presence.values >= presence.ESTABLISHED
        events.note(scratch, head, RETIRED if is_retired else RETURNED, row, key)
    key.missing = missing


@kernel
def _explain_drift(stream: Stream, slot: int, score: float, reasons: Array[Reason]) -> int:
    count, key, clock = 0, stream.keys[slot], stream.head[0].clock
    for j, column in enumerate(stream.columns):
        own, reason = stream.profiles[slot, j].drift, reasons[count]
        if drift.squared_distance(own) <= 2.0 * ALLOWANCE:
            continue
        unit = 1.0 / column.interval if column.is_rate and column.interval else 1.0
        blank(reason, j, Cause.DRIFT, score, unit * (own.origin + own.level + drift.FAST * drift.ramp_slope(own)))
        reason.share, reason.expected, reason.is_rate = (
            drift.squared_distance(own),
            bits(unit * own.origin),
            column.is_rate,
        )
        reach = USUAL_DEVIATIONS * drift.deviation(own)
        reason.low, reason.high = unit * (own.origin - reach), unit * (own.origin + reach)
        reason.least, reason.most = (0.0, np.inf) if column.is_rate else (column.least, column.most)
        batch = (max(drift.BATCH_SECONDS, key.arrivals.period) if clock.started else 1.0) * 2.0**own.doublings
        reason.slope = unit * drift.ramp_slope(own) / batch
        count += 1
    return count


@kernel
def restart_drift(stream: Stream, slot: int, key: Key) -> None:
    """A field that has moved may move again, and is now watched over longer batches."""
    for own in stream.profiles[slot]:
        if drift.squared_distance(own.drift) > drift.AT_START**2 or abs(own.drift.slow) > drift.deviation(own.drift):
            drift.restart(own.drift, 2)
    key.drifting.told = 0.0


@rare_kernel
def watch_drift(stream: Stream, scratch: Scratch, slot: int, row: int) -> None:
    head, key, energy = stream.head[0], stream.keys[slot], 0.0
    for own in stream.profiles[slot]:
        energy += max(drift.squared_distance(own.drift) - ALLOWANCE, 0.0)
    state, now = key.drifting, head.clock.elapsed if head.clock.started else float(key.records)
    if not state.told:
        state.since, state.peak = now, 0.0
    if energy > GROWING * state.peak:
        state.peak, state.peaked = energy, now
    if faults.is_drifting(stream, scratch, slot):  # so that it never settles
        state.peaked = now
    patience = max(state.peaked - state.since, SETTLED_SECONDS if head.clock.started else SETTLED_RECORDS)
    if energy >= max(DRIFTING, WORSE * state.told):
        state.told, score = energy, DRIFT_SCORE + 0.5 * math.log2(energy / DRIFTING)
        count = _explain_drift(stream, slot, score, events.free_reasons(scratch))
        events.emit(scratch, head, DRIFTED, row, key, 0, score, count)
    elif state.told and (energy < STEADY or (head.options.adopting and now - state.peaked > patience)):
        events.note(scratch, head, CAME_BACK if energy < STEADY else SETTLED, row, key)
        restart_drift(stream, slot, key)
