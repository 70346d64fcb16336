"""Prefetches what the next few records will need. With many keys, waiting for memory would take most of the time."""

import numpy as np

from stream_od.arrays import Array, Floats
from stream_od.kernel import inlined_kernel, kernel
from stream_od.kernel.prefetching import prefetch
from stream_od.model.activity import counts
from stream_od.model.baseline.constants import POINTS
from stream_od.model.baseline.scoring import MAIN_VIEW
from stream_od.model.baseline.state import Field, Head
from stream_od.model.stream import context, keys
from stream_od.model.stream.state import Key, Record, Scratch, Stream
from stream_od.model.views.table import SHARES, SIGNAL_COUNT, VIEW_COUNT
from stream_od.sketches import pca, season
from stream_od.sketches.calibrator import Calibrator
from stream_od.sketches.cycle import Cycle
from stream_od.sketches.layout import bytes_before
from stream_od.sketches.profile import Profile
from stream_od.sketches.sketch import Sketch
from stream_od.sketches.support import Support

FEW_KEYS = 8
"""So many stay in the cache, with their models."""
BUCKET_AHEAD, KEY_AHEAD = 3, 2
"""In records. Each step reads what the one before has fetched."""

_KEY, _PROFILE = Key.dtype.itemsize, Profile.dtype.itemsize
_HEAD, _FIELD = bytes_before(Head, "calibrators"), bytes_before(Field, "cycle") + bytes_before(Cycle, "low")
_MOST_OF_PCA = 4096
"""The processor fetches ahead by itself in a longer array."""
_CALIBRATOR = bytes_before(Calibrator, "sketch") + bytes_before(Sketch, "size")
_WHOLE_CALIBRATOR = bytes_before(Calibrator, "buffer")
_SUPPORT = bytes_before(Support, "size")


@kernel
def _fetch_model(stream: Stream, index: int, local_time: float) -> None:
    head, vectors = stream.models.heads[index], stream.models.vectors[index, POINTS]
    precision = pca.stored_in(vectors, stream.models.matrices[index, POINTS]).precision
    prefetch(head, _HEAD)
    prefetch(stream.rates[index], 1)
    for view in range(VIEW_COUNT):
        prefetch(head.calibrators[view], _WHOLE_CALIBRATOR if SHARES[head.detector, view] >= MAIN_VIEW else _CALIBRATOR)
    prefetch(vectors, min(vectors.nbytes, _MOST_OF_PCA))
    prefetch(precision, min(precision.nbytes, _MOST_OF_PCA))
    for field in stream.models.fields[index]:
        prefetch(field, _FIELD)
        season.fetch(field.season, 0.0 if np.isnan(local_time) else local_time)
        for signal in range(SIGNAL_COUNT):
            prefetch(field.calibrators[signal], _CALIBRATOR)
        for support in field.supports:
            prefetch(support, _SUPPORT)


@inlined_kernel
def fetch(stream: Stream, scratch: Scratch, cells: Floats, records: Array[Record], i: int) -> None:
    """For the records after the one in row i."""
    if stream.head[0].keys <= FEW_KEYS or i + BUCKET_AHEAD >= len(records):
        return
    prefetch(stream.buckets[keys.bucket_of(stream, records[i + BUCKET_AHEAD].key) :], 1)
    slot = stream.buckets[keys.bucket_of(stream, records[i + KEY_AHEAD].key)]
    prefetch(stream.keys[slot], _KEY)
    slot = keys.find(stream, records[i + 1].key)
    prefetch(stream.keys[slot], _KEY)
    prefetch(stream.profiles[slot], _PROFILE * len(stream.columns))
    if stream.keys[slot].model:
        _fetch_model(stream, stream.keys[slot].model, records[i + 1].local_time)
    counts.fetch_entities(context.activity_of(stream, scratch, slot), records[i + 1].key, cells[i + 1])
