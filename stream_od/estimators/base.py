"""The verbs that every detector shares."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from river.base import AnomalyDetector

from stream_od.alert import Reason
from stream_od.arrays import Floats
from stream_od.methods.tasks import LEARN, SCORE
from stream_od.records.batch import Batch, Column

Record = dict[Any, Any]
Table = Any
"""A 2-D array, whose columns are the fields "0", "1" and so on, or any data frame."""

CELLS_AT_ONCE, LEAST_ROWS_AT_ONCE = 1 << 18, 2048
"""A table is worked through in pieces, which fit in the processor's cache and take no memory to speak of."""


class OnlineDetector(AnomalyDetector):
    """Records may be nested, have gaps, and gain fields. How they are cut into batches never changes a score."""

    def score_one(self, x: Record) -> float:
        return self._run_record(x, SCORE)

    def learn_one(self, x: Record) -> None:
        self._run_record(x, LEARN)

    @abstractmethod
    def explain_one(self, x: Record) -> list[Reason]:
        """The fields behind a record's score, strongest first."""

    def score_many(self, X: Table) -> Floats:
        """Score each row against the model as it is."""
        return self._run_table(X, SCORE)

    def learn_many(self, X: Table) -> None:
        self._run_table(X, LEARN)

    def score_learn_many(self, X: Table) -> Floats:
        """Score each row, then learn it."""
        return self._run_table(X, LEARN)

    def _run_table(self, table: Table, task: int) -> Floats:
        batch = self._checked(Batch.from_table(table), task)
        return np.concatenate([self._run_batch(piece, task) for piece in _pieces(batch)])

    def _checked(self, batch: Batch, task: int) -> Batch:
        known = self._field_names()
        if task == SCORE and known and batch.columns and batch.columns.keys().isdisjoint(known):
            raise ValueError(f"the table has none of the fields that were learned, such as {known[0]!r}")
        return batch

    @abstractmethod
    def _field_names(self) -> list[str]: ...

    def _run_record(self, x: Record, task: int) -> float:
        return float(self._run_batch(batch_of(x), task)[0])

    @abstractmethod
    def _run_batch(self, batch: Batch, task: int) -> Floats: ...


def batch_of(x: Record) -> Batch:
    return Batch.from_records([x], np.zeros(1, np.int64))


def _pieces(batch: Batch) -> Iterator[Batch]:
    rows = max(CELLS_AT_ONCE // max(len(batch.columns), 1), LEAST_ROWS_AT_ONCE)
    for start in range(0, max(len(batch), 1), rows):
        columns = {name: _piece(column, start, start + rows) for name, column in batch.columns.items()}
        yield Batch(batch.offsets[start : start + rows], columns, partial(_record_at, batch, start))


def _record_at(batch: Batch, start: int, row: int) -> Record:
    return batch.record(start + row)


def _piece(column: Column, start: int, stop: int) -> Column:
    if column.rows is None:
        return Column(column.values[start:stop])
    held = slice(*np.searchsorted(column.rows, [start, stop]).tolist())
    return Column(column.values[held], column.rows[held] - start)
