"""Brings an engine's incidents into line with the alerts that were really published.

The two differ after a replay that raised other alerts than the first reading did: it was made by a release that scores
differently, or some of its records were gone. Subscribers must still see each incident open once and resolve once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field

from msgspec import UNSET

from stream_od.alert import Alert, Kind, Resolution
from stream_od.alerting.incident import CRITICAL, Incident, Moment
from stream_od.alerting.incidents import Incidents
from stream_od.alerting.storms import ALONE, Storm, Storms, position_of

KEPT_KEY_LENGTH = 512
"""An alert that is shortened to fit its topic keeps this much of a key."""

Subject = tuple[Kind, str | None]
"""What an incident is about: its kind and its key."""

Follow = Callable[[list[str | None], list[bool]], list[tuple[int, int] | None]]
"""See `Model.follow_keys`."""


def _subject(kind: Kind, key: str | None) -> Subject:
    return kind, key and key[:KEPT_KEY_LENGTH]


@dataclass
class History:
    """What a series of alerts says of each incident."""

    open: dict[str, Incident] = field(default_factory=dict)
    named: dict[str, set[Subject]] = field(default_factory=dict)
    """For each open summary of many keys, whom it has named."""
    endings: dict[Subject, tuple[int, Resolution]] = field(default_factory=dict)
    """The offset and the manner of the last resolution."""
    resolved: dict[str, Resolution] = field(default_factory=dict)

    @classmethod
    def of(cls, incidents: Incidents) -> "History":
        """As of a snapshot, which agrees with what had been published by then."""
        history = cls()
        for incident in incidents.by_id.values():
            if incident.announced is not None and not incident.storm:
                history.open[incident.id] = deepcopy(incident)
        for storm in incidents.storms.active.values():
            keys = {incidents.by_id[member].key for member in storm.members} - set(storm.unnamed)
            history.open[storm.summary.id] = deepcopy(storm.summary)
            history.named[storm.summary.id] = {_subject(storm.summary.kind, key) for key in keys}
        return history

    def add(self, alert: Alert) -> None:
        if alert.resolution is not UNSET:
            self.open.pop(alert.incident, None)
            self.resolved[alert.incident] = alert.resolution
            for subject in self.named.pop(alert.incident, {_subject(alert.kind, alert.key)}):
                self.endings[subject] = alert.source.offset, alert.resolution
            return
        self.open[alert.incident] = _incident_of(alert, self.open.get(alert.incident))
        if alert.keys is not UNSET:
            self.named.setdefault(alert.incident, set()).update(_subject(alert.kind, key) for key in alert.keys)


def _incident_of(alert: Alert, before: Incident | None) -> Incident:
    return Incident(
        id=alert.incident,
        kind=alert.kind,
        key=alert.key,
        fields={name for reason in alert.reasons for name in (reason.field, *reason.given)},
        summary=alert.summary if alert.key is None else alert.summary.removeprefix(f"{alert.key}: "),
        reasons=alert.reasons,
        worded=alert.time,
        count=alert.count,
        offsets=before.offsets if before else [alert.source.offset],
        peak=max(alert.score, before.peak if before else 0.0),
        over_limit=alert.severity == "critical" and alert.score < CRITICAL,
        announced=alert.score,
    )


def reconcile(incidents: Incidents, published: History, replayed: History, now: Moment, follow: Follow) -> list[Alert]:
    """Changes the incidents of an engine that has been replayed. Returns the alerts that subscribers are still owed."""
    held = [(key, incident) for key in incidents.by_key for incident in incidents.of_key(key)]
    alone = {name: incident for name, incident in published.open.items() if name not in published.named}
    continued = _pair([incident for _, incident in held], alone)
    incidents.storms = storms = _published_storms(published, replayed, now)
    causes = {subject: cause for cause, storm in storms.active.items() for subject in published.named[storm.summary.id]}
    untold = []
    for _, incident in held:
        subject, was_announced = _subject(incident.kind, incident.key), incident.announced is not None
        incident.storm = None
        if told := continued.get(incident.id):
            del alone[told.id]
            incident.id, incident.announced = told.id, told.announced
            incident.peak, incident.count = max(incident.peak, told.peak), max(incident.count, told.count)
            incident.over_limit |= told.over_limit
            if not was_announced:
                incident.summary, incident.reasons, incident.worded = told.summary, told.reasons, told.worded
        elif cause := causes.get(subject):
            storm = storms.active[cause]
            storm.members[incident.id], incident.storm, incident.announced = None, cause, incident.peak
            if not was_announced:
                incident.summary, incident.reasons = f"the same fault as {storm.example}", storm.summary.reasons
        else:
            if incident.id in published.resolved:
                incident.id = now.name(incident.id)
            incident.announced = None
            # One that subscribers saw end opens again only if it is flagged again.
            if was_announced and incident.offsets[-1] > published.endings.get(subject, (-1,))[0]:
                untold.append(incident)

    owed = list(_carry_over(held, alone, replayed, now, follow))
    incidents.by_id, incidents.by_key = {incident.id: incident for _, incident in held}, {}
    for key, incident in held:
        incidents.by_key.setdefault(key, []).append(incident.id)
    for name in sorted(published.named.keys() - {storm.summary.id for storm in storms.active.values()}):  # one a cause
        owed.append(_resolution(published.open[name], "expired", now))
    for storm in storms.active.values():
        if storm.members:
            storm.ending = "recovered"
    for incident in untold:
        owed += storms.announce(incident, now, incident.peak, False)
    return owed


def _pair(held: list[Incident], published: dict[str, Incident]) -> dict[str, Incident]:
    """For the id of each held incident that continues a published one, that one. The surest matches go first."""
    pairs = {incident.id: published[incident.id] for incident in held if incident.id in published}
    free: defaultdict[Subject, list[Incident]] = defaultdict(list)
    for told in published.values():
        if told.id not in pairs:
            free[_subject(told.kind, told.key)].append(told)
    # Two releases may blame different fields for one fault.
    for needs_shared_field in True, False:
        for incident in sorted(held, key=lambda incident: incident.announced is None):
            candidates = free[_subject(incident.kind, incident.key)]
            matches = [told for told in candidates if told.fields & incident.fields or not needs_shared_field]
            if matches and incident.id not in pairs:
                pairs[incident.id] = matches[0]
                candidates.remove(matches[0])
    return pairs


def _published_storms(published: History, replayed: History, now: Moment) -> Storms:
    """The open summaries, as yet without members. Further keys with their cause join them."""
    storms, position = Storms(), position_of(now)
    for name, subjects in published.named.items():
        summary = published.open[name]
        cause, example = f"{summary.kind} {summary.field}", summary.summary.partition("such as ")[2]
        storms.recent[cause] = [position] * ALONE
        storms.active[cause] = Storm(
            summary,
            example,
            joined=max(summary.count, len(subjects)),
            last_joined=position,
            last_left=position,
            last_told=position,
            ending=replayed.resolved.get(name, "expired"),
        )
    return storms


def _carry_over(
    held: list[tuple[int, Incident]], unmatched: dict[str, Incident], replayed: History, now: Moment, follow: Follow
) -> Iterator[Alert]:
    """Published incidents that the engine lacks. Unless the replay saw one end, its fault may be going on."""
    unended = []
    for incident in unmatched.values():
        ended, resolution = replayed.endings.get(_subject(incident.kind, incident.key), (-1, "expired"))
        if ended >= incident.offsets[0]:
            yield _resolution(incident, resolution, now)
        elif incident.kind == "rate":  # only the chart that found it could end it
            yield _resolution(incident, "expired", now)
        else:
            unended.append(incident)
    keys = follow([incident.key for incident in unended], [incident.kind == "silent" for incident in unended])
    for incident, followed in zip(unended, keys, strict=True):
        if followed:
            key, incident.last_flagged = followed
            held.append((key, incident))
        else:
            yield _resolution(incident, "expired", now)


def _resolution(incident: Incident, resolution: Resolution, now: Moment) -> Alert:
    return incident.alert(now, "resolved", incident.peak, resolution=resolution)


def withdraw(incidents: Incidents, names: set[str]) -> None:
    """Remove incidents, and summaries with all their members, without an alert."""
    for cause, storm in list(incidents.storms.active.items()):
        if storm.summary.id in names:
            names = names | incidents.storms.active.pop(cause).members.keys()
    for key, held in list(incidents.by_key.items()):
        for name in names.intersection(held):
            del incidents.by_id[name]
            held.remove(name)
        if not held:
            del incidents.by_key[key]
