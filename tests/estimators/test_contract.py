"""What every detector promises."""

import doctest
import inspect
import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import anomaly, checks, compose, datasets, preprocessing
from sklearn.metrics import roc_auc_score

from stream_od import IAOF, ISOD, Detector, PCASigma
from stream_od.estimators import base

every_detector = pytest.mark.parametrize("detector", [ISOD, IAOF, PCASigma, Detector])
seeded = settings(max_examples=6, deadline=None, derandomize=True, database=None)


def messy_frame(seed, n=700):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.lognormal(size=n), "kind": rng.choice(list("xyz"), n), "late": rng.gamma(2, size=n)})
    frame["b"] = (2 * frame["a"] + rng.normal(size=n)).where(rng.random(n) > 0.1)
    frame.loc[: rng.integers(n), "late"] = np.nan
    return frame


@every_detector
@seeded
@given(seed=st.integers(0, 1000), cuts=st.lists(st.integers(0, 700), max_size=6))
def test_batch_size_never_changes_a_score(detector, seed, cuts):
    frame, edges = messy_frame(seed), [0, *sorted(cuts), 700]
    whole, model, one = detector().score_learn_many(frame), detector(), detector()
    pieces = [model.score_learn_many(frame[start:stop]) for start, stop in pairwise(edges)]
    singly = [(one.score_one(record), one.learn_one(record))[0] for record in frame.to_dict("records")]
    assert whole.max() > 0
    assert np.concatenate(pieces).tolist() == whole.tolist() == singly


@every_detector
@seeded
@given(seed=st.integers(0, 1000))
def test_scoring_never_changes_a_model(detector, seed):
    model, other = detector(), messy_frame(seed + 1, 50).assign(new=1.0, kind="w")
    model.learn_many(messy_frame(seed))
    before = pickle.dumps(model)
    model.score_many(other)
    for record in other.to_dict("records")[:5]:
        model.score_one(record)
        model.explain_one(record | {"a": 1e6})
    unchanged = pickle.dumps(model) == before
    assert unchanged


