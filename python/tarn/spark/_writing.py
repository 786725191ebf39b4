"""DataFrames as commits, and a table's upkeep."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from tarn import _native
from tarn._engine import shared_engine
from tarn._options import Names, Path, as_names
from tarn.errors import ConflictError, InvalidError, NotFoundError
from tarn.lake import _definition
from tarn.reports import ServiceResult, WriteResult
from tarn.spark._executor import SENT, Executor
from tarn.spark._scheduler import Scheduler
from tarn.spark._types import nullable
from tarn.table import Table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_LISTS = {
    "key": "hoodie.table.recordkey.fields",
    "order_by": "hoodie.table.ordering.fields",
    "partition_by": "hoodie.table.partition.fields",
}


class Definition(TypedDict, total=False):
    """As for `Lake.create_table`. With any of these, a missing table is created."""

    key: Names
    order_by: Names
    partition_by: Names
    type: Literal["mor", "cow"]
    properties: Mapping[str, object]


def _create(df: DataFrame, path: Path, given: Definition) -> None:
    from pyspark.sql.pandas.types import to_arrow_schema

    columns = to_arrow_schema(nullable(df.drop("_hoodie_is_deleted").schema))
    lists = (given.get("key", ()), given.get("order_by", ()), given.get("partition_by", ()))
    options = _definition(*lists, given.get("type"), given.get("properties"))
    location = os.fspath(path)
    location = location if "/" in location else os.path.abspath(location)
    shared_engine().lake().create_table(location, columns.__arrow_c_schema__(), options, [])


def _open(df: DataFrame, path: Path, given: Definition) -> Table:
    if unknown := given.keys() - Definition.__annotations__.keys():
        raise TypeError(f"there is no option {min(unknown)}")
    try:
        table = Table(path)
    except NotFoundError as error:
        if not given:
            error.add_note("To create it, give key=[...], which may be empty.")
            raise
        try:
            _create(df, path, given)
        except (ConflictError, InvalidError) as refusal:
            # Another application may have been first.
            try:
                Table(path)
            except NotFoundError:
                raise refusal from None
        table = Table(path)
    stored = table.properties
    stored.setdefault(_LISTS["order_by"], stored.get("hoodie.table.precombine.field", ""))
    for option, name in _LISTS.items():
        wanted = ",".join(as_names(given.get(option, ())))  # type: ignore[arg-type]
        if wanted and wanted.lower() != stored.get(name, "").lower():
            raise InvalidError(f"{table.path} has {option}={stored.get(name, '')!r}, and not {wanted!r}", table.path)
    return table


def _write(df: DataFrame, table: Table, operation: str, source: tuple[str, str, int, int] | None = None) -> WriteResult:
    with closing(_native.begin_spread(table._open(), operation)) as write:
        send = partial(Executor.of(df.sparkSession).send, write.ticket())
        # Spark keeps one run of each task, and only its receipt counts.
        for sent in sorted(df.mapInArrow(send, SENT).collect(), key=lambda row: row.partition):
            if sent.error:
                raise pickle.loads(sent.error)
            write.add(bytes(sent.receipt))
        if source:
            write.set_source(*source)
        scheduler = Scheduler(df.sparkSession)
        return scheduler.drive(lambda: WriteResult(**write.commit(scheduler)))


def upsert(df: DataFrame, path: Path, **definition: Unpack[Definition]) -> WriteResult:
    """As `Table.upsert`, in one commit. Rows apply in the DataFrame's order, and it is computed once."""
    return _write(df, _open(df, path, definition), "upsert")


def insert(df: DataFrame, path: Path, **definition: Unpack[Definition]) -> WriteResult:
    """Adds rows without looking at what is stored, so it may repeat a key."""
    return _write(df, _open(df, path, definition), "insert")


def delete(df: DataFrame, path: Path) -> WriteResult:
    """Takes the key's columns. Give the partition columns too, or one task must search every partition."""
    return _write(df, Table(path), "delete")


def overwrite(df: DataFrame, path: Path, *, whole_table: bool = False, **definition: Unpack[Definition]) -> WriteResult:
    """Replaces the partitions that the rows fall in, or all of them."""
    return _write(df, _open(df, path, definition), "overwrite-table" if whole_table else "overwrite")


def sink(
    path: Path,
    job: str,
    op: Literal["upsert", "insert", "delete", "overwrite"] = "upsert",
    **definition: Unpack[Definition],
) -> Callable[[DataFrame, int], None]:
    """For `foreachBatch`. Each commit records its batch under `job`, so a batch that comes again is left out.

    Two sinks of one query, with the same table and `op`, need a `job` each.
    """

    def write_batch(df: DataFrame, batch: int) -> None:
        table = _open(df, path, definition)
        # A new checkpoint folder numbers its batches from 0 again, and has another id.
        query = f"{df.sparkSession.sparkContext.getLocalProperty('sql.streaming.queryId') or ''}-{op}"
        start = _native.offsets(table._open(), job).get(query, batch)
        if start <= batch:
            _write(df, table, op, (job, query, start, batch + 1))
        else:
            # A stateful query saves its state only as its batch is computed.
            df.write.format("noop").mode("append").save()

    return write_batch


def maintain(spark: SparkSession, path: Path, *, full: bool = False) -> list[ServiceResult]:
    """As `Table.maintain`, with the executors compacting and clustering."""
    table, scheduler = Table(path)._open(), Scheduler(spark)
    return scheduler.drive(lambda: [ServiceResult(**it) for it in _native.maintain_on(table, bool(full), scheduler)])
