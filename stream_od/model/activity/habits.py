"""How unlike its key a record's categories and hour are.

For a category, the stream counts how often keys with as long a history bring a value that they have had so seldom. So
a new country is news, a new merchant is not, and a key's first records say nothing.
"""

import math

import numpy as np

from stream_od.arrays import Floats
from stream_od.kernel import kernel
from stream_od.model.activity import signs, table
from stream_od.model.activity.state import COUNTS, HISTORIES, Activity, ActivityHead, Traits
from stream_od.sketches import habits
from stream_od.sketches.hashing import bits, is_gap
from stream_od.sketches.logarithms import log10

SETTLED = 8
"""The records from which a key has habits to speak of."""
MEMORY, KNOWN_MEMORY = 50_000.0, 2048.0
LEAN = 3.0
"""A key's hours lean on everyone's as on this many visits."""
DOUBT = 3.0
"""The log of an hour's rarity is reduced by this over the root of the key's visits, which chance explains."""
SELDOM = 0.1
"""A value that makes up more of its key's records is never odd for it."""


@kernel
def _seconds_into(period: float, time: float) -> float:
    """`%` on floats is a slow call."""
    return float(time - period * np.floor(time / period))


@kernel
def _power_of_two(count: int, most: int) -> int:
    power = 0
    while count and power < most - 1:
        count, power = count >> 1, power + 1
    return power


@kernel
def _surprise(traits: Traits, records: int, count: int) -> float:
    first, rank = COUNTS * _power_of_two(records // 2, HISTORIES), _power_of_two(count, COUNTS)
    as_seldom, total = 1.0, 1.0
    for other in range(COUNTS):
        total += traits.counts[first + other]
        as_seldom += traits.counts[first + other] * (other <= rank)
    return log10(total / as_seldom)


@kernel
def times_had(activity: Activity, j: int, cell: float) -> int:
    return habits.count(activity.key.values, habits.tag_of(j, bits(cell)))


@kernel
def read(activity: Activity, cells: Floats) -> None:
    visit = activity.visit
    for j in range(len(cells)):
        if activity.traits[j].is_habit and not is_gap(cells[j]):
            count = times_had(activity, j, cells[j])
            if count <= SELDOM * min(activity.key.habit_records, habits.FULL // 2):
                surprise = _surprise(activity.traits[j], activity.key.habit_records, count)
                signs.note(visit, table.HABIT, j, surprise, count, 0.0, np.nan, -1)
    if not np.isnan(visit.local_time):
        own, visits = habits.visits_near(activity.key.hours.count, visit.local_time)
        near, total = habits.visits_near(activity.head.hours, visit.local_time)
        if visits >= SETTLED and near:
            by_chance = DOUBT / math.sqrt(visits)
            rarity = max(math.log((visits + LEAN) / (own * total / near + LEAN)) - by_chance, 0.0)
            signs.note(visit, table.HOUR, -1, rarity, _seconds_into(86_400.0, visit.local_time), 0.0, np.nan, -1)


@kernel
def _learn_count(traits: Traits, records: int, count: int) -> None:
    first = COUNTS * _power_of_two(records // 2, HISTORIES)
    place = first + _power_of_two(count, COUNTS)
    traits.counts[place] += 1.0
    if traits.counts[place] > MEMORY:
        for other in range(first, first + COUNTS):
            traits.counts[other] *= 0.5
    if records >= SETTLED:
        traits.known_weight = min(traits.known_weight + 1.0, KNOWN_MEMORY)
        traits.known += ((count > 0) - traits.known) / traits.known_weight


@kernel
def _count_visit(head: ActivityHead, local_time: float) -> None:
    """An hour counts for everyone once it is over, or the keys that come late in it would seem to avoid it."""
    hour = math.floor(local_time / 3600.0)
    if hour != head.hour:
        head.hours[habits.part_of_day(3600.0 * head.hour, habits.BINS)] += head.hour_visits
        head.hour, head.hour_visits = hour, 0.0
    head.hour_visits += 1.0


@kernel
def learn(activity: Activity, cells: Floats, trusted: bool) -> None:
    """The key learns every record, so that a new habit is soon ordinary. The stream learns only the `trusted`."""
    head, key, visit = activity.head, activity.key, activity.visit
    for j in range(len(cells)):
        if activity.traits[j].is_habit and not is_gap(cells[j]):
            tag = habits.tag_of(j, bits(cells[j]))
            if trusted:
                _learn_count(activity.traits[j], activity.key.habit_records, habits.count(key.values, tag))
            habits.add(key.values, tag)
    key.habit_records = min(key.habit_records + 1, 2**HISTORIES)
    # One visit an hour, or a busy key would forget its mornings by the evening.
    if not (
        visit.skips_hour or np.isnan(visit.local_time) or visit.interval <= _seconds_into(3600.0, visit.local_time)
    ):
        habits.add_visit(key.hours, visit.local_time)
        _count_visit(head, visit.local_time)
