"""Display names for items."""

import pyarrow as pa
from pyspark.sql import functions as F

from intertx_spark.errors import IntertxError
from intertx_spark.prepare.rows import Prepared
from intertx_spark.prepare.sql import item_text, quoted

_LISTED_IN_THE_QUERY = 2_000


def check_label(prepared: Prepared) -> None:
    options = prepared.options
    if not options.items or prepared.kind(options.items[0]).typeName() == "array":
        raise IntertxError(f"label is {options.label!r}, so items must name a column with one item in each row.")


def commonest_labels(prepared: Prepared, items: pa.Array) -> pa.Table:
    """`item` and `label`, as text, for those of the items that have a name. Of equally common names, the first wins."""
    options, wanted = prepared.options, items.unique().cast(pa.string())
    assert options.label
    item, label = (item_text(quoted(name), prepared.kind(name)) for name in (options.items[0], options.label))
    pairs = prepared.frame.selectExpr(f"{item} as item", f"trim({label}) as label").where("label != ''")
    if len(wanted) <= _LISTED_IN_THE_QUERY:
        pairs = pairs.where(F.col("item").isin(wanted.to_pylist()))
    ranked = F.min(F.struct((-F.col("count")).alias("rarity"), "label"))["label"]
    found = pairs.groupBy("item", "label").count().groupBy("item").agg(ranked).collect()
    return pa.table(
        {name: pa.array([row[at] for row in found], pa.string()) for at, name in enumerate(("item", "label"))}
    )
