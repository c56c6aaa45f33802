"""A hierarchy, from a mapping, a frame or a file, as rows of child and parent."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession

from intertx_spark import limits
from intertx_spark.errors import IntertxError, listing
from intertx_spark.readers.roles import folded
from intertx_spark.readers.sources import read_text_table
from intertx_spark.sql.expressions import item_text, quoted

_SIDES = ["child", "parent"]


def _links(rows: list) -> pa.Table:
    sides = ([None if row[at] is None else str(row[at]) for row in rows] for at in (0, 1))
    return pa.table([pa.array(side, pa.string()) for side in sides], _SIDES)


def read_links(spark: SparkSession, source: Any) -> pa.Table:
    """The columns named child and parent, or else the only two. A row with no parent names a top node."""
    if isinstance(source, Mapping):
        return _links(list(source.items()))
    try:
        frame = read_text_table(spark, source)
    except IntertxError as error:
        raise IntertxError(f"hierarchy cannot be read. {error}") from None
    by_name = {folded(name): name for name in frame.columns}
    if by_name.keys() >= set(_SIDES):
        columns = [by_name[side] for side in _SIDES]
    elif len(frame.columns) == 2:
        columns = frame.columns[::-1] if folded(frame.columns[0]) == "parent" else frame.columns
    else:
        raise IntertxError(f"hierarchy has the columns {listing(frame.columns)}. Name two of them child and parent.")
    texts = frame.selectExpr(*(item_text(quoted(name), frame.schema[name].dataType) for name in columns))
    rows = texts.limit(limits.HIERARCHY_LINKS + 1).collect()
    if len(rows) > limits.HIERARCHY_LINKS:
        raise IntertxError(f"hierarchy has over {limits.HIERARCHY_LINKS:,} rows, the limit. Give each link once.")
    if not by_name.keys() & set(_SIDES) and {value for row in rows for value in row} & set(columns):
        raise IntertxError(
            f"hierarchy starts with {listing(map(repr, columns))}, which looks like a link and not a header. "
            "Add the line child,parent above it."
        )
    return _links(rows)
