"""The settings that `init` makes of its guesses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from stream_od.backtest.mixed_series import missing_key_part
from stream_od.config.loader import Config
from stream_od.config.settings import Settings, parts_of
from stream_od.first_run import role_guesses
from stream_od.first_run.key_guesses import guess_keys
from stream_od.first_run.role_guesses import RoleGuess
from stream_od.first_run.sample import Sample
from stream_od.first_run.time_guesses import TimeGuess, guess_times
from stream_od.first_run.trial import Trial
from stream_od.formats.readings import NEEDS_OTLP
from stream_od.model.coverage import OTLP_LIST
from stream_od.records.splitting import unscored_lists, value_at_path


def with_better_reading(sample: Sample, given: Config) -> Config:
    """With the `format` or `split` without which most of the sample's numbers are out of reach."""
    if given.split or given.format == "otlp":
        return given
    if sample.rejections[NEEDS_OTLP] > len(sample) or f"{OTLP_LIST}.length" in sample.fields:
        return replace(given, format="otlp")
    if not sample:
        return given
    first = next(iter(sample))
    records = [first.record(row) for row in range(min(len(first), 20))]
    inside = {path: _count_numbers([value_at_path(each, path) for each in records]) for path in unscored_lists(first)}
    path = max(inside, key=inside.__getitem__, default=None)
    if path is None or not inside[path]:
        return given
    # An order with a total of its own is one event, whatever it lists.
    outside = Trial.of(sample, given.settings).fields.values()
    is_measured = any(
        field.kind == "number" and field.low != field.high and not field.name.endswith(".length") for field in outside
    )
    return given if is_measured else replace(given, split=path)


def _count_numbers(value: object) -> int:
    if isinstance(value, dict | list):
        return sum(map(_count_numbers, value.values() if isinstance(value, dict) else value))
    return type(value) in (int, float)


@dataclass
class Proposal:
    sample: Sample
    given: Config

    def __post_init__(self) -> None:
        sample, given = self.sample, self.given
        self.has_message_keys = bool(np.mean(sample.labels(None) != "") > 0.5)
        untold = [name for name in sample.fields if not given.role_of(name)]
        self.roles: dict[str, RoleGuess] = role_guesses.guess_labels(sample, untold)
        self.personal = role_guesses.guess_personal(sample, untold)
        self.times = [] if given.time else guess_times(sample, untold, given.time_format)
        config = self._with_time(next(filter(self._is_the_time, self.times), None))

        surveyed = Trial.of(sample, config.settings).fields.values()
        taken = {*self.roles, *(guess.name for guess in self.times if guess.is_plain)}
        fields = [field for field in surveyed if field.name in sample.fields and field.name not in taken]
        times = sample.shaped(config).seconds(config.time)
        self.keys = [] if given.key else guess_keys(sample, fields, times)
        key = given.key or next(self._likely_keys(), None)
        config = replace(config, key=key)
        while not given.key and (part := missing_key_part(sample.shaped(config), config)) and "+" not in part:
            config = replace(config, key=(key := f"{key}+{part}" if key else part))

        fields = [field for field in fields if not field.told and field.name not in (key, *parts_of(key))]
        self.roles |= role_guesses.guess_amounts(sample, fields)
        self.roles |= role_guesses.guess_entities(sample.shaped(config), fields, key)
        if given.mask_secret:  # Without one, a config that masks could not be run.
            self.roles |= self.personal
        self.config = replace(config, fields={name: guess.role for name, guess in self.roles.items()} | given.fields)

    def _is_the_time(self, guess: TimeGuess) -> bool:
        """A message's own timestamp is safer than a number that may only look like a time."""
        return guess.is_likely and (guess.is_plain or next(iter(self.sample)).times is None)

    def _with_time(self, guess: TimeGuess | None) -> Config:
        return replace(self.given, time=guess.name, time_format=guess.pattern or None) if guess else self.given

    def _likely_keys(self) -> Iterator[str]:
        """Message keys count for more than a guess, unless one message or one of them stands for several series."""
        is_split = any(batch.indexes is not None for batch in self.sample)
        for guess in self.keys:
            is_needed = not self.has_message_keys or is_split or parts_of(guess.name)
            if guess.is_likely and is_needed and self.keeps_to_a_partition(guess.name):
                yield guess.name

    def keeps_to_a_partition(self, key: str) -> bool:
        by_place = self.sample.shaped(Settings(key=key)).by_place
        keys = [set(Sample({place: batches}).labels(key)) for place, batches in by_place.items()]
        return sum(map(len, keys)) == len(set().union(*keys))
