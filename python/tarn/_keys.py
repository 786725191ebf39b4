"""Keys in the forms that users give them, and exact matching of composite ones."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from tarn._dicts import array_of
from tarn._filters import as_date, as_list, is_collection
from tarn._inputs import has_arrow_protocol, rows_of
from tarn._parameters import is_pandas_gap, plain_number
from tarn.errors import InvalidError
from tarn.results import Result, Rows

if TYPE_CHECKING:
    import pyarrow as pa


def is_tabular(keys: object) -> bool:
    """As against one column, which has the same protocols."""
    has_columns = isinstance(keys, Rows) or hasattr(type(keys), "schema") or hasattr(type(keys), "columns")
    return has_columns and has_arrow_protocol(keys)


def key_dicts(keys: Any, names: list[str]) -> list[Mapping[str, Any]]:
    """From one key or a collection of them, each a value, a tuple or a dict."""
    is_composite = len(names) > 1 and isinstance(keys, tuple) and bool(keys)
    is_one = not is_collection(keys) or (is_composite and not isinstance(keys[0], tuple | list | Mapping))
    dicts: list[Mapping[str, Any]] = []
    for key in [plain_number(keys)] if is_one else as_list(keys):
        parts = key if isinstance(key, tuple | list) else [key]
        if not isinstance(key, Mapping) and len(parts) != len(names):
            raise InvalidError(f"{key!r} is not a key of this table, whose keys are ({', '.join(names)})")
        dicts.append(key if isinstance(key, Mapping) else dict(zip(names, map(plain_number, parts), strict=True)))
    return dicts


def _held_number(value: object, stored: pa.DataType) -> int | Decimal | None:
    """None if the type cannot hold it exactly."""
    import pyarrow as pa

    number = Decimal("NaN" if value is None else str(value))
    if not number.is_finite():
        return None
    if pa.types.is_integer(stored):
        return int(number) if -(2**63) <= number < 2**63 and number == int(number) else None
    try:
        held: Decimal = pa.scalar(number, stored).as_py()
    except pa.ArrowInvalid:
        return None
    return held if held == number else None


def _cast(values: Any, stored: pa.DataType) -> pa.Array:
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(values, list) and pa.types.is_date(stored):
        values = [None if value is None else as_date(value) for value in values]
    given = array_of(values, stored) if isinstance(values, list) else values.combine_chunks()
    if pa.types.is_dictionary(given.type):
        given = given.dictionary.cast(stored).take(given.indices)
    if pa.types.is_boolean(given.type) != pa.types.is_boolean(stored) and given.null_count < len(given):
        raise ValueError(f"these are {given.type}")
    cast = given.cast(stored)
    # These casts round, and a rounded key is another.
    if pa.types.is_floating(given.type) and pa.types.is_decimal(stored):
        return pc.if_else(pc.equal(cast.cast(pa.string()).cast(given.type), given), cast, None)
    if pa.types.is_timestamp(given.type) and pa.types.is_date(stored):
        return pc.if_else(pc.equal(cast.cast(given.type), given), cast, None)
    return cast


def _typed(values: Any, field: pa.Field) -> pa.Array:
    import pyarrow as pa

    # A key that the column is too narrow for is in no row, which is no error.
    stored = pa.int64() if pa.types.is_signed_integer(field.type) else field.type
    try:
        return _cast(values, stored)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        problem = f"the key column {field.name} is {field.type}: {error}"
    if pa.types.is_integer(stored) or pa.types.is_decimal(stored):
        numbers = [None if is_pandas_gap(type(value)) else value for value in as_list(values)]
        if set(map(type, numbers)) <= {int, float, Decimal, type(None)}:
            return pa.array([_held_number(number, stored) for number in numbers], stored)
    raise InvalidError(problem)


def key_columns(keys: Any, fields: list[pa.Field]) -> dict[str, pa.Array]:
    """The values of each key column, in its type."""
    if is_tabular(keys):
        table = Result(rows_of(keys)).to_arrow()
        given = {name.lower(): column for name, column in zip(table.column_names, table.columns, strict=True)}
    else:
        dicts = key_dicts(keys, [field.name for field in fields])
        dicts = [{name.lower(): value for name, value in key.items()} for key in dicts]
        names = [field.name.lower() for field in fields]
        given = {name: [key[name] for key in dicts] for name in names if all(name in key for key in dicts)}
    if missing := [field.name for field in fields if field.name.lower() not in given]:
        raise InvalidError(f"the key column {missing[0]} is missing")
    return {field.name: _typed(given[field.name.lower()], field) for field in fields}


class KeySet:
    """Tells which rows have one of some composite keys. A filter on each column also passes their other pairings."""

    def __init__(self, columns: dict[str, pa.Array]) -> None:
        self._values = {name: column.unique() for name, column in columns.items()}
        self._wanted = self._codes(columns).unique()

    def _codes(self, rows: Any) -> pa.Array:
        import pyarrow as pa
        import pyarrow.compute as pc

        places = [pc.index_in(rows[name].cast(values.type), values) for name, values in self._values.items()]
        return pc.binary_join_element_wise(*(place.cast(pa.string()) for place in places), ",")

    def rows_in(self, scan: Rows) -> pa.Table:
        import pyarrow as pa
        import pyarrow.compute as pc

        batches = [batch.filter(pc.is_in(self._codes(batch), self._wanted)) for batch in scan.to_batches()]
        return pa.Table.from_batches(batches, scan.schema)
