"""The places outside a field's usual range at which it has been, and which of them are regular operating modes.

What tells a mode from a fault that repeats is that it has come back several times and fills a real share of the time.
"""

import math
from typing import Annotated

from stream_od.arrays import Array
from stream_od.kernel import kernel, rare_kernel
from stream_od.sketches.layout import Struct

KEPT = 4
VISITS, SHARE = 5, 0.01
"""A place is a mode once it has had this many visits and this share of the recent records."""
FEW_VISITS, LARGE_SHARE = 3, 0.1
"""Or sooner, if it is a large part of what the machine does."""
LEAST_RECORDS = 32.0
"""And this many records, or else a young stream would make a mode of a few spikes."""
FORGOTTEN = 0.1
"""A mode whose share has fallen to this part of SHARE is a mode no longer."""
APART = 8
"""Values fewer than this many records apart belong to one visit."""
HALF_LIFE = 4096.0
NEAR = 0.25
"""Values belong to one place if they differ by less than this share of their distance from the usual."""
WIDTH = 4.5
"""In standard deviations: a mode's own values lie within it all but once in 150,000."""
MEMORY = 256.0


class Mode(Struct):
    learned: bool
    weight: float  # its records, faded as of `last`
    visits: int
    last: int  # the record count at which it was last seen
    stay: int  # the records of its latest visit
    count: float
    mean: float
    variance: float


class Modes(Struct):
    places: Annotated[Array[Mode], KEPT]


@kernel
def _weight(mode: Mode, now: int) -> float:
    return float(mode.weight * 0.5 ** ((now - mode.last) / HALF_LIFE))


@kernel
def _share(mode: Mode, now: int) -> float:
    recent = HALF_LIFE / math.log(2.0) * (1.0 - 0.5 ** (now / HALF_LIFE))
    return _weight(mode, now) / max(float(recent), LEAST_RECORDS / SHARE)


@kernel
def half_width(mode: Mode, least_deviation: float) -> float:
    return WIDTH * max(math.sqrt(mode.variance), least_deviation)


@rare_kernel
def holding(modes: Modes, x: float, least_deviation: float, now: int) -> int:
    """The place of the learned mode in which x is ordinary, or -1."""
    for place, mode in enumerate(modes.places):
        is_within = mode.learned and abs(x - mode.mean) <= half_width(mode, least_deviation)
        if is_within and _share(mode, now) >= FORGOTTEN * SHARE:
            return place
    return -1


@kernel
def _place_for(modes: Modes, x: float, centre: float, now: int) -> int:
    """The nearest place that x belongs to, or else the faintest, which is then started afresh."""
    nearest, least, faintest = -1, math.inf, 0
    for place, mode in enumerate(modes.places):
        distance = abs(x - mode.mean)
        if mode.weight and distance < least and distance <= max(NEAR * abs(mode.mean - centre), half_width(mode, 0.0)):
            nearest, least = place, distance
        if _weight(mode, now) < _weight(modes.places[faintest], now):
            faintest = place
    if nearest < 0:
        clear(modes.places[faintest])
    return faintest if nearest < 0 else nearest


@kernel
def add(modes: Modes, x: float, centre: float, least_deviation: float, now: int, episode_start: int) -> int:
    """Note a value outside the usual range, and return its place. A fault that comes and goes is one visit."""
    place = _place_for(modes, x, centre, now)
    mode = modes.places[place]
    if _share(mode, now) < FORGOTTEN * SHARE and now - mode.last > HALF_LIFE:
        mode.learned, mode.visits = False, 0
    if not mode.weight or (now - mode.last >= APART and mode.last < episode_start):
        mode.visits, mode.stay = mode.visits + 1, 0
    mode.weight, mode.last, mode.stay = _weight(mode, now) + 1.0, now, mode.stay + 1
    if mode.learned and abs(x - mode.mean) > half_width(mode, least_deviation):
        return place  # a fault within the mode
    mode.count = min(mode.count + 1.0, MEMORY)
    deviation = x - mode.mean
    mode.mean += deviation / mode.count
    mode.variance = (1.0 - 1.0 / mode.count) * (mode.variance + deviation**2 / mode.count)
    return place


@kernel
def is_regular(mode: Mode, now: int) -> bool:
    share = _share(mode, now)
    return (mode.visits >= VISITS and share >= SHARE) or (mode.visits >= FEW_VISITS and share >= LARGE_SHARE)


@kernel
def clear(mode: Mode) -> None:
    mode.learned, mode.weight, mode.visits, mode.stay = False, 0.0, 0, 0
    mode.count, mode.mean, mode.variance = 0.0, 0.0, 0.0
