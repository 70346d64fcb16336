"""One field of a batch, and the three ways to read it."""

from dataclasses import dataclass
from datetime import UTC, tzinfo

from stream_od.arrays import Floats, Ints
from stream_od.records.cells import Texts, cells
from stream_od.records.labels import labels
from stream_od.records.times import seconds
from stream_od.records.vectors import Values


@dataclass(frozen=True, slots=True)
class Column:
    """One field's values, at the ascending `rows` of the batch that have it. None stands for every row.

    No reading of a value depends on the values beside it.
    """

    values: Values
    rows: Ints | None = None
    time_format: str | None = None
    """A `strptime` pattern, for times that cannot be read without one."""

    def cells(self, texts: Texts) -> Floats:
        """The values as cells, in a new array. Adds the texts among them to `texts`."""
        return cells(self.values, texts)

    def labels(self) -> tuple[Ints, list[str]]:
        """The values as keys: an index for each into the distinct spellings, or -1 for a gap."""
        return labels(self.values)

    def seconds(self, zone: tzinfo = UTC) -> Floats:
        """The values as seconds since the epoch, or NaN where a value is not a time. Naive times are in `zone`."""
        return seconds(self.values, zone, self.time_format)
