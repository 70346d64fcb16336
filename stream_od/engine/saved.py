"""Everything that an engine has learned, as plain data."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from stream_od.errors import IncompatibleModelError
from stream_od.settings import Settings

MEANINGFUL = ("key", "time", "detector", "roles")
"""The settings that give learned state its meaning. All others may change under it."""


@dataclass(frozen=True)
class SavedEngine:
    """A copy that shares nothing with the engine, so another thread may encode it."""

    settings: Settings
    arrays: dict[str, NDArray[Any]]
    """Plain and structured arrays. None holds objects."""
    notes: bytes
    """The rest, as JSON."""


def check_fit(saved: SavedEngine, settings: Settings) -> None:
    for name in MEANINGFUL:
        before, now = getattr(saved.settings, name), getattr(settings, name)
        if before != now:
            raise IncompatibleModelError(f"the model was learned with {name} {before!r}, not {now!r}")
