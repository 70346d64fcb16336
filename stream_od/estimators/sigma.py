"""PCA with sigma limits as a river estimator."""

import numpy as np

from stream_od.alert import Range, Value
from stream_od.arrays import Floats
from stream_od.estimators.paper import PaperDetector
from stream_od.methods import sigma
from stream_od.records.cells import cell
from stream_od.sketches import pca
from stream_od.sketches.layout import resized

LIMIT = 3.0


class PCASigma(PaperDetector):
    """PCA with three-sigma limits, on incremental PCA of the correlation matrix.

    Each numeric field is rebuilt from the leading components. The score is the largest residual, in standard
    deviations of that field's residuals, and the paper calls a record an outlier above 3. That flags a few percent of
    clean records, and sees nothing along the kept components: use `Detector` for alerts.

    Parameters
    ----------
    n_components
        How many components to keep. None keeps those up to the elbow of the scree plot.
    half_life
        The records after which a record counts half. None forgets nothing.

    Examples
    --------
    >>> from stream_od import PCASigma
    >>> model = PCASigma().fit([[x, 2 * x + x % 3] for x in range(100)])
    >>> (model.score_many([[50, 101], [50, 120]]) > 3).tolist()
    [False, True]

    References
    ----------
    [^1]: The PCA and three-sigma method, which rebuilds each variable from the major principal components.
    """

    _name = "sigma"

    def __init__(self, n_components: int | None = None, half_life: float | None = 4000.0) -> None:
        if n_components is not None and n_components < 0:
            raise ValueError(f"n_components is 0 or more, or None; not {n_components!r}")
        super().__init__(half_life)
        self.n_components = n_components
        empty = (np.zeros(shape) for shape in ((pca.VECTORS, 0), (2, 0, 0), (0, 0), 0))
        vectors, matrices, residuals, sigmas = empty
        components = sigma.AUTOMATIC if n_components is None else int(n_components)
        self._state = sigma.State(self._new_progress(), vectors, matrices, residuals, sigmas, components)

    def _widen(self, width: int) -> None:
        self._state = self._state._replace(
            vectors=resized(self._state.vectors, pca.VECTORS, width),
            matrices=resized(self._state.matrices, 2, width, width),
            residuals=resized(self._state.residuals, width, width),
            sigmas=resized(self._state.sigmas, width),
        )

    def _process(self, cells: Floats, task: int, scores: Floats, parts: Floats) -> None:
        sigma.process(self._state, cells, task, scores, parts)

    def _refresh(self) -> None:
        sigma.refresh(self._state)

    def _usual(self, j: int, value: Value, part: float) -> Range:
        unit = float(self._state.sigmas[j])
        rebuilt = cell(value, {}) - float(part) * unit
        return Range(rebuilt - LIMIT * unit, rebuilt + LIMIT * unit)
