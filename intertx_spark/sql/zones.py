"""Queries in a time zone of our choice, while the caller's session keeps its own."""

from collections.abc import Callable
from typing import Any

from pyspark.sql import DataFrame, SparkSession

_ZONE = "spark.sql.session.timeZone"


def _moved(frame: DataFrame, session: SparkSession) -> DataFrame:
    jvm: Any = session._jvm
    package = jvm.org.apache.spark.sql if session.version.startswith("3.") else jvm.org.apache.spark.sql.classic
    return DataFrame(package.Dataset.ofRows(session._jsparkSession, frame._jdf.queryExecution().analyzed()), session)


def in_zone(frame: DataFrame, zone: str, query: Callable[[DataFrame], DataFrame]) -> DataFrame:
    """`query(frame)`, with its dates and times taken in `zone`. The query must start no job.

    Spark fixes an expression's zone when it analyses it. That happens in a copy of the session, which no other thread
    sees. The plan then moves back, as a job in a new session would start new Python workers.
    """
    spark = frame.sparkSession
    if spark.conf.get(_ZONE) in ({"UTC", "Etc/UTC"} if zone == "UTC" else {zone}):
        return query(frame)
    copy = SparkSession(spark.sparkContext, spark._jsparkSession.cloneSession())
    copy.conf.set(_ZONE, zone)
    return _moved(query(_moved(frame, copy)), spark)
