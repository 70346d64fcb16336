"""The one place where Kafka clients are made."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import AuthorizationError, KafkaError, KafkaTimeoutError
from kafka.protocol.consumer import (
    FetchResponse,
    ListOffsetsResponse,
    OffsetFetchResponse,
    OffsetForLeaderEpochResponse,
)
from kafka.protocol.producer import ProduceResponse

from stream_od.errors import StreamOdError
from stream_od.kafka_settings import KafkaSettings


class UnreachableError(StreamOdError):
    """No broker answered."""


@dataclass(frozen=True)
class Clients:
    brokers: str
    settings: KafkaSettings

    def __post_init__(self) -> None:
        _build_decoders()

    def check_reachable(self) -> None:
        # Only a producer starts no thread before it connects, so only a producer can fail without a leak.
        try:
            self.producer(enable_idempotence=False).close()
        except ValueError:
            raise StreamOdError(f"--brokers must be HOST:PORT[,HOST:PORT...], not '{self.brokers}'") from None
        except KafkaTimeoutError:
            raise UnreachableError(f"no Kafka broker answers at {self.brokers}") from None

    def admin(self) -> KafkaAdminClient:
        return KafkaAdminClient(**self._connection())

    def consumer(self, **options: Any) -> KafkaConsumer:
        """A consumer that sees only committed records, and never moves an offset or makes a topic by itself."""
        defaults = {
            "isolation_level": "read_committed",
            "enable_auto_commit": False,
            "auto_offset_reset": "none",
            "allow_auto_create_topics": False,
            "metrics_enabled": False,
            "max_poll_records": 5000,
            "fetch_max_bytes": 16 << 20,
            # A partition with a backlog can miss a turn while idle ones are waited for, so it needs work in hand.
            "max_partition_fetch_bytes": 8 << 20,
        }
        return KafkaConsumer(**self._connection() | defaults | options)

    def producer(self, **options: Any) -> KafkaProducer:
        defaults = {"allow_auto_create_topics": False, "metrics_enabled": False, "max_block_ms": 20_000}
        return KafkaProducer(**self._connection() | defaults | options)

    def _connection(self) -> dict[str, Any]:
        return {
            "bootstrap_servers": self.brokers,
            "client_id": "stream-od",
            "bootstrap_timeout_ms": milliseconds(self.settings.connect_timeout_seconds),
            "reconnect_backoff_max_ms": 1000,
            # poll() can sleep this long although records are waiting, and so can a transaction that follows another.
            "retry_backoff_ms": 5,
        }


@cache
def _build_decoders() -> None:
    """The client builds a decoder on first use, and two threads that do so at once can leave it broken for good.

    These are the responses that two of our clients can be the first to get.
    """
    for kind in FetchResponse, ListOffsetsResponse, OffsetFetchResponse, OffsetForLeaderEpochResponse, ProduceResponse:
        for version in range(kind.max_version + 1):
            kind.decode(kind(version=version).encode(), version=version)


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn what the client raises into one line for the user."""
    try:
        yield
    except AuthorizationError as error:
        raise StreamOdError(f"Kafka denied access ({error}); docs/kafka.md lists the ACLs needed") from error
    except KafkaError as error:
        raise StreamOdError(f"Kafka failed: {error}") from error
