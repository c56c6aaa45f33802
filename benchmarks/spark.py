"""The Spark that every contender gets."""

import atexit
import os
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from intertx_spark.sessions import is_connect
from scripts.connect_server import server
from scripts.standalone import spark_environment

CORES = 2
HEAP = "4g"
LOCAL, EXECUTORS, CONNECT = f"local[{CORES}]", f"local-cluster[{CORES},1,2048]", "connect"
SETTINGS: dict[str, Any] = {
    "spark.master": LOCAL,
    "spark.driver.memory": HEAP,
    "spark.driver.extraJavaOptions": "-Xss256m",  # MLlib recurses once for each item of a basket
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": CORES,
}
_ON_EXECUTORS: dict[str, Any] = {
    "spark.executor.memory": "2g",
    "spark.cores.max": CORES,
    "spark.scheduler.minRegisteredResourcesRatio": 1,
}


@cache
def connect_url() -> str:
    """A Spark Connect server with the same settings, which lasts as long as this process."""
    atexit.register((running := ExitStack()).close)
    return running.enter_context(server(Path(running.enter_context(tempfile.TemporaryDirectory())), SETTINGS))


def session(master: str = LOCAL) -> SparkSession:
    """A process has one session, so only the first call's `master` counts."""
    if active := SparkSession.getActiveSession():
        return active
    os.environ.update(spark_environment(), PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    if master == CONNECT:
        return SparkSession.builder.remote(connect_url()).getOrCreate()
    settings = SETTINGS | {"spark.master": master} | (_ON_EXECUTORS if master == EXECUTORS else {})
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def release_heap() -> None:
    """Give back the heap that an earlier workload grew, so that it is not counted as the next one's memory."""
    if not is_connect(session()) and (jvm := session().sparkContext._jvm):
        jvm.System.gc()
