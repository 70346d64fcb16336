"""Reading stretches of a log, outside the consumer group."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Self

from kafka import OffsetAndMetadata, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import CorruptRecordError, KafkaTimeoutError, OffsetOutOfRangeError

from stream_od.kafka.clients import Clients, milliseconds

# A dead worker's transaction blocks reads until it times out and the broker's periodic sweep aborts it.
_SWEEP_SECONDS = 50


class Reader:
    """Joins no group and commits nothing. `group` only names the offsets that `committed` looks up."""

    def __init__(self, clients: Clients, group: str | None = None, cancelled: threading.Event | None = None) -> None:
        self._clients = clients
        self._cancelled = cancelled or threading.Event()
        self._patience = clients.settings.transaction_timeout_seconds + _SWEEP_SECONDS
        self._consumer = clients.consumer(group_id=group, fetch_max_wait_ms=10)
        self._unreadable: list[int] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    def committed(self, partition: TopicPartition) -> OffsetAndMetadata | None:
        """Waits for any transaction that holds an offset for the partition."""
        try:
            return self._consumer.committed(partition, metadata=True, timeout_ms=milliseconds(self._patience))
        except KafkaTimeoutError:
            raise KafkaTimeoutError(f"the group's offset for partition {partition.partition} cannot be read") from None

    def extent(self, partition: TopicPartition) -> range:
        """The offsets that can be read now."""
        first = self._consumer.beginning_offsets([partition], milliseconds(self._patience))[partition]
        return range(first, self.ends([partition])[0])

    def ends(self, partitions: Sequence[TopicPartition]) -> list[int]:
        ends = self._consumer.end_offsets(partitions, milliseconds(self._patience))
        return [ends[partition] for partition in partitions]

    def written_end(self, partition: TopicPartition) -> int:
        """The end of the log, counting what lies behind a transaction that is still open."""
        with self._clients.consumer(isolation_level="read_uncommitted") as consumer:
            return int(consumer.end_offsets([partition], milliseconds(self._patience))[partition])

    def read(self, partition: TopicPartition, start: int, stop: int) -> Iterator[list[ConsumerRecord]]:
        """The records from `start` up to `stop` that still exist and can be parsed, in runs."""
        self._consumer.assign([partition])
        self._consumer.seek(partition, start)
        position, deadline = start, time.monotonic() + self._patience
        while position < stop:
            if self._cancelled.is_set():
                raise CancelledError
            if time.monotonic() > deadline:
                raise KafkaTimeoutError(f"cannot read {partition.topic}[{partition.partition}] at offset {position}")
            if records := [record for record in self._fetch(partition, position) if record.offset < stop]:
                yield records
            if (reached := self._consumer.position(partition, timeout_ms=0)) > position:
                position, deadline = reached, time.monotonic() + self._patience

    def unreadable_from(self, partition: TopicPartition, start: int) -> list[int]:
        """The offsets that the client cannot parse, between `start` and the next record that it can."""
        self._unreadable = []
        next(self.read(partition, start, self.extent(partition).stop), None)
        return self._unreadable

    def _fetch(self, partition: TopicPartition, position: int) -> list[ConsumerRecord]:
        try:
            return list(self._consumer.poll(timeout_ms=20).get(partition, ()))
        except OffsetOutOfRangeError:
            self._consumer.seek(partition, max(position, self.extent(partition).start))
        except CorruptRecordError:
            self._unreadable.append(position)
            self._consumer.seek(partition, position + 1)
        return []
