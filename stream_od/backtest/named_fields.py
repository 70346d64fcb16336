"""The fields that options name, held against the first records of an input."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from stream_od.arrays import Floats
from stream_od.config.settings import Settings, parts_of
from stream_od.console.terminal import say
from stream_od.errors import StreamOdError
from stream_od.formats.source import Input
from stream_od.records.batch import Batch, Column
from stream_od.records.time_patterns import fitting_patterns
from stream_od.records.times import SPREADSHEET
from stream_od.records.values import is_number
from stream_od.suggest import did_you_mean

_LISTED_NAMES = 12
_SPELT_TIMES = 100


class Absence(NamedTuple):
    complaint: str
    is_needed: bool
    """It is the key, the time or the label, and not just a field with a role."""
    is_misspelt: bool


def check_names(batch: Batch, settings: Settings, label: str | None, source: Input) -> None:
    """A table shows all its fields at once, but in JSON one may come later, so some doubts are only warnings."""
    is_table = source.format in ("csv", "parquet")
    for complaint, is_needed, is_misspelt in absent_fields(batch.columns, settings, label):
        is_sure = is_table and (is_misspelt or complaint.startswith("--key"))
        _complain(complaint, is_fatal=(is_table or not source.is_pipe) if is_needed else is_sure)


def absent_fields(present: Iterable[str], settings: Settings, label: str | None = None) -> Iterator[Absence]:
    fields = sorted(present)
    for option, given in (("--key", settings.key), ("--time", settings.time), ("--label", label)):
        names = [] if given is None or given in fields else parts_of(given) or [given]
        absent = [name for name in names if name not in fields]
        for name in absent:
            is_misspelt = bool(did_you_mean(name, set(fields) - set(names)))
            # Records of several kinds each have their own parts of a key, so one may come later.
            is_needed = option != "--key" or is_misspelt or absent == names
            yield Absence(_no_such_field(option, name, fields), is_needed, is_misspelt)
    if settings.format == "otlp":  # whose roles are given for every kind of metric
        settings = Settings(fields=settings.fields, id=settings.id, ignore=settings.ignore)
    fields_and_parents = sorted({parent for name in fields for parent in _lineage(name)})
    for name, role in settings.roles.items():
        is_in_a_list = any(f"{parent}.length" in fields for parent in _lineage(name))  # where no field is made of it
        if name not in fields_and_parents and not is_in_a_list:
            is_misspelt = bool(did_you_mean(name, set(fields_and_parents) - settings.roles.keys()))
            option = f"--{role}" if name in settings.id + settings.ignore else "[fields]"
            yield Absence(_no_such_field(option, name, fields_and_parents), False, is_misspelt)


def check_times(batch: Batch, settings: Settings, source: Input) -> None:
    column = batch.columns.get(settings.time or "")
    if column is None or not (spellings := _first_spellings(column)):
        return
    sample, seconds = f"--time: '{spellings[0][:40]}' in '{settings.time}'", event_times(batch, settings)
    if np.isnan(seconds).all():
        remedy = how_to_read(column.labels()[1])
        problem = f"is ambiguous or no time: {remedy}"
        if column.time_format:
            problem = f"does not fit --time-format '{column.time_format}': {remedy}"
        _complain(f"{sample} {problem}", is_fatal=not source.is_pipe)
    elif not column.time_format and is_number(spellings[0]) and np.nanmin(seconds) > 1e4 and np.nanmax(seconds) < 1e8:
        remedy = f"if it is a date, give --time-format %Y%m%d or --time-format {SPREADSHEET}"
        _complain(f"{sample} was read as seconds since 1970; {remedy}", is_fatal=False)
    elif is_newest_first(seconds):
        _complain(
            "the records are newest first, so cycles, silences and bursts cannot be seen: sort them", is_fatal=False
        )


def _first_spellings(column: Column) -> list[str]:
    """Spelling a whole batch of times would cost more than scoring it."""
    return Column(column.values[:_SPELT_TIMES]).labels()[1] or column.labels()[1]


def event_times(batch: Batch, settings: Settings) -> Floats:
    """Of the records that have the field or a message timestamp. NaN where it is no time."""
    if settings.time is None:
        return np.empty(0) if batch.times is None else batch.times
    column = batch.columns.get(settings.time)
    return column.seconds(ZoneInfo(settings.timezone)) if column else np.empty(0)


def is_newest_first(seconds: Floats) -> bool:
    return bool(np.sum(np.diff(seconds) < 0) > 10 * (np.sum(np.diff(seconds) > 0) + 1))


def how_to_read(spellings: list[str]) -> str:
    options = [f"--time-format '{pattern}'" for pattern in fitting_patterns(spellings)]
    return f"give {' or '.join(options)}" if options else "if it is one, give --time-format its strptime pattern"


def _lineage(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]


def _no_such_field(option: str, name: str, fields: list[str]) -> str:
    listed = ", ".join(fields[:_LISTED_NAMES]) + (", ..." if len(fields) > _LISTED_NAMES else "")
    return f"{option}: found no field '{name}'{did_you_mean(name, fields) or f' among {listed}'}"


def _complain(problem: str, is_fatal: bool) -> None:
    if is_fatal:
        raise StreamOdError(problem)
    say(f"warning: {problem}", "yellow")
