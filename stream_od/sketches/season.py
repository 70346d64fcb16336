"""The usual value of a field by time of day and time of week, where either explains it.

Each half hour keeps its means from the last few days and weeks. Their median is the forecast, so one bad day leaves no
trace, and a change that lasts takes over after three visits. Each also has its own slope, spread and extremes.
"""

import math
from typing import Annotated

import numpy as np

from stream_od.arrays import Array
from stream_od.kernel import accessor, inlined_kernel, kernel, rare_kernel
from stream_od.kernel.prefetching import prefetch
from stream_od.sketches.layout import Float32, Int32, Struct, bytes_before

SLOT_SECONDS = 1800.0
DAY, WEEK = 48, 336
VISITS = 5
DAYS = 3
"""A peak is foretold by the clock if it came at that time on each of this many days."""
SPREAD_MEMORY = 96.0
SPREAD_CLIP = 4.0
"""An error counts as at most this many spreads, so that a fault hardly widens them."""
BETTER = 0.7
"""A cycle is used when its error is below this share of that of the simpler forecast."""
CHANCE = 2.0
"""And below that by this many standard errors, since a few half hours can agree by chance."""


class Slot(Struct):
    visits: Int32
    phase: Float32
    usual: Float32
    slope: Float32  # over the half hour
    seen: Annotated[Array[Float32], VISITS]


class TimeOfDay(Struct):
    errors: Float32
    spread: Float32  # the mean absolute error of the forecast
    highest: Annotated[Array[Float32], DAYS]  # on each of the last few days
    lowest: Annotated[Array[Float32], DAYS]


class Trial(Struct):
    slots: float
    error: float
    rival: float


class Season(Struct):
    period: int  # the cycle in use, in slots, or 0
    started: bool
    origin: float  # slots hold offsets from it, which keeps float32 precise enough
    first_slot: int
    slot: int
    records: float
    total: float
    phases: float
    phase_squares: float
    products: float  # of each phase and value
    highest: float
    lowest: float
    highest_before: float  # in the half hour before
    lowest_before: float
    errors: float
    spread: float  # over all times of day
    flat: float  # the forecast without a cycle
    closed: float
    daily: Trial
    weekly: Trial
    slots: Annotated[Array[Slot], DAY + WEEK]
    times: Annotated[Array[TimeOfDay], DAY]


_RUNNING_BYTES = bytes_before(Season, "flat")


@kernel
def clear(season: Season) -> None:
    if season.started:
        for i in range(DAY + WEEK):
            season.slots[i].visits = 0
        for time in season.times:
            time.errors = 0.0
    season.errors = 0.0
    season.period, season.started, season.records, season.closed = 0, False, 0.0, 0.0
    for trial in (season.daily, season.weekly):
        trial.slots, trial.error, trial.rival = 0.0, 0.0, 0.0


@accessor
def _slot(season: Season, period: int, number: int) -> Slot:
    return season.slots[number % period + (DAY if period == WEEK else 0)]


@inlined_kernel
def fetch(season: Season, local_time: float) -> None:
    """Prefetch what a value at this time needs."""
    number = math.floor(local_time / SLOT_SECONDS)
    prefetch(season, _RUNNING_BYTES)
    prefetch(_slot(season, DAY, number), 1)
    prefetch(season.times[number % DAY], 1)


@kernel
def _usual(season: Season, period: int, number: int, phase: float) -> float:
    slot = _slot(season, period, number)
    return slot.usual + slot.slope * (phase - slot.phase) if slot.visits else np.nan


@kernel
def forecast(season: Season, local_time: float) -> tuple[float, float]:
    """The usual value at this time and its mean absolute error, or NaN where the cycle in use has not been seen."""
    if np.isnan(local_time):
        return np.nan, np.nan
    number = math.floor(local_time / SLOT_SECONDS)
    usual = season.origin + _usual(season, season.period, number, local_time / SLOT_SECONDS - number)
    here, before, after = season.times[number % DAY], season.times[(number - 1) % DAY], season.times[(number + 1) % DAY]
    # The few errors of one half hour lean on those of its neighbours and of the whole day.
    nearby = (before.errors * before.spread + after.errors * after.spread + 2.0 * season.spread) / (
        before.errors + after.errors + 2.0
    )
    own = (here.errors * here.spread + 4.0 * nearby) / (here.errors + 4.0)
    return usual, max(own, 0.5 * nearby, 0.1 * season.spread) if season.errors else np.nan


