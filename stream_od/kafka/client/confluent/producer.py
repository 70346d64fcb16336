"""confluent-kafka's producer."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import confluent_kafka
from confluent_kafka import KafkaError as Code
from confluent_kafka import KafkaException

from stream_od.kafka.client.confluent.errors import translate, translated
from stream_od.kafka.client.confluent.generation import Proof
from stream_od.kafka.client.errors import FatalError, KafkaError, NewGenerationError, RetriableError
from stream_od.kafka.client.timing import BLOCK_SECONDS
from stream_od.kafka.client.types import Membership, Message, Offsets, topics_of

_ANY_PARTITION = -1


class Producer:
    def __init__(self, producer: confluent_kafka.Producer, patience: float) -> None:
        self._open: confluent_kafka.Producer | None = producer
        self._patience = patience
        self._sending = threading.Lock()  # a flush would take the reports of another thread's messages

    @property
    def _producer(self) -> confluent_kafka.Producer:
        if (producer := self._open) is None:
            raise KafkaError("the producer is closed")
        return producer

    def send(self, messages: Sequence[Message]) -> list[int]:
        offsets = [0] * len(messages)
        self._deliver(messages, offsets.__setitem__)
        return offsets

    def add_messages(self, messages: Sequence[Message]) -> None:
        try:
            self._deliver(messages, None)
        except KafkaError:
            self._raise_lasting_cause(f"to write to {topics_of(messages)}")
            raise

    def _raise_lasting_cause(self, doing: str) -> None:
        """Messages that a failed transaction purges do not say why. A call that is out of turn does."""
        try:
            self._producer.begin_transaction()
        except KafkaException as error:
            if isinstance(cause := translate(error.args[0], doing), FatalError):
                raise cause from error

    def _deliver(self, messages: Sequence[Message], note_offset: Callable[[int, int], None] | None) -> None:
        failures: list[tuple[Code, str]] = []

        def report(error: Code | None, message: Any, index: int = 0) -> None:
            if error:
                failures.append((error, message.topic()))
            elif note_offset:
                note_offset(index, message.offset())

        with self._sending:
            producer = self._producer
            for index, message in enumerate(messages):
                partition = _ANY_PARTITION if message.partition is None else message.partition
                callback = partial(report, index=index) if note_offset else report
                try:
                    producer.produce(message.topic, message.value, message.key, partition, callback)
                except KafkaException as error:
                    failures.append((error.args[0], message.topic))
                    break
            with translated():
                unsent = producer.flush(self._patience)
        if failures:
            # One failure ends a transaction, and the other messages then fail for that.
            cause, topic = min(failures, key=lambda failure: failure[0].code() < 0)
            raise translate(cause, f"to write to '{topic}'")
        if unsent:
            raise RetriableError(f"Kafka did not take {unsent} messages in {self._patience:g} s")

    @translated()
    def init_transactions(self) -> None:
        self._producer.init_transactions(BLOCK_SECONDS)

    @translated()
    def begin_transaction(self) -> None:
        self._producer.begin_transaction()

    @translated()
    def add_offsets(self, offsets: Offsets, membership: Membership) -> None:
        proof = membership.proof
        assert isinstance(proof, Proof)
        positions = [confluent_kafka.TopicPartition(*where, *committed) for where, committed in offsets.items()]
        generation = proof.current()
        try:
            self._producer.send_offsets_to_transaction(positions, generation.metadata, self._patience)
        except KafkaException as error:
            if error.args[0].code() != Code.ILLEGAL_GENERATION or not proof.moves_past(generation):
                raise
            self._producer.abort_transaction(self._patience)
            raise NewGenerationError from None

    @translated()
    def commit_transaction(self) -> None:
        self._producer.commit_transaction(self._patience)

    def close(self) -> None:
        """The library's `close` would free the client under a thread that is still sending. The last user frees it."""
        producer, self._open = self._open, None
        if producer is not None:
            producer.purge(blocking=False)
