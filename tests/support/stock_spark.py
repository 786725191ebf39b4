"""Reads and writes Hudi tables with stock Spark. Rows go in and out as Arrow tables, by way of Parquet files."""

import itertools
import os
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from support.rows import without_meta_columns

# These only let results leave Spark unchanged. Hudi keeps its defaults.
SETTINGS = {
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
}


class StockSpark:
    def __init__(self, session):
        self.session = session
        self._scratch = Path(tempfile.mkdtemp(dir=session.conf.get("spark.local.dir")))
        self._numbers = itertools.count()
        self._names = {}

    def read(self, path, options=None, meta=False):
        frame = self.session.read.format("hudi").options(**options or {}).load(str(path))
        folder = self._scratch / f"result-{next(self._numbers)}"
        frame.coalesce(1).write.parquet(str(folder))
        (file,) = folder.glob("*.parquet")
        rows = pq.ParquetFile(file).read()
        return rows if meta else without_meta_columns(rows)

    def write(self, path, data, options=None):
        """With no options, this is Hudi's default write: an upsert."""
        self._frame(data).write.format("hudi").options(**options or {}).mode("append").save(str(path))

    def sql(self, path, statement, source=None):
        """Runs a statement in which `{table}` is the table at `path`, and `source` is a view of the given rows."""
        if source is not None:
            self._frame(source).createOrReplaceTempView("source")
        # pytest gives a passed test's folder to a later one.
        key = (os.environ.get("PYTEST_CURRENT_TEST"), path)
        if key not in self._names:
            self._names[key] = f"table_{next(self._numbers)}"
            self.session.sql(f"CREATE TABLE {self._names[key]} USING hudi LOCATION '{path}'")
        self.session.sql(f"REFRESH TABLE {self._names[key]}")
        return self.session.sql(statement.format(table=self._names[key])).collect()

    def compact(self, path):
        due_now = "hoodie.compact.inline.max.delta.commits=1"
        self.sql(path, f"CALL run_compaction(op => 'run', table => '{{table}}', options => '{due_now}')")

    def clean(self, path):
        """Removes every file that the latest snapshot does not need."""
        policy = "clean_policy => 'KEEP_LATEST_FILE_VERSIONS', file_versions_retained => 1"
        self.sql(path, f"CALL run_clean(table => '{{table}}', {policy})")

    def _frame(self, data):
        file = self._scratch / f"input-{next(self._numbers)}.parquet"
        pq.write_table(data, file)
        return self.session.read.option("datetimeRebaseMode", "CORRECTED").parquet(str(file))


def table_options(table_type, key="id", order_by="ver", partition_by=None):
    """What Spark needs in order to create a table."""
    options = {
        "hoodie.table.name": "by_spark",
        "hoodie.datasource.write.table.type": {"mor": "MERGE_ON_READ", "cow": "COPY_ON_WRITE"}[table_type],
        "hoodie.datasource.write.recordkey.field": key,
        "hoodie.table.ordering.fields": order_by,
        "hoodie.datasource.write.partitionpath.field": partition_by,
    }
    return {name: value for name, value in options.items() if value}
