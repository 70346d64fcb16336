"""Every record's score, as CSV."""

from typing import IO

import pyarrow as pa
import pyarrow.csv

from stream_od.arrays import Bools, Floats, Ints

_COLUMNS = ("offset", "score", "flagged")


class ScoresFile:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        file.write(",".join(_COLUMNS).encode() + b"\n")

    def write(self, offsets: Ints, scores: Floats, flagged: Bools) -> None:
        """Arrow spells a score with as many digits as it takes to read it back exactly."""
        table = pa.table([offsets, scores, flagged], names=_COLUMNS)
        pyarrow.csv.write_csv(table, self._file, pyarrow.csv.WriteOptions(include_header=False))
        self._file.flush()
