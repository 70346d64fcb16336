"""kafka-python's consumer."""

import time
from collections.abc import Collection, Sequence

import kafka
from kafka.errors import CorruptRecordError, OffsetOutOfRangeError
from kafka.structs import MemberState

from stream_od.kafka.client.errors import RetriableError
from stream_od.kafka.client.kafka_python.batches import PartitionBatches
from stream_od.kafka.client.kafka_python.errors import translated
from stream_od.kafka.client.timing import GATHER_BYTES, GATHER_SECONDS, milliseconds
from stream_od.kafka.client.types import Committed, Fetched, Membership, Offsets, Rebalance, TopicPartition

_IDLE_FETCH_SECONDS = 0.25
_SHORTEST_FETCH_SECONDS = 0.01
"""A poll repeats an empty fetch until its time is up, and must not spin."""


def _theirs(partition: TopicPartition) -> kafka.TopicPartition:
    return kafka.TopicPartition(*partition)


def their_offsets(offsets: Offsets) -> dict[kafka.TopicPartition, kafka.OffsetAndMetadata]:
    return {_theirs(partition): kafka.OffsetAndMetadata(*committed) for partition, committed in offsets.items()}


class Consumer:
    def __init__(self, consumer: kafka.KafkaConsumer) -> None:
        self._consumer = consumer
        consumer._fetcher.PartitionRecords = PartitionBatches  # a user's own consumers stay as they are

    @translated()
    def assign(self, partitions: Collection[TopicPartition]) -> None:
        self._consumer.assign([_theirs(partition) for partition in partitions])

    @translated()
    def seek(self, partition: TopicPartition, offset: int) -> None:
        self._consumer.seek(_theirs(partition), offset)

    @translated()
    def poll(self, seconds: float) -> Fetched:
        try:
            fetched = self._consumer.poll(milliseconds(seconds))
        except OffsetOutOfRangeError as error:
            return Fetched(out_of_range=[TopicPartition(*where) for where in error.args[0]])
        except CorruptRecordError:
            return Fetched(is_corrupt=True)
        return Fetched({TopicPartition(*where): records for where, records in fetched.items()})

    def position(self, partition: TopicPartition) -> int:
        # The client's `position` goes through all partitions for each, in search of lookups that we never need.
        state = self._consumer._subscription.assignment.get(partition)
        if state is None or state.position is None:
            raise RetriableError(f"the position in {partition.topic}[{partition.partition}] is not known")
        return int(state.position.offset)

    @translated()
    def partition_count(self, topic: str) -> int:
        return len(self._consumer.partitions_for_topic(topic) or ())

    @translated()
    def first_offset(self, partition: TopicPartition, seconds: float) -> int:
        return int(self._consumer.beginning_offsets([_theirs(partition)], milliseconds(seconds))[partition])

    @translated()
    def end_offsets(self, partitions: Sequence[TopicPartition], seconds: float) -> list[int]:
        ends = self._consumer.end_offsets([_theirs(partition) for partition in partitions], milliseconds(seconds))
        return [ends[partition] for partition in partitions]

    @translated()
    def offset_at(self, partition: TopicPartition, time: float, seconds: float) -> int | None:
        found = self._consumer.offsets_for_times({_theirs(partition): int(time * 1000)}, milliseconds(seconds))
        return first.offset if (first := found.get(partition)) else None

    @translated()
    def committed(self, partition: TopicPartition, seconds: float) -> Committed | None:
        found = self._consumer.committed(_theirs(partition), metadata=True, timeout_ms=milliseconds(seconds))
        # confluent-kafka commits the metadata with the zero that ends it in C.
        return None if found is None else Committed(found.offset, (found.metadata or "").removesuffix("\0"))

    @translated()
    def commit(self, offsets: Offsets, seconds: float) -> None:
        self._consumer.commit(their_offsets(offsets), milliseconds(seconds))

    @translated()
    def close(self) -> None:
        self._consumer.close(timeout_ms=1000)


class GroupConsumer(Consumer, kafka.ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, consumer: kafka.KafkaConsumer, topic: str) -> None:
        super().__init__(consumer)
        self._rebalance = Rebalance()
        consumer.subscribe([topic], listener=self)
        self._fetch_options = consumer._fetcher.config
        self._least_bytes = self._fetch_options["fetch_min_bytes"]
        self._gathering_since: float | None = None

    def poll(self, seconds: float) -> Fetched:
        """An empty fetch costs this client a good deal too, so with no input it waits longer, for the first record."""
        if self._gathering_since is None:
            least, wait = self._least_bytes, _IDLE_FETCH_SECONDS
        else:  # this client fetches only while it is polled, and records have gathered during the scoring
            least = max(self._least_bytes, GATHER_BYTES)
            wait = max(self._gathering_since + GATHER_SECONDS - time.monotonic(), _SHORTEST_FETCH_SECONDS)
        self._fetch_options.update(fetch_min_bytes=least, fetch_max_wait_ms=milliseconds(wait))
        fetched = super().poll(seconds)
        self._gathering_since = time.monotonic() if fetched.records else None
        return fetched

    def take_rebalance(self) -> Rebalance:
        rebalance, self._rebalance = self._rebalance, Rebalance(is_evicted=self._rebalance.is_evicted)
        return rebalance

    @translated()
    def membership(self) -> Membership | None:
        # An evicted member's generation turns to -1.
        metadata = self._consumer.group_metadata()
        is_stable = metadata.state == MemberState.STABLE and metadata.generation_id > 0
        return Membership(metadata.member_id, metadata) if is_stable else None

    @translated()
    def pause(self, partitions: Collection[TopicPartition]) -> None:
        self._consumer.pause(*map(_theirs, partitions))

    @translated()
    def resume(self, partition: TopicPartition) -> None:
        self._consumer.resume(_theirs(partition))

    @translated()
    def high_watermark(self, partition: TopicPartition) -> int | None:
        end: int | None = self._consumer.highwater(_theirs(partition))
        return end

    # The client calls these inside poll(), on the thread that sends heartbeats. They must not wait for anything.

    def on_partitions_assigned(self, assigned: Collection[kafka.TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        for where in assigned:
            self._consumer.seek(where, 0)  # without a position, poll() would hold up all partitions to look one up
            self._rebalance.assigned.add(where.partition)

    def on_partitions_revoked(self, revoked: Collection[kafka.TopicPartition]) -> None:
        self._rebalance.revoke({where.partition for where in revoked})

    def on_partitions_lost(self, lost: Collection[kafka.TopicPartition]) -> None:
        self._rebalance.is_evicted = True
