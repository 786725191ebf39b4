"""A pipeline's step on Spark. src/jobs/pipeline/on_spark.cpp writes the request."""

import json

from pyspark.sql import SparkSession

from tarn import CommitUnknownError, Table
from tarn.spark._reading import read
from tarn.spark._writing import overwrite, upsert


def run_step(spark: SparkSession, request: bytes) -> bytes:
    step = json.loads(request)
    try:
        spark.conf.set("spark.sql.session.timeZone", step["zone"])
        for view, path in step["sources"].items():
            read(spark, path).createOrReplaceTempView(view)
        rows = spark.sql(step["query"])
        columns = Table(step["path"]).schema.names
        if len(rows.columns) != len(columns):
            raise ValueError(f"the query gives {len(rows.columns)} columns, and the table has {len(columns)}")
        rows = rows.toDF(*columns)
        written = overwrite(rows, step["path"], whole_table=True) if step["overwrites"] else upsert(rows, step["path"])
    except Exception as error:
        return json.dumps(
            {"error": str(error)[:4000], "may_have_committed": isinstance(error, CommitUnknownError)}
        ).encode()
    return json.dumps({"inserted": written.inserted, "updated": written.updated}).encode()
