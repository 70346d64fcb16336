"""The compiled loop: each record is scored, explained if it is flagged, and then learned."""

import numpy as np

from stream_od.arrays import Array, Floats
from stream_od.kernel import accessor, entry_point, inlined_kernel, kernel, rare_kernel
from stream_od.methods.tasks import EXPLAIN, LEARN
from stream_od.model.activity import counts, learning
from stream_od.model.activity.explaining import NOTABLE
from stream_od.model.activity.scoring import MILD
from stream_od.model.baseline import updating
from stream_od.model.baseline.attribution import explain
from stream_od.model.baseline.constants import UNUSUAL
from stream_od.model.baseline.reasons import Cause, Reason
from stream_od.model.baseline.scoring import rests_on_categories, score
from stream_od.model.baseline.state import Work, baseline_at
from stream_od.model.stream import (
    columns,
    condition,
    context,
    events,
    faults,
    keys,
    lookahead,
    preparing,
    rate_watch,
    routing,
    timing,
)
from stream_od.model.stream.state import (
    ADOPTED,
    EXCUSED,
    FLAGGED,
    HEARD,
    KEPT,
    MODEL_ADOPTED,
    NO_KEY,
    PEERS,
    POPULATION,
    PREPARED,
    RECOVERED,
    RECOVERY_RECORDS,
    REGULAR,
    STANDARD,
    TICK,
    Record,
    Scratch,
    Stream,
)
from stream_od.sketches import anomaly_run, arrivals, clock, drift, profile

TICK_RECORDS, TICK_SECONDS = 256, 10.0
SHORTEST_ADOPTION = 16
ANY_SCORE = 1e-300


@accessor
def _work(scratch: Scratch, which: int) -> Work:
    vectors = scratch.vectors[which]
    return Work(scratch.results[which], scratch.readings[which], vectors[0], vectors[1], vectors[2])


@rare_kernel
def _excused_score(stream: Stream, scratch: Scratch, slot: int, scored_by: int, cells: Floats, record: Record) -> float:
    """The baseline's score for the record without what is excused in it. It learns the record as it came."""
    baseline, row = baseline_at(stream.models, scored_by), scratch.rows[STANDARD if scored_by == PEERS else PREPARED]
    activity, work, spare = context.activity_of(stream, scratch, slot), _work(scratch, 0), _work(scratch, 1)
    if not context.excuse(activity, baseline, work, cells, row, scratch.rows[EXCUSED]):
        return work.result.score
    score(baseline, scratch.rows[EXCUSED], record.local_time, spare)
    return min(work.result.score, spare.result.score)


@rare_kernel
def _explain(
    stream: Stream,
    scratch: Scratch,
    slot: int,
    scored_by: int,
    cells: Floats,
    alone: float,
    bar: float,
    reasons: Array[Reason],
) -> int:
    """The reasons of the baseline, which scored `alone`, and of the activity, where either has reached the `bar`."""
    baseline, row = baseline_at(stream.models, scored_by), scratch.rows[STANDARD if scored_by == PEERS else PREPARED]
    activity, count = context.activity_of(stream, scratch, slot), 0
    if alone >= (min(bar, NOTABLE) if activity.visit.score >= bar else bar):
        count = explain(baseline, row, _work(scratch, 0), _work(scratch, 1), reasons)
        if alone < scratch.results[0].score:
            count = context.drop_excused(reasons[:count], row, scratch.rows[EXCUSED])
        for reason in reasons[:count]:
            preparing.restate(stream, slot, cells, scratch.rows, scored_by == PEERS, reason)
    if activity.visit.score >= bar:
        count = context.explain(activity, cells, alone, reasons, count)
        for reason in reasons[:count]:
            if Cause.AMOUNT.value <= reason.cause <= Cause.AMOUNT_FOR_TYPE.value:  # a fitted range can reach too low
                reason.least = stream.columns[reason.field].least
    return count


