"""Turns a batch into what the compiled loop reads: cells by field, and each record's key and time."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from itertools import repeat
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from xxhash import xxh3_64_intdigest

from stream_od.arrays import Array, Bools, Floats, Ints
from stream_od.config.settings import Settings, parts_of
from stream_od.model.fields import Cells, Columns
from stream_od.model.roles import Roles, Uses
from stream_od.model.stream.state import NO_KEY, Record
from stream_od.model.text_kinds import NA, is_na, kind_of
from stream_od.records.batch import Batch
from stream_od.records.cells import Texts, bits_of, cell, text_cell
from stream_od.records.shaping import shaped, shown_label
from stream_od.records.times import representable

ZONE_STEP = 900.0
"""Clocks change on a quarter of an hour."""


@dataclass(frozen=True)
class Intake:
    columns: Columns
    ids: list[str]
    texts: Texts
    records: Array[Record]
    key_codes: Ints
    key_labels: list[str]
    roles: Roles
    record: Callable[[int], dict[str, Any]]

    @property
    def times(self) -> Floats:
        """In seconds, or NaN where a record has none."""
        return np.asarray(self.records["time"])

    def force(self, rows: list[int]) -> None:
        """Have these rows flagged whatever their scores."""
        self.records["forced"][rows] = True

    def scores(self) -> Floats:
        """A copy, once the batch has been run."""
        return np.array(self.records["score"])

    def flagged(self) -> Bools:
        return np.array(self.records["flagged"])

    def label(self, row: int) -> str | None:
        """The row's key, as it may be shown. Once the row has been run, a key that never repeats is none."""
        return None if self.records["key"][row] == NO_KEY else self.sent_key(row)

    def sent_key(self, row: int) -> str | None:
        code = self.key_codes[row]
        return self.roles.shown_key(self.key_labels[code], lambda: self.record(row)) if code >= 0 else None


def take_in(batch: Batch, settings: Settings, roles: Roles) -> Intake:
    batch, texts = shaped(batch, settings), Texts()
    uses = roles.uses(tuple(batch.columns))
    columns = _columns(batch, uses, settings, roles, texts)
    records = Record.zeros(len(batch))
    codes, labels = batch.coded_labels(settings.key or None)
    if labels:
        hashes = np.append(_key_hashes(labels), NO_KEY)
        records["key"] = (roles.masker.key_hashes(hashes) if roles.hashes_keys else hashes)[codes]
    if parts_of(settings.key):
        labels = list(map(shown_label, labels))
    zone = ZoneInfo(settings.timezone)
    records["time"] = times = _times(batch, settings.time, zone)
    records["local_time"] = times if settings.timezone == "UTC" else times + _utc_offsets(times, zone)
    return Intake(columns, uses.ids, texts, records, codes, labels, roles, batch.record)


def _columns(batch: Batch, uses: Uses, settings: Settings, roles: Roles, texts: Texts) -> Columns:
    columns, markers = Columns(), [bits_of(cell(marker, {})) for marker in settings.missing]
    na_may_be_a_code = not any(map(is_na, settings.missing))
    text_cell(NA, texts)
    for name, role in uses.scored:
        column = batch.columns[name]
        own_texts: Texts = {}
        values = column.cells(own_texts)
        if markers:
            values[np.isin(values.view(np.int64), markers)] = np.nan
        if role == "mask":
            columns[roles.shown_name(name)] = Cells(roles.masker.cells(values), column.rows)
            continue
        columns[name] = Cells(values, column.rows)
        if na_may_be_a_code:
            columns.unsettled[name] = column.values
        if not own_texts:
            continue
        kinds = _by_kind(own_texts)
        if "time" in kinds and role is None:
            values[np.isin(values.view(np.int64), kinds["time"])] = np.nan
            columns.with_times.append(name)
        if "code" in kinds:
            columns.codes[name] = np.isin(values.view(np.int64), kinds["code"])
        texts |= own_texts
    return columns


def _by_kind(texts: Texts) -> dict[str, list[int]]:
    kinds: dict[str, list[int]] = {}
    for bits, kind in zip(texts, map(kind_of, texts.values()), strict=True):
        if kind:
            kinds.setdefault(kind, []).append(bits)
    return kinds


def key_hash(label: str | None) -> int:
    return NO_KEY if label is None else xxh3_64_intdigest(label.encode(errors="replace")) >> 1 or NO_KEY + 1


def _key_hashes(labels: list[str]) -> Ints:
    """`key_hash` for many, with no Python work for each."""
    encoded = map(str.encode, labels, repeat("utf-8"), repeat("replace"))
    hashes = np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(labels)) >> np.uint64(1)
    return np.maximum(hashes.astype(np.int64), NO_KEY + 1)


def _times(batch: Batch, field: str | None, zone: ZoneInfo) -> Floats:
    if field is None and batch.times is not None:
        return representable(batch.times)
    times = np.full(len(batch), np.nan)
    if field in batch.columns:
        column = batch.columns[field]
        times[slice(None) if column.rows is None else column.rows] = column.seconds(zone)
    return times


def _utc_offsets(times: Floats, zone: ZoneInfo) -> Floats:
    steps, which = np.unique(np.nan_to_num(times) // ZONE_STEP, return_inverse=True)
    offsets = [datetime.fromtimestamp(step * ZONE_STEP, zone).utcoffset() for step in steps.tolist()]
    return np.array([offset.total_seconds() if offset else 0.0 for offset in offsets])[which]
