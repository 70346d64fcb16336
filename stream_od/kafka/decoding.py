"""Kafka's messages into batches. Scoring, recovery, backtests and samples all come this way, so they read alike."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise

import numpy as np

from stream_od.config.access import RegistrySettings
from stream_od.config.settings import Settings
from stream_od.formats.framing import Unframer
from stream_od.formats.messages import Decoded, decode_all, reader_of
from stream_od.formats.registry import Registry
from stream_od.kafka.client.types import Record
from stream_od.records.column import Column
from stream_od.records.slicing import sliced
from stream_od.records.vectors import FEW


class Decoder:
    def __init__(self, settings: RegistrySettings, topic: str) -> None:
        self.registry = Registry(settings.url, settings, topic) if settings.url else None

    def __call__(self, records: Sequence[Record], settings: Settings) -> Iterator[Decoded]:
        """A message's records are always in one batch. The settings are those of the engine that they are for.

        Raises `UnreachableError` if it needs a schema and the registry does not answer.
        """
        unframer = Unframer(self.registry) if self.registry else None
        keys = [record.key for record in records]
        stamps = np.array([record.timestamp for record in records], dtype=np.float64)
        return decode_all(
            [record.value for record in records],
            [record.offset for record in records],
            (unframer.keys(keys) if unframer else keys) if any(keys) else None,
            np.where(stamps < 0, math.nan, stamps / 1000),
            reader_of(settings.format) or (unframer.read_all if unframer else None),
            settings.split,
        )

    def together(self, runs: Mapping[int, Sequence[Record]], settings: Settings) -> dict[int, Decoded]:
        """The short runs among those of many partitions. Decoding costs nearly as much for one record as for dozens.

        Gives none unless each of their messages is one record. Decode those that it leaves out in the usual way.
        """
        short = {number: run for number, run in runs.items() if len(run) < FEW}
        if len(short) < 2 or settings.split or settings.format == "otlp":
            return {}
        records = list(chain.from_iterable(short.values()))
        whole = next(self(records, settings)).batch
        if len(whole) != len(records) or whole.indexes is not None:
            return {}
        whole = replace(whole, columns={name: _listed(column) for name, column in whole.columns.items()})
        spans = pairwise(accumulate(map(len, short.values()), initial=0))
        return {number: Decoded(sliced(whole, *span), []) for number, span in zip(short, spans, strict=True)}


def _listed(column: Column) -> Column:
    """A few values are read faster from a list than from an array."""
    return replace(column, values=column.values.tolist()) if isinstance(column.values, np.ndarray) else column
