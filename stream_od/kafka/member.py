"""A place in the consumer group: which partitions are ours, their records, and the proof that fences our commits."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from kafka import ConsumerGroupMetadata, ConsumerRebalanceListener, KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.errors import CorruptRecordError, OffsetOutOfRangeError
from kafka.structs import MemberState

from stream_od.kafka.clients import milliseconds
from stream_od.kafka.job import Job

_JOIN_POLL_SECONDS = 0.25
_METADATA_AGE_SECONDS = 5
_SESSIONS_TO_JOIN = 4


class MembershipError(Exception):
    """What this member holds can no longer be trusted. It must leave, and a new one join."""


@dataclass
class Polled:
    membership: ConsumerGroupMetadata | None = None
    """Under which the records were read. None while the group rebalances: nothing may be committed then."""
    revoked: set[int] = field(default_factory=set)
    assigned: set[int] = field(default_factory=set)
    """These stay paused until `follow`."""
    records: dict[int, list[ConsumerRecord]] = field(default_factory=dict)
    out_of_range: list[int] = field(default_factory=list)
    corruption: CorruptRecordError | None = None
    """The client does not say in which partition."""


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, job: Job, partitions: int) -> None:
        settings = job.config.kafka
        self._job, self._partitions = job, partitions
        self._consumer: KafkaConsumer = job.clients.consumer(
            group_id=job.group,
            partition_assignment_strategy=[CooperativeStickyAssignor],
            session_timeout_ms=milliseconds(settings.session_timeout_seconds),
            heartbeat_interval_ms=milliseconds(min(settings.session_timeout_seconds / 5, 1)),
            max_poll_interval_ms=milliseconds(settings.poll_interval_seconds),
            metadata_max_age_ms=milliseconds(_METADATA_AGE_SECONDS),
            fetch_max_wait_ms=250,
        )
        self._consumer.subscribe([job.topic], listener=self)
        self._polled = Polled()
        self._member_id: str | None = None
        self._lost = False
        self._stable = False
        self._stable_at = time.monotonic()

    def close(self) -> None:
        self._consumer.close(timeout_ms=1000)

    def poll(self, seconds: float) -> Polled:
        """Call again at once if there is no membership: a join that ends between two polls is thrown away."""
        if (partitions := len(self._consumer.partitions_for_topic(self._job.topic))) != self._partitions:
            raise MembershipError(f"'{self._job.topic}' now has {partitions} partitions, not {self._partitions}")
        polled = self._polled = Polled()
        try:
            fetched = self._consumer.poll(milliseconds(seconds if self._stable else _JOIN_POLL_SECONDS))
            polled.records = {where.partition: records for where, records in fetched.items()}
        except OffsetOutOfRangeError as error:
            polled.out_of_range = [where.partition for where in error.args[0]]
        except CorruptRecordError as error:
            polled.corruption = error
        polled.membership = self._membership(has_read=bool(polled.records or polled.corruption))
        return polled

    def follow(self, partition: int, offset: int) -> None:
        self._consumer.seek(self._job.input(partition), offset)
        self._consumer.resume(self._job.input(partition))

    def pause(self, *partitions: int) -> None:
        self._consumer.pause(*map(self._job.input, partitions))

    def position(self, partition: int) -> int:
        """Past the last record returned, and past any transaction markers and aborted records after it."""
        return int(self._consumer.position(self._job.input(partition), timeout_ms=0))

    def end(self, partition: int) -> int | None:
        """As of the last fetch, if there has been one."""
        end: int | None = self._consumer.highwater(self._job.input(partition))
        return end

    def _membership(self, has_read: bool) -> ConsumerGroupMetadata | None:
        # An evicted member's generation turns to -1, for which brokers skip fencing. It must never reach a commit.
        membership = self._consumer.group_metadata()
        self._stable = membership.state == MemberState.STABLE and membership.generation_id > 0
        # An eviction during a join reaches no listener. Only the new member id shows it.
        renamed = self._stable and self._member_id not in (None, membership.member_id)
        if self._lost or renamed or (has_read and not self._stable):
            raise MembershipError("the group has dropped this worker")
        if self._stable:
            self._member_id, self._stable_at = membership.member_id, time.monotonic()
            return membership
        if time.monotonic() - self._stable_at > _SESSIONS_TO_JOIN * self._job.config.kafka.session_timeout_seconds:
            raise MembershipError("the group does not finish rebalancing")
        return None

    # The client calls these inside poll(), on the thread that sends heartbeats. They must not wait for anything.

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        for where in assigned:
            self._consumer.seek(where, 0)  # without a position, poll() would hold up all partitions to look one up
            self._polled.assigned.add(where.partition)

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        numbers = {where.partition for where in revoked}
        self._polled.revoked |= numbers
        self._polled.assigned -= numbers

    def on_partitions_lost(self, lost: Collection[TopicPartition]) -> None:
        self._lost = True
