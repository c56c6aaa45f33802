"""Basket text, in the formats fimi and baskets: one transaction a line. The line's number is its time."""

from dataclasses import replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from intertx_spark.errors import IntertxError
from intertx_spark.options import Options
from intertx_spark.readers.formats.basket_lines import basket_lines
from intertx_spark.readers.inputs import Inputs, for_each_file
from intertx_spark.readers.raw import HIDDEN, RawInput, RowCheck, stacked
from intertx_spark.readers.roles import column_roles
from intertx_spark.readers.text_files import decoded_line, encoding_of, is_wide, misencoded

_TEXT, _VALID = f"{HIDDEN}text", f"{HIDDEN}valid"
_SPLIT = ["input", "file", "start"]


def with_defaults(options: Options) -> Options:
    timed = options.lagged or options.period or options.step or options.holes == "skip"
    return replace(options, items=options.items or ("items",), time=options.time or ("line" if timed else None))


def read_fimi(spark: SparkSession, inputs: Inputs, options: Options) -> RawInput:
    """Columns `items` and, if the options use it, `line`."""
    encodings = for_each_file(lambda file: encoding_of(file, options.encoding), inputs.files)
    (encoding, file), *others = sorted(dict(zip(encodings, inputs.files, strict=True)).items())
    if others:
        raise IntertxError(
            f"{file} is in {encoding.upper()}, but {others[0][1]} is in {others[0][0].upper()}. Save all as UTF-8."
        )
    if is_wide(encoding):
        raise IntertxError(f"{file} is in {encoding.upper()}, which basket text cannot be. Save it as UTF-8.")
    lines = file.nearby(lambda: basket_lines(inputs.files, encoding, options))
    text, valid = decoded_line(encoding)
    reader = spark.read.options(recursiveFileLookup=True).options(**options.reader_options)
    numbered = "line" in column_roles(options)
    parts = [Inputs([root]) for root in inputs.roots] if numbered else [inputs]
    frames = [
        reader.text(part.uris(part.files)).select(
            text.alias(_TEXT),
            valid.alias(_VALID),
            F.lit(at).alias("input"),
            F.col("_metadata.file_path").alias("file"),
            F.col("_metadata.file_block_start").alias("start"),
        )
        for at, part in enumerate(parts)
        if part.files
    ]
    frame = stacked(frames).where(f"NOT {lines.is_comment(_TEXT)}")
    checks = [RowCheck(f"NOT {_VALID}", _TEXT, lambda line, place: misencoded(encoding, repr(line), place))]
    checks += lines.checks(_TEXT)
    items = F.expr(lines.items(_TEXT)).alias("items")
    if numbered and len(inputs.files) == 1 and inputs.files[0].name.endswith(".gz"):
        # One task reads all of a gzip file, so its rows' ids are the lines' numbers.
        frame = frame.withColumn("line", F.monotonically_increasing_id() + 1)
    elif numbered:
        frame = _numbered(frame)
        checks.append(
            RowCheck("line IS NULL", _TEXT, lambda _, at: f"The input changed while it was read, {at}. Run again.")
        )
    if lines.delimiter and "line" not in column_roles(replace(options, where=None)):
        frame = frame.where(f"trim({_TEXT}) != ''")  # as in CSV. Where lines are steps, a blank one is an empty step
    return RawInput(frame.select(*(["line"] if numbered else []), items, _TEXT, _VALID), {}, checks, untyped=True)


def _numbered(lines: DataFrame) -> DataFrame:
    """Ids rise by one within a split, so one count of each split turns them into line numbers, with no shuffle."""
    lines = lines.withColumn("id", F.monotonically_increasing_id())
    splits = lines.groupBy(*_SPLIT).agg(F.min("id"), F.max("id")).collect()
    known, before = [], 0
    for *split, first, last in sorted(splits):
        known.append((*split, first, last, before + 1))
        before += last - first + 1
    schema = "input int, file string, start long, first long, last long, number long"
    spark = lines.sparkSession
    joined = lines.join(F.broadcast(spark.createDataFrame(known, schema)), _SPLIT, "left")
    return joined.withColumn("line", F.expr("IF(id BETWEEN first AND last, id - first + number, NULL)"))
