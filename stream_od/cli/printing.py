"""Alerts on standard output: readable on a terminal, JSON Lines anywhere else."""

import sys
from collections.abc import Sequence

import msgspec
from rich.console import Console
from rich.text import Text

from stream_od.alert import Alert, Range, Reason, Value
from stream_od.cli.terminal import printable

_COLOURS = {"critical": "red", "warning": "yellow", "info": "cyan", "resolved": "green"}
_INDENT = "\n" + " " * 10

_json = msgspec.json.Encoder()


def print_alerts(alerts: Sequence[Alert]) -> None:
    if not alerts:
        return
    if sys.stdout.isatty():
        Console(soft_wrap=True).print(*map(describe, alerts), sep="\n")
    else:
        sys.stdout.buffer.write(_json.encode_lines(alerts))
        sys.stdout.buffer.flush()


def describe(alert: Alert) -> Text:
    """The summary, then where and when it happened, then the fields that made the score."""
    resolved = alert.status == "resolved"
    headline = alert.status if resolved else alert.severity
    text = Text.assemble((f"{headline.upper():<10}", f"bold {_COLOURS[headline]}"), printable(alert.summary))
    text.append(_INDENT + printable(" · ".join(_facts(alert))), "dim")
    if not resolved and len(alert.reasons) > 1:
        for reason in alert.reasons:
            text.append(_INDENT + printable(_explain(reason)))
    return text


def _facts(alert: Alert) -> list[str]:
    source = alert.source
    place = "record" if source.topic is None else f"{source.topic}[{source.partition}] offset"
    facts = [
        f"{alert.kind} {alert.resolution or alert.status}",
        f"score {alert.score:.1f}",
        f"{alert.count:,} flagged" if alert.count > 1 else None,
        alert.time,
        f"{place} {source.offset}",
    ]
    return [fact for fact in facts if fact]


def _explain(reason: Reason) -> str:
    line = f"{reason.share:>4.0%} {reason.field} is {_show(reason.value)}"
    if reason.expected is not None:
        return f"{line}, expected {_show(reason.expected)} from {', '.join(reason.given)}"
    if isinstance(reason.usual, Range):
        return f"{line}, usually {_show(reason.usual.low)} to {_show(reason.usual.high)}"
    return f"{line}, usually {', '.join(map(_show, reason.usual))}" if reason.usual else line


def _show(value: Value) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
