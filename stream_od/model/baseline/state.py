"""What a baseline stores, and the scratch space in which it works on one record."""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np

from stream_od.arrays import Array, Floats
from stream_od.kernel import accessor
from stream_od.model.baseline.constants import COMMON, LANES, SAMPLE
from stream_od.model.views.table import SIGNAL_NAMES, SIGNALS, VIEW_NAMES, VIEWS
from stream_od.sketches import pca
from stream_od.sketches.anomaly_run import AnomalyRun
from stream_od.sketches.calibrator import Calibrator
from stream_od.sketches.counter import Counter
from stream_od.sketches.cycle import Cycle
from stream_od.sketches.layout import Float32, Struct, resized, struct_of
from stream_od.sketches.modes import Modes
from stream_od.sketches.moments import Moments
from stream_od.sketches.season import Season
from stream_od.sketches.support import Support

NOVELTY_NAMES = tuple(name for name, signal in SIGNALS.items() if signal.novelty_memory)

if TYPE_CHECKING:
    ViewStates = Any
    FieldStates = Any
else:
    ViewStates = struct_of("ViewStates", {view.name: view.state for view in VIEWS if view.state})
    FieldStates = struct_of("FieldStates", {view.name: view.field_state for view in VIEWS if view.field_state})


class ValueCounter(Counter):
    value: Annotated[Array[int], 512]
    count: Annotated[Array[float], 512]


class PairCounter(Counter):
    value: Annotated[Array[int], 2048]
    count: Annotated[Array[float], 2048]


class Field(Struct):
    """What every record reads comes first, where it is prefetched."""

    sample_point: Annotated[Array[Float32], SAMPLE]
    kind: int
    active: bool  # it has a place in the geometry
    centre: float
    spread: float
    autocorrelation: float  # at lag 1
    seen: int
    previous: float
    last_ordinary: float
    level: float
    lately: float  # how far the last few values of an anomaly run were from the usual
    finest_step: float
    resolution: float
    mean_step: float
    in_series: bool
    was_away: bool  # its last value was in another mode
    doubt: float  # of its range, from how few independent values a wandering field has shown
    last_forecast: float
    excused: bool  # its change has been adopted, and the baseline is settling
    points: Moments
    steps: Moments
    arrivals: float
    new_values: float  # the recent arrivals whose value had not been seen before
    states: FieldStates
    cycle: Cycle
    offences: Annotated[Array[int], SIGNAL_NAMES]  # unusual readings in the current anomaly run
    rare_offences: int
    commons: int
    common: Annotated[Array[int], COMMON]
    modes: Modes
    sample_cell: Annotated[Array[float], SAMPLE]
    calibrators: Annotated[Array[Calibrator], SIGNAL_NAMES]
    supports: Annotated[Array[Support], NOVELTY_NAMES]
    counter: ValueCounter
    season: Season


class Head(Struct):
    detector: int
    owned: bool  # by one key
    shared: bool  # its records come from many keys, so their order says nothing
    least_spread: float  # 1 where its numbers come standardised, and else 0
    was_frozen: bool
    frozen_since: int
    time: float  # of the last record
    interval: float  # the usual time between records
    count: int
    age: int  # records learned since the geometry last changed
    since_refit: int
    refit_after: int
    refits: int
    sampled: int
    settling: int  # records to learn before the distances may flag again
    states: ViewStates
    shares: Annotated[Array[float], VIEW_NAMES]  # of the false alarms
    costs: Annotated[Array[float], VIEW_NAMES]  # -log10 of each view's share among those in use
    run: AnomalyRun
    calibrators: Annotated[Array[Calibrator], VIEW_NAMES]
    pairs: PairCounter


class Signal(Struct):
    value: float  # NaN where there is none
    surprise: Float32
    novelty: Float32
    is_carried: bool  # it is an average that earlier records have raised, and this one has not


class Reading(Struct):
    """One field of one record."""

    number: float  # NaN unless it is one
    x: float  # the same, but NaN if a learned mode or the clock accounts for it
    value_surprise: float
    is_smooth: bool
    is_excused: bool
    forecast: float  # by a cycle, or NaN
    spread: float  # of that forecast
    before: float  # where the record before leads one to expect it, or NaN
    changes_mode: bool  # it has stepped from one common range to another
    signals: Annotated[Array[Signal], SIGNAL_NAMES]
    rarity: float
    tag: int  # a hash of a category and its value
    count: float  # how often a category has had this value
    partner: int  # the other field of the rarest pair, or -1 where the value alone is rarer
    evidence: float
    named_signal: int  # the one that explains it, or -1


class Result(Struct):
    """The record as a whole."""

    score: float
    lead: int  # the view that gave the score, or -1
    is_series: bool  # it has a time, and follows on from the record before
    has_categories: bool
    gross_outlier: bool  # so far out that it must not be learned
    follows_pause: bool
    learned_mode: bool
    chance: float  # a uniform draw, which decides whether the sketches learn it if it is ordinary
    is_clear: bool
    typical: bool
    is_carried: bool  # as for a signal, of the view that is an average
    squared_distance: float
    blamed_residual: float
    measured: Annotated[Array[float], VIEW_NAMES]  # NaN where a view has nothing to say
    distances: Annotated[Array[Float32], SAMPLE]  # to each sampled record
    nearest: Annotated[Array[Float32], LANES]


class Baseline(NamedTuple):
    head: Head
    fields: Array[Field]
    vectors: Floats
    matrices: Floats


class Baselines(NamedTuple):
    """Any number of baselines, as the rows of four arrays."""

    heads: Array[Head]
    fields: Array[Array[Field]]
    vectors: Floats
    matrices: Floats

    @classmethod
    def empty(cls) -> "Baselines":
        return cls(Head.zeros(0), Field.zero_rows(0, 0), np.zeros((0, 2, pca.VECTORS, 0)), np.zeros((0, 2, 2, 0, 0)))

    @staticmethod
    def bytes_each(fields: int) -> int:
        return Head.dtype.itemsize + fields * (Field.dtype.itemsize + 16 * pca.VECTORS + 32 * fields)

    def resized(self, baselines: int, fields: int) -> "Baselines":
        return Baselines(
            resized(self.heads, baselines),
            resized(self.fields, baselines, fields),
            resized(self.vectors, baselines, 2, pca.VECTORS, fields),
            resized(self.matrices, baselines, 2, 2, fields, fields),
        )


class Work(NamedTuple):
    """Filled by `score`, and read by `explain` and `update`. The vectors have a row for each PCA."""

    result: Result
    readings: Array[Reading]
    point: Floats
    deviation: Floats
    pull: Floats


@accessor
def baseline_at(baselines: Baselines, index: int) -> Baseline:
    return Baseline(
        baselines.heads[index], baselines.fields[index], baselines.vectors[index], baselines.matrices[index]
    )
