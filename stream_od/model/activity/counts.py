"""Counts and sums over time, for a key, an entity and the pair, and an entity's new keys."""

import numpy as np

from stream_od.arrays import Array, Floats
from stream_od.kernel import inlined_kernel, kernel
from stream_od.kernel.prefetching import prefetch
from stream_od.model.activity import amounts, signs, table
from stream_od.model.activity.state import ENTITY, Activity, ActivityHead, Entity
from stream_od.model.moving import opaque
from stream_od.sketches import velocity
from stream_od.sketches.hashing import bits, combine, is_gap
from stream_od.sketches.logarithms import log1p
from stream_od.sketches.velocity import Rate, Windows

POPULATION_MEMORY = 20_000.0
ENOUGH = 32.0
"""The events from which the population's rate is used."""
BURSTING = 12.0
"""From this evidence, which chance gives about once in a million, a usual rate learns no more than a slow drain."""
LASTING = 512.0
"""The records after which an entity's new rate may be adopted."""
WAYS = 4
"""The slots in which an entity may be. The one that was seen longest ago makes room, and the table then doubles."""


@kernel
def _per_second(population: Rate) -> float:
    """NaN until it is known. Its events are mostly 1, but may be none in a long time."""
    return max(population.events, 1.0) / population.seconds if population.seconds else np.nan


@kernel
def _read(
    activity: Activity,
    signal: int,
    field: int,
    windows: Windows,
    rate: float,
    size: float,
    unit: float,
    interval: float,
) -> None:
    evidence, total, seconds = velocity.measure(windows, size, unit, interval, rate, activity.head.resolution)
    value = log1p(evidence / table.KNEE) if evidence else 0.0
    signs.note(activity.visit, signal, field, value, total, seconds, rate * unit, -1)


@kernel
def _learn(activity: Activity, own: Rate, windows: Windows, population: Rate, events: float, interval: float) -> None:
    rate, visit, resolution = velocity.usual(own, _per_second(population)), activity.visit, activity.head.resolution
    evidence, total, seconds = velocity.measure(windows, events, 1.0, interval, rate, resolution)
    is_bursting = evidence >= BURSTING and population.events >= ENOUGH
    velocity.add(windows, events, 1.0, interval, rate, resolution)
    if np.isnan(interval) or (is_bursting and not visit.adopting):
        return
    if is_bursting:
        velocity.learn(own, min(events, velocity.RATIOS[0] * rate * interval), interval, velocity.MEMORY)
        if total >= LASTING and seconds >= visit.adopt_seconds:
            velocity.adopt(own, windows, total, seconds + resolution)
        return
    if population.events >= ENOUGH and population.seconds:
        interval = min(interval, velocity.LONGEST_WAIT / min(rate, _per_second(population)))
    velocity.learn(own, events, interval, velocity.MEMORY)
    velocity.learn(population, events, interval, POPULATION_MEMORY)


@inlined_kernel
def _main_amount(activity: Activity, cells: Floats) -> float:
    head = activity.head
    return amounts.size_of(cells[head.main_amount - 1]) if head.is_events and head.main_amount else 0.0


@inlined_kernel
def read_key(activity: Activity, cells: Floats) -> None:
    head, key, interval = activity.head, activity.key, activity.visit.interval
    if np.isnan(interval) or head.rate.events < ENOUGH or not head.rate.seconds:
        return
    rate, size = velocity.usual(key.rate, _per_second(head.rate)), _main_amount(activity, cells)
    _read(activity, table.COUNT, -1, key.counts, rate, 1.0, 1.0, interval)
    if size and head.mean_amount:
        _read(activity, table.SUM, head.main_amount - 1, key.sums, rate, size, amounts.key_mean(activity), interval)


@inlined_kernel
def learn_key(activity: Activity, cells: Floats) -> None:
    head, key, visit = activity.head, activity.key, activity.visit
    if head.is_events and head.mean_amount:
        rate = velocity.usual(key.rate, _per_second(head.rate))
        velocity.add(
            key.sums, _main_amount(activity, cells), amounts.key_mean(activity), visit.interval, rate, head.resolution
        )
    _learn(activity, key.rate, key.counts, head.rate, 1.0, visit.interval)


@kernel
def _first_way(entities: Array[Entity], tag: int) -> int:
    """The table's length is a power of two."""
    return (tag >> 1) * WAYS & (len(entities) - 1)


@kernel
def _find(entities: Array[Entity], tag: int) -> int:
    first = _first_way(entities, tag)
    for slot in range(first, first + WAYS):
        if entities[slot].tag == tag:
            return slot
    return -1


@inlined_kernel
def follows_entities(activity: Activity) -> bool:
    return activity.head.has_entities and len(activity.entities) > 0 and not np.isnan(activity.visit.time)


