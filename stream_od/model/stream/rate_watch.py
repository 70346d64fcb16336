"""Counts each record in the rates of the stream and of its key, and logs the changes that begin and end."""

import numpy as np

from stream_od.arrays import Floats
from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.model.activity import rates, traits
from stream_od.model.activity.rates import Rates
from stream_od.model.activity.state import PREVIOUS
from stream_od.model.baseline.constants import AUTO, CATEGORY
from stream_od.model.stream import events, faults
from stream_od.model.stream.state import (
    NO_KEY,
    POPULATION,
    RATE_ADOPTED,
    RATE_CHANGED,
    RATE_GOES_ON,
    RATE_RECOVERED,
    WHOLE_STREAM,
    Key,
    Scratch,
    Stream,
)
from stream_od.sketches.hashing import bits, is_gap, mix

MOST_VALUES = 24
"""A category with more has no shares worth a page, and would crowd out those that have."""


@kernel
def _is_news(stream: Stream, held: Rates, key: Key, place: int) -> bool:
    """A fleet's volume is told of by its silent keys, a key's by its burst, and all keys' change by the stream."""
    quantity = held.quantities[place]
    if held.key == WHOLE_STREAM:
        return place != rates.VOLUME or not traits.is_on_beat(stream.head[0].activity)
    if place == rates.VOLUME and key.run.length:
        return False
    return not rates.is_changing(stream.rates[POPULATION], quantity.field, quantity.value)


@kernel
def _log(stream: Stream, scratch: Scratch, held: Rates, key: Key, what: int, reasons: int, row: int) -> None:
    events.emit(scratch, stream.head[0], what, row, key, 0, rates.SCORE, reasons)
    scratch.events[scratch.log[0].events - 1].key = held.key


@kernel
def _explain_changes(scratch: Scratch, held: Rates, now: float) -> int:
    """Those that have been told of and show in this block. Returns how many reasons it wrote."""
    written = 0
    for turn in range(held.followed + 1):
        place = turn if turn < held.followed else rates.VOLUME
        if held.quantities[place].is_told and not held.quantities[place].chart.calm and written < events.MOST_RATES:
            rates.explain(held, place, now, events.free_reasons(scratch)[written])
            written += 1
    return written


@rare_kernel
def _close_block(stream: Stream, scratch: Scratch, held: Rates, key: Key, local_time: float, row: int) -> None:
    head, began, going_on, ending = stream.head[0], 0, 0, 0
    now, adopt_seconds = head.clock.elapsed, head.options.adopt_seconds if head.options.adopting else np.inf
    for turn in range(held.followed + 1):
        place = turn if turn < held.followed else rates.VOLUME
        quantity = held.quantities[place]
        is_fault = faults.has_changed_rate(scratch, held.key, quantity)
        outcome = rates.close(held, place, now, local_time, adopt_seconds, is_fault)
        if outcome == rates.BEGAN and began < events.MOST_RATES and _is_news(stream, held, key, place):
            rates.explain(held, place, now, events.free_reasons(scratch)[began])
            quantity.is_told, began = True, began + 1
        elif quantity.is_told and not quantity.chart.changed:
            quantity.is_told, ending = False, max(ending, outcome)
        going_on += quantity.is_told
    if began:
        _log(stream, scratch, held, key, RATE_CHANGED, began, row)
    elif going_on:
        _log(stream, scratch, held, key, RATE_GOES_ON, _explain_changes(scratch, held, now), row)
    elif ending:
        _log(stream, scratch, held, key, RATE_ADOPTED if ending == rates.ADOPTED else RATE_RECOVERED, 0, row)
    rates.next_block(held, now)
    if held.key != WHOLE_STREAM:
        key.rate_changed = going_on > 0


@inlined_kernel
def watch(stream: Stream, scratch: Scratch, slot: int, cells: Floats, local_time: float, row: int) -> None:
    """A key has rates of its own while it has a model of its own."""
    head, key = stream.head[0], stream.keys[slot]
    if head.options.detector != AUTO:
        return
    scopes, now = 2 if key.model and key.hash != NO_KEY else 1, head.clock.elapsed
    for scope in range(scopes):
        held, owner = stream.rates[key.model * scope], key.hash if scope else WHOLE_STREAM
        if held.key != owner:
            rates.restart(held, owner, now)
    for j in range(len(cells)):
        if (
            stream.columns[j].kind == CATEGORY
            and stream.traits[j].values.filled <= MOST_VALUES
            and not is_gap(cells[j])
        ):
            tag = mix(bits(cells[j])) % 127 + 1
            is_entry = head.activity.is_events or key.activity.previous[j % PREVIOUS] != tag
            key.activity.previous[j % PREVIOUS] = tag
            for scope in range(scopes):
                if len(scratch.faults) and stream.profiles[slot, j].withheld:
                    rates.count_withheld(stream.rates[key.model * scope], j, cells[j])
                else:
                    rates.count(stream.rates[key.model * scope], j, cells[j], is_entry)
    for scope in range(scopes):
        if rates.is_due(stream.rates[key.model * scope], now):
            _close_block(stream, scratch, stream.rates[key.model * scope], key, local_time, row)
