import numpy as np
import pytest

from stream_od.sketches import support


def distance_to(held, x):
    return support.distance(held, x)[0]


@pytest.mark.parametrize("growing", [False, True])
def test_distance_is_that_to_the_nearest_value_within_the_error_bound(growing):
    rng = np.random.default_rng(0)
    values = rng.standard_cauchy(5000)
    held = np.zeros(1, support.Support.dtype)[0]
    for x in (values[np.argsort(abs(values))] if growing else values).tolist():
        support.add(held, x)
    for x in rng.uniform(1.2 * values.min(), 1.2 * values.max(), 300).tolist():
        distance = distance_to(held, x)
        assert 0 <= distance - abs(values - x).min() <= 2 * np.ptp(values) / support.RESOLUTION


def test_a_place_that_is_never_visited_again_is_forgotten():
    held = np.zeros(1, support.Support.dtype)[0]
    support.add(held, 1e9)
    for _ in range(support.EPOCH * (support.EPOCHS + 1)):
        support.add(held, 0.0)
    assert distance_to(held, 1e9) == 1e9 and held["count"] < support.EPOCH


@pytest.mark.parametrize("law", ["normal", "standard_cauchy", "poisson", "wandering"])
def test_a_value_that_the_grid_calls_covered_is_so(law):
    rng = np.random.default_rng(1)
    values = rng.normal(size=20_000).cumsum() if law == "wandering" else getattr(rng, law)(size=20_000) * 1.0
    held, known = support.Support.zeros(1)[0], 0
    for x, other in zip(values.tolist(), (values + rng.normal(size=20_000)).tolist(), strict=True):
        for probe in filter(lambda probe: support.is_known_covered(held, probe), (x, other)):
            points = held["value"][: held["size"]]
            assert abs(points - probe).min() <= 1.0001 * np.ptp(points) / support.RESOLUTION
        known += support.is_known_covered(held, x)
        support.add(held, x)
    assert known > (1000 if law == "wandering" else 18_000)


def test_a_place_that_only_the_grid_answers_for_is_not_forgotten():
    held = support.Support.zeros(1)[0]
    values = np.random.default_rng(2).choice([0.0, 0.3, 1.0], support.EPOCH * (support.EPOCHS + 2))
    for x in values.tolist():
        support.add(held, x)
        assert held["count"] < 50 or held["size"] == 3
