"""SQL for dates and times that means the same in every session's time zone."""

from pyspark.sql import types as T

from intertx_spark.clock import DAY
from intertx_spark.sql.expressions import floor_div, literal

_YEAR_1 = -62_135_596_800  # in seconds since 1970


def wall_clock(microseconds: str) -> str:
    """A count since 1970 as a time without a zone."""
    return f"(TIMESTAMP_NTZ '1970-01-01 00:00:00' + INTERVAL '0.000001' SECOND * ({microseconds}))"


def seconds(value: str, kind: T.DataType) -> str:
    """Whole seconds since 1970. A date, or a time without a zone, counts as UTC."""
    if isinstance(kind, T.DateType):
        return f"(unix_date({value}) * {DAY}L)"
    if isinstance(kind, T.TimestampNTZType):
        # The cast cuts towards zero, which is downwards only if the interval is positive.
        return f"(bigint({value} - TIMESTAMP_NTZ '0001-01-01 00:00:00') + {_YEAR_1}L)"
    return f"unix_seconds({value})"


def microseconds(value: str, kind: T.DataType) -> str:
    if isinstance(kind, T.TimestampType):
        return f"unix_micros({value})"
    fraction = "0" if isinstance(kind, T.DateType) else f"bigint(extract(second from {value}) * 1000000) % 1000000"
    return f"({seconds(value, kind)} * 1000000 + {fraction})"


def _shifted(instant: str, zone: str) -> str:
    return instant if zone == "UTC" else f"from_utc_timestamp({instant}, {literal(zone)})"


def days(value: str, kind: T.DataType, zone: str) -> str:
    """The number since 1970 of the day in that zone."""
    if isinstance(kind, T.TimestampType):
        return f"int({floor_div(f'unix_seconds({_shifted(value, zone)})', DAY)})"
    return f"unix_date(date({value}))"


def local_text(instant: str, zone: str) -> str:
    """What a clock in that zone shows."""
    return f"string({wall_clock(f'unix_micros({_shifted(instant, zone)})')})"


def offset_text(instant: str, zone: str) -> str:
    """The zone's offset at that instant, such as -05:00."""
    settings = f"map('timeZone', {literal(zone)}, 'timestampFormat', 'xxx')"
    return f"get_json_object(to_json(named_struct('t', {instant}), {settings}), '$.t')"


def item_text(value: str, kind: T.DataType, zone: str) -> str:
    """A value as an item's text. pandas turns integers with gaps into floats, and writes NaN for the gaps."""
    if isinstance(kind, T.FloatType | T.DoubleType):
        whole = f"abs({value}) < 1e18 and {value} = rint({value})"
        return f"case when {whole} then string(bigint({value})) when not isnan({value}) then string({value}) end"
    return local_text(value, zone) if isinstance(kind, T.TimestampType) else f"string({value})"
