"""JSON objects that all have the same members, into columns without a dict for each. Most batches are like that."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from stream_od.records import limits
from stream_od.records.column import Column
from stream_od.records.nesting import fields_of

_EXACT = 2.0**53
"""Below this size, a whole number loses no digit as a float."""
_Float = Annotated[float, msgspec.Meta(gt=-_EXACT, lt=_EXACT)] | None
_MOST_MEMBERS = 512
"""msgspec searches the members one by one for each name that comes out of order."""


def columns_like(first: dict[str, Any], messages: Sequence[bytes]) -> dict[str, Column] | None:
    """What `transpose` would give, or None if a message is unlike `first` or needs a closer look."""
    if len(first) > _MOST_MEMBERS or max(map(len, first), default=0) > limits.MAX_NAME_LENGTH:
        return None
    are_floats = tuple(type(value) is float and abs(value) < _EXACT for value in first.values())
    fields: list[tuple[str, Column]] = []
    try:
        rows = map(astuple, map(_decoder(tuple(first), are_floats), messages))
        for name, is_float, values in zip(first, are_floats, zip(*rows, strict=True), strict=True):
            if is_float:
                fields.append((name, Column(np.fromiter(values, np.float64, len(values)))))
            else:
                fields += fields_of(name, list(values))
    except (msgspec.DecodeError, ValueError, RecursionError, limits.OverLimitError):
        return None
    columns = dict(fields)
    return columns if len(columns) == len(fields) <= limits.MAX_FIELDS else None


@lru_cache(maxsize=64)
def _decoder(names: tuple[str, ...], are_floats: tuple[bool, ...]) -> Callable[[bytes], msgspec.Struct]:
    """Raises ValueError for a name with a character that JSON must escape."""
    members: list[tuple[str, Any]] = [(f"m{n}", _Float if is_float else Any) for n, is_float in enumerate(are_floats)]
    rename = {member: name for (member, _), name in zip(members, names, strict=True)}
    row = msgspec.defstruct("Row", members, rename=rename, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(row).decode
