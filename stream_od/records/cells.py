"""A cell is one value as a float64, so that a whole batch is one matrix.

A number is itself and a gap is a plain NaN. A text is a NaN that carries the text's hash in its payload.
"""

import math
import struct
from collections.abc import Iterable

import numpy as np
import xxhash

from stream_od.arrays import Floats

GAP_BITS = 0x7FF8_0000_0000_0000
PAYLOAD_MASK = (1 << 51) - 1

Texts = dict[int, str]
"""The text behind each text cell, by the cell's bits as an int64."""


def bits_of(cell: float) -> int:
    return int(struct.unpack("q", struct.pack("d", cell))[0])


def text_cell(text: str, texts: Texts) -> float:
    bits = GAP_BITS | xxhash.xxh3_64_intdigest(text.encode(errors="replace")) & PAYLOAD_MASK | 1
    texts[bits] = text
    return float(struct.unpack("d", struct.pack("q", bits))[0])


def cell(value: object, texts: Texts) -> float:
    if value is None or value == "":
        return math.nan
    if isinstance(value, bool):
        return text_cell(str(value).lower(), texts)
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return text_cell(str(value), texts)
    return number + 0.0 if math.isfinite(number) else math.nan


def cells(values: Iterable[object], texts: Texts) -> Floats:
    return np.array([cell(value, texts) for value in values], dtype=np.float64)
