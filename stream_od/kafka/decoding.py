"""Kafka's messages into a batch. Scoring, recovery, backtests and samples all come this way, so they read alike."""

import math
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
from kafka.consumer.fetcher import ConsumerRecord

from stream_od.config import Config
from stream_od.engine.roles import Roles
from stream_od.formats.framing import Unframer
from stream_od.formats.messages import Decoded, decode_messages
from stream_od.formats.registry import Registry
from stream_od.records.batch import Batch, Column


class Decoder:
    def __init__(self, config: Config) -> None:
        self._settings = config.settings
        self.registry = Registry(config.registry.url, config.registry) if config.registry.url else None

    def __call__(self, records: Sequence[ConsumerRecord]) -> Decoded:
        """Raises `UnreachableError` if it needs a schema and the registry does not answer."""
        unframer = Unframer(self.registry) if self.registry else None
        keys = [record.key for record in records]
        stamps = np.array([record.timestamp for record in records], dtype=np.float64)
        decoded = decode_messages(
            [record.value for record in records],
            [record.offset for record in records],
            unframer.keys(keys) if unframer else keys,
            np.where(stamps < 0, math.nan, stamps / 1000),
            unframer.read_all if unframer else None,
        )
        if self._settings.key is None and self._settings.hides_values:
            return replace(decoded, batch=self._with_hidden_keys(decoded.batch))
        return decoded

    def _with_hidden_keys(self, batch: Batch) -> Batch:
        """A message key that repeats a masked or ignored value of its record must not give that value away."""
        keys, told = batch.labels(None), Roles(self._settings).told
        for name in [name for name in batch.columns if told(name) in ("mask", "ignore")]:
            if (repeats := (keys == batch.labels(name)) & (keys != "")).any():
                hide = Roles(msgspec.structs.replace(self._settings, key=name)).shown_key
                keys[repeats] = list(map(hide, keys[repeats]))
        return replace(batch, keys=Column(keys.tolist()))
