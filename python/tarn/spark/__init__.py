"""tarn on Spark: Spark schedules, and tarn's own code reads and writes on the executors. See docs/spark.md."""

from tarn.spark._reading import read, read_changes
from tarn.spark._writing import delete, insert, maintain, overwrite, sink, upsert

__all__ = ["delete", "insert", "maintain", "overwrite", "read", "read_changes", "sink", "upsert"]
