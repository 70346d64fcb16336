"""Tells from the records whether keys come at random, and which fields are amounts, event types and entities."""

import math

import numpy as np

from stream_od.arrays import Array, Floats
from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.model.activity.state import AMOUNT, CONSTANT, ENTITY, NO_USE, TYPE, Activity, ActivityHead, Traits
from stream_od.model.baseline.constants import CATEGORY, NUMBER
from stream_od.model.stream.kinds import Column
from stream_od.sketches import moments, repeats
from stream_od.sketches.hashing import bits, draw, is_gap, number
from stream_od.sketches.profile import Profile

YOUNG, SAMPLED, SURVEY_DRAW = 4096, 1 / 16, 5
"""Past this many records, this share of them is surveyed."""
ENOUGH = 128
"""The values or intervals from which anything is concluded."""
BEAT_MEMORY, JITTER = 2048.0, 0.25
ON_BEAT = 0.5
"""Keys that come at random repeat an interval to within JITTER an eighth of the time, and sensors nearly always."""
MANY_VALUES = 48
"""With fewer, a category is a type of event, and a number is a level or a small count."""
SKEWED, WIDE_STEP, MOST_NEGATIVE = 0.5, 1.1, 0.05
"""An amount has this skewness, mostly differs from its key's last by this factor, and is seldom a refund."""
RETURNING = 0.1
"""A field of which a smaller share of the values has come before is an id or free text."""
HABITUAL, ALWAYS = 0.5, 0.98
"""The shares of values that their key had had before, from which a field is a habit, and a constant of the key."""
CODES, SPARSE, CODES_AFTER = (100.0, 99_999.0), 8.0, 512
"""Whole numbers in this range are codes if this many of them use a few values, and so small a part of those between."""
REVIEW_YOUNG, REVIEW_OLD = 64, 1024
MOST_ENTITIES = 2
"""Of those that are guessed, as each costs two look-ups in a large table."""


@inlined_kernel
def follow_beat(activity: Activity, records_apart: int) -> None:
    head, key, visit = activity.head, activity.key, activity.visit
    interval = records_apart if np.isnan(visit.time) else visit.interval
    if visit.key and records_apart and interval > 0.0:
        if key.interval:
            head.beats = min(head.beats + 1.0, BEAT_MEMORY)
            head.on_beat += ((abs(interval - key.interval) <= JITTER * key.interval) - head.on_beat) / head.beats
        key.interval = interval


@kernel
def _survey_number(traits: Traits, x: float, own: Profile) -> None:
    moments.add(traits.numbers, x)
    traits.negatives += x < 0.0
    if own.seen and max(abs(x), abs(own.last)) <= CODES[1]:
        traits.divisor = math.gcd(traits.divisor, int(x - own.last))
    if own.seen and x > 0.0 and own.last > 0.0:
        traits.steps += 1.0
        traits.wide_steps += max(x, own.last) > WIDE_STEP * min(x, own.last)


@rare_kernel
def _survey(activity: Activity, columns: Array[Column], profiles: Array[Profile], cells: Floats) -> None:
    for j in range(len(cells)):
        if not is_gap(cells[j]):
            traits = activity.traits[j]
            traits.surveyed += 1
            if columns[j].kind != NUMBER or traits.values.filled < MANY_VALUES:  # no more is asked of a number
                repeats.add(traits.values, bits(cells[j]))
            if not np.isnan(cells[j]):
                _survey_number(traits, number(cells[j]), profiles[j])


@kernel
def _is_amount(traits: Traits) -> bool:
    ease = 0.7 if traits.use == AMOUNT else 1.0  # so that a field near a limit does not change sides at every review
    return (
        traits.values.filled >= MANY_VALUES
        and traits.negatives * ease <= MOST_NEGATIVE * traits.numbers.weight
        and traits.wide_steps >= 0.5 * ease * traits.steps
        and moments.skewness(traits.numbers) > SKEWED * ease
    )


@kernel
def _is_code(traits: Traits, column: Column) -> bool:
    """Such as 200, 404 and 500. A reading fills its range, or at least every step of its resolution."""
    values, is_in_range = traits.values.filled, CODES[0] <= column.least and column.most <= CODES[1]
    is_sparse = column.most - column.least >= SPARSE * values * max(traits.divisor, 1)
    return is_in_range and is_sparse and 2 < values < MANY_VALUES


@kernel
def _guess(traits: Traits, kind: int) -> int:
    if traits.surveyed < ENOUGH:
        return NO_USE
    if kind == NUMBER:
        return AMOUNT if _is_amount(traits) else NO_USE
    if kind != CATEGORY:
        return NO_USE
    if traits.values.filled < MANY_VALUES:
        return TYPE
    if traits.known_weight >= ENOUGH and traits.known >= ALWAYS:
        return CONSTANT
    return ENTITY if repeats.share(traits.values) >= RETURNING else NO_USE


@rare_kernel
def _review(activity: Activity, columns: Array[Column]) -> None:
    head, entities, constants, is_told, has_types, main = activity.head, 0, 0, False, False, -1
    for j in range(len(columns)):
        traits = activity.traits[j]
        if columns[j].kind == NUMBER and CODES_AFTER <= traits.surveyed < 2 * CODES_AFTER and not traits.told:
            columns[j].is_code |= _is_code(traits, columns[j])
        traits.use = traits.told or _guess(traits, columns[j].kind)
        entities, constants = entities + (traits.use == ENTITY), constants + (traits.use == CONSTANT)
        if traits.use == ENTITY and entities > MOST_ENTITIES and not traits.told:
            traits.use = NO_USE
        traits.is_followed = traits.use == ENTITY or (traits.use == CONSTANT and constants <= MOST_ENTITIES)
        if traits.use == AMOUNT and (main < 0 or traits.told > activity.traits[main].told):
            main = j
        is_spent = traits.known_weight >= ENOUGH and traits.known < HABITUAL and traits.use != TYPE
        traits.is_habit = columns[j].kind == CATEGORY and not is_spent
        is_told, has_types = is_told or traits.told != NO_USE, has_types or traits.use == TYPE
    at_random = head.beats >= ENOUGH and head.on_beat < ON_BEAT * (1.5 if head.is_events else 1.0)
    head.is_events = at_random or is_told
    head.has_entities = head.is_events and entities + constants > 0
    head.has_amounts = main >= 0 and (head.is_events or has_types)
    head.main_amount = main + 1


@kernel
def is_on_beat(head: ActivityHead) -> bool:
    return head.beats >= ENOUGH and head.on_beat >= ON_BEAT


@inlined_kernel
def survey(activity: Activity, columns: Array[Column], profiles: Array[Profile], cells: Floats) -> None:
    """Before the key's `profiles` have taken in the cells."""
    records = activity.head.trusted
    activity.head.trusted += 1
    if records < YOUNG or draw(records, SURVEY_DRAW) < SAMPLED:
        _survey(activity, columns, profiles, cells)
    if records % (REVIEW_YOUNG if records < YOUNG else REVIEW_OLD) == 0:
        _review(activity, columns)
