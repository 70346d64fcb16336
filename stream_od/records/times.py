"""Values as seconds since the epoch. All are rounded to the microsecond, so that every spelling agrees."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from stream_od.arrays import Floats
from stream_od.records.cells import cell
from stream_od.records.values import is_number, spelling
from stream_od.records.vectors import Values, as_floats, as_strings, cast_or_none, distinct, is_numeric, simplified

_FIRST, _LAST = datetime(1, 1, 3, tzinfo=UTC).timestamp(), datetime(9999, 12, 29, tzinfo=UTC).timestamp()
"""The span that a `datetime` can show in any zone."""

_UNIT_FROM, _MICROSECONDS_EACH = np.array([1e11, 1e14, 1e17]), np.array([1e6, 1e3, 1.0, 1e-3])
"""Size tells a number's unit: 1e11 is the year 5138 in seconds and 1973 in milliseconds, and so on up."""

SPREADSHEET = "spreadsheet"
"""The pattern for a spreadsheet's count of days."""
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)

_DAY_AND_CLOCK = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?P<day>.{6,20}?)
    (?:[\ T:,]+(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)
       \s?(?P<half>[ap]m)?
       \ ?(?P<utc>Z|UTC|GMT)?(?P<offset>[+-]\d\d(?::?\d\d)?)?
    )?""",
    re.VERBOSE | re.IGNORECASE,
)
# 01/02/2024 is left out on purpose: it is January to some writers and February to others.
_DAY_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y"),
    *("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"),
)


def second(value: object, zone: tzinfo = UTC, pattern: str | None = None) -> float:
    """NaN where the value is no time. `zone` is for a time that names none, and `pattern` is for `strptime`."""
    is_plain_number = pattern is None and type(value) in (float, int)
    if not (is_plain_number or (value := spelling(value))):
        return math.nan
    if is_plain_number or (pattern is None and is_number(str(value))):
        time = float(_from_epoch(cell(value, {})))
    else:
        time = _read_moment(str(value), zone, pattern)
    return time + 0.0 if _FIRST <= time <= _LAST else math.nan


def seconds(values: Values, zone: tzinfo = UTC, pattern: str | None = None) -> Floats:
    """`second` for a run of values, faster."""
    return representable(_seconds(simplified(values), zone, pattern))


def representable(times: Floats) -> Floats:
    return np.where((times >= _FIRST) & (times <= _LAST), times + 0.0, np.nan)


def _seconds(values: Values, zone: tzinfo, pattern: str | None) -> Floats:
    if isinstance(values, list):
        return _one_by_one(values, zone, pattern)
    if pattern is None and (found := _in_bulk(values, zone)) is not None:
        return found
    codes, spellings = distinct(values if is_numeric(values) else as_strings(values))
    return np.append(_one_by_one(spellings.to_pylist(), zone, pattern), np.nan)[codes]


def _in_bulk(array: pa.Array, zone: tzinfo) -> Floats | None:
    """The seconds, if Arrow can read all the values in one way."""
    if pa.types.is_string(array.type):
        targets = (pa.float64(), pa.timestamp("us", "UTC"), pa.timestamp("us"))
        array = next((cast for target in targets if (cast := cast_or_none(array, target)) is not None), array)
    if is_numeric(array):
        return np.asarray(_from_epoch(as_floats(array)))
    if pa.types.is_timestamp(array.type) and (array.type.tz or str(zone) == "UTC"):
        return as_floats(array.cast(pa.int64())) / 1e6
    return None


def _from_epoch(numbers: Any) -> Any:
    """For one number or an array of them."""
    return np.rint(numbers * _MICROSECONDS_EACH[_UNIT_FROM.searchsorted(abs(numbers), "right")]) / 1e6


def _one_by_one(values: list[object], zone: tzinfo, pattern: str | None) -> Floats:
    return np.array([second(value, zone, pattern) for value in values], np.float64)


def _read_moment(text: str, zone: tzinfo, pattern: str | None) -> float:
    try:
        if pattern == SPREADSHEET:
            moment = _SPREADSHEET_EPOCH + timedelta(milliseconds=round(float(text) * 86_400_000))
        else:
            moment = datetime.strptime(text, pattern) if pattern else _parse(text)
    except (ValueError, OverflowError):
        return math.nan
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def _parse(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        parts = _DAY_AND_CLOCK.fullmatch(text)
        if not parts or not (day := _read_day(parts["day"])):
            raise
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    offset = parts["offset"] or ("Z" if parts["utc"] else "")
    return datetime.fromisoformat(f"{day}T{hour:02}{parts['rest'] or ''}{offset}")


@lru_cache(maxsize=1024)
def _read_day(text: str) -> date | None:
    for day_format in _DAY_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(text.replace(",", ""), day_format).date()
    return None
