"""One input partition's engine, and how far it has come."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import msgspec
from xxhash import xxh3_64_intdigest

from stream_od.alert import Alert
from stream_od.engine import Engine, Outcome
from stream_od.formats.messages import Decoded
from stream_od.kafka.checkpoint.snapshots import Manifest
from stream_od.kafka.checkpoint.verdicts import BETWEEN_SNAPSHOTS
from stream_od.kafka.client.types import Committed, Record
from stream_od.kafka.decoding import Decoder
from stream_od.kafka.rhythm import Rhythm
from stream_od.verdict import PlacedVerdict

_SNAPSHOTS_KEPT = 2


class CommitMetadata(msgspec.Struct, frozen=True, omit_defaults=True):
    """Committed with an offset. An offset without metadata that matches it was set by someone else."""

    offset: int
    seen: int
    rhythm: Rhythm = Rhythm()
    alerts_digest: int | None = None
    """Releases that wrote format 1 kept none."""
    verdict_position: int = 0

    @classmethod
    def of(cls, committed: Committed | None) -> Self | None:
        if committed is None:
            return None
        try:
            metadata = msgspec.json.decode(committed.metadata, type=cls)
        except msgspec.DecodeError:
            return None
        return metadata if metadata.offset == committed.offset else None


@dataclass
class Partition:
    number: int
    decode: Decoder
    engine: Engine
    offset: int
    """The next offset to read."""
    first_partitions: int
    manifests: list[Manifest]
    """What the state topic holds for it. The snapshot that the engine descends from comes last."""
    seen: int = 0
    """Messages read. Unlike offsets, this count shows whether a replay met all that the first reading did."""
    alerts_digest: int = 0
    """A running hash of the ids of its alerts. It shows whether a replay raised those that were published."""
    replayable: bool = False
    """Whether replaying from the last snapshot gives this engine. Until it does, nothing is scored or committed."""
    pending_alerts: list[Alert] = field(default_factory=list)
    """Those that no replay would raise. They are committed with the snapshot that makes the partition replayable."""
    rhythm: Rhythm = field(default_factory=Rhythm)
    uncommitted: Counter[str] = field(default_factory=Counter)
    verdicts: int = 0
    """How many it has applied."""
    verdict_position: int = 0
    """The next offset to read in the verdicts topic."""

    def consume(
        self, records: Sequence[Record], ready: Decoded | None = None
    ) -> Iterator[tuple[Decoded, Outcome | None]]:
        """The offset moves once all is scored, so no commit or snapshot falls among the records of one message.

        `ready` is the records, where they have been decoded already.
        """
        for decoded in [ready] if ready else self.decode(records, self.engine.settings):
            yield decoded, self.engine.process(decoded.batch) if len(decoded.batch) else None
        self.offset = records[-1].offset + 1
        self.seen += len(records)

    def note_alerts(self, alerts: Sequence[Alert]) -> None:
        for alert in alerts:
            self.alerts_digest = xxh3_64_intdigest(alert.id.encode(), seed=self.alerts_digest)

    def apply_verdict(self, verdict: PlacedVerdict) -> list[Alert] | None:
        """See `Engine.apply_verdict`."""
        if (alerts := self.engine.apply_verdict(verdict, verdict.offset)) is not None:
            self.verdicts += 1
            self.note_alerts(alerts)
        return alerts

    @property
    def takes_verdicts(self) -> bool:
        return self.verdicts - self.manifests[-1].verdicts < BETWEEN_SNAPSHOTS

    def to_commit(self) -> Committed:
        metadata = CommitMetadata(self.offset, self.seen, self.rhythm, self.alerts_digest, self.verdict_position)
        return Committed(self.offset, msgspec.json.encode(metadata).decode())

    def needs_snapshot(self, after_records: int, after_seconds: float) -> bool:
        if not (self.replayable and self.takes_verdicts):
            return True
        last = self.manifests[-1]
        behind = self.seen - last.seen
        return behind >= after_records or (behind > 0 and time.time() - last.taken >= after_seconds)

    def draft_manifest(self, topic_id: str | None) -> Manifest:
        return Manifest(
            partition=self.number,
            offset=self.offset,
            seen=self.seen,
            alerts_digest=self.alerts_digest,
            verdicts=self.verdicts,
            topic_id=topic_id,
            partitions=self.engine.partitions,
            first_partitions=self.first_partitions,
            taken=time.time(),
        )

    def note_snapshot(self, manifest: Manifest) -> list[Manifest]:
        """For one that has been committed. Returns those that are no longer needed."""
        manifests = [*self.manifests, manifest]
        self.manifests, self.replayable, self.pending_alerts = manifests[-_SNAPSHOTS_KEPT:], True, []
        return manifests[:-_SNAPSHOTS_KEPT]
