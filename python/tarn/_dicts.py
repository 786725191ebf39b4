"""Lists of dicts as Arrow tables.

Told a type, pyarrow may round a value to it. So values keep types of their own, and the engine refuses what does not
fit. A table's type serves only to tell a map from a struct.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any

from tarn._parameters import is_pandas_gap
from tarn.errors import InvalidError

if TYPE_CHECKING:
    import pyarrow as pa

# A datetime is also a date, so it comes first.
_TIMES = {dt.datetime: "datetimes", dt.date: "dates", dt.time: "times", dt.timedelta: "durations"}


def refuse_inexact_times(values: list[Any], kinds: set[type]) -> None:
    """pyarrow would make times of whatever is among times, and drop nanoseconds, without a word."""
    if any(issubclass(kind, tuple(_TIMES)) for kind in kinds):
        names = {next((_TIMES[time] for time in _TIMES if issubclass(kind, time)), "other values") for kind in kinds}
        if len(names) > 1:
            raise ValueError("it has both {} and {}".format(*sorted(names)))
        for value in values:
            if getattr(value, "nanosecond", 0) > 0:
                raise ValueError(f"{value} is finer than microseconds")


def _without_gaps(values: list[Any], stored: pa.DataType) -> tuple[list[Any], set[type]]:
    """With None for pandas' missing values, which among text are NaN. Also gives the types of the others."""
    import pyarrow as pa

    kinds = set(map(type, values)) - {type(None)}
    gaps = {kind for kind in kinds if is_pandas_gap(kind)}
    nans = {kind for kind in kinds if issubclass(kind, float) and pa.types.is_string(stored)}
    if not gaps and not nans:
        return values, kinds
    values = [None if type(value) in gaps or (type(value) in nans and value != value) else value for value in values]
    return values, set(map(type, values)) - {type(None)}


def _offsets(groups: Sequence[Sequence[Any]]) -> pa.Array:
    import pyarrow as pa

    return pa.array(accumulate(map(len, groups), initial=0), pa.int32())


def _entries(value: Any) -> list[Any]:
    entries = list(value.items() if isinstance(value, Mapping) else value)
    if not all(isinstance(entry, tuple | list) and len(entry) == 2 and entry[0] is not None for entry in entries):
        raise ValueError("a map is a dict or a list of pairs, and has no null key")
    return entries


def array_of(values: list[Any], stored: pa.DataType) -> pa.Array:
    import pyarrow as pa

    values, kinds = _without_gaps(values, stored)
    if not kinds:
        return pa.nulls(len(values), stored)
    if not all(issubclass(kind, Mapping | list | tuple) for kind in kinds):
        refuse_inexact_times(values, kinds)
        return pa.array(values)
    nulls = pa.array([value is None for value in values])
    if pa.types.is_map(stored):
        maps = [_entries(value or ()) for value in values]
        keys = array_of([key for key, _ in chain(*maps)], stored.key_type)
        items = array_of([item for _, item in chain(*maps)], stored.item_type)
        return pa.MapArray.from_arrays(_offsets(maps), keys, items, mask=nulls)
    if not any(issubclass(kind, Mapping) for kind in kinds):
        lists = [value or () for value in values]
        items = array_of(list(chain(*lists)), stored.value_type if pa.types.is_list(stored) else pa.null())
        return pa.ListArray.from_arrays(_offsets(lists), items, mask=nulls)
    if not all(issubclass(kind, Mapping) for kind in kinds) or not any(values):
        return pa.array(values)
    rows = [value or {} for value in values]
    types = {field.name.lower(): field.type for field in (stored if pa.types.is_struct(stored) else ())}
    names = list(dict.fromkeys(chain(*rows)))
    if not all(isinstance(name, str) for name in names):
        raise ValueError("the fields of a struct need names")
    fields = [array_of([row.get(name) for row in rows], types.get(name.lower(), pa.null())) for name in names]
    return pa.StructArray.from_arrays(fields, names, mask=nulls)


def _column(name: str, values: list[Any], stored: pa.DataType | None) -> pa.Array:
    import pyarrow as pa

    try:
        return array_of(values, pa.null() if stored is None else stored)
    except (pa.ArrowException, OverflowError, ValueError, RecursionError) as error:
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
