"""Every record's score, as CSV."""

from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from stream_od.arrays import Bools, Floats, Ints

_COLUMNS = ("offset", "score", "flagged", "partition")


class ScoresFile:
    def __init__(self, file: IO[bytes], with_partition: bool = False) -> None:
        self._file, self._columns = file, _COLUMNS if with_partition else _COLUMNS[:-1]
        file.write(",".join(self._columns).encode() + b"\n")

    def write(self, offsets: Ints, scores: Floats, flagged: Bools, partition: int | None = None) -> None:
        """Arrow spells a score with as many digits as it takes to read it back exactly."""
        table = pa.table([offsets, scores, flagged, np.full(len(offsets), partition or 0)], names=_COLUMNS)
        pyarrow.csv.write_csv(table.select(self._columns), self._file, pyarrow.csv.WriteOptions(include_header=False))
        self._file.flush()
