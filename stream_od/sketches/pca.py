"""Incremental PCA: a running mean and scatter matrix, from which the components and the precision follow.

Error bound: on records without gaps, the components equal batch PCA's up to rounding. A gap is filled with the value
that the other fields predict, and its uncertainty is added to the scatter (one step of online EM).
"""

import math
from typing import NamedTuple

import numpy as np

from stream_od.arrays import Floats
from stream_od.kernel import accessor, allocating_kernel, inlined_kernel, kernel, lanes, rare_kernel

_COLUMNS = 16
"""Of a matrix, taken at a time."""
BUFFERED = 8
VECTORS = 5 + BUFFERED
FILL_ROUNDS = 4
LEAST_RIDGE = 1e-9
"""As a share of a field's variance. Less would be lost in rounding, and could leave nothing to divide by."""


class Pca(NamedTuple):
    """Views into two arrays, so that many can share one allocation."""

    weight: Floats
    mean: Floats
    scatter: Floats
    precision: Floats
    """The inverse covariance. It and the next two are as of the last `invert`."""
    residual_variance: Floats
    """What the other fields leave of each field's, or 0 for one that takes no part."""
    inflation: Floats
    """The variance inflation factor: a field's variance over its residual variance."""
    waiting: Floats
    """Its first item is how many rows of the buffer are filled."""
    buffer: Floats
    """Weighted deviations that are not in the scatter yet. Adding several at once saves passes over it."""


@accessor
def stored_in(vectors: Floats, matrices: Floats) -> Pca:
    """The PCA stored in arrays of the shapes (VECTORS, fields) and (2, fields, fields)."""
    return Pca(vectors[0], vectors[1], matrices[0], matrices[1], vectors[2], vectors[3], vectors[4], vectors[5:])


@inlined_kernel
def deviate(pca: Pca, point: Floats, deviation: Floats) -> None:
    """Centre a point, filling each NaN with the deviation that the other fields predict."""
    gaps = False
    for j in range(len(point)):
        missing = np.isnan(point[j])
        deviation[j] = 0.0 if missing or pca.weight[j] == 0.0 else point[j] - pca.mean[j]
        gaps |= missing and pca.residual_variance[j] > 0.0
    for _ in range(FILL_ROUNDS if gaps else 0):
        for j in range(len(point)):
            if np.isnan(point[j]) and pca.precision[j, j] > 0.0:
                pull = 0.0
                for k in range(len(point)):
                    pull += pca.precision[j, k] * deviation[k]
                deviation[j] -= pull / pca.precision[j, j]


@inlined_kernel
def multiply(matrix: Floats, vector: Floats, product: Floats) -> float:
    """Set product = vector @ matrix, and return the quadratic form."""
    for start in range(0, len(vector), _COLUMNS):
        sums = lanes.load(matrix[0], start, _COLUMNS) * vector[0]
        for j in range(1, len(vector)):
            sums = sums + lanes.load(matrix[j], start, _COLUMNS) * vector[j]
        lanes.store(product, start, sums)
    form = 0.0
    for k in range(len(vector)):
        form += product[k] * vector[k]
    return form


@rare_kernel
def _flush(pca: Pca) -> None:
    if not (len(pca.mean) and pca.waiting[0]):
        return
    for held in range(int(pca.waiting[0]), BUFFERED):
        pca.buffer[held][:] = 0.0
    for j in range(len(pca.mean)):
        row = pca.scatter[j][: j + 1]
        for start in range(0, j + 1, _COLUMNS):
            sums = lanes.load(row, start, _COLUMNS)
            for held in range(BUFFERED):
                sums = sums + lanes.load(pca.buffer[held], start, _COLUMNS) * pca.buffer[held, j]
            lanes.store(row, start, sums)
    pca.waiting[0] = 0.0


