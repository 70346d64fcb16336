"""Nested records as flat fields with dotted names.

An object gives a field for each member. A list gives its `length` and, if it is a short list of numbers,
a field for each position. `flatten` does this for one record, and `transpose` for many at once.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, compress, count, pairwise
from operator import itemgetter, methodcaller
from types import NoneType
from typing import Any

import numpy as np

from stream_od.arrays import Ints
from stream_od.records import limits
from stream_od.records.column import Column
from stream_od.records.limits import OverLimitError
from stream_od.records.vectors import packed

Record = Mapping[Any, Any]
Fields = Iterator[tuple[str, Column]]

_SCALARS = frozenset({float, int, str, bool, NoneType, np.float64, np.int64})
_NESTED = (dict, list, tuple, np.ndarray, Mapping)
_NUMBERS = (float, int, NoneType, Decimal, np.number)


def flatten(record: Record) -> Mapping[str, object]:
    """Each field's value by its dotted name. Of two fields with one name, the later wins."""
    if _is_flat(record):
        return record
    flat: dict[str, object] = {}
    _flatten_into(flat, record, "", depth=1)
    if len(flat) > limits.MAX_FIELDS:
        raise OverLimitError(limits.TOO_WIDE)
    return flat


def _is_flat(record: Record) -> bool:
    """The usual case, told without a loop. Names that are this short together are within every limit."""
    try:
        return _SCALARS.issuperset(map(type, record.values())) and len("".join(record)) <= limits.MAX_NAME_LENGTH
    except (TypeError, AttributeError):
        if isinstance(record, Mapping):  # A name is not a string.
            return False
        raise TypeError(f"a record is a dict of fields, not a {type(record).__name__}") from None


def _is_nested(value: object) -> bool:
    """An array without dimensions, such as a masked cell, is one value."""
    return isinstance(value, _NESTED) and getattr(value, "ndim", 1) > 0


def _flatten_into(flat: dict[str, object], record: Record, prefix: str, depth: int) -> None:
    if len(record) > limits.MAX_FIELDS:
        raise OverLimitError(limits.TOO_WIDE)
    for member, value in record.items():
        name = f"{prefix}{member}"
        if len(name) > limits.MAX_NAME_LENGTH:
            raise OverLimitError(limits.NAME_TOO_LONG)
        if type(value) in _SCALARS or not _is_nested(value):
            flat[name] = value
        else:
            _flatten_into(flat, _members(value, depth + 1), f"{name}.", depth + 1)


def transpose(records: Sequence[Record]) -> dict[str, Column]:
    """The fields of `flatten` as columns, in time and memory that grow only with the number of values."""
    fields = list(_fields(records, None, "", depth=1))
    columns = dict(fields)
    if len(columns) < len(fields):  # As with {"a.b": 1} and {"a": {"b": 2}}.
        return transpose([dict(flatten(record)) for record in records])
    if len(columns) > limits.MAX_FIELDS and _most_fields(columns.values(), len(records)) > limits.MAX_FIELDS:
        raise OverLimitError(limits.TOO_WIDE)
    return columns


def fields_of(name: str, values: list[Any], rows: Ints | None = None, depth: int = 1) -> Fields:
    """The columns in one member's values: its own for the scalars, and more for what is nested."""
    if len(name) > limits.MAX_NAME_LENGTH:
        raise OverLimitError(limits.NAME_TOO_LONG)
    types = set(map(type, values))
    if types <= _SCALARS or not any(issubclass(kind, _NESTED) for kind in types):
        yield name, Column(packed(values, types), rows)
    elif types == {dict} and depth < limits.MAX_DEPTH:
        yield from _fields(values, rows, f"{name}.", depth + 1)
    else:
        nested = np.array(list(map(_is_nested, values)))
        rows = np.arange(len(values)) if rows is None else rows
        members = [_members(value, depth + 1) for value in compress(values, nested)]
        yield from _fields(members, rows[nested], f"{name}.", depth + 1)
        if not nested.all():
            yield from fields_of(name, list(compress(values, ~nested)), rows[~nested], depth)


def _fields(records: Sequence[Record], rows: Ints | None, prefix: str, depth: int) -> Fields:
    for member, values, places in _by_member(records):
        found_in = rows if places is None else places if rows is None else rows[places]
        yield from fields_of(f"{prefix}{member}", values, found_in, depth)


def _by_member(records: Sequence[Record]) -> Sequence[tuple[object, list[Any], Ints | None]]:
    """Each member's values, and which of the records have it."""
    sizes = list(map(len, records))
    if max(sizes, default=0) > limits.MAX_FIELDS:
        raise OverLimitError(limits.TOO_WIDE)
    if len(set(sizes)) == 1 and set(map(type, records)) == {dict}:
        with suppress(KeyError):  # Unless one lacks a member of the first, all have one shape.
            return [(member, list(map(itemgetter(member), records)), None) for member in records[0]]
    return _by_member_of_any_shape(records, sizes)


def _by_member_of_any_shape(records: Sequence[Record], sizes: list[int]) -> list[tuple[object, list[Any], Ints]]:
    """Lay all values end to end, and sort them by member."""
    numbering: dict[object, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbering.__getitem__, chain.from_iterable(records)), np.int64, sum(sizes))
    order = np.argsort(codes, kind="stable")
    values = np.fromiter(chain.from_iterable(map(methodcaller("values"), records)), object, len(codes))[order]
    places = np.repeat(np.arange(len(records)), sizes)[order]
    spans = pairwise([0, *np.bincount(codes).cumsum().tolist()])
    return [(member, values[a:b].tolist(), places[a:b]) for member, (a, b) in zip(numbering, spans, strict=True)]


def _members(nested: Any, depth: int) -> Record:
    """An object or list that lies `depth` deep, as an object."""
    if depth > limits.MAX_DEPTH:
        raise OverLimitError(limits.TOO_DEEP)
    if isinstance(nested, Mapping):
        return nested
    types = set(map(type, nested))
    if not types <= _SCALARS:
        _check_depth([nested], depth)
    numeric = bool not in types and all(issubclass(kind, _NUMBERS) for kind in types)
    indexed = enumerate(nested) if numeric and len(nested) <= limits.MAX_INDEXED_ITEMS else ()
    return {"length": len(nested), **dict(indexed)}


def _check_depth(level: list[Any], depth: int) -> None:
    """What lies inside a list is not scored, but it is copied into alerts."""
    for _ in range(depth, limits.MAX_DEPTH + 1):
        items = chain.from_iterable(nested.values() if isinstance(nested, dict) else nested for nested in level)
        level = [item for item in items if isinstance(item, (dict, list))]
        if not level:
            return
    raise OverLimitError(limits.TOO_DEEP)


def _most_fields(columns: Iterable[Column], size: int) -> int:
    every_row = np.arange(size)
    return int(np.bincount(np.concatenate([every_row if c.rows is None else c.rows for c in columns])).max())


def without(record: dict[str, Any], field: str) -> dict[str, Any]:
    """The record less the field with this dotted name."""
    return {
        member: without(value, field.removeprefix(f"{member}."))
        if isinstance(value, dict) and field.startswith(f"{member}.")
        else value
        for member, value in record.items()
        if member != field
    }
