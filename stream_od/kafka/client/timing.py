"""Times that are the same with either library."""

METADATA_AGE_SECONDS = 5.0
BLOCK_SECONDS = 20.0
"""How long a producer waits for a topic's metadata, or for the coordinator of its transactions."""
DELIVERY_SECONDS = 120.0
GATHER_SECONDS, GATHER_BYTES = 0.04, 32 << 10
"""The brokers hold a worker's fetch for this long unless they have this much, as a small one costs nearly as much."""


def heartbeat_seconds(session_timeout: float) -> float:
    return min(session_timeout / 5, 1)


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
