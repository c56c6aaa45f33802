"""Chooses the backend for a session."""

from pyspark.sql import SparkSession

from intertx_spark.cluster.resources import SparkResources
from intertx_spark.sessions import is_connect


def resources_of(spark: SparkSession) -> SparkResources:
    # A Connect client may be installed without the classic modules, and classic PySpark without gRPC.
    if is_connect(spark):
        from intertx_spark.cluster.connect import Connect

        return Connect(spark)
    from intertx_spark.cluster.classic import Classic

    return Classic(spark)
