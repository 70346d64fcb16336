"""CSV files. Every cell is read as a string: types are the engine's to find, as for any other format."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from stream_od.formats.csv_layout import Layout, find_layout
from stream_od.formats.csv_numbers import NumberReader, looks_like_number
from stream_od.formats.csv_rows import BadLine, RowSplitter
from stream_od.formats.hints import Hints
from stream_od.formats.messages import Decoded, Rejection
from stream_od.formats.text import line_blocks, not_text, peek
from stream_od.records.batch import Batch
from stream_od.records.values import PADDING, plain

_HEAD_LINES = 30
"""How many lines of a pipe to wait for, before the layout is chosen."""
_MOST_HELD_BYTES = 64 << 20

_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(?P<fraction>(?:\.[0-9]+)?(?:[eE][+-][0-9]+)?)")


def read_csv(chunks: Iterator[bytes], hints: Hints, notes: list[str]) -> Iterator[Decoded]:
    """Adds to `notes` what a user should know of how the file was taken."""
    head, blocks = peek(line_blocks(chunks), lambda head: head.count(b"\n") >= _HEAD_LINES + (hints.header_line or 0))
    try:
        layout = find_layout(head.decode(errors="surrogateescape"), hints)
        if layout.header_line > 1:
            notes.append(f"The header was taken from line {layout.header_line}. If that is wrong, give --header-line.")
        reader = _RowReader(layout, hints)
        separator = layout.separator.encode()
        blocks = _without_totals(_without_empty_end(_below_header(blocks, layout), separator), separator, notes)
        yield from map(reader.read, reader.splitter.whole_rows(blocks))
    except UnicodeError:
        raise not_text(hints.encoding) from None
    if reader.short_rows:
        notes.append(f"Rows with fewer cells than the header: {reader.short_rows:,}. Their last fields are gaps.")


def _below_header(blocks: Iterable[bytes], layout: Layout) -> Iterator[bytes]:
    """Also drops the header where it comes again, as in joined files, unless it could as well be a record."""
    is_unmistakable = len(layout.names) > 1 and not any(map(looks_like_number, layout.names))
    lines_left, header = layout.header_line, b""
    for block in blocks:
        if lines_left:
            *above, block = block.split(b"\n", lines_left)
            lines_left -= len(above)
            header = above[-1] if above and is_unmistakable else b""
        yield (b"\n" + block).replace(b"\n" + header + b"\n", b"\n")[1:] if header else block


def _without_empty_end(blocks: Iterable[bytes], separator: bytes) -> Iterator[bytes]:
    """A row of empty cells is a record of gaps, but not among the empty rows that spreadsheets leave at the end."""
    held: list[bytes] = []
    for block in blocks:
        filled = len(block.rstrip(separator + b" \n"))
        if filled or sum(map(len, held)) > _MOST_HELD_BYTES:
            end = block.find(b"\n", filled) + 1 or len(block)
            yield from filter(None, [*held, block[:end]])
            held, block = [], block[end:]
        held.append(block)


def _without_totals(blocks: Iterable[bytes], separator: bytes, notes: list[str]) -> Iterator[bytes]:
    """A spreadsheet's last row may sum up the others. Where an earlier row starts alike, it is a record."""
    totals = re.compile(rb'(?im)^%b*("?)(?:grand )?(?:totals?|sum):?\1%b' % ((re.escape(separator),) * 2))
    held, was_seen = b"", False
    for block in blocks:
        if held:
            yield held
        last = block.rfind(b"\n", 0, -1) + 1
        is_alike = bool(totals.match(block, last)) and block.count(b'"', last) % 2 == 0
        held = block[last:] if is_alike and not (was_seen or totals.search(block, 0, last)) else b""
        was_seen |= is_alike
        yield from filter(None, [block.removesuffix(held)])
    if held:
        notes.append("The last row holds totals, and was left out.")


class _RowReader:
    def __init__(self, layout: Layout, hints: Hints) -> None:
        self.splitter = RowSplitter(layout.separator)
        self.short_rows = 0
        self._layout = layout
        self._verbatim = hints.verbatim
        self._numbers = NumberReader(layout.separator, hints.decimal)
        self._offset = 0

    def read(self, rows: bytes | BadLine) -> Decoded:
        if isinstance(rows, BadLine):
            return self._read_each([rows])
        try:
            table = self._parse(rows)
        except pa.ArrowInvalid:
            rows.decode()  # Tells bad bytes from ragged rows.
            return self._read_each(
                [self._fitted(row) for row in self.splitter.each_row(rows) if not self._is_blank(row)]
            )
        return self._decoded(table, len(table), [])

    def _read_each(self, rows: list[bytes | BadLine]) -> Decoded:
        bad = [(self._offset + place, row) for place, row in enumerate(rows) if isinstance(row, BadLine)]
        table = self._parse(b"".join(row + b"\n" for row in rows if isinstance(row, bytes)))
        return self._decoded(table, len(rows), [Rejection(offset, row.reason, row.raw) for offset, row in bad])

    def _is_blank(self, row: bytes) -> bool:
        """Where spaces alone make a whole row, it counts here as it does for Arrow."""
        return not row or (not row.strip(b" ") and self.splitter.width(row) != len(self._layout.names))

    def _fitted(self, row: bytes) -> bytes | BadLine:
        """Some programs leave out empty cells at the end of a row, and some add them."""
        separator, width, wanted = self.splitter.separator, self.splitter.width(row), len(self._layout.names)
        if width == wanted:
            return row
        if wanted / 2 < width < wanted:
            self.short_rows += 1
            return row + separator * (wanted - width)
        if width > wanted and row.endswith(separator * (width - wanted)):
            return row[: wanted - width] or b'""'  # Arrow would skip an empty line.
        return BadLine(row, f"the header has {wanted} cells, and this row {width}")

    def _parse(self, rows: bytes) -> pa.Table:
        names = self._layout.names
        return pyarrow.csv.read_csv(
            pa.py_buffer(rows + b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(rows) + 2),
            pyarrow.csv.ParseOptions(delimiter=self._layout.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )

    def _decoded(self, table: pa.Table, size: int, rejected: list[Rejection]) -> Decoded:
        offsets = np.setdiff1d(self._offset + np.arange(size), [bad.offset for bad in rejected], assume_unique=True)
        self._offset += size
        columns = {name: table[name].combine_chunks() for name in self._layout.names}
        columns |= self._numbers.respell({name: columns[name] for name in columns if name not in self._verbatim})
        batch = Batch.from_table(pa.table(columns), offsets)

        def record(row: int) -> dict[str, Any]:
            filled = {name: text for name, text in batch.record(row).items() if text is not None}
            return {name: text if name in self._verbatim else _typed(text) for name, text in filled.items()}

        return Decoded(replace(batch, record=record), rejected)


def _typed(text: str) -> Any:
    """For the copy in an alert: a number, where JSON would spell it so."""
    number = _JSON_NUMBER.fullmatch(text.strip(PADDING))
    if number is None:
        return text
    return plain(float(number[0])) if number["fraction"] else int(number[0])
