"""Predictions in the user's terms: series, times and places as the input has them."""

from decimal import Decimal
from fractions import Fraction

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from intertx_spark.clock import Clock
from intertx_spark.prepare.rows import PreparedInput
from intertx_spark.sql.expressions import quoted
from intertx_spark.sql.times import wall_clock


def cell_start(position: str, size: Fraction, kind: T.DataType) -> str:
    if size.denominator == 1 and isinstance(kind, T.IntegralType):
        return f"{position} * {size.numerator}L"
    return f"double({position} * {Decimal(size.numerator) / size.denominator:f}BD)"


def step_start(step: str, clock: Clock, kind: T.DataType) -> str:
    """When a step starts. Steps of a day or more give dates."""
    size = int(clock.step.size)
    if clock.numeric:
        return cell_start(step, clock.step.size, kind)
    micros = f"({step} * {int(clock.step.size * 1000)}L + {clock.midnight * 1000}L) * 1000"
    return {
        "second": f"timestamp_micros({micros})" if clock.zoned else wall_clock(micros),
        "day": f"date_from_unix_date(int({step} * {size}))",
        "week": f"date_from_unix_date(int({step} * {7 * size} - 3))",
        "month": f"add_months(DATE '1970-01-01', int({step} * {size}))",
    }[clock.step.unit]


def named_rows(prepared: PreparedInput, rows: DataFrame | None) -> tuple[DataFrame | None, DataFrame | None]:
    """The `rows` that have no keys, now keyed by their items, and the column values behind each series key."""
    columns = prepared.naming_columns
    if columns:
        keys = {"series_check": "0L"} | prepared.series_keys(columns)
        name = f"struct({', '.join(map(quoted, columns))}) as name"
        return rows, prepared.frame.selectExpr(*(f"{sql} as {key}" for key, sql in keys.items()), name).distinct()
    if rows is None:
        return None, None
    rows = rows.selectExpr("xxhash64(items) as series", "xxhash64(1, items) as series_check", "*")
    names = rows.selectExpr("series", "series_check", "struct(items) as name")
    return rows, names.dropDuplicates(["series", "series_check"])


def most_confident(forecasts: DataFrame, top: int, every_step: bool) -> DataFrame:
    """Each series' `top` items, each with its best row. With `every_step`, those of each of its targets."""
    ends = [name for name in forecasts.columns if name.startswith(("low_", "high_"))]
    group = ["series", "series_check", *(["steps_ahead", *ends] if every_step else [])]
    order = f"confidence desc, steps_ahead, item, {', '.join(ends)}"

    def first(rows: DataFrame, count: int, among: list[str]) -> DataFrame:
        rank = F.expr(f"row_number() over (partition by {', '.join(among)} order by {order})")
        return rows.withColumn("rank", rank).where(f"rank <= {count}").drop("rank")

    return first(forecasts if every_step else first(forecasts, 1, [*group, "item"]), top, group)


def in_users_terms(forecasts: DataFrame, prepared: PreparedInput, names: DataFrame | None, ranged: bool) -> DataFrame:
    """`names` has the keys `series` and `series_check`, and a struct `name` of the columns that they stand for."""
    options, columns = prepared.options, []
    if names is not None:
        forecasts = forecasts.join(names, ["series", "series_check"])
        columns.append("name.*")
    ends = {"low": "", "high": "_end"} if ranged else {"low": ""}
    if options.time and prepared.clock:
        kind = prepared.kind(options.time)
        columns += [
            f"{step_start(f'{end}_0', prepared.clock, kind)} as {quoted(options.time + s)}" for end, s in ends.items()
        ]
    for axis, (column, size) in enumerate(options.space.items(), 1):
        edges = {s: cell_start(f"{end}_{axis}", Fraction(str(size)), prepared.kind(column)) for end, s in ends.items()}
        columns += [f"{edge} as {quoted(column + s)}" for s, edge in edges.items()]
    if options.time and prepared.clock and options.lagged:
        columns += [f"{step_start('known_at', prepared.clock, prepared.kind(options.time))} as known_at", "steps_ahead"]
    columns += ["item", "rule", "confidence", "lift", "came_true"]
    return forecasts.selectExpr(*columns)
