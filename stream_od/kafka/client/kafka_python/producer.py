"""kafka-python's producer."""

import time
from collections.abc import Sequence
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError

from stream_od.kafka.client.errors import RetriableError
from stream_od.kafka.client.kafka_python.consumer import their_offsets
from stream_od.kafka.client.kafka_python.errors import translate, translated
from stream_od.kafka.client.timing import milliseconds
from stream_od.kafka.client.types import Membership, Message, Offsets, topics_of


class Producer:
    def __init__(self, producer: KafkaProducer) -> None:
        self._producer = producer

    @translated()
    def send(self, messages: Sequence[Message]) -> list[int]:
        return self._offsets([(message, self._enqueue(message)) for message in messages])

    def _enqueue(self, message: Message) -> Any:
        return self._producer.send(message.topic, message.value, message.key, partition=message.partition)

    def _offsets(self, sent: Sequence[tuple[Message, Any]]) -> list[int]:
        self._producer.flush()
        offsets = []
        for message, future in sent:
            try:
                offsets.append(future.get().offset)
            except KafkaError as error:
                raise translate(error, f"to write to '{message.topic}'") from error
        return offsets

    @translated()
    def init_transactions(self) -> None:
        self._producer.init_transactions()

    @translated()
    def begin_transaction(self) -> None:
        self._producer.begin_transaction()

    @translated()
    def add_messages(self, messages: Sequence[Message]) -> None:
        """A batch is taken or refused whole, so one future speaks for it. One for each message is most of the cost."""
        sent, shared, at = [], [], 0
        while at < len(messages):
            sent.append((messages[at], future := self._enqueue(messages[at])))
            result = future._produce_future
            if added := self._fill_batch(result, messages, at):
                shared.append((future, result))
            at += 1 + added
        self._offsets(sent)
        if any(future._produce_future is not result for future, result in shared):
            # The client has split the batch, and no future tells what became of the other parts.
            raise RetriableError(f"a batch for {topics_of(messages)} was too large for the brokers")

    def _fill_batch(self, result: Any, messages: Sequence[Message], first: int) -> int:
        """Add those that follow `first` to its batch, while they name its partition and fit. Returns how many."""
        topic, partition = where = result.topic_partition
        accumulator, now = self._producer._accumulator, milliseconds(time.time())
        with accumulator._tp_lock(where):
            batches = accumulator._batches.get(where)
            if not batches or batches[-1].produce_future is not result:  # it is on its way already
                return 0
            append = batches[-1].records.append
            for at in range(first + 1, len(messages)):
                message = messages[at]
                if (
                    message.partition != partition
                    or message.topic != topic
                    or not append(now, message.key, message.value)
                ):
                    return at - first - 1
        return len(messages) - first - 1

    @translated()
    def add_offsets(self, offsets: Offsets, membership: Membership) -> None:
        self._producer.send_offsets_to_transaction(their_offsets(offsets), membership.proof)

    @translated()
    def commit_transaction(self) -> None:
        self._producer.commit_transaction()

    @translated()
    def close(self) -> None:
        self._producer.close()  # with a timeout, it would give up before it stops the client's thread
