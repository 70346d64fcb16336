"""The rarity of a category's value, alone and beside the values of other fields."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stream_od.arrays import Array
from stream_od.kernel import inlined_kernel, kernel
from stream_od.model.baseline.constants import (
    CATEGORY,
)
from stream_od.sketches import counter
from stream_od.sketches.hashing import bits, combine, is_gap
from stream_od.sketches.logarithms import log10

if TYPE_CHECKING:
    from stream_od.model.baseline.state import Baseline, Field, Reading

PARTNERS = 8
"""A category is paired with this many of the categories after it, which keeps the cost linear in the fields."""
MOSTLY_NEW = 0.25
"""A field with a larger share of values never seen before is an id or free text."""
ENOUGH = 64.0
"""Among fewer values than this, none is rare."""
PAIRED = 3.0
"""Values seen less often than this would only crowd out the pairs that matter."""
LEAST_EXPECTED = 8.0
"""A pair says something only where chance alone would have brought it this often."""


@kernel
def tag(field: int, value: int) -> int:
    """The XOR of two tags names their pair, in either order."""
    return combine(field, value)


@kernel
def read(field: Field, j: int, cell: float, reading: Reading) -> None:
    reading.count, reading.tag = counter.count(field.counter, bits(cell)), tag(j, bits(cell))
    if field.active and field.counter.total >= ENOUGH:
        usual = (field.counter.largest + 1.0) / (reading.count + field.new_values + 1.0)
        reading.rarity = max(log10(usual), 0.0)


@inlined_kernel
def _read_pair(baseline: Baseline, j: int, k: int, readings: Array[Reading]) -> None:
    records = max(baseline.fields[j].counter.total, baseline.fields[k].counter.total)
    expected = readings[j].count * readings[k].count / records
    if expected < LEAST_EXPECTED:
        return
    seen = counter.count(baseline.head.pairs, readings[j].tag ^ readings[k].tag) + baseline.head.pairs.floor + 1.0
    if 2.0 * seen < expected:
        rarity = log10(expected / seen)
        for one, other in ((j, k), (k, j)):
            if rarity > readings[one].rarity:
                readings[one].rarity, readings[one].partner = rarity, other


@kernel
def pair_up(baseline: Baseline, readings: Array[Reading], weight: float) -> None:
    """Learn the record's pairs with this weight or, at 0, raise each field's rarity to that of its rarest pair."""
    fields = baseline.fields
    for j in range(len(fields)):
        if not (readings[j].count >= PAIRED and fields[j].active):
            continue
        partners, k = 0, j + 1
        while partners < PARTNERS and k < len(fields):
            partners += fields[k].kind == CATEGORY and fields[k].active
            if readings[k].count >= PAIRED and fields[k].active:
                if weight:
                    counter.add(baseline.head.pairs, readings[j].tag ^ readings[k].tag, weight)
                else:
                    _read_pair(baseline, j, k, readings)
            k += 1


@inlined_kernel
def is_to_blame(reading: Reading) -> bool:
    """A hundredth as common as the commonest value, or a tenth if it has hardly been seen at all."""
    return reading.rarity >= (1.0 if reading.count <= LEAST_EXPECTED else 2.0)


@kernel
def learn(field: Field, cell: float) -> None:
    if not is_gap(cell):
        field.arrivals += 1.0
        field.new_values += counter.add(field.counter, bits(cell), 1.0) == 0.0


@kernel
def refit(field: Field, retained: float, retained_novelty: float) -> None:
    counter.fade(field.counter, retained)
    field.active = (
        field.counter.total >= 8.0 and field.new_values < MOSTLY_NEW * (1.5 if field.active else 1.0) * field.arrivals
    )
    field.new_values *= retained_novelty
    field.arrivals *= retained_novelty
    field.commons = counter.commonest(field.counter, field.common)


@kernel
def clear(field: Field) -> None:
    counter.clear(field.counter)
    field.new_values, field.arrivals, field.commons = 0.0, 0.0, 0