@inlined_kernel
def _score(stream: Stream, scratch: Scratch, slot: int, cells: Floats, record: Record, i: int, always: bool) -> int:
    """Fill in the record's score and log it if it is flagged, or `always`. Returns the model that scored it."""
    head, key, work = stream.head[0], stream.keys[slot], _work(scratch, 0)
    reasons = events.free_reasons(scratch)
    count = preparing.prepare(stream, slot, cells, record, scratch.rows, reasons)
    context.begin(stream, scratch, slot, record, scratch.rows[PREPARED])
    scored_by = routing.choose(stream, slot, scratch.rows[PREPARED], scratch.rows[STANDARD])
    row = scratch.rows[STANDARD if scored_by == PEERS else PREPARED]
    score(baseline_at(stream.models, scored_by), row, record.local_time, work)
    alone = work.result.score
    if head.activity.is_events and alone > MILD:
        alone = _excused_score(stream, scratch, slot, scored_by, cells, record)
    record.score = context.score(stream, scratch, slot, cells, alone)
    for reason in reasons[:count]:
        record.score = max(record.score, reason.strength)
    record.flagged = record.score >= head.options.threshold or record.forced
    if record.flagged or always:
        bar = ANY_SCORE if always else head.options.threshold
        count += _explain(stream, scratch, slot, scored_by, cells, alone, bar, reasons[count:])
        events.emit(scratch, head, FLAGGED, i, key, scored_by, record.score, count)
    return scored_by


@rare_kernel
def _has_own_level(stream: Stream, scratch: Scratch, slot: int) -> bool:
    """Whether a key that the population has scored so far will be scored by its own history from now on."""
    return routing.choose(stream, slot, scratch.rows[PREPARED], scratch.rows[STANDARD]) != POPULATION


@rare_kernel
def _adopt(stream: Stream, slot: int, row: Floats, scored_by: int, alone: bool) -> None:
    key = stream.keys[slot]
    if alone:
        updating.adopt(baseline_at(stream.models, scored_by), key.run.length)
    for j in range(len(stream.columns)):
        if stream.profiles[slot, j].withheld:
            continue
        own, column = stream.profiles[slot, j], stream.columns[j]
        profile.adopt(own, column.pool, row[j] if column.is_rate else own.last)
        if not key.drifting.told:
            drift.restart(own.drift, 0)
    anomaly_run.clear(key.run)


@inlined_kernel
def _learn(stream: Stream, scratch: Scratch, slot: int, scored_by: int, cells: Floats, record: Record, i: int) -> None:
    head, key, work = stream.head[0], stream.keys[slot], _work(scratch, 0)
    baseline, row = baseline_at(stream.models, scored_by), scratch.rows[STANDARD if scored_by == PEERS else PREPARED]
    is_on_time = clock.is_plausible(head.clock, record.time) and not (key.records and record.time < key.arrivals.time)
    local_time = record.local_time if is_on_time else np.nan
    anomaly_run.add(
        key.run, record.score >= UNUSUAL, work.result.is_clear or record.score > work.result.score, head.clock.elapsed
    )
    frozen, alone = anomaly_run.stops_learning(key.run), not baseline.head.shared
    trusted = not frozen and not work.result.gross_outlier
    if alone:
        routing.train(baseline, row, local_time, work, frozen, head.options.adopting)
        if work.result.learned_mode:
            anomaly_run.clear(key.run)
            events.note(scratch, head, ADOPTED, i, key)
    elif not frozen and routing.train_apart(head, baseline, row, local_time, work):
        events.emit(scratch, head, MODEL_ADOPTED, i, key, scored_by, 0.0, 0)
    if head.keyed and trusted:
        routing.train_others(stream, slot, scored_by, scratch.rows, local_time, work)
    # A new key whose records are unusual twice in a row is taken to differ from the others, and learns its own level.
    columns.learn(stream, scratch, slot, cells, record, trusted, key.run.density > 1.5 / anomaly_run.MEMORY, i)
    # A change has lasted once it is as long as the history that it contradicts.
    history = min(max(key.records - key.run.length, SHORTEST_ADOPTION), routing.LASTING)
    lasted = key.run.length > 0 and routing.has_lasted(head, key.run, routing.LASTING if alone else history)
    if lasted and not scratch.visits[0].is_fault:
        learning.adopt(context.activity_of(stream, scratch, slot))
    is_far = frozen and work.result.score >= UNUSUAL  # and not only in a burst
    if is_far and routing.has_lasted(head, key.run, routing.FEWEST_RECORDS) and rests_on_categories(work):
        updating.adopt_categories(baseline, row, work)
        anomaly_run.clear(key.run)
        events.note(scratch, head, ADOPTED, i, key)
    elif lasted or (is_far and scored_by == POPULATION and _has_own_level(stream, scratch, slot)):
        _adopt(stream, slot, scratch.rows[PREPARED], scored_by, alone)
        events.note(scratch, head, ADOPTED, i, key)


