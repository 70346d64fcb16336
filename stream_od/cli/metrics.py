"""How well the scores found the records that a label marks."""

import numpy as np

from stream_od.arrays import Bools, Floats, Ints
from stream_od.engine.engine import Outcome
from stream_od.errors import StreamOdError
from stream_od.records.batch import Batch
from stream_od.records.values import GAP_WORDS

_MEANINGS = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0} | dict.fromkeys(GAP_WORDS, -1)


class Labels:
    """Keeps ten bytes for each labelled record, as the ranking metrics need every score."""

    def __init__(self, field: str) -> None:
        self._field = field
        self._parts: list[tuple[Bools, Floats, Bools]] = []

    def read(self, batch: Batch) -> Ints:
        """For each record: 1 for an outlier, 0 for an ordinary one, and -1 where it has no label."""
        truth = np.full(len(batch), -1)
        if column := batch.columns.get(self._field):
            codes, spellings = column.labels()
            truth[... if column.rows is None else column.rows] = np.array([*map(self._meaning, spellings), -1])[codes]
        return truth

    def add(self, batch: Batch, outcome: Outcome) -> None:
        truth = self.read(batch)
        labelled = truth >= 0
        self._parts.append((truth[labelled] == 1, outcome.scores[labelled], outcome.flagged[labelled]))

    def _meaning(self, spelling: str) -> int:
        if spelling.lower() not in _MEANINGS:
            raise StreamOdError(
                f"--label: '{self._field}' holds '{spelling[:40]}', not 1 or 0, true or false, yes or no"
            )
        return _MEANINGS[spelling.lower()]

    def report(self) -> list[str]:
        if not self._parts:
            return []
        outlier, scores, flagged = map(np.concatenate, zip(*self._parts, strict=True))
        outliers, found = int(outlier.sum()), int((outlier & flagged).sum())
        counts = f"Labelled: {len(outlier):,}, of which outliers: {outliers:,}."
        if outliers in (0, len(outlier)):
            return [f"{counts} The metrics need both outliers and ordinary records."]
        roc_auc, average_precision = ranking_metrics(outlier, scores)
        precision = f"{found / flagged.sum():.4f}" if flagged.any() else "undefined"
        ranking = f"ROC AUC {roc_auc:.4f}, average precision {average_precision:.4f}"
        return [counts, f"{ranking}, precision {precision}, recall {found / outliers:.4f}."]


def ranking_metrics(outlier: Bools, scores: Floats) -> tuple[float, float]:
    """ROC AUC and average precision. Records with one score pass a threshold together."""
    ordinary, outliers = np.sort(scores[~outlier]), np.sort(scores[outlier])
    below, up_to = (np.searchsorted(ordinary, outliers, side) for side in ("left", "right"))
    outliers_passing = len(outliers) - np.searchsorted(outliers, outliers)
    precisions = outliers_passing / (outliers_passing + len(ordinary) - below)
    return float((below + up_to).mean() / 2 / len(ordinary)), float(precisions.mean())
