"""JSON Lines and JSON documents. Both are cut into messages, which are decoded as a topic's are."""

from collections.abc import Iterable, Iterator

import numpy as np

from stream_od.formats.json_document import split_document
from stream_od.formats.messages import Decoded, decode_messages
from stream_od.formats.text import line_blocks

_BATCH_RECORDS = 4096
"""Few enough that their Python objects stay in the processor's cache."""


def read_json_lines(chunks: Iterable[bytes]) -> Iterator[Decoded]:
    """A line that is no record is rejected. A blank line is not counted."""
    return _decoded(list(filter(bytes.strip, block.split(b"\n"))) for block in line_blocks(chunks))


def read_json_document(chunks: Iterable[bytes], member: str | None) -> Iterator[Decoded]:
    return _decoded(split_document(chunks, member))


def _decoded(runs: Iterable[list[bytes]]) -> Iterator[Decoded]:
    offset = 0
    for run in runs:
        for start in range(0, len(run), _BATCH_RECORDS):
            messages = run[start : start + _BATCH_RECORDS]
            yield decode_messages(messages, np.arange(offset, offset + len(messages)))
            offset += len(messages)
