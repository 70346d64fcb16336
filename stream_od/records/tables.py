"""Arrow tables and data frames as columns, with no Python work per value unless they hold lists or objects."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from stream_od.errors import StreamOdError
from stream_od.records.column import Column
from stream_od.records.nesting import Fields, fields_of
from stream_od.records.values import plain
from stream_od.records.vectors import Values, as_strings, simplified


def arrays_of(table: Any) -> dict[str, Values]:
    """The columns of an Arrow table or any data frame, each as an Arrow array or a list."""
    if isinstance(table, pa.Table | pa.RecordBatch):
        named = list(zip(table.column_names, table.columns, strict=True))
    else:
        import narwhals

        frame = narwhals.from_native(table, eager_only=True)
        named = [
            (str(series.name), _values_of(series, series.dtype == narwhals.Object)) for series in frame.iter_columns()
        ]
    _refuse_twins([name for name, _ in named])
    return {name: values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values for name, values in named}


def _values_of(series: Any, holds_objects: bool) -> Values:
    if not holds_objects:
        with suppress(pa.ArrowException, UnicodeEncodeError):  # A column that starts with strings may go on otherwise.
            return series.to_arrow()
    return series.to_list()


def columns_of(arrays: Mapping[str, Values]) -> dict[str, Column]:
    fields = [field for name, values in arrays.items() for field in _fields(name, values)]
    _refuse_twins([name for name, _ in fields])
    return dict(fields)


def _fields(name: str, values: Values) -> Fields:
    if isinstance(values, list):
        yield from fields_of(name, values)
    elif pa.types.is_struct(values.type):
        for member, array in zip(values.type, values.flatten(), strict=True):
            yield from _fields(f"{name}.{member.name}", array)
    elif pa.types.is_nested(values.type):
        yield from fields_of(name, simplified(values))
    else:
        yield name, Column(values)


def _refuse_twins(names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise StreamOdError(f"two columns are named '{max(names, key=names.count)}': rename one")


def value_at(values: Values, row: int) -> Any:
    """One value of a column, in the types that JSON can hold."""
    if isinstance(values, list):
        return plain(values[row])
    if pa.types.is_struct(values.type) and values[row].is_valid:
        return {member.name: value_at(values.field(place), row) for place, member in enumerate(values.type)}
    if pa.types.is_timestamp(values.type):  # Python's own type holds neither nanoseconds nor far years.
        return as_strings(simplified(values[row : row + 1]))[0].as_py()
    if pa.types.is_temporal(values.type):
        return value_at(simplified(values[row : row + 1]), 0)
    return plain(values[row].as_py(maps_as_pydicts="lossy"))
