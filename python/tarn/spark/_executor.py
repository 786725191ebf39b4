"""What runs on the executors."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeAlias

from tarn import _native
from tarn._engine import shared_engine
from tarn._inputs import rows_of
from tarn.errors import Error, InvalidError, UnavailableError
from tarn.results import Result, Rows
from tarn.scan import ScanTask
from tarn.spark._types import mended

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark import Broadcast
    from pyspark.sql import SparkSession

Batches: TypeAlias = Iterable["pa.RecordBatch"]

SENT = "partition int, receipt binary, error binary"


def _as(schema: pa.Schema, rows: Rows) -> Iterator[pa.RecordBatch]:
    for batch in rows.to_batches():
        yield batch.cast(schema)


@dataclass(frozen=True)
class Executor:
    """Spark runs one Python process for each task slot, and this has that process's limits."""

    memory: str
    threads: int

    @classmethod
    def of(cls, spark: SparkSession) -> Self:
        settings = spark.sparkContext.getConf()
        return cls(str(spark.conf.get("spark.tarn.memory", "2GB")), int(settings.get("spark.task.cpus", "1")))

    def _lake(self) -> _native.Lake:
        return shared_engine(self.memory, self.threads).lake()

    def run_task(self, task: bytes) -> bytes:
        return _native.run_task(self._lake(), task)

    def send(self, ticket: bytes, batches: Batches) -> Iterator[pa.RecordBatch]:
        """Gives one row of SENT. An error that another try would repeat goes in it, and keeps its class."""
        import pyarrow as pa
        from pyspark import TaskContext

        context = TaskContext.get()
        partition = context.partitionId() if context else 0
        receipt = error = None
        rows_before = 0
        try:
            sender = _native.send_rows(self._lake(), ticket)
            for batch in batches:
                sender.write(rows_of(mended(batch)).stream())
                rows_before += batch.num_rows
            receipt = sender.finish()
        except UnavailableError:
            raise
        except Error as failure:
            if isinstance(failure, InvalidError) and failure.line:
                place = f"row {failure.line + rows_before} of the DataFrame's partition {partition},"
                failure = InvalidError(str(failure).replace(f"row {failure.line},", place, 1), key=failure.key)
            error = pickle.dumps(failure)
        schema = pa.schema({"partition": pa.int32(), "receipt": pa.binary(), "error": pa.binary()})
        yield pa.record_batch([[partition], [receipt], [error]], schema)

    def scan(self, tasks: Broadcast[list[ScanTask]], schema: pa.Schema, numbers: Batches) -> Iterator[pa.RecordBatch]:
        self._lake()
        for batch in numbers:
            for number in batch[0].to_pylist():
                yield from _as(schema, tasks.value[number])

    def read_changes(
        self, path: str, bounds: tuple[str, str], shares: int, schema: pa.Schema, numbers: Batches
    ) -> Iterator[pa.RecordBatch]:
        table = self._lake().table(path)
        for batch in numbers:
            for share in batch[0].to_pylist():
                yield from _as(schema, Result(_native.read_changes(table, *bounds, share, shares)))
