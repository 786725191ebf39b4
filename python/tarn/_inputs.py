"""Rows on their way in: anything with an Arrow protocol, and lists of dicts."""

from __future__ import annotations

import datetime as dt
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tarn import _native
from tarn.errors import InvalidError
from tarn.results import Rows

if TYPE_CHECKING:
    import pyarrow as pa


def is_instance(data: object, module: str, name: str) -> bool:
    """Without importing the module: if nobody has, nothing is of its classes."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _has_map(column_type: pa.DataType) -> bool:
    import pyarrow as pa

    return pa.types.is_map(column_type) or any(
        _has_map(column_type.field(i).type) for i in range(column_type.num_fields)
    )


def _column(name: str, values: list[Any], stored: pa.DataType | None) -> pa.Array:
    import pyarrow as pa

    kinds = set(map(type, values))
    # pyarrow would drop the times without a word.
    if dt.date in kinds and any(issubclass(kind, dt.datetime) for kind in kinds):
        raise InvalidError(f"column {name} has both dates and datetimes")
    try:
        # Told a type, pyarrow may round to it; the engine refuses instead. But only a type tells a map from a struct.
        return pa.array(values, stored if stored is not None and _has_map(stored) else None)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InvalidError(f"column {name}: {error}") from None


def from_dicts(rows: Sequence[Any], schema: pa.Schema | None) -> pa.Table:
    """A name that only some rows have is null in the others."""
    import pyarrow as pa

    for number, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            raise InvalidError(f"row {number} is a {type(row).__name__}, not a dict", line=number)
    if not rows and schema is not None:
        return schema.empty_table()
    types = {field.name.lower(): field.type for field in schema or ()}
    names = dict.fromkeys(name for row in rows for name in row)
    if not all(isinstance(name, str) for name in names) or not names:
        raise InvalidError("rows need the names of their columns as keys")
    return pa.table({name: _column(name, [row.get(name) for row in rows], types.get(name.lower())) for name in names})


def _from_pandas(frame: Any) -> pa.Table:
    import pyarrow as pa

    # Its own stream would make a column of the row numbers that a filter leaves behind.
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    try:
        return pa.Table.from_pandas(frame.reset_index(named) if named else frame, preserve_index=False)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise InvalidError(f"the data frame has no Arrow form: {'; '.join(map(str, error.args))}") from None


def has_arrow_protocol(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def rows_of(data: Any, table_schema: Callable[[], pa.Schema | None] = lambda: None) -> _native.Rows:
    if isinstance(data, Rows):
        return data._rows()
    if is_instance(data, "pandas", "DataFrame"):
        data = _from_pandas(data)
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
