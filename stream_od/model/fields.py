"""Gives each field a place in the matrix of cells as it first appears. No schema is needed."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from stream_od.arrays import Bools, Floats, Ints
from stream_od.model.text_kinds import NA, is_na, kind_of, spelled_na
from stream_od.records.cells import GAP_BITS, Texts, cell, text_cell
from stream_od.records.vectors import Values

MAX_FIELDS = 512
"""Fields beyond this many are not scored."""
FREE_FIELDS = 32
SIGHTINGS, WINDOW = 4, 1024
"""Past the first record and the first FREE_FIELDS, a name must come this often in a window of records to get a place.

So a stream that invents a name in every record cannot fill the places.
"""
NUMBERED_ARRIVALS, SIBLING_ARRIVALS, MAP_SIGHTINGS = 16, 128, 32
"""Real fields come in sets, and the keys of a map keep trickling in. So once this many records have each given places
to names that differ only in a number, or to members of one object, a further name needs MAP_SIGHTINGS in a window."""

Exclusion = Literal["map", "rare", "surplus"]

_REMEMBERED_NAMES = 32
_NUMBERS = frozenset({float, int, np.float64, np.int64})
_NA_CELL = text_cell(NA, {})
_ID_IN_NAME = re.compile(r"[^.]*(?:@.*|[0-9][^.0-9]+[0-9][^.]*)|[0-9]+")


class Cells(NamedTuple):
    """One field's cells, at the given rows of a batch or at every row."""

    values: Floats
    rows: Ints | None

    def filled_rows(self) -> Ints:
        filled = np.flatnonzero(self.values.view(np.int64) != GAP_BITS)
        return filled if self.rows is None else self.rows[filled]

    def at(self, row: int) -> Floats:
        """The cell in one row, as an array of one."""
        place = row if self.rows is None else int(np.searchsorted(self.rows, row))
        return self.values[place : place + 1]


class Columns(dict[str, Cells]):
    """A batch's cells by field, with what their texts have shown."""

    def __init__(self) -> None:
        self.with_times: list[str] = []
        """The fields that held times, whose cells are now gaps."""
        self.codes: dict[str, Bools] = {}
        """Which cells are codes, in the fields that have any."""
        self.unsettled: dict[str, Values] = {}
        """The values behind the cells, of the fields in which a gap may yet turn out to be the code `NA`."""


class Stretch(NamedTuple):
    """Rows of a batch in which no field is new, and how many fields there are by then."""

    start: int
    stop: int
    width: int


