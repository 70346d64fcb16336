"""The table of signals. Each is a number derived from a record and its past, of which only too much matters.

A new signal is a row here, a call to `signs.note` where it is measured, and a sentence for its cause.
"""

from typing import NamedTuple

from stream_od.model.baseline.reasons import Cause
from stream_od.sketches.logarithms import LN10

KNEE = 16.0
"""A log likelihood ratio has a light tail as far as chance takes it, about to here. Bursts beyond differ by factors."""

FAMILIES = {"content": 2.0, "velocity": 1.0, "habit": 1.0}
"""Signals that tend to rise together, with their weight in the total. What a record holds says most about it."""


class Signal(NamedTuple):
    name: str
    cause: Cause
    family: str
    least_scale: float
    """Its tail falls by a factor of e over no less than this. 0 for one that is a surprise already."""
    is_likelihood: bool = False
    """It is log(1 + a log likelihood ratio / KNEE), and never more surprising than the Poisson process says."""
    adds_up: bool = False
    """Each field's sign counts, and not only the strongest."""


SIGNALS = (
    Signal("record", Cause.APART, "content", 1.0 / LN10),
    Signal("amount", Cause.AMOUNT, "content", 0.05),
    Signal("amount_for_key", Cause.AMOUNT_FOR_KEY, "content", 0.05),
    Signal("amount_for_type", Cause.AMOUNT_FOR_TYPE, "content", 0.1),
    Signal("count", Cause.BURST, "velocity", 0.5 / KNEE, is_likelihood=True),
    Signal("sum", Cause.SUM, "velocity", 0.5 / KNEE, is_likelihood=True),
    Signal("entity_count", Cause.ENTITY_COUNT, "velocity", 0.5 / KNEE, is_likelihood=True),
    Signal("entity_keys", Cause.ENTITY_KEYS, "velocity", 0.5 / KNEE, is_likelihood=True),
    Signal("pair_count", Cause.PAIR_COUNT, "velocity", 0.5 / KNEE, is_likelihood=True),
    Signal("hour", Cause.HOUR, "habit", 0.1),
    Signal("habit", Cause.HABIT, "habit", 0.0, adds_up=True),
)
NAMES = tuple(signal.name for signal in SIGNALS)

# The table's columns, in the form that kernels can read.
CAUSES = tuple(signal.cause.value for signal in SIGNALS)
FAMILY_NAMES, WEIGHTS = tuple(FAMILIES), tuple(FAMILIES.values())
FAMILY = tuple(FAMILY_NAMES.index(signal.family) for signal in SIGNALS)
LEAST_SCALES = tuple(signal.least_scale for signal in SIGNALS)
IS_LIKELIHOOD = tuple(signal.is_likelihood for signal in SIGNALS)
ADDS_UP = tuple(signal.adds_up for signal in SIGNALS)

RECORD, AMOUNT, AMOUNT_FOR_KEY, AMOUNT_FOR_TYPE = map(
    NAMES.index, ("record", "amount", "amount_for_key", "amount_for_type")
)
COUNT, SUM, HOUR, HABIT = map(NAMES.index, ("count", "sum", "hour", "habit"))
ENTITY_COUNT, ENTITY_KEYS, PAIR_COUNT = map(NAMES.index, ("entity_count", "entity_keys", "pair_count"))
