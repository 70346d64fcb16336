"""One group at a time publishes an input's alerts to an alerts topic. A second would publish each of them again.

Each group leaves a claim in the state topic's catalogue, and gives way to those whose claims come before its own.
"""

import math

import msgspec

from stream_od.errors import StreamOdError
from stream_od.kafka.checkpoint.snapshots import CATALOGUE, read_entries
from stream_od.kafka.client.errors import AccessDeniedError
from stream_od.kafka.client.interface import Admin
from stream_od.kafka.client.publisher import Publisher
from stream_od.kafka.client.reader import Reader
from stream_od.kafka.client.types import Message
from stream_od.kafka.job import Job


def claim_alerts_topic(job: Job, publisher: Publisher) -> None:
    """Call as a member of the group, so that of two groups that start together the later finds the earlier running."""
    if job.group not in (groups := _claimants(job)):
        publisher.send([_claim(job, job.group)])
        groups = _claimants(job)
    earlier = _before(job.group, groups)
    if conflict := _conflict(job, earlier):
        publisher.send([_claim(job, job.group).tombstone()])
        raise StreamOdError(conflict)
    if earlier:
        publisher.send([_claim(job, group).tombstone() for group in earlier])


def check_alerts_topic(job: Job) -> None:
    """Raises what `claim_alerts_topic` would, but writes nothing."""
    if conflict := _conflict(job, _before(job.group, _claimants(job))):
        raise StreamOdError(conflict)


def _before(group: str, groups: list[str]) -> list[str]:
    return groups[: groups.index(group)] if group in groups else groups


def _conflict(job: Job, others: list[str]) -> str | None:
    for other in others:
        with job.clients.admin() as admin:
            if trouble := _trouble_with(admin, job, other):
                return (
                    f"group '{other}' {trouble}, so group '{job.group}' could double the alerts of '{job.topic}' in "
                    f"'{job.alerts_topic}'. Go on with that group, or give this one an --alerts-topic of its own"
                )
    return None


def _trouble_with(admin: Admin, job: Job, other: str) -> str | None:
    try:
        theirs = admin.group_offsets(other)
    except AccessDeniedError:
        return "may be running (grant Describe on it to find out)"
    if admin.describe_group(other).members:
        return "is running"
    ours, start = admin.group_offsets(job.group), 0 if job.config.start_from == "earliest" else math.inf
    is_ahead = any(offset > ours.get(where, start) for where, offset in theirs.items() if where.topic == job.topic)
    return "has already scored records that this one would read" if is_ahead else None


def _claimants(job: Job) -> list[str]:
    with Reader(job.clients) as reader:
        return [value.decode() for value in read_entries(job, reader, _prefix(job))]


def _claim(job: Job, group: str) -> Message:
    return Message(job.state_topic, group.encode(), _prefix(job) + group.encode(), CATALOGUE)


def _prefix(job: Job) -> bytes:
    return msgspec.json.encode(["claim", job.topic, job.alerts_topic])
