"""A run of records from one partition or file, by column."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stream_od.arrays import Floats, Ints
from stream_od.records.column import Column
from stream_od.records.nesting import Record, flatten, transpose, without
from stream_od.records.tables import arrays_of, columns_of, value_at
from stream_od.records.values import plain, spelling
from stream_od.records.vectors import Values, simplified

__all__ = ["UNSPLIT", "Batch", "Column", "flatten"]

UNSPLIT = -1
"""The index of a record that is a whole message."""


@dataclass(frozen=True)
class Batch:
    """Formats differ in the order of columns, and in whether a gap is a null or left out. Neither has a meaning."""

    offsets: Ints
    columns: dict[str, Column]
    """By dotted field name."""
    record: Callable[[int], dict[str, Any]]
    """A copy of the record in a row, nested as it came, in types that JSON can hold."""
    keys: Column | None = None
    """Message keys, which count unless the settings name a key field."""
    times: Floats | None = None
    """Message timestamps in seconds, which count unless the settings name a time field."""
    indexes: Ints | None = None
    """Where messages were split: each record's place in its own. The records of one message share its offset."""

    def __len__(self) -> int:
        return len(self.offsets)

    @classmethod
    def from_records(
        cls, records: Sequence[Record], offsets: Ints, keys: Column | None = None, times: Floats | None = None
    ) -> Self:
        """Raises `OverLimitError` if any record is beyond a limit."""
        return cls(offsets, transpose(records), lambda row: plain(records[row]), keys, times)

    @classmethod
    def from_table(cls, table: Any, offsets: Ints | None = None) -> Self:
        """From an Arrow table, a data frame, a list of dicts, or a 2-D array, whose columns are "0", "1" and so on."""
        offsets = np.arange(len(table)) if offsets is None else offsets
        if isinstance(table, np.ma.MaskedArray):
            table = np.ma.filled(table if table.dtype.kind == "f" else table.astype(object), np.nan)
        if isinstance(table, Sequence) and table and all(isinstance(row, Mapping) for row in table):
            return cls.from_records(table, offsets)
        if isinstance(table, np.ndarray | Sequence):
            return cls._from_matrix(np.asarray(table, dtype=getattr(table, "dtype", object)), offsets)
        return cls.from_arrays(arrays_of(table), offsets)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Values], offsets: Ints) -> Self:
        return cls(offsets, columns_of(arrays), lambda row: {name: value_at(arrays[name], row) for name in arrays})

    @classmethod
    def _from_matrix(cls, matrix: np.ndarray[Any, Any], offsets: Ints) -> Self:
        if matrix.ndim != 2:
            raise ValueError(f"expected a data frame or a 2-D array of records, not the shape {matrix.shape}")
        columns = {str(place): Column(values) for place, values in enumerate(matrix.T)}
        return cls(offsets, columns, lambda row: plain(dict(enumerate(matrix[row]))))

    def index(self, row: int) -> int | None:
        return None if self.indexes is None or self.indexes[row] == UNSPLIT else int(self.indexes[row])

    def spellings(self, field: str) -> list[str]:
        """One field as text in every row. It is empty where the field is null or absent."""
        by_row = np.full(len(self), "", dtype=object)
        if column := self.columns.get(field):
            values = simplified(column.values)
            values = values if isinstance(values, list) else values.to_pylist()
            by_row[... if column.rows is None else column.rows] = list(map(spelling, values))
        return list(by_row)

    def labels(self, field: str | None) -> NDArray[np.object_]:
        """One field as a key in every row, or the message keys for None. It is empty where there is none."""
        codes, spellings = self.coded_labels(field)
        return np.array([*spellings, ""], dtype=object)[codes]

    def coded_labels(self, field: str | None) -> tuple[Ints, list[str]]:
        """`labels` as an index for each row into the distinct ones, or -1 where there is none."""
        codes, spellings = np.full(len(self), -1), list[str]()
        if column := self.keys if field is None else self.columns.get(field):
            codes[... if column.rows is None else column.rows], spellings = column.labels()
        return codes, spellings

    def without(self, field: str) -> Self:
        """The batch with no trace of one field."""
        columns = {name: column for name, column in self.columns.items() if name != field}
        return replace(self, columns=columns, record=lambda row: without(self.record(row), field))
