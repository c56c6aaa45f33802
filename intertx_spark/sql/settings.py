"""Settings that the caller's session has for a while. Afterwards it has its own again, even if threads overlapped."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import RLock

from pyspark.sql import SparkSession

_lock = RLock()
_overridden: dict[tuple[str, str], list[str | None]] = {}  # by session and name: the caller's value, then ours


def _put(spark: SparkSession, name: str, value: str | None) -> None:
    spark.conf.unset(name) if value is None else spark.conf.set(name, value)


def _key(spark: SparkSession, name: str) -> tuple[str, str]:
    return spark._jsparkSession.sessionUUID(), name


def _values(spark: SparkSession, name: str) -> list[str | None]:
    return _overridden.get(_key(spark, name)) or [spark.conf.get(name, None)]


@contextmanager
def with_setting(spark: SparkSession, name: str, value: str) -> Iterator[None]:
    key = _key(spark, name)
    with _lock:
        values = _values(spark, name)
        _put(spark, name, value)
        values.append(value)
        _overridden[key] = values
    try:
        yield
    finally:
        with _lock:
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
