"""What one value means, whichever format or library it came from."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import xxhash

from stream_od.records.limits import MAX_TEXT_LENGTH

PADDING = " \t\r\n\xa0"
NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
"""Stricter than `float`, which also takes `1_000` and other scripts' digits. Arrow reads the same pattern."""
TRUTH_WORDS = frozenset({"true", "false"})
GAP_WORDS = frozenset(
    {"", "-", "?", "na", "n/a", "<na>", "nat", "null", "none", "nil", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
    | {sign + word for sign in ("", "+", "-") for word in ("nan", "inf", "infinity")}
)

is_number = re.compile(NUMBER).fullmatch


def plain(value: object) -> Any:
    """A copy of the value in the types that JSON can hold."""
    match value:
        case None | bool():
            return value
        case str():
            return str.__str__(value) if value.isascii() else value.encode(errors="replace").decode()
        case int():
            return int(value)
        case float():
            return float(value) if math.isfinite(value) else None
        case bytes():
            return _text_of_bytes(value)
        case Mapping():
            return {plain(str(name)): plain(item) for name, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case _:
            return _plain_rarity(value)


def spelling(value: object) -> str:
    """The value as text without padding, which is empty for a null."""
    value = plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip(PADDING)


def _plain_rarity(value: object) -> Any:
    match value:
        case np.datetime64() | np.timedelta64():
            return plain(value.astype(f"{value.dtype.char}8[us]").item())
        case np.floating():
            return plain(float(value))
        case np.generic() | np.ndarray():
            return plain(value.tolist())
        case Decimal():
            if not (value.is_finite() and math.isfinite(value)):
                return None
            return int(value) if value == int(value) else float(value)
        case _ if str(value) in ("<NA>", "NaT"):  # pandas' gaps, known without importing it
            return None
        case datetime():
            utc = value.astimezone(UTC) if value.tzinfo else value
            return datetime.isoformat(utc).replace("+00:00", "Z")
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case _:
            return str(value)


def _text_of_bytes(raw: bytes) -> str:
    """Binary values, such as a serialised integer key, are spelled in hex."""
    text = raw.decode(errors="surrogateescape")
    return text if text.isprintable() else f"0x{raw.hex()}"


def bounded(text: str) -> str:
    """The text, or its start and a hash of the whole, so that long texts stay distinct at a bounded cost."""
    if len(text) <= MAX_TEXT_LENGTH:
        return text
    ending = "…" + xxhash.xxh3_64_hexdigest(text.encode(errors="replace"))
    return text[: MAX_TEXT_LENGTH - len(ending)] + ending
