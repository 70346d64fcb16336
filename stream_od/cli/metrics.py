"""How well the scores found the records that a label marks."""

import numpy as np

from stream_od.arrays import Bools, Floats, Ints
from stream_od.engine.engine import Outcome
from stream_od.errors import StreamOdError
from stream_od.records.batch import Batch
from stream_od.records.values import GAP_WORDS
from stream_od.web.report.contents import Accuracy

_MEANINGS = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0} | dict.fromkeys(GAP_WORDS, -1)
_CURVE_POINTS = 500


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

    def measure(self) -> Accuracy | None:
        """None unless there are both outliers and ordinary records."""
        outlier, scores, flagged = map(np.concatenate, zip(*self._parts, strict=True))
        if outlier.all() or not outlier.any():
            return None
        found = int((outlier & flagged).sum())
        precision = found / int(flagged.sum()) if flagged.any() else None
        return Accuracy(
            *ranking_metrics(outlier, scores),
            precision,
            found / int(outlier.sum()),
            float(outlier.mean()),
            *precision_recall_curve(outlier, scores),
        )

    def report(self) -> list[str]:
        if not self._parts:
            return []
        outlier = np.concatenate([part[0] for part in self._parts])
        counts = f"Labelled: {len(outlier):,}, of which outliers: {outlier.sum():,}."
        if not (accuracy := self.measure()):
            return [f"{counts} The metrics need both outliers and ordinary records."]
        precision = "undefined" if accuracy.precision is None else f"{accuracy.precision:.4f}"
        ranking = f"ROC AUC {accuracy.roc_auc:.4f}, average precision {accuracy.average_precision:.4f}"
        return [counts, f"{ranking}, precision {precision}, recall {accuracy.recall:.4f}."]


def ranking_metrics(outlier: Bools, scores: Floats) -> tuple[float, float]:
    """ROC AUC and average precision. Records with one score pass a threshold together."""
    ordinary, outliers = np.sort(scores[~outlier]), np.sort(scores[outlier])
    below, up_to = (np.searchsorted(ordinary, outliers, side) for side in ("left", "right"))
    precisions, _ = _precision_and_recall(ordinary, outliers, thresholds=outliers)
    return float((below + up_to).mean() / 2 / len(ordinary)), float(precisions.mean())


def precision_recall_curve(outlier: Bools, scores: Floats) -> tuple[list[float], list[float], list[float]]:
    """Falling thresholds at even steps of recall, with the precision and the recall at each."""
    ordinary, outliers = np.sort(scores[~outlier]), np.sort(scores[outlier])
    thresholds = np.unique(outliers[np.linspace(0, len(outliers) - 1, _CURVE_POINTS).round().astype(int)])[::-1]
    precisions, recalls = _precision_and_recall(ordinary, outliers, thresholds)
    return thresholds.tolist(), precisions.tolist(), recalls.tolist()


def _precision_and_recall(ordinary: Floats, outliers: Floats, thresholds: Floats) -> tuple[Floats, Floats]:
    """Both sets of scores are sorted."""
    false, true = (len(scores) - np.searchsorted(scores, thresholds) for scores in (ordinary, outliers))
    return true / (true + false), true / len(outliers)
