"""The compiled loop's arrays: which there are, how they grow, and what gives way to the memory budget."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stream_od.arrays import Array, Bools, Ints
from stream_od.model.activity import counts
from stream_od.model.activity.rates import Rates
from stream_od.model.activity.state import Entity
from stream_od.model.baseline.state import Baselines
from stream_od.model.moving import fresh, moved, opaque, rows_in_a_chunk
from stream_od.model.stream import keys
from stream_od.model.stream.state import EVICTED, EXPIRED, FIRST_OWN, RECOVERY_RECORDS, WHOLE_STREAM, Key, Stream
from stream_od.sketches.layout import as_stored, as_working
from stream_od.sketches.profile import Profile

Arrays: TypeAlias = dict[str, NDArray[Any]]

KEYS_SHARE, ENTITIES_SHARE = 0.75, 1 / 32
"""The shares of the memory budget that keys' profiles and entities may fill. Models get the rest."""
FEWEST_ENTITIES = 256
_MODELS = "models."


class Size(NamedTuple):
    slots: int
    models: int
    width: int
    entities: int

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(*(len(arrays.get(name, ())) for name in ("keys", "models.heads", "columns", "entities")))

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The one list of the arrays that are saved. The index of the keys is rebuilt instead."""
        slots, models, width, entities = self
        shapes = {"head": (1,), "columns": (width,), "keys": (slots,), "profiles": (slots, width)}
        shapes |= {"traits": (width,), "entities": (entities,), "rates": (models,)}
        of_models = Baselines.empty().resized(0, width)._asdict()
        return shapes | {_MODELS + name: (models, *array.shape[1:]) for name, array in of_models.items()}

    def blank(self) -> Arrays:
        dtypes = state_dtypes()
        return {name: fresh(shape, dtypes[name]) for name, shape in self.shapes().items()}


def state_dtypes() -> dict[str, np.dtype[Any]]:
    """As they are saved, with each view's and signal's state under its name."""
    return {name: as_stored(array).dtype for name, array in _named(Stream.empty()).items()}


def _named(stream: Stream) -> Arrays:
    arrays = stream._asdict()
    del arrays["buckets"], arrays["watched"]
    return {_MODELS + name: array for name, array in arrays.pop("models")._asdict().items()} | arrays


def _stream_of(arrays: Arrays, indexed: Stream) -> Stream:
    of_models: list[Any] = [arrays[_MODELS + name] for name in Baselines._fields]
    others: dict[str, Any] = {name: array for name, array in arrays.items() if not name.startswith(_MODELS)}
    return Stream(buckets=indexed.buckets, watched=indexed.watched, models=Baselines(*of_models), **others)


def _may_have_incident(table: Array[Key]) -> Bools:
    return np.asarray(
        (table["until_recovered"] > 0)
        | (table["missing"] > 0)
        | table["rate_changed"]
        | (table["drifting"]["told"] > 0)
    )


class Storage:
    def __init__(self, memory_mb: int) -> None:
        self.stream, self._budget = Stream.empty(), memory_mb * 2**20
        self.cuts: list[tuple[int, int]] = []
        """An event and a key's hash for each key that was cut, or lost its model, and that alerting may know of."""
        self.fit(0)

    @property
    def width(self) -> int:
        return len(self.stream.columns)

    def total(self, name: str) -> int:
        return int(self.stream.head[name][0])

    def keys_in_use(self) -> Array[Key]:
        return self.stream.keys[1 : self.total("keys") + 1]

    def _used(self) -> Size:
        return Size(self.total("keys") + 1, max(self.total("models"), 1), self.width, len(self.stream.entities))

    def arrays(self) -> Arrays:
        """Views of the parts that are in use."""
        named = _named(self.stream)
        return {name: as_stored(named[name][: shape[0]]) for name, shape in self._used().shapes().items()}

    def load(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Copy arrays that have today's layout, and cut them to the budget."""
        size = Size.of(arrays)
        copies = size.blank()
        for name, copy in copies.items():
            opaque(copy)[...] = opaque(arrays[name])
        self.stream = _stream_of({name: as_working(copy) for name, copy in copies.items()}, self.stream)
        self.fit(size.width)

    def fit(self, width: int) -> None:
        """Make room for this many fields. More fields or a smaller budget leave room for fewer keys and models."""
        key_bytes = Key.dtype.itemsize + width * Profile.dtype.itemsize + 2 * self.stream.buckets.itemsize + 1
        key_limit = max(int(KEYS_SHARE * self._budget) // key_bytes, 1)
        model_bytes = Baselines.bytes_each(width) + Rates.dtype.itemsize
        model_limit = max(int((1.0 - KEYS_SHARE - ENTITIES_SHARE) * self._budget) // model_bytes, FIRST_OWN)
        entity_limit = 1 << (int(ENTITIES_SHARE * self._budget) // Entity.dtype.itemsize).bit_length() - 1
        options, inherited = self.stream.head["options"], self.stream.head["inherited"][0]
        if self._budget >= inherited["budget"]:  # an upgrade loses nothing, unless the budget is lowered too
            key_limit, model_limit = max(key_limit, int(inherited["keys"])), max(model_limit, int(inherited["models"]))
        options["key_limit"], options["model_limit"], options["entity_limit"] = key_limit, model_limit, entity_limit
        if self.total("keys") > key_limit:
            self._evict_keys(key_limit)
        if self.total("models") > model_limit:
            self._drop_models(model_limit)
        slots, models, _, entities = Size.of(_named(self.stream))
        self._resize(
            Size(min(max(slots, 2), key_limit + 1), min(models, model_limit), width, min(entities, entity_limit))
        )
        self.reindex()

    def grow(self) -> None:
        """Make room for the next key, model and entity."""
        (slots, models, width, entities), options = Size.of(_named(self.stream)), self.stream.head["options"]
        before = slots
        if self.total("keys") + 1 >= slots:
            # Untouched memory is free, so few, early moves cost least.
            slots = min(64 * max(slots, 16), int(options["key_limit"][0]) + 1)
        if self.total("models") >= models or models < FIRST_OWN:
            models = min(2 * models, int(options["model_limit"][0]))
        self._resize(Size(slots, models, width, entities))
        if counts.is_crowded(self.stream.head[0]["activity"], entities, int(options["entity_limit"][0])):
            self._double_entities()
        if slots != before:
            self.reindex()

    def _double_entities(self) -> None:
        self.stream = self.stream._replace(entities=counts.doubled(self.stream.entities, FEWEST_ENTITIES))
        self.stream.head["activity"]["lost_entity"] = False

    def reindex(self) -> None:
        buckets: Any = fresh((1 << len(self.stream.keys).bit_length(),), self.stream.buckets.dtype)
        watched: Any = fresh(self.stream.keys.shape, self.stream.watched.dtype)
        self.stream = self.stream._replace(buckets=buckets, watched=watched)
        keys.rebuild_index(self.stream)

    def _resize(self, size: Size) -> None:
        """An array at a time, and the table of keys first, which frees the room that wider profiles take."""
        used = self._used().shapes()
        for name, shape in size.shapes().items():
            arrays = _named(self.stream)
            if arrays[name].shape != shape:
                arrays[name] = moved(arrays[name], shape, used[name][0])
                self.stream = _stream_of(arrays, self.stream)

    def _evict_keys(self, limit: int) -> None:
        """Keep the keys that the loop's own eviction would spare longest, and of equals those seen last."""
        stream, table, excess = self.stream, self.keys_in_use(), self.total("keys") - limit
        worth = table["credit"].astype(np.int64) * self.total("records") + table["last_record"]
        is_evicted = worth < np.partition(worth, excess)[excess]  # no two keys have the same last record
        self._note(EVICTED, table["hash"][is_evicted & (_may_have_incident(table) | table["named"])])
        stream.models.heads["owned"][table["model"][is_evicted & (table["model"] > 0)]] = False
        holes, movers = 1 + np.flatnonzero(is_evicted[:limit]), 1 + limit + np.flatnonzero(~is_evicted[limit:])
        for array in (opaque(stream.keys), opaque(stream.profiles)):
            step = rows_in_a_chunk(array)
            for start in range(0, len(holes), step):
                array[holes[start : start + step]] = array[movers[start : start + step]]
        stream.head["keys"] = limit
        stream.head["evictions"] += excess

    def _drop_models(self, limit: int) -> None:
        """Their keys stay, but the shared models may not see the same faults, so those keys' incidents expire."""
        table = self.keys_in_use()
        owners = np.flatnonzero(table["model"] >= limit)
        self._note(EXPIRED, table["hash"][owners[table["until_recovered"][owners] > 0]])
        table["model"][owners], table["until_recovered"][owners] = 0, 0
        self.stream.head["models"] = limit

    def _note(self, event: int, hashes: Ints) -> None:
        self.cuts += [(event, key) for key in hashes.tolist()]

    def excuse_keys(self) -> None:
        self.keys_in_use()["excused"] = True

    def follow_keys(self, hashes: list[int], silent: list[bool]) -> list[int | None]:
        table = self.keys_in_use()
        slots = {key: slot for slot, key in enumerate(table["hash"].tolist())} if hashes else {}
        for key, is_silent in zip(hashes, silent, strict=True):
            if key in slots:
                table["until_recovered"][slots[key]] = RECOVERY_RECORDS
                table["silent"][slots[key]] |= is_silent
                self.stream.watched[1 + slots[key]] = True
        return [int(table["records"][slots[key]]) if key in slots else None for key in hashes]

    def reconcile(self, named: Ints, followed: Ints) -> None:
        """Agree with alerting on which keys it has a name for, and tell it of those it follows that are gone."""
        table = self.keys_in_use()
        slots = np.flatnonzero(table["named"])
        table["named"][slots] = np.isin(table["hash"][slots], named)
        noted = np.array([key for event, key in self.cuts if event == EVICTED], np.int64)
        self._note(EVICTED, np.setdiff1d(followed[~np.isin(followed, table["hash"])], [*noted, WHOLE_STREAM]))
