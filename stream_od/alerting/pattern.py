"""The pattern of an incident, and the memory of those that have lately been resolved."""

from collections.abc import Iterable
from typing import Any

import msgspec

from stream_od.model.baseline.reasons import BURSTS, SIGNS
from stream_od.model.findings import Finding
from stream_od.model.marks import Mark, measure

LEAST_STRENGTH = 4.0
"""A finding that does not lead its record is part of the pattern from this strength. Signs of activity always are,
since they flag a record together and any of them may lead the next time."""
MOST_MARKS = 32
CHANCE_SHARE, CHANCE_COUNT = 0.1, 8
"""A long incident takes in false alarms. A mark is one if it is below this share of the main one and this count."""
MOST_RESOLVED = 10_000
"""Incidents that still take a verdict, and summaries of many keys likewise."""


def keep_newest(table: dict[str, Any], most: int) -> None:
    while len(table) > most:
        del table[next(iter(table))]


class Pattern(msgspec.Struct, omit_defaults=True):
    marks: list[Mark] = []
    summary: str | None = None
    """The id of the summary of many keys that has spoken for the incident."""

    def add(self, findings: Iterable[Finding], score: float) -> None:
        """Those of one flagged record, strongest first."""
        for rank, finding in enumerate(findings):
            if rank and finding.strength < LEAST_STRENGTH and finding.cause not in (*SIGNS, *BURSTS):
                continue
            shape, size = measure(finding)
            mark = next((mark for mark in self.marks if mark.shape == shape), None)
            if mark is None:
                if len(self.marks) == MOST_MARKS:
                    self.marks.remove(min(reversed(self.marks), key=lambda mark: mark.count))
                self.marks.append(mark := Mark.before(finding, score))
            mark.add(size)

    def lasted(self, seconds: float | None) -> None:
        """A silence is found once, when it begins, and its size is how long it goes on."""
        for mark in self.marks:
            if mark.shape.kind == "silent":
                mark.worst = max(mark.worst, seconds or 0.0)

    @property
    def repeats(self) -> int | None:
        """The longest run of its stuck value, if it has just one."""
        runs = [int(mark.worst) for mark in self.marks if mark.shape.kind == "stuck"]
        return runs[0] if len(runs) == 1 else None

    def main_marks(self) -> list[Mark]:
        least = min(CHANCE_SHARE * max((mark.count for mark in self.marks), default=0), CHANCE_COUNT)
        return [mark for mark in self.marks if mark.count >= least]


class Past(msgspec.Struct):
    """What a verdict can still name, apart from open incidents. Both tables have the oldest first."""

    resolved: dict[str, tuple[int, Pattern]] = {}
    """Each with its key."""
    summaries: dict[str, None] = {}

    def note_resolved(self, incident: str, key: int, pattern: Pattern, seconds: float | None) -> None:
        pattern.lasted(seconds)
        self.resolved[incident] = key, pattern
        keep_newest(self.resolved, MOST_RESOLVED)

    def note_summary(self, summary: str, member: Pattern) -> None:
        member.summary, self.summaries[summary] = summary, None
        keep_newest(self.summaries, MOST_RESOLVED)
