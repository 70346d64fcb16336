"""What the commands that talk to Kafka share."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Option

from stream_od.cli.terminal import say

Brokers = Annotated[str | None, Option(metavar="HOST:PORT", help="Kafka's bootstrap servers, with commas between.")]
Topic = Annotated[str | None, Option(metavar="T", help="The input topic.")]
Group = Annotated[
    str | None, Option(metavar="NAME", help="The consumer group, which owns the models.", show_default="stream-od.T")
]
AlertsTopic = Annotated[str | None, Option(metavar="TOPIC", help="Where alerts go.", show_default="T.alerts")]
RejectedTopic = Annotated[
    str | None, Option(metavar="TOPIC", help="Where messages that are not records go.", show_default="T.rejected")
]
ScoresTopic = Annotated[str | None, Option(metavar="TOPIC", help="Also publish every record's score here.")]


class _Narrator(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            say(f"warning: {record.getMessage()}", "yellow")
        else:
            say(record.getMessage())


@contextmanager
def narrated(handler: logging.Handler | None = None) -> Iterator[None]:
    """Show our log on standard error."""
    logger, narrator = logging.getLogger("stream_od"), handler or _Narrator()
    logger.setLevel(logging.INFO)
    logger.addHandler(narrator)
    try:
        yield
    finally:
        logger.removeHandler(narrator)
