"""Keeping a range of time, with filters plain enough to reach the file scan."""

import math
import re
from dataclasses import replace
from fractions import Fraction
from urllib.parse import unquote

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from intertx_spark.clock import DAY, Clock
from intertx_spark.errors import IntertxError
from intertx_spark.prepare.positions import extreme_time
from intertx_spark.sql.expressions import literal, quoted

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


def partitions_between(
    frame: DataFrame, column: str, clock: Clock, start: Fraction | None, end: Fraction | None
) -> str:
    if clock.numeric:
        raise IntertxError(
            f"partition_column {column!r} needs a time column of dates or timestamps. Use where instead."
        )
    # A lake's dates may be UTC's or the zone's, so keep both.
    clocks, name = (clock, replace(clock, zone="UTC")), quoted(column)
    last = max(either.day(end - _MICROSECOND) for either in clocks) if end is not None else "9999-12-31"
    first = min(either.day(start) for either in clocks) if start is not None else "0001-01-01"
    if isinstance(frame.schema[column].dataType, T.DateType):
        return f"{name} between DATE '{first}' and DATE '{last}' or {name} is null"
    digits = f"left(replace(string({name}), '-', ''), 8)"
    low, high = (f"left('{str(day).replace('-', '')}', length({digits}))" for day in (first, last))
    dated = f"string({name}) rlike '^(19|20)[0-9]{{2}}(-?(0[1-9]|1[0-2])(-?[0-3][0-9]([ T-]?[0-9]{{2}}.*)?)?)?$'"
    return f"{digits} between {low} and {high} or not {dated} or {name} is null"


def latest_time(frame: DataFrame, time: str, clock: Clock, partition: str | None) -> Fraction | None:
    """The last time in the data, looked for in the last partition if there is one."""
    if partition:
        folders = (re.search(f"/{re.escape(partition)}=([0-9][^/]*)/", unquote(path)) for path in frame.inputFiles())
        if last := max((folder[1] for folder in folders if folder), default=None):
            in_last = frame.where(f"string({quoted(partition)}) = {literal(last)}")
            if (latest := extreme_time(in_last, time, clock, "max")) is not None:
                return latest
    return extreme_time(frame, time, clock, "max")
