"""Turns the compiled loop's events into alerts, by way of the rules and the incidents."""

import math
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from stream_od.alert import Alert, Kind, Resolution
from stream_od.alerting.incident import CRITICAL, FLAGGING, Incident, Moment
from stream_od.alerting.incidents import Flag, Incidents
from stream_od.alerting.rules import Rules, is_worth_a_flag
from stream_od.alerting.sentences import TIMING_FIELD, Explainer
from stream_od.alerting.verdicts import CALLED_NORMAL, Verdicts
from stream_od.alerting.waiting import Streaks
from stream_od.arrays import Floats
from stream_od.config.settings import Settings
from stream_od.model.findings import Event, Finding, number_in, strongest_first
from stream_od.model.roles import MASK, Roles
from stream_od.model.stream import state
from stream_od.records.cells import GAP_BITS, bits_of

STRONG = 10.0
"""Evidence that opens an incident however busy the stream is."""
PER_TENFOLD_FIELDS = 6.0
"""Among many real sensors, one or another is always doing something for the first time. So a lone, mild flag counts
for less the more fields there are: ten of them ask for this much more evidence than one."""
_DEFAULTS = Settings()

ENDINGS: dict[int, tuple[Kind, Resolution]] = {
    state.RETURNED: ("missing", "recovered"),
    state.RETIRED: ("missing", "expired"),
    state.CAME_BACK: ("drift", "recovered"),
    state.SETTLED: ("drift", "adopted"),
    state.RATE_RECOVERED: ("rate", "recovered"),
    state.RATE_ADOPTED: ("rate", "adopted"),
}


class Ledger(msgspec.Struct):
    """What alerting has to remember."""

    incidents: Incidents = msgspec.field(default_factory=Incidents)
    key_names: dict[int, str] = {}
    """The names of the keys that keep a steady pace, which are needed when they are absent."""
    muted_silences: dict[int, tuple[Event, Finding]] = {}
    """Keys that fell silent under a mute. They alert if it ends first."""
    muted_faults: dict[int, Incident] = {}
    muted_adoptions: dict[str, Incident] = {}
    """Faults that were adopted under a mute. Nothing will flag them again, so they are told of when it ends."""
    muted_conditions: dict[int, list[Incident]] = {}
    """Missing fields, drifts and changes of rate that began under a mute. They too alert if it ends first."""
    streaks: Streaks = msgspec.field(default_factory=Streaks)
    suppressed: dict[str, int] = {}
    """Flagged records that a rule kept quiet, by its name."""
    verdicts: Verdicts = msgspec.field(default_factory=Verdicts)


