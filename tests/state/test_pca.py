import numpy as np
import pytest

from stream_od.state import pca


def learned(points, invert_every=None):
    fields = points.shape[1]
    held = pca.Pca(np.zeros(fields), np.zeros(fields), np.zeros((fields, fields)), np.zeros((fields, fields)))
    deviation, unit = np.zeros(fields), np.ones(fields)
    for count, point in enumerate(points, 1):
        pca.deviate(held, point, deviation)
        pca.add(held, point, deviation, 1.0)
        if count % (invert_every or len(points)) == 0:
            pca.invert(held, unit, *pca.decompose(held, unit), 0.0)
    return held


@pytest.fixture
def points():
    rng = np.random.default_rng(0)
    return rng.normal(size=(3000, 1)) * [1, 2, -1, 0] + 0.5 * rng.normal(size=(3000, 4)) + [0, 5, 1e6, -3]


def test_it_matches_batch_pca(points):
    held = learned(points)
    assert pca.decompose(held, np.ones(4))[0] == pytest.approx(np.linalg.eigvalsh(np.cov(points.T)))
    assert held.precision == pytest.approx(np.linalg.inv(np.cov(points.T)), abs=1e-6)


def test_a_gap_is_filled_by_regression(points):
    held, deviation, covariance = learned(points), np.zeros(4), np.cov(points.T)
    pca.deviate(held, np.r_[np.nan, points[0, 1:]], deviation)
    assert deviation[0] == pytest.approx(covariance[0, 1:] @ np.linalg.solve(covariance[1:, 1:], deviation[1:]))


def test_gaps_neither_shrink_a_variance_nor_tighten_a_relation(points):
    gappy = points.copy()
    gappy[200::2, 0] = np.nan
    assert learned(gappy, 100).precision == pytest.approx(learned(points).precision, abs=0.3)


def test_rescaling_is_like_having_learned_in_the_new_unit(points):
    held = learned(points)
    pca.rescale(held, 1, 3.0, -7.0)
    twin = learned(points * [1, 3, 1, 1] + [0, -7, 0, 0])
    assert held.mean == pytest.approx(twin.mean)
    assert held.scatter == pytest.approx(twin.scatter)
