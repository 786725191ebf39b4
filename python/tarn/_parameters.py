"""Python values as a statement's parameters.

The engine binds booleans, 64-bit integers, doubles and text. Any other value is bound as text, and its placeholder is
wrapped in a cast. Only the name of a type ever enters the statement.
"""

import datetime as dt
import uuid
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

from tarn import _native
from tarn.errors import InvalidError

Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any]
Bound: TypeAlias = bool | int | float | bytes | None

_MAX_DIGITS = 38
_BYTE_ESCAPES = {byte: f"\\x{byte:02X}" for byte in range(256)}


def _decimal(value: Decimal) -> tuple[str, str]:
    _, digits, exponent = value.as_tuple()
    if not isinstance(exponent, int):
        raise ValueError(f"a DECIMAL cannot hold {value}")
    scale = max(-exponent, 0)
    precision = max(len(digits) + exponent, 0) + scale
    if precision > _MAX_DIGITS:
        raise ValueError(f"it has {precision} digits, and a DECIMAL holds {_MAX_DIGITS}")
    return f"{value:f}", f"DECIMAL({precision}, {scale})"


def _as_text(value: object) -> tuple[str, str]:
    """The text of a value, and the SQL type to cast that to."""
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        raise ValueError("it has nanoseconds, and tarn keeps microseconds")
    match value:
        case int():
            if abs(value) >= 10**_MAX_DIGITS:
                raise ValueError(f"it has more than {_MAX_DIGITS} digits")
            return str(int(value)), "HUGEINT"
        case Decimal():
            return _decimal(value)
        case dt.datetime() if value.utcoffset() is not None:
            return value.astimezone(dt.UTC).isoformat(" "), "TIMESTAMPTZ"
        case dt.datetime():
            return value.isoformat(" "), "TIMESTAMP"
        case dt.date():
            return value.isoformat(), "DATE"
        case dt.time() if value.tzinfo is None:
            return value.isoformat(), "TIME"
        case dt.timedelta():
            return f"{value.days} days {value.seconds} seconds {value.microseconds} microseconds", "INTERVAL"
        case bytes() | bytearray() | memoryview():
            return bytes(value).decode("latin-1").translate(_BYTE_ESCAPES), "BLOB"
        case uuid.UUID():
            return str(value), "UUID"
    raise ValueError(
        f"a {type(value).__name__} cannot be bound; give None, or a bool, int, float, str, bytes, Decimal, date, "
        "datetime, time without a zone, timedelta or UUID"
    )


def plain_number(value: Any) -> Any:
    """NumPy's booleans and numbers as Python's. Anything else stays as it is."""
    is_numpy = getattr(value, "shape", None) == () and getattr(getattr(value, "dtype", None), "kind", "?") in "biuf"
    return value.item() if is_numpy else value


def is_pandas_gap(kind: type) -> bool:
    return kind.__name__ in ("NAType", "NaTType") and kind.__module__.startswith("pandas")


def _bound(value: object) -> tuple[Bound, str]:
    value = plain_number(value)
    if value is None or is_pandas_gap(type(value)):
        return None, ""
    if isinstance(value, bool):
        return value, ""
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return int(value), ""
    if isinstance(value, float):
        return float(value), ""
    text, sql_type = (value, "") if isinstance(value, str) else _as_text(value)
    return text.encode(), sql_type


def _by_name(parameters: Parameters, names: set[str]) -> dict[str, Any]:
    if isinstance(parameters, Mapping):
        given = {str(name).lower(): value for name, value in parameters.items()}
        if missing := sorted(names - given.keys()):
            raise InvalidError(f"there is no value for the parameter ${missing[0]}")
        return {name: given[name] for name in names}
    if isinstance(parameters, str | bytes | bytearray) or not isinstance(parameters, Sequence):
        raise InvalidError(f"parameters come in a list, tuple or dict, not as a {type(parameters).__name__}")
    if named := sorted(name for name in names if not (name.isascii() and name.isdecimal() and int(name))):
        raise InvalidError(f"the parameter ${named[0]} has a name, so give the values in a dict")
    wanted = max(map(int, names), default=0)
    if wanted != len(parameters):
        raise InvalidError(f"the statement takes {wanted} parameters, but got {len(parameters)}")
    return {str(number): value for number, value in enumerate(parameters, 1)}


def bind(statement: str, parameters: Parameters | None) -> tuple[str, dict[str, Bound]]:
    """The statement to run, and the values for it by name."""
    if parameters is None:  # PREPARE has placeholders, and takes no values.
        return statement, {}
    placeholders = [(name.lower(), offset, size) for name, offset, size in _native.find_placeholders(statement)]
    values, types = {}, {}
    for name, value in _by_name(parameters, {name for name, _, _ in placeholders}).items():
        try:
            values[name], types[name] = _bound(value)
        except (ValueError, OverflowError) as error:
            raise InvalidError(f"parameter {name}: {error}") from None
    text, parts, copied = statement.encode(), [], 0
    for name, offset, size in placeholders:
        parts += [text[copied:offset].decode(), f" CAST(${name} AS {types[name]}) " if types[name] else f" ${name} "]
        copied = offset + size
    return "".join(parts) + text[copied:].decode(), values
