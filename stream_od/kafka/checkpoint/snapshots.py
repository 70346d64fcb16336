"""Snapshots in the state topic.

Partition 0 is a catalogue of small manifests, so a restore finds its snapshot without reading any other. The
remaining partitions hold the chunks. A manifest is written twice: as a draft before its chunks, so that a crash
leaves nothing that cannot be found and removed, and complete in a transaction, which makes the snapshot count.
"""

import uuid
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from stream_od.checkpoint import snapshot
from stream_od.checkpoint.saved import SavedEngine
from stream_od.errors import StreamOdError
from stream_od.kafka.client.publisher import Publisher
from stream_od.kafka.client.reader import Reader
from stream_od.kafka.client.types import Message, TopicPartition
from stream_od.kafka.job import Job, TopicLayout

CATALOGUE = 0
UPGRADE = "The group's state is intact: upgrade this worker to the release that wrote it"


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    id: str = msgspec.field(default_factory=lambda: uuid.uuid4().hex)
    partition: int
    offset: int
    """The snapshot has learned every record before this one."""
    seen: int
    alerts_digest: int = 0
    verdicts: int = 0
    topic_id: str | None = None
    partitions: int
    first_partitions: int
    """How many partitions the input had when the group began."""
    taken: float
    chunks: int = 0
    chunk_partition: int = 0
    chunk_offsets: tuple[int, int] | None = None
    """Where the chunks start and stop. None in a draft."""


def read_catalogue(job: Job, reader: Reader) -> list[Manifest]:
    """The job's manifests and drafts for all partitions, oldest first."""
    entries = read_entries(job, reader, _prefix(job, "manifest"))
    try:
        return [msgspec.json.decode(value, type=Manifest) for value in entries]
    except msgspec.DecodeError as error:
        raise StreamOdError(f"'{job.state_topic}' holds a manifest that cannot be read ({error}). {UPGRADE}") from None


def read_entries(job: Job, reader: Reader, prefix: bytes) -> list[bytes]:
    """The latest value of each key in the catalogue that begins so, oldest first."""
    catalogue = TopicPartition(job.state_topic, CATALOGUE)
    latest: dict[bytes, bytes | None] = {}
    for records in reader.read(catalogue, reader.extent(catalogue).start, reader.written_end(catalogue)):
        for record in records:
            if record.key and record.key.startswith(prefix):
                latest.pop(record.key, None)
                latest[record.key] = record.value
    return [value for value in latest.values() if value]


def read_snapshot(job: Job, reader: Reader, manifest: Manifest) -> SavedEngine:
    """A missing or altered chunk fails the model's own length or checksum."""
    keys = chunk_keys(job, manifest)
    chunks = dict.fromkeys(keys, b"")
    where = TopicPartition(job.state_topic, manifest.chunk_partition)
    for records in reader.read(where, *manifest.chunk_offsets or (0, 0)):
        chunks.update((record.key, record.value or b"") for record in records if record.key in chunks)
    return snapshot.decode(b"".join(chunks.values()))


def write_snapshot(job: Job, layout: TopicLayout, publisher: Publisher, draft: Manifest, data: bytes) -> Manifest:
    """The snapshot counts once `manifest_message` of the result is committed."""
    size = layout.message_limit
    starts = range(0, len(data), size)
    last = layout.state_partitions - 1
    draft = replace(draft, chunks=len(starts), chunk_partition=last - draft.partition % max(last, 1))
    publisher.send([manifest_message(job, draft)])
    offsets = [
        publisher.send([Message(job.state_topic, data[start : start + size], key, draft.chunk_partition)])[0]
        for key, start in zip(chunk_keys(job, draft), starts, strict=True)
    ]
    return replace(draft, chunk_offsets=(offsets[0], offsets[-1] + 1))


def remove_snapshots(job: Job, publisher: Publisher, manifests: Sequence[Manifest]) -> None:
    """The chunks go first, so that the manifest is there for another try if this one is cut short."""
    chunks = [(key, manifest.chunk_partition) for manifest in manifests for key in chunk_keys(job, manifest)]
    publisher.send([Message(job.state_topic, None, key, partition) for key, partition in chunks])
    publisher.send([manifest_message(job, manifest).tombstone() for manifest in manifests])


def manifest_message(job: Job, manifest: Manifest) -> Message:
    key = _prefix(job, "manifest") + manifest.id.encode()
    return Message(job.state_topic, msgspec.json.encode(manifest), key, CATALOGUE)


def chunk_keys(job: Job, manifest: Manifest) -> list[bytes]:
    return [_prefix(job, "chunk") + f"{manifest.id}/{number}".encode() for number in range(manifest.chunks)]


def _prefix(job: Job, kind: str) -> bytes:
    """Quoted, because a group's name may hold any character, and so could begin with another's."""
    return msgspec.json.encode([kind, job.topic, job.group])
