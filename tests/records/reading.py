"""Batches as plain data, for comparing."""

import math

import numpy as np
from hypothesis import settings

from stream_od.records.cells import GAP_BITS, bits_of

quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def shown(cell, texts):
    """A number, a text, or None for a gap."""
    if not math.isnan(cell):
        return cell
    return None if bits_of(cell) == GAP_BITS else texts[bits_of(cell)]


def rows_of(batch):
    """Each record as the engine sees it, without its gaps."""
    rows, texts = [{} for _ in range(len(batch))], {}
    for name, column in batch.columns.items():
        places = np.arange(len(batch)) if column.rows is None else column.rows
        assert (np.diff(places) > 0).all()
        for row, cell in zip(places, column.cells(texts).tolist(), strict=True):
            if (value := shown(cell, texts)) is not None:
                rows[row][name] = value
    return rows
