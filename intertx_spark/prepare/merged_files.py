"""A note on files that each hold their own series of readings, as one file for each ticker does."""

from collections.abc import Iterator

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.options import Options
from intertx_spark.sql.expressions import quoted, reading_rows


def merged_files_notes(frame: DataFrame, options: Options) -> Iterator[str]:
    """Costs a pass over the times, but only for several named files whose readings nothing tells apart."""
    told_apart = options.series or options.by or options.space or options.basket
    if not (options.bins or options.changes) or not options.time or told_apart:
        return
    # The names of Spark's own part files mean nothing.
    names = {path.rpartition("/")[2] for path in frame.inputFiles()}
    if sum(not name.startswith("part-") for name in names) < 2:
        return
    with reading_rows():
        pairs = frame.selectExpr(f"{quoted(options.time)} as time", "input_file_name() as file").distinct()
        [(files,)] = pairs.groupBy("time").count().agg(F.percentile_approx("count", 0.5)).collect()
    if files and files > 1:
        yield (
            f"A typical time has readings from {files:,} files, which merge into one value. If each file is a ticker "
            "or sensor, use by=file_name for rules between them, or series=file_name for rules within each."
        )
