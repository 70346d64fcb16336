"""Noticing that the whole input has stopped. The worker that holds partition 0 watches the ends of all of them."""

import time
from concurrent.futures import Future

import msgspec
from kafka.errors import KafkaError
from msgspec.structs import replace

from stream_od.kafka.background import in_background
from stream_od.kafka.job import Job
from stream_od.kafka.reader import Reader

ARRIVALS_TO_LEARN = 20
PAUSE_MARGIN = 4
PAUSE_HALF_LIFE = 14 * 86_400
_LONGEST_INTERVAL = 10.0


class Rhythm(msgspec.Struct, frozen=True):
    """How the input comes and goes. It is committed with the alerts that it causes, so none is doubled."""

    end: int = -1
    """The sum of the partitions' end offsets."""
    arrivals: int = 0
    quiet: float = 0.0
    """Seconds watched since the last arrival."""
    longest_pause: float = 0.0
    usual_pause: float = 0.0
    """The second longest, so that one outage does not excuse the next."""
    idle: bool = False

    def after(self, seconds: float, end: int, shortest_silence: float) -> "Rhythm":
        quiet = self.quiet + seconds
        if end <= self.end:
            limit = max(shortest_silence, PAUSE_MARGIN * self.usual_pause)
            return replace(self, quiet=quiet, idle=self.idle or (self.arrivals > ARRIVALS_TO_LEARN and quiet > limit))
        fade = 0.5 ** (quiet / PAUSE_HALF_LIFE)
        _, usual, longest = sorted([quiet, self.longest_pause * fade, self.usual_pause * fade])
        return Rhythm(end, self.arrivals + 1, 0.0, longest, usual)


class IdleWatch:
    def __init__(self, job: Job, partitions: int) -> None:
        self._job = job
        self._inputs = [job.input(number) for number in range(partitions)]
        self._shortest_silence = job.config.kafka.idle_seconds
        self._interval = min(self._shortest_silence / 10, _LONGEST_INTERVAL)
        self._asked = self._answered = time.monotonic()
        self._lookup: Future[int] | None = None

    def advance(self, rhythm: Rhythm) -> Rhythm:
        """Never waits. Time in which nobody could see the input does not count as silence."""
        now = time.monotonic()
        if self._lookup and self._lookup.done():
            if not isinstance(self._lookup.exception(), KafkaError):
                watched = min(now - self._answered, self._interval + 1)
                rhythm = rhythm.after(watched, self._lookup.result(), self._shortest_silence)
            self._lookup, self._answered = None, now
        if self._lookup is None and 0 < self._interval <= now - self._asked:
            self._lookup, self._asked = in_background(self._end), now
        return rhythm

    def _end(self) -> int:
        with Reader(self._job.clients) as reader:
            return sum(reader.ends(self._inputs))
