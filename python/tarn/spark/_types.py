"""Where Spark's columns differ from Arrow's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql.types import StructType


def _allow_nulls(part: Any) -> Any:
    if isinstance(part, list):
        return [_allow_nulls(item) for item in part]
    if not isinstance(part, dict):
        return part
    flags = ("nullable", "containsNull", "valueContainsNull")
    return {name: True if name in flags else _allow_nulls(value) for name, value in part.items()}


def nullable(columns: StructType) -> StructType:
    """Spark marks a column as never null from the rows at hand, and later ones may differ."""
    return columns.fromJson(_allow_nulls(columns.jsonValue()))


def mended(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Spark sends no offsets for an array that has no elements, and Arrow's C interface needs one. A copy has it."""
    import pyarrow as pa

    columns = [
        pa.concat_arrays([column])
        if pa.types.is_nested(column.type) and any(part is not None and part.size == 0 for part in column.buffers())
        else column
        for column in batch.columns
    ]
    return pa.record_batch(columns, batch.schema)
