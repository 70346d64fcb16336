"""The closing summary of a replay or a demo."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import numpy as np

from stream_od.cli.terminal import say
from stream_od.engine.engine import Engine
from stream_od.formats.messages import Rejection
from stream_od.records.batch import Batch

_DAY = 86_400
_LISTED_REJECTIONS = 3


class Summary:
    """Counts this run alone, also where the engine began from a saved model."""

    def __init__(self) -> None:
        self._rejected = 0
        self._first_rejections: list[str] = []
        self._unread_times = 0
        self._earlier_counts, self._earlier_suppressed = Counter[str](), Counter[str]()
        self._earlier_times: list[float] = []

    def watch(self, engine: Engine) -> None:
        self._started = time.perf_counter()
        self._turn_to(engine)

    def watch_next(self, engine: Engine) -> None:
        """The next partition's engine. What the earlier ones did still counts."""
        self._earlier_counts += self._engine.counts - self._counts_before
        self._earlier_suppressed, self._earlier_times = self.suppressed, list(self.time_span or ())
        self._turn_to(engine)

    def _turn_to(self, engine: Engine) -> None:
        self._engine = engine
        self._counts_before, self._suppressed_before = Counter(engine.counts), Counter(engine.suppressed)
        self._span_before = engine.time_span

    def count_rejections(self, rejected: Sequence[Rejection]) -> None:
        room = max(_LISTED_REJECTIONS - self._rejected, 0)
        self._first_rejections += [f"record {rejection.offset}: {rejection.reason}" for rejection in rejected[:room]]
        self._rejected += len(rejected)

    def count_unread_times(self, batch: Batch, field: str | None) -> None:
        if field is not None:
            column = batch.columns.get(field)
            self._unread_times += len(batch) - (int(np.isfinite(column.seconds()).sum()) if column else 0)

    def describe_rejections(self) -> str:
        if not self._rejected:
            return ""
        more = "; ..." if self._rejected > _LISTED_REJECTIONS else ""
        return f"Rejected {_count(self._rejected, 'record')} ({'; '.join(self._first_rejections)}{more})."

    @property
    def suppressed(self) -> Counter[str]:
        return self._engine.suppressed - self._suppressed_before + self._earlier_suppressed

    @property
    def counts(self) -> Counter[str]:
        ours = Counter(rejected=self._rejected, suppressed=self.suppressed.total())
        return self._engine.counts - self._counts_before + self._earlier_counts + ours

    @property
    def time_span(self) -> tuple[float, float] | None:
        span = self._engine.time_span
        span = (self._span_before[1], span[1]) if span and self._span_before else span
        times = [*self._earlier_times, *(span or ())]
        return (min(times), max(times)) if times else None

    @property
    def days(self) -> float | None:
        """Of event time, if it moved forward."""
        start, end = self.time_span or (0.0, 0.0)
        return (end - start) / _DAY if end > start else None

    def show(self, notes: Iterable[str] = ()) -> None:
        counts = self.counts
        seconds = time.perf_counter() - self._started
        say(
            f"Scored {_count(counts['records'], 'record')} in {seconds:.1f} s: {counts['flagged']:,} flagged, "
            f"{_count(counts['incidents'], 'incident')}, {_count(counts['alerts'], 'alert')}, "
            f"{_count(counts['gaps'], 'gap')}.",
            "bold",
        )
        if pace := self._describe_pace(counts):
            say(pace)
        if suppressed := self.suppressed:
            by_rule = ", ".join(f"{rule}: {count:,}" for rule, count in suppressed.most_common())
            say(f"Rules kept {_count(suppressed.total(), 'flagged record')} quiet ({by_rule}).")
        if counts["evictions"]:
            say(f"Forgot {_count(counts['evictions'], 'key')} to stay within memory_mb.", "yellow")
        if self._rejected:
            say(self.describe_rejections(), "yellow")
        if self._unread_times:
            say(f"Found no readable time in {_count(self._unread_times, 'record')}.", "yellow")
        for note in notes:
            say(note)

    def _describe_pace(self, counts: Counter[str]) -> str:
        if self.time_span is None:
            return ""
        (start, end), days = self.time_span, self.days
        if days is None:
            return "Event time never moved forward, so there is no rate of alerts a day."
        rates = f"{counts['incidents'] / days:,.2f} incidents and {counts['alerts'] / days:,.2f} alerts a day"
        return f"From {_moment(start)} to {_moment(end)}: {rates}."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}Z"
