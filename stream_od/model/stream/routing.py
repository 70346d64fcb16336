"""Which baseline scores a key, and how the others keep learning meanwhile."""

import numpy as np

from stream_od.arrays import Floats
from stream_od.kernel import inlined_kernel, kernel, rare_kernel
from stream_od.model.activity import traits
from stream_od.model.baseline import numbers, updating
from stream_od.model.baseline.constants import CATEGORY, IAOF, ISOD, NUMBER, SIGMA, UNUSED, UNUSUAL, WARM_UP
from stream_od.model.baseline.scoring import rests_on_categories, score
from stream_od.model.baseline.state import Baseline, Work, baseline_at
from stream_od.model.stream.state import FIRST_OWN, PEERS, POPULATION, Key, Stream, StreamHead
from stream_od.sketches import anomaly_run, profile
from stream_od.sketches.anomaly_run import AnomalyRun
from stream_od.sketches.hashing import draw, number

BUSY, TRAINED = 1024, 512
"""A key earns a baseline of its own with BUSY records, and is scored by it once that has learned TRAINED."""
EARLY = 32
"""Keys that report on a beat get one with this many records, if there is room for all, so that it learns their cycles.

It scores its key any sooner only if it has found one. All keys together know the rest better.
"""
LASTING = 384
"""The records after which an anomaly run is adopted."""
FEWEST_RECORDS, LONG_SECONDS = 48, 86_400.0
"""On a slow stream, this many records will do once they have taken this long."""
UPKEEP = 0.125
"""The share of other models' records from which a trained shared baseline keeps learning."""
UPKEEP_KEYS = 2.0
"""Where many keys have a model of their own, it learns no faster than this many of those do."""
UPKEEP_DRAW = 3


@rare_kernel
def retype(stream: Stream, index: int) -> None:
    """Tell a baseline how each field is to be scored."""
    detector, baseline = stream.head[0].options.detector, baseline_at(stream.models, index)
    for j in range(len(stream.columns)):
        kind = stream.columns[j].kind
        if detector == IAOF and kind == NUMBER:
            kind = CATEGORY
        elif detector in (ISOD, SIGMA) and kind == CATEGORY:
            kind = UNUSED
        updating.retype(baseline, j, kind)


@rare_kernel
def start(stream: Stream, index: int) -> None:
    head = stream.head[0]
    updating.restart(baseline_at(stream.models, index), head.options.detector, index == PEERS)
    retype(stream, index)
    head.models = max(head.models, index + 1)


@kernel
def offer_model(stream: Stream, key: Key) -> None:
    head = stream.head[0]
    if key.model or key.records % EARLY:
        return
    is_small_fleet = traits.is_on_beat(head.activity) and FIRST_OWN + head.keys <= head.options.model_limit
    if not (is_small_fleet or (key.records >= BUSY and key.records % WARM_UP == 0)):
        return
    for index in range(FIRST_OWN, min(head.models + 1, head.options.model_limit)):
        if not stream.models.heads[index].owned:
            start(stream, index)
            stream.models.heads[index].owned, key.model = True, index
            return


@kernel
def standardise(stream: Stream, slot: int, row: Floats, standard: Floats) -> bool:
    """Restate the numbers against the key's profile, and return whether each has the history for it."""
    known = stream.keys[slot].records >= profile.ENOUGH
    for j in range(len(row) if known else 0):
        standard[j] = row[j]
        if stream.models.fields[PEERS, j].kind == NUMBER and not np.isnan(row[j]):
            own, pool = stream.profiles[slot, j], stream.columns[j].pool
            if own.weight >= profile.ENOUGH:
                standard[j] = profile.standardise(own, pool, number(row[j]))
            else:
                known = False
    return known


@kernel
def is_trained(stream: Stream, index: int) -> bool:
    return stream.models.heads[index].count >= TRAINED


@kernel
def _takes_over(stream: Stream, key: Key) -> bool:
    is_due = key.records >= BUSY + TRAINED
    for j in range(0 if is_due else len(stream.columns)):
        is_due |= numbers.has_cycle(stream.models.fields[key.model, j])
    return is_due and is_trained(stream, key.model)


@inlined_kernel
def choose(stream: Stream, slot: int, row: Floats, standard: Floats) -> int:
    """The most particular baseline that is ready for this record. For PEERS, it fills `standard`."""
    key = stream.keys[slot]
    if key.model and _takes_over(stream, key):
        return int(key.model)
    if stream.head[0].keyed and is_trained(stream, PEERS) and standardise(stream, slot, row, standard):
        return PEERS
    return POPULATION


@inlined_kernel
def train(baseline: Baseline, row: Floats, local_time: float, work: Work, frozen: bool, adopting: bool) -> None:
    """Learn the record that `work` holds the result on, as far as that is safe."""
    updating.follow(baseline, work, local_time, frozen, adopting)
    if not frozen and not work.result.gross_outlier:
        updating.update(baseline, row, work)


@kernel
def train_apart(head: StreamHead, baseline: Baseline, row: Floats, local_time: float, work: Work) -> bool:
    """Train a baseline that has anomaly runs of its own, apart from any key's. Returns whether it has adopted one."""
    run, options = baseline.head.run, head.options
    anomaly_run.add(run, work.result.score >= UNUSUAL, work.result.is_clear, head.clock.elapsed)
    train(baseline, row, local_time, work, anomaly_run.stops_learning(run), options.adopting)
    if not has_lasted(head, run, LASTING):
        return False
    updating.adopt(baseline, run.length)
    anomaly_run.clear(run)
    return True


@kernel
def has_lasted(head: StreamHead, run: AnomalyRun, records: int) -> bool:
    seconds = head.options.adopt_seconds if head.clock.elapsed > 0.0 else 0.0
    now = head.clock.elapsed
    is_long = anomaly_run.has_lasted(run, FEWEST_RECORDS, max(seconds, LONG_SECONDS), now)
    return head.options.adopting and (is_long or anomaly_run.has_lasted(run, records, seconds, now))


@kernel
def train_others(stream: Stream, slot: int, scored_by: int, rows: Floats, local_time: float, work: Work) -> None:
    """Let the models that did not score this record learn from it, so that each is ready when its turn comes."""
    head, own = stream.head[0], stream.keys[slot].model
    upkeep = draw(head.records, UPKEEP_DRAW) < (
        min(UPKEEP, UPKEEP_KEYS / head.models) if scored_by >= FIRST_OWN else UPKEEP
    )
    for turn in range(FIRST_OWN + (own != 0)):
        index = own if turn == FIRST_OWN else turn
        if index == scored_by or (turn != FIRST_OWN and is_trained(stream, index) and not upkeep):
            continue
        if index != PEERS or standardise(stream, slot, rows[0], rows[1]):
            baseline, row = baseline_at(stream.models, index), rows[1 if index == PEERS else 0]
            score(baseline, row, local_time, work)
            if baseline.head.run.length and rests_on_categories(work):  # the baseline that scored it has adopted them
                updating.adopt_categories(baseline, row, work)
            train_apart(head, baseline, row, local_time, work)
