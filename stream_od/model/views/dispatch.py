"""Makes one kernel out of each column of functions in the table, so that calling a view costs no look-up."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import cast

import numpy as np

from stream_od.kernel import inlined_kernel, kernel
from stream_od.model.baseline.reasons import Reason
from stream_od.model.baseline.state import Baseline, Work
from stream_od.model.views.table import SIGNAL_NAMES, SIGNALS, VIEW_COUNT, VIEW_NAMES, VIEWS
from stream_od.model.views.view import PerField

Step = Callable[[Baseline, Work], None]
Reader = Callable[[Baseline, int, Work], None]
Choice = Callable[[int, Baseline, int, Work, Reason], float]


def _both(first: Step, second: Step) -> Step:
    @inlined_kernel
    def both(baseline: Baseline, work: Work) -> None:
        first(baseline, work)
        second(baseline, work)

    return both


@kernel
def _no_signal(baseline: Baseline, j: int, work: Work) -> None:
    pass


def _and_signal(others: Reader, name: str) -> Reader:
    place, signal, read = VIEW_NAMES.index(name), SIGNAL_NAMES.index(name), SIGNALS[name].read

    @inlined_kernel
    def read_signals(baseline: Baseline, j: int, work: Work) -> None:
        """A signal's view is its most surprising field."""
        others(baseline, j, work)
        reading, learned, measured = work.readings[j], baseline.fields[j].calibrators[signal], work.result.measured
        own = reading.signals[signal]
        read(baseline, j, work, learned, own)
        if reading.is_excused:
            own.surprise = 0.0
        elif not (np.isnan(own.value) or measured[place] >= own.surprise) and learned.ready:
            measured[place] = own.surprise

    return read_signals


_read_signals = reduce(_and_signal, SIGNAL_NAMES, cast(Reader, _no_signal))


@inlined_kernel
def _measure_signals(baseline: Baseline, work: Work) -> None:
    for place in range(VIEW_COUNT):
        work.result.measured[place] = np.nan
    for j in range(len(baseline.fields)):
        if not np.isnan(work.readings[j].x):
            _read_signals(baseline, j, work)


def _measuring(place: int, whole_record: Callable[[Baseline, Work], float]) -> Step:
    has_state = VIEWS[place].follow is not None

    @inlined_kernel
    def measure(baseline: Baseline, work: Work) -> None:
        if has_state or baseline.head.shares[place] > 0.0:
            work.result.measured[place] = whole_record(baseline, work)

    return measure


def _following(place: int, follow: Callable[..., None]) -> Step:
    @inlined_kernel
    def step(baseline: Baseline, work: Work) -> None:
        follow(baseline, work, baseline.head.calibrators[place], work.result.measured[place])

    return step


@kernel
def _no_choice(wanted: int, baseline: Baseline, j: int, work: Work, reason: Reason) -> float:
    return 0.0


def _or_else(others: Choice, option: tuple[int, Callable[..., float]]) -> Choice:
    place, chosen = option

    @kernel
    def choose(wanted: int, baseline: Baseline, j: int, work: Work, reason: Reason) -> float:
        return chosen(baseline, j, work, reason) if wanted == place else others(wanted, baseline, j, work, reason)

    return choose


def _by_place(options: Iterable[Callable[..., float] | None]) -> Choice:
    nothing: Choice = _no_choice
    return reduce(_or_else, [(place, option) for place, option in enumerate(options) if option], nothing)


def _describing(per_field: PerField) -> Callable[..., float]:
    describe = per_field.describe

    @kernel
    def step(baseline: Baseline, j: int, work: Work, reason: Reason) -> float:
        describe(baseline, j, work, reason)
        return 0.0

    return step


_whole_records = [_measuring(i, view.measure) for i, view in enumerate(VIEWS) if not isinstance(view.measure, PerField)]
measure_all = reduce(_both, [_measure_signals, *_whole_records])
follow_all = reduce(_both, [_following(place, view.follow) for place, view in enumerate(VIEWS) if view.follow])
attribute = _by_place(view.attribute for view in VIEWS)
describe = _by_place(map(_describing, SIGNALS.values()))
