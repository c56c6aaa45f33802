"""Tells whether an input is nothing but columns of Parquet files on a mounted disk, which Arrow can read."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from intertx_spark.clock import Clock
from intertx_spark.mining.measurements.readings import measures_of
from intertx_spark.prepare.parquet_rows import ParquetRows, Split
from intertx_spark.prepare.reading_columns import reading_columns
from intertx_spark.prepare.rows import PreparedInput
from intertx_spark.readers.raw import FAULTY
from intertx_spark.sessions import is_connect, on_server, setting
from intertx_spark.sql.expressions import quoted

_MOST_FILES = 2_000  # the driver reads their footers
_BARE_SCAN = re.compile(
    r"(\W*\d\) Project \[[^ #]+#\d+L?(, [^ #]+#\d+L?)*\]\n)?(\W*\d\) ColumnarToRow\n)?\W*FileScan parquet \[.*\] "
    r"Batched: \w+, DataFilters: \[\], Format: Parquet, Location: InMemoryFileIndex.*, PartitionFilters: \[\], .*\n*"
)
_CHANGE_VALUES = ("spark.sql.parquet.int96TimestampConversion", "spark.sql.parquet.fieldId.read.enabled")


def _evenly_spaced(clock: Clock) -> bool:
    if clock.step.unit in ("day", "week"):
        return not clock.zoned or clock.zone == "UTC"
    return clock.step.unit == "second" or (clock.numeric and clock.step.size.denominator == 1)


def _is_plain(kind: T.DataType) -> bool:
    """Whether Spark hashes and compares its values as they are stored."""
    return isinstance(kind, T.IntegralType) or kind == T.StringType()


def _columns(prepared: PreparedInput) -> dict[str, str] | None:
    """The column behind each of the rows' own, if none needs SQL."""
    options, naming, kind = prepared.options, prepared.naming_columns, prepared.kind
    if options.space or options.by or options.flags or options.item_separator:
        return None
    if len(naming) > 1 or len(options.items) > (not options.makes_items) or FAULTY in prepared.kinds:
        return None
    items = [getattr(kind(name), "elementType", kind(name)) for name in options.items]
    values = {f"value_{at}": measure.column for at, measure in enumerate(measures_of(options))}
    values |= {"weight": options.weight} if options.weight else {}
    if not all(map(_is_plain, [*map(kind, [*naming, *options.categories]), *items])):
        return None
    if not all(isinstance(kind(name), T.DoubleType | T.IntegralType) for name in values.values()):
        return None
    columns = values | dict(zip(["series"], naming, strict=False)) | dict(zip(["items"], options.items, strict=False))
    if options.time and prepared.clock:
        if not _evenly_spaced(prepared.clock) or isinstance(prepared.kind(options.time), T.FractionalType | T.NullType):
            return None
        columns["step" if options.basket else "time"] = options.time
        columns |= {"moment": options.time} if "moment" in reading_columns(options, prepared.kinds) else {}
    return columns


def _is_bare_scan(frame: Any) -> bool:
    """A plan that is not spelled as expected only means the slower way."""
    connect = is_connect(frame.sparkSession)
    plan = frame._explain_string() if connect else frame._jdf.queryExecution().executedPlan().toString()
    return bool(_BARE_SCAN.fullmatch(plan.removeprefix("== Physical Plan ==\n")))


def _unchanged(prepared: PreparedInput, names: Iterable[str]) -> DataFrame:
    """The columns that must come straight from the scan. Our own reader has made timestamps of nanoseconds."""
    ours = prepared.table.facts.get("format") == "parquet" and not prepared.options.derive
    return prepared.frame.select(
        *(quoted(n) for n in names if not (ours and "timestamp" in prepared.kind(n).typeName()))
    )


def parquet_rows(prepared: PreparedInput) -> tuple[ParquetRows, list[Split]] | None:
    spark, format_name = prepared.frame.sparkSession, prepared.table.facts.get("format")
    if format_name not in ("parquet", "Spark DataFrame", "table") or (columns := _columns(prepared)) is None:
        return None
    categories = prepared.options.categories
    kinds = {name: prepared.kind(name) for name in (*columns.values(), *categories)}
    rows = ParquetRows(columns, categories, kinds, prepared.clock)
    if prepared.options.reader_options or not _is_bare_scan(frame := _unchanged(prepared, rows.kinds)):
        return None
    uris = sorted(frame.inputFiles())
    if not 0 < len(uris) <= _MOST_FILES or not all(uri.startswith("file:/") for uri in uris):
        return None
    if any(setting(spark, name) == "true" for name in _CHANGE_VALUES):
        return None
    find = partial(rows.splits, [re.sub("^file:/+", "/", unquote(uri)) for uri in uris])
    splits = on_server(spark, find) if is_connect(spark) else find()
    return None if not splits else (rows, splits)
