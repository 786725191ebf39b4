"""A local Spark session with stock Hudi, reachable on loopback only. `make setup` installs what it needs."""

import atexit
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

BUILD = Path(__file__).resolve().parent.parent / "build"

HUDI_SETTINGS = {
    "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
}

# Hudi's timeline server has no bind address, so it is turned off by each route that a writer takes its options from.
TIMELINE_SERVER = "hoodie.embed.timeline.server"
LOOPBACK_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    f"spark.{TIMELINE_SERVER}": "false",
    f"spark.hadoop.{TIMELINE_SERVER}": "false",
}


def hudi_bundle(is_old: bool = False) -> Path:
    folder = BUILD / ("old-jars" if is_old else "jars")
    for jar in folder.glob("hudi-spark*-bundle*.jar"):
        return jar.resolve()
    raise FileNotFoundError(f"Hudi's bundle is not in {folder}: run `make setup`")


def _cluster(scratch: Path, executors: int, cores: int, memory: str) -> dict[str, str]:
    # Its workers write into Spark's home, which must not be the installed one.
    home = scratch / "home"
    home.mkdir()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
    (home / "RELEASE").touch()
    os.environ["SPARK_HOME"] = str(home)
    return {
        "spark.master": f"local-cluster[{executors},{cores},{int(memory.removesuffix('g')) * 1024}]",
        "spark.executor.memory": memory,
        "spark.default.parallelism": str(executors * cores),
        "spark.sql.shuffle.partitions": str(executors * cores),
        "spark.scheduler.minRegisteredResourcesRatio": "1",
    }


def session(
    cores: int = 1,
    memory: str = "2g",
    quick: bool = True,
    settings: Mapping[str, str] | None = None,
    jars: Sequence[Path] = (),
    is_old: bool = False,
    executors: int = 0,
) -> SparkSession:
    """Starts the process's one JVM, in UTC. `quick` suits many small jobs; turn it off to measure speed.

    `settings` override the Spark settings chosen here, and `jars` join Hudi's on the class path.
    `is_old` takes Hudi 0.15. With `executors`, so many other processes run the tasks, each with `cores` and `memory`.
    """
    class_path = os.pathsep.join(map(str, (hudi_bundle(is_old), *jars)))
    scratch = Path(tempfile.mkdtemp(prefix="tarn-spark-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    (scratch / "hudi-defaults.conf").write_text(f"{TIMELINE_SERVER}=false\n")
    os.environ.pop("SPARK_HOME", None)  # Another Spark on the machine must not replace pyspark's own.
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        HUDI_CONF_DIR=str(scratch),
        JAVA_HOME=str((BUILD / "jdk").resolve()),
        LC_ALL="C.UTF-8",  # The JVM takes the encoding of file names from the locale.
        PYSPARK_PYTHON=sys.executable,
        SPARK_LOCAL_IP="127.0.0.1",
        TZ="UTC",
    )
    java_options = ["-Duser.timezone=UTC", f"-Dderby.system.home={scratch}", f"-Djava.io.tmpdir={scratch}"]
    if quick:
        java_options += ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:ReservedCodeCacheSize=256m"]
    cluster = _cluster(scratch, executors, cores, memory) if executors else {}
    chosen = {
        **HUDI_SETTINGS,
        **LOOPBACK_SETTINGS,
        "spark.master": f"local[{cores}]",
        "spark.driver.memory": memory,
        "spark.driver.extraClassPath": class_path,
        "spark.driver.extraJavaOptions": " ".join(java_options),
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(cores),
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.executor.extraClassPath": class_path,
        "spark.executor.extraJavaOptions": " ".join(java_options),
        **cluster,
        **(settings or {}),
    }
    spark = SparkSession.builder.config(map=dict(chosen)).getOrCreate()
    spark.conf.set(TIMELINE_SERVER, "false")
    return spark
