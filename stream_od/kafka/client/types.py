"""What passes between a Kafka library and the rest of the program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

FETCH_BYTES = 8 << 20
"""A partition with a backlog can miss a turn while idle ones are waited for, so it needs work in hand."""
POLL_RECORDS = 5000


class TopicPartition(NamedTuple):
    topic: str
    partition: int


class Record(msgspec.Struct, gc=False):
    """A message that was read."""

    partition: int
    offset: int
    timestamp: int
    """Milliseconds since 1970, or negative if there is none."""
    key: bytes | None
    value: bytes | None


class Message(msgspec.Struct, gc=False):
    """A message to be written."""

    topic: str
    value: bytes | None
    key: bytes | None = None
    partition: int | None = None

    def tombstone(self) -> "Message":
        return Message(self.topic, None, self.key, self.partition)


def topics_of(messages: Sequence[Message]) -> str:
    """For an error."""
    return " and ".join(sorted({f"'{message.topic}'" for message in messages}))


class Committed(NamedTuple):
    offset: int
    metadata: str = ""


Offsets = Mapping[TopicPartition, Committed]


@dataclass
class Fetched:
    """One poll. A consumer's position never passes a record that has not been handed over in one of these."""

    records: Mapping[TopicPartition, Sequence[Record]] = field(default_factory=dict)
    out_of_range: Sequence[TopicPartition] = ()
    """Their positions are not in the log."""
    is_corrupt: bool = False
    """A message cannot be parsed. The library may not say in which partition."""


class Membership(NamedTuple):
    """A place in one generation of a stable group. The brokers refuse a commit under an outdated one."""

    member_id: str
    proof: object
    """What the library's producer needs to commit under it."""


@dataclass
class Rebalance:
    """What the group has changed since this was last asked."""

    assigned: set[int] = field(default_factory=set)
    """These start paused."""
    revoked: set[int] = field(default_factory=set)
    is_evicted: bool = False

    def revoke(self, numbers: set[int]) -> None:
        self.revoked |= numbers
        self.assigned -= numbers


class Topic(NamedTuple):
    id: str | None
    """It differs if the topic is deleted and made again. Brokers before 2.8 have none."""
    partitions: int
    replicas: int
    """Of the partition that has fewest."""
    operations: frozenset[str] | None
    """Those that we are allowed, such as READ and DESCRIBE_CONFIGS, if the brokers say."""


class TopicPlan(NamedTuple):
    partitions: int
    replicas: int | None = None
    """None for the brokers' default."""
    config: Mapping[str, str] = {}


class Group(NamedTuple):
    members: int
    operations: frozenset[str] | None