@every_detector
def test_rivers_checks(detector, monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", datasets.Shuttle)  # which comes with river
    checks.check_estimator(detector())


@every_detector
def test_it_works_in_a_pipeline_and_a_filter(detector):
    guard = anomaly.QuantileFilter(detector(), q=0.98, protect_anomaly_detector=False)
    model = compose.Discard("f1") | preprocessing.StandardScaler() | guard
    labels, scores = [], []
    for record, label in datasets.Shuttle().take(1500):
        labels.append(label)
        scores.append(model.score_one(record))
        model.learn_one(record)
    assert roc_auc_score(labels[300:], scores[300:]) > 0.7
    assert guard.classify(1e9) and not guard.classify(0.0)


@every_detector
def test_an_explanation_leads_with_the_odd_field(detector):
    rng, model = np.random.default_rng(0), detector()
    model.learn_many(rng.exponential(size=(3000, 1)) + 0.1 * rng.exponential(size=(3000, 8)))
    reasons = model.explain_one(dict.fromkeys(range(8), 0.5) | {3: 30.0})
    assert (reasons[0].field, reasons[0].value) == ("3", 30)
    assert reasons[0].usual.low < reasons[0].usual.high < 30
    assert sum(reason.share for reason in reasons) == pytest.approx(1, abs=0.01)


@every_detector
def test_memory_is_bounded_when_every_value_and_name_is_new(detector):
    model, sizes = detector(), []
    for start in range(10_000, 13_072, 1024):
        for i in range(start, start + 1024):
            model.learn_one({"x": i % 7, f"invented{i}": 1.0})
        sizes.append(len(pickle.dumps(model)))
    assert sizes[2] < 1.05 * sizes[0]


@every_detector
def test_scores_are_finite_whatever_comes(detector):
    values = [0, 1e308, -1e308, 5e-324, float("inf"), None, "text", True, [1, 2], 10**400]
    model, picks = detector(), np.random.default_rng(0).integers(len(values), size=(600, 3))
    for pick in picks:
        record = {j: values[i] for j, i in enumerate(pick)}
        assert np.isfinite(model.score_one(record))
        model.learn_one(record)


@every_detector
def test_the_example_in_its_docstring(detector):
    results = doctest.testmod(inspect.getmodule(detector))
    assert (results.failed, results.attempted > 0) == (0, True)


@pytest.mark.parametrize("key", [None, "pump"])
@pytest.mark.parametrize("time", [None, "at"])
def test_one_record_at_a_time_scores_as_a_table_does_with_keys_and_time(key, time):
    rng, n = np.random.default_rng(0), 4000
    spellings = [float, lambda second: 1000 * second, lambda second: f"{np.datetime64(second, 's')}Z", lambda _: None]
    frame = messy_frame(0, n).assign(
        at=pd.Series([spellings[row % 4](1_800_000_000 + 600 * row) for row in range(n)], dtype=object),
        pump=pd.Series([[7, "7.0", None, f"once{row}"][pick] for row, pick in enumerate(rng.integers(4, size=n))]),
    )
    one = Detector(key, time)
    singly = [(one.score_one(record), one.learn_one(record))[0] for record in frame.to_dict("records")]
    assert singly == Detector(key, time).score_learn_many(frame).tolist()


@every_detector
def test_a_long_table_scores_alike_in_pieces_of_any_size(detector, monkeypatch):
    frame = messy_frame(0)
    frame["nested"] = [{"x": row % 7} if row % 3 else None for row in range(len(frame))]
    whole = detector().score_learn_many(frame)
    monkeypatch.setattr(base, "CELLS_AT_ONCE", 0)
    monkeypatch.setattr(base, "LEAST_ROWS_AT_ONCE", 61)
    assert detector().score_learn_many(frame).tolist() == whole.tolist()


def test_a_saved_detector_goes_on_exactly(tmp_path):
    frame, model = messy_frame(0, 2000), Detector(key="kind")
    model.learn_many(frame[:1234])
    model.save(tmp_path / "model")
    loaded = Detector.load(tmp_path / "model")
    assert loaded.key == "kind"
    assert loaded.score_learn_many(frame[1234:]).tolist() == model.score_learn_many(frame[1234:]).tolist()


@every_detector
def test_a_table_with_none_of_the_learned_fields_is_refused(detector):
    model = detector()
    model.learn_many(messy_frame(0))
    with pytest.raises(ValueError, match="none of the fields"):
        model.score_many(np.ones((1, 4)))


def test_a_record_that_is_changed_between_scoring_and_learning_is_read_anew():
    rng, reused, plain, record = np.random.default_rng(0), Detector(), Detector(), {}
    for x, on in zip(rng.normal(size=600).tolist(), rng.integers(2, size=600).tolist(), strict=True):
        record.update(x=x, on=on)
        assert reused.score_one(record) == plain.score_one({"x": x, "on": on})
        record["on"] = bool(on)  # which equals the number, but is a text to the model
        reused.learn_one(record)
        plain.learn_many(pd.DataFrame({"x": [x], "on": [bool(on)]}))
    assert reused.score_one(record) == plain.score_one(dict(record)) > 0


def test_codes_other_texts_and_numpy_values_score_alike_singly_and_in_a_table():
    rng, model, scores = np.random.default_rng(0), Detector(time="at", time_format="%d/%m/%Y %H:%M"), []
    at = pd.date_range("2026-01-05", periods=900, freq="min").strftime("%d/%m/%Y %H:%M")
    loads, regions = np.ma.masked_less(rng.normal(size=900), -2), rng.choice(["EU", "NA", "other", "7", ""], 900)
    for time, load, region in zip(at, loads, regions.tolist(), strict=True):
        record = {"at": time, "load": load, "region": region}
        scores.append(model.score_one(record))
        model.learn_one(record)
    table = pd.DataFrame({"at": at, "load": loads.filled(np.nan), "region": regions})
    assert scores == model.clone().score_learn_many(table).tolist()
