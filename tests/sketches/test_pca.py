import numpy as np
import pytest

from stream_od.sketches import pca


def learned(points, invert_every=None):
    fields = points.shape[1]
    held = pca.Pca(
        *np.zeros((2, fields)), *np.zeros((2, fields, fields)), *np.zeros((3, fields)), np.zeros((pca.BUFFERED, fields))
    )
    deviation, unit = np.zeros(fields), np.ones(fields)
    for count, point in enumerate(points, 1):
        pca.deviate(held, point, deviation)
        pca.add(held, point, deviation, 1.0)
        if count % (invert_every or len(points)) == 0:
            pca.fade(held, 1.0)
            pca.invert(held, unit, np.full(fields, 1e-9))
    return held


@pytest.fixture
def points():
    rng = np.random.default_rng(0)
    return rng.normal(size=(3000, 1)) * [1, 2, -1, 0] + 0.5 * rng.normal(size=(3000, 4)) + [0, 5, 1e6, -3]


def test_it_matches_batch_pca(points):
    held = learned(points)
    assert pca.covariance(held, np.ones(4)) == pytest.approx(np.tril(np.cov(points.T)))
    assert held.precision == pytest.approx(np.linalg.inv(np.cov(points.T)), abs=1e-6)


@pytest.mark.parametrize("fields", [1, 2, 7, 60])
def test_the_precision_is_the_inverse_with_a_ridge_in_each_fields_unit(fields):
    rng = np.random.default_rng(fields)
    points, unit = rng.normal(size=(40, fields)) + rng.normal(size=(40, 1)), rng.uniform(0.5, 2, fields)
    ridge = rng.uniform(0.001, 1, fields)
    pca.invert(held := learned(points), unit, ridge)
    assert held.precision == pytest.approx(np.linalg.inv(np.cov(points.T) + np.diag(ridge * unit**2)))


def test_twin_fields_of_any_size_leave_a_finite_precision(points):
    precision = learned(1e60 * points[:, [0, 0, 0, 1, 1]]).precision
    assert np.isfinite(precision).all()
    assert (np.diag(precision) > 0).all()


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


def test_a_field_without_a_unit_takes_no_part_and_a_constant_has_its_ridge(points):
    points[:, 3] = 7.0
    pca.invert(held := learned(points), np.array([1.0, 0.0, 1.0, 1.0]), np.array([1e-9, 1.0, 1e-9, 0.25]))
    expected = np.diag([0.0, 0.0, 0.0, 4.0])
    expected[np.ix_([0, 2], [0, 2])] = np.linalg.inv(np.cov(points[:, [0, 2]].T))
    assert held.precision == pytest.approx(expected)
