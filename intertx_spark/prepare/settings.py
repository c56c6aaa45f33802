"""Settings that the caller's session has for a while. Afterwards it has its own again, even if threads overlapped."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from pyspark.sql import SparkSession

_lock = RLock()
_overridden: dict[tuple[str, str], list[str | None]] = {}  # by session and name: the caller's value, then ours


def _put(spark: SparkSession, name: str, value: str | None) -> None:
    spark.conf.unset(name) if value is None else spark.conf.set(name, value)


@contextmanager
def with_setting(spark: SparkSession, name: str, value: str) -> Iterator[None]:
    key = spark._jsparkSession.sessionUUID(), name
    with _lock:
        values = _overridden.setdefault(key, [spark.conf.get(name, None)])
        _put(spark, name, value)
        values.append(value)
    try:
        yield
    finally:
        with _lock:
            del values[len(values) - 1 - values[::-1].index(value)]
            latest = values[-1] if len(values) > 1 else _overridden.pop(key)[0]
            _put(spark, name, latest)


@contextmanager
def in_zone(spark: SparkSession, zone: str) -> Iterator[None]:
    """Spark fixes an expression's zone when it analyses it, so plans made here keep theirs. Threads take turns."""
    with _lock, with_setting(spark, "spark.sql.session.timeZone", zone):
        yield
