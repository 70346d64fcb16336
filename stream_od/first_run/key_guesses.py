"""Which fields look like the key, alone or together."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_od.arrays import Floats, Ints
from stream_od.first_run.names import names_a, words
from stream_od.first_run.sample import Sample
from stream_od.model.survey import FieldSummary
from stream_od.records.samples import joined_codes

_OWNERS = {
    *("key", "sensor", "device", "host", "hostname", "server", "node", "instance", "machine", "station", "meter"),
    *("asset", "vehicle", "card", "cc", "pan", "account", "acct", "customer", "user", "tenant", "symbol"),
}
_CALENDAR = {"date", "day", "weekday", "dow", "week", "month", "quarter", "year", "season", "hour", "time"}
_NEARLY_ALL = 0.9
_FEWEST_RECORDS, _FEWEST_RECORDS_A_KEY, _FEWEST_RECORDS_A_SERIES = 100, 3, 10
_MOST_MEASUREMENTS, _MOST_PARTS = 32, 4
_NARROW = 2
"""A record with no more measurements than this may say in another field what they measure."""


class KeyGuess(NamedTuple):
    is_likely: bool
    naming: int
    """2 if it is named like a device or an account, 1 if like any id, or else 0."""
    explains: float
    """The largest share of a measurement's spread that lies between its values."""
    values: int
    name: str


def guess_keys(sample: Sample, fields: list[FieldSummary], times: Floats) -> list[KeyGuess]:
    """Likeliest first. `times` are the records' event times, NaN where unknown."""
    measured = [field.name for field in fields if field.kind == "number" and not _naming(field.name)]
    numbers = [sample.numbers(name) for name in measured[:_MOST_MEASUREMENTS]]
    candidates = dict(_candidates(sample, fields))
    guesses = []
    for name, codes in candidates.items():
        counts, naming = np.bincount(codes), _naming(name)
        if np.mean(sample.labels(name) != "") < _NEARLY_ALL or (not naming and _is_a_period(codes, times)):
            continue
        explains = _share_explained(codes, numbers)
        # A status or a label also explains much, but mostly has one value. As the key, it would hide its outliers.
        is_even = counts.max() <= (0.6 if naming < 2 else _NEARLY_ALL) * len(codes)
        is_likely = is_even and len(codes) >= _FEWEST_RECORDS and (naming or explains >= 0.5)
        if is_likely or explains >= 0.1:
            guesses.append(KeyGuess(bool(is_likely), naming, explains, len(counts), name))
    guesses.sort(reverse=True)
    if guesses and len(sample) >= _FEWEST_RECORDS:
        parts = _completed(guesses[0], candidates, numbers, times)
        if len(parts) > 1:
            values = int(joined_codes(*(candidates[part] for part in parts)).max()) + 1
            guesses.insert(0, guesses[0]._replace(is_likely=True, values=values, name="+".join(parts)))
    return guesses


def _candidates(sample: Sample, fields: list[FieldSummary]) -> Iterator[tuple[str, Ints]]:
    """The fields whose values recur, each with a code for every record."""
    for field in fields:
        is_label = _naming(field.name) or field.kind in ("category", "id", "text")
        if is_label and not names_a(field.name, _CALENDAR) and not (sample.numbers(field.name) % 1 > 0).any():
            codes = sample.codes(field.name)
            if 2 <= codes.max() + 1 <= len(codes) / _FEWEST_RECORDS_A_KEY:
                yield field.name, codes


def _completed(first: KeyGuess, candidates: dict[str, Ints], numbers: list[Floats], times: Floats) -> list[str]:
    """The key with the further fields that it takes to name one series."""
    parts, codes = [first.name], candidates[first.name]

    def finer() -> dict[str, Ints]:
        joined = {name: joined_codes(codes, more) for name, more in candidates.items() if "+" not in name + parts[0]}
        return {name: both for name, both in joined.items() if both.max() < len(both) / _FEWEST_RECORDS_A_SERIES}

    # A series has one record at a time.
    moments = np.unique(times, return_inverse=True)[1]
    while len(parts) < _MOST_PARTS and (alone := _share_alone(codes, moments)) < _NEARLY_ALL:
        options = finer()
        best = max(options, key=lambda name: (_share_alone(options[name], moments), -options[name].max()), default=None)
        if best is None or _share_alone(options[best], moments) < 1.1 * alone:
            break
        parts, codes = [*parts, best], options[best]
    if len(parts) > 1 and _share_alone(codes, moments) >= _NEARLY_ALL:
        return parts

    # Failing that, a second field may tell most of what the first leaves unexplained.
    parts, codes = [first.name], candidates[first.name]
    if first.is_likely and len(numbers) <= _NARROW:
        even = (name for name in finer() if np.bincount(candidates[name]).max() <= 0.6 * len(codes))
        left = {name: 1.0 - _share_explained(joined_codes(codes, candidates[name]), numbers) for name in even}
        if left and min(left.values()) < 0.4 * (1.0 - first.explains):
            parts.append(min(left, key=left.__getitem__))
    return parts


def _share_alone(codes: Ints, moments: Ints) -> float:
    """It is 1 if no key has two records at one time."""
    return float((joined_codes(codes, moments).max() + 1) / len(codes))


def _is_a_period(codes: Ints, times: Floats) -> bool:
    """Each value has a stretch of time to itself, as a date or a batch number does."""
    changes = np.flatnonzero(np.diff(codes))
    return bool(len(changes) == codes.max() and (times[changes + 1] >= times[changes]).all())


def _share_explained(codes: Ints, numbers: list[Floats]) -> float:
    return max((_r_squared(codes, values) for values in numbers), default=0.0)


def _r_squared(codes: Ints, values: Floats) -> float:
    """Adjusted, and on ranks so that no outlier decides it."""
    known = ~np.isnan(values)
    _, groups, sizes = np.unique(codes[known], return_inverse=True, return_counts=True)
    ranks = np.searchsorted(np.sort(values[known]), values[known])
    if len(ranks) <= len(sizes) or not ranks.any():
        return 0.0
    residuals = ranks - (np.bincount(groups, ranks) / sizes)[groups]
    return float(1.0 - np.sum(residuals**2) / (len(ranks) - len(sizes)) / ranks.var(ddof=1))


def _naming(name: str) -> int:
    if names_a(name, _OWNERS):
        return 2
    return int(words(name)[-1:] in (["id"], ["uuid"]))
