"""A number's distance from what all the other fields predict, which finds broken relations."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from stream_od.kernel import inlined_kernel, kernel
from stream_od.model.baseline import components, geometry
from stream_od.model.baseline.constants import (
    NUMBER,
    POINTS,
)
from stream_od.model.baseline.reasons import Cause, Reason
from stream_od.sketches import calibrator
from stream_od.sketches.calibrator import Calibrator
from stream_od.sketches.hashing import bits

if TYPE_CHECKING:
    from stream_od.model.baseline.state import Baseline, Signal, Work


RELATED = 0.8
"""A field's residual is watched where the others leave less than this share of its variance unexplained."""


@inlined_kernel
def of_field(baseline: Baseline, j: int, work: Work) -> float:
    """The residual as a coordinate, or NaN where the other fields predict little."""
    fitted = components.pca_of(baseline, POINTS)
    is_related = RELATED * fitted.inflation[j] > 1.0
    if is_related and baseline.fields[j].kind == NUMBER and not np.isnan(work.point[POINTS, j]):
        return float(work.pull[POINTS, j] * fitted.residual_variance[j])
    return np.nan


@inlined_kernel
def read(baseline: Baseline, j: int, work: Work, learned: Calibrator, signal: Signal) -> None:
    if baseline.head.refits:
        signal.value = of_field(baseline, j, work)
        signal.surprise = calibrator.surprise(learned, signal.value)


@kernel
def _closest_relative(baseline: Baseline, j: int, work: Work) -> int:
    precision, closest, tightest = components.pca_of(baseline, POINTS).precision, -1, 0.0
    for k in range(len(baseline.fields)):
        if k != j and not np.isnan(work.point[POINTS, k]) and precision[j, k] ** 2 > tightest * precision[k, k]:
            closest, tightest = k, precision[j, k] ** 2 / precision[k, k]
    return closest


@kernel
def describe(baseline: Baseline, j: int, work: Work, reason: Reason) -> None:
    field, predicted = baseline.fields[j], work.point[POINTS, j] - work.result.blamed_residual
    reason.cause, reason.expected = Cause.RESIDUAL.value, bits(geometry.number_at(field, predicted))
    reason.low = geometry.number_at(field, predicted + reason.low)
    reason.high = geometry.number_at(field, predicted + reason.high)
    reason.partner = _closest_relative(baseline, j, work)
