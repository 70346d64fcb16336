"""A CSV file's separator and header, found from its first lines."""

import csv
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from stream_od.formats.csv_numbers import looks_like_number
from stream_od.formats.hints import Hints, UnreadableFileError
from stream_od.records import limits
from stream_od.records.values import GAP_WORDS, PADDING

_SEPARATORS = "\t;|,"
"""A tie goes to the earlier, since commas are also common inside cells."""
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    header_line: int
    """The line on which the header ends, or 0 if there is none."""


class _Row(NamedTuple):
    cells: list[str]
    line: int

    @property
    def reach(self) -> int:
        """The number of cells up to the last that holds something."""
        return max((place for place, cell in enumerate(self.cells, 1) if cell), default=0)

    @property
    def could_be_names(self) -> bool:
        numbers = list(filter(looks_like_number, self.cells))
        positions = [str(place) for place in range(len(numbers))]  # What pandas names the columns of an array.
        return not numbers or (numbers == positions and (len(numbers) > 1 or len(self.cells) == 1))


def find_layout(head: str, hints: Hints) -> Layout:
    lines = [f"{line}\n" for line in head.split("\n")]
    if hints.header_line:
        lines[: hints.header_line - 1] = [""] * min(hints.header_line - 1, len(lines))
    separator = hints.separator or _find_separator(lines)
    rows = _rows(lines, separator)
    filled = [row for row in rows if row.reach]
    if not filled:
        raise UnreadableFileError("no header found" if hints.header_line else "there is no row that can be read")
    if hints.header_line == 0:
        return Layout(separator, _names([""] * _commonest(len(row.cells) for row in filled)), 0)
    header = filled[0] if hints.header_line else _find_header(rows)
    return Layout(separator, _names(header.cells), header.line)


def _rows(lines: list[str], separator: str) -> list[_Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows = []
    with suppress(csv.Error):  # A huge cell ends the sample early.
        for cells in islice(filter(None, reader), _SAMPLE_ROWS):
            rows.append(_Row([cell.strip(PADDING) for cell in cells], reader.line_num))
    return rows


def _find_separator(lines: list[str]) -> str:
    def agreement(separator: str) -> int:
        widths = [len(row.cells) for row in _rows(lines, separator) if row.reach]
        return widths.count(width) if (width := _commonest(widths)) > 1 else 0

    best = max(_SEPARATORS, key=agreement)
    if agreement(best):
        return best
    words = {len(row.cells) for row in _rows(lines, " ")}
    return " " if len(words) == 1 and words != {1} else ","


def _find_header(rows: list[_Row]) -> _Row:
    """The first row that is as wide as the data. The narrower rows above it are titles."""
    usual_reach = _commonest(row.reach for row in rows if row.reach)
    wide = [row for row in rows if row.reach >= usual_reach]
    header = _header_below_notes(wide) or wide[0]
    if not header.could_be_names:
        raise UnreadableFileError(
            f"line {header.line} holds numbers where the header should be: give the header's line with --header-line "
            "(0 if there is none), or the right --separator"
        )
    return header


def _header_below_notes(wide: list[_Row]) -> _Row | None:
    """Notes may be as wide as a narrow table. Then the header is the row of names between a break and the numbers."""
    for above, row, below in islice(zip(wide, wide[1:], wide[2:], strict=False), 10):
        starts_table = above.line + 1 < row.line == below.line - 1 and not below.could_be_names
        has_gaps = not GAP_WORDS.isdisjoint(cell.lower() for cell in row.cells if cell)
        if starts_table and row.could_be_names and not has_gaps and row.cells != wide[0].cells:
            return row
    return None


def _commonest(counts: Iterable[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count), default=0)


def _names(cells: list[str]) -> list[str]:
    """A column with no name, or with that of an earlier one, is named by its position."""
    if len(cells) > limits.MAX_FIELDS:
        raise UnreadableFileError(f"the header has {limits.TOO_WIDE}")
    if max(map(len, cells)) > limits.MAX_NAME_LENGTH:
        raise UnreadableFileError(f"the header has {limits.NAME_TOO_LONG}")
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = cell or f"column_{position}"
        while name in names:
            name += f"_{position}"
        names[name] = None
    return list(names)
