"""Adds up the signs in a record, and calibrates the total. This is ISOD over derived fields.

Each surprise counts by what it exceeds MILD, so many mild signs add up and many ordinary ones do not. Signs are added
up within their family, and then the families are.
"""

import math

from stream_od.arrays import Floats
from stream_od.kernel import inlined_kernel, kernel
from stream_od.model.activity import amounts, counts, habits, signs, table
from stream_od.model.activity.state import Activity, ActivityHead, Sign, Visit
from stream_od.model.baseline.constants import UNUSUAL
from stream_od.sketches import calibrator
from stream_od.sketches.logarithms import LN10, log1p

MILD = 1.0
SOFTNESS = 1 / 3
"""The corner at MILD is rounded by this much, so that ordinary records are ranked too."""
_AT_ZERO = SOFTNESS * math.log1p(math.exp(-MILD / SOFTNESS))
FAR = 7.0
"""Beyond this, a surprise grows by its logarithm: a fitted chance so small says more of the fit than of the record."""
TOTAL_COST, FAMILY_COST, SIGN_COST = 0.3, 0.7, 1.0
"""A record is flagged by its total, by one family or by one sign. These are -log10 of their shares of false alarms."""
RECORD_COST = 0.5
"""The baseline's sign speaks for all of its views, so it gets a larger share than the others."""
MOST_DISCOUNT = 7.0
"""Calibration takes no more than this off a baseline's score, or a few gross outliers would hide all later ones."""
TIE_BREAK = 0.01
"""The part of its own total that a record scores where the calibrated score is 0."""


@kernel
def _tempered(surprise: float) -> float:
    return surprise if surprise <= FAR else FAR + 2.0 * log1p(0.5 * (surprise - FAR))


@kernel
def excess(surprise: float) -> float:
    over = (surprise - MILD) / SOFTNESS
    return surprise - MILD if over > 30.0 else SOFTNESS * log1p(math.exp(over)) - _AT_ZERO


@kernel
def _in_tail_only(score: float) -> float:
    """Short of an alarm, a second opinion would only blur the ranking of the first."""
    return score - max(UNUSUAL - score, 0.0)


@kernel
def _surprise(head: ActivityHead, sign: Sign) -> float:
    if not (table.LEAST_SCALES[sign.signal] and sign.value):
        return sign.value
    held = head.calibrators[sign.signal]
    surprise = calibrator.high_surprise(held, sign.value)
    if sign.signal == table.RECORD:  # a baseline's score is a chance only as far as the baseline fits
        return max(min(surprise, sign.value), _tempered(sign.value - MOST_DISCOUNT)) if held.ready else sign.value
    if not (head.is_events or table.IS_LIKELIHOOD[sign.signal]) and surprise < FAR:
        return 0.0  # off events, a guessed amount may be any measurement, so it must leave no doubt
    if table.IS_LIKELIHOOD[sign.signal]:
        surprise = min(surprise, table.KNEE * math.expm1(sign.value) / LN10 + MILD)
    return _tempered(surprise)


@kernel
def _add_up(head: ActivityHead, visit: Visit) -> tuple[float, float]:
    """The record's own total, and the surprise of its strongest family."""
    visit.strongest[:], visit.families[:], total, strongest = 0.0, 0.0, 0.0, 0.0
    for sign in visit.signs[: visit.count]:
        before, now = visit.strongest[sign.signal], excess(sign.surprise) if sign.surprise else 0.0
        visit.families[table.FAMILY[sign.signal]] += now if table.ADDS_UP[sign.signal] else max(now - before, 0.0)
        visit.strongest[sign.signal] = max(now, before)
    for family, weight in enumerate(table.WEIGHTS):
        if visit.families[family]:
            surprise = _tempered(calibrator.high_surprise(head.families[family], visit.families[family]))
            total, strongest = total + weight * excess(surprise), max(strongest, surprise)
    return total, strongest


@kernel
def _score_event(activity: Activity, strongest_sign: float) -> float:
    head, visit = activity.head, activity.visit
    visit.present, strongest_family = _add_up(head, visit)
    # Suspicion makes a mild sign count for more, and counts for half beside none.
    visit.total = visit.present + activity.key.suspicion * min(0.5 + 0.5 * visit.present, 1.0)
    together = _tempered(calibrator.high_surprise(head.totals, visit.total)) - TOTAL_COST
    alone = _in_tail_only(max(strongest_sign, strongest_family - FAMILY_COST))
    return max(together, alone, TIE_BREAK * visit.present)


@inlined_kernel
def score(activity: Activity, cells: Floats, baseline_score: float) -> float:
    """The record's score, given the baseline's. `visit.score` is left as what its signs earned."""
    head, visit = activity.head, activity.visit
    visit.count, visit.entity_was_raised, strongest = 0, False, -SIGN_COST
    if head.is_events:
        signs.note(visit, table.RECORD, -1, baseline_score, 0.0, 0.0, 0.0, -1)
    if visit.key:
        counts.read_key(activity, cells)
    if head.has_amounts:
        amounts.read(activity, cells)
    if counts.follows_entities(activity):
        counts.read_entities(activity, cells)
    if head.is_events and visit.key:
        habits.read(activity, cells)
    for sign in visit.signs[: visit.count]:
        sign.surprise = _surprise(head, sign)
        strongest = max(strongest, sign.surprise - (RECORD_COST if sign.signal == table.RECORD else SIGN_COST))
    visit.score = _score_event(activity, strongest) if head.is_events else _in_tail_only(strongest)
    return visit.score if head.is_events and head.totals.ready else max(visit.score, baseline_score)
