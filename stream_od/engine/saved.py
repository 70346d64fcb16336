"""Everything that an engine has learned, as plain data."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from stream_od.settings import Settings


@dataclass(frozen=True)
class SavedEngine:
    """A copy that shares nothing with the engine, so another thread may encode it."""

    settings: Settings
    arrays: dict[str, NDArray[Any]]
    """Plain and structured arrays. None holds objects."""
    notes: bytes
    """The rest, as JSON."""
