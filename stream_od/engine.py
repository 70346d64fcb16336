"""The one way through: a batch goes in, scores and alerts come out."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_od.alert import Alert, Source
from stream_od.alerting.alerter import Alerting, Ledger
from stream_od.alerting.course import Surroundings
from stream_od.alerting.details import Details
from stream_od.alerting.incident import Incident, Moment
from stream_od.alerting.incidents import Incidents
from stream_od.alerting.recent import RecentRecords, SavedRecords
from stream_od.alerting.reconciling import History, reconcile, withdraw
from stream_od.arrays import Bools, Floats, Ints
from stream_od.checkpoint.migration import read_notes
from stream_od.checkpoint.pseudonyms import with_keyed_pseudonyms
from stream_od.checkpoint.saved import Memory, SavedEngine, check_fit, copies_of
from stream_od.checkpoint.steps import FORMAT
from stream_od.config.settings import Settings
from stream_od.model.findings import Event, Finding
from stream_od.model.masking import Masker
from stream_od.model.model import Model, ModelNotes
from stream_od.model.stream import state
from stream_od.model.survey import FieldSummary
from stream_od.records.batch import Batch
from stream_od.verdict import Verdict


@dataclass(frozen=True)
class Outcome:
    scores: Floats
    flagged: Bools
    alerts: list[Alert]
    details: Details


class Notes(msgspec.Struct):
    """The state that is not in arrays."""

    model: ModelNotes
    ledger: Ledger
    told: dict[str, int]
    recent: SavedRecords = msgspec.field(default_factory=SavedRecords)


class Engine:
    """The state of one partition or file. The same records give the same output however they are batched."""

    def __init__(
        self, settings: Settings, topic: str | None = None, partition: int | None = None, partitions: int = 1
    ) -> None:
        self.settings, self.topic, self.partition, self.partitions = settings, topic, partition, partitions
        self.model = Model(settings)
        self._alerting = Alerting(settings, self.model.roles, partitions, Ledger())
        self._told: Counter[str] = Counter()
        self._recent = RecentRecords(SavedRecords())
        self._model_copies: list[Model] = []

    @property
    def counts(self) -> Counter[str]:
        """Totals over the engine's whole life: records, gaps, evictions, flagged, incidents and alerts."""
        return self._told + Counter(self.model.counts)

    @property
    def suppressed(self) -> Counter[str]:
        """Flagged records that were kept quiet, by rule."""
        return Counter(self._alerting.ledger.suppressed)

    @property
    def time_span(self) -> tuple[float, float] | None:
        return self.model.time_span

    @property
    def key_count(self) -> int:
        return self.model.key_count

    @property
    def memory_bytes(self) -> int:
        return self.model.memory_bytes

    def describe_fields(self) -> list[FieldSummary]:
        return self.model.describe_fields()

    def open_incidents(self) -> list[Incident]:
        """Those that have been announced, alone or in a summary of many keys, oldest first."""
        return [
            incident for incident in self._alerting.ledger.incidents.by_id.values() if incident.announced is not None
        ]

    def alerted_incidents(self) -> list[Incident]:
        """The open ones as subscribers know them: a summary stands for its keys."""
        summaries = [storm.summary for storm in self._alerting.ledger.incidents.storms.active.values()]
        return [incident for incident in self.open_incidents() if not incident.storm] + summaries

    def as_it_stands(self, incident: Incident) -> Alert:
        """What an alert on one of `alerted_incidents` would say now. It is not for publishing, and changes nothing."""
        incidents, last = self._alerting.ledger.incidents, self._recent.last_offset
        now = self._now(max(incident.offsets, default=0) if last is None else last)
        storm = next((each for each in incidents.storms.active.values() if each.summary is incident), None)
        if storm is None:
            return replace(incident.alert(now, "open", incident.peak), offsets=incident.offsets[:])
        keys = [incidents.by_id[member].key or "" for member in storm.members] + storm.unnamed
        copy = replace(storm, summary=replace(incident), unnamed=list(dict.fromkeys(keys)))
        return replace(copy.tell(now), offsets=incident.offsets[:])

    def alerting_under(self, settings: Settings) -> Alerting:
        """A copy of its alerting, to try other thresholds on. It shares this engine's verdicts, later ones too."""
        ledger = self._alerting.ledger
        copy = deepcopy(ledger, {id(ledger.verdicts): ledger.verdicts})
        return Alerting(settings, self.model.roles, self.partitions, copy)

    def model_under(self, settings: Settings) -> Model:
        """A copy of its model, which is told of later faults too."""
        self._model_copies.append(Engine.restore(self.save(), settings).model)
        return self._model_copies[-1]

    def process(self, batch: Batch) -> Outcome:
        """Score each record, then learn it."""
        model, alerting = self.model, self._alerting
        prepared = model.prepare(batch)
        intake, cells = prepared.intake, prepared.cells
        left_out = alerting.rules.leave_out(cells, model.names, intake)
        if left_out is not None:  # The model counts these cells as gaps, but no value is missing.
            self._told["gaps"] -= sum(int(left_out[a:b, :width].sum()) for a, b, width in prepared.stretches)
        breaches = alerting.rules.breaches(cells, model.names, intake, prepared.stretches)
        intake.force(list(breaches))
        alerting.look_up(model.names, model.texts)
        self._recent.begin(intake.records["key"], batch.offsets, intake.times, cells, prepared.stretches)
        times, alerts, suppressed = intake.times, list[Alert](), list[int]()
        reasons: dict[int, list[Finding]] = {}
        for event, findings in model.run(prepared):
            if event.what == state.TICK and not alerting.awaits_tick:
                continue
            moment, key = self._moment(batch, event, findings, float(times[event.row])), intake.label(event.row)
            if event.what == state.WENT_MISSING and left_out is not None:
                findings = [finding for finding in findings if not left_out[event.row, finding.field]]
            if event.what != state.FLAGGED:
                alerts += alerting.handle(event, findings, key, moment, cells[event.row])
            elif (kept := alerting.screen(event, findings, breaches.get(event.row, []), key, moment)) is not None:
                reasons[event.row] = kept
                alerts += alerting.flag(event, kept, key, moment, cells[event.row])
            else:
                suppressed.append(event.row)
            if findings or event.what == state.FLAGGED:
                for incident in alerting.ledger.incidents.of_key(event.key):
                    if incident.announced is not None and moment.around:
                        incident.follow(moment.around)
        self._recent.finish()
        flagged = intake.flagged()
        flagged[suppressed] = False
        opened = sum(alert.status == "open" for alert in alerts)
        self._told.update(flagged=int(flagged.sum()), incidents=opened, alerts=len(alerts))
        return Outcome(intake.scores(), flagged, alerts, Details(intake, reasons, alerting.explainer))

    def _moment(self, batch: Batch, event: Event, findings: list[Finding], time: float) -> Moment:
        source = Source(self.topic, self.partition, int(batch.offsets[event.row]), batch.index(event.row))
        places, roles = self.model.fields.places, self.model.roles
        around = Surroundings(self._recent, places, roles, event.row, event.key, event.key_records, findings)
        shown = roles.shown_record
        return Moment(source, time, event.elapsed, event.records, lambda: shown(batch.record(event.row)), around)

    def _now(self, offset: int) -> Moment:
        """Between two batches."""
        model, source = self.model, Source(self.topic, self.partition, offset)
        time, around = (
            self.time_span[1] if self.time_span else np.nan,
            Surroundings(self._recent, model.fields.places, model.roles),
        )
        return Moment(source, time, model.elapsed, model.counts["records"], dict, around)

    def excuse_absent_keys(self) -> None:
        """Raise no `silent` alert for a key until it is seen again: it may have moved to another partition."""
        self.model.excuse_absent_keys()

    def transplant(self) -> None:
        """For a model from elsewhere: its keys may never come here, and nobody here was told of its incidents."""
        self.excuse_absent_keys()
        self._alerting.ledger.incidents, self._recent = Incidents(), RecentRecords(SavedRecords())

    def alert_history(self) -> History:
        """What its alerts have said of the incidents that are open."""
        return History.of(self._alerting.ledger.incidents)

    def reconcile(self, published: History, replayed: History, offset: int) -> list[Alert]:
        """After a replay that raised other alerts than were published. Returns those still due, placed at `offset`."""
        now = self._now(offset)
        return reconcile(self._alerting.ledger.incidents, published, replayed, now, self.model.follow_keys)

    def apply_verdict(self, verdict: Verdict, offset: int) -> list[Alert] | None:
        """Call before the record at `offset`. None, with nothing changed, if the incident is not known."""
        ledger = self._alerting.ledger
        if (effect := ledger.verdicts.apply(verdict, ledger.incidents, self._now(offset))) is None:
            return None
        for model in (self.model, *self._model_copies):
            model.set_faults(effect.faults, effect.showing)
        self._told.update(alerts=len(effect.alerts))
        return effect.alerts

    def withdraw(self, incidents: set[str]) -> None:
        """Forget incidents whose opening was not published, so that no resolution follows."""
        withdraw(self._alerting.ledger.incidents, incidents)

    def save(self, memory: Memory | None = None) -> SavedEngine:
        arrays, model_notes = self.model.state()
        notes = msgspec.json.encode(Notes(model_notes, self._alerting.ledger, self._told, self._recent.save()))
        return SavedEngine(self.settings, copies_of(arrays, memory), notes, self.model.roles.secret_check)

    @classmethod
    def restore(
        cls,
        saved: SavedEngine,
        settings: Settings,
        topic: str | None = None,
        partition: int | None = None,
        partitions: int = 1,
    ) -> Self:
        is_old, saved = saved.format < FORMAT, saved.upgraded()
        check_fit(saved, settings)
        engine = cls(settings, topic, partition, partitions)
        model, roles, was_keyed = engine.model, engine.model.roles, saved.secret_check is not None
        text = saved.notes if was_keyed else with_keyed_pseudonyms(saved, roles, saved.notes)
        notes = read_notes(text, Notes, whole=is_old)
        engine._alerting.ledger = ledger = notes.ledger
        engine._told.update(notes.told)
        model.restore(saved.arrays, notes.model)
        has_plain_keys = roles.hashes_keys and not (was_keyed and saved.settings.may_hide_keys)
        model.rekey(keys=has_plain_keys, cells=not was_keyed)
        if has_plain_keys:
            _rekey(ledger, roles.masker)
        else:
            engine._recent = RecentRecords(notes.recent)
        model.set_faults(ledger.verdicts.faults())
        # `Detector` raises no alerts, so the ledger has not heard of the keys that it named or evicted.
        model.reconcile(ledger.key_names, {*ledger.key_names, *ledger.incidents.by_key, *ledger.muted_faults})
        return engine


def _rekey(ledger: Ledger, masker: Masker) -> None:
    ledger.verdicts.rekey(ledger.incidents, lambda keys: masker.key_hashes(np.array(keys, np.int64)).tolist())
    for table in (ledger.key_names, ledger.muted_silences, ledger.muted_faults, ledger.incidents.by_key):
        hashes: Ints = masker.key_hashes(np.fromiter(table, np.int64))
        entries = dict(zip(hashes.tolist(), table.values(), strict=True))
        table.clear()
        table.update(entries)
    for incident in ledger.incidents.by_id.values():
        incident.course = None  # it holds the plain hash
    for key, (event, finding) in ledger.muted_silences.items():
        ledger.muted_silences[key] = replace(event, key=key), finding


def compile_kernels() -> None:
    """Compile, or load from the cache, all that an engine calls."""
    engine = Engine(Settings(key="key"))
    engine.process(Batch.from_records([{"key": "a", "value": 1.0}] * 32, np.arange(32)))
    engine.describe_fields()
