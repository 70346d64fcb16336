"""The table of keys: finding them, evicting them, and noticing those that have gone quiet.

A key keeps its slot for life, and slots fill in order, so nothing depends on how far the arrays have grown.
"""

import math

import numpy as np

from stream_od.arrays import Array
from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.kernel.prefetching import prefetch
from stream_od.model.baseline.reasons import Cause, blank
from stream_od.model.stream import events
from stream_od.model.stream.state import (
    EVICTED,
    EXPIRED,
    FELL_SILENT,
    NO_KEY,
    SWEEP,
    UNUSED_SLOT,
    Key,
    Scratch,
    Stream,
    StreamHead,
)
from stream_od.sketches import arrivals, clock, hours, repeats
from stream_od.sketches.hashing import bits

MOST_CREDIT = 3
EXPIRY_SECONDS, EXPIRY_PERIODS, EXPIRY_RECORDS = 86_400.0, 30.0, 100_000
"""An incident expires when its key has been away for both of the first two, or for the last where time is unknown."""
ABANDONED = 1_000_000
"""A key that has been away for this many records gives up its model."""
UNIQUE_AFTER, UNIQUE, REPEATING = 1024, 0.02, 0.04
"""After this many records, keys are taken for none while fewer than the first share repeat, until the second does."""
SILENCE_SCORE = 10.0
ROUNDS, MOST_ROUNDS = 2.0, 4096.0
"""A silent key has missed the records of this many of its periods, or at most this many records."""
HOURLY = 3600.0
"""A key that comes less often than this has no working hours to learn."""


@inlined_kernel
def bucket_of(stream: Stream, key_hash: int) -> int:
    return key_hash & (len(stream.buckets) - 1)


@inlined_kernel
def find(stream: Stream, key_hash: int) -> int:
    slot = stream.buckets[bucket_of(stream, key_hash)]
    while slot != UNUSED_SLOT and stream.keys[slot].hash != key_hash:
        slot = stream.keys[slot].next
    return int(slot)


@inlined_kernel
def follow_repeats(head: StreamHead, key_hash: int) -> None:
    if key_hash != NO_KEY:
        repeats.add(head.key_repeats, key_hash)
        head.keys_seen += 1
        least = REPEATING if head.keys_unique else UNIQUE
        head.keys_unique = head.keys_seen >= UNIQUE_AFTER and repeats.share(head.key_repeats) < least


@inlined_kernel
def effective(stream: Stream, key_hash: int) -> int:
    """A message's own id is no key: it would fill the table, and part one fault into an incident for each record."""
    return NO_KEY if stream.head[0].keys_unique and find(stream, key_hash) == UNUSED_SLOT else key_hash


@kernel
def _link(stream: Stream, slot: int) -> None:
    bucket = bucket_of(stream, stream.keys[slot].hash)
    stream.keys[slot].next, stream.buckets[bucket] = stream.buckets[bucket], slot


@kernel
def _unlink(stream: Stream, slot: int) -> None:
    key = stream.keys[slot]
    bucket = bucket_of(stream, key.hash)
    before = stream.buckets[bucket]
    if before == slot:
        stream.buckets[bucket] = key.next
        return
    while stream.keys[before].next != slot:
        before = stream.keys[before].next
    stream.keys[before].next = key.next


@kernel
def rebuild_index(stream: Stream) -> None:
    """Fill an empty index, whose length is a power of two."""
    for slot in range(1, stream.head[0].keys + 1):
        _link(stream, slot)
        mark_for_sweep(stream, slot)


@kernel
def _release_model(stream: Stream, key: Key) -> None:
    if key.model:
        stream.models.heads[key.model].owned, key.model = False, 0


@inlined_kernel
def _may_have_incident(key: Key) -> bool:
    return key.until_recovered > 0 or key.missing > 0 or key.rate_changed or key.drifting.told > 0.0


@inlined_kernel
def mark_for_sweep(stream: Stream, slot: int) -> None:
    key = stream.keys[slot]
    stream.watched[slot] = key.named or key.model != 0 or _may_have_incident(key)


@inlined_kernel
def _fetch_for_evictor(stream: Stream) -> None:
    """Prefetch a key far ahead of it, the bucket of a nearer one, and the first key in the bucket of the nearest."""
    slot = stream.head[0].evictor
    if slot + 12 < len(stream.keys):
        prefetch(stream.keys[slot + 12], 1)
        prefetch(stream.buckets[bucket_of(stream, stream.keys[slot + 8].hash) :], 1)
        prefetch(stream.keys[stream.buckets[bucket_of(stream, stream.keys[slot + 4].hash)]], 1)


