"""The Spark that every contender gets."""

import os
import sys
from functools import cache

from pyspark.sql import SparkSession

CORES = 2
HEAP = "4g"


@cache
def session() -> SparkSession:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    spark = (
        SparkSession.builder.master(f"local[{CORES}]")
        .config("spark.driver.memory", HEAP)
        .config("spark.driver.extraJavaOptions", "-Xss256m")  # MLlib recurses once for each item of a basket
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", CORES)
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def release_heap() -> None:
    """Give back the heap that an earlier workload grew, so that it is not counted as the next one's memory."""
    jvm = session().sparkContext._jvm
    assert jvm is not None
    jvm.System.gc()
