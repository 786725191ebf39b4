"""The Spark application of `--engine spark`. src/api/spark_submit.cpp starts it, and reads the files that it leaves."""

import fcntl
import sys
import threading
import time
from pathlib import Path

from pyspark import SparkContext
from pyspark.sql import SparkSession

from tarn import _native
from tarn._engine import shared_engine
from tarn.spark._scheduler import Scheduler
from tarn.spark._step import run_step


def _publish(file: Path, content: bytes) -> None:
    unfinished = file.with_suffix(".new")
    unfinished.write_bytes(content)
    unfinished.replace(file)


def _follow(folder: Path, context: SparkContext, scheduler: Scheduler) -> None:
    """The starter holds a lock for as long as it wants the work."""
    with (folder / "wanted").open() as wanted:
        while True:
            try:
                fcntl.flock(wanted, fcntl.LOCK_SH | fcntl.LOCK_NB)
                scheduler.is_stopped = True
                context.cancelAllJobs()
            except BlockingIOError:
                tracker = context.statusTracker()
                for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())):
                    _publish(folder / "status", b"%d" % (1000 * stage.numCompletedTasks // stage.numTasks))
            time.sleep(0.2)


def main() -> None:
    folder = Path(sys.argv[1])
    if not folder.is_dir():
        sys.exit("tarn: the driver must run on the machine that submits it: use --deploy-mode client")
    request = (folder / "request").read_bytes()
    spark = SparkSession.builder.getOrCreate()
    scheduler = Scheduler(spark)
    threading.Thread(target=_follow, args=(folder, spark.sparkContext, scheduler), daemon=True).start()
    (folder / "begun").touch()
    if request.startswith(b"step "):
        _publish(folder / "result", run_step(spark, request.removeprefix(b"step ")))
    else:
        lake = shared_engine().lake()
        scheduler.drive(lambda: _publish(folder / "result", _native.run_submitted(lake, request, scheduler)))
    spark.stop()
