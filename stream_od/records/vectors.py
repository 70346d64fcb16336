"""Runs of values as typed Arrow arrays, on which the common cases are worked out without a Python loop."""

from contextlib import suppress
from types import NoneType
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_od.arrays import Bools, Floats, Ints

Values: TypeAlias = Any
"""A list, a NumPy array or an Arrow array."""

FEW = 48
"""Below this many values, a Python loop is quicker than a call into Arrow."""

_ARROW_TYPES = {
    frozenset({float}): pa.float64(),
    frozenset({float, int}): pa.float64(),
    frozenset({int}): pa.int64(),
    frozenset({str}): pa.string(),
    frozenset({bytes}): pa.binary(),
    frozenset({bool}): pa.bool_(),
}


def packed(values: list[Any], types: set[type]) -> Values:
    """The list as an Arrow array if one holds it exactly, or else as it is. `types` are those of its values."""
    arrow_type = _ARROW_TYPES.get(frozenset(types - {NoneType}))
    if arrow_type is not None and len(values) >= FEW:
        with suppress(pa.ArrowInvalid, OverflowError, UnicodeEncodeError):
            return pa.array(values, arrow_type)
    return values


def simplified(values: Values) -> Values:
    """The values as an Arrow array of integers, floats, strings or timestamps, or failing that as a list."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and values.dtype.isnative:
        values = pa.array(values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values)
    elif not isinstance(values, pa.Array | pa.ChunkedArray):
        values = packed(list(values), set(map(type, values)))
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    return values if isinstance(values, list) else _simplified_array(values)


def _simplified_array(array: pa.Array) -> Values:
    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        return _simplified_array(array.dictionary_decode())
    if types.is_integer(kind) or types.is_string(kind):
        return array
    if types.is_floating(kind):
        return array.cast(pa.float64())
    if types.is_timestamp(kind):
        return array.cast(pa.timestamp("us", kind.tz), safe=False)
    if types.is_duration(kind):
        return pc.divide(array.cast(pa.duration("us"), safe=False).cast(pa.int64()).cast(pa.float64(), safe=False), 1e6)
    if types.is_time(kind):
        return array.cast(pa.time64("us"), safe=False).to_pylist()
    if types.is_binary(kind):
        strings = cast_or_none(array, pa.string())
        if strings is not None and pc.all(pc.ascii_is_printable(strings)).as_py():
            return strings
    spelled_alike = (types.is_boolean, types.is_date, types.is_decimal, types.is_large_string, types.is_string_view)
    if any(is_kind(kind) for is_kind in spelled_alike):
        return array.cast(pa.string())
    return array.to_pylist(maps_as_pydicts="lossy")


def is_numeric(array: pa.Array) -> bool:
    return bool(pa.types.is_integer(array.type) or pa.types.is_floating(array.type))


def as_floats(array: pa.Array) -> Floats:
    """Numbers, or strings that all spell numbers, with NaN for null."""
    return np.asarray(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def as_mask(array: pa.Array) -> Bools:
    return np.asarray(array.fill_null(False).to_numpy(zero_copy_only=False))


def as_strings(array: pa.Array) -> pa.Array:
    """Integers, strings or timestamps, as `plain` spells them."""
    if not pa.types.is_timestamp(array.type):
        return array.cast(pa.string())
    spelled = pc.replace_substring(array.cast(pa.timestamp("us")).cast(pa.string()), " ", "T")
    return pc.binary_join_element_wise(pc.replace_substring(spelled, ".000000", ""), "Z" if array.type.tz else "", "")


def cast_or_none(strings: pa.Array, target: pa.DataType) -> pa.Array | None:
    try:
        strings[:8].cast(target)  # Arrow words an error for every string that fails, so fail on a few.
        return strings.cast(target)
    except pa.ArrowInvalid:
        return None


def distinct(array: pa.Array) -> tuple[Ints, pa.Array]:
    """An index for each value into the distinct values, with -1 for null."""
    encoded = array.dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy().astype(np.int64), encoded.dictionary
