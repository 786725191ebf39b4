"""Rows on their way in: anything with an Arrow protocol, and lists of dicts."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tarn import _native
from tarn._dicts import from_dicts, refuse_inexact_times
from tarn.errors import InvalidError
from tarn.results import Rows

if TYPE_CHECKING:
    import pyarrow as pa


def is_instance(data: object, module: str, name: str) -> bool:
    """Without importing the module: if nobody has, nothing is of its classes."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _check_pandas_column(name: object, column: Any) -> None:
    try:
        if is_instance(column.dtype, "pandas", "PeriodDtype"):
            raise ValueError("Arrow holds a Period as a count; convert it with to_timestamp() or astype(str)")
        if column.dtype == object:
            values = column.dropna().tolist()
            refuse_inexact_times(values, set(map(type, values)))
    except ValueError as error:
        raise InvalidError(f"column {name}: {error}") from None


def _check_polars(frame: Any) -> None:
    for name, dtype in frame.schema.items():
        if is_instance(dtype, "polars", "Object"):
            raise InvalidError(f"column {name}: Polars hands over only the addresses of objects; convert them")


def _from_pandas(frame: Any) -> pa.Table:
    import pyarrow as pa

    # Its own stream would make a column of the row numbers that a filter leaves behind.
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    try:
        frame = frame.reset_index(named) if named else frame
        for name, column in frame.items():
            _check_pandas_column(name, column)
        return pa.Table.from_pandas(frame, preserve_index=False)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise InvalidError(f"the data frame has no Arrow form: {'; '.join(map(str, error.args))}") from None


def has_arrow_protocol(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def rows_of(data: Any, table_schema: Callable[[], pa.Schema | None] = lambda: None) -> _native.Rows:
    if isinstance(data, Rows):
        return data._rows()
    if is_instance(data, "pandas", "DataFrame"):
        data = _from_pandas(data)
    elif is_instance(data, "polars", "DataFrame"):
        _check_polars(data)
    elif isinstance(data, list | tuple):
        data = from_dicts(data, table_schema())
    if hasattr(data, "__arrow_c_stream__"):
        return _native.rows_of_stream(data.__arrow_c_stream__())
    if hasattr(data, "__arrow_c_array__"):
        return _native.rows_of_stream(_native.array_as_stream(*data.__arrow_c_array__()))
    raise TypeError(
        f"a {type(data).__name__} is not rows: give a list of dicts, or an object with an Arrow protocol, such as a "
        "table or data frame of pyarrow, pandas or Polars, or a tarn result or scan"
    )


def schema_of(data: Any) -> object:
    """As a capsule. It reads no rows."""
    return data.__arrow_c_schema__() if hasattr(data, "__arrow_c_schema__") else rows_of(data).schema()
