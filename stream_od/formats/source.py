"""What a backtest needs of a file or a topic."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from stream_od.formats.hints import Format
from stream_od.formats.messages import Decoded


class Place(NamedTuple):
    """Each place has an engine of its own. A file is one place, with no topic or partition."""

    topic: str | None = None
    partition: int | None = None
    partitions: int = 1


class Input(Protocol):
    name: str
    format: Format | None
    is_pipe: bool
    place: Place
    """Of the batch that was yielded last."""
    share_read: float
    notes: list[str]
    """What a user should know of how the input was taken."""

    def __iter__(self) -> Iterator[Decoded]: ...
