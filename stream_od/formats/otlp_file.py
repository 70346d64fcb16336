"""Files of OpenTelemetry metrics in Protobuf."""

from collections.abc import Iterable, Iterator

from stream_od.formats.hints import UnreadableFileError
from stream_od.records import limits

_LENGTH_BYTES = 4


def protobuf_messages(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Messages that each follow their length, as the Collector's file exporter writes them. A run for each chunk."""
    unread = b""
    for chunk in chunks:
        unread, start, run = unread + chunk, 0, list[bytes]()
        while (body := start + _LENGTH_BYTES) <= len(unread):
            length = int.from_bytes(unread[start:body])
            if length > limits.MAX_MESSAGE_BYTES:
                yield run
                raise UnreadableFileError(f"a message is {limits.TOO_LARGE}")
            if body + length > len(unread):
                break
            run.append(unread[body : (start := body + length)])
        unread = unread[start:]
        yield run
    if unread:  # The file was cut short, so this is rejected.
        yield [unread]
