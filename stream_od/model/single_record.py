"""Reads one record into the compiled loop's arrays without a batch, which would cost ten times what its score does."""

import math
import struct
from collections.abc import Mapping
from datetime import UTC
from itertools import filterfalse
from operator import is_
from typing import Any

import numpy as np

from stream_od.config.settings import Settings, parts_of
from stream_od.model.fields import Fields
from stream_od.model.intake import key_hash
from stream_od.model.roles import Roles
from stream_od.model.stream.state import NO_KEY, Record
from stream_od.records.batch import flatten
from stream_od.records.cells import Texts, few_cells
from stream_od.records.labels import label
from stream_od.records.shaping import with_joined_key
from stream_od.records.times import second

_KEY_AND_TIMES = struct.Struct("qdd")
"""The first members of a `Record`."""


class SingleRecord:
    """Its arrays have a place for each of the model's fields, so it is made anew after each batch that is learned."""

    def __init__(self, settings: Settings, roles: Roles, fields: Fields) -> None:
        self._key, self._time, self._roles, self._fields = settings.key, settings.time, roles, fields
        needs_shaping = parts_of(settings.time) or settings.timezone != "UTC"
        self._is_plain = not (needs_shaping or settings.missing or settings.hides_values)
        self._time_format = settings.time_format
        self._joins_key, self._row = bool(parts_of(settings.key)), struct.Struct(f"{len(fields.places)}d")
        self._values: Mapping[str, object] = {}
        self.changes_of_code: dict[str, bool] = {}
        self._last: dict[Any, Any] | None = None
        self.cells, self.records = np.empty((1, len(fields.places))), Record.zeros(1)
        self.score, self.texts = self.records["score"], Texts()
        self._cell_bytes, self._record_bytes = self.cells[0].view(np.uint8).data, self.records.view(np.uint8).data
        self._key_and_times = NO_KEY, math.nan, math.nan

    def read(self, record: Mapping[Any, Any]) -> bool:
        """Returns whether it could. A record that is learned has mostly just been scored, and is not read again."""
        last = self._last
        is_same = (
            last is not None
            and isinstance(record, dict)
            and all(map(is_, record.values(), last.values()))
            and list(record) == list(last)
        )
        if not (is_same or self._read_anew(record)):
            return False
        _KEY_AND_TIMES.pack_into(self._record_bytes, 0, *self._key_and_times)
        return True

    def _read_anew(self, record: Mapping[Any, Any]) -> bool:
        values, key, time, self._last = flatten(record), self._key, self._time, None
        if not self._is_plain or (changes := self._fields.changes_of_code(values)) is None:
            return False
        if key and self._joins_key:
            values = with_joined_key(values, key)
        self._values, self.changes_of_code = values, changes
        if key or time:
            seconds = second(values.get(time), UTC, self._time_format) if time else math.nan
            self._key_and_times = key_hash(label(values.get(key))) if key else NO_KEY, seconds, seconds
        self.texts = {}
        self._row.pack_into(self._cell_bytes, 0, *few_cells(map(values.get, self._fields.places), self.texts))
        if values is record and type(record) is dict:  # then it has only scalars, which cannot change in place
            self._last = dict(record)
        return True

    def awaits_a_place(self) -> bool:
        """Whether the record that was read has a field that is without a place, and may yet get one."""
        values = self._values
        for name in filterfalse(self._fields.places.__contains__, values):
            if values[name] is not None and self._roles.is_scored(name) and name not in self._fields.refused:
                return True
        return False
