"""Settings that the caller's session has for a while. Afterwards it has its own again, even if threads overlapped."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import RLock
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from intertx_spark.sessions import is_connect, setting

_lock = RLock()
_overridden: dict[tuple[str, str], list[str | None]] = {}  # by session and name: the caller's value, then ours


def _put(spark: SparkSession, name: str, value: str | None) -> None:
    spark.conf.unset(name) if value is None else spark.conf.set(name, value)


def _accepted(spark: SparkSession, name: str, value: str) -> bool:
    """Serverless Spark refuses most settings."""
    try:
        _put(spark, name, value)
    except PySparkException:
        if not is_connect(spark):
            raise
        return False
    return True


def _key(spark: SparkSession, name: str) -> tuple[str, str]:
    session: Any = spark
    return session.session_id if is_connect(spark) else session._jsparkSession.sessionUUID(), name


def _values(spark: SparkSession, name: str) -> list[str | None]:
    return _overridden.get(_key(spark, name)) or [setting(spark, name)]


@contextmanager
def with_setting(spark: SparkSession, name: str, value: str) -> Iterator[bool]:
    """Gives whether the server took it."""
    key = _key(spark, name)
    with _lock:
        values = _values(spark, name)
        if accepted := _accepted(spark, name, value):
            values.append(value)
            _overridden[key] = values
    try:
        yield accepted
    finally:
        with _lock:
            if accepted:
                del values[len(values) - 1 - values[::-1].index(value)]
                latest = values[-1] if len(values) > 1 else _overridden.pop(key)[0]
                _put(spark, name, latest)


@contextmanager
def by_default(spark: SparkSession, settings: dict[str, str]) -> Iterator[None]:
    """Those of the settings that the caller has not set."""
    with ExitStack() as stack:
        with _lock:
            for name, value in settings.items():
                if _values(spark, name)[0] is None:
                    stack.enter_context(with_setting(spark, name, value))
        yield
