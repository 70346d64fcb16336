import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_od.records.batch import Column
from stream_od.records.labels import label
from tests.records.reading import quick


def spelled(values):
    codes, spellings = Column(values).labels()
    assert len(set(spellings)) == len(spellings)
    return [None if code < 0 else spellings[code] for code in codes]


def test_keys_keep_their_spelling():
    keys = ["007", "7", "1.10", "1.1", "NA", "1e3", "Pump", "pump"]
    assert spelled(keys) == spelled(pa.array(keys)) == keys


@pytest.mark.parametrize("holder", [list, np.array, pa.array])
def test_long_ids_lose_no_digit(holder):
    ids = list(range(2**62, 2**62 + 100))
    assert spelled(holder(ids)) == list(map(str, ids))


def test_a_float_among_long_ids_costs_no_digit():
    assert spelled([2**62 + 1, 0.5] * 50)[:2] == [str(2**62 + 1), "0.5"]


def test_one_key_however_a_format_writes_it():
    assert spelled([7, 7.0, "7", "7.0", b"7", " 7"]) == ["7"] * 6
    assert spelled([True, "TRUE", None, math.nan, ""]) == ["true", "true", None, None, None]


def test_binary_keys_stay_distinct():
    assert spelled([b"\0\t", b"\0\n"] * 50)[:2] == ["0x0009", "0x000a"]


@quick
@given(
    st.lists(st.text("07.- \n\xa0a", max_size=4) | st.sampled_from(["True", "x" * 2000]) | st.none(), max_size=3)
    | st.lists(st.floats() | st.integers() | st.none(), max_size=3)
    | st.lists(st.binary(max_size=2) | st.none(), max_size=3)
)
def test_a_key_reads_alike_in_any_company(values):
    assert spelled(values * 60) == list(map(label, values * 60))
