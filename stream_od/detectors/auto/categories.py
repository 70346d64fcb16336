"""The rarity of a category's value, alone and beside the values of other fields."""

import math

import numpy as np

from stream_od.arrays import Floats, Struct, Structs
from stream_od.detectors.auto.layout import CATEGORY, RARITY, Model
from stream_od.kernel import kernel
from stream_od.state import counter
from stream_od.state.hashing import bits, combine, is_gap

PARTNERS = 8
"""A category is paired with this many of the categories after it, which keeps the cost linear in the fields."""
MOSTLY_NEW = 0.25
"""A field with a larger share of values never seen before is an id or free text."""
TELLING = 8.0
"""A pair says something only where chance alone would have brought it this often."""


@kernel
def pair(first: int, first_value: int, second: int, second_value: int) -> int:
    """The same in either order."""
    return combine(first, first_value) ^ combine(second, second_value)


@kernel
def read(field: Struct, cell: float, reading: Struct) -> None:
    reading.count = counter.count(field.counter, bits(cell))
    if field.active and field.counter.total >= 64.0:
        usual = (field.counter.largest + 1.0) / (reading.count + field.novelty + 1.0)
        reading.surprise[RARITY] = max(math.log10(usual), 0.0)


@kernel
def _read_pair(model: Model, j: int, k: int, both: int, readings: Structs) -> None:
    records = max(model.fields[j].counter.total, model.fields[k].counter.total)
    expected = readings[j].count * readings[k].count / records
    if expected < TELLING:
        return
    seen = counter.count(model.head.pairs, both) + model.head.pairs.floor + 1.0
    if 2.0 * seen < expected:
        rarity = math.log10(expected / seen)
        for one, other in ((j, k), (k, j)):
            if rarity > readings[one].surprise[RARITY]:
                readings[one].surprise[RARITY], readings[one].partner = rarity, other


@kernel
def pair_up(model: Model, row: Floats, readings: Structs, learning: bool) -> None:
    """Learn the record's pairs, or else raise each field's rarity to that of its rarest pair."""
    fields = model.fields
    for j in range(len(row)):
        if np.isnan(readings[j].count) or not fields[j].active:
            continue
        partners, k = 0, j + 1
        while partners < PARTNERS and k < len(row):
            partners += fields[k].kind == CATEGORY and fields[k].active
            if fields[k].active and not np.isnan(readings[k].count):
                both = pair(j, bits(row[j]), k, bits(row[k]))
                if learning:
                    counter.add(model.head.pairs, both, 1.0)
                else:
                    _read_pair(model, j, k, both, readings)
            k += 1


@kernel
def learn(field: Struct, cell: float) -> None:
    if not is_gap(cell):
        field.arrivals += 1.0
        field.novelty += counter.add(field.counter, bits(cell), 1.0) == 0.0


@kernel
def refit(field: Struct, retained: float, retained_novelty: float) -> None:
    counter.fade(field.counter, retained)
    field.active = (
        field.counter.total >= 8.0 and field.novelty < MOSTLY_NEW * (1.5 if field.active else 1.0) * field.arrivals
    )
    field.novelty *= retained_novelty
    field.arrivals *= retained_novelty
    field.commons = counter.commonest(field.counter, field.common)


@kernel
def clear(field: Struct) -> None:
    counter.clear(field.counter)
    field.novelty, field.arrivals, field.commons = 0.0, 0.0, 0
