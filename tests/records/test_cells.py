import enum
import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_od.records.cells import bits_of, cell, cells
from stream_od.records.limits import MAX_TEXT_LENGTH
from stream_od.records.values import GAP_WORDS
from tests.records.reading import quick, shown

Colour = enum.StrEnum("Colour", ["red"])


@pytest.mark.parametrize(
    ("expected", "spellings"),
    [
        (7.0, [7, 7.0, "7", " 7.0 ", "+7", "007", "0.7e1", "7.", Decimal("7.00"), np.int8(7), np.float32(7), b"7"]),
        (0.1, [0.1, "0.1", ".1", Decimal("0.1"), np.float64(0.1), timedelta(milliseconds=100)]),
        (1e30, [10**30, str(10**30), Decimal(10**30)]),
        (None, [None, "", "  ", "NaN", "NULL", "n/a", "#DIV/0!", "-Infinity", "1e999", math.nan, -math.inf, 10**400]),
        (None, [Decimal("sNaN"), Decimal("1e999999"), pd.NA, pd.NaT, np.datetime64("NaT"), np.float32("inf")]),
        ("true", [True, "TRUE", "True", np.True_]),
        ("red", ["red", " red\t", np.str_("red"), Colour.red, b"red"]),
        ("1_000", ["1_000"]),
        ("0xff00", [b"\xff\x00"]),
        ("2026-01-05", [date(2026, 1, 5)]),
        ("2026-01-05T00:00:00", [datetime(2026, 1, 5), np.datetime64("2026-01-05", "ns"), pd.Timestamp("2026-01-05")]),
        ("2026-01-05T00:00:00Z", [datetime(2026, 1, 5, 1, tzinfo=timezone(timedelta(hours=1)))]),
    ],
)
def test_spellings_of_one_value(expected, spellings):
    texts = {}
    assert [shown(cell(value, texts), texts) for value in spellings] == [expected] * len(spellings)


def test_zero_has_no_sign():
    assert {bits_of(cell(value, {})) for value in (-0.0, "-0", "-0.0", 0)} == {0}
    assert not cells(np.array([-0.0]), {}).view(np.int64).any()


def test_long_texts_are_short_but_distinct():
    texts = {}
    cells(["x" * 100_000 + "a", "x" * 100_000 + "b"], texts)
    assert [len(text) for text in texts.values()] == [MAX_TEXT_LENGTH] * 2


def assert_alike(run, values):
    """A run's cells are those of its values taken one by one, bit for bit."""
    bulk_texts, texts = {}, {}
    assert cells(run, bulk_texts).view(np.int64).tolist() == [bits_of(cell(value, texts)) for value in values]
    assert bulk_texts == texts


strings = st.one_of(
    st.text("0123456789+-.eExXdf_, \n\xa0", max_size=6),
    st.text(max_size=5),
    st.floats().map(repr),
    st.sampled_from([*sorted(GAP_WORDS), "NaN", "nan(1)", "TRUE", " False", "٣", "9" * 2000, "é" * 600, "x" * 2000]),
)
COMPANY = {"none": [], "numbers": [f"{n}.5" for n in range(300)], "ids": [f"id{n}" for n in range(300)]}


@pytest.mark.parametrize("company", COMPANY)
@quick
@given(st.lists(strings | st.none(), max_size=3))
def test_a_string_reads_alike_in_any_company(company, values):
    values = values + COMPANY[company]
    assert_alike(values, values)
    assert_alike(pa.array(values, pa.string()), values)


@quick
@given(st.lists(st.floats() | st.integers() | st.integers(2**53, 2**70) | st.booleans() | st.none(), max_size=3))
def test_a_number_reads_alike_in_any_company(values):
    assert_alike(values * 60, values * 60)


@pytest.mark.parametrize(
    ("values", "arrow_type"),
    [
        ([2**64 - 1, 0], pa.uint64()),
        ([0.5, -math.nan, math.inf], pa.float32()),
        ([True, False], pa.bool_()),
        ([Decimal("0.30"), Decimal("1234567.89")], pa.decimal128(20, 2)),
        (["a", "7"], pa.large_string()),
        (["a", "7"], pa.dictionary(pa.int8(), pa.string())),
        ([b"a", b"7"], pa.binary()),
        ([b"a", b"\n", b"\xff"], pa.binary()),
        ([datetime(2026, 1, 5), datetime(2026, 1, 5, 1, 2, 3, 400)], pa.timestamp("ns")),
        ([datetime(2026, 1, 5, tzinfo=UTC)], pa.timestamp("s", "Asia/Tokyo")),
        ([date(2026, 1, 5)], pa.date32()),
        ([time(1, 2, 3)], pa.time64("ns")),
        ([timedelta(seconds=1.5)], pa.duration("ns")),
        ([], pa.null()),
    ],
)
def test_arrow_types(values, arrow_type):
    assert_alike(pa.array([*values, None], arrow_type), [*values, None])


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i1", "u8", "?", "U3", "O", "M8[s]"])
def test_numpy_types_are_read_and_left_unchanged(dtype):
    array = np.arange(120).astype(dtype)[::2]
    array.flags.writeable = False
    assert_alike(array, list(array))