class Alerting:
    def __init__(self, settings: Settings, roles: Roles, partitions: int, ledger: Ledger) -> None:
        self.ledger, self.rules = ledger, Rules(settings)
        self._settings, self._roles, self._partitions = settings, roles, partitions
        self._threshold = -math.log10(settings.false_alarm_rate)
        self._names: list[str] = []
        self._hidden_keys: dict[tuple[int, int], int] = {}
        self.explainer = Explainer([], {}, roles)

    def look_up(self, names: list[str], texts: dict[int, str]) -> None:
        """Say where the names of fields and the texts of cells are for the next events."""
        self._names, self.explainer = names, Explainer(names, texts, self._roles)

    def _name(self, field: int) -> str:
        return self._names[field] if field >= 0 else TIMING_FIELD

    def screen(
        self, event: Event, findings: list[Finding], breaches: list[Finding], key: str | None, moment: Moment
    ) -> list[Finding] | None:
        """The findings that the rules let through, strongest first, or None if they leave nothing worth a flag."""
        if breaches:
            breached = {breach.field for breach in breaches}
            findings = [finding for finding in findings if finding.field not in breached or finding.kind != "outlier"]
        unexcused = self.ledger.verdicts.screen(event.key, breaches + strongest_first(findings), self._threshold)
        if unexcused is None:
            self._count_suppressed(CALLED_NORMAL)
            return None
        findings = unexcused
        if not self._settings.rules:
            return findings
        suppressors = [
            self.rules.suppressor(finding, self._name(finding.field), key, moment.time) for finding in findings
        ]
        kept = [finding for finding, rule in zip(findings, suppressors, strict=True) if rule is None]
        if len(kept) == len(findings):
            return findings
        self.ledger.incidents.prolong(event, moment, {self._name(finding.field) for finding in findings})
        if is_worth_a_flag(kept, findings, self._threshold):
            return kept
        is_new_fault = event.what == state.FLAGGED and event.key not in self.ledger.muted_faults
        if is_new_fault and self.rules.is_paused(self._name(findings[0].field), key, moment.time):
            flag = self._flag(event, findings, key, moment)
            self.ledger.muted_faults[event.key] = flag.told(findings[0].kind, findings)
        self._count_suppressed(next(filter(None, suppressors)))
        return None

    def _count_suppressed(self, rule: str) -> None:
        self.ledger.suppressed[rule] = self.ledger.suppressed.get(rule, 0) + 1

    def _flag(self, event: Event, findings: list[Finding], key: str | None, moment: Moment) -> Flag:
        self.explainer.has_time = event.elapsed > 0.0
        bar = self._bar(event) if event.what == state.FLAGGED else 0.0
        return Flag(event, moment, key, self._tag(event, key, moment), findings, self._name, self.explainer, bar)

    def _tag(self, event: Event, key: str | None, moment: Moment) -> object:
        """A key that is hidden without a secret has a plain hash, and an id made of that would confirm a guess."""
        if key != MASK:
            return event.key
        place = moment.source.offset, moment.records  # at which many keys can fall silent
        self._hidden_keys = {place: self._hidden_keys.get(place, 0) + 1}
        return MASK, self._hidden_keys[place]

    def flag(
        self, event: Event, findings: list[Finding], key: str | None, moment: Moment, cells: Floats | None = None
    ) -> Iterator[Alert]:
        if self.rules.waiting and findings and event.what == state.FLAGGED:
            findings = self._that_have_lasted(event, findings, key, moment)
            if not findings:
                return iter(())
        flag = self._flag(event, findings, key, moment)
        if not self._settings.fold:
            return flag.alone()

        def has_recovered(incident: Incident) -> bool:
            if incident.kind not in FLAGGING or event.key_records - incident.last_flagged <= state.RECOVERY_RECORDS:
                return False
            if cells is None or incident.field not in self._names:
                return True
            return bits_of(cells[self._names.index(incident.field)]) != GAP_BITS

        return self.ledger.incidents.fold(flag, has_recovered)

    def _that_have_lasted(
        self, event: Event, findings: list[Finding], key: str | None, moment: Moment
    ) -> list[Finding]:
        """Without those that a rule still holds back, or none if the rest are not worth a flag."""
        kept = []
        for finding in findings:
            field = self._name(finding.field)
            wait = self.rules.wait(field, key, moment.time)
            if not wait or self.ledger.streaks.has_lasted(event.key, field, event.key_records, moment.known_time, wait):
                kept.append(finding)
        return kept if is_worth_a_flag(kept, findings, self._threshold) else []

    def _bar(self, event: Event) -> float:
        """The evidence that chance alone reaches as many times a day as the user will bear."""
        chances = event.rate * 86_400 * self._partitions / self._settings.false_alerts_per_day
        if not chances:
            return 0.0
        leniency = math.log10(self._settings.false_alerts_per_day / _DEFAULTS.false_alerts_per_day)
        of_many_fields = (
            min(self._threshold + PER_TENFOLD_FIELDS * math.log10(max(event.numbers, 1)), CRITICAL) - leniency
        )
        return min(max(math.log10(chances), of_many_fields), STRONG)

    @property
    def awaits_tick(self) -> bool:
        """Whether the passing of time alone could bring an alert."""
        ledger = self.ledger
        return bool(
            ledger.muted_silences or ledger.muted_adoptions or ledger.muted_conditions or ledger.incidents.storms.active
        )

    def handle(
        self, event: Event, findings: list[Finding], key: str | None, moment: Moment, cells: Floats
    ) -> Iterator[Alert]:
        """Any event but a flagged record. `key` is that of the record at which it happened."""
        ledger, incidents = self.ledger, self.ledger.incidents
        match event.what:
            case state.REGULAR:
                ledger.key_names[event.key] = key or ""
            case state.FELL_SILENT:
                yield from self._silence(event, findings, moment)
            case state.WENT_MISSING | state.DRIFTED | state.RATE_CHANGED:
                key = None if event.key == state.WHOLE_STREAM else key
                yield from self._condition(event, findings, key, moment)
            case state.RATE_GOES_ON:
                if still_open := [incident for incident in incidents.of_key(event.key) if incident.kind == "rate"]:
                    still_open[0].pattern.add(findings, event.score)
                else:
                    key = None if event.key == state.WHOLE_STREAM else key
                    yield from self._condition(event, ledger.verdicts.outgrown(event.key, findings), key, moment)
            case what if what in ENDINGS:
                kind, resolution = ENDINGS[event.what]
                self._forget_muted(event.key, kind)
                yield from incidents.resolve(event.key, moment, resolution, lambda incident: incident.kind == kind)
            case state.HEARD:
                ledger.muted_silences.pop(event.key, None)
                yield from incidents.resolve(event.key, moment, "recovered", lambda incident: incident.kind == "silent")
            case state.RECOVERED:
                ledger.streaks.by_key.pop(event.key, None)
                ledger.muted_faults.pop(event.key, None)
                vanished = {self._name(finding.field) for finding in findings}
                yield from incidents.resolve(
                    event.key,
                    moment,
                    "expired",
                    lambda incident: incident.kind in FLAGGING and incident.field in vanished,
                )
                for incident in incidents.of_key(event.key):
                    if not incident.adopted and self._is_still_wrong(incident, cells):
                        incident.adopted = True
                        if incident.kind in FLAGGING:
                            incident.prolong(event, moment)
                yield from incidents.resolve(event.key, moment, "recovered", lambda incident: incident.kind in FLAGGING)
            case state.ADOPTED:
                fault = ledger.muted_faults.pop(event.key, None)
                if fault and not incidents.of_key(event.key):
                    ledger.muted_adoptions[fault.id] = fault
                for incident in incidents.of_key(event.key):
                    incident.adopted = incident.kind in FLAGGING and not ledger.verdicts.is_fault(event.key, incident)
            case state.MODEL_ADOPTED:
                for other in list(incidents.by_key):
                    if not any(ledger.verdicts.is_fault(other, incident) for incident in incidents.of_key(other)):
                        yield from incidents.resolve(
                            other, moment, "adopted", lambda incident: _rests_on(incident, event)
                        )
            case state.EXPIRED | state.EVICTED:
                ledger.muted_faults.pop(event.key, None)
                ledger.muted_conditions.pop(event.key, None)
                ledger.streaks.by_key.pop(event.key, None)
                if event.what == state.EVICTED:
                    ledger.key_names.pop(event.key, None)
                    ledger.muted_silences.pop(event.key, None)
                yield from incidents.resolve(event.key, moment, "expired")
            case state.TICK:
                yield from self._review_silences(moment)
                yield from self._review_adoptions(moment)
                yield from self._review_conditions(moment)
                yield from incidents.storms.review(moment, incidents.by_id)

    def _is_still_wrong(self, incident: Incident, cells: Floats) -> bool:
        """A mild change is learned as it goes on, so its flags stop although it has not gone away."""
        if incident.field not in self._names:
            return False
        (low, high), value = incident.still_wrong or (None, None), float(cells[self._names.index(incident.field)])
        return (
            bits_of(value) == incident.wrong_cell
            or (low is not None and value < low)
            or (high is not None and value > high)
        )

    def _condition(self, event: Event, findings: list[Finding], key: str | None, moment: Moment) -> Iterator[Alert]:
        findings = [self.rules.with_limit(each, self._name(each.field), key, moment.time) for each in findings]
        if not findings:
            return
        if kept := self.screen(event, findings, [], key, moment):
            self._forget_muted(event.key, kept[0].kind)
            yield from self.flag(event, kept, key, moment)
        elif self.rules.is_paused(self._name(findings[0].field), key, moment.time):
            kind, is_open = findings[0].kind, {incident.kind for incident in self.ledger.incidents.of_key(event.key)}
            self._forget_muted(event.key, kind)
            if kind not in is_open:
                incident = self._flag(event, findings, key, moment).told(kind, strongest_first(findings))
                self.ledger.muted_conditions.setdefault(event.key, []).append(incident)

    def _forget_muted(self, key: int, kind: Kind) -> None:
        if kept := [incident for incident in self.ledger.muted_conditions.pop(key, ()) if incident.kind != kind]:
            self.ledger.muted_conditions[key] = kept

    def _review_conditions(self, moment: Moment) -> Iterator[Alert]:
        for key, incidents in list(self.ledger.muted_conditions.items()):
            for incident in incidents:
                if not self.rules.is_paused(incident.field, incident.key, moment.time):
                    self._forget_muted(key, incident.kind)
                    yield self.ledger.incidents.open_late(key, incident, moment)

    def _silence(self, event: Event, findings: list[Finding], moment: Moment) -> Iterator[Alert]:
        label = self.ledger.key_names[event.key]
        if self.screen(event, findings, [], label, moment):
            yield from self.flag(event, findings, label, moment)
        else:
            self.ledger.muted_silences[event.key] = (event, replace(findings[0], common=()))

    def _review_silences(self, moment: Moment) -> Iterator[Alert]:
        for key, (event, finding) in list(self.ledger.muted_silences.items()):
            label = self.ledger.key_names[key]
            so_far = [replace(finding, value=bits_of(number_in(finding.value) + moment.elapsed - event.elapsed))]
            is_normal = not self.ledger.verdicts.screen(key, so_far, self._threshold)
            if not (is_normal or self.rules.suppressor(finding, TIMING_FIELD, label, moment.time)):
                del self.ledger.muted_silences[key]
                yield from self.flag(event, so_far, label, moment)

    def _review_adoptions(self, moment: Moment) -> Iterator[Alert]:
        for fault in list(self.ledger.muted_adoptions.values()):
            if not self.rules.is_paused(fault.field, fault.key, moment.time):
                del self.ledger.muted_adoptions[fault.id]
                yield fault.late_opening(moment)
                yield fault.alert(moment, "resolved", fault.peak, resolution="adopted")


def _rests_on(incident: Incident, adoption: Event) -> bool:
    return incident.kind == "outlier" and incident.scored_by == adoption.scored_by and not incident.over_limit
