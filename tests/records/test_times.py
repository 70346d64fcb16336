from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_od.records.batch import Column
from tests.records.reading import quick

MOMENT = datetime(2026, 3, 2, 16, 11, 9, tzinfo=UTC)
EPOCH = int(MOMENT.timestamp())
BERLIN = ZoneInfo("Europe/Berlin")


def read(value, zone=UTC, time_format=None):
    """The value's seconds, which must be the same alone, in a run of its like, and beside junk."""
    runs = ([value], [value] * 100, [value] * 100 + ["junk"])
    (found,) = {repr(Column(run, time_format=time_format).seconds(zone)[0].item()) for run in runs}
    return None if found == "nan" else float(found)


@pytest.mark.parametrize(
    "value",
    [
        *("2026-03-02T16:11:09Z", "2026-03-02 16:11:09", "2026-03-02T17:11:09+01:00", "20260302T161109Z"),
        *("2026-03-02 16:11:09.000000000", "2026-03-02 16:11:09 UTC", "2026-03-02 17:11:09 +0100"),
        *("2026/3/2 16:11:09", "02.03.2026 16:11:09", "2 March 2026 16:11:09", "Mar 2, 2026, 4:11:09 PM"),
        *("Mon, 02 Mar 2026 16:11:09 GMT", "02/Mar/2026:11:11:09 -0500"),
        *(EPOCH, float(EPOCH), str(EPOCH), EPOCH * 10**3, EPOCH * 10**6, EPOCH * 10**9, str(EPOCH * 10**9)),
        *(MOMENT, MOMENT.astimezone(BERLIN), pd.Timestamp(MOMENT), np.datetime64("2026-03-02T16:11:09")),
    ],
)
def test_spellings_of_one_moment(value):
    assert read(value) == EPOCH


@pytest.mark.parametrize("value", [None, "", True, "soon", "02/03/2026", "13/03/2026", "2019-11-31T23:16:32", 1e300])
def test_what_is_no_time_or_is_ambiguous(value):
    assert read(value) is None


def test_a_format_settles_the_order_of_day_and_month():
    assert read("02/03/2026 16.11.09", time_format="%d/%m/%Y %H.%M.%S") == EPOCH
    assert read(20260302, time_format="%Y%m%d") == read(date(2026, 3, 2))
    assert read(46083.5, time_format="spreadsheet") == read("2026-03-02 12:00")


def test_the_zone_is_for_naive_times_alone():
    assert read("2026-03-02 17:11:09", BERLIN) == read("2026-03-02T16:11:09Z", BERLIN) == read(EPOCH, BERLIN) == EPOCH
    assert read("2026-07-01 02:00", BERLIN) == read("2026-07-01 00:00")
    naive = pa.array([datetime(2026, 3, 2, 17, 11, 9), None])
    np.testing.assert_equal(Column(naive).seconds(BERLIN), [EPOCH, np.nan])


@quick
@given(st.integers(10**15, 2**51))  # Beyond that, in 2041, a float of nanoseconds can be a microsecond off.
def test_every_spelling_gives_the_same_bits(microseconds):
    stamp = pd.Timestamp(microseconds, unit="us", tz="UTC")
    found = {read(value) for value in (stamp.isoformat(), microseconds / 1e6, microseconds, microseconds * 1000)}
    assert found == {Column(pa.array([stamp], pa.timestamp("ns", "UTC"))).seconds()[0]}


@quick
@given(
    st.from_regex(
        r"(0000|2024)-02-(29|30)([T ](00|24)(:?(00|60)){0,2}([.,]5{1,8})?(Z|\+(01|24)(:?(30|60))?)?)?", fullmatch=True
    )
)
def test_arrow_and_python_agree_on_odd_times(text):
    read(text)