class Fields(msgspec.Struct):
    places: dict[str, int] = {}
    refused: set[str] = set()
    """Some of the fields that have held times. Such a field gets a place only by its other values."""
    ids: set[str] = set()
    """Some of the fields that are left out as ids, to tell the user of."""
    records: int = 0
    window: int = 0
    sightings: dict[str, int] = {}
    """Of the names without a place, in the current window."""
    arrivals: dict[str, tuple[int, int]] = {}
    """For each pattern of names: how many records since the first have given places to them, and the last that did."""
    passed_over: dict[str, Exclusion] = {}
    """Some of the names and patterns that got no place in earlier windows."""
    coded: dict[str, bool] = {}
    """Whether each field's last value was a code. In a field that was learned without this, `NA` stays a gap."""

    def admit(self, columns: Columns, length: int) -> list[Stretch]:
        """Place the fields that are new in a batch. Batch sizes make no difference."""
        self.refused.update(columns.with_times[: max(MAX_FIELDS - len(self.refused), 0)])
        widths = {0: len(self.places)}
        for row, _length, name in sorted(self._first_sightings(columns)):
            if name not in self.places and self._earns_a_place(name, self.records + row):
                self.places[name], self.coded[name] = len(self.places), False
                widths[row] = len(self.places)
        self.records += length
        self._learn_codes(columns)
        return [Stretch(start, stop, widths[start]) for start, stop in pairwise([*widths, length])]

    def _first_sightings(self, columns: Columns) -> Iterator[tuple[int, int, str]]:
        """For each name without a place, the rows that can matter. Its length sorts f2 before f10."""
        for name in columns.keys() - self.places.keys():
            rows = columns[name].filled_rows()
            most = 1 if len(self.places) >= MAX_FIELDS else MAP_SIGHTINGS
            if len(rows) and self.records + rows[0] == 0:
                rows = rows[:1]  # It is placed there, or never.
            elif len(rows) > most:
                windows = (self.records + rows) // WINDOW
                rows = rows[np.r_[[True] * most, windows[most:] != windows[:-most]]]
            yield from ((row, len(name), name) for row in rows.tolist())

    def _earns_a_place(self, name: str, record: int) -> bool:
        if len(self.places) >= MAX_FIELDS:
            self._pass_over(name, "surplus")
            return False
        if record == 0:
            return True
        if record // WINDOW != self.window:
            for waiting in sorted(self.sightings.keys() - self.places.keys()):
                self._pass_over(*self._exclusion(waiting))
            self.window, self.sightings = record // WINDOW, {}
        self.sightings[name] = min(self.sightings.get(name, 0) + 1, MAP_SIGHTINGS)
        needed = MAP_SIGHTINGS if self._map_of(name, record) else SIGHTINGS if len(self.places) >= FREE_FIELDS else 1
        if self.sightings[name] < needed:
            return False
        family, _ = _family(name)
        count, last = self.arrivals.get(family, (0, 0))
        self.arrivals[family] = count + (last != record), record
        return True

    def _map_of(self, name: str, record: int = 0) -> str | None:
        family, most = _family(name)
        count, last = self.arrivals.get(family, (0, 0))
        return family if count >= most and last != record else None

    def _exclusion(self, name: str) -> tuple[str, Exclusion]:
        return (family, "map") if (family := self._map_of(name)) else (name, "rare")

    def _pass_over(self, name: str, why: Exclusion) -> None:
        if len(self.passed_over) < _REMEMBERED_NAMES:
            self.passed_over[name] = why

    def left_out(self) -> dict[str, Exclusion]:
        """Some of the names that have no place, with one pattern for all those of a map."""
        waiting = dict(map(self._exclusion, self.sightings.keys() - self.places.keys()))
        return {name: why for name, why in sorted((waiting | self.passed_over).items()) if name not in self.places}

    def _learn_codes(self, columns: Columns) -> None:
        """`NA` is a code where the field's last value before it was one."""
        for name in self._may_be_coded(columns):
            values = columns[name].values
            is_filled = values.view(np.int64) != GAP_BITS
            is_code = columns.codes.get(name, np.zeros(len(values), np.bool_))
            follows_code = np.r_[self.coded[name], is_code[is_filled]][is_filled.cumsum()]
            self.coded[name] = bool(follows_code[-1]) if len(values) else self.coded[name]
            if not is_filled.all():
                values[follows_code & spelled_na(columns.unsettled[name])] = _NA_CELL
        columns.unsettled.clear()

    def _may_be_coded(self, columns: Columns) -> list[str]:
        if not (columns.codes or any(self.coded.values())):
            return []
        return [
            name for name in columns.unsettled if self.coded.get(name) or (name in columns.codes and name in self.coded)
        ]

    def matrix(self, columns: Columns, length: int) -> Floats:
        for name in filter(self.coded.get, columns.unsettled):  # The batch is only scored, so no row affects the next.
            columns[name].values[spelled_na(columns.unsettled[name])] = _NA_CELL
        matrix = np.full((length, len(self.places)), np.nan)
        for name, (values, rows) in columns.items():
            if name in self.places:
                matrix[slice(None) if rows is None else rows, self.places[name]] = values
        return matrix

    def changes_of_code(self, values: Mapping[str, object]) -> dict[str, bool] | None:
        """What learning a flat record changes in `coded`. None unless its cells are just those of its values."""
        changes: dict[str, bool] = {}
        numbers_are_plain = not any(self.coded.values())
        if numbers_are_plain and not self.refused and _NUMBERS.issuperset(map(type, values.values())):
            return changes
        for name, value in values.items():
            if name in self.places:
                if numbers_are_plain and type(value) in _NUMBERS:
                    continue
                kind = _kind_of_text(value) if type(value) is str else _kind(value)
                if kind == "time" or (kind == "gap" and self.coded.get(name) and is_na(value)):
                    return None
                if kind != "gap" and name in self.coded and self.coded[name] != (kind == "code"):
                    changes[name] = kind == "code"
            elif name in self.refused and _kind(value) not in ("time", "gap"):
                return None
        return changes


def _kind(value: object) -> str | None:
    if type(value) is float and math.isfinite(value):
        return None
    texts: Texts = {}
    number = cell(value, texts)
    return kind_of(*texts.values()) if texts else "gap" if math.isnan(number) else None


_kind_of_text = lru_cache(maxsize=256)(_kind)


@lru_cache(maxsize=4096)
def _family(name: str) -> tuple[str, int]:
    """The pattern that a name fits, and the number of arrivals after which that is taken for a map."""
    numbered, (parent, dot, _) = _ID_IN_NAME.sub("#", name), name.rpartition(".")
    return (f"{parent}{dot}*", SIBLING_ARRIVALS) if numbered == name else (numbered, NUMBERED_ARRIVALS)
