"""An incident, and the alerts that tell of it."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType
from xxhash import xxh3_128_hexdigest

from stream_od.alert import Alert, Kind, Reason, Resolution, Severity, Source, Status, Value
from stream_od.alerting.course import Course, Surroundings, ids_in
from stream_od.alerting.pattern import Pattern
from stream_od.alerting.quoting import duration, records, said
from stream_od.alerting.sentences import in_the_end
from stream_od.model.findings import Event

CRITICAL = 8.0
"""The score from which an alert is critical."""
MOST_OFFSETS = 100
FLAGGING = ("outlier", "stuck", "burst")
"""The kinds that are made of flagged records. The others begin and end with an event."""


def _iso(time: float | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).isoformat().replace("+00:00", "Z")


class Moment(msgspec.Struct, frozen=True):
    """The record at which something happens."""

    source: Source
    time: float
    elapsed: float
    records: int
    record: Callable[[], dict[str, Any]]
    around: Surroundings | None = None

    @property
    def known_time(self) -> float | None:
        return None if math.isnan(self.time) else self.time

    def iso_time(self) -> str | None:
        return _iso(self.known_time)

    def name(self, *parts: object) -> str:
        """An id that is the same whenever this record is processed."""
        source = self.source
        return xxh3_128_hexdigest(repr((source.topic, source.partition, source.offset, self.records, parts)).encode())


class Incident(msgspec.Struct, kw_only=True):
    """One key's fault of one kind, from its first sign to its end."""

    id: str
    kind: Kind
    key: str | None
    fields: set[str]
    scored_by: int = 0
    summary: str = ""
    reasons: list[Reason] = []
    worded: str | None = None
    """The time of the record that the summary tells of."""
    count: int = 0
    offsets: list[int] = []
    peak: float = 0.0
    evidence: float = 0.0
    last_flagged: int = 0
    """Its key's record count at that time."""
    over_limit: bool = False
    adopted: bool = False
    """The model has learned it, so its end is no recovery."""
    first_record: int = 0
    last_spread: int = 0
    """Its key's record counts when it began, and when it last took in another field."""
    began: float | None = None
    lasted_until: float | None = None
    last_wrong: dict[str, int] = {}
    """Its key's record count when each field was last wrong by itself."""
    worst: Value = None
    worst_deviation: float = 0.0
    still_wrong: tuple[float | None, float | None] | None = None
    """A value of its leading field below the first or above the second is as wrong as it was."""
    wrong_cell: int | None = None
    """The same for a category: the bits of its rare value."""
    announced: float | None = None
    """The score at its last alert, or None while nobody has been told."""
    storm: str | None = None
    """The summary that speaks for it."""
    course: Course | None = None
    ids: dict[str, str] = {}
    pattern: Pattern = msgspec.field(default_factory=Pattern)

    @property
    def field(self) -> str:
        """The one that it is mainly about."""
        return self.reasons[0].field if self.reasons else ""

    def prolong(self, event: Event, moment: Moment) -> None:
        """It is still going on at this event of its key."""
        self.last_flagged, self.lasted_until = event.key_records, moment.known_time

    def duration(self, moment: Moment) -> float | None:
        """To its last flagged record or, for a kind that flags none, to now."""
        end = self.lasted_until if self.kind in FLAGGING else moment.known_time
        return None if self.began is None or end is None else round(max(end - self.began, 0.0), 6)

    def last_sentence(self, moment: Moment) -> str:
        if not (self.reasons and self.fields):  # A summary of many keys has no fields.
            return self.summary
        return in_the_end(self.kind, self.reasons, self.duration(moment), self.pattern.repeats) or self.summary

    def _ending(self, resolution: Resolution, moment: Moment) -> str:
        seconds, length, facts = self.duration(moment), self.last_flagged - self.first_record + 1, []
        if seconds and self.kind != "silent":
            facts.append(duration(seconds))
        # What is stuck or adopted has gone on beyond its flagged records.
        elif self.first_record and self.kind in ("outlier", "burst") and (length > 1 or resolution != "adopted"):
            facts.append(records(length))
        if isinstance(self.worst, int | float) and self.count > 1 and self.kind != "stuck":
            facts.append(f"at worst {said(self.worst)}")
        return _ENDINGS[resolution] + (f" ({', '.join(facts)})" if facts else "")

    def follow(self, around: Surroundings, *, is_reworded: bool = False) -> None:
        """At an event of its own key. The course begins anew when another field has taken the lead."""
        if self.course and self.course.field == self.field and not is_reworded:
            self.course.extend(around)
            return
        place = -1 if self.kind in ("silent", "burst") else around.places.get(self.field)
        if place is None:
            return
        is_rate = self.reasons[0].detector != "rule" if self.reasons else False  # a limit is on the value itself
        is_rate &= any(finding.is_rate for finding in around.findings if finding.field == place)
        if self.course and (self.course.place, self.course.is_rate) == (place, is_rate):
            return
        self.course = Course(around.key, place, self.field, is_rate)
        self.course.begin(around, self.offsets[0])
        if self.course.first is None and self.count == 1 and self.reasons:
            self.course.first = self.reasons[0].value

    def late_opening(self, moment: Moment) -> Alert:
        """For one that was worded earlier, and held back since."""
        if self.worded:
            self.summary += f" (as of {self.worded})"
        return self.alert(moment, "open", self.peak)

    def alert(
        self,
        moment: Moment,
        status: Status,
        score: float,
        *,
        with_record: bool = False,
        resolution: Resolution | UnsetType = UNSET,
        keys: list[str] | UnsetType = UNSET,
    ) -> Alert:
        """`with_record` says that the moment's record is the one that it was just worded from."""
        record, course_before = moment.record() if with_record else None, self.course
        if record is not None and moment.around:
            self.follow(moment.around, is_reworded=True)
            self.ids = self.ids or ids_in(record, moment.around.roles)
        has_just_begun = self.course is not course_before  # and so holds every point until now
        history = self.course.history(None if has_just_begun else moment.around) if self.course else None
        summary = self.summary
        if resolution is not UNSET:
            summary = f"{self._ending(resolution, moment)}: {self.last_sentence(moment)}"
        severity: Severity = "critical" if self.over_limit or max(score, self.peak) >= CRITICAL else "warning"
        return Alert(
            id=moment.name(self.id, status, self.count),
            incident=self.id,
            status=status,
            kind=self.kind,
            severity=severity,
            score=score,
            key=self.key,
            time=moment.iso_time(),
            source=moment.source,
            count=self.count,
            summary=summary if self.key is None else f"{self.key}: {summary}",
            reasons=self.reasons,
            record=record,
            resolution=resolution,
            started=_iso(self.began),
            duration=self.duration(moment),
            worst=self.worst,
            first=self.course.first if self.course else None,
            latest=history.values[-1] if history else None,
            ids=self.ids,
            history=history,
            offsets=UNSET if resolution is UNSET else self.offsets,
            keys=keys,
        )


_ENDINGS = {
    "recovered": "back to normal",
    "adopted": "not recovered, but it has lasted and now counts as ordinary",
    "expired": "no longer followed, and not known to have recovered",
}
