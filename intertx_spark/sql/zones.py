"""Users' SQL in a time zone of their choice, while the session keeps its own. Our own SQL needs no zone."""

import re
from collections.abc import Callable, Iterable
from threading import Lock
from typing import Any
from uuid import uuid4

from pyspark.sql import DataFrame, SparkSession

from intertx_spark.errors import IntertxError
from intertx_spark.sessions import current_run, is_connect
from intertx_spark.sql.settings import with_setting

_ZONE = "spark.sql.session.timeZone"
_MAKES_INSTANTS = r"timestamp|unix|current_|now|curdate|date_format|date_trunc|window|convert_timezone|_json|_csv"
_one_zone_at_a_time = Lock()
Query = Callable[[DataFrame], DataFrame]


def _moved(frame: DataFrame, session: SparkSession) -> DataFrame:
    jvm: Any = session._jvm
    package = jvm.org.apache.spark.sql if session.version.startswith("3.") else jvm.org.apache.spark.sql.classic
    return DataFrame(package.Dataset.ofRows(session._jsparkSession, frame._jdf.queryExecution().analyzed()), session)


def _in_copy_of_session(frame: DataFrame, zone: str, query: Query) -> DataFrame:
    """No other thread sees the copy. The plan then moves back, as a job there would start new Python workers."""
    spark = frame.sparkSession
    copy = SparkSession(spark.sparkContext, spark._jsparkSession.cloneSession())
    copy.conf.set(_ZONE, zone)
    return _moved(query(_moved(frame, copy)), spark)


def _analysed_now(frame: DataFrame) -> DataFrame:
    """A Connect server analyses a plan anew for every job, but a view only once."""
    spark, name = frame.sparkSession, f"intertx_{uuid4().hex}"
    frame.createTempView(name)
    current_run().undo_later(lambda: spark.catalog.dropTempView(name))
    return spark.table(name)


def _may_need_zone(frame: DataFrame, sql: Iterable[str]) -> bool:
    zoned = [re.escape(name) for name, kind in frame.dtypes if re.search(r"timestamp\b", kind)]
    pattern = "|".join([_MAKES_INSTANTS, r"\(\s*\*\s*\)", *(rf"(?<!\w){name}(?!\w)" for name in zoned)])
    return any(re.search(pattern, text, re.IGNORECASE) for text in sql)


def _through_views(frame: DataFrame, zone: str, query: Query, sql: Iterable[str]) -> DataFrame:
    spark = frame.sparkSession
    with _one_zone_at_a_time:
        given = _analysed_now(frame)
        with with_setting(spark, _ZONE, zone) as accepted:
            if accepted:
                return _analysed_now(query(given))
    if _may_need_zone(frame, sql):
        own = spark.sql("select current_timezone()").collect()[0][0]
        raise IntertxError(
            f"timezone is {zone}, but the server keeps where and derive in {own}. Give timezone={own}, "
            "or filter and derive in a DataFrame, and give that."
        )
    return query(frame)


def in_zone(frame: DataFrame, zone: str, query: Query, sql: Iterable[str]) -> DataFrame:
    """`query(frame)`, with the dates and times of its `sql` taken in `zone`. The query must start no job.

    Spark fixes an expression's zone when it analyses it, so only that has to happen in the other zone.
    """
    spark = frame.sparkSession
    own = spark.sql("select current_timezone()").collect()[0][0] if is_connect(spark) else spark.conf.get(_ZONE)
    if own in ({"UTC", "Etc/UTC"} if zone == "UTC" else {zone}):
        return query(frame)
    return _through_views(frame, zone, query, sql) if is_connect(spark) else _in_copy_of_session(frame, zone, query)
