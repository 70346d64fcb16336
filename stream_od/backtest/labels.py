"""How well the scores found the records that a label marks."""

from array import array

import numpy as np

from stream_od.arrays import Floats, Ints
from stream_od.engine import Outcome
from stream_od.errors import StreamOdError
from stream_od.records.batch import Batch
from stream_od.records.values import GAP_WORDS
from stream_od.web.report.contents import Accuracy

_MEANINGS = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0} | dict.fromkeys(GAP_WORDS, -1)
_CURVE_POINTS = 500


class Labels:
    """Keeps eight bytes for each labelled record, as the ranking metrics need every score."""

    def __init__(self, field: str) -> None:
        self._field = field
        self._ordinary, self._outliers = array("d"), array("d")
        self._flagged = self._found = 0

    def read(self, batch: Batch) -> Ints:
        """For each record: 1 for an outlier, 0 for an ordinary one, and -1 where it has no label."""
        codes, spellings = batch.coded_labels(self._field)
        return np.array([*map(self._meaning, spellings), -1])[codes]

    def add(self, batch: Batch, outcome: Outcome) -> None:
        truth = self.read(batch)
        self._ordinary.frombytes(outcome.scores[truth == 0].tobytes())
        self._outliers.frombytes(outcome.scores[truth == 1].tobytes())
        self._flagged += int(outcome.flagged[truth >= 0].sum())
        self._found += int(outcome.flagged[truth == 1].sum())

    def _meaning(self, spelling: str) -> int:
        if spelling.lower() not in _MEANINGS:
            raise StreamOdError(
                f"--label: '{self._field}' holds '{spelling[:40]}', not 1 or 0, true or false, yes or no"
            )
        return _MEANINGS[spelling.lower()]

    def measure(self) -> Accuracy | None:
        """None unless there are both outliers and ordinary records."""
        if not (self._ordinary and self._outliers):
            return None
        ordinary, outliers = np.frombuffer(self._ordinary), np.frombuffer(self._outliers)
        ordinary.sort()  # in place, to need no second copy
        outliers.sort()
        return Accuracy(
            *_ranking_metrics(ordinary, outliers),
            self._found / self._flagged if self._flagged else None,
            self._found / len(outliers),
            len(outliers) / (len(ordinary) + len(outliers)),
            *precision_recall_curve(ordinary, outliers),
        )

    def report(self) -> list[str]:
        outliers = len(self._outliers)
        counts = f"Labelled: {len(self._ordinary) + outliers:,}, of which outliers: {outliers:,}."
        if not (accuracy := self.measure()):
            return [f"{counts} The metrics need both outliers and ordinary records."]
        precision = "undefined" if accuracy.precision is None else f"{accuracy.precision:.4f}"
        ranking = f"ROC AUC {accuracy.roc_auc:.4f}, average precision {accuracy.average_precision:.4f}"
        return [counts, f"{ranking}, precision {precision}, recall {accuracy.recall:.4f}."]


# From here on, both sets of scores are sorted.


def _ranking_metrics(ordinary: Floats, outliers: Floats) -> tuple[float, float]:
    """ROC AUC and average precision. Records with one score pass a threshold together."""
    below, up_to = (np.searchsorted(ordinary, outliers, side) for side in ("left", "right"))
    precisions, _ = _precision_and_recall(ordinary, outliers, thresholds=outliers)
    return float((below + up_to).mean() / 2 / len(ordinary)), float(precisions.mean())


def precision_recall_curve(ordinary: Floats, outliers: Floats) -> tuple[list[float], list[float], list[float]]:
    """Falling thresholds at even steps of recall, with the precision and the recall at each."""
    thresholds = np.unique(outliers[np.linspace(0, len(outliers) - 1, _CURVE_POINTS).round().astype(int)])[::-1]
    precisions, recalls = _precision_and_recall(ordinary, outliers, thresholds)
    return thresholds.tolist(), precisions.tolist(), recalls.tolist()


def _precision_and_recall(ordinary: Floats, outliers: Floats, thresholds: Floats) -> tuple[Floats, Floats]:
    false, true = (len(scores) - np.searchsorted(scores, thresholds) for scores in (ordinary, outliers))
    return true / (true + false), true / len(outliers)
