"""A table that tarn's SQL defines and writes, and that Spark must read to the same rows."""

import contextlib
import uuid

from support.command import hudi_query, literal
from support.rows import META_COLUMNS, assert_same_rows, row_tuples
from support.table_files import completed_instants

PARTIAL_BLOCKS = {"tarn.partial.blocks": "true"}
PARTIAL_UPDATES = {"payloadClass": "org.apache.hudi.common.model.PartialUpdateAvroPayload"}
GLOBAL_KEYS = {"hoodie.index.type": "GLOBAL_SIMPLE"}
ORC = {"hoodie.table.base.file.format": "ORC"}
ORC_READING = {"spark.sql.orc.enableVectorizedReader": "false"}
PARQUET_LOGS = {"hoodie.logfile.data.block.format": "parquet"}


@contextlib.contextmanager
def spark_settings(spark, settings):
    for name, value in settings.items():
        spark.session.conf.set(name, value)
    try:
        yield
    finally:
        for name in settings:
            spark.session.conf.unset(name)


class SqlTable:
    """The table `t`, keyed by `id`, ordered by `ver`, and partitioned by `part` if it has that column."""

    def __init__(self, tarn, spark, table_type, columns="id INT, ver BIGINT, val STRING, part STRING", options=None):
        self.tarn, self.spark = tarn, spark
        # pytest reuses folders, and Spark's catalog remembers the table that was at a path.
        tarn.lake = tarn.folder / f"lake-{uuid.uuid4()}"
        self.path = tarn.table_path("t")
        options = {"type": table_type, "primaryKey": "id", "orderingFields": "ver"} | (options or {})
        properties = ", ".join(f"{literal(name)} = {literal(value)}" for name, value in options.items() if value)
        partitions = "PARTITIONED BY (part)" if "part STRING" in columns else ""
        self.run(f"CREATE TABLE t ({columns}) USING hudi {partitions} TBLPROPERTIES ({properties})")

    def run(self, *statements):
        """Returns the instant of the table's last commit, if it has one."""
        __tracebackhide__ = True
        self.tarn("sql", "-c", ";\n".join(statements))
        return max(completed_instants(self.path), default=[None])[0]

    def check(self, step, expected=None, columns=None):
        """Spark and both of tarn's readers agree, meta columns included. `expected` has tuples of `columns`."""
        __tracebackhide__ = True
        query = f"SELECT {', '.join(META_COLUMNS)}, * FROM {hudi_query(self.path)}"
        rows = self.tarn.query(query)
        if expected is not None:
            found = row_tuples(rows, columns or rows.column_names[len(META_COLUMNS) :])
            assert sorted(found, key=repr) == sorted(expected, key=repr), f"tarn after {step}"
        assert_same_rows(self.tarn.query(query, direct=False), rows, f"tarn's Arrow reader after {step}")
        in_spark = self.spark.read(self.path, meta=True)
        assert_same_rows(in_spark, rows, f"Spark after {step}")
        assert in_spark.column_names == rows.column_names, f"the order of columns after {step}"
