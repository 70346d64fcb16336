"""Everything that the compiled loop keeps, takes and gives, as arrays."""

from typing import NamedTuple, cast

import numpy as np

from stream_od.arrays import Array, Floats
from stream_od.model.activity.rates import Rates
from stream_od.model.activity.state import ActivityHead, Entity, KeyActivity, Traits, Visit
from stream_od.model.baseline.reasons import Reason
from stream_od.model.baseline.state import Baselines, Reading, Result
from stream_od.model.stream.fault import Fault
from stream_od.model.stream.kinds import Column
from stream_od.sketches.anomaly_run import AnomalyRun
from stream_od.sketches.arrivals import Arrivals
from stream_od.sketches.clock import Clock
from stream_od.sketches.hours import Hours
from stream_od.sketches.layout import Float32, Int8, Int16, Int32, Struct
from stream_od.sketches.profile import Profile
from stream_od.sketches.repeats import Repeats

# The first model scores a stream without keys, and new keys. The second scores keys by how far each is from its own
# profile. The rest belong to one busy key each.
POPULATION, PEERS, FIRST_OWN = range(3)

NO_KEY = 0
"""The hash of the key of a record that has none."""
WHOLE_STREAM = -1
"""Stands for a key's hash in an event that is about all keys together."""
UNUSED_SLOT = 0
"""The slot that no key has: it stays blank, and ends each chain of the index."""
RECOVERY_RECORDS = 64
"""An incident ends after this many of its key's records without it."""


class Options(Struct):
    detector: int
    threshold: float
    adopting: bool
    adopt_seconds: float
    key_limit: int
    model_limit: int
    entity_limit: int


class Inherited(Struct):
    """What a model held when it was migrated from a format in which keys and baselines were smaller."""

    keys: int
    models: int
    budget: int  # the bytes in which they fitted then


class StreamHead(Struct):
    options: Options
    inherited: Inherited
    keyed: bool
    records: int
    gaps: int
    numbers: int  # the fields that are scored as numbers
    evictions: int
    keys: int  # the last slot in use
    models: int  # how many have ever been used
    sweeper: int
    evictor: int
    ticked_records: int
    ticked_elapsed: float
    clock: Clock
    keys_unique: bool  # they never repeat, so they are taken for none
    keys_seen: int
    key_repeats: Repeats
    activity: ActivityHead


class Drifting(Struct):
    """A key's drift over all its fields. Positions are in seconds, or in records where time is unknown."""

    told: Float32  # the energy at its last event, or 0 while it is not drifting
    peak: Float32
    since: float
    peaked: float


class Key(Struct):
    hash: int
    next: Int32
    model: Int32  # its own, or 0
    until_recovered: Int16  # records until its incidents end
    credit: Int8  # passes of the evictor that it will survive
    named: bool
    silent: bool
    excused: bool
    rate_changed: bool
    missing: Int16  # how many of its fields are
    records: int
    last_record: int
    arrivals: Arrivals
    run: AnomalyRun
    hours: Hours
    drifting: Drifting
    activity: KeyActivity


class Record(Struct):
    key: int
    time: float
    local_time: float
    score: float
    forced: bool
    flagged: bool


# What can happen at a record.
FLAGGED, RECOVERED, ADOPTED, MODEL_ADOPTED, REGULAR, FELL_SILENT, HEARD, EXPIRED, EVICTED, TICK = range(10)
WENT_MISSING, RETURNED, RETIRED, DRIFTED, CAME_BACK, SETTLED = range(10, 16)
RATE_CHANGED, RATE_RECOVERED, RATE_ADOPTED, RATE_GOES_ON = range(20, 24)


class Event(Struct):
    what: int
    row: int
    key: int
    key_records: int
    scored_by: int
    score: float
    records: int
    elapsed: float
    rate: float
    first_reason: int
    last_reason: int
    numbers: int


class Log(Struct):
    events: int
    reasons: int


SWEEP = 64
"""The most keys that one record checks for silence."""


class Stream(NamedTuple):
    head: Array[StreamHead]
    columns: Array[Column]
    buckets: Array[int]
    watched: Array[bool]  # false for a key in which the sweep would find nothing, so that it need not be fetched
    keys: Array[Key]
    profiles: Array[Array[Profile]]
    models: Baselines
    traits: Array[Traits]
    entities: Array[Entity]
    rates: Array[Rates]  # one for each model

    @classmethod
    def empty(cls) -> "Stream":
        return cls(
            StreamHead.zeros(1),
            Column.zeros(0),
            cast(Array[int], np.zeros(2, np.int32)),
            cast(Array[bool], np.ones(2, bool)),
            Key.zeros(2),
            Profile.zero_rows(2, 0),
            Baselines.empty().resized(1, 0),
            Traits.zeros(0),
            Entity.zeros(0),
            Rates.zeros(1),
        )


ROWS = PREPARED, STANDARD, DRIFT, EXCUSED, KEPT = range(5)
"""The record as a baseline sees it, the same against its key's profile, the drift that was taken from it, the row
without what its key or an amount's role excuses, and the cells without those that are withheld.
"""


class Scratch(NamedTuple):
    """Never saved. The first three hold two work spaces."""

    results: Array[Result]
    readings: Array[Array[Reading]]
    vectors: Floats
    rows: Floats
    log: Array[Log]
    events: Array[Event]
    reasons: Array[Reason]
    visits: Array[Visit]
    faults: Array[Fault]  # sorted by key

    @classmethod
    def for_fields(cls, fields: int) -> "Scratch":
        return cls(
            Result.zeros(2),
            Reading.zero_rows(2, fields),
            np.zeros((2, 3, 2, fields)),
            np.zeros((len(ROWS), fields)),
            Log.zeros(1),
            Event.zeros(1024),
            Reason.zeros(2048 + 5 * fields),
            Visit.zeros(1),
            Fault.zeros(0),
        )
