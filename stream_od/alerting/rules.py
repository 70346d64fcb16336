"""Operators' rules: they add findings for hard limits, take others away, and leave out a field that is not in use."""

import math
from collections import defaultdict
from datetime import datetime
from typing import get_args
from zoneinfo import ZoneInfo

import numpy as np
from msgspec.structs import replace

from stream_od.arrays import Bools, Floats
from stream_od.config.settings import Rule, Settings, Weekday
from stream_od.model.baseline.reasons import Cause
from stream_od.model.fields import Stretch
from stream_od.model.findings import Finding
from stream_od.model.intake import Intake
from stream_od.patterns import matches
from stream_od.records.cells import bits_of, cell

LIMIT_STRENGTH = 10.0


class Rules:
    def __init__(self, settings: Settings) -> None:
        self._named = [(rule.name or f"rule {place}", rule) for place, rule in enumerate(settings.rules, 1)]
        self.waiting = [rule for rule in settings.rules if rule.for_records or rule.for_seconds]
        self._zone = ZoneInfo(settings.timezone)

    def leave_out(self, cells: Floats, names: list[str], intake: Intake) -> Bools | None:
        """Make gaps of the cells whose rule's `while` does not hold. Returns which they are, if any rule has one."""
        left_out = None
        for rule in (rule for _, rule in self._named if rule.only_while):
            left_out = np.zeros(cells.shape, bool) if left_out is None else left_out
            rows = np.flatnonzero(~_holds(rule, intake))
            if rule.key != "*":
                rows = rows[np.array([matches(rule.key, intake.label(row) or "") for row in rows.tolist()], bool)]
            fields = [j for j, name in enumerate(names) if matches(rule.field, name) and name not in rule.only_while]
            left_out[np.ix_(rows, np.array(fields, int))] = True
        if left_out is not None:
            cells[left_out] = np.nan
        return left_out

    def wait(self, field: str, key: str | None, time: float) -> tuple[int, float] | None:
        """The records and seconds for which a fault in a field must last, if any rule says."""
        rules = [rule for rule in self.waiting if matches(rule.field, field) and self._applies(rule, key, time)]
        return (max(rule.for_records for rule in rules), max(rule.for_seconds for rule in rules)) if rules else None

    def with_limit(self, finding: Finding, field: str, key: str | None, time: float) -> Finding:
        """A drift, with the nearest hard limit that lies ahead of it."""
        if finding.cause != Cause.DRIFT or finding.is_rate:
            return finding
        rules = [rule for _, rule in self._named if matches(rule.field, field) and self._applies(rule, key, time)]
        if finding.deviation > 0:
            return replace(finding, limit=min((rule.max for rule in rules if rule.max is not None), default=None))
        return replace(finding, limit=max((rule.min for rule in rules if rule.min is not None), default=None))

    def breaches(
        self, cells: Floats, names: list[str], intake: Intake, stretches: list[Stretch]
    ) -> dict[int, list[Finding]]:
        """The findings of the hard limits, by row."""
        found: dict[int, dict[int, Finding]] = defaultdict(dict)
        for rule in (rule for _, rule in self._named if rule.has_limits):
            low, high = -math.inf if rule.min is None else rule.min, math.inf if rule.max is None else rule.max
            for field in (place for place, name in enumerate(names) if matches(rule.field, name)):
                first = next(stretch.start for stretch in stretches if stretch.width > field)
                rows = first + np.flatnonzero((cells[first:, field] < low) | (cells[first:, field] > high))
                values = cells[rows, field]
                bits, limits = (each.view(np.int64).tolist() for each in (values, values.clip(low, high)))
                for row, time, value, limit in zip(
                    rows.tolist(), intake.times[rows].tolist(), bits, limits, strict=True
                ):
                    if self._applies(rule, None if rule.key == "*" else intake.label(row), time):
                        found[row][field] = Finding(field, Cause.LIMIT, LIMIT_STRENGTH, 1.0, value, limit, low, high)
        return {row: list(findings.values()) for row, findings in found.items()}

    def suppressor(self, finding: Finding, field: str, key: str | None, time: float) -> str | None:
        """The name of the first rule that says this finding is not worth an alert."""
        for name, rule in self._named:
            if _rejects(rule, finding) and matches(rule.field, field) and self._applies(rule, key, time):
                return name
        return None

    def is_paused(self, field: str, key: str | None, time: float) -> bool:
        """Whether a mute that will end is in force."""
        mutes = (rule for _, rule in self._named if rule.mute and (rule.end or rule.daily_end or rule.weekdays))
        return any(matches(rule.field, field) and self._applies(rule, key, time) for rule in mutes)

    def _applies(self, rule: Rule, key: str | None, time: float) -> bool:
        if not matches(rule.key, key or ""):
            return False
        if not (rule.start or rule.end or rule.daily_start or rule.weekdays):
            return True
        return not math.isnan(time) and self._is_in_window(rule, datetime.fromtimestamp(time, self._zone))

    def _is_in_window(self, rule: Rule, now: datetime) -> bool:
        start, end = (edge and edge.replace(tzinfo=edge.tzinfo or self._zone) for edge in (rule.start, rule.end))
        if (start and now < start) or (end and now >= end):
            return False
        weekday = now.weekday()
        if rule.daily_start and rule.daily_end:
            overnight, after, before = (
                rule.daily_end <= rule.daily_start,
                now.time() >= rule.daily_start,
                now.time() < rule.daily_end,
            )
            if not ((after or before) if overnight else (after and before)):
                return False
            weekday -= not after  # a window that passes midnight belongs to the day on which it starts
        return not rule.weekdays or get_args(Weekday)[weekday] in rule.weekdays


def is_worth_a_flag(kept: list[Finding], findings: list[Finding], threshold: float) -> bool:
    """Whether what is kept of a record's findings holds the strongest, or one that would flag it alone."""
    return bool(kept) and (kept[0] is findings[0] or any(finding.strength >= threshold for finding in kept))


def _rejects(rule: Rule, finding: Finding) -> bool:
    if rule.mute:
        return True
    if finding.kind not in ("outlier", "drift") or finding.cause == Cause.LIMIT:
        return False
    deviation = finding.deviation  # NaN for a category, which no comparison rejects
    wrong_way = (rule.direction == "up" and deviation < 0) or (rule.direction == "down" and deviation > 0)
    return wrong_way or abs(deviation) < (rule.min_deviation or 0.0)


def _holds(rule: Rule, intake: Intake) -> Bools:
    """In each row, whether every field of the rule's `while` has one of its values."""
    holds = np.ones(len(intake.records), bool)
    for name, wanted in rule.only_while.items():
        bits = [bits_of(cell(value, {})) for value in (wanted if isinstance(wanted, tuple) else [wanted])]
        found = np.zeros(len(holds), bool)
        if column := intake.columns.get(name):
            found[slice(None) if column.rows is None else column.rows] = np.isin(column.values.view(np.int64), bits)
        holds &= found
    return holds
