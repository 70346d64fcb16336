"""A series of any length in fixed memory, thinned so that no spike is lost."""

import numpy as np

from stream_od.arrays import Floats, Ints

BUCKETS = 4096


class Envelope:
    """The lowest and highest value in each run of positions. The runs double in length as the series grows."""

    def __init__(self) -> None:
        self._width = 1
        self._low, self._high = np.full((2, BUCKETS), np.nan)

    def add(self, positions: Ints, values: Floats) -> None:
        """`positions` ascend. A NaN is no value."""
        if not len(positions):
            return
        while positions[-1] >= self._width * BUCKETS:
            self._halve()
        edges = np.arange(positions[0] // self._width, positions[-1] // self._width + 1) * self._width
        starts = np.unique(np.searchsorted(positions, edges))
        buckets = positions[starts] // self._width
        for extreme, kept in ((np.fmin, self._low), (np.fmax, self._high)):
            kept[buckets] = extreme(kept[buckets], extreme.reduceat(values, starts))

    def outline(self) -> tuple[Floats, Floats, Floats]:
        """The middle, the lowest and the highest of each run that has a value."""
        filled = np.flatnonzero(~np.isnan(self._low))
        return (filled.astype(float) + 0.5) * self._width - 0.5, self._low[filled], self._high[filled]

    def _halve(self) -> None:
        self._width *= 2
        for extreme, kept in ((np.fmin, self._low), (np.fmax, self._high)):
            kept[: BUCKETS // 2], kept[BUCKETS // 2 :] = extreme(kept[::2], kept[1::2]), np.nan
