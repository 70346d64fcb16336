"""Puts findings into reasons, and into a sentence that a person on call can act on."""

import math
from collections.abc import Mapping

from stream_od.alert import Kind, Range, Reason, Value
from stream_od.alerting.activity_sentences import SENTENCES
from stream_od.alerting.quoting import Quote, duration, listed, quote, records, rounded, said, span
from stream_od.model.baseline.reasons import Cause
from stream_od.model.findings import Finding, number_in, value_of
from stream_od.model.roles import MASK, Roles

MOST_REASONS = 5
TIMING_FIELD = "time"
"""The field that a reason names when it is about when records come."""

UNLIKE_ANY = "in a combination unlike any usual record"

DETECTORS: dict[int, str] = {
    **dict.fromkeys(SENTENCES, "rhythm"),
    **dict.fromkeys((Cause.AMOUNT, Cause.AMOUNT_FOR_KEY, Cause.AMOUNT_FOR_TYPE), "isod"),
    **dict.fromkeys((Cause.VALUE, Cause.LEVEL, Cause.JUMP, Cause.SEASON, Cause.DRIFT), "isod"),
    **dict.fromkeys((Cause.RARITY, Cause.PAIR, Cause.HABIT), "iaof"),
    **dict.fromkeys((Cause.STUCK, Cause.SILENT, Cause.MISSING), "rhythm"),
    Cause.RESIDUAL: "sigma",
    Cause.APART: "distance",
    Cause.LIMIT: "rule",
}
UNPREDICTED = (Cause.VALUE, Cause.LEVEL, Cause.RARITY, Cause.STUCK, Cause.MISSING)


