"""A stream of bytes as pieces of UTF-8 text, in bounded memory."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from stream_od.formats.hints import UnreadableFileError
from stream_od.records.limits import MAX_MESSAGE_BYTES

CHUNK_BYTES = MAX_MESSAGE_BYTES
"""No more than the limit, so that a line above the limit always spans chunks."""


def not_text(encoding: str) -> UnreadableFileError:
    return UnreadableFileError(f"not {encoding} text: name its encoding, as in --encoding cp1252 or --encoding utf-16")


def utf8_chunks(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Lines end in `\\n`, and byte-order marks are gone. A bad byte stays, to spoil only its own record."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("surrogateescape"), translate=True)
    try:
        for chunk in chain(chunks, [b""]):
            yield decoder.decode(chunk, final=not chunk).replace("\ufeff", "").encode(errors="surrogateescape")
    except UnicodeError:
        raise not_text(encoding) from None


def peek(chunks: Iterator[bytes], is_enough: Callable[[bytes], bool]) -> tuple[bytes, Iterator[bytes]]:
    """The start of the stream, and the whole stream. Waits for no more than it needs, as a pipe may be slow."""
    taken: list[bytes] = []
    head = b""
    for chunk in chunks:
        taken.append(chunk)
        head += chunk
        if len(head) > MAX_MESSAGE_BYTES or is_enough(head):
            break
    return head, chain(taken, chunks)


def line_blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Runs of whole lines. A line above the limit comes alone, cut just past the limit and with no newline."""
    started = b""
    for chunk in chunks:
        end_of_started, newline, rest = chunk.partition(b"\n")
        started = (started + end_of_started)[: MAX_MESSAGE_BYTES + 1]
        if not newline:
            continue
        if len(started) > MAX_MESSAGE_BYTES:
            yield started
            started = b""
        end = rest.rfind(b"\n") + 1
        yield started + newline + rest[:end]
        started = rest[end:]
    if started:
        yield started if len(started) > MAX_MESSAGE_BYTES else started + b"\n"
