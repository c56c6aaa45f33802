"""Display names for items."""

from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.errors import IntertxError
from intertx_spark.prepare.rows import PreparedInput
from intertx_spark.readers.raw import FAULTY
from intertx_spark.readers.roles import column_roles, folded
from intertx_spark.readers.text_files import normalized
from intertx_spark.sql.expressions import quoted
from intertx_spark.sql.times import item_text

_LISTED_IN_THE_QUERY = 2_000
_PLAIN = r"\A[!-~](?:[ -~]*[!-~])?\z"  # text that is surely in normal form


def check_label(prepared: PreparedInput) -> None:
    options = prepared.options
    if len(options.items) != 1 or options.item_separator or prepared.kind(options.items[0]).typeName() == "array":
        raise IntertxError(f"label is {options.label!r}, so items must name a column with one item in each row.")


def parsed_once(prepared: PreparedInput, keep: Callable[[DataFrame], DataFrame]) -> PreparedInput:
    """The labels are a second reader of the rows, and text is slow to parse. So the columns in use are stored."""
    used = {FAULTY, *column_roles(prepared.options), *map(folded, prepared.options.derive)}
    return replace(
        prepared, frame=keep(prepared.frame.select([quoted(n) for n in prepared.kinds if folded(n) in used]))
    )


def commonest_labels(prepared: PreparedInput, items: pa.Array) -> pa.Table:
    """`item` and `label`, as text, for those of the items that have a name. Of equally common names, the first wins."""
    options, wanted = prepared.options, items.unique().cast(pa.string())
    assert options.label
    item, label = (
        item_text(quoted(name), prepared.kind(name), options.timezone) for name in (options.items[0], options.label)
    )
    pairs = prepared.frame.selectExpr(f"{item} as item", f"{label} as label").dropna()
    if len(wanted) <= _LISTED_IN_THE_QUERY:
        pairs = pairs.where(F.col("item").isin(wanted.to_pylist()) | ~F.col("item").rlike(_PLAIN))
    counts = pairs.groupBy("item", "label").count()
    normal = counts.select(normalized(F.col("item")).alias("item"), normalized(F.col("label")).alias("label"), "count")
    merged = normal.groupBy("item", "label").agg((-F.sum("count")).alias("rarity")).where("label != ''")
    found = merged.groupBy("item").agg(F.min(F.struct("rarity", "label"))["label"]).collect()
    table = pa.table([pa.array([row[at] for row in found], pa.string()) for at in (0, 1)], ["item", "label"])
    return table.filter(pc.is_in(table["item"], wanted))
