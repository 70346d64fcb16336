"""The one way through: a batch goes in, scores and alerts come out."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from stream_od.alert import Alert, Range, Reason, Source
from stream_od.arrays import Bools, Floats
from stream_od.engine.saved import SavedEngine
from stream_od.errors import IncompatibleModelError
from stream_od.records.batch import Batch
from stream_od.settings import Settings


@dataclass(frozen=True)
class Outcome:
    scores: Floats
    flagged: Bools
    alerts: list[Alert]


class Engine:
    """The state of one partition or file. The same records give the same output however they are batched."""

    def __init__(
        self, settings: Settings, topic: str | None = None, partition: int | None = None, partitions: int = 1
    ) -> None:
        self.settings, self.topic, self.partition, self.partitions = settings, topic, partition, partitions
        self.counts: Counter[str] = Counter()
        """Totals over the engine's whole life: records, gaps, flagged, alerts, incidents."""
        self.time_span: tuple[float, float] | None = None
        """The first event time and the watermark, in seconds, where time is known."""
        self._moments: dict[str, list[float]] = {}

    def process(self, batch: Batch) -> Outcome:
        """Score each record, then learn it."""
        scores, reasons = np.zeros(len(batch)), {}
        for name, column in sorted(batch.columns.items()):
            if name in self.settings.roles or name in (self.settings.key, self.settings.time):
                continue
            n, mean, squares = self._moments.get(name, (0.0, 0.0, 0.0))
            rows = range(len(batch)) if column.rows is None else column.rows.tolist()
            for row, x in zip(rows, column.cells({}).tolist(), strict=True):
                if math.isnan(x):
                    continue
                spread = math.sqrt(squares / n) if n >= 256 else 0.0
                if spread and (score := ((x - mean) / spread) ** 2 / 4.6) > scores[row]:
                    scores[row] = score
                    reasons[row] = Reason(name, x, Range(mean - 3 * spread, mean + 3 * spread), 1.0, "isod")
                n, step = n + 1, x - mean
                mean += step / n
                squares += step * (x - mean)
            self._moments[name] = [n, mean, squares]
        flagged = scores > -math.log10(self.settings.false_alarm_rate)
        alerts = [self._alert(batch, row, float(scores[row]), reasons[row]) for row in np.flatnonzero(flagged).tolist()]
        self.counts.update(records=len(batch), flagged=len(alerts), alerts=len(alerts), incidents=len(alerts))
        return Outcome(scores, flagged, alerts)

    def _alert(self, batch: Batch, row: int, score: float, reason: Reason) -> Alert:
        source = Source(self.topic, self.partition, int(batch.offsets[row]))
        name = f"{source.topic}-{source.partition}-{source.offset}"
        return Alert(
            id=name, incident=name, status="open", kind="outlier", severity="warning", score=score, key=None,
            time=None, source=source, count=1, summary=f"{reason.field} is {reason.value}", reasons=[reason],
            record=batch.record(row),
        )  # fmt: skip

    def excuse_absent_keys(self) -> None:
        """Raise no `silent` alert for a key until it is seen again: it may have moved to another partition."""

    def save(self) -> SavedEngine:
        return SavedEngine(self.settings, {}, msgspec.json.encode([self._moments, self.counts]))

    @classmethod
    def restore(
        cls,
        saved: SavedEngine,
        settings: Settings,
        topic: str | None = None,
        partition: int | None = None,
        partitions: int = 1,
    ) -> Self:
        """Go on from `saved`. Thresholds and rules may differ from those it was learned under; the rest may not."""
        for name in ("key", "time", "detector", "roles"):
            before, now = getattr(saved.settings, name), getattr(settings, name)
            if before != now:
                raise IncompatibleModelError(f"the model was learned with {name} {before!r}, not {now!r}")
        engine = cls(settings, topic, partition, partitions)
        engine._moments, counts = msgspec.json.decode(saved.notes)
        engine.counts.update(counts)
        return engine


def compile_kernels() -> None:
    """Compile, or load from the cache, all that an engine calls."""
