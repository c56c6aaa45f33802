"""Values to moves: `close=up`."""

from decimal import Decimal

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.options import Options
from intertx_spark.prepare.measurements.readings import Readings
from intertx_spark.sql.expressions import literal

CHUNK_STEPS = 65_536


def with_previous(rows: DataFrame, stream: list[str]) -> DataFrame:
    """Adds `previous`, the stream's `value` at its latest earlier `time`.

    A window over a stream would put a long series in one task. So each chunk of time has its own window, and only
    the chunks' first and last rows meet in a second one.
    """
    columns = ", ".join(stream)
    in_chunk = f"over (partition by {columns}, time div {CHUNK_STEPS} order by time)"
    rows = rows.selectExpr("*", f"lag(value) {in_chunk} as earlier", f"lead(value) {in_chunk} is null as ends_chunk")
    inner = f"if(earlier is null or ends_chunk, null, time div {CHUNK_STEPS})"
    return rows.selectExpr(
        "*", f"coalesce(earlier, lag(value) over (partition by {columns}, {inner} order by time)) as previous"
    )


def _stream_columns(readings: Readings) -> list[str]:
    return [*(name for name in readings.keys if name not in ("time", "faulty", "rows")), "by", "measure"]


def _measures(options: Options) -> range:
    return range(len(options.bins), len(options.bins) + len(options.changes))


def streams(readings: Readings, options: Options) -> DataFrame:
    """For each value, the stream that it is compared within: its series, place, `by` value and column."""
    return readings.long(_measures(options)).select(*_stream_columns(readings))


def moves(readings: Readings, options: Options, earlier: Readings | None) -> DataFrame:
    """The keys and an array of one item, for each move. `earlier` has the values before a cut in time."""
    first, thresholds = len(options.bins), [str(threshold) for threshold in options.changes.values()]
    measures, stream = _measures(options), _stream_columns(readings)
    rows = readings.long(measures).withColumn("wanted", F.lit(True))
    if earlier:
        last = earlier.long(measures).groupBy(*stream).agg(F.expr("max(struct(time, value)) as last"))
        rows = rows.unionByName(last.select(*stream, "last.*"), allowMissingColumns=True)
    rows = with_previous(rows, stream)

    def of_measure(values: list[str]) -> str:
        return values[0] if len(set(values)) == 1 else f"array({', '.join(values)})[measure - {first}]"

    share = of_measure([f"{Decimal(text[:-1]) / 100:f}D" if text.endswith("%") else "0D" for text in thresholds])
    amount = of_measure(["0D" if text.endswith("%") else f"{text}D" for text in thresholds])
    # From 100 to 103 is not more than 3%, though the floats' last bits may say so.
    limit = f"{amount} + {share} * abs(previous) + least(1e-15 * (abs(value) + abs(previous)), 1e300)"
    small = "'flat'" if options.flat else "null"
    move = f"if(value > previous + ({limit}), 'up', if(value < previous - ({limit}), 'down', {small}))"
    name = f"concat({of_measure([literal(f'{column}=') for column in options.changes])}, {move})"
    keys = ["0L as rows" if key == "rows" else key for key in readings.keys]
    return rows.where(f"wanted and previous is not null and {move} is not null").selectExpr(
        *keys, f"array({readings.prefixed(name)}) as items"
    )
