"""What a program may hand a detector by mistake, or in another spelling."""

import numpy as np
import pandas as pd
import pytest

from stream_od import IAOF, ISOD, Detector, PCASigma


@pytest.fixture
def matrix():
    rng = np.random.default_rng(0)
    pump = rng.integers(3, size=1500)
    return np.c_[pump, 1.8e9 + 60 * np.arange(1500), 50 * pump + rng.normal(size=1500)]


def test_a_columns_number_names_the_key_or_the_time(matrix, tmp_path):
    model = Detector(key=0, time=np.int64(1))
    assert model.score_learn_many(matrix).tolist() == Detector("0", "1").score_learn_many(matrix).tolist()
    model.save(tmp_path / "model")
    assert Detector.load(tmp_path / "model").key == "0"


@pytest.mark.parametrize("detector", [ISOD, IAOF, PCASigma, Detector])
def test_a_masked_cell_is_a_gap(detector, matrix):
    matrix[::7, 2] = -9999
    gappy = np.where(matrix == -9999, np.nan, matrix)
    scores = detector().score_learn_many(np.ma.masked_equal(matrix, -9999))
    assert scores.tolist() == detector().score_learn_many(gappy).tolist()
    whole = detector().score_learn_many(np.ma.masked_equal(matrix.round().astype(int), -9999))
    assert whole.tolist() == detector().score_learn_many(gappy.round()).tolist()


def test_a_key_or_time_that_never_comes_is_told_of_once(matrix, caplog):
    Detector("0", "1").learn_many(matrix)  # which may say that it compiles
    caplog.clear()
    Detector("0", "1").learn_many(matrix)
    assert not caplog.messages
    model = Detector(key="pmup")
    for row in matrix:
        model.learn_one({"pump": row[0], "temp": row[2]})
    Detector(time="at").learn_many(pd.DataFrame({"at": "02/03/2026", "temp": matrix[:, 2]}))
    assert ["'pmup'" in caplog.messages[0], "'at'" in caplog.messages[1], len(caplog.messages)] == [True, True, 2]


def test_the_wrong_type_is_named():
    with pytest.raises(TypeError, match="one field, not a set"):
        Detector(key={"site", "pump"})
    with pytest.raises(TypeError, match="a dict of fields, not a str"):
        Detector().score_one("temp")
    with pytest.raises(ValueError, match="a data frame"):
        Detector().score_many([1, 2])


def test_a_list_of_dicts_is_a_table_and_a_row_of_a_frame_is_no_record():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["a", "b"])
    assert Detector().score_learn_many(frame.to_dict("records")).tolist() == Detector().score_learn_many(frame).tolist()
    with pytest.raises(TypeError, match="a record is a dict of fields, not a Series"):
        Detector().score_one(frame.iloc[0])
