"""The columns from which mining/measurements/ makes the items of `bins` and `changes`."""

from pyspark.sql import types as T

from intertx_spark.clock import Span
from intertx_spark.mining.measurements.readings import measures_of
from intertx_spark.options import Options
from intertx_spark.sql.expressions import quoted


def number(column: str, kind: T.DataType) -> str:
    """A column as doubles. A float is its shortest decimal text."""
    return f"double(string({quoted(column)}))" if isinstance(kind, T.FloatType) else f"double({quoted(column)})"


def _times_differ_in_a_step(kind: T.DataType, options: Options) -> bool:
    """If not, the first and last values are the least and greatest."""
    if options.basket or not isinstance(kind, T.DateType | T.IntegralType):
        return True
    return options.step is not None and Span.parse(options.step) != Span.parse("1d" if kind == T.DateType() else 1)


def reading_columns(options: Options, kinds: dict[str, T.DataType]) -> dict[str, str]:
    """SQL for `value_0`, `value_1` ... and, if a first or last value needs it, for the exact time, `moment`."""
    measures, time = measures_of(options), options.time
    columns = {f"value_{at}": number(measure.column, kinds[measure.column]) for at, measure in enumerate(measures)}
    ordered = any(measure.aggregate in ("first", "last") for measure in measures)
    if time and ordered and _times_differ_in_a_step(kinds[time], options):
        kind, name = kinds[time], quoted(time)
        plain = {T.DateType: f"unix_date({name})", T.DecimalType: f"double({name})", T.NullType: f"double({name})"}
        columns["moment"] = plain.get(type(kind), name)
    return columns
