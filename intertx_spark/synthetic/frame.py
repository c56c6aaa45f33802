"""Synthetic transactions as a Spark DataFrame."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from intertx_spark.errors import IntertxError
from intertx_spark.synthetic.recipe import Recipe

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame, SparkSession

CHUNKS_IN_A_TASK = 64


def generate(spark: "SparkSession", *, partitions: int | None = None, **parameters: Any) -> "DataFrame":
    """Lazy rows of `t` (bigint, from 0) and `items` (array<int>, ascending, from 1), with lagged patterns in them.

    The parameters are the fields of `Recipe`; the defaults give the paper's T5-I3-W3-N1000-D100K. The rows do not
    depend on `partitions`, which by default gives every core a task, and no task over about two million rows.

        generate(spark, transactions=1_000_000, mean_size=10, mean_pattern_size=4, seed=7)
    """
    # Imported here so that the command's help does not wait for Numba.
    from intertx_spark.synthetic.chunks import chunk_count, make_chunk
    from intertx_spark.synthetic.patterns import draw_patterns

    recipe = Recipe.parse(parameters)
    if partitions is not None and not (isinstance(partitions, int) and partitions >= 1):
        raise IntertxError(f"partitions must be a whole number from 1 up, but is {partitions!r:.200}.")
    patterns = draw_patterns(recipe)
    chunks = chunk_count(recipe)
    tasks = partitions or max(spark.sparkContext.defaultParallelism, -(-chunks // CHUNKS_IN_A_TASK))

    def make(batches: Iterable["pa.RecordBatch"]) -> Iterator["pa.RecordBatch"]:
        for batch in batches:
            for number in batch.column(0).to_pylist():
                yield make_chunk(recipe, patterns, number)

    return spark.range(chunks, numPartitions=min(tasks, chunks)).mapInArrow(make, "t bigint, items array<int>")
