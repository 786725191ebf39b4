"""A scan's filter as the engine's conditions."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypeAlias

from tarn._parameters import plain_number
from tarn.errors import InvalidError

if TYPE_CHECKING:
    import pyarrow as pa

Filter: TypeAlias = Mapping[str, Any] | Sequence[tuple[str, str] | tuple[str, str, Any]]
Condition: TypeAlias = tuple[str, str, list[bool | int | float | bytes]]

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_NULL_TESTS = ("is null", "is not null")
_COMPARISONS = ("=", "==", "<", "<=", ">", ">=", "in", *_NULL_TESTS)


def is_collection(value: object) -> bool:
    is_scalar = isinstance(value, str | bytes | bytearray | Mapping) or getattr(value, "shape", None) == ()
    return isinstance(value, Iterable) and not is_scalar


def as_list(values: Any) -> list[Any]:
    """Python's own values, from a list, a set, a range, or an array of any library."""
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return [plain_number(value) for value in values]


def _microseconds(value: object) -> int:
    if isinstance(value, str):
        value = dt.datetime.fromisoformat(value)
    if type(value) is dt.date:
        value = dt.datetime.combine(value, dt.time())
    nanoseconds = getattr(value, "nanosecond", 0)  # NaN in pandas' NaT.
    if not isinstance(value, dt.datetime) or nanoseconds != 0:
        raise ValueError("give a datetime, in whole microseconds")
    aware = value if value.utcoffset() is not None else value.replace(tzinfo=dt.UTC)
    return (aware - _EPOCH) // dt.timedelta(microseconds=1)


def as_date(value: object) -> dt.date:
    if isinstance(value, str):
        return dt.date.fromisoformat(value)
    if not isinstance(value, dt.date) or isinstance(value, dt.datetime):
        raise ValueError("give a date")
    return value


def _literal(value: object, column_type: pa.DataType) -> bool | int | float | bytes:
    import pyarrow as pa

    value = plain_number(value)
    if value is None:
        raise ValueError("no row compares with a null; test with 'is null'")
    if pa.types.is_timestamp(column_type):
        return _microseconds(value)
    if pa.types.is_date(column_type):
        return (as_date(value) - _EPOCH.date()).days
    if isinstance(value, bool):
        return value
    if pa.types.is_decimal(column_type) and isinstance(value, Decimal | int | float):
        return f"{Decimal(str(value)):f}".encode()
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return int(value)
    if isinstance(value, float):
        return float(value)
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    raise ValueError(f"it does not compare with {column_type}")


def _condition(schema: pa.Schema, column: str, comparison: str, *operands: Any) -> Condition:
    import pyarrow as pa

    if comparison not in _COMPARISONS:
        raise InvalidError(f"a filter cannot compare by {comparison!r}: choose from {', '.join(_COMPARISONS)}")
    if len(operands) != (comparison not in _NULL_TESTS) or (comparison == "in" and not is_collection(operands[0])):
        wanted = "no value" if comparison in _NULL_TESTS else "a list" if comparison == "in" else "one value"
        raise InvalidError(f"the filter on {column}: {comparison!r} takes {wanted}")
    column_type = next((field.type for field in schema if field.name.lower() == column.lower()), None)
    if column_type is None and not column.startswith("_hoodie_"):
        raise InvalidError(f"the table has no column {column}; its columns are {', '.join(schema.names)}")
    literals = []
    for value in as_list(operands[0]) if comparison == "in" else operands:
        try:
            literals.append(_literal(value, column_type or pa.string()))
        except ValueError as error:
            raise InvalidError(f"the filter on {column} cannot take {value!r}: {error}") from None
    return column, "in" if comparison in ("=", "==") else comparison, literals


def conditions(filter: Filter, schema: pa.Schema) -> list[Condition]:
    if isinstance(filter, Mapping):
        filter = [
            (column, "is null") if value is None else (column, "in" if is_collection(value) else "=", value)
            for column, value in filter.items()
        ]
    if not all(isinstance(test, tuple | list) and len(test) >= 2 and isinstance(test[0], str) for test in filter):
        raise InvalidError("a filter is a dict of columns and values, or a list of tuples such as ('id', '<', 5)")
    return [_condition(schema, *test) for test in filter]
