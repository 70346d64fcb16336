"""Where the rows of CSV text begin and end. One stray quote must cost one line, not the rest of the file."""

import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from stream_od.records import limits


@dataclass(frozen=True)
class BadLine:
    raw: bytes
    reason: str


class RowSplitter:
    def __init__(self, separator: str) -> None:
        self.separator = separator.encode()
        edge = re.escape(self.separator) + rb"\n"
        padding = b"" if separator == " " else b" *+"
        # A quote opens a cell only at its start. A cell of several lines must also end where its quote does.
        opening = rb'(?<![^%b])%b"' % (edge, padding)
        quoted = opening + rb'(?:(?:[^"\n]++|"")*+"|(?:[^"]++|"")*+"(?=[%b]))' % edge
        row_start = rb'(?:[^"\n ]++|%b|(?!%b)[" ])*+' % (quoted, opening)
        self._quoted = re.compile(quoted)
        self._row = re.compile(row_start + rb"\n")
        self._rows = re.compile(rb"(?:%b\n)*+" % row_start)
        self._unfinished = re.compile(row_start + opening + rb'(?:[^"]++|"")*+')

    def whole_rows(self, blocks: Iterable[bytes]) -> Iterator[bytes | BadLine]:
        """Runs of whole lines as runs of whole rows."""
        text = b""
        for block in chain(blocks, [None]):
            can_wait = block is not None and block.endswith(b"\n")
            if block and can_wait:
                text += block
            text = yield from self._split(text, can_wait)
            if block and not can_wait:
                yield BadLine(block, limits.TOO_LARGE)

    def _split(self, text: bytes, can_wait: bool) -> Generator[bytes | BadLine, None, bytes]:
        """Returns the start of a row that the next block may finish."""
        at = 0
        while at < len(text):
            rows = self._rows.match(text, at) if b'"' in text else None
            end = rows.end() if rows else len(text)
            if end > at:
                yield self._unpadded(text[at:end])
                at = end
            elif can_wait and len(text) - at <= limits.MAX_MESSAGE_BYTES and self._unfinished.fullmatch(text, at):
                break
            else:
                end = text.index(b"\n", at)
                yield BadLine(text[at:end], "a quote that is never closed")
                at = end + 1
        return text[at:]

    def _unpadded(self, rows: bytes) -> bytes:
        """People type a space before a quoted cell, after which Arrow would take the quotes as text."""
        may_be_padded = b'"' in rows and b' "' in rows
        return self._quoted.sub(lambda cell: cell[0].lstrip(b" "), rows) if may_be_padded else rows

    def each_row(self, rows: bytes) -> list[bytes]:
        return [row[:-1] for row in self._row.findall(rows)]

    def width(self, row: bytes) -> int:
        return self._quoted.sub(b"", row + b"\n").count(self.separator) + 1
