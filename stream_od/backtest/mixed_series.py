"""Items of a list that are readings of different things, but share a key and so a baseline."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from stream_od.arrays import Floats, Ints
from stream_od.config.settings import Settings, parts_of
from stream_od.errors import StreamOdError
from stream_od.model.roles import Roles
from stream_od.records.batch import Batch
from stream_od.records.samples import codes_of, joined_codes, numbers_of
from stream_od.records.slicing import sliced

_RECORDS = 2048
_MOST_FIELDS = 32
_FEWEST_MESSAGES = 16
_WIDER, _SHARE = 4.0, 0.2
"""The series are mixed if, for this share of the readings, the key's spread is that many times their own."""


def with_series_checked(batches: Iterable[Batch], settings: Settings) -> Iterator[Batch]:
    """The same shaped batches. A pipe may bring few records at a time, so the check is repeated as they double."""
    batches, first, checked = iter(batches), list[Batch](), 0
    while checked < _RECORDS and (batch := next(batches, None)):
        first.append(batch)
        if (count := sum(map(len, first))) >= 2 * checked:
            require_separate_series(first, settings)
            checked = count
        yield batch
    first.clear()
    yield from batches


def require_separate_series(batches: Iterable[Batch], settings: Settings) -> None:
    if name := missing_key_part(batches, settings):
        key = f"{settings.key}+{name}" if settings.key else name
        raise StreamOdError(
            f"'{name}' names series whose ranges differ, and one baseline for them would hide outliers: give "
            f"--key {key}, or another key with that part. To keep one baseline, give '{name}' a role in [fields]"
        )


def missing_key_part(batches: Iterable[Batch], settings: Settings) -> str | None:
    """A field of the items that tells their series apart, where the key does not. The batches are shaped."""
    if not (batches := _first_split(batches)):
        return None
    roles = Roles(settings)
    taken = (settings.key, settings.time, *parts_of(settings.key))
    fields = dict.fromkeys(name for batch in batches for name in batch.columns if name not in taken)
    numbers = {name: numbers_of(batches, name) for name in islice(fields, 4 * _MOST_FIELDS)}
    measured = [
        name
        for name, values in numbers.items()
        if roles.is_scored(name) and roles.told(name) in (None, "number") and not np.isnan(values).all()
    ]
    keys = codes_of(batches, settings.key)
    messages = np.cumsum(np.diff(np.concatenate([batch.offsets for batch in batches]), prepend=-1) != 0)
    for name in islice((name for name in numbers if name not in measured and not roles.told(name)), _MOST_FIELDS):
        series = joined_codes(keys, codes_of(batches, name))
        visits = np.unique(joined_codes(messages, series), return_index=True)[1]
        # What is the same all through a message, such as the number of a batch, names no item.
        if len(visits) >= 1.5 * (joined_codes(messages, keys).max() + 1):
            recurs = (np.bincount(series[visits]) >= _FEWEST_MESSAGES)[series]
            samples = (np.where(recurs, numbers[field], np.nan) for field in measured[:_MOST_FIELDS])
            if any(_hides_outliers(keys, series, values) for values in samples):
                return name
    return None


def _first_split(batches: Iterable[Batch]) -> list[Batch]:
    taken, room = [], 4 * _RECORDS
    for batch in batches:
        if batch.indexes is not None and room > 0:
            taken.append(sliced(batch, 0, room))
            room -= len(batch)
    return taken


def _hides_outliers(keys: Ints, series: Ints, values: Floats) -> bool:
    known = ~np.isnan(values)
    if not known.any():
        return False
    shared, own = (_spreads(groups[known], values[known]) for groups in (keys, series))
    return bool(np.mean((own > 0) & (shared >= _WIDER * own)) >= _SHARE)


def _spreads(groups: Ints, values: Floats) -> Floats:
    """For each value, the distance between the first and the last decile of its group."""
    _, which, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    ordered, ends = values[np.lexsort((values, which))], sizes.cumsum()
    spreads: Floats = ordered[ends - 1 - sizes // 10] / 2 - ordered[ends - sizes + sizes // 10] / 2
    return spreads[which]
