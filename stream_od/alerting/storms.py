"""When one cause hits many keys at once, one summary speaks for their incidents."""

from collections.abc import Iterator

import msgspec

from stream_od.alert import Alert, Resolution
from stream_od.alerting.incident import MOST_OFFSETS, Incident, Moment

ALONE = 10
"""So many keys with one cause in one window get alerts of their own. The rest get a summary."""
WINDOW_SECONDS, WINDOW_RECORDS = 300.0, 100
"""The window, where time is known and where it is not."""
LULL = 0.1
"""After this share of a window without a new key, those not yet named are announced."""
GROWTH = 10
MOST_KEYS = 1000
"""In one alert."""


def position_of(moment: Moment) -> float:
    """How many windows into the stream a moment is."""
    return moment.elapsed / WINDOW_SECONDS if moment.elapsed else moment.records / WINDOW_RECORDS


class Storm(msgspec.Struct):
    summary: Incident
    example: str
    members: dict[str, None] = {}
    """The ids of the incidents that are still open, in order."""
    joined: int = 0
    unnamed: list[str] = []
    last_joined: float = 0.0
    last_left: float = 0.0
    last_told: float = 0.0
    ending: Resolution = "recovered"

    def tell(self, moment: Moment) -> Alert:
        summary, first = self.summary, self.summary.announced is None
        more = f"{self.joined:,} more {'key' if self.joined == 1 else 'keys'}"
        summary.summary = f"{more} with the same fault as the last {ALONE}, such as {self.example}"
        keys, self.unnamed, self.last_told, summary.announced = self.unnamed, [], position_of(moment), summary.peak
        return summary.alert(moment, "open" if first else "escalated", summary.peak, keys=keys)


class Storms(msgspec.Struct):
    recent: dict[str, list[float]] = {}
    """For each cause, when its last few incidents opened."""
    active: dict[str, Storm] = {}

    def announce(self, incident: Incident, moment: Moment, score: float, with_record: bool) -> Iterator[Alert]:
        """Open an incident, by itself or as part of a storm."""
        incident.announced, now = score, position_of(moment)
        cause = f"{incident.kind} {incident.field}"
        recent = self.recent.setdefault(cause, [])
        crowded = len(recent) == ALONE and now - recent[0] < 1.0
        if incident.key is not None:
            self.recent[cause] = [*recent[1 - ALONE :], now]
        if incident.key is None or not crowded:
            yield incident.alert(moment, "open", score, with_record=with_record)
            return
        if cause not in self.active:
            summary = Incident(
                id=moment.name(cause), kind=incident.kind, key=None, fields=set(), reasons=incident.reasons
            )
            self.active[cause] = Storm(summary, f"{incident.key}: {incident.summary}")
        storm, incident.storm = self.active[cause], cause
        storm.members[incident.id], storm.last_joined = None, now
        storm.joined += 1
        storm.unnamed.append(incident.key)
        storm.summary.count += 1
        storm.summary.peak = max(storm.summary.peak, score)
        storm.summary.over_limit |= incident.over_limit
        storm.summary.offsets += incident.offsets[: min(MOST_OFFSETS - len(storm.summary.offsets), 1)]
        if len(storm.unnamed) >= min(GROWTH * (storm.joined - len(storm.unnamed)), MOST_KEYS):
            yield storm.tell(moment)

    def leave(self, incident: Incident, moment: Moment, resolution: Resolution) -> None:
        storm = self.active[incident.storm or ""]
        del storm.members[incident.id]
        storm.last_left = position_of(moment)
        if resolution != "recovered":  # one key that has not recovered is enough for the summary not to say so
            storm.ending = resolution

    def review(self, moment: Moment, incidents: dict[str, Incident]) -> Iterator[Alert]:
        """Name the keys that have joined, and end each storm that is over. Its last few keys then stand alone."""
        now = position_of(moment)
        for cause, storm in list(self.active.items()):
            lull = now - storm.last_joined >= LULL
            few_left = len(storm.members) <= min(ALONE, storm.joined // GROWTH) and now - storm.last_left >= LULL
            over = lull and (few_left or not storm.members)
            if storm.unnamed and (lull or now - storm.last_told >= 1.0):
                yield storm.tell(moment)
            if over:
                del self.active[cause]
                if storm.members:
                    storm.summary.summary += f"; all but {len(storm.members)}, which now alert by themselves"
                yield storm.summary.alert(moment, "resolved", storm.summary.peak, resolution=storm.ending)
                for straggler in map(incidents.__getitem__, storm.members):
                    straggler.storm = None
                    yield straggler.late_opening(moment)
