"""The scoring loop of one group member. Any error ends the session, and the next one restores from Kafka."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kafka import ConsumerGroupMetadata
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import CorruptRecordError

from stream_od.alert import Alert, Source
from stream_od.formats.messages import Rejection
from stream_od.kafka.holdings import Holdings
from stream_od.kafka.idle import IdleWatch
from stream_od.kafka.member import Member, MembershipError, Polled
from stream_od.kafka.notices import gap_alert, idle_alert
from stream_od.kafka.outputs import Message, Outputs
from stream_od.kafka.partition import Partition
from stream_od.kafka.placement import Placement
from stream_od.kafka.publisher import Committer
from stream_od.kafka.pulse import Phase, Progress, Pulse, Watch
from stream_od.kafka.reader import Reader
from stream_od.kafka.snapshots import manifest_message

_COMMIT_SECONDS = 1.0
"""With nothing to publish, offsets are committed this often. Doing so also shows that the brokers are there."""
_ROUND_SECONDS = 0.02
"""Input that trickles in is gathered for this long, because a small batch costs nearly as much as a large one."""
_FULL_ROUND = 1000
_REST_SECONDS = 0.25
_LAST_SNAPSHOTS_SECONDS = 20.0

Report = Callable[[Sequence[Alert], Counter[str]], None]
"""Told after each commit what it published, and how many messages it scored, rejected and skipped."""


@dataclass
class Session:
    member: Member
    committer: Committer
    holdings: Holdings
    outputs: Outputs
    report: Report
    watch: Watch | None = None

    def __post_init__(self) -> None:
        self._job = self.outputs.job
        self._placement = Placement(self._job, self.outputs.layout.partitions)
        self._idle_watch = IdleWatch(self._job, self.outputs.layout.partitions)
        # Output is committed in the step that makes it, so it never outlives the membership that it was made under.
        self._messages: list[Message] = []
        self._alerts: list[Alert] = []
        self._commit_at = 0.0
        self._finishing = False

    def step(self) -> bool:
        """Poll, score and commit once. Returns whether the group is stable."""
        began = time.monotonic()
        polled = self.member.poll(self._poll_seconds())
        self.holdings.drop(polled.revoked)
        self.holdings.add(() if self._finishing else polled.assigned)
        if polled.membership is None:
            self._pulse(polled)
            return False
        self._take_in(polled)
        self._watch_for_idleness()
        self._commit(polled.membership)
        self._start_background_work()
        self._pulse(polled)
        self._pace(began, sum(map(len, polled.records.values())))
        return True

    def finish(self) -> None:
        """Stop reading, and snapshot each partition so that its next owner has nothing to replay."""
        self._finishing = True
        self.holdings.cancel_restores()
        self.member.pause(*self.holdings.ready)
        deadline = time.monotonic() + _LAST_SNAPSHOTS_SECONDS
        while time.monotonic() < deadline:
            self._commit_at = 0.0
            if self.step() and not self.holdings.saving:
                return

    def _take_in(self, polled: Polled) -> None:
        for number, records in polled.records.items():
            self._score(self.holdings.ready[number], records)
        for number in polled.out_of_range:
            self._skip_gap(self.holdings.ready[number])
        if polled.corruption:
            self._skip_unreadable(polled.corruption)

    def _score(self, partition: Partition, records: Sequence[ConsumerRecord]) -> None:
        decoded, outcome = partition.consume(records)
        partition.uncommitted.update(scored=len(decoded.batch), tombstones=decoded.tombstones)
        self._reject(partition, decoded.rejected)
        if outcome:
            self._alerts += self._placement.screen(outcome.alerts)
            self._messages += self.outputs.scores(records, decoded.batch.offsets, outcome)

    def _reject(self, partition: Partition, rejections: Sequence[Rejection]) -> None:
        partition.uncommitted.update(rejected=len(rejections))
        self._messages += [self.outputs.rejection(partition.number, rejection) for rejection in rejections]

    def _skip_gap(self, partition: Partition) -> None:
        with Reader(self._job.clients) as reader:
            lost = range(self.member.position(partition.number), reader.extent(self._job.input(partition.number)).start)
        if not lost:
            raise MembershipError(f"{self._job.label(partition.number)} now ends before offset {lost.start}")
        self._alerts.append(gap_alert(self._job.topic, partition.number, lost))
        # What came before the gap can never be replayed, so it must be snapshotted.
        partition.offset, partition.anchored = lost.stop, False
        self.member.pause(partition.number)

    def _skip_unreadable(self, error: CorruptRecordError) -> None:
        with Reader(self._job.clients) as reader:
            found = {
                partition.number: reader.unreadable_from(self._job.input(partition.number), partition.offset)
                for partition in self._followed()
            }
        if not any(found.values()):
            raise error
        for number, offsets in found.items():
            if offsets:
                partition = self.holdings.ready[number]
                self._reject(partition, [Rejection(at, "the Kafka client cannot parse it", b"") for at in offsets])
                partition.offset = offsets[-1] + 1
                self.member.follow(number, partition.offset)

    def _watch_for_idleness(self) -> None:
        if first := self.holdings.ready.get(0):
            before, first.rhythm = first.rhythm, self._idle_watch.advance(first.rhythm)
            if first.rhythm.idle != before.idle:
                self._alerts.append(idle_alert(Source(self._job.topic, 0, first.offset), before, first.rhythm))

    def _commit(self, membership: ConsumerGroupMetadata) -> None:
        partitions = self.holdings.ready.values()
        manifests = self.holdings.collect_written()
        messages = [
            *map(self.outputs.alert, self._alerts),
            *self._messages,
            *(manifest_message(self._job, manifest) for manifest in manifests),
        ]
        if not messages and not (partitions and time.monotonic() >= self._commit_at):
            return
        for partition in self._followed():
            partition.offset = max(partition.offset, self.member.position(partition.number))
        offsets = {self._job.input(partition.number): partition.bookmark() for partition in partitions}
        self.committer.commit(messages, offsets, membership)
        self.report(self._alerts, sum((partition.uncommitted for partition in partitions), Counter()))

        self._messages, self._alerts, self._commit_at = [], [], time.monotonic() + _COMMIT_SECONDS
        for partition in partitions:
            partition.uncommitted.clear()
        for manifest in manifests:
            was_anchored = self.holdings.ready[manifest.partition].anchored
            self.holdings.anchor(manifest)
            if not was_anchored:
                self._follow(self.holdings.ready[manifest.partition])

    def _start_background_work(self) -> None:
        for partition in self.holdings.collect_restored():
            if partition.anchored:
                self._follow(partition)
        settings = self._job.config.kafka
        self.holdings.start_snapshot(1 if self._finishing else settings.snapshot_records, settings.snapshot_seconds)

    def _follow(self, partition: Partition) -> None:
        if not self._finishing:
            self.member.follow(partition.number, partition.offset)

    def _followed(self) -> list[Partition]:
        return [partition for partition in self.holdings.ready.values() if partition.anchored]

    def _pulse(self, polled: Polled) -> None:
        if not self.watch:
            return
        partitions, engines = self.outputs.layout.partitions, self.holdings.engines
        if polled.membership is None:
            self.watch(Pulse("joining", partitions, engines))
            return
        phase: Phase = "scoring" if all(engines.values()) else "restoring"
        stamps = (records[0].timestamp for records in polled.records.values())
        latencies = [time.time() - stamp / 1000 for stamp in stamps if stamp >= 0]
        self.watch(Pulse(phase, partitions, engines, self._progress, latencies))

    def _progress(self, number: int) -> Progress:
        partition, end = self.holdings.ready[number], self.member.end(number)
        lag, snapshot = None if end is None else max(end - partition.offset, 0), partition.manifests[-1]
        return Progress(lag, snapshot.taken, partition.seen - snapshot.seen)

    def _poll_seconds(self) -> float:
        busy = self.holdings.restoring or self.holdings.saving
        return _REST_SECONDS if self._followed() and not busy else _ROUND_SECONDS

    def _pace(self, began: float, records: int) -> None:
        if not (self.holdings.ready or self.holdings.restoring):
            time.sleep(_REST_SECONDS)  # with nothing to fetch, poll() spins
        elif records < _FULL_ROUND:
            time.sleep(max(0.0, began + _ROUND_SECONDS - time.monotonic()))
