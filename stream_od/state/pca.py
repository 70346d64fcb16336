"""Incremental PCA: a running mean and scatter matrix, decomposed on demand.

Error bound: on records without gaps, the components equal batch PCA's up to rounding. A gap is filled with the value
that the other fields predict, and its uncertainty is added to the scatter (one step of online EM).
"""

import math
from typing import NamedTuple

import numpy as np

from stream_od.arrays import Floats
from stream_od.kernel import accessor, allocating_kernel, inlined_kernel, kernel

FILL_SWEEPS = 4


class Pca(NamedTuple):
    """Views into two arrays, so that many can share one allocation."""

    weight: Floats
    mean: Floats
    scatter: Floats
    precision: Floats
    """The inverse covariance, as of the last `invert`."""


@accessor
def stored_in(vectors: Floats, matrices: Floats) -> Pca:
    """The PCA stored in arrays of the shapes (2, fields) and (2, fields, fields)."""
    return Pca(vectors[0], vectors[1], matrices[0], matrices[1])


@inlined_kernel
def deviate(pca: Pca, point: Floats, deviation: Floats) -> None:
    """Centre a point, filling each NaN with the deviation that the other fields predict."""
    gaps = False
    for j in range(len(point)):
        missing = np.isnan(point[j])
        deviation[j] = 0.0 if missing or pca.weight[j] == 0.0 else point[j] - pca.mean[j]
        gaps |= missing and pca.precision[j, j] > 0.0
    for _ in range(FILL_SWEEPS if gaps else 0):
        for j in range(len(point)):
            if np.isnan(point[j]) and pca.precision[j, j] > 0.0:
                pull = 0.0
                for k in range(len(point)):
                    pull += pca.precision[j, k] * deviation[k]
                deviation[j] -= pull / pca.precision[j, j]


@inlined_kernel
def multiply(matrix: Floats, vector: Floats, product: Floats) -> float:
    """Set product = vector @ matrix, and return the quadratic form."""
    for k in range(len(vector)):
        product[k] = 0.0
    for j in range(len(vector)):
        row, factor = matrix[j], vector[j]
        for k in range(len(vector)):
            product[k] += factor * row[k]
    form = 0.0
    for k in range(len(vector)):
        form += product[k] * vector[k]
    return form


@kernel
def add(pca: Pca, point: Floats, deviation: Floats, weight: float) -> None:
    """Learn a point, given what `deviate` made of it. This overwrites `deviation`."""
    for j in range(len(point)):
        if np.isnan(point[j]):
            if pca.precision[j, j] == 0.0:
                continue
            pca.scatter[j, j] += weight / pca.precision[j, j]
        elif pca.weight[j] == 0.0:
            pca.mean[j] = point[j]
        pca.weight[j] += weight
        share = weight / pca.weight[j]
        pca.mean[j] += share * deviation[j]
        deviation[j] *= math.sqrt(weight * (1.0 - share))
    for j in range(len(point)):
        row, factor = pca.scatter[j], deviation[j]
        for k in range(j + 1):
            row[k] += factor * deviation[k]


@kernel
def rescale(pca: Pca, j: int, factor: float, shift: float) -> None:
    """Restate what is known of one field for a change of its unit to `factor * x + shift`."""
    pca.mean[j] = factor * pca.mean[j] + shift
    for k in range(len(pca.mean)):
        pca.scatter[j, k] *= factor
        pca.scatter[k, j] *= factor


@kernel
def forget(pca: Pca, j: int) -> None:
    rescale(pca, j, 0.0, 0.0)
    pca.weight[j] = 0.0
    for k in range(len(pca.mean)):
        pca.precision[j, k] = pca.precision[k, j] = 0.0


@kernel
def fade(pca: Pca, factor: float) -> None:
    for j in range(len(pca.mean)):
        pca.weight[j] *= factor
        for k in range(j + 1):
            pca.scatter[j, k] *= factor


@kernel
def variance(pca: Pca, j: int) -> float:
    return pca.scatter[j, j] / (pca.weight[j] - 1.0) if pca.weight[j] > 1.5 else 0.0


@allocating_kernel
def decompose(pca: Pca, unit: Floats) -> tuple[Floats, Floats]:
    """The variances (ascending) and directions (as rows) of the components, with each field measured in its `unit`.

    A field whose unit is 0 takes no part.
    """
    fields = len(unit)
    covariance, factor = np.zeros((fields, fields)), np.zeros(fields)
    for j in range(fields):
        if unit[j] > 0.0 and pca.weight[j] > 1.5:
            factor[j] = 1.0 / (unit[j] * math.sqrt(pca.weight[j] - 1.0))
        for k in range(j + 1):
            covariance[j, k] = covariance[k, j] = pca.scatter[j, k] * factor[j] * factor[k]
    variances, directions = np.linalg.eigh(covariance)
    return variances, directions.T


@allocating_kernel
def compose(directions: Floats, weights: Floats) -> Floats:
    """The sum of each direction's outer product with itself, times its weight."""
    weighted = np.empty(directions.shape)
    for component in range(len(weights)):
        for j in range(len(weights)):
            weighted[component, j] = weights[component] * directions[component, j]
    return np.dot(directions.T, weighted)


@allocating_kernel
def invert(pca: Pca, unit: Floats, variances: Floats, directions: Floats, ridge: float) -> None:
    """Set the precision from a decomposition. `ridge` is added to every component's variance."""
    weights = np.empty(len(unit))
    for component in range(len(unit)):
        weights[component] = 1.0 / (max(variances[component], 0.0) + ridge)
    inverse = compose(directions, weights)
    for j in range(len(unit)):
        for k in range(len(unit)):
            pca.precision[j, k] = inverse[j, k] / unit[j] / unit[k] if unit[j] > 0.0 and unit[k] > 0.0 else 0.0
