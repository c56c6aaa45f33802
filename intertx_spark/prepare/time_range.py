"""Keeping a range of time, with filters plain enough to reach the file scan."""

import math
from dataclasses import replace
from fractions import Fraction
from urllib.parse import unquote

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from intertx_spark.clock import DAY, Clock
from intertx_spark.errors import IntertxError
from intertx_spark.prepare.positions import extreme_time
from intertx_spark.readers.dated_folders import DATED, FIRST_DAY, LAST_DAY, first_day_of, folder_date
from intertx_spark.readers.roles import folded
from intertx_spark.sql.expressions import quoted

_MICROSECOND = Fraction(1, 1_000_000)


def _bound(instant: Fraction, kind: T.DataType, clock: Clock) -> str:
    """The first value of the column's own type that is not before the instant."""
    if isinstance(kind, T.DateType):
        return f"date_from_unix_date({math.ceil(instant / DAY)})"
    if isinstance(kind, T.TimestampType):
        return f"timestamp_micros({math.ceil(instant / _MICROSECOND)}L)"
    if isinstance(kind, T.TimestampNTZType):
        return f"TIMESTAMP_NTZ '{clock.wall(instant)}'"
    if isinstance(kind, T.IntegralType):
        return f"{math.ceil(instant)}L"
    suffix = "BD" if isinstance(kind, T.DecimalType) else "F" if isinstance(kind, T.FloatType) else "D"
    return f"{float(instant)!r}{suffix}"


def between(frame: DataFrame, column: str, clock: Clock, start: Fraction | None, end: Fraction | None) -> str:
    """A condition for `start <= time < end`. Rows with no time pass, so that they are reported and not dropped."""
    kind, time = frame.schema[column].dataType, quoted(column)
    tests = [f"{time} {sign} {_bound(at, kind, clock)}" for sign, at in ((">=", start), ("<", end)) if at is not None]
    infinite = f" or {time} >= {kind.simpleString()}('inf')" if isinstance(kind, T.FloatType | T.DoubleType) else ""
    return f"({' and '.join(tests)}) or {time} is null{infinite}"


def _partition_clocks(clock: Clock) -> tuple[Clock, Clock]:
    """A lake's dates may be UTC's or the zone's, so both are kept."""
    return clock, replace(clock, zone="UTC")


def _digits(day: np.datetime64) -> str:
    return str(min(max(day, first_day_of(FIRST_DAY)), first_day_of(LAST_DAY))).replace("-", "")


def partition_days(clock: Clock, start: Fraction | None, end: Fraction | None) -> tuple[str, str]:
    """The first and the last day, as yyyyMMdd, whose partitions may hold rows from `start` to before `end`."""
    clocks = _partition_clocks(clock)
    first = FIRST_DAY if start is None else _digits(min(either.day(start) for either in clocks))
    return first, LAST_DAY if end is None else _digits(max(either.day(end - _MICROSECOND) for either in clocks))


def partitions_between(
    frame: DataFrame, column: str, clock: Clock, start: Fraction | None, end: Fraction | None
) -> str:
    if clock.numeric:
        raise IntertxError(
            f"partition_column {column!r} needs a time column of dates or timestamps. Use where instead."
        )
    name, kind = quoted(column), frame.schema[column].dataType
    first, last = partition_days(clock, start, end)
    if isinstance(kind, T.DateType):
        return f"{name} between DATE '{first_day_of(first)}' and DATE '{first_day_of(last)}' or {name} is null"
    if isinstance(kind, T.TimestampType | T.TimestampNTZType):
        own = replace(clock, zoned=isinstance(kind, T.TimestampType))
        clocks = _partition_clocks(own)
        since = None if start is None else min(either.day_start(first_day_of(first)) for either in clocks)
        to = None if last == LAST_DAY else max(either.day_start(first_day_of(last) + 1) for either in clocks)
        return "true" if since is None and to is None else between(frame, column, own, since, to)
    digits = f"left(replace(string({name}), '-', ''), 8)"
    low, high = (f"left('{day}', length({digits}))" for day in (first, last))
    return f"{digits} between {low} and {high} or not string({name}) rlike '^{DATED}$' or {name} is null"


def _last_partition(frame: DataFrame, column: str) -> np.datetime64 | None:
    """The last day that the folders of the frame's files are named for."""
    names = {name for path in frame.inputFiles() for name in unquote(path).split("/")[:-1]}
    dates = sorted(filter(None, (folder_date(name, folded(column)) for name in names)))
    return first_day_of(dates[-1]) if dates else None


def latest_time(frame: DataFrame, time: str, clock: Clock, partition: str | None) -> Fraction | None:
    """The last time in the data, looked for in the last partition if there is one."""
    if partition and (day := _last_partition(frame, partition)) is not None:
        start = min(either.day_start(day) for either in _partition_clocks(clock))
        latest = extreme_time(frame.where(partitions_between(frame, partition, clock, start, None)), time, clock, "max")
        if latest is not None and latest >= start:
            return latest
    return extreme_time(frame, time, clock, "max")
