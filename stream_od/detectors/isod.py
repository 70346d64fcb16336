"""ISOD: over the numeric fields, the sum of -log2(tail) * |skewness|, on the tail that each field leans to."""

import math
from typing import NamedTuple

import numpy as np

from stream_od.arrays import Floats, Structs
from stream_od.detectors import progress
from stream_od.detectors.tasks import LEARN
from stream_od.kernel import kernel, pinned
from stream_od.state import moments, sketch
from stream_od.state.hashing import number
from stream_od.state.layout import struct

LONGEST_INTERVAL = 512

FIELD = struct(skewness=float, moments=moments.MOMENTS, sketch=sketch.SKETCH)


class State(NamedTuple):
    progress: Structs
    fields: Structs


@kernel
def refresh(state: State) -> None:
    retained = progress.refresh(state.progress[0], LONGEST_INTERVAL)
    for field in state.fields:
        sketch.refresh(field.sketch, retained)
        moments.fade(field.moments, retained)
        field.skewness = moments.skewness(field.moments)


@pinned
@kernel
def process(state: State, cells: Floats, task: int, scores: Floats, parts: Floats) -> None:
    """Score each row. `parts` is left with each field's part in the last row's score."""
    for i in range(len(cells)):
        score = 0.0
        for j in range(len(state.fields)):
            field, x, part = state.fields[j], number(cells[i, j]), 0.0
            if not np.isnan(x):
                held, place = field.sketch, sketch.position(field.sketch, x)
                if field.skewness:
                    below, above = sketch.tails_at(held, place, x)
                    tail = max(above if field.skewness > 0.0 else below, 1.0)  # a new extreme counts itself
                    part = max(math.log2(held.total / tail), 0.0) * abs(field.skewness)
                if task == LEARN:
                    sketch.add_at(held, place, x, 1.0)
                    moments.add(field.moments, x)
            parts[j] = part
            score += part
        scores[i] = score
        if task == LEARN and progress.advance(state.progress[0]):
            refresh(state)


@kernel
def usual(state: State, j: int, share: float) -> float:
    return sketch.quantile(state.fields[j].sketch, share)
