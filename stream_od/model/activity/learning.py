"""Learns a record's activity. Its key learns nearly everything, and the stream only what an attack cannot fake."""

import numpy as np

from stream_od.arrays import Floats
from stream_od.kernel import inlined_kernel, kernel
from stream_od.model.activity import amounts, counts, habits, table
from stream_od.model.activity.state import Activity, ActivityHead, Visit
from stream_od.model.baseline.constants import LONG_HALF_LIFE
from stream_od.sketches import calibrator, schedule, velocity
from stream_od.sketches.calibrator import Calibrator
from stream_od.sketches.hashing import draw
from stream_od.sketches.logarithms import LN10

SUSPICION_MEMORY, MOST_SUSPICION = 3.0, 6.0
"""A key's suspicion is its mean total over about this many records, each counted as no more than this."""
RAISED = 2.0
"""Of a key's or an entity's records in a row that score this much, the stream learns only the first: declustering."""
UNDER_ATTACK, ESCALATION_MEMORY, RAISED_COUNT = 0.4, 64.0, 2.5
"""While this share of the records that follow on so are too far out to learn, a count this surprising is raised too.

Or each burst would teach its first few records, and make way for more of the next. Ordinary sessions seldom escalate.
"""
LONG_BURST = 64.0
"""The n-th record of a burst is learned with a chance of this over n, so that a flood weighs little."""
UNTRUSTED, UNTRUSTED_WHILE_YOUNG, YOUNG = 4.5, 6.0, 8192
"""The scores from which a record is not learned. A young tail is too rough to turn much away."""
COMMON, SHARE_MEMORY = 0.01, 8192.0
"""Once such records have made up this share for as long as an adoption takes, they are how the stream now is."""
CLUSTERED = 1 / 16
"""What a record counts for in that share if it follows on from another, so that many short bursts do not make it up."""
REFIT_YOUNG, REFIT_OLD = 64, 512
THINNING_DRAW, BURST_DRAW = 4, 6


@kernel
def _refit(held: Calibrator, retained: float, least_scale: float) -> None:
    if held.sketch.size:
        calibrator.refresh(held, retained)
        calibrator.refit(held, least_scale, calibrator.LIGHT_TAIL)


@kernel
def _calibrate(head: ActivityHead, visit: Visit) -> None:
    """Each level starts once the one below it answers."""
    chance = draw(head.records, THINNING_DRAW)
    for sign in visit.signs[: visit.count]:
        if table.LEAST_SCALES[sign.signal]:
            calibrator.add_clipped(head.calibrators[sign.signal], sign.value, chance)
    for family in range(len(table.WEIGHTS) if head.is_events and head.calibrators[table.RECORD].ready else 0):
        calibrator.add_clipped(head.families[family], visit.families[family], chance)
    if head.is_events and head.families[0].ready:
        calibrator.add_clipped(head.totals, visit.total, chance)
    head.learned += 1
    interval = REFIT_YOUNG if head.learned < 4 * REFIT_OLD else REFIT_OLD
    if head.learned % interval == 0:
        retained = schedule.retention(interval, LONG_HALF_LIFE)
        for signal in range(len(table.NAMES)):
            _refit(head.calibrators[signal], retained, table.LEAST_SCALES[signal])
        for family in range(len(table.WEIGHTS)):
            _refit(head.families[family], retained, 1.0 / LN10)  # the tail of any one surprise
        _refit(head.totals, retained, 1.0 / LN10)


@kernel
def _burst_length(visit: Visit) -> float:
    longest = 1.0
    for sign in visit.signs[: visit.count]:
        if table.IS_LIKELIHOOD[sign.signal] and sign.signal != table.SUM:
            longest = max(longest, sign.observed)
    return longest


@inlined_kernel
def _is_trusted(activity: Activity) -> bool:
    head, key, visit = activity.head, activity.key, activity.visit
    visit.is_raised = visit.score >= RAISED
    for sign in visit.signs[: visit.count if head.escalation >= UNDER_ATTACK else 0]:
        visit.is_raised |= table.IS_LIKELIHOOD[sign.signal] and sign.surprise >= RAISED_COUNT
    is_clustered = visit.is_raised and (key.was_raised or visit.entity_was_raised)
    key.was_raised = visit.is_raised and visit.key != 0
    if visit.is_fault or draw(head.records, BURST_DRAW) * _burst_length(visit) > LONG_BURST:
        return False
    is_far = visit.score >= (UNTRUSTED if head.learned >= YOUNG else UNTRUSTED_WHILE_YOUNG)
    if is_clustered:
        head.escalation = max(head.escalation + (is_far - head.escalation) / ESCALATION_MEMORY, 1e-9)
    head.far_share = max(
        head.far_share + (is_far * (CLUSTERED if is_clustered else 1.0) - head.far_share) / SHARE_MEMORY, 1e-9
    )  # never subnormal
    if head.far_share < COMMON:
        head.common_since = visit.elapsed
    elif visit.adopting and (not visit.elapsed or visit.elapsed - head.common_since >= visit.adopt_seconds):
        return True
    return not (is_far or is_clustered)


@inlined_kernel
def learn(activity: Activity, cells: Floats, kept: Floats) -> bool:
    """Learn the record that has just been scored, and return whether the stream may learn from it.

    What is usual comes from the `kept` cells. Windows take them all, or a fault would hide its own count and sum.
    """
    head, key, visit = activity.head, activity.key, activity.visit
    step, head.time = np.abs(visit.time - head.time), visit.time
    if step > 0.0 and head.records:
        head.resolution = min(head.resolution or step, step)
    trusted = _is_trusted(activity)
    if trusted and visit.count:
        _calibrate(head, visit)
    if visit.key:
        counts.learn_key(activity, cells)
    if counts.follows_entities(activity):
        counts.learn_entities(activity, cells)
    if head.has_amounts:
        amounts.learn(activity, kept, trusted)
    if head.is_events and visit.key:
        habits.learn(activity, kept, trusted)
        key.suspicion += (min(visit.present, MOST_SUSPICION) - key.suspicion) / SUSPICION_MEMORY
    return trusted


@kernel
def adopt(activity: Activity) -> None:
    """The key's last records are how it is from now on."""
    key, longest = activity.key, activity.key.counts.at[0]
    velocity.adopt(key.rate, key.counts, longest.total, longest.seconds + activity.head.resolution)
    key.amounts, key.suspicion = min(key.amounts, 1.0), 0.0
