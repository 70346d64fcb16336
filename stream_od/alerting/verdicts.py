"""What operators have said of incidents: patterns that are normal for a key, and patterns that are faults."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from typing import NamedTuple

import msgspec

from stream_od.alert import Alert
from stream_od.alerting.incident import FLAGGING, Incident, Moment
from stream_od.alerting.incidents import Incidents
from stream_od.alerting.pattern import Pattern
from stream_od.alerting.rules import is_worth_a_flag
from stream_od.model.activity.rates import BLOCK_RECORDS
from stream_od.model.baseline.reasons import Cause
from stream_od.model.findings import Finding
from stream_od.model.marks import Mark, measure
from stream_od.verdict import Verdict, Word

MOST_KEYS, MOST_FOR_A_KEY = 10_000, 16
"""Beyond these, the verdicts that were given longest ago are forgotten."""
CALLED_NORMAL = "called normal"
"""Stands among the names of the rules that have kept records quiet."""
_STANDARD_ERRORS = 3.0


class Ruling(msgspec.Struct):
    """A verdict on one key's pattern."""

    verdict: Word
    marks: list[Mark]
    in_force: list[Mark]
    """Less those on which a later verdict has said the opposite."""

    def give_way(self, later: "Ruling") -> None:
        def contradicts(own: Mark, other: Mark) -> bool:
            normal, fault = (own, other) if self.verdict == "normal" else (other, own)
            return own.shape == other.shape and fault.mean <= normal.most

        if later.verdict != self.verdict:
            self.in_force = [own for own in self.in_force if not any(contradicts(own, other) for other in later.marks)]


class Effect(NamedTuple):
    alerts: list[Alert]
    faults: dict[int, list[Mark]]
    """All the faults of each key whose verdicts have changed."""
    showing: set[int]
    """The keys that have the fault at present."""


