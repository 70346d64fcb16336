"""Folds each key's flagged records into incidents, one for each kind of fault, and decides when a person is told."""

import math
from collections.abc import Callable, Iterator

import msgspec

from stream_od.alert import Alert, Kind, Range, Resolution
from stream_od.alerting.incident import CRITICAL, MOST_OFFSETS, Incident, Moment
from stream_od.alerting.pattern import Past
from stream_od.alerting.sentences import Explainer
from stream_od.alerting.storms import Storms
from stream_od.model.baseline.reasons import Cause
from stream_od.model.findings import Event, Finding, number_in
from stream_od.model.stream.state import RECOVERY_RECORDS

DISTINCT = 5.0
"""A field this strong by itself is a cause, whatever else is wrong with the record."""
MOST_INCIDENTS = 50_000
"""Beyond this many at once, the oldest expire."""


class Flag(msgspec.Struct, frozen=True):
    """A flagged record, or a silence."""

    event: Event
    moment: Moment
    key: str | None
    tag: object
    """What stands for the key in ids."""
    findings: list[Finding]
    """Breaches of limits first, then the strongest."""
    name: Callable[[int], str]
    explainer: Explainer
    bar: float = 0.0
    """The evidence from which a person is told."""

    def fields(self, findings: list[Finding]) -> set[str]:
        partners = (finding.partner for finding in findings if finding.partner >= 0)
        return {self.name(finding.field) for finding in findings} | set(map(self.name, partners))

    def incident(self, kind: Kind, findings: list[Finding]) -> Incident:
        fields = self.fields(findings)
        identity = self.moment.name(kind, self.tag, sorted(fields))
        return Incident(id=identity, kind=kind, key=self.key, fields=fields, scored_by=self.event.scored_by)

    def by_kind(self) -> Iterator[tuple[Kind, list[Finding]]]:
        """A sign that only adds to the first finding is no fault of its own."""
        groups: dict[Kind, list[Finding]] = {} if self.findings else {"outlier": []}
        for finding in self.findings:
            adds = finding.strength < DISTINCT and {finding.kind, self.findings[0].kind} == {"outlier", "burst"}
            groups.setdefault(self.findings[0].kind if adds else finding.kind, []).append(finding)
        return iter(groups.items())

    def count_in(self, incident: Incident, findings: list[Finding], score: float) -> None:
        records, time = self.event.key_records, self.moment.known_time
        records_apart = max(records - incident.last_flagged, 1)
        if not incident.count:
            silence = number_in(findings[0].value) if incident.kind == "silent" else 0.0
            incident.first_record, incident.last_spread, incident.began = records, records, time and time - silence
        # Each further flag adds what is surprising in its coming so soon after the last.
        incident.evidence += max(score - math.log10(RECOVERY_RECORDS * records_apart), 1.0) if incident.count else score
        incident.count += 1
        incident.pattern.add(findings, score)
        incident.peak = max(incident.peak, score)
        incident.prolong(self.event, self.moment)
        incident.over_limit |= bool(findings) and findings[0].cause == Cause.LIMIT
        if len(incident.offsets) < MOST_OFFSETS:
            incident.offsets.append(self.moment.source.offset)
        for finding in findings:
            if abs(finding.deviation) > incident.worst_deviation and self.name(finding.field) == incident.field:
                self._note_worst(incident, finding)

    def _note_worst(self, incident: Incident, finding: Finding) -> None:
        deviation = abs(finding.deviation)
        incident.worst = self.explainer.value(finding.field, finding.value) if finding.field >= 0 else None
        incident.worst_deviation = deviation if math.isfinite(deviation) else 0.0

    def word(self, incident: Incident, findings: list[Finding]) -> None:
        field_before = incident.field
        incident.summary, incident.reasons = self.explainer.explain(findings)
        incident.worded, incident.still_wrong = self.moment.iso_time(), None
        if not findings:
            return
        incident.wrong_cell = findings[0].value if findings[0].cause == Cause.RARITY else None
        if incident.field != field_before or incident.worst is None:
            self._note_worst(incident, findings[0])
        usual, value = incident.reasons[0].usual, number_in(findings[0].value)
        if findings[0].cause in (Cause.VALUE, Cause.LEVEL) and isinstance(usual, Range) and not findings[0].is_rate:
            low, high = 0.5 * (value + usual.low), 0.5 * (value + usual.high)
            incident.still_wrong = low if value < usual.low else None, high if value > usual.high else None

    def spreads(self, incident: Incident, findings: list[Finding]) -> list[Finding]:
        """Take in the fields that are wrong anew. Returns them if they pass a limit, or may be another fault."""
        now, fresh = self.event.key_records, list[Finding]()
        for finding in findings:
            if finding.strength >= DISTINCT:
                name = self.name(finding.field)
                if name not in incident.fields or now - incident.last_wrong.get(name, now) > RECOVERY_RECORDS:
                    fresh.append(finding)
                incident.last_wrong[name] = now
        if not fresh:
            return []
        is_news = now - incident.last_spread > RECOVERY_RECORDS or fresh[0].cause == Cause.LIMIT
        incident.fields |= self.fields(fresh)
        incident.last_spread = now
        return fresh if is_news or incident.kind in ("missing", "rate") else []

    def told(self, kind: Kind, findings: list[Finding]) -> Incident:
        """An incident of this record alone."""
        incident = self.incident(kind, findings)
        self.count_in(incident, findings, self.event.score)
        self.word(incident, findings)
        return incident

    def alone(self) -> Iterator[Alert]:
        """An alert for each kind of fault, as incidents that are never followed."""
        for kind, findings in self.by_kind():
            yield self.told(kind, findings).alert(self.moment, "open", self.event.score, with_record=kind != "silent")


