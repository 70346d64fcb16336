"""Alerts, rejections and scores as messages that are never too large to publish."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import msgspec

from stream_od.alert import Alert, Source
from stream_od.alerting.details import LeadingReason
from stream_od.alerting.reconciling import KEPT_KEY_LENGTH
from stream_od.engine import Outcome
from stream_od.errors import StreamOdError
from stream_od.formats.messages import Rejection
from stream_od.kafka.client.types import Message, Record
from stream_od.kafka.job import Job, TopicLayout
from stream_od.records.batch import Batch

_LONGEST_TEXT = KEPT_KEY_LENGTH
_LONGEST_KEY = 1024
_WORST_ESCAPE = 6  # JSON spells a control character in six bytes

_encode = msgspec.json.Encoder().encode


class Rejected(msgspec.Struct, omit_defaults=True):
    source: Source
    reason: str
    size: int
    text: str | None = None
    base64: str | None = None
    truncated: bool = False


class Score(msgspec.Struct, omit_defaults=True, gc=False):
    source: Source
    score: float
    flagged: bool
    key: str | None = None
    ids: dict[str, Any] = {}
    reason: LeadingReason | None = None
    truncated: bool = False


@dataclass(frozen=True)
class Outputs:
    job: Job
    layout: TopicLayout

    def alert(self, alert: Alert) -> Message:
        """Keyed by incident, so that an incident's alerts share a partition and stay in order."""
        for version in _ever_shorter(alert):
            if len(value := _encode(version)) <= self.layout.message_limit:
                return Message(self.job.alerts_topic, value, alert.incident.encode()[:_LONGEST_KEY])
        raise StreamOdError(f"an alert does not fit '{self.job.alerts_topic}': raise its max.message.bytes")

    def rejection(self, partition: int, rejection: Rejection) -> Message:
        source = Source(self.job.topic, partition, rejection.offset)
        rejected = Rejected(source, _clip(rejection.reason), len(rejection.raw))
        if not self.job.config.hides_values:
            kept = rejection.raw[: self.layout.message_limit // (_WORST_ESCAPE + 1)]
            rejected.truncated = len(kept) < rejected.size
            try:
                rejected.text = kept.decode()
            except UnicodeDecodeError:
                rejected.base64 = base64.b64encode(kept).decode()
        return Message(self.job.rejected_topic, _encode(rejected))

    def scores(self, records: Sequence[Record], batch: Batch, outcome: Outcome) -> list[Message]:
        """Each goes under its record's key, unless that key could be a hidden value."""
        if not (topic := self.job.scores_topic):
            return []
        partition, offsets, details = records[0].partition, batch.offsets.tolist(), outcome.details
        indexes = repeat(None) if batch.indexes is None else map(batch.index, range(len(batch)))
        sources = map(Source, repeat(self.job.topic), repeat(partition), offsets, indexes)
        extras = details.keys(), details.ids(), map(details.reasons().get, range(len(batch)))
        scores = list(map(Score, sources, outcome.scores.tolist(), outcome.flagged.tolist(), *extras))
        values, limit = list(map(_encode, scores)), self.layout.message_limit - _LONGEST_KEY
        if max(map(len, values)) > limit:
            values = [
                value if len(value) <= limit else _bare(score) for value, score in zip(values, scores, strict=True)
            ]
        shown = () if self.job.config.hides_values else records
        keys = {record.offset: record.key[:_LONGEST_KEY] for record in shown if record.key is not None}
        target = partition % self.layout.score_partitions
        return list(map(Message, repeat(topic), values, map(keys.get, offsets), repeat(target)))


def _bare(score: Score) -> bytes:
    return _encode(Score(score.source, score.score, score.flagged, truncated=True))


def _ever_shorter(alert: Alert) -> Iterator[object]:
    """The last version holds only a few texts of bounded length, which fit the smallest limit that is accepted."""
    yield alert
    clipped = _clip(msgspec.to_builtins(alert)) | {"truncated": True}
    yield clipped
    clipped["history"] = None
    yield clipped
    clipped |= {"record": None, "ids": {}}
    yield clipped
    # Reasons are strongest first, and the first says what a summary of many keys is about.
    for name, fewest in ("reasons", 1), ("keys", 0), ("reasons", 0), ("offsets", 0):
        while len(items := clipped.get(name, ())) > fewest:
            clipped[name] = items[: len(items) // 2]
            yield clipped


def _clip(value: Any) -> Any:
    match value:
        case str() if len(value) > _LONGEST_TEXT:
            return value[:_LONGEST_TEXT] + "…"
        case dict():
            return {name: _clip(item) for name, item in value.items()}
        case list() | tuple():
            return [_clip(item) for item in value]
    return value
