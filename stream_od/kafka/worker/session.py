"""The scoring loop of one group member. Any error ends the session, and the next one restores from Kafka."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stream_od.alert import Alert, Source
from stream_od.formats.messages import Decoded, Rejection
from stream_od.kafka.checkpoint.partition import Partition
from stream_od.kafka.checkpoint.snapshots import manifest_message
from stream_od.kafka.client.errors import KafkaError
from stream_od.kafka.client.publisher import Committer
from stream_od.kafka.client.reader import Reader
from stream_od.kafka.client.types import Membership, Message, Record
from stream_od.kafka.notices import gap_alert, idle_alert
from stream_od.kafka.worker.assignment import Assignment
from stream_od.kafka.worker.coverage_log import CoverageLog
from stream_od.kafka.worker.idle import IdleWatch
from stream_od.kafka.worker.member import Member, MembershipError, Polled
from stream_od.kafka.worker.outputs import Outputs
from stream_od.kafka.worker.placement import Placement
from stream_od.kafka.worker.status import Phase, Progress, Watch, WorkerStatus
from stream_od.kafka.worker.verdicts import Inbox

_COMMIT_SECONDS = 1.0
"""With nothing to publish, offsets are committed this often. Doing so also shows that the brokers are there."""
_ROUND_SECONDS = 0.02
"""The shortest round of a trickle. Each broker gathers its part, and their answers need not come together."""
_FULL_ROUND = 1000
_REST_SECONDS = 0.25
_LAST_SNAPSHOTS_SECONDS = 20.0

Report = Callable[[Sequence[Alert], Counter[str]], None]
"""Told after each commit what it published, and how many messages it scored, rejected and skipped."""


@dataclass
class Session:
    member: Member
    committer: Committer
    assignment: Assignment
    outputs: Outputs
    inbox: Inbox
    report: Report
    watch: Watch | None = None

    def __post_init__(self) -> None:
        self._job = self.outputs.job
        self._placement = Placement(self._job, self.outputs.layout.partitions)
        self._coverage_log = CoverageLog(self._job)
        self._idle_watch = IdleWatch(self._job, self.outputs.layout.partitions)
        # Output is committed in the step that makes it, so it never outlives the membership that it was made under.
        self._messages: list[Message] = []
        self._alerts: list[Alert] = []
        self._commit_at = 0.0
        self._finishing = False
        self._timestamps: dict[int, float] = {}

    def step(self) -> bool:
        """Poll, score and commit once. Returns whether the group is stable."""
        began = time.monotonic()
        polled = self.member.poll(self._poll_seconds())
        self.assignment.drop(polled.revoked)
        self.assignment.add(() if self._finishing else polled.assigned)
        if polled.membership is None:
            self._report_status(polled)
            return False
        self._take_in(polled)
        self._watch_for_idleness()
        self._commit(polled.membership)
        self._start_background_work()
        self._report_status(polled)
        self._pace(began, sum(map(len, polled.records.values())))
        return True

    def finish(self) -> None:
        """Stop reading, and snapshot each partition so that its next owner has nothing to replay."""
        self._finishing = True
        self._coverage_log.review(partition.engine for partition in self.assignment.ready.values())
        self.assignment.cancel_restores()
        self.member.pause(*self.assignment.ready)
        deadline = time.monotonic() + _LAST_SNAPSHOTS_SECONDS
        while time.monotonic() < deadline:
            self._commit_at = 0.0
            if self.step() and not self.assignment.saving:
                return

    def _take_in(self, polled: Polled) -> None:
        alerts, messages = self.inbox.deliver([p for p in self._followed() if p.number not in polled.out_of_range])
        self._alerts += alerts
        self._messages += messages
        decoded = self._job.decode.together(polled.records, self._job.config)
        for number, records in polled.records.items():
            self._score(self.assignment.ready[number], records, decoded.get(number))
        for number in polled.out_of_range:
            self._skip_gap(self.assignment.ready[number])
        if polled.is_corrupt:
            self._skip_unreadable()

    def _score(self, partition: Partition, records: Sequence[Record], ready: Decoded | None) -> None:
        for decoded, outcome in partition.consume(records, ready):
            partition.uncommitted["scored"] += len(decoded.batch)
            partition.uncommitted["tombstones"] += decoded.tombstones
            self._reject(partition, decoded.rejected)
            if outcome:
                alerts = self._placement.screen(outcome.alerts, partition.engine)
                partition.note_alerts(alerts)
                self._alerts += alerts
                self._messages += self.outputs.scores(records, decoded.batch, outcome)
                self._coverage_log.note(decoded.batch, partition.engine)

    def _reject(self, partition: Partition, rejections: Sequence[Rejection]) -> None:
        partition.uncommitted["rejected"] += len(rejections)
        self._messages += [self.outputs.rejection(partition.number, rejection) for rejection in rejections]

    def _skip_gap(self, partition: Partition) -> None:
        with Reader(self._job.clients) as reader:
            lost = range(self.member.position(partition.number), reader.extent(self._job.input(partition.number)).start)
        if not lost:
            raise MembershipError(f"{self._job.label(partition.number)} now ends before offset {lost.start}")
        partition.pending_alerts.append(gap_alert(self._job.topic, partition.number, lost))
        # What came before the gap can never be replayed, so it must be snapshotted.
        partition.offset, partition.replayable = lost.stop, False
        self.assignment.restart_snapshot(partition.number)
        self.member.pause(partition.number)

    def _skip_unreadable(self) -> None:
        with Reader(self._job.clients) as reader:
            found = {
                partition.number: reader.unreadable_from(self._job.input(partition.number), partition.offset)
                for partition in self._followed()
            }
        if not any(found.values()):
            raise KafkaError(f"a fetch from '{self._job.topic}' was corrupt")
        for number, offsets in found.items():
            if offsets:
                partition = self.assignment.ready[number]
                self._reject(partition, [Rejection(at, "the Kafka client cannot parse it", b"") for at in offsets])
                partition.offset = offsets[-1] + 1
                self.member.follow(number, partition.offset)

    def _watch_for_idleness(self) -> None:
        if (first := self.assignment.ready.get(0)) and first.replayable:
            before, first.rhythm = first.rhythm, self._idle_watch.advance(first.rhythm)
            if first.rhythm.idle != before.idle:
                self._alerts.append(idle_alert(Source(self._job.topic, 0, first.offset), before, first.rhythm))

    def _commit(self, membership: Membership) -> None:
        manifests = self.assignment.collect_written()
        saved = {manifest.partition for manifest in manifests}
        partitions = [each for each in self.assignment.ready.values() if each.replayable or each.number in saved]
        alerts = [*self._alerts, *(alert for partition in partitions for alert in partition.pending_alerts)]
        messages = [self.outputs.alert(alert) for alert in alerts] + self._messages
        messages += [manifest_message(self._job, manifest) for manifest in manifests]
        if not messages and not (partitions and time.monotonic() >= self._commit_at):
            return
        for partition in self._followed():
            partition.offset = max(partition.offset, self.member.position(partition.number))
        offsets = {self._job.input(partition.number): partition.to_commit() for partition in partitions}
        self.committer.commit(messages, offsets, membership)
        self.report(alerts, sum((partition.uncommitted for partition in partitions), Counter()))

        self._messages, self._alerts, self._commit_at = [], [], time.monotonic() + _COMMIT_SECONDS
        for partition in partitions:
            partition.uncommitted.clear()
        for manifest in manifests:
            was_replayable = self.assignment.ready[manifest.partition].replayable
            self.assignment.note_snapshot(manifest)
            if not was_replayable:
                self._follow(self.assignment.ready[manifest.partition])

    def _start_background_work(self) -> None:
        for partition in self.assignment.collect_restored():
            partition.pending_alerts = self._placement.screen(partition.pending_alerts, partition.engine)
            if partition.replayable:
                self._follow(partition)
        settings = self._job.config.kafka
        self.assignment.start_snapshot(1 if self._finishing else settings.snapshot_records, settings.snapshot_seconds)

    def _follow(self, partition: Partition) -> None:
        if not self._finishing:
            self.member.follow(partition.number, partition.offset)

    def _followed(self) -> list[Partition]:
        return [partition for partition in self.assignment.ready.values() if partition.replayable]

    def _report_status(self, polled: Polled) -> None:
        if not self.watch:
            return
        partitions, engines = self.outputs.layout.partitions, self.assignment.engines
        if polled.membership is None:
            self.watch(WorkerStatus("joining", partitions, engines))
            return
        phase: Phase = "scoring" if all(engines.values()) else "restoring"
        stamps = (records[0].timestamp for records in polled.records.values())
        latencies = [time.time() - stamp / 1000 for stamp in stamps if stamp >= 0]
        lasts = {number: records[-1].timestamp / 1000 for number, records in polled.records.items()}
        self._timestamps |= {number: stamp for number, stamp in lasts.items() if stamp >= 0}
        self.watch(WorkerStatus(phase, partitions, engines, self._progress, latencies))

    def _progress(self, number: int) -> Progress:
        partition, end = self.assignment.ready[number], self.member.end(number)
        lag, snapshot = None if end is None else max(end - partition.offset, 0), partition.manifests[-1]
        unsaved = partition.seen - snapshot.seen
        return Progress(lag, snapshot.taken, unsaved, partition.offset, self._timestamps.get(number))

    def _poll_seconds(self) -> float:
        busy = self.assignment.restoring or self.assignment.saving
        return _REST_SECONDS if self._followed() and not busy else _ROUND_SECONDS

    def _pace(self, began: float, records: int) -> None:
        if not (self.assignment.ready or self.assignment.restoring):
            time.sleep(_REST_SECONDS)  # with nothing to fetch, poll() spins
        elif records < _FULL_ROUND:
            time.sleep(max(0.0, began + _ROUND_SECONDS - time.monotonic()))
