"""A cell is one value as a float64, so that a whole batch is one matrix.

A number is itself and a gap is a plain NaN. A text is a NaN that carries the text's hash in its payload.
`cell` is the definition. `cells` gives the same bits for a run of values, faster.
"""

import math
import struct
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from stream_od.arrays import Floats
from stream_od.records.limits import MAX_TEXT_LENGTH
from stream_od.records.values import GAP_WORDS, NUMBER, PADDING, TRUTH_WORDS, bounded, is_number, plain
from stream_od.records.vectors import (
    FEW,
    Values,
    as_floats,
    as_mask,
    as_strings,
    cast_or_none,
    distinct,
    is_numeric,
    simplified,
)

GAP_BITS = 0x7FF8_0000_0000_0000
PAYLOAD_MASK = (1 << 51) - 1

Texts = dict[int, str]
"""The text behind each text cell, by the cell's bits as an int64."""

_FLOAT, _INT = struct.Struct("d"), struct.Struct("q")


def bits_of(cell: float) -> int:
    bits: int = _INT.unpack(_FLOAT.pack(cell))[0]
    return bits


def text_cell(text: str, texts: Texts) -> float:
    bits = _boxed(xxh3_64_intdigest(text.encode(errors="replace")))
    texts[bits] = text
    boxed: float = _FLOAT.unpack(_INT.pack(bits))[0]
    return boxed


def cell(value: object, texts: Texts) -> float:
    """The value as a cell. If it is a text, adds it to `texts`."""
    if type(value) is float:
        return value + 0.0 if math.isfinite(value) else math.nan  # Adding zero turns -0.0 into 0.0.
    if type(value) is str:
        return _string_cell(value, texts)
    if type(value) is int:
        try:
            return float(value)
        except OverflowError:
            return math.nan
    value = plain(value)
    if value is None:
        return math.nan
    return cell(value if type(value) in (float, int) else str(value), texts)


def few_cells(values: Iterable[object], texts: Texts) -> list[float]:
    """Most floats are their own cell, which saves a call."""
    return [x if isinstance(x, float) and x and math.isfinite(x) else cell(x, texts) for x in values]


def cells(values: Values, texts: Texts) -> Floats:
    if isinstance(values, list) and len(values) < FEW:
        return _one_by_one(values, texts)
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        return _number_cells(values)
    values = simplified(values)
    if isinstance(values, list):
        return _one_by_one(values, texts)
    return _number_cells(as_floats(values)) if is_numeric(values) else _string_cells(as_strings(values), texts)


def _boxed(hashes: Any) -> Any:
    """The bits of a text cell, for one hash or an array of them. The lowest bit tells it from a gap."""
    return GAP_BITS | hashes & PAYLOAD_MASK | 1


def _string_cell(string: str, texts: Texts) -> float:
    text = string.strip(PADDING)
    if is_number(text):
        return cell(float(text), texts)
    word = text.lower()
    if word in GAP_WORDS:
        return math.nan
    return text_cell(word if word in TRUTH_WORDS else bounded(text), texts)


def _one_by_one(values: list[Any], texts: Texts) -> Floats:
    return np.array(few_cells(values, texts), dtype=np.float64)


def _number_cells(numbers: NDArray[Any]) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):
        found = numbers.astype(np.float64)
        found += 0.0
    found[~np.isfinite(found)] = np.nan
    return found


def _string_cells(strings: pa.Array, texts: Texts) -> Floats:
    numbers = cast_or_none(strings, pa.float64())
    if numbers is not None and np.isfinite(found := as_floats(numbers)).sum() + strings.null_count == len(strings):
        return _number_cells(found)
    codes, words = distinct(strings)
    found = _one_by_one(words.to_pylist(), texts) if len(words) < 4 * FEW else _many_string_cells(words, texts)
    return np.append(found, np.nan)[codes]


def _many_string_cells(strings: pa.Array, texts: Texts) -> Floats:
    """Numbers and ordinary texts in bulk. Whatever needs a closer look is left to `cell`."""
    strings = pc.utf8_trim(strings, PADDING)
    numeric = as_mask(pc.match_substring_regex(strings, f"^{NUMBER}$"))
    special = as_mask(pc.is_in(pc.ascii_lower(strings), pa.array(GAP_WORDS | TRUTH_WORDS)))
    special |= ~numeric & (pc.binary_length(strings).to_numpy() > MAX_TEXT_LENGTH)
    ordinary = ~(numeric | special)
    found = np.empty(len(strings))
    found[numeric] = _number_cells(as_floats(strings.filter(numeric)))
    found[special] = _one_by_one(strings.filter(special).to_pylist(), texts)
    found[ordinary] = _text_cells(strings.filter(ordinary).to_pylist(), texts)
    return found


def _text_cells(words: list[str], texts: Texts) -> Floats:
    bits = _boxed(np.fromiter(map(xxh3_64_intdigest, map(str.encode, words)), np.uint64, len(words)))
    texts.update(zip(bits.tolist(), words, strict=True))
    return np.asarray(bits.view(np.float64))
