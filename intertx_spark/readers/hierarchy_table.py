"""A hierarchy, from a mapping, a frame or a file, as rows of child and parent."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from intertx_spark import limits
from intertx_spark.errors import IntertxError, listing
from intertx_spark.options import Options
from intertx_spark.readers.product_list import check_leaf_first, product_labels, product_links
from intertx_spark.readers.roles import folded, real_names
from intertx_spark.readers.sources import read_text_table
from intertx_spark.sql.expressions import quoted
from intertx_spark.sql.times import item_text

_SIDES = ["child", "parent"]


def _links(rows: list) -> pa.Table:
    sides = ([None if row[at] is None else str(row[at]) for row in rows] for at in (0, 1))
    return pa.table([pa.array(side, pa.string()) for side in sides], _SIDES)


def _table(spark: SparkSession, source: Any) -> DataFrame:
    try:
        return read_text_table(spark, source)
    except IntertxError as error:
        raise IntertxError(f"hierarchy cannot be read. {error}") from None


def _rows(frame: DataFrame, columns: list[str]) -> list:
    texts = frame.selectExpr(*(item_text(quoted(name), frame.schema[name].dataType, "UTC") for name in columns))
    rows = texts.limit(limits.HIERARCHY_LINKS + 1).collect()
    if len(rows) > limits.HIERARCHY_LINKS:
        raise IntertxError(f"hierarchy has over {limits.HIERARCHY_LINKS:,} rows, the limit. Give each link once.")
    return rows


def _read_links(spark: SparkSession, source: Any) -> pa.Table:
    """The columns named child and parent, or else the only two. A row with no parent names a top node."""
    if isinstance(source, Mapping):
        return _links(list(source.items()))
    frame = _table(spark, source)
    by_name = {folded(name): name for name in frame.columns}
    if by_name.keys() >= set(_SIDES):
        columns = [by_name[side] for side in _SIDES]
    elif len(frame.columns) == 2:
        columns = frame.columns[::-1] if folded(frame.columns[0]) == "parent" else frame.columns
    else:
        raise IntertxError(
            f"hierarchy has the columns {listing(frame.columns)}. Name two of them child and parent. If it is a "
            "product list, give its levels in hierarchy_columns, leaf first."
        )
    rows = _rows(frame, columns)
    if not by_name.keys() & set(_SIDES) and {value for row in rows for value in row} & set(columns):
        raise IntertxError(
            f"hierarchy starts with {listing(map(repr, columns))}, which looks like a link and not a header. "
            "Add the line child,parent above it."
        )
    return _links(rows)


def _read_product_list(spark: SparkSession, options: Options) -> tuple[pa.Table, pa.Table | None]:
    given = options.hierarchy_columns
    if options.hierarchy is None:
        raise IntertxError("hierarchy_columns needs hierarchy. Give the product list that has those columns.")
    if isinstance(options.hierarchy, Mapping):
        raise IntertxError("hierarchy is a mapping, which has no columns. Give a table, or drop hierarchy_columns.")
    frame = _table(spark, options.hierarchy)
    label = [("label", options.label)] if options.label and folded(options.label) in map(folded, frame.columns) else []
    real = real_names([*(("hierarchy_columns", name) for name in given), *label], frame.columns, "hierarchy")
    levels = [real[name] for name in given]
    if len(set(levels)) < max(len(levels), 2):
        raise IntertxError(
            f"hierarchy_columns is {listing(given)}. Give two or more different columns, leaf first, "
            f"out of {listing(frame.columns)}."
        )
    rows = _rows(frame, levels + [real[name] for _, name in label])
    check_leaf_first(rows, levels)
    labels = product_labels((row[0], row[-1]) for row in rows) if label else None
    return product_links((row[: len(levels)] for row in rows), levels), labels


def read_hierarchy(spark: SparkSession, options: Options) -> tuple[pa.Table | None, pa.Table | None]:
    """The links, if there is a hierarchy, and the items' labels, if `label` is a column of a product list."""
    if options.hierarchy_columns:
        return _read_product_list(spark, options)
    return None if options.hierarchy is None else _read_links(spark, options.hierarchy), None
