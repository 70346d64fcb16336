"""A run of records from one partition or file, by column."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stream_od.arrays import Floats, Ints
from stream_od.records.cells import Texts, cells


@dataclass(frozen=True)
class Column:
    """One field's values, at the ascending `rows` of the batch that have it. None stands for every row."""

    values: Any
    rows: Ints | None = None

    def cells(self, texts: Texts) -> Floats:
        """The values as cells. Adds the texts among them to `texts`."""
        return cells(self.values, texts)

    def labels(self) -> tuple[Ints, list[str]]:
        """The values as keys: an index for each into the distinct spellings, or -1 for a gap."""
        seen: dict[str, int] = {}
        codes = [-1 if value is None else seen.setdefault(str(value), len(seen)) for value in self.values]
        return np.array(codes, dtype=np.int64), list(seen)

    def seconds(self) -> Floats:
        """The values as seconds since the epoch, or NaN where a value is not a time."""
        return cells(self.values, {})


@dataclass(frozen=True)
class Batch:
    offsets: Ints
    columns: dict[str, Column]
    """By dotted field name."""
    record: Callable[[int], dict[str, Any]]
    """The record in a row, nested as it came, in types that JSON can hold."""
    keys: Column | None = None
    """Message keys, which count unless the settings name a key field."""
    times: Floats | None = None
    """Message timestamps in seconds, which count unless the settings name a time field."""

    def __len__(self) -> int:
        return len(self.offsets)

    @classmethod
    def from_records(
        cls, records: Sequence[dict[str, Any]], offsets: Ints, keys: Column | None = None, times: Floats | None = None
    ) -> Self:
        found: dict[str, tuple[list[object], list[int]]] = {}
        for row, record in enumerate(records):
            for name, value in flatten(record):
                values, rows = found.setdefault(name, ([], []))
                values.append(value)
                rows.append(row)
        columns = {name: Column(values, np.array(rows, dtype=np.int64)) for name, (values, rows) in found.items()}
        return cls(offsets, columns, records.__getitem__, keys, times)


def flatten(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