@kernel
def add(pca: Pca, point: Floats, deviation: Floats, weight: float) -> None:
    """Learn a point, given what `deviate` made of it."""
    if not len(point):
        return
    total, share, factor, weighted = 0.0, 0.0, 0.0, pca.buffer[int(pca.waiting[0])]
    for j in range(len(point)):
        if np.isnan(point[j]):
            if pca.residual_variance[j] == 0.0:
                weighted[j] = 0.0
                continue
            pca.scatter[j, j] += weight * pca.residual_variance[j]
        elif pca.weight[j] == 0.0:
            pca.mean[j] = point[j]
        pca.weight[j] += weight
        if pca.weight[j] != total:  # fields that came together have one weight
            total, share = pca.weight[j], weight / pca.weight[j]
            factor = math.sqrt(weight * (1.0 - share))
        pca.mean[j] += share * deviation[j]
        weighted[j] = factor * deviation[j]
    pca.waiting[0] += 1.0
    if pca.waiting[0] == BUFFERED:
        _flush(pca)


@kernel
def rescale(pca: Pca, j: int, factor: float, shift: float) -> None:
    """Restate what is known of one field for a change of its unit to `factor * x + shift`."""
    pca.mean[j] = factor * pca.mean[j] + shift
    for held in range(BUFFERED):
        pca.buffer[held, j] *= factor
    for k in range(j + 1):
        pca.scatter[j, k] *= factor
    for k in range(j, len(pca.mean)):
        pca.scatter[k, j] *= factor


@kernel
def forget(pca: Pca, j: int) -> None:
    rescale(pca, j, 0.0, 0.0)
    pca.weight[j], pca.residual_variance[j], pca.inflation[j] = 0.0, 0.0, 0.0
    for k in range(len(pca.mean)):
        pca.precision[j, k] = pca.precision[k, j] = 0.0


@kernel
def fade(pca: Pca, factor: float) -> None:
    """This also brings the scatter up to date, as `variance`, `covariance` and `invert` need."""
    _flush(pca)
    for j in range(len(pca.mean)):
        pca.weight[j] *= factor
        for k in range(j + 1):
            pca.scatter[j, k] *= factor


@kernel
def variance(pca: Pca, j: int) -> float:
    return pca.scatter[j, j] / (pca.weight[j] - 1.0) if pca.weight[j] > 1.5 else 0.0


@allocating_kernel
def covariance(pca: Pca, unit: Floats) -> Floats:
    """The lower triangle, with each field measured in its `unit`. A field whose unit is 0 takes no part."""
    fields = len(unit)
    lower, factor = np.zeros((fields, fields)), np.zeros(fields)
    for j in range(fields):
        if unit[j] > 0.0 and pca.weight[j] > 1.5:
            factor[j] = 1.0 / (unit[j] * math.sqrt(pca.weight[j] - 1.0))
        for k in range(j + 1):
            lower[j, k] = pca.scatter[j, k] * factor[j] * factor[k]
    return lower


@kernel
def _sweep(lower: Floats, pivot: int, column: Floats) -> None:
    """The sweep operator, on a symmetric matrix's lower triangle. Sweeping every pivot leaves minus its inverse."""
    for j in range(len(column)):
        column[j] = lower[max(j, pivot), min(j, pivot)]
    for j in range(len(column)):
        row, factor = lower[j], column[j] / column[pivot]
        for k in range(j + 1):
            row[k] -= factor * column[k]
    for j in range(len(column)):
        lower[max(j, pivot), min(j, pivot)] = (-1.0 if j == pivot else column[j]) / column[pivot]


@allocating_kernel
def invert(pca: Pca, unit: Floats, ridge: Floats) -> None:
    """Set the precision. `ridge` is added to each field's variance, and is above 0.

    LAPACK would start threads that spin, and its results would differ from one processor to the next.
    """
    lower, column = covariance(pca, unit), np.zeros(len(unit))
    for j in range(len(unit)):
        lower[j, j] += max(ridge[j], LEAST_RIDGE * lower[j, j])
    for pivot in range(len(unit)):
        _sweep(lower, pivot, column)
    for j in range(len(unit)):
        for k in range(j + 1):
            used = unit[j] > 0.0 and unit[k] > 0.0
            pca.precision[j, k] = pca.precision[k, j] = -lower[j, k] / unit[j] / unit[k] if used else 0.0
        pca.residual_variance[j] = 1.0 / pca.precision[j, j] if unit[j] > 0.0 else 0.0
        pca.inflation[j] = pca.precision[j, j] * pca.scatter[j, j] / pca.weight[j] if unit[j] > 0.0 else 0.0