class Explainer:
    def __init__(self, names: list[str], texts: Mapping[int, str], roles: Roles) -> None:
        self._names, self._texts, self._roles = names, texts, roles
        self.has_time = False
        """Whether rates and slopes are by the second, and not by the record."""

    def explain(self, findings: list[Finding]) -> tuple[str, list[Reason]]:
        """A sentence on the first of the findings, and a reason for each of the first few."""
        total = sum(finding.share for finding in findings)
        reasons = [self._reason(finding, finding.share / total) for finding in findings[:MOST_REASONS]]
        if not reasons:
            return "the record is unlike those before it", []
        sentence = self._sentence(findings[0], reasons[0])
        named = (reasons[0].field, *reasons[0].given)
        if others := list(dict.fromkeys(reason.field for reason in reasons if reason.field not in named)):
            sentence += f" (also {listed(others[:3], 'and')})"
        return sentence, reasons

    def _is_masked(self, field: int) -> bool:
        return field >= 0 and self._roles.told(self._names[field]) == "mask"

    def value(self, field: int, bits: int) -> Value:
        return MASK if self._is_masked(field) else value_of(bits, self._texts)

    def _quote(self, finding: Finding) -> Quote | None:
        value = number_in(finding.value)
        if self._is_masked(finding.field) or not math.isfinite(finding.high - finding.low + value):
            return None
        quoted = quote(finding, value)
        if finding.cause == Cause.LEVEL and not quoted.is_outside and math.isfinite(finding.average or 0.0):
            return quote(finding, finding.average or 0.0)
        return quoted

    def _reason(self, finding: Finding, share: float) -> Reason:
        field, quoted = finding.field, self._quote(finding)
        value, expected = self.value(field, finding.value), self.value(field, finding.expected)
        usual: Range | list[Value] | None = None
        if finding.commons and not self._is_masked(field):
            usual = [self.value(field, int(bits)) for bits in finding.common[: finding.commons]]
        elif quoted:
            usual, expected = quoted.usual, quoted.expected if isinstance(expected, int | float) else expected
            if finding.is_rate or finding.cause == Cause.DRIFT or quoted.value != number_in(finding.value):
                value = rounded(quoted.value, quoted.scale)  # no record holds it, so its last digits mean nothing
        partner = finding.partner
        return Reason(
            field=self._names[field] if field >= 0 else TIMING_FIELD,
            value=value,
            usual=usual,
            share=round(share, 3),
            detector=DETECTORS[finding.cause],
            expected=None if finding.cause in UNPREDICTED else expected,
            given={} if partner < 0 else {self._names[partner]: self.value(partner, finding.partner_value)},
        )

    def _sentence(self, finding: Finding, reason: Reason) -> str:
        field, value = reason.field, said(reason.value)
        if finding.cause in SENTENCES:
            return SENTENCES[finding.cause](finding, reason)
        if finding.cause == Cause.SILENT:
            return _silence(number_in(finding.value), number_in(finding.expected))
        if finding.cause == Cause.MISSING:
            return f"{field} has had no value for {records(finding.repeats)}, and always had one before"
        if self._is_masked(finding.field):
            return f"{field} has an unusual value, which is masked"
        if finding.cause == Cause.STUCK:
            return _stuck(reason, finding.repeats)
        if finding.cause == Cause.LIMIT:
            side, limit = ("above", finding.high) if finding.deviation > 0 else ("below", finding.low)
            return f"{field} is {said(reason.value, finding.deviation)}, {side} its limit of {limit:.12g}"
        if quoted := self._quote(finding):
            return self._number_sentence(finding, reason, quoted)
        if finding.cause == Cause.PAIR:
            return f"{field} is {value}, but {_given(reason)} usually goes with {said(reason.expected)}"
        others = [said(each) for each in reason.usual if each != reason.value] if isinstance(reason.usual, list) else []
        if finding.cause == Cause.RARITY and others:
            return f"{field} is {value}, usually {listed(others, 'or')}"
        return f"{field} is {value}, {UNLIKE_ANY}"

    def _number_sentence(self, finding: Finding, reason: Reason, quoted: Quote) -> str:
        field, value, usual = reason.field, said(quoted.value, quoted.scale), span(quoted.usual)
        if finding.is_rate:
            field = f"the rise in {field} {'a second' if self.has_time else 'a record'}"
        if finding.cause == Cause.DRIFT:
            side, start = "up" if finding.deviation > 0 else "down", said(quoted.expected, quoted.scale)
            return f"{field} has drifted {side} from {start} to {value}{self._outlook(finding)}"
        if not quoted.is_outside:
            if finding.cause == Cause.VALUE:
                return f"{field} is {value}, within its range of {usual} but far from every value seen"
            return (
                f"{field} is {value}, {UNLIKE_ANY if finding.cause != Cause.SEASON else 'and has been off its cycle'}"
            )
        match finding.cause:
            case Cause.RESIDUAL if reason.given:
                return f"{field} is {value}, but {_given(reason)} and the other fields predict {usual}"
            case Cause.JUMP:
                return f"{field} jumped to {value}, expected {usual}"
            case Cause.LEVEL:
                side = "high" if quoted.value > quoted.usual.high else "low"
                return f"{field} is running {side} at {value}, its average is usually {usual}"
            case Cause.SEASON:
                return f"{field} is {value}, usually {usual} at this time"
        return f"{field} is {value}, usually {usual}"

    def _outlook(self, finding: Finding) -> str:
        if finding.limit is None or not finding.slope:
            return ""
        left = (finding.limit - number_in(finding.value)) / finding.slope
        if not 0.0 < left < math.inf:
            return ""
        when = duration(float(f"{left:.2g}")) if self.has_time else records(math.ceil(float(f"{left:.2g}")))
        return f", and at this rate reaches its limit of {finding.limit:.12g} in about {when}"


def _silence(seconds: float, usual: float) -> str:
    return f"silent for {duration(seconds)}, usually heard every {duration(usual)}"


def _stuck(reason: Reason, repeats: int | None) -> str:
    return f"{reason.field} is stuck at {said(reason.value)}" + (
        f", for {records(repeats)} in a row" if repeats else ""
    )


def in_the_end(kind: Kind, reasons: list[Reason], seconds: float | None, repeats: int | None) -> str | None:
    """For the kinds whose sentence says how long they had lasted when they were noticed, which is no longer so."""
    first = reasons[0]
    if kind == "silent" and seconds and isinstance(first.expected, int | float):
        return _silence(seconds, first.expected)
    if kind == "stuck":
        return _stuck(first, repeats)
    if kind == "missing":
        return f"no value in {listed([reason.field for reason in reasons], 'and')}"
    return None


def _given(reason: Reason) -> str:
    return ", ".join(f"{name} {said(other)}" for name, other in reason.given.items())
