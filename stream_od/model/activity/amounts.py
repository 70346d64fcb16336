"""An amount's high side, against everyone, its key and its type of event."""

import math

import numpy as np

from stream_od.arrays import Floats
from stream_od.kernel import inlined_kernel, kernel
from stream_od.model.activity import signs, table
from stream_od.model.activity.state import AMOUNT, TYPE, TYPE_FIELDS, TYPE_SLOTS, Activity, Traits
from stream_od.sketches import moments
from stream_od.sketches.hashing import bits, combine, is_gap
from stream_od.sketches.moments import Moments

LARGEST = 1e30
"""Sums are kept in 32 bits."""
ENOUGH = 32.0
"""The amounts from which a mean and a spread are used."""
MEMORY, KEY_MEMORY = 10_000.0, 128.0
LEAST_SPREAD = 0.1
"""Of the logarithm, so that a fixed price may change a little."""
FARTHEST, LARGEST_RATIO = 4.0, 3.0
"""An amount is learned as at most this many spreads out, and by its key as at most this many times the mean."""
EXPLAINS = 0.8
"""A category is a type for an amount if it leaves less than this share of the variance."""
WEALTHY = 1.5
"""A key whose mean is more spreads above the others' is judged as if it were here, or it would always be flagged."""
PROBES = 8


@kernel
def size_of(cell: float) -> float:
    """The amount, or 0 for a gap, a text or a refund."""
    return min(cell, LARGEST) if cell > 1.0 / LARGEST else 0.0


@kernel
def key_mean(activity: Activity) -> float:
    """It leans on everyone's as on one amount."""
    key = activity.key
    return (key.amounts * key.mean_amount + activity.head.mean_amount) / (key.amounts + 1.0)


@kernel
def _is_judged(activity: Activity, j: int) -> bool:
    """Off events there is no total to calibrate, so each further amount would add false alarms of its own."""
    return activity.traits[j].use == AMOUNT and (activity.head.is_events or j == activity.head.main_amount - 1)


@kernel
def _spread(logs: Moments) -> float:
    return max(math.sqrt(moments.variance(logs)), LEAST_SPREAD)


@kernel
def _type_slot(traits: Traits, tag: int) -> int:
    """The type's slot, or a free one, or -1."""
    for probe in range(PROBES):
        slot = (tag + probe) % TYPE_SLOTS
        if traits.types[slot].tag == tag or not traits.types[slot].logs.weight:
            return slot
    return -1


@kernel
def _read_type(activity: Activity, j: int, log: float, cells: Floats, is_own: bool) -> None:
    """Against the category that says most about this amount."""
    traits, order, partner, chosen = activity.traits[j], 0, -1, -1
    least = EXPLAINS * moments.variance(traits.logs)
    for k in range(len(cells)):
        if activity.traits[k].use == TYPE and order < TYPE_FIELDS:
            slot = -1 if is_gap(cells[k]) else _type_slot(traits, combine(k, bits(cells[k])) >> 1)
            if slot >= 0 and traits.types[slot].logs.weight >= ENOUGH and traits.unexplained[order] < least:
                least, partner, chosen = traits.unexplained[order], k, slot
            order += 1
    if partner >= 0:
        logs = traits.types[chosen].logs
        standard = (log - logs.mean) / _spread(logs)
        if is_own:
            activity.visit.above_type = standard
            standard -= max(activity.key.above_type - WEALTHY, 0.0)
        signs.note(activity.visit, table.AMOUNT_FOR_TYPE, j, standard, _spread(logs), 0.0, logs.mean, partner)


@kernel
def read(activity: Activity, cells: Floats) -> None:
    head, visit = activity.head, activity.visit
    visit.above_type = 0.0
    for j in range(len(cells)):
        traits, size = activity.traits[j], size_of(cells[j])
        if not _is_judged(activity, j) or not size or traits.logs.weight < ENOUGH:
            continue
        log, is_own = math.log(size), j == head.main_amount - 1 and visit.key != 0
        _read_type(activity, j, log, cells, is_own)
        usual = math.log(key_mean(activity)) if is_own and activity.key.amounts else np.nan
        if head.is_events:
            spread = _spread(traits.logs)
            above = 0.0 if np.isnan(usual) else max((usual - traits.logs.mean) / spread - WEALTHY, 0.0)
            signs.note(
                visit, table.AMOUNT, j, (log - traits.logs.mean) / spread - above, spread, 0.0, traits.logs.mean, -1
            )
        if head.is_events and not np.isnan(usual):
            signs.note(visit, table.AMOUNT_FOR_KEY, j, log - usual, 1.0, 0.0, usual, -1)


@inlined_kernel
def _add(logs: Moments, log: float) -> None:
    if logs.weight >= ENOUGH:
        reach = FARTHEST * _spread(logs)
        log = min(max(log, logs.mean - reach), logs.mean + reach)
    if logs.weight >= MEMORY:
        moments.fade(logs, 0.9)
    moments.add(logs, log)


@kernel
def _learn_types(activity: Activity, traits: Traits, log: float, cells: Floats) -> None:
    order = 0
    for k in range(len(cells)):
        if activity.traits[k].use == TYPE and order < TYPE_FIELDS:
            tag = combine(k, bits(cells[k])) >> 1
            slot, error = -1 if is_gap(cells[k]) else _type_slot(traits, tag), log - traits.logs.mean
            if slot >= 0:
                held = traits.types[slot]
                held.tag, error = tag, log - held.logs.mean if held.logs.weight else error
                _add(held.logs, log)
            traits.unexplained[order] += (error**2 - traits.unexplained[order]) / traits.logs.weight
            order += 1


@kernel
def learn(activity: Activity, cells: Floats, trusted: bool) -> None:
    head, key = activity.head, activity.key
    for j in range(len(cells)):
        traits, size = activity.traits[j], size_of(cells[j])
        if not _is_judged(activity, j) or not size:
            continue
        if trusted:
            log = math.log(size)
            _add(traits.logs, log)
            _learn_types(activity, traits, log, cells)
        if j == head.main_amount - 1:
            head.mean_amount = np.exp(traits.logs.mean + 0.5 * min(moments.variance(traits.logs), 1.0))
            clipped = min(size, LARGEST_RATIO * key_mean(activity)) if key.amounts >= LARGEST_RATIO else size
            key.amounts = min(key.amounts + 1.0, KEY_MEMORY)
            key.mean_amount += (clipped - key.mean_amount) / key.amounts
            step = min(activity.visit.above_type - key.above_type, FARTHEST)
            key.above_type += step / (key.amounts + 1.0)
