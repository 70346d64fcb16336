"""The `[kafka]` table of the config."""

from typing import Annotated

import msgspec
from msgspec import Meta

Seconds = Annotated[float, Meta(gt=0, le=1e9)]
Count = Annotated[int, Meta(ge=1)]


class KafkaSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    state_topic: str | None = None
    """Where snapshots are kept. By default, the input topic's name with `.state` after it."""
    connect_timeout_seconds: Seconds = 5.0
    """How long to try the brokers at start-up. Once started, a worker waits for them without limit."""
    session_timeout_seconds: Seconds = 10.0
    """How long a dead worker keeps its partitions."""
    poll_interval_seconds: Seconds = 300.0
    """How long a stalled worker keeps its partitions."""
    transaction_timeout_seconds: Seconds = 10.0
    """How long a dead worker's open transaction holds up readers."""
    snapshot_records: Count = 500_000
    """Snapshot a partition after this many records, which bounds the replay after a crash."""
    snapshot_seconds: Seconds = 600.0
    """Snapshot a changed partition at least this often. Keep it well under the input's retention."""
    history_records: Annotated[int, Meta(ge=0)] = 100_000
    """How far back in each partition `--from latest` learns silently."""
    idle_seconds: Annotated[float, Meta(ge=0)] = 300.0
    """The shortest silence of the whole input that can raise an `idle` alert. 0 turns that alert off."""
