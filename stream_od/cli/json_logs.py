"""The service's log as one JSON object a line, on standard error."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import typer

from stream_od.cli.kafka_options import narrated
from stream_od.errors import StreamOdError

log = logging.getLogger(__name__)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


@contextmanager
def narrated_as_json() -> Iterator[None]:
    """The error that ends the service is a line like any other, since that is the one to search for."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    with narrated(handler):
        try:
            yield
        except Exception as error:
            log.error("%s", error, exc_info=not isinstance(error, StreamOdError | OSError))
            raise typer.Exit(1) from error
