"""One field over several batches, with a value for each of their records."""

from collections.abc import Callable, Iterable

import numpy as np

from stream_od.arrays import Floats, Ints
from stream_od.records.batch import Batch, Column


def codes_of(batches: Iterable[Batch], name: str | None) -> Ints:
    """The labels numbered from 0 as they first come. To have none counts as one more."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for batch in batches for label in batch.labels(name)])


def joined_codes(codes: Ints, *others: Ints) -> Ints:
    for more in others:
        codes = np.unique(codes * (more.max() + 1) + more, return_inverse=True)[1]
    return codes


def numbers_of(
    batches: Iterable[Batch], name: str, read: Callable[[Column], Floats] = lambda column: column.cells({})
) -> Floats:
    """NaN where a record has none."""
    parts = []
    for batch in batches:
        parts.append(part := np.full(len(batch), np.nan))
        if column := batch.columns.get(name):
            part[... if column.rows is None else column.rows] = read(column)
    return np.concatenate(parts)
