"""Learns what is known of each field apart from any baseline: over the whole stream, and for one key."""

import numpy as np

from stream_od.arrays import Floats
from stream_od.kernel import inlined_kernel
from stream_od.model.baseline.constants import AUTO, NUMBER, UNUSED
from stream_od.model.stream import condition, kinds, routing
from stream_od.model.stream.kinds import Column
from stream_od.model.stream.state import DRIFT, PREPARED, Record, Scratch, Stream
from stream_od.sketches import drift, presence, profile
from stream_od.sketches.hashing import is_gap, number
from stream_od.sketches.profile import Profile


@inlined_kernel
def _learn_level(column: Column, own: Profile, x: float, is_learned: bool) -> None:
    if not profile.is_shaped(column.pool):
        profile.shape(column.pool, x)
    elif is_learned:
        profile.add(own, column.pool, x)


@inlined_kernel
def learn(
    stream: Stream, scratch: Scratch, slot: int, cells: Floats, record: Record, trusted: bool, insistent: bool, row: int
) -> None:
    """Only a `trusted` record teaches a key's level, unless the key is new and `insistent` on another."""
    head, key, rows = stream.head[0], stream.keys[slot], scratch.rows
    elapsed, is_auto = head.clock.elapsed if head.clock.started else np.nan, head.options.detector == AUTO
    retyped, drifted, is_drifting, missing, gaps, numbers = False, False, key.drifting.told > 0.0, 0, 0, 0
    for j in range(len(stream.columns)):
        column, own, x = stream.columns[j], stream.profiles[slot, j], number(rows[PREPARED, j])
        is_absent = is_gap(cells[j]) or (column.kind == NUMBER and np.isnan(cells[j]))
        gaps, numbers = gaps + is_absent, numbers + (column.kind == NUMBER)
        if own.version != column.version:
            drift.restart(own.drift, 0)
            own.version, own.weight, own.drift.carried = column.version, 0.0, 0.0
        if column.kind == NUMBER and not np.isnan(x):
            if head.keyed:
                _learn_level(column, own, x, trusted or (insistent and own.weight < profile.ENOUGH))
            if trusted and is_auto and own.seen:
                step = 0.0 if column.is_rate else cells[j] - own.last
                if drift.add(own.drift, x + rows[DRIFT, j], step, elapsed):
                    drifted |= is_drifting or drift.is_beyond(own.drift, condition.ALLOWANCE)
            if column.is_rate and not column.interval and record.time > key.arrivals.time:
                column.interval = record.time - key.arrivals.time
        retyped |= kinds.observe(column, cells[j], own, record.local_time)
        presence.add(own.presence, not is_absent)
        missing += is_absent and is_auto and column.kind != UNUSED and presence.is_missing(own.presence)
        if not np.isnan(cells[j]):
            profile.follow(own, column.pool, number(cells[j]))
    head.gaps, head.numbers = head.gaps + gaps, numbers
    condition.watch_presence(stream, scratch, slot, missing, row)
    if drifted:
        condition.watch_drift(stream, scratch, slot, row)
    for index in range(head.models if retyped else 0):
        routing.retype(stream, index)
