"""The service's model as a river estimator."""

import logging
import os
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Self

import numpy as np

from stream_od.alert import Reason
from stream_od.alerting.sentences import Explainer
from stream_od.arrays import Floats
from stream_od.config.access import Secret
from stream_od.config.loader import mask_secret_in
from stream_od.config.settings import Settings, parts_of
from stream_od.engine import Engine
from stream_od.estimators.base import OnlineDetector, Record, Table
from stream_od.formats.model_file import read_model, write_model
from stream_od.methods.tasks import LEARN
from stream_od.model.baseline.constants import WARM_UP
from stream_od.records.batch import Batch
from stream_od.records.splitting import split_message, split_table

log = logging.getLogger(__name__)


class Detector(OnlineDetector):
    """The calibrated model that `stream-od run` and `stream-od replay` use. It needs no tuning.

    The score is about -log10 of the chance that an ordinary record looks this unusual, so 4 means one in ten thousand.
    The first 256 records score 0. Ids, timestamps and free text are recognised and left out.

    Parameters
    ----------
    key
        A field that gives each of its values a baseline of its own, or several, as a list or as "a+b".
    time
        The field that holds the event time, for daily and weekly cycles and for bursts.
    split
        The path of a list of which each item is scored and learned. A record's score is the highest of its items'.
    time_format
        A `strptime` pattern, for a time that cannot be read without one.

    Examples
    --------
    >>> import numpy as np
    >>> from stream_od import Detector
    >>> model = Detector()
    >>> for temp, rpm in np.random.default_rng(0).normal([70, 1500], [2, 20], (2000, 2)):
    ...     model.learn_one({"temp": temp, "rpm": rpm})
    >>> model.score_one({"temp": 71, "rpm": 1490}) < 1, model.score_one({"temp": 98, "rpm": 1490}) > 4
    (True, True)
    >>> model.explain_one({"temp": 98, "rpm": 1490})[0].field
    'temp'
    """

    def __init__(
        self,
        key: str | int | Sequence[str | int] | None = None,
        time: str | int | None = None,
        split: str | None = None,
        time_format: str | None = None,
    ) -> None:
        if isinstance(key, list | tuple):
            key = "+".join(str(_field_name("key", part)) for part in key) or None
        self.key, self.time = _field_name("key", key), _field_name("time", time)
        self.split, self.time_format = split, time_format
        self._use(Engine(Settings(key=self.key, time=self.time, split=split, time_format=time_format)))

    def _use(self, engine: Engine) -> None:
        self._engine, self._is_reviewed = engine, not (self.key or self.time)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model atomically, in the format of `--save-model`."""
        write_model(Path(path), self._engine.save())

    @classmethod
    def load(cls, path: str | os.PathLike[str], mask_secret: str | None = None) -> Self:
        """Read a model from `save` or `--save-model`, with the settings that it was learned under.

        One with masked fields needs its `mask_secret`, which is otherwise read from `STREAM_OD_MASK_SECRET`.
        """
        saved = read_model(Path(path))
        secret = Secret(mask_secret) if mask_secret else mask_secret_in(os.environ)
        detector = cls(saved.settings.key, saved.settings.time, saved.settings.split, saved.settings.time_format)
        detector._use(Engine.restore(saved, saved.settings_with(Settings(mask_secret=secret))))
        return detector

    def explain_one(self, x: Record) -> list[Reason]:
        model = self._engine.model
        if split := split_message(x, self.split):
            x = max(split.records, key=self.score_one, default={})
        findings, texts = model.explain_record(x)
        return Explainer(model.names, texts, model.roles).explain(findings)[1]

    def _field_names(self) -> list[str]:
        return self._engine.model.names

    def _checked(self, batch: Batch, task: int) -> Batch:
        for name in filter(None, (self.key, self.time)):
            for part in [] if name in batch.columns else parts_of(name) or [name]:
                if len(batch) and part not in batch.columns:
                    raise ValueError(f"the table has no column {part!r}")
        return super()._checked(batch, task)

    def _run_table(self, table: Table, task: int) -> Floats:
        if not self.split:
            return super()._run_table(table, task)
        scores = np.zeros(len(table))
        for batch in split_table(table, np.arange(len(table)), self.split):
            np.maximum.at(scores, batch.offsets, self._run_batch(batch, task))
        return scores

    def _run_batch(self, batch: Batch, task: int) -> Floats:
        scores = self._engine.model.score(batch, task)
        self._review(task)
        return scores

    def _run_record(self, x: Record, task: int) -> float:
        if (self.split or type(x) is not dict) and (split := split_message(x, self.split)):
            return max((self._run_item(record, task) for record in split.records), default=0.0)
        return self._run_item(x, task)

    def _run_item(self, record: Record, task: int) -> float:
        score = self._engine.model.score_record(record, task)
        self._review(task)
        return score

    def _review(self, task: int) -> None:
        """Any record may lack its key or its time, but if the whole warm-up does, that is a mistake."""
        engine = self._engine
        if self._is_reviewed or task != LEARN or engine.model.fields.records < WARM_UP:
            return
        self._is_reviewed = True
        if self.key and not engine.key_count:
            log.warning("no record so far has had the key %r, so all share one baseline", self.key)
        if self.time and not engine.time_span:
            log.warning("no record so far has had a time in %r: give datetimes, ISO 8601 or epoch numbers", self.time)


def _field_name(parameter: str, given: object) -> str | None:
    """A column's number counts as its name, as it does in a table."""
    if given is None or isinstance(given, str | Integral):
        return None if given is None else str(given)
    raise TypeError(f"{parameter} is the name of one field, not a {type(given).__name__}")
