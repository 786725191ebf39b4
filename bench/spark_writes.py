"""The same DataFrames written through tarn and through Hudi's bundle, on one Spark. See docs/performance.md."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

import machine
import tarn
import tarn.spark
from hudi_spark import session
from peers.hudi import INDEX_OPTIONS, WRITE_OPTIONS
from systems import BINARY
from workload import AUDIT, BASE, TEN_PERCENT, Workload, as_text, cache_folder

ROWS = int(os.environ.get("ROWS") or 10_000_000)
WARM_ROWS = ROWS // 10
NO_METADATA = {"hoodie.metadata.enable": "false"}
HUDI_SETUPS = {
    "hudi-bucket": INDEX_OPTIONS["bucket"],
    "hudi-simple": NO_METADATA,
    "hudi-record": INDEX_OPTIONS["record"],
}

type Write = Callable[[DataFrame, str, bool], object]


def by_tarn(df: DataFrame, path: str, is_load: bool) -> object:
    write = tarn.spark.insert if is_load else tarn.spark.upsert
    return write(df, path, key="call_id", order_by="ver", partition_by="day")


def by_hudi(setup: dict[str, str]) -> Write:
    def write(df: DataFrame, path: str, is_load: bool) -> None:
        operation = {"hoodie.datasource.write.operation": "bulk_insert" if is_load else "upsert"}
        options = WRITE_OPTIONS | setup | operation | {"hoodie.table.name": "calls"}
        df.write.format("hudi").options(**options).mode("append").save(path)

    return write


def driver_heap_mb(spark: SparkSession) -> int:
    """What the driver's JVM keeps."""
    assert spark._jvm
    runtime = spark._jvm.java.lang.Runtime.getRuntime()
    runtime.gc()
    return int(runtime.totalMemory() - runtime.freeMemory()) >> 20


def measure(spark: SparkSession, name: str, write: Write, work: Workload) -> None:
    with tempfile.TemporaryDirectory(dir=BINARY.parents[2]) as folder:
        seconds = []
        for batch in (BASE, TEN_PERCENT):
            began = time.perf_counter()
            write(spark.read.parquet(str(work.file(batch))), f"{folder}/calls", batch == BASE)
            seconds.append(time.perf_counter() - began)
        memory = f"Python's peak {machine.peak_mb(os.getpid())} MB, the JVM's heap {driver_heap_mb(spark)} MB"
        print(f"{name}, {work.rows:,} rows: load {seconds[0]:.1f} s, upsert {seconds[1]:.1f} s; {memory}", flush=True)
        tarn.spark.read(spark, f"{folder}/calls").createOrReplaceTempView("calls")
        if as_text(spark.sql(AUDIT.sql("calls")).collect()) != work.expected(AUDIT, [BASE, TEN_PERCENT]):
            sys.exit(f"error: {name}'s table is wrong")


def main() -> None:
    print(machine.describe())
    works = [Workload(cache_folder(), rows) for rows in (WARM_ROWS, ROWS)]
    for work in works:
        work.generate()
        work.expected(AUDIT, [BASE, TEN_PERCENT])
    # The peak so far is that of making the input.
    Path("/proc/self/clear_refs").write_text("5")
    spark = session(memory="6g", quick=False, executors=2)
    writers = {"tarn": by_tarn} | {name: by_hudi(setup) for name, setup in HUDI_SETUPS.items()}
    for name in (os.environ.get("PEERS") or " ".join(writers)).split():
        for work in works:
            measure(spark, name, writers[name], work)
    spark.stop()


if __name__ == "__main__":
    main()
