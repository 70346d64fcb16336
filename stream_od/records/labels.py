"""Values as keys. A key keeps its spelling: `007` is not `7`, `NA` is no gap, and no digit of an id is lost."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_od.arrays import Ints
from stream_od.records.limits import MAX_TEXT_LENGTH
from stream_od.records.values import PADDING, TRUTH_WORDS, bounded, spelling
from stream_od.records.vectors import Values, as_strings, distinct, simplified

_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")
_MAY_BE_RESPELLED = rf"(?is)^(?:|true|false|[{PADDING}].*|.*[{PADDING}]|.*\.0+)$"


def label(value: object) -> str | None:
    """The value as a key, or None for a gap. 7, 7.0, "7" and "7.0" are one key, as formats write each for another."""
    if value is None:  # as for every message of a topic without keys
        return None
    text = spelling(value)
    if text.lower() in TRUTH_WORDS:
        return text.lower()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return bounded(whole[1] if whole else text) or None


def labels(values: Values) -> tuple[Ints, list[str]]:
    """An index for each value into the distinct labels, which are in order of arrival, or -1 for a gap."""
    values = simplified(values)
    if isinstance(values, list):
        return _numbered(map(label, values))
    codes, found = distinct(values)
    if not pa.types.is_floating(found.type):
        found = as_strings(found)
        if _are_labels(found):
            return codes, found.to_pylist()
    merged, spellings = _numbered(map(label, found.to_pylist()))
    return np.append(merged, -1)[codes], spellings


def _are_labels(strings: pa.Array) -> bool:
    too_long = pc.greater(pc.binary_length(strings), MAX_TEXT_LENGTH)
    return not pc.any(pc.or_(too_long, pc.match_substring_regex(strings, _MAY_BE_RESPELLED))).as_py()


def _numbered(keys: Iterable[str | None]) -> tuple[Ints, list[str]]:
    seen: dict[str, int] = {}
    codes = [-1 if key is None else seen.setdefault(key, len(seen)) for key in keys]
    return np.array(codes, dtype=np.int64), list(seen)