@rare_kernel
def _evict(stream: Stream, scratch: Scratch, row: int) -> int:
    """Free the slot of a key that has not come back lately (the CLOCK algorithm)."""
    head = stream.head[0]
    while True:
        head.evictor = head.evictor % head.keys + 1
        key = stream.keys[head.evictor]
        _fetch_for_evictor(stream)
        if key.credit == 0:
            break
        key.credit -= 1
    if _may_have_incident(key) or key.named:
        events.note(scratch, head, EVICTED, row, key)
    _release_model(stream, key)
    _unlink(stream, head.evictor)
    head.evictions += 1
    stream.keys[head.evictor] = stream.keys[UNUSED_SLOT]
    for j in range(len(stream.columns)):
        stream.profiles[head.evictor, j] = stream.profiles[UNUSED_SLOT, j]
    return head.evictor


@inlined_kernel
def visit(stream: Stream, scratch: Scratch, key_hash: int, row: int) -> int:
    """The key's slot, which a new key is given here."""
    head, slot = stream.head[0], find(stream, key_hash)
    if slot != UNUSED_SLOT:
        stream.keys[slot].credit = min(stream.keys[slot].credit + 1, MOST_CREDIT)
        return slot
    if head.keys < head.options.key_limit:
        head.keys += 1
        slot = head.keys
    else:
        slot = _evict(stream, scratch, row)
    stream.keys[slot].hash = key_hash
    _link(stream, slot)
    return slot


@kernel
def _has_left(head: StreamHead, key: Key) -> bool:
    if head.clock.active > 0.0:
        return head.clock.active - key.arrivals.heard > max(EXPIRY_SECONDS, EXPIRY_PERIODS * key.arrivals.period)
    return head.records - key.last_record > EXPIRY_RECORDS


@inlined_kernel
def _is_silent(head: StreamHead, key: Key, utc_offset: float) -> bool:
    if not arrivals.is_overdue(key.arrivals, head.clock.active):
        return False
    # A clock that has leapt makes every key look late, so the other keys must have gone on for a while as well.
    passed_over = head.records - key.last_record >= min(
        ROUNDS * clock.rate(head.clock) * key.arrivals.period, MOST_ROUNDS
    )
    keeps_hours = key.arrivals.period <= HOURLY and not np.isnan(utc_offset)
    return passed_over and (not keeps_hours or hours.is_expected(key.hours, head.clock.latest + utc_offset))


@kernel
def _check(stream: Stream, scratch: Scratch, key: Key, utc_offset: float, row: int) -> None:
    head = stream.head[0]
    if key.named and not (key.silent or key.excused) and _is_silent(head, key, utc_offset):
        key.silent, key.until_recovered = True, max(key.until_recovered, 1)
        reason = scratch.reasons[scratch.log[0].reasons]
        blank(reason, -1, Cause.SILENT, SILENCE_SCORE, head.clock.active - key.arrivals.heard)
        reason.low, reason.high, reason.expected = 0.0, key.arrivals.longest, bits(key.arrivals.period)
        events.emit(scratch, head, FELL_SILENT, row, key, 0, SILENCE_SCORE, 1)
    elif _may_have_incident(key) and _has_left(head, key):
        key.until_recovered, key.missing, key.drifting.told, key.rate_changed = 0, 0, 0.0, False
        events.note(scratch, head, EXPIRED, row, key)
    if key.model and head.records - key.last_record > ABANDONED:
        _release_model(stream, key)


@inlined_kernel
def _any(flags: Array[bool]) -> bool:
    """With no early exit, the loop is vectorised."""
    found = False
    for i in range(len(flags)):
        found |= flags[i]
    return found


@kernel
def sweep(stream: Stream, scratch: Scratch, seconds: float, utc_offset: float, row: int) -> None:
    """Check the next few keys. The more time this record has moved the clock on, the more are due."""
    head = stream.head[0]
    slot, last = head.sweeper, head.keys
    due = min(2 + math.ceil(min(seconds, 1.0) * last / arrivals.LEAST_SILENCE), SWEEP, last)
    if slot + due <= last and not _any(stream.watched[slot + 1 : slot + due + 1]):
        head.sweeper += due
        return
    for _ in range(due):
        slot = slot + 1 if slot < last else 1
        if stream.watched[slot]:
            _check(stream, scratch, stream.keys[slot], utc_offset, row)
    head.sweeper = slot
