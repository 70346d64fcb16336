"""Where each record goes along the charts: at its event time if the times are in order, else at its number."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from stream_od.arrays import Floats, Ints
from stream_od.web.report.envelope import BUCKETS

_NEIGHBOURS = 2
_LATE_BY, _LATE_SHARE = 0.01, 0.05
"""Times are out of order if this share of them lags by that share of the whole span."""


@dataclass(frozen=True)
class Axis:
    is_time: bool
    positions: Floats
    places: Floats

    def place(self, positions: ArrayLike) -> list[float]:
        return list(np.interp(np.asarray(positions, float), self.positions, self.places).round(3).tolist())


class Timeline:
    """The times of evenly spaced records, and of the last."""

    def __init__(self) -> None:
        self._stride = 1
        self._samples = self._last = np.empty((0, 2))

    def add(self, positions: Ints, times: Floats) -> None:
        while positions[-1] >= self._stride * BUCKETS:
            self._stride *= 2
            self._samples = self._samples[self._samples[:, 0] % self._stride == 0]
        due = slice(-positions[0] % self._stride, None, self._stride)
        self._samples = np.r_[self._samples, np.c_[positions[due], times[due]]]
        self._last = np.c_[positions[-1:], times[-1:]]

    def axis(self, span: tuple[float, float] | None) -> Axis:
        """`span` is the run's, which one absurd timestamp cannot stretch."""
        positions, times = np.r_[self._samples, self._last].T
        known = ~np.isnan(times)
        if span and known.any():
            times = _without_strays(times[known]).clip(*span)
            latest = np.maximum.accumulate(times)
            length = latest[-1] - latest[0]
            if length > 0 and np.mean(latest - times > _LATE_BY * length) < _LATE_SHARE:
                return Axis(True, positions[known], latest)
        return Axis(False, positions, positions)


def _without_strays(times: Floats) -> Floats:
    """A running median, which leaves ascending times as they are."""
    windows = sliding_window_view(np.pad(times, _NEIGHBOURS, mode="edge"), 2 * _NEIGHBOURS + 1)
    return np.asarray(np.median(windows, axis=1))
