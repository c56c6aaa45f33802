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

_ROWS_WORTH_A_TASK = 20_000
_ROWS_IN_A_TASK = 2_000_000
_ROWS_IN_A_BATCH = 20_000


def _build(
    build: MaybeBroadcast, shipped: list[MaybeBroadcast], numbers: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    function = build.open()
    for batch in numbers:
        for number in batch[0].to_pylist():
            for part in shipped[number].open():
                for start in range(0, len(part), _ROWS_IN_A_BATCH):
                    yield function(part.take(slice(start, start + _ROWS_IN_A_BATCH)))


def frame_of(
    spark: SparkSession,
    resources: SparkResources,
    parts: Sequence[Any],
    build: Callable[[Any], pa.RecordBatch],
    schema: pa.Schema,
) -> DataFrame:
    """`build` makes Arrow of a part, or of a slice of it from its `take`."""
    rows = sum(map(len, parts))
    tasks = max(min(spark.sparkContext.defaultParallelism, rows // _ROWS_WORTH_A_TASK), -(-rows // _ROWS_IN_A_TASK), 1)
    shares = [
        [part.take(slice(len(part) * task // tasks, len(part) * (task + 1) // tasks)) for part in parts]
        for task in range(tasks)
    ]
    task = partial(_build, resources.send(build), [resources.send(share) for share in shares])
    return spark.range(0, tasks, 1, tasks).mapInArrow(task, from_arrow_schema(schema))


def _as_row(thing: object) -> tuple[bytes]:
    return (pickle.dumps(thing, pickle.HIGHEST_PROTOCOL),)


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
    """The rows that `task` makes of each thing in a bag, wherever the bag lies."""
    if isinstance(bag, MemoryBag):
        shipped = [resources.send(thing) for thing in bag.things]
        things = spark.range(0, len(shipped), 1, len(shipped))
    else:
        shipped, things = [], spark.createDataFrame(bag.rdd.map(_as_row), "thing binary", verifySchema=False)
    return things.mapInArrow(partial(_decode_rows, resources.send(task), shipped), from_arrow_schema(schema))
