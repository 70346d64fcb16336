"""Some records held in memory, to be looked at and scored more than once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stream_od.arrays import Floats, Ints
from stream_od.config.settings import Settings
from stream_od.formats.source import Input, Place
from stream_od.kafka.topic_input import InputTopic
from stream_od.records.batch import Batch, Column
from stream_od.records.samples import codes_of, numbers_of
from stream_od.records.shaping import shaped


@dataclass
class Sample:
    by_place: dict[Place, list[Batch]] = field(default_factory=dict)
    rejections: Counter[str] = field(default_factory=Counter)
    """By reason."""

    @classmethod
    def of(cls, source: Input, records: int) -> Self:
        """Whole batches from the start of the input, until they hold so many messages."""
        sample = cls()
        for decoded in source:
            sample.rejections.update(rejection.reason for rejection in decoded.rejected)
            if len(decoded.batch):
                sample.by_place.setdefault(source.place, []).append(decoded.batch)
            if len(sample) + sample.rejections.total() >= records:
                break
        return sample

    @classmethod
    def newest(cls, topic: InputTopic, records: int, partitions: int) -> Self:
        topic.keep_newest(records, partitions)
        return cls.of(topic, max(records, partitions))

    def __len__(self) -> int:
        return sum(map(len, self))

    def __iter__(self) -> Iterator[Batch]:
        return (batch for batches in self.by_place.values() for batch in batches)

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(name for batch in self for name in batch.columns))

    def describe_rejections(self) -> str:
        [(reason, _)] = self.rejections.most_common(1)
        return f"{self.rejections.total():,} of {self.rejections.total() + len(self):,} are no records ({reason})"

    def labels(self, name: str | None) -> NDArray[np.object_]:
        return np.concatenate([batch.labels(name) for batch in self])

    def codes(self, name: str | None) -> Ints:
        return codes_of(self, name)

    def spellings(self, name: str, most: int) -> list[str]:
        """Some of a field's distinct values, from all over the sample."""
        columns = [batch.columns[name] for batch in self if name in batch.columns]
        step = sum(len(column.values) for column in columns) // most + 1
        found = (label for column in columns for label in Column(column.values[::step]).labels()[1])
        return list(dict.fromkeys(found))

    def shaped(self, settings: Settings) -> "Sample":
        return Sample({place: [shaped(batch, settings) for batch in each] for place, each in self.by_place.items()})

    def numbers(self, name: str) -> Floats:
        return numbers_of(self, name)

    def seconds(self, name: str | None) -> Floats:
        """The message timestamps for None."""
        if name is None:
            return np.concatenate([np.full(len(b), np.nan) if b.times is None else b.times for b in self])
        return numbers_of(self, name, lambda column: column.seconds())
