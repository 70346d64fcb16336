"""What is kept of activity: for the stream, for each field, for each key and for each entity."""

from typing import Annotated, NamedTuple

from stream_od.arrays import Array
from stream_od.model.activity.table import FAMILY_NAMES, NAMES
from stream_od.sketches import habits
from stream_od.sketches.calibrator import Calibrator
from stream_od.sketches.layout import Float32, Int8, Int16, Struct
from stream_od.sketches.moments import Moments
from stream_od.sketches.repeats import Repeats
from stream_od.sketches.velocity import Rate, Windows

# What a field is used for. A CONSTANT has many values, of which each key keeps to its own, such as its name.
NO_USE, AMOUNT, TYPE, ENTITY, CONSTANT = range(5)

TYPE_FIELDS, TYPE_SLOTS = 4, 256
"""An amount is held against this many of a record's categories, and this many of their values."""
HISTORIES, COUNTS = 9, 8
"""The powers of two into which a key's number of records, and its count of a value, are sorted."""
MOST_SIGNS = 40
PREVIOUS = 8


class Type(Struct):
    tag: int
    logs: Moments


class Traits(Struct):
    """One field."""

    told: int  # the use that the settings give it
    use: int
    is_habit: bool
    is_followed: bool  # its values have slots among the entities
    surveyed: int
    values: Repeats
    # Of a number:
    numbers: Moments
    negatives: float
    divisor: int  # the greatest common one of its steps
    steps: float  # from a key's value to its next
    wide_steps: float
    logs: Moments
    unexplained: Annotated[Array[float], TYPE_FIELDS]  # the mean squared error of the logarithm, given each category
    types: Annotated[Array[Type], TYPE_SLOTS]
    # Of a category:
    known: float  # the share of its values that their key had had before
    known_weight: float
    counts: Annotated[Array[float], HISTORIES * COUNTS]
    # Of an entity:
    records: Rate
    new_keys: Rate
    pairs: Rate


class ActivityHead(Struct):
    records: int
    trusted: int  # those of them that the stream has learned from
    is_events: bool  # keys come at random, as cards and users do, and not on a beat
    has_amounts: bool
    has_entities: bool
    main_amount: int  # its field plus 1, or 0
    mean_amount: float
    beats: float
    on_beat: float  # the share of records that came when their key's last interval said they would
    time: float
    resolution: float
    rate: Rate  # of one key
    hours: Annotated[Array[float], habits.BINS]
    hour: int  # the present one, counted from 1970
    hour_visits: float  # which are not in `hours` yet
    lost_entity: bool  # since their table last grew
    learned: int
    far_share: float  # of the records that scored too high to be learned
    escalation: float  # the same share among those that followed on from a raised one
    common_since: float
    calibrators: Annotated[Array[Calibrator], NAMES]
    families: Annotated[Array[Calibrator], FAMILY_NAMES]
    totals: Calibrator


class KeyActivity(Struct):
    rate: Rate
    counts: Windows
    sums: Windows
    interval: Float32  # its last, in records where there is no time
    amounts: Float32
    mean_amount: Float32
    above_type: Float32  # its amounts' mean distance from their types', in spreads
    suspicion: Float32
    habit_records: Int16  # up to the longest history that is told apart
    was_raised: bool
    hours: habits.Hours
    previous: Annotated[Array[Int8], PREVIOUS]  # a byte of the hash of each category's last value
    values: habits.Values


class Entity(Struct):
    """An entity, or a pair of one and a key."""

    tag: int  # 0 in a free slot
    time: float
    last_record: int
    was_raised: bool
    rate: Rate
    counts: Windows
    new_key_rate: Rate
    new_keys: Windows


class Sign(Struct):
    """One signal in one record."""

    signal: int
    field: int
    partner: int
    value: float
    surprise: float
    observed: float  # what a sentence gives: a count, a sum or a mean
    seconds: float
    usual: float


class Visit(Struct):
    """The record at hand. It is never saved."""

    key: int  # 0 for none
    time: float
    local_time: float
    elapsed: float  # on the stream's clock
    interval: float  # since the key's last record, or NaN
    adopting: bool
    adopt_seconds: float
    above_type: float
    is_fault: bool  # it is flagged for what an operator has called a fault
    skips_hour: bool  # its hour was called one
    is_raised: bool
    entity_was_raised: bool
    total: float
    present: float  # the part of the total that is the record's own
    score: float
    count: int
    strongest: Annotated[Array[float], len(NAMES)]
    families: Annotated[Array[float], len(FAMILY_NAMES)]
    signs: Annotated[Array[Sign], MOST_SIGNS]


class Activity(NamedTuple):
    head: ActivityHead
    traits: Array[Traits]
    entities: Array[Entity]
    key: KeyActivity
    visit: Visit