@inlined_kernel
def _keep_watch(stream: Stream, scratch: Scratch, slot: int, record: Record, seconds: float, i: int) -> None:
    """Move the key and the stream on by one record, and log what that ends or brings to light."""
    head, key = stream.head[0], stream.keys[slot]
    if head.keyed:
        local_time = record.local_time if clock.is_plausible(head.clock, record.time) else np.nan
        timing.learn_arrival(head, key, local_time)
    key.arrivals.time = record.time
    if key.silent:
        events.note(scratch, head, HEARD, i, key)
    if not key.named and key.hash != NO_KEY and arrivals.is_regular(key.arrivals):
        key.named = True
        events.note(scratch, head, REGULAR, i, key)
    if key.until_recovered == 1 and not record.flagged:
        vanished = condition.explain_absences(stream, slot, False, events.free_reasons(scratch))
        events.emit(scratch, head, RECOVERED, i, key, 0, 0.0, vanished)
    key.until_recovered = RECOVERY_RECORDS if record.flagged else max(key.until_recovered - 1, 0)
    key.silent, key.excused, key.last_record = False, False, head.records
    key.records += 1
    head.records += 1
    if head.keyed:
        routing.offer_model(stream, key)
        keys.mark_for_sweep(stream, slot)
        keys.sweep(stream, scratch, seconds, record.local_time - record.time, i)
    if head.records - head.ticked_records >= TICK_RECORDS or head.clock.elapsed - head.ticked_elapsed >= TICK_SECONDS:
        head.ticked_records, head.ticked_elapsed = head.records, head.clock.elapsed
        events.note(scratch, head, TICK, i, key)


@inlined_kernel
def _needs_room(stream: Stream, record: Record) -> bool:
    head = stream.head[0]
    if counts.is_crowded(head.activity, len(stream.entities), head.options.entity_limit):
        return True
    if not head.keyed and record.key == NO_KEY:
        return False
    more_keys = len(stream.keys) <= min(head.keys + 1, head.options.key_limit)
    return more_keys or len(stream.models.heads) < min(max(head.models, 1) + 1, head.options.model_limit)


@entry_point("the model")
@kernel
def process(
    stream: Stream, scratch: Scratch, cells: Floats, records: Array[Record], start: int, stop: int, task: int
) -> int:
    """Work through the rows from `start`, and return the first that is left: the log is full, or arrays must grow."""
    head = stream.head[0]
    scratch.log[0].events, scratch.log[0].reasons = 0, 0
    for i in range(start, stop):
        record, active = records[i], head.clock.active
        row = cells[i, : len(stream.columns)]  # the batch also has places for the fields that come later in it
        if events.is_full(scratch) or (task == LEARN and _needs_room(stream, record)):
            return i
        lookahead.fetch(stream, scratch, cells, records, i)
        if task == LEARN:
            if head.models == 0:
                routing.start(stream, POPULATION)
            if record.key != NO_KEY and not head.keyed:
                head.keyed = stream.models.heads[POPULATION].shared = True
                routing.start(stream, PEERS)
            clock.advance(head.clock, record.time, head.keys)
            keys.follow_repeats(head, record.key)
        record.key = keys.effective(stream, record.key)
        slot = keys.visit(stream, scratch, record.key, i) if task == LEARN else keys.find(stream, record.key)
        scored_by = _score(stream, scratch, slot, row, record, i, task == EXPLAIN)
        if len(scratch.faults):
            faults.flag_plain(stream, scratch, slot, scored_by, row, record, i)
        if task == LEARN:
            published, kept = record.score, row
            if len(scratch.faults) and faults.withhold(
                stream, scratch, slot, scored_by, row, record, i, _work(scratch, 0)
            ):
                kept = scratch.rows[KEPT]
            context.learn(stream, scratch, slot, row, kept)
            local_time = record.local_time if clock.is_plausible(head.clock, record.time) else np.nan
            rate_watch.watch(stream, scratch, slot, row, local_time, i)
            _learn(stream, scratch, slot, scored_by, row, record, i)
            record.score = published
            _keep_watch(stream, scratch, slot, record, head.clock.active - active, i)
    return stop
