"""Texts that are more than a category's value: times, which are never scored, and codes, among which `NA` is one."""

import re
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_od.arrays import Bools
from stream_od.records.values import PADDING
from stream_od.records.vectors import Values, as_mask, simplified

NA = "NA"
"""A missing value to R, but North America among regions and Namibia among countries."""
_LONGEST_CODE, _SHORTEST_TIME = 8, len("1/1/26")

_MONTH, _DAY, _YEAR = "(?:0?[1-9]|1[0-2])", "(?:0?[1-9]|[12][0-9]|3[01])", "[12][0-9]{3}"
_MONTH_NAME = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"(?:[01]?[0-9]|2[0-4]):[0-5][0-9]"
_DATES = (
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}",
    rf"{_DAY}/{_DAY}/[0-9]{{2}}",
    rf"(?:[A-Za-z]+,? )?(?:{_DAY}[ /-]{_MONTH_NAME}[ /-]|{_MONTH_NAME} {_DAY},? ){_YEAR}",
)
# A clock with dots is left out, since 20.10.17 is as often a version.
_is_time = re.compile(
    rf"(?:{'|'.join(_DATES)})(?:Z|[ T:,_+-]+[0-9].*)?|{_CLOCK}:[0-5][0-9](?:[.,][0-9]+)? ?(?:[APap][Mm]|Z|[+-][0-9:]+)?"
).fullmatch


def kind_of(text: str) -> Literal["time", "code"] | None:
    if len(text) <= _LONGEST_CODE and text.isupper() and text[0].isalpha():
        return "code"
    return "time" if len(text) >= _SHORTEST_TIME and _is_time(text) else None


def spelled_na(values: Values) -> Bools:
    values = simplified(values)
    if isinstance(values, list):
        return np.array([is_na(value) for value in values], np.bool_)
    if pa.types.is_string(values.type):
        return as_mask(pc.equal(pc.utf8_trim(values, PADDING), NA))
    return np.zeros(len(values), np.bool_)


def is_na(value: object) -> bool:
    return value == b"NA" if isinstance(value, bytes) else isinstance(value, str) and value.strip(PADDING) == NA
