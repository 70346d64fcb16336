"""Turns the compiled loop's events into alerts, by way of the rules and the incidents."""

import math
from collections.abc import Iterator

import msgspec

from stream_od.alert import Alert
from stream_od.engine import stream
from stream_od.engine.findings import Event, Finding, number_in
from stream_od.engine.incident import Incident, Moment
from stream_od.engine.incidents import Flag, Incidents
from stream_od.engine.roles import Roles
from stream_od.engine.rules import Rules
from stream_od.engine.wording import PACE_FIELD, Wording
from stream_od.records.cells import bits_of
from stream_od.settings import Settings

STRONG = 10.0
"""Evidence that opens an incident however busy the stream is."""


class Ledger(msgspec.Struct):
    """What alerting has to remember."""

    incidents: Incidents = msgspec.field(default_factory=Incidents)
    labels: dict[int, str] = {}
    """The names of the keys that keep a steady pace, which are needed when they are absent."""
    muted_silences: dict[int, tuple[Event, Finding]] = {}
    """Keys that fell silent under a mute. They alert if it ends first."""
    suppressed: dict[str, int] = {}
    """Flagged records that a rule kept quiet, by its name."""


class Alerting:
    def __init__(self, settings: Settings, roles: Roles, partitions: int, ledger: Ledger) -> None:
        self.ledger, self.rules = ledger, Rules(settings)
        self._settings, self._roles, self._partitions = settings, roles, partitions
        self._threshold = -math.log10(settings.false_alarm_rate)
        self._names: list[str] = []
        self._wording = Wording([], {}, roles)

    def look_up(self, names: list[str], texts: dict[int, str]) -> None:
        """Say where the names of fields and the texts of cells are for the next events."""
        self._names, self._wording = names, Wording(names, texts, self._roles)

    def _name(self, field: int) -> str:
        return self._names[field] if field >= 0 else PACE_FIELD

    def screen(
        self, event: Event, findings: list[Finding], breaches: list[Finding], key: str | None, time: float
    ) -> list[Finding] | None:
        """The findings that the rules let through, strongest first, or None if they leave nothing worth a flag."""
        breached = {breach.field for breach in breaches}
        others = (finding for finding in findings if finding.field not in breached or finding.kind != "outlier")
        findings = breaches + sorted(others, key=lambda finding: finding.share, reverse=True)
        if not self._settings.rules:
            return findings
        suppressors = [self.rules.suppressor(finding, self._name(finding.field), key, time) for finding in findings]
        kept = [finding for finding, rule in zip(findings, suppressors, strict=True) if rule is None]
        if len(kept) == len(findings):
            return findings
        self.ledger.incidents.prolong(event, {self._name(finding.field) for finding in findings})
        if suppressors[0] is None or any(finding.strength >= self._threshold for finding in kept):
            return kept
        self.ledger.suppressed[suppressors[0]] = self.ledger.suppressed.get(suppressors[0], 0) + 1
        return None

    def flag(self, event: Event, findings: list[Finding], key: str | None, moment: Moment) -> Iterator[Alert]:
        flag = Flag(event, moment, key, findings, self._name, self._wording.explain)
        if not self._settings.fold:
            yield from flag.alone()
            return

        def has_calmed(incident: Incident) -> bool:
            return event.key_records - incident.last_flagged > stream.CALM_RECORDS

        yield from self.ledger.incidents.resolve(event.key, moment, "recovered", has_calmed)
        yield from self.ledger.incidents.fold(flag, self._bar(event))

    def _bar(self, event: Event) -> float:
        """The evidence that chance alone reaches as many times a day as the user will bear."""
        chances = event.rate * 86_400 * self._partitions / self._settings.false_alerts_per_day
        return min(math.log10(chances), STRONG) if chances else 0.0

    def handle(self, event: Event, findings: list[Finding], key: str | None, moment: Moment) -> Iterator[Alert]:
        """Any event but a flagged record. `key` is that of the record at which it happened."""
        ledger, incidents = self.ledger, self.ledger.incidents
        match event.what:
            case stream.REGULAR:
                ledger.labels[event.key] = key or ""
            case stream.FELL_SILENT:
                yield from self._silence(event, findings, moment)
            case stream.HEARD:
                ledger.muted_silences.pop(event.key, None)
                yield from incidents.resolve(event.key, moment, "recovered", lambda incident: incident.kind == "silent")
            case stream.CALMED:
                yield from incidents.resolve(event.key, moment, "recovered")
            case stream.ADOPTED:
                yield from incidents.resolve(event.key, moment, "adopted", lambda incident: not incident.over_limit)
            case stream.MODEL_ADOPTED:
                for other in list(incidents.by_key):
                    yield from incidents.resolve(other, moment, "adopted", lambda incident: _rests_on(incident, event))
            case stream.EXPIRED | stream.EVICTED:
                if event.what == stream.EVICTED:
                    ledger.labels.pop(event.key, None)
                    ledger.muted_silences.pop(event.key, None)
                yield from incidents.resolve(event.key, moment, "expired")
            case stream.TICK:
                yield from self._review_silences(moment)
                yield from incidents.storms.review(moment, incidents.by_id)

    def _silence(self, event: Event, findings: list[Finding], moment: Moment) -> Iterator[Alert]:
        label = self.ledger.labels[event.key]
        if self.screen(event, findings, [], label, moment.time):
            yield from self.flag(event, findings, label, moment)
        else:
            self.ledger.muted_silences[event.key] = (event, findings[0]._replace(common=()))

    def _review_silences(self, moment: Moment) -> Iterator[Alert]:
        for key, (event, finding) in list(self.ledger.muted_silences.items()):
            label = self.ledger.labels[key]
            if not self.rules.suppressor(finding, PACE_FIELD, label, moment.time):
                del self.ledger.muted_silences[key]
                silence = bits_of(number_in(finding.value) + moment.elapsed - event.elapsed)
                yield from self.flag(event, [finding._replace(value=silence)], label, moment)


def _rests_on(incident: Incident, adoption: Event) -> bool:
    return incident.kind == "outlier" and incident.judge == adoption.judge and not incident.over_limit
