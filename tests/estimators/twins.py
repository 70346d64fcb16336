"""The papers' batch formulas, written to be read rather than run fast."""

from collections import Counter
from math import sqrt

import numpy as np
from scipy import stats


def isod(table):
    scores = np.zeros(len(table))
    for column in table.T:
        skewness = stats.skew(column)
        at_least_as_far = stats.rankdata(-column if skewness > 0 else column, method="max")
        scores += -np.log2(at_least_as_far / len(column)) * abs(skewness)
    return scores


def _information(values):
    return 1 - sum(count**2 for count in Counter(values).values()) / len(values) ** 2 if values else 0


def _iaof_terms(values):
    n, counts, whole, terms = len(values), Counter(values), _information(values), {}
    for value, count in counts.items():
        rest = _information([other for other in values if other != value])
        relative = 1 - rest / whole if rest < whole else 0
        cardinality = count - (n - count) / (len(counts) - 1) if len(counts) > 1 else n
        rarity = (n - cardinality) / (2 * n)
        terms[value] = sqrt(count / n) * (1 - relative * (rarity if cardinality > 0 else sqrt(rarity)))
    return [terms[value] for value in values]


def iaof(rows):
    order = sorted(range(len(rows[0])), key=lambda j: _information([row[j] for row in rows]))
    subsets = [[j] for j in order] + [order[start:] for start in range(len(order) - 1)]
    return 1 - np.mean([_iaof_terms([tuple(row[j] for j in subset) for row in rows]) for subset in subsets], axis=0)


def sigma(table, components):
    standard = (table - table.mean(0)) / table.std(0, ddof=1)
    kept = np.linalg.svd(standard, full_matrices=False)[2][:components]
    residuals = standard - standard @ kept.T @ kept
    return abs(residuals / residuals.std(0, ddof=1)).max(1)
