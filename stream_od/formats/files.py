"""A file or standard input as a stream of batches, whatever its format."""

import gzip
import io
import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Self, cast

from stream_od.errors import StreamOdError
from stream_od.formats.csv_file import read_csv
from stream_od.formats.hints import Format, Hints, UnreadableFileError
from stream_od.formats.json_document import split_document
from stream_od.formats.json_file import decode_runs, json_lines
from stream_od.formats.messages import Decoded
from stream_od.formats.otlp_file import protobuf_messages
from stream_od.formats.parquet_file import read_parquet
from stream_od.formats.source import Place
from stream_od.formats.text import CHUNK_BYTES, not_text, peek, utf8_chunks
from stream_od.records.limits import MAX_MESSAGE_BYTES

_GZIP, _PARQUET, _ZIP = b"\x1f\x8b", b"PAR1", b"PK\3\4"
_BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


class InputFile:
    """Iterate over it once, inside `with`. The path `-` is standard input."""

    def __init__(self, path: Path, hints: Hints) -> None:
        self._path, self._hints = path, hints
        self._cleanup = ExitStack()
        is_stdin = str(path) == "-"
        self._file = cast(
            io.BufferedReader, sys.stdin.buffer if is_stdin else self._cleanup.enter_context(path.open("rb"))
        )
        status = os.fstat(self._file.fileno())
        self._size = status.st_size
        self.name = "standard input" if is_stdin else str(path)
        self.is_pipe = not stat.S_ISREG(status.st_mode)
        self.format = hints.format
        self.place = Place()
        self.share_read = 0.0
        self.notes: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def __iter__(self) -> Iterator[Decoded]:
        try:
            yield from self._read()
        except StreamOdError as error:
            raise UnreadableFileError(f"{self.name}: {error}") from None
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise UnreadableFileError(f"{self.name}: not a sound gzip file ({error})") from None

    def _read(self) -> Iterator[Decoded]:
        stream = gzip.GzipFile(fileobj=self._file) if self._file.peek(2).startswith(_GZIP) else self._file
        magic = stream.peek(4)[:4]
        if magic == _ZIP:
            raise UnreadableFileError("a zip archive or a workbook: unpack it, or save the sheet as CSV")
        if self.format == "parquet" or (magic == _PARQUET and self.format is None):
            self.format = "parquet"
            return read_parquet(self._seekable(stream), self._hints.split, partial(setattr, self, "share_read"))
        if self.format == "otlp" and magic.startswith(b"\n"):  # one message, without its length
            return decode_runs([[stream.read(MAX_MESSAGE_BYTES + 1)]], self._hints)
        if self.format == "otlp" and magic.startswith(b"\0"):
            return decode_runs(protobuf_messages(self._chunks(stream)), self._hints)
        head, chunks = peek(
            utf8_chunks(self._chunks(stream), self._hints.encoding), lambda head: b"\n" in head.lstrip()
        )
        first_line = head.lstrip().partition(b"\n")[0].rstrip()
        if not first_line:
            raise UnreadableFileError("the file is empty")
        if b"\0" in first_line:
            raise not_text(self._hints.encoding)
        self.format = self.format or self._find_format(first_line)
        if self.format == "csv":
            return read_csv(chunks, self._hints, self.notes)
        has_lines = self.format == "jsonl" or (self.format == "otlp" and first_line.endswith(b"}"))
        return decode_runs(
            json_lines(chunks) if has_lines else split_document(chunks, self._hints.records), self._hints
        )

    def _find_format(self, first_line: bytes) -> Format:
        named = _BY_SUFFIX.get(Path(self._path.name.lower().removesuffix(".gz")).suffix)
        is_message = named == "jsonl" and first_line.endswith(b"]") and len(first_line) <= MAX_MESSAGE_BYTES
        if self._hints.records is not None or first_line == b"[" or (first_line.startswith(b"[{") and not is_message):
            return "json"
        if named:
            return named
        if first_line.startswith(b"{") and first_line.endswith(b"}"):
            return "jsonl"
        return "json" if first_line.startswith((b"{", b"[")) or ".json" in self._path.suffixes else "csv"

    def _chunks(self, stream: io.BufferedIOBase) -> Iterator[bytes]:
        """From a pipe, whatever has arrived, so that a live stream is scored as it comes."""
        read = stream.read1 if self.is_pipe else stream.read
        while chunk := read(CHUNK_BYTES):
            if self._size and not self.is_pipe:
                self.share_read = self._file.tell() / self._size
            yield chunk

    def _seekable(self, stream: io.BufferedIOBase) -> IO[bytes]:
        """Parquet is read from its end."""
        if stream is self._file and not self.is_pipe:
            return self._file
        copy = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.writelines(self._chunks(stream))
        return copy