class Verdicts(msgspec.Struct):
    by_key: dict[int, dict[str, Ruling]] = {}
    """And then by incident. Both have the oldest verdict first."""
    keys_of: dict[str, list[int]] = {}
    """For each incident that has a ruling."""

    def _marks(self, key: int, verdict: Word) -> list[Mark]:
        rulings = self.by_key.get(key, {}).values()
        return [mark for ruling in rulings if ruling.verdict == verdict for mark in ruling.in_force]

    def faults(self) -> dict[int, list[Mark]]:
        return {key: self._marks(key, "fault") for key in self.by_key}

    def is_fault(self, key: int, incident: Incident) -> bool:
        faults = self._marks(key, "fault")
        return bool(faults) and any(
            mark.shape == fault.shape and mark.mean >= fault.least
            for mark in incident.pattern.main_marks()
            for fault in faults
        )

    def screen(self, key: int, findings: list[Finding], threshold: float) -> list[Finding] | None:
        """The findings, strongest first, less those called normal. None if that leaves nothing worth a flag."""
        if key not in self.by_key or not findings:
            return findings
        normal = self._marks(key, "normal")

        def is_normal(finding: Finding) -> bool:
            shape, size = measure(finding)
            return finding.cause != Cause.LIMIT and any(mark.shape == shape and size <= mark.most for mark in normal)

        kept = [finding for finding in findings if not is_normal(finding)]
        return kept if is_worth_a_flag(kept, findings, threshold) else None

    def outgrown(self, key: int, findings: list[Finding]) -> list[Finding]:
        """The changes of rate that were called normal at a smaller size, by more than a block's sampling explains."""
        normal, found = self._marks(key, "normal"), []
        for finding in findings:
            shape, size = measure(finding)
            most = max((mark.most for mark in normal if mark.shape == shape), default=size)
            variance = max(most * (1.0 - most), 0.0) if finding.cause == Cause.SHARE else 1.0
            if size > most + _STANDARD_ERRORS * math.sqrt(variance / BLOCK_RECORDS):
                found.append(finding)
        return found

    def apply(self, verdict: Verdict, incidents: Incidents, now: Moment) -> Effect | None:
        """None, with nothing changed, if the incident is not known."""
        name = verdict.incident
        marks = {key: self.by_key[key][name].marks for key in self.keys_of.get(name, ())}
        found: dict[int, list[Mark]] = {}
        still_open = list(_open(name, incidents))
        for _, incident in still_open:
            incident.pattern.lasted(incident.duration(now))
        for key, pattern in [*_resolved(name, incidents), *((key, each.pattern) for key, each in still_open)]:
            found.setdefault(key, []).extend(map(copy, pattern.main_marks()))
        if not (marks := marks | found):
            return None

        changed = set(marks)
        self.keys_of[name] = list(marks)
        for key, own in marks.items():
            self._rule(key, name, Ruling(verdict.verdict, own, own))
        while len(self.by_key) > MOST_KEYS:
            changed.add(oldest := next(iter(self.by_key)))
            for forgotten in self.by_key.pop(oldest):
                self._unlist(forgotten, oldest)

        alerts, showing = list[Alert](), set[int]()
        for key, incident in still_open:
            if verdict.verdict == "normal":
                alerts += _close(key, incident, incidents, now)
            elif incident.kind in FLAGGING:
                incident.adopted = False
                showing.add(key)
        return Effect(alerts, {key: self._marks(key, "fault") for key in changed}, showing)

    def _rule(self, key: int, incident: str, ruling: Ruling) -> None:
        rulings = self.by_key[key] = self.by_key.pop(key, {})
        rulings.pop(incident, None)
        for earlier in rulings.values():
            earlier.give_way(ruling)
        rulings[incident] = ruling
        if len(rulings) > MOST_FOR_A_KEY:
            del rulings[oldest := next(iter(rulings))]
            self._unlist(oldest, key)

    def _unlist(self, incident: str, key: int) -> None:
        self.keys_of[incident].remove(key)
        if not self.keys_of[incident]:
            del self.keys_of[incident]

    def rekey(self, incidents: Incidents, keyed: Callable[[list[int]], list[int]]) -> None:
        """Replace the hashes of keys, here and in the resolved incidents."""
        self.by_key = dict(zip(keyed(list(self.by_key)), self.by_key.values(), strict=True))
        self.keys_of = {name: keyed(keys) for name, keys in self.keys_of.items()}
        resolved = incidents.past.resolved
        keys = keyed([key for key, _ in resolved.values()])
        resolved.update({name: (key, resolved[name][1]) for name, key in zip(resolved, keys, strict=True)})


def _open(name: str, incidents: Incidents) -> Iterator[tuple[int, Incident]]:
    """The incident of this name, or those for which the summary of this name has spoken, each with its key."""
    summaries = {storm.summary.id: cause for cause, storm in incidents.storms.active.items()}
    if name in incidents.by_id or name in incidents.past.summaries or name in summaries:
        for key in incidents.by_key:
            for incident in incidents.of_key(key):
                if name in (incident.id, incident.pattern.summary) or incident.storm == summaries.get(name, ""):
                    yield key, incident


def _resolved(name: str, incidents: Incidents) -> list[tuple[int, Pattern]]:
    resolved = incidents.past.resolved
    if name in incidents.past.summaries:
        return [(key, pattern) for key, pattern in resolved.values() if pattern.summary == name]
    return [resolved[name]] if name in resolved else []


def _close(key: int, incident: Incident, incidents: Incidents, now: Moment) -> list[Alert]:
    """A hard limit outranks a verdict, so an incident that has passed one goes on."""
    if incident.over_limit:
        return []
    summary = ("" if incident.key is None else f"{incident.key}: ") + f"{CALLED_NORMAL}: {incident.last_sentence(now)}"
    alerts = incidents.resolve(key, now, "adopted", lambda other: other is incident)
    return [msgspec.structs.replace(alert, summary=summary) for alert in alerts]
