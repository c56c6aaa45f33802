"""DataFrames whose rows are built on the executors, from compact parts that the driver holds."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from intertx_spark.cluster.resources import MaybeBroadcast, SparkResources
from intertx_spark.mining.bag import MemoryBag


def _build(
    build: MaybeBroadcast, rows: int, shipped: list[MaybeBroadcast], numbers: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    function = build.open()
    for batch in numbers:
        for number in batch[0].to_pylist():
            for part in shipped[number].open():
                for start in range(0, len(part), rows):
                    yield function(part.take(slice(start, start + rows)))


def frame_of(
    spark: SparkSession,
    resources: SparkResources,
    parts: Sequence[Any],
    build: Callable[[Any], pa.RecordBatch],
    schema: pa.Schema,
) -> DataFrame:
    """A DataFrame of the parts' rows. Each part has a `take`, and `build` turns a slice of one into Arrow."""
    rows, tuning = sum(map(len, parts)), resources.tuning
    worthwhile = min(spark.sparkContext.defaultParallelism, rows // tuning.rows_worth_a_task)
    tasks = max(worthwhile, -(-rows // tuning.rows_in_a_task), 1)
    shares = [
        [part.take(slice(len(part) * task // tasks, len(part) * (task + 1) // tasks)) for part in parts]
        for task in range(tasks)
    ]
    task = partial(_build, resources.send(build), tuning.rows_in_a_batch, [resources.send(share) for share in shares])
    return spark.range(0, tasks, 1, tasks).mapInArrow(task, from_arrow_schema(schema))


def _as_row(element: object) -> tuple[bytes]:
    return (pickle.dumps(element, pickle.HIGHEST_PROTOCOL),)


def _decode_rows(
    task: MaybeBroadcast, shipped: list[MaybeBroadcast], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    function = task.open()
    for value in (value for batch in batches for value in batch[0].to_pylist()):
        yield from function(shipped[value].open() if shipped else pickle.loads(value))


def frame_of_bag(
    spark: SparkSession,
    resources: SparkResources,
    bag: Any,
    task: Callable[[Any], Iterable[pa.RecordBatch]],
    schema: pa.Schema,
) -> DataFrame:
    """The rows that `task` makes of each element in a bag, in memory or on the executors."""
    if isinstance(bag, MemoryBag):
        shipped = [resources.send(element) for element in bag.elements]
        elements = spark.range(0, len(shipped), 1, len(shipped))
    else:
        shipped, elements = [], spark.createDataFrame(bag.rdd.map(_as_row), "element binary", verifySchema=False)
    return elements.mapInArrow(partial(_decode_rows, resources.send(task), shipped), from_arrow_schema(schema))
