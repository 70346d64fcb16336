import numpy as np
import pytest

from stream_od.state import landmarks


@pytest.mark.parametrize("growing", [False, True])
def test_distance_is_that_to_the_nearest_value_within_the_error_bound(growing):
    rng = np.random.default_rng(0)
    values = rng.standard_cauchy(5000)
    held = np.zeros(1, landmarks.LANDMARKS)[0]
    for x in (values[np.argsort(abs(values))] if growing else values).tolist():
        landmarks.add(held, x)
    for x in rng.uniform(1.2 * values.min(), 1.2 * values.max(), 300).tolist():
        distance, _ = landmarks.distance(held, x)
        assert 0 <= distance - abs(values - x).min() <= 2 * np.ptp(values) / landmarks.RESOLUTION


def test_a_place_that_is_never_visited_again_is_forgotten():
    held = np.zeros(1, landmarks.LANDMARKS)[0]
    landmarks.add(held, 1e9)
    for _ in range(landmarks.MEMORY * 9 // 8):
        landmarks.add(held, 0.0)
    assert landmarks.distance(held, 1e9)[0] == 1e9
