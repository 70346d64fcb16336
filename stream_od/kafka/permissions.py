"""Whether the brokers would let a job do all that it needs to. Nothing is created or published."""

import uuid
from collections.abc import Iterator
from contextlib import closing

from kafka import KafkaAdminClient, errors

from stream_od.kafka.job import Job
from stream_od.kafka.publisher import Committer
from stream_od.kafka.reader import Reader
from stream_od.kafka.topics import LARGEST_MESSAGE


def missing_on_topic(admin: KafkaAdminClient, job: Job, topic: str) -> Iterator[str]:
    """What to grant. A topic that does not exist yet shows no permissions."""
    needed = [] if topic == job.topic else ["Write", "DescribeConfigs"]
    needed += ["Read"] if topic in (job.topic, job.state_topic) else []
    [found] = admin.describe_topics([topic])
    error = errors.for_code(found["error_code"])
    if error in (errors.NoError, errors.TopicAuthorizationFailedError):
        allowed = {name.replace("_", "") for name in found["authorized_operations"] or ()}
        if missing := [operation for operation in needed if operation.upper() not in allowed]:
            yield f"grant {' and '.join(missing)} on topic '{topic}'"


def missing_on_group(admin: KafkaAdminClient, job: Job) -> Iterator[str]:
    try:
        with Reader(job.clients, job.group) as reader:
            reader.committed(job.input(0))  # waits for the group's coordinator, which the admin client does not
    except errors.GroupAuthorizationFailedError:
        allowed = []
    else:
        allowed = admin.describe_groups([job.group])[job.group]["authorized_operations"]
    if allowed is not None and "READ" not in allowed:
        yield f"grant Read on group '{job.group}'"


def missing_on_transactions(job: Job) -> Iterator[str]:
    # The id is new, so that no worker is fenced.
    with closing(Committer(job.clients, LARGEST_MESSAGE, f"{job.group}.{uuid.uuid4().hex}")) as committer:
        try:
            committer.begin_work()
        except errors.KafkaError as error:
            if not any(isinstance(cause, errors.AuthorizationError) for cause in (error, *error.args)):
                raise
            yield f"grant Write on the transactional IDs with the prefix '{job.group}.'"
