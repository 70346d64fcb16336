"""The model as the engine, `Detector` and the report use it. Nothing outside this package touches its arrays."""

import logging
from collections.abc import Collection, Iterator, Mapping
from itertools import starmap
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_od.arrays import Floats
from stream_od.config.settings import Settings
from stream_od.methods.tasks import EXPLAIN, LEARN
from stream_od.model import marks, rekeying
from stream_od.model.activity.state import AMOUNT, ENTITY, NO_USE
from stream_od.model.baseline import constants
from stream_od.model.fields import MAX_FIELDS, Fields, Stretch
from stream_od.model.findings import Event, Finding, strongest_first
from stream_od.model.intake import Intake, key_hash, take_in
from stream_od.model.roles import Roles, is_code_name
from stream_od.model.single_record import SingleRecord
from stream_od.model.storage import Arrays, Storage
from stream_od.model.stream import kinds, loop
from stream_od.model.stream.state import Scratch
from stream_od.model.survey import FieldSummary, counted_cells, survey, time_span
from stream_od.records.batch import Batch
from stream_od.records.cells import Texts

log = logging.getLogger(__name__)

DETECTORS = {"auto": constants.AUTO, "isod": constants.ISOD, "iaof": constants.IAOF, "sigma": constants.SIGMA}
ROLES = {
    "number": kinds.IS_NUMBER,
    "category": kinds.IS_CATEGORY,
    "mask": kinds.IS_CATEGORY,
    "counter": kinds.IS_COUNTER,
    "amount": kinds.IS_NUMBER,
    "entity": kinds.IS_CATEGORY,
}
USES = {"amount": AMOUNT, "entity": ENTITY}


class ModelNotes(msgspec.Struct, kw_only=True):
    """The model's state that is not in arrays."""

    fields: Fields
    texts: Texts
    cuts: list[tuple[int, int]] = []
    """See `Storage.cuts`."""


class Prepared(NamedTuple):
    """A batch that is ready to run. It must be run before the next is prepared."""

    intake: Intake
    cells: Floats
    stretches: list[Stretch]
    task: int