@rare_kernel
def foretells(season: Season, local_time: float, x: float, centre: float) -> bool:
    """Whether the field has gone most of this far at about this time of day, on each of the last few days."""
    if np.isnan(local_time):
        return False
    number, sign, days = math.floor(local_time / SLOT_SECONDS), 1.0 if x > centre else -1.0, 0
    for near in range(number, number + 2):
        time, reached = season.times[near % DAY], 0
        for day in range(min(_slot(season, DAY, near).visits, DAYS)):
            extreme = season.origin + (time.highest[day] if sign > 0.0 else time.lowest[day])
            reached += sign * (extreme - centre) >= 0.75 * abs(x - centre)
        days = max(days, reached)
    return days == DAYS


@kernel
def _visit(slot: Slot, mean: float, phase: float, slope: float) -> None:
    slot.seen[slot.visits % VISITS] = mean
    slot.visits += 1
    held = min(slot.visits, VISITS)
    slot.phase += (phase - slot.phase) / held
    slot.slope += (slope - slot.slope) / held
    middles = 0.0
    for i in range(held):
        rank = 0
        for k in range(held):
            rank += slot.seen[k] < slot.seen[i] or (slot.seen[k] == slot.seen[i] and k < i)
        middles += slot.seen[i] * ((rank == held // 2) + (rank == (held - 1) // 2))
    slot.usual = 0.5 * middles


@kernel
def _compare(trial: Trial, error: float, rival: float) -> None:
    trial.slots = min(trial.slots + 1.0, 2.0 * WEEK)
    trial.error += (abs(error) - trial.error) / trial.slots
    trial.rival += (abs(rival) - trial.rival) / trial.slots


@rare_kernel
def _close_slot(season: Season) -> None:
    mean, phase = season.total / season.records, season.phases / season.records
    of_day, of_week = _slot(season, DAY, season.slot), _slot(season, WEEK, season.slot)
    if of_day.visits:
        _compare(season.daily, mean - of_day.usual, mean - season.flat)
    if of_week.visits:
        simpler = of_day.usual if season.daily.error < season.daily.rival else season.flat
        _compare(season.weekly, mean - of_week.usual, mean - simpler)
    time, day = season.times[season.slot % DAY], of_day.visits % DAYS
    time.highest[day] = max(season.highest, season.highest_before)
    time.lowest[day] = min(season.lowest, season.lowest_before)
    # The ridge leaves the slope near 0 where the records cover little of the half hour.
    slope = (season.products / season.records - mean * phase) / (
        season.phase_squares / season.records - phase**2 + 1e-3
    )
    _visit(of_day, mean, phase, slope)
    _visit(of_week, mean, phase, slope)
    season.closed = min(season.closed + 1.0, 2.0 * DAY)
    season.flat += (mean - season.flat) / season.closed


@kernel
def _wins(season: Season, trial: Trial, period: int) -> bool:
    bar = BETTER + 0.15 * (season.period >= period)  # a cycle in use is not dropped for a near tie
    bar *= 1.0 - CHANCE / math.sqrt(max(trial.slots, 1.0))
    return season.slot - season.first_slot >= 1.3 * period and trial.slots >= 6 and trial.error < bar * trial.rival


@kernel
def _learn_spread(season: Season, error: float) -> None:
    time = season.times[season.slot % DAY]
    if time.errors >= 8.0:
        error = min(error, SPREAD_CLIP * max(time.spread, season.spread) or error)
    time.errors, season.errors = min(time.errors + 1.0, SPREAD_MEMORY), min(season.errors + 1.0, DAY * SPREAD_MEMORY)
    time.spread += (error - time.spread) / time.errors
    season.spread += (error - season.spread) / season.errors


@kernel
def add(season: Season, x: float, local_time: float) -> None:
    number = math.floor(local_time / SLOT_SECONDS)
    if not season.started:
        season.started, season.origin, season.first_slot, season.slot = True, x, number, number
        season.highest_before, season.lowest_before = 0.0, 0.0
    if season.slot - DAY <= number < season.slot:
        return  # its half hour is closed, and opening it again would count as another day
    if number != season.slot:
        _close_slot(season)
        follows = number == season.slot + 1
        season.highest_before, season.lowest_before = (season.highest, season.lowest) if follows else (-1e30, 1e30)
        season.slot, season.records, season.first_slot = number, 0.0, min(season.first_slot, number)
        season.period = WEEK if _wins(season, season.weekly, WEEK) else DAY if _wins(season, season.daily, DAY) else 0
    offset, phase = min(max(x - season.origin, -1e30), 1e30), local_time / SLOT_SECONDS - number
    if season.records == 0.0:
        season.total, season.phases, season.phase_squares, season.products = 0.0, 0.0, 0.0, 0.0
        season.highest, season.lowest = offset, offset
    season.records += 1.0
    season.total += offset
    season.phases += phase
    season.phase_squares += phase * phase
    season.products += phase * offset
    season.highest, season.lowest = max(season.highest, offset), min(season.lowest, offset)
    usual = _usual(season, season.period or DAY, number, phase)
    if not np.isnan(usual):
        _learn_spread(season, abs(offset - usual))
