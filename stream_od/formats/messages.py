"""Messages, or lines of a file, into a batch. Each is decoded alone, so a bad one cannot harm its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from stream_od.arrays import Floats, Ints
from stream_od.records.batch import Batch, Column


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
    keys: Sequence[bytes | None] | None = None,
    times: Sequence[float] | Floats | None = None,
) -> Decoded:
    """Decode JSON objects. A value of None is a tombstone. `times` are in seconds, NaN where unknown."""
    records, rows, rejected = [], [], []
    for row, raw in enumerate(values):
        if raw is not None:
            try:
                records.append(msgspec.json.decode(raw, type=dict))
                rows.append(row)
            except (ValueError, RecursionError, msgspec.DecodeError):
                rejected.append(Rejection(int(offsets[row]), "not a JSON object", raw))
    batch = Batch.from_records(
        records,
        np.asarray(offsets, dtype=np.int64)[rows],
        None
        if keys is None
        else Column([key and key.decode(errors="backslashreplace") for key in (keys[r] for r in rows)]),
        None if times is None else np.asarray(times, dtype=np.float64)[rows],
    )
    return Decoded(batch, rejected, len(values) - len(rows) - len(rejected))