class Model:
    """Scores records and learns them. It says what happened at each, and leaves alerts to its caller."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.roles = settings, Roles(settings)
        self.fields = Fields()
        self.names: list[str] = []
        self.texts: Texts = {}
        """The text behind every category value that a model counts, and some more."""
        self._texts_kept = 0
        self._storage, self._scratch = Storage(settings.memory_mb), Scratch.for_fields(0)
        self._single: SingleRecord | None = None
        self._awaits_first_fields = False
        self._set_options()

    def __getstate__(self) -> dict[str, Any]:
        """Scratch space is no part of a copy, so two copies are equal if they have learned the same."""
        return vars(self) | {"_scratch": self._fresh_scratch(), "_single": None}

    @property
    def counts(self) -> dict[str, int]:
        return {name: self._storage.total(name) for name in ("records", "gaps", "evictions")}

    @property
    def key_count(self) -> int:
        return self._storage.total("keys") if self._storage.total("keyed") else 0

    @property
    def time_span(self) -> tuple[float, float] | None:
        """The first event time and the watermark, in seconds, where time is known."""
        return time_span(self._storage.stream.head)

    @property
    def elapsed(self) -> float:
        """Seconds on the stream's clock."""
        return float(self._storage.stream.head["clock"]["elapsed"][0])

    @property
    def memory_bytes(self) -> int:
        """Of the keys and models, which is what the memory budget covers."""
        return sum(array.nbytes for array in self._storage.arrays().values())

    def describe_fields(self) -> list[FieldSummary]:
        return survey(self._storage.stream, self.fields, self.roles, self.texts)

    def read(self, batch: Batch) -> Intake:
        """The batch as the model sees it: no ignored field, and only hashes in a masked one. It changes nothing."""
        return take_in(batch, self.settings, self.roles)

    def prepare(self, batch: Batch, task: int = LEARN) -> Prepared:
        """Only learning gives places to new fields."""
        intake = self.read(batch)
        if self._awaits_first_fields:
            self._compare_fields(intake)
        stretches = self._admit(intake) if task == LEARN else [Stretch(0, len(batch), len(self.names))]
        return Prepared(intake, self.fields.matrix(intake.columns, len(batch)), stretches, task)

    def run(self, prepared: Prepared) -> Iterator[tuple[Event, list[Finding]]]:
        """Fill in the intake's scores, and yield what happens on the way."""
        for cuts in self._steps(prepared):
            if cuts is not None:
                yield from ((event, []) for event in cuts)
                continue
            logged, reasons = self._scratch.log.item()
            findings = list(starmap(Finding, self._scratch.reasons[:reasons].tolist()))
            for event in starmap(Event, self._scratch.events[:logged].tolist()):
                yield event, findings[event.first_reason : event.last_reason]

    def score(self, batch: Batch, task: int) -> Floats:
        """The scores alone, without the cost of reading what happened."""
        prepared = self.prepare(batch, task)
        for _ in self._steps(prepared):
            pass
        return prepared.intake.scores()

    def score_record(self, record: Mapping[Any, Any], task: int) -> float:
        """As `score`, and many times faster for a record that brings nothing new."""
        single = self._single = self._single or SingleRecord(self.settings, self.roles, self.fields)
        is_read = not self._awaits_first_fields and single.read(record)
        if not is_read or (task == LEARN and (self._storage.cuts or single.awaits_a_place())):
            return float(self.score(_batch_of(record), task)[0])
        if task == LEARN:
            self.fields.records += 1
            self.fields.coded |= single.changes_of_code
            if single.texts:
                self._remember(single.texts)
        while not loop.process(self._storage.stream, self._scratch, single.cells, single.records, 0, 1, task):
            self._storage.grow()
        score: float = single.score.item()
        return score

    def explain_record(self, record: Mapping[Any, Any]) -> tuple[list[Finding], Texts]:
        """The findings behind a record's score, strongest first, and the texts of the cells in them."""
        prepared = self.prepare(_batch_of(record), EXPLAIN)
        findings = [finding for _, found in self.run(prepared) for finding in found]
        return strongest_first(findings), self.texts | prepared.intake.texts

    def excuse_absent_keys(self) -> None:
        self._storage.excuse_keys()

    def follow_keys(self, labels: list[str | None], silent: list[bool]) -> list[tuple[int, int] | None]:
        """Watch keys for their recovery, as if just flagged or fallen silent. Gives each known one's hash and count."""
        plain = np.fromiter(map(key_hash, labels), np.int64)
        hashes = (self.roles.masker.key_hashes(plain) if self.roles.hashes_keys else plain).tolist()
        counts = self._storage.follow_keys(hashes, silent)
        return [None if count is None else (key, count) for key, count in zip(hashes, counts, strict=True)]

    def reconcile(self, named: Collection[int], followed: Collection[int]) -> None:
        """Take the hashes of the keys that alerting has names for, and of all that it remembers anything of.

        A key that is not named is named again when it next comes, and one that the model has lost is evicted.
        """
        self._storage.reconcile(np.fromiter(named, np.int64), np.fromiter(followed, np.int64))

    def set_faults(self, faults: Mapping[int, list[marks.Mark]], showing: Collection[int] = ()) -> None:
        """Replace all that these keys must not learn. It is no part of `state`. See `marks.take_up`."""
        self._scratch = self._scratch._replace(faults=marks.with_faults(self._scratch.faults, faults))
        marks.take_up(self._storage.stream, faults, showing)

    def state(self) -> tuple[Arrays, ModelNotes]:
        """Not copies: they hold only until the next record."""
        notes = ModelNotes(fields=self.fields, texts=self._counted_texts(), cuts=self._storage.cuts)
        return self._storage.arrays(), notes

    def restore(self, arrays: Arrays, notes: ModelNotes) -> None:
        """From what `state` gave, in today's layout."""
        self.fields, self.names, self.texts = notes.fields, list(notes.fields.places), notes.texts
        self._storage.cuts, self._single = notes.cuts, None
        self._storage.load(arrays)
        self._scratch, self._awaits_first_fields = Scratch.for_fields(self._storage.width), bool(self.names)
        self._set_options()

    def rekey(self, keys: bool, cells: bool) -> None:
        """Key the hashes of the keys, or of the masked cells, that were learned without the secret."""
        if keys:
            rekeying.rekey_keys(self._storage, self.roles.masker)
        if cells and (masked := [place for place, name in enumerate(self.names) if self.roles.told(name) == "mask"]):
            rekeying.rekey_cells(self._storage, self.roles.masker, masked)

    def _admit(self, intake: Intake) -> list[Stretch]:
        self._remember(intake.texts)
        self.fields.ids.update(intake.ids[: max(MAX_FIELDS - len(self.fields.ids), 0)])
        stretches = self.fields.admit(intake.columns, len(intake.records))
        self.names, self._single = list(self.fields.places), None
        return stretches

    def _compare_fields(self, intake: Intake) -> None:
        """A stream may change its fields, so a saved model that meets only strange ones is no error."""
        present = [name for name, cells in intake.columns.items() if len(cells.filled_rows())]
        self._awaits_first_fields = not present
        if present and self.fields.places.keys().isdisjoint(present):
            log.warning(
                "the model was learned on fields such as %r, and these records have none of them, only such as %r: "
                "check that it is the right model",
                *(self.names[:3], present[:3]),
            )

    def _steps(self, prepared: Prepared) -> Iterator[list[Event] | None]:
        """Pauses with the events of keys that the budget has cut, or with None whenever the log is to be read."""
        storage, (intake, cells, stretches, task) = self._storage, prepared
        for start, stop, width in stretches:
            if width != storage.width:
                self._widen(width)
            if storage.cuts and task == LEARN and start < stop:
                yield self._take_cuts(start)
            while start < stop:
                start = loop.process(storage.stream, self._scratch, cells, intake.records, start, stop, task)
                yield None
                if start < stop and task == LEARN:
                    storage.grow()

    def _take_cuts(self, row: int) -> list[Event]:
        cuts, self._storage.cuts = self._storage.cuts, []
        records, elapsed = self._storage.total("records"), self.elapsed
        return [Event(what, row, key, 0, 0, 0.0, records, elapsed, 0.0, 0, 0) for what, key in cuts]

    def _remember(self, texts: Texts) -> None:
        if len(self.texts) > 2 * self._texts_kept + 10_000:
            self.texts = self._counted_texts()
            self._texts_kept = len(self.texts)
        self.texts.update(texts)

    def _counted_texts(self) -> Texts:
        counted = counted_cells(self._storage.stream, max(self._storage.total("models"), 1))
        return {bits: self.texts[bits] for bits in counted if bits in self.texts}

    def _set_options(self) -> None:
        options, settings = self._storage.stream.head["options"], self.settings
        options["detector"], options["threshold"] = DETECTORS[settings.detector], -np.log10(settings.false_alarm_rate)
        options["adopting"], options["adopt_seconds"] = settings.adopt, 60.0 * settings.adopt_after_minutes

    def _widen(self, width: int) -> None:
        self._storage.fit(width)
        stream, names = self._storage.stream, self.names[:width]
        told = [self.roles.told(name) or "" for name in names]
        stream.columns["role"] = [ROLES.get(role, kinds.GUESSED) for role in told]
        stream.columns["is_code"] |= np.array([is_code_name(name) for name in names], bool)
        stream.traits["told"] = [USES.get(role, NO_USE) for role in told]
        self._scratch = self._fresh_scratch()

    def _fresh_scratch(self) -> Scratch:
        return Scratch.for_fields(self._storage.width)._replace(faults=self._scratch.faults)


def _batch_of(record: Mapping[Any, Any]) -> Batch:
    return Batch.from_records([record], np.zeros(1, np.int64))
