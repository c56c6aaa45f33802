"""A column's values as positions on an axis, in SQL. A value that has no position gives null."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from intertx_spark import limits
from intertx_spark.clock import DAY, Clock, Span
from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.sql.expressions import floor_div, quoted
from intertx_spark.sql.times import days, microseconds, seconds

CALENDAR = (T.DateType, T.TimestampType, T.TimestampNTZType)
_FOR_NUMBERS = "step and period both as numbers, or for epoch times and yyyyMMdd both as lengths of time, such as 1d"


def numeric_position(column: str, kind: T.DataType, size: Fraction) -> str:
    """floor(value / size), as decimals would give it."""
    value = quoted(column)
    if isinstance(kind, T.IntegralType) and size.denominator == 1:
        position = floor_div(f"bigint({value})", size.numerator)
    elif isinstance(kind, T.FloatType | T.DoubleType):
        # Floats sort as their shortest decimals do, so it is enough to compare with the float of the nearest edge.
        nearest = f"rint(double({value}) / {float(size)!r}D)"
        edge = f"cast({nearest} * {size.numerator}D / {size.denominator}D as {kind.simpleString()})"
        position = f"bigint({nearest}) - if({value} < {edge}, 1, 0)"
    else:
        position = floor_div(value, f"{Decimal(size.numerator) / size.denominator:f}BD")
    return f"if(abs(double({value})) < {float(limits.POSITION * size)!r}D, bigint({position}), null)"


def time_position(column: str, kind: T.DataType, clock: Clock) -> str:
    unit, size, time = clock.step.unit, int(clock.step.size), quoted(column)
    if unit == "number":
        return numeric_position(column, kind, clock.step.size)
    if clock.step.size.denominator > 1:
        elapsed = f"{floor_div(microseconds(time, kind), 1000)} - {clock.midnight * 1000}L"
        return f"bigint({floor_div(elapsed, int(clock.step.size * 1000))})"
    day = days(time, kind, clock.zone)
    date = f"date_from_unix_date({day})"
    whole = {
        "second": f"{seconds(time, kind)} - {clock.midnight}L",
        "day": day,
        "week": floor_div(f"{day} + 3", 7),
        "month": f"(year({date}) - 1970) * 12 + month({date}) - 1",
    }[unit]
    return f"bigint({floor_div(whole, size)})"


def extreme_time(frame: DataFrame, column: str, clock: Clock, end: str) -> Fraction | None:
    """The `min` or `max` of a time column. It is a Spark job."""
    kind = frame.schema[column].dataType
    extreme = (
        f"{end}(nanvl({quoted(column)}, null))" if isinstance(kind, T.FractionalType) else f"{end}({quoted(column)})"
    )
    found = frame.selectExpr(f"string({extreme if clock.numeric else microseconds(extreme, kind)})").collect()[0][0]
    return None if found is None or "Inf" in found else Fraction(found) / (1 if clock.numeric else 10**6)


def _step(options: Options, kind: T.DataType) -> Span:
    if options.step is not None:
        return Span.parse(options.step)
    if isinstance(kind, T.NumericType | T.NullType):
        return Span.parse(1)
    if isinstance(kind, T.DateType):
        return Span.parse("1d")
    if options.basket:
        return Span.parse("1s")
    raise IntertxError(f"time column {options.time!r} holds timestamps, so give step, such as 30s, 5min, 6h or 1d.")


def clock_for(frame: DataFrame, column: str, options: Options) -> Clock:
    kind = frame.schema[column].dataType
    if not isinstance(kind, (T.NumericType, T.NullType, *CALENDAR)):
        raise IntertxError(
            f"time column {column!r} is of type {kind.simpleString()}. It must hold numbers, dates or timestamps: "
            "make such a column with derive."
        )
    clock = Clock(_step(options, kind), options.timezone, isinstance(kind, T.TimestampType))
    dated = isinstance(kind, CALENDAR)
    for name in ("step", "period"):
        value = getattr(options, name)
        if value is not None and (Span.parse(value).unit != "number") != dated:
            way_out = "a length of time, such as 6h or 1d" if dated else _FOR_NUMBERS
            raise IntertxError(
                f"{name} is {value}, but time column {column!r} is of type {kind.simpleString()}. Give {way_out}."
            )
    if options.period and Span.parse(options.period).longest < clock.step.longest:
        raise IntertxError(f"period {options.period} is finer than the step. Use a longer period, or a shorter step.")
    return clock


def aligned(clock: Clock, frame: DataFrame, column: str, options: Options) -> Clock:
    """Sets the midnight from which steps shorter than a day are counted. If the day matters, a job finds the first."""
    spans = [clock.step, *([Span.parse(options.period)] if options.period else [])]
    short = [span.size for span in spans if span.unit == "second" and span.size.numerator > 1]
    if not short or ((not clock.zoned or clock.zone == "UTC") and all(DAY % size == 0 for size in short)):
        return clock
    first = extreme_time(frame, column, clock, "min")
    return clock if first is None else replace(clock, midnight=clock.standard_midnight(first))
