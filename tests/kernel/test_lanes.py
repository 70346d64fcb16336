"""The compiled lanes against their own Python bodies."""

import numpy as np
import pytest

from stream_od.kernel import kernel, lanes


def combine(first, second, start, out):
    ours, theirs = lanes.load(first, start, 32), lanes.load(second, 0, 32)
    lanes.store(out, start, lanes.minimum(abs(ours - theirs) * 0.5 + ours, theirs))
    return lanes.first_not_below(ours, 1.5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_they_agree_at_every_length_and_write_nothing_past_the_end(dtype):
    rng, compiled = np.random.default_rng(0), kernel(combine)
    for length in range(70):
        first, second = rng.normal(size=(2, length)).astype(dtype)
        start, (found, expected) = int(rng.integers(length + 1)), np.full((2, 110), 7.0, dtype)
        assert compiled(first, second, start, found[:length]) == combine(first, second, start, expected[:length])
        assert found.tolist() == expected.tolist()