class Incidents(msgspec.Struct):
    by_id: dict[str, Incident] = {}
    by_key: dict[int, list[str]] = {}
    storms: Storms = msgspec.field(default_factory=Storms)
    past: Past = msgspec.field(default_factory=Past)

    def of_key(self, key: int) -> list[Incident]:
        return [self.by_id[identity] for identity in self.by_key.get(key, ())]

    def fold(self, flag: Flag, has_recovered: Callable[[Incident], bool]) -> Iterator[Alert]:
        """Count a flag in its key's incident of each kind, however many fields that has spread to."""
        key = flag.event.key
        if key in self.by_key:
            self.prolong(
                flag.event, flag.moment, flag.fields([finding for finding in flag.findings if finding.kind == "stuck"])
            )
        for kind, findings in flag.by_kind():
            incident = next((incident for incident in self.of_key(key) if incident.kind == kind), None)
            if incident is None:
                incident = flag.incident(kind, findings)
                self.by_id[incident.id] = incident
                self.by_key.setdefault(key, []).append(incident.id)
            yield from self._count(incident, flag, findings)
        if len(self.by_key[key]) > 1:
            yield from self.resolve(key, flag.moment, "recovered", has_recovered)
        while len(self.by_id) > MOST_INCIDENTS:
            yield from self.resolve(next(iter(self.by_key)), flag.moment, "expired")

    def _count(self, incident: Incident, flag: Flag, findings: list[Finding]) -> Iterator[Alert]:
        score, was_over_limit = flag.event.score, incident.over_limit
        flag.count_in(incident, findings, score)
        fresh = flag.spreads(incident, findings)
        if incident.announced is None:
            if incident.evidence >= flag.bar or incident.over_limit:
                flag.word(incident, findings)
                yield from self.storms.announce(incident, flag.moment, score, incident.kind != "silent")
                if incident.storm:
                    self.past.note_summary(self.storms.active[incident.storm].summary.id, incident.pattern)
            return
        is_worse = _is_worse(score, incident.announced) or incident.over_limit > was_over_limit
        if incident.storm is None and (is_worse or fresh or incident.kind == "drift"):
            flag.word(incident, findings if is_worse else fresh or findings)
            incident.announced = max(score, incident.announced)
            yield incident.alert(flag.moment, "escalated", score, with_record=True)

    def open_late(self, key: int, incident: Incident, moment: Moment) -> Alert:
        """For one that a mute has held back."""
        self.by_id[incident.id], incident.announced = incident, incident.peak
        self.by_key.setdefault(key, []).append(incident.id)
        return incident.late_opening(moment)

    def prolong(self, event: Event, moment: Moment, fields: set[str]) -> None:
        """These fields are not known to be right: a rule keeps them quiet, or they are stuck."""
        for incident in self.of_key(event.key):
            if incident.fields & fields:
                incident.prolong(event, moment)

    def resolve(
        self, key: int, moment: Moment, resolution: Resolution, which: Callable[[Incident], bool] | None = None
    ) -> Iterator[Alert]:
        for incident in filter(which, self.of_key(key)):
            ending = (
                "adopted" if incident.adopted and not incident.over_limit and resolution == "recovered" else resolution
            )
            del self.by_id[incident.id]
            self.by_key[key].remove(incident.id)
            if not self.by_key[key]:
                del self.by_key[key]
            if incident.announced is not None:
                self.past.note_resolved(incident.id, key, incident.pattern, incident.duration(moment))
            if incident.storm:
                self.storms.leave(incident, moment, ending)
            elif incident.announced is not None:
                yield incident.alert(moment, "resolved", incident.peak, resolution=ending)


def _is_worse(score: float, announced: float) -> bool:
    """Worse enough to tell a person again: critical now, and half as high again as at the last alert."""
    return score >= max(CRITICAL, (1.5 if announced < CRITICAL else 2.5) * announced)
