"""Synthetic transactions as a Spark DataFrame."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from intertx_spark.options.parsing import read_value
from intertx_spark.options.signatures import takes_options
from intertx_spark.options.values import whole
from intertx_spark.synthetic.recipe import Recipe

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame, SparkSession

CHUNKS_IN_A_TASK = 64


@takes_options(Recipe)
def generate(spark: "SparkSession", *, partitions: int | None = None, **parameters: Any) -> "DataFrame":
    """Synthetic transactions with lagged patterns planted in them. The defaults give the paper's T5-I3-W3-N1000-D100K.

    Parameters
    ----------
    spark : SparkSession
    partitions : int, optional
        The number of Spark partitions, which does not change the rows. By default every core gets a task, and no
        task has more than about two million rows.

    Returns
    -------
    DataFrame
        One row for each step, with the columns `t` (bigint, from 0) and `items` (array<int>, ascending, from 1).

    Examples
    --------
    >>> from intertx_spark.synthetic import generate
    >>> generate(spark, transactions=1_000_000, mean_size=10, seed=7)
    DataFrame[t: bigint, items: array<int>]
    """
    # Imported here so that the command's help does not wait for Numba.
    from intertx_spark.cluster.backends import resources_of
    from intertx_spark.synthetic.chunks import chunk_count, make_chunk
    from intertx_spark.synthetic.patterns import draw_patterns

    recipe = Recipe.parse(parameters)
    partitions = None if partitions is None else read_value("partitions", whole(1), partitions)
    patterns = draw_patterns(recipe)
    chunks = chunk_count(recipe)
    tasks = partitions or max(resources_of(spark).cores, -(-chunks // CHUNKS_IN_A_TASK))

    def make(batches: Iterable["pa.RecordBatch"]) -> Iterator["pa.RecordBatch"]:
        for batch in batches:
            for number in batch.column(0).to_pylist():
                yield make_chunk(recipe, patterns, number)

    return spark.range(chunks, numPartitions=min(tasks, chunks)).mapInArrow(make, "t bigint, items array<int>")