@kernel
def is_crowded(head: ActivityHead, slots: int, limit: int) -> bool:
    return head.has_entities and slots < limit and (head.lost_entity or slots == 0)


def doubled(entities: Array[Entity], fewest: int) -> Array[Entity]:
    """Each entity keeps its slot, or goes to the same one in the new half. So the first half alone is a table too."""
    slots, result = len(entities), Entity.zeros(max(2 * len(entities), fewest))
    opaque(result)[np.arange(slots) + ((entities["tag"] >> 1) * WAYS & slots)] = opaque(entities)
    return result


_FRESH, _WAYS_BYTES = Entity.zeros(1), WAYS * Entity.dtype.itemsize


@kernel
def _visit(activity: Activity, tag: int) -> tuple[int, float]:
    """The slot, which a new entity is given here, and the seconds since it was last seen."""
    entities, visit = activity.entities, activity.visit
    slot = _find(entities, tag)
    interval = _interval(activity, slot)
    if slot < 0:
        slot = first = _first_way(entities, tag)
        for other in range(first + 1, first + WAYS):
            if entities[other].last_record < entities[slot].last_record:
                slot = other
        activity.head.lost_entity |= entities[slot].tag != 0
        entities[slot] = _FRESH[0]
    entities[slot].tag, entities[slot].time, entities[slot].last_record = tag, visit.time, activity.head.records + 1
    return slot, interval


@kernel
def _interval(activity: Activity, slot: int) -> float:
    """NaN for a new entity, and for a late record."""
    is_in_order = slot >= 0 and activity.visit.time >= activity.entities[slot].time
    return activity.visit.time - activity.entities[slot].time if is_in_order else np.nan


@kernel
def _tags(key: int, j: int, cell: float) -> tuple[int, int]:
    """Of the entity and of the pair. Neither is 0."""
    tag = combine(j, bits(cell)) >> 4 | 1
    return tag, combine(tag, key) >> 4 | 1


@inlined_kernel
def fetch_entities(activity: Activity, key: int, cells: Floats) -> None:
    """Prefetch those of a record that is still to come."""
    for j in range(len(activity.traits) if activity.head.has_entities and len(activity.entities) else 0):
        if activity.traits[j].is_followed:
            for tag in _tags(key, j, cells[j]):
                prefetch(activity.entities[_first_way(activity.entities, tag)], _WAYS_BYTES)


@kernel
def read_entities(activity: Activity, cells: Floats) -> None:
    for j in range(len(cells)):
        traits = activity.traits[j]
        if not traits.is_followed or is_gap(cells[j]) or traits.records.events < ENOUGH:
            continue
        tag, pair_tag = _tags(activity.visit.key, j, cells[j])
        slot, pair_slot = _find(activity.entities, tag), _find(activity.entities, pair_tag)
        entity, interval = activity.entities[slot], _interval(activity, slot)
        activity.visit.entity_was_raised |= slot >= 0 and entity.was_raised
        rate = velocity.usual(entity.rate, _per_second(traits.records))
        if traits.use == ENTITY:  # the count of a key's own name is the key's
            _read(activity, table.ENTITY_COUNT, j, entity.counts, rate, 1.0, 1.0, interval)
        if activity.visit.key:
            rate = velocity.usual(entity.new_key_rate, _per_second(traits.new_keys))
            _read(
                activity, table.ENTITY_KEYS, j, entity.new_keys, rate, 1.0, 1.0, interval if pair_slot < 0 else np.nan
            )
        if activity.visit.key and traits.use == ENTITY:
            pair, interval = activity.entities[pair_slot], _interval(activity, pair_slot)
            rate = velocity.usual(pair.rate, _per_second(traits.pairs))
            _read(activity, table.PAIR_COUNT, j, pair.counts, rate, 1.0, 1.0, interval)


@kernel
def learn_entities(activity: Activity, cells: Floats) -> None:
    for j in range(len(cells)):
        traits = activity.traits[j]
        if not traits.is_followed or is_gap(cells[j]):
            continue
        tag, pair_tag = _tags(activity.visit.key, j, cells[j])
        is_new = _find(activity.entities, pair_tag) < 0
        slot, interval = _visit(activity, tag)
        entity = activity.entities[slot]
        entity.was_raised = activity.visit.is_raised
        _learn(activity, entity.rate, entity.counts, traits.records, 1.0, interval)
        if activity.visit.key:
            _learn(activity, entity.new_key_rate, entity.new_keys, traits.new_keys, 1.0 * is_new, interval)
            slot, interval = _visit(activity, pair_tag)
            pair = activity.entities[slot]
            _learn(activity, pair.rate, pair.counts, traits.pairs, 1.0, interval)
