"""DataFrames whose rows are built on the executors, from compact parts that the driver holds."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema

from intertx_spark.cluster.bag import SparkBag
from intertx_spark.cluster.resources import MaybeBroadcast, SparkResources
from intertx_spark.mining.bag import MemoryBag


def _in_batches(build: Callable[[Any], pa.RecordBatch], rows: int, parts: list[Any]) -> Iterator[pa.RecordBatch]:
    return (build(part.take(slice(start, start + rows))) for part in parts for start in range(0, len(part), rows))


def frame_of(
    resources: SparkResources, parts: Sequence[Any], build: Callable[[Any], pa.RecordBatch], schema: pa.Schema
) -> DataFrame:
    """A DataFrame of the parts' rows. Each part has a `take`, and `build` turns a slice of one into Arrow."""
    rows, tuning = sum(map(len, parts)), resources.tuning
    worthwhile = min(resources.cores, rows // tuning.rows_worth_a_task)
    tasks = max(worthwhile, -(-rows // tuning.rows_in_a_task), 1)
    shares = [
        [part.take(slice(len(part) * task // tasks, len(part) * (task + 1) // tasks)) for part in parts]
        for task in range(tasks)
    ]
    return frame_of_bag(resources, MemoryBag(shares), partial(_in_batches, build, tuning.rows_in_a_batch), schema)


def _decode_rows(
    task: MaybeBroadcast, element_of: Callable[[Any], Any], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    function = task.open()
    for value in (value for batch in batches for value in batch[0].to_pylist()):
        yield from function(element_of(value))


def frame_of_bag(
    resources: SparkResources, bag: Any, task: Callable[[Any], Iterable[pa.RecordBatch]], schema: pa.Schema
) -> DataFrame:
    """The rows that `task` makes of each element in a bag, in memory or on the executors."""
    rows, element_of = (bag.as_frame(), pickle.loads) if isinstance(bag, SparkBag) else resources.rows_for(bag.elements)
    return rows.mapInArrow(partial(_decode_rows, resources.send(task), element_of), from_arrow_schema(schema))
