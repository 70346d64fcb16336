"""The course of an incident's leading field, from shortly before the incident began."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from stream_od.alert import FieldHistory, Value
from stream_od.alerting.recent import DEPTH, NUMBER, OFFSET, TIME, VALUES, RecentRecords
from stream_od.arrays import Floats
from stream_od.model.findings import Finding
from stream_od.model.roles import Roles
from stream_od.records.nesting import flatten
from stream_od.records.values import spelling

LEAD_IN = 60
"""The points from before the incident."""
MOST_POINTS = 160
_BUCKETS = 48
_EXTEND_EVERY = DEPTH // 2
"""Of the key's records. Flags are no further apart than that either, so none drops out of the recent records unseen."""
MOST_IDS, LONGEST_ID = 8, 200


class Surroundings(msgspec.Struct, frozen=True):
    """What an incident can look up at one event."""

    recent: RecentRecords
    places: Mapping[str, int]
    roles: Roles
    row: int | None = None
    """In the batch that is being scored. None stands for the time between batches."""
    key: int = 0
    key_records: int = 0
    findings: Sequence[Finding] = ()


class Course(msgspec.Struct):
    key: int
    place: int
    """Of the field, or -1 for the time between records."""
    field: str
    is_rate: bool
    first: Value = None
    points: bytes = b""
    extended: int = 0
    """The key's record count when points were last kept."""

    def begin(self, around: Surroundings, first_offset: int) -> None:
        recent = self._recent(around)
        start = int(np.searchsorted(recent[:, OFFSET], first_offset))
        if start < len(recent) and recent[start, OFFSET] == first_offset:
            [self.first] = _numbers(recent[start, VALUES:])
        self._keep(recent[max(start - LEAD_IN, 0) :], around.key_records)

    def extend(self, around: Surroundings) -> None:
        if around.key_records - self.extended >= _EXTEND_EVERY:
            self._keep(self._until_now(around), around.key_records)

    def history(self, around: Surroundings | None) -> FieldHistory | None:
        """It changes nothing, so a dashboard that asks cannot change what is published."""
        points = self._until_now(around)
        if not len(points):
            return None
        values = _numbers(points[:, VALUES])
        if np.isnan(points[:, TIME]).any():
            return FieldHistory(
                self.field, values, offsets=points[:, OFFSET].astype(int).tolist(), is_rate=self.is_rate
            )
        return FieldHistory(self.field, values, times=_numbers(points[:, TIME]), is_rate=self.is_rate)

    def _keep(self, points: Floats, key_records: int) -> None:
        self.points, self.extended = points.astype("<f8").tobytes(), key_records

    def _until_now(self, around: Surroundings | None) -> Floats:
        held: Floats = np.frombuffer(self.points, "<f8").reshape(-1, VALUES + 1)
        if around is None:
            return held
        recent = self._recent(around)
        points = np.concatenate([held, recent[recent[:, NUMBER] > held[-1, NUMBER]] if len(held) else recent])
        return _thinned(points) if len(points) > MOST_POINTS else points

    def _recent(self, around: Surroundings) -> Floats:
        points = around.recent.points(self.key, self.place, around.row)
        return _rates(points) if self.is_rate else points


def _rates(points: Floats) -> Floats:
    """A counter's rise for each second, or for each record without time. There is none at a reset."""
    rates, seconds = points[1:].copy(), np.diff(points[:, TIME])
    with np.errstate(all="ignore"):
        rates[:, VALUES] = np.diff(points[:, VALUES]) / np.where(np.isnan(seconds), 1.0, seconds)
    return rates.compress(np.isfinite(rates[:, VALUES]) & (rates[:, VALUES] >= 0), axis=0)


def _thinned(points: Floats) -> Floats:
    """The first, the last, and the lowest and the highest in each of some equal stretches of the stream."""
    numbers = points[:, NUMBER] - points[0, NUMBER]
    buckets = numbers * _BUCKETS // (numbers[-1] + 1)
    order = np.lexsort((points[:, VALUES], buckets))
    starts = np.flatnonzero(np.diff(buckets, prepend=-1))
    return points.take(np.unique([0, *order[starts], *order[starts - 1], len(points) - 1]), axis=0)


def _numbers(values: Floats) -> list[float]:
    """A whole number is written without its `.0`."""
    numbers, is_whole = values.astype(object), (values == values.round()) & (abs(values) < 2**53)
    numbers[is_whole] = values[is_whole].astype(np.int64)
    return list(numbers.tolist())


def ids_in(record: Mapping[str, Any], roles: Roles) -> dict[str, str]:
    """Of a record as it may be shown. They are texts, since many readers of JSON round a long number."""
    texts = ((name, spelling(value)) for name, value in sorted(flatten(record).items()) if roles.is_id(name))
    return dict([(name, text[:LONGEST_ID]) for name, text in texts if text][:MOST_IDS])
