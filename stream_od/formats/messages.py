"""Messages, or lines of a file, into a batch. Each is decoded alone, so a bad one cannot harm its neighbours."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import msgspec
import numpy as np

from stream_od.arrays import Floats, Ints
from stream_od.formats.json_alike import columns_like
from stream_od.records import limits
from stream_od.records.batch import Batch, Column, flatten
from stream_od.records.limits import OverLimitError
from stream_od.records.values import plain
from stream_od.records.vectors import FEW

Reading = dict[str, Any] | str | None
"""A record, the reason why a message is none, or None for a tombstone."""

FRAME_BYTES = 5
NEEDS_REGISTRY = "it seems framed for a Schema Registry: set registry.url"

_decode_object = msgspec.json.Decoder(dict).decode
_DECODE_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)
_JSON_NAMES = {list: "list", str: "string", bool: "boolean", int: "number", float: "number"}


@dataclass(frozen=True)
class Rejection:
    offset: int
    reason: str
    """Never quotes the message, which may hold masked values."""
    raw: bytes


@dataclass(frozen=True)
class Decoded:
    batch: Batch
    rejected: list[Rejection]
    tombstones: int = 0


def decode_messages(
    values: Sequence[bytes | None],
    offsets: Sequence[int] | Ints,
    keys: Sequence[object] | None = None,
    times: Sequence[float] | Floats | None = None,
    read_all: Callable[[Sequence[bytes | None]], list[Reading]] | None = None,
) -> Decoded:
    """Decode JSON objects, or what `read_all` reads. None is a tombstone. `times` are in seconds, NaN where unknown."""
    placed = Batch(
        np.asarray(offsets, dtype=np.int64),
        {},
        lambda row: _record_in(values[row]),
        None if keys is None else Column(list(keys)),
        None if times is None else np.asarray(times, dtype=np.float64),
    )
    if read_all is None and (columns := _columns_if_alike(values)):
        return Decoded(replace(placed, columns=columns), [])
    readings = (read_all or _read_all)(values)
    try:
        batch = _gather(readings, placed)
    except OverLimitError:
        readings = list(map(within_limits, readings))
        batch = _gather(readings, placed)
    if len(batch) == len(values):
        return Decoded(batch, [])
    rejected = [
        Rejection(int(offset), reading, raw or b"")
        for offset, reading, raw in zip(offsets, readings, values, strict=True)
        if isinstance(reading, str)
    ]
    return Decoded(batch, rejected, readings.count(None))


def _columns_if_alike(values: Sequence[Any]) -> dict[str, Column] | None:
    if len(values) >= FEW and _are_small(values) and isinstance(first := read_json(values[0]), dict):
        return columns_like(first, values)
    return None


def _record_in(raw: bytes | None) -> dict[str, Any]:
    """Few records are ever shown, so those are decoded again. Only a stack that is nearly full can fail that."""
    reading = read_json(raw)
    return dict(plain(reading)) if isinstance(reading, dict) else {}


def _gather(readings: list[Any], placed: Batch) -> Batch:
    """The readings that are records, with their offsets, keys and times from `placed`."""
    is_record = [type(reading) is dict for reading in readings]
    kept = np.frombuffer(bytes(is_record), dtype=np.bool_)
    return Batch.from_records(
        list(compress(readings, is_record)),
        placed.offsets[kept],
        None if placed.keys is None else Column(list(compress(placed.keys.values, is_record))),
        None if placed.times is None else placed.times[kept],
    )


def _are_small(values: Sequence[Any]) -> bool:
    try:
        return max(map(len, values), default=0) < limits.CHECK_AT_ONCE_BYTES
    except TypeError:  # A tombstone.
        return False


def _read_all(values: Sequence[Any]) -> list[Reading]:
    if _are_small(values):
        with suppress(*_DECODE_ERRORS):
            return list(map(_decode_object, values))
    return list(map(read_json, values))


def read_json(raw: bytes | None) -> Reading:
    if raw is None:
        return None
    if len(raw) > limits.MAX_MESSAGE_BYTES:
        return limits.TOO_LARGE
    try:
        reading: Reading = _decode_object(raw)
    except _DECODE_ERRORS:
        reading = NEEDS_REGISTRY if is_framed(raw) else _read_leniently(raw)
    return reading if len(raw) < limits.CHECK_AT_ONCE_BYTES else within_limits(reading)


def is_framed(raw: bytes) -> bool:
    """Whether it starts with a zero byte and a schema id. An id is a signed 32-bit number, and never negative."""
    return len(raw) >= FRAME_BYTES and raw[0] == 0 and raw[1] < 0x80


def _read_leniently(raw: bytes) -> Reading:
    """Python and others write NaN and Infinity into JSON. Those are gaps in a record, not its end."""
    try:
        value = json.loads(raw.decode("utf-8-sig"))
        if isinstance(value, dict):
            return dict(plain(value))
    except UnicodeDecodeError:
        return "not UTF-8 text"
    except json.JSONDecodeError as error:
        return f"not valid JSON at character {error.pos + 1}" if raw.strip() else "empty"
    except ValueError:
        return "a number too long to read"
    except RecursionError:
        return limits.TOO_DEEP
    return f"a JSON {_JSON_NAMES.get(type(value), 'null')}, not an object"


def within_limits(reading: Reading) -> Reading:
    try:
        if isinstance(reading, dict):
            flatten(reading)
    except OverLimitError as error:
        return str(error)
    return reading
