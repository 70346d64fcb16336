"""Writing to Kafka: in transactions that the group fences, and outside them."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import wait
from typing import Any

from kafka import ConsumerGroupMetadata, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaTimeoutError

from stream_od.kafka.background import in_background
from stream_od.kafka.clients import Clients, milliseconds
from stream_od.kafka.outputs import Message

Offsets = Mapping[TopicPartition, OffsetAndMetadata]


class Publisher:
    def __init__(self, clients: Clients, message_limit: int, **options: Any) -> None:
        self._producer: KafkaProducer = clients.producer(batch_size=message_limit // 2, **options)

    def send(self, messages: Iterable[Message]) -> list[Any]:
        """Wait until the brokers have every message. Returns where each was written."""
        sent = [
            self._producer.send(topic, value, key, partition=partition) for topic, value, key, partition in messages
        ]
        self._producer.flush()
        return [future.get() for future in sent]

    def close(self) -> None:
        # With a timeout, close() gives up before it stops the client's thread. Without one, it waits for the brokers.
        wait([in_background(self._producer.close)], timeout=1)


class Committer(Publisher):
    """After any error it must be replaced: the client carries a failed transaction's offsets into its next one."""

    def __init__(self, clients: Clients, message_limit: int, transactional_id: str) -> None:
        self._timeout = clients.settings.transaction_timeout_seconds
        super().__init__(
            clients,
            message_limit,
            transactional_id=transactional_id,
            transaction_timeout_ms=milliseconds(self._timeout),
            linger_ms=50,  # `send` flushes, so this fills batches and delays nothing
        )

    def begin_work(self) -> None:
        """Also aborts whatever an earlier committer with this id left open."""
        self._producer.init_transactions()

    def commit(self, messages: Sequence[Message], offsets: Offsets, membership: ConsumerGroupMetadata) -> None:
        """Publish the messages and the offsets together, or neither. After an error, either may have happened."""
        transaction = in_background(self._transact, messages, offsets, membership)
        try:
            transaction.result(self._timeout)  # the client itself would wait without limit
        except TimeoutError:
            raise KafkaTimeoutError(f"a transaction got no answer in {self._timeout:g} s") from None

    def _transact(self, messages: Sequence[Message], offsets: Offsets, membership: ConsumerGroupMetadata) -> None:
        self._producer.begin_transaction()
        # Each send is checked first: the client can report a commit as done when a failed send has aborted it.
        self.send(messages)
        self._producer.send_offsets_to_transaction(offsets, membership)
        self._producer.commit_transaction()
