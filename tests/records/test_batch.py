import tracemalloc
from collections import defaultdict
from datetime import UTC, datetime
from decimal import Decimal

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_od.errors import StreamOdError
from stream_od.records.batch import Batch, flatten
from stream_od.records.cells import cell
from tests.records.reading import quick, rows_of, shown


def batch_of(records):
    return Batch.from_records(records, np.arange(len(records)))


def test_nested_fields_and_lists():
    record = {"a": {"b": 1}, "xy": [3, None], "tags": ["x"], "long": [0] * 17, "items": [{"n": 1}], 5: "five"}
    assert flatten(record) == {
        **{"a.b": 1, "xy.length": 2, "xy.0": 3, "xy.1": None},
        **{"tags.length": 1, "long.length": 17, "items.length": 1, "5": "five"},
    }


names = st.sampled_from(["a", "b", "a.b", "length", "0", "a.0"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["x", "2"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=3),
    max_leaves=5,
)


@quick
@given(st.lists(st.dictionaries(names, values, max_size=3), max_size=4), st.sampled_from([1, 50]))
def test_a_batch_reads_each_record_as_it_reads_alone(records, copies):
    texts = {}
    alone = [{name: shown(cell(value, texts), texts) for name, value in flatten(record).items()} for record in records]
    expected = [{name: value for name, value in row.items() if value is not None} for row in alone]
    assert rows_of(batch_of(records * copies)) == expected * copies


def test_a_defaultdict_gains_no_fields():
    records = [defaultdict(int, a=1), defaultdict(int, b=2)]
    assert rows_of(batch_of(records)) == records == [{"a": 1}, {"b": 2}]


def test_invented_names_cost_linear_memory():
    def peak(size):
        records = [{"x": 1.0, f"field{row}": row} for row in range(size)]
        tracemalloc.start()
        batch_of(records)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(100)
    assert peak(8000) < 6 * peak(2000)


RECORDS = [
    {
        "n": row,
        "x": None if row % 3 else row / 7,
        "kind": "ab"[row % 2],
        "ok": row % 5 == 0,
        "price": Decimal(row) / 4,
        "at": datetime(2026, 1, 5, 0, 0, row, tzinfo=UTC),
        "env": None if row % 4 == 0 else {"heat": row + 0.5, "xy": [row, 1]},
    }
    for row in range(60)
]


@pytest.mark.parametrize("build", [pa.Table.from_pylist, pd.DataFrame])
def test_a_table_reads_as_its_records_do(build):
    table, records = Batch.from_table(build(RECORDS)), batch_of(RECORDS)
    assert rows_of(table) == rows_of(records)
    assert [table.record(row) for row in range(60)] == [records.record(row) for row in range(60)]
    assert msgspec.json.decode(msgspec.json.encode(table.record(1))) == table.record(1)


def test_a_frame_with_mixed_columns():
    frame = pd.DataFrame({0: [1.5, True, "ERR"], "kind": pd.Categorical(["a", None, "b"]), "n": pd.array([1, None, 3])})
    assert rows_of(Batch.from_table(frame)) == [
        {"0": 1.5, "kind": "a", "n": 1},
        {"0": "true"},
        {"0": "ERR", "kind": "b", "n": 3},
    ]


def test_an_array_is_not_copied():
    matrix = np.array([[1, np.nan], [3, 4]], dtype=np.float32)
    batch = Batch.from_table(matrix)
    assert np.shares_memory(batch.columns["1"].values, matrix)
    assert rows_of(batch) == [{"0": 1}, {"0": 3, "1": 4}]
    assert batch.record(0) == {"0": 1.0, "1": None}


def test_tables_that_cannot_be_read():
    with pytest.raises(ValueError, match="2-D"):
        Batch.from_table(np.zeros(3))
    with pytest.raises(StreamOdError, match=r"two columns are named 'a\.b'"):
        Batch.from_table(pa.table({"a": [{"b": 1}], "a.b": [2]}))


def test_without_leaves_no_trace():
    batch = batch_of([{"meta": {"label": 1, "by": "x"}, "label": 2}]).without("meta.label")
    assert rows_of(batch) == [{"meta.by": "x", "label": 2}]
    assert batch.record(0) == {"meta": {"by": "x"}, "label": 2}
