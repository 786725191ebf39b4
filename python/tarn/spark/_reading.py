"""Tables and their changes as DataFrames."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from tarn import _native
from tarn._filters import Filter
from tarn._options import Names, Path, Time
from tarn.errors import UnsupportedError
from tarn.results import Result
from tarn.spark._executor import Executor
from tarn.spark._types import nullable
from tarn.table import Table

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame, SparkSession

# A DataFrame is lazy, and nothing tells when its last reader has ended.
_PIN_SECONDS = 3600
_GROUPS_PER_TASK = 8


def _frame(spark: SparkSession, schema: pa.Schema, count: int, tasks: int, produce: Callable[..., Any]) -> DataFrame:
    """`produce` takes the Arrow schema to give, and batches of numbers below `count`."""
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

    try:
        columns = nullable(from_arrow_schema(schema, prefer_timestamp_ntz=True))
    except TypeError as error:
        raise UnsupportedError(f"Spark has no type for a column: {error}; leave it out of `columns`") from None
    numbers = spark.range(0, count, 1, max(min(count, tasks), 1))
    return numbers.mapInArrow(partial(produce, to_arrow_schema(columns)), columns)


def read(
    spark: SparkSession,
    path: Path,
    as_of: Time | None = None,
    *,
    columns: Names | None = None,
    filter: Filter | None = None,
    mode: Literal["snapshot", "read_optimized"] = "snapshot",
) -> DataFrame:
    """One snapshot, fixed now. `columns` and `filter` are those of `Table.scan`, and only they prune."""
    scan = Table(path).scan(columns, filter=filter, as_of=as_of, mode=mode)
    pin = threading.Timer(_PIN_SECONDS, lambda _: None, [scan])
    pin.daemon = True
    pin.start()
    groups = scan.tasks()
    tasks = max(4 * spark.sparkContext.defaultParallelism, len(groups) // _GROUPS_PER_TASK)
    produce = partial(Executor.of(spark).scan, spark.sparkContext.broadcast(groups))
    return _frame(spark, scan.schema, len(groups), tasks, produce)


def read_changes(spark: SparkSession, path: Path, since: Time = "earliest", until: Time = "latest") -> DataFrame:
    """The rows of `Table.changes`, in no order. A key's are ordered by `position`, and then with a delete first."""
    table = Table(path)
    bounds = _native.change_range(table._open(), table._instant(since), table._instant(until))
    schema = Result(_native.read_changes(table._open(), *bounds, 0, 1)).schema
    shares = 2 * spark.sparkContext.defaultParallelism
    return _frame(spark, schema, shares, shares, partial(Executor.of(spark).read_changes, table.path, bounds, shares))
