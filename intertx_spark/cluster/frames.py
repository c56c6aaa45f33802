"""DataFrames whose rows are built on the executors, from compact parts that the driver holds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from intertx_spark.cluster.holdings import Holdings, Parcel

_ROWS_WORTH_A_TASK = 20_000
_ROWS_IN_A_TASK = 2_000_000
_ROWS_IN_A_BATCH = 20_000


def _build(build: Parcel, parcels: list[Parcel], numbers: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    function = build.open()
    for batch in numbers:
        for number in batch[0].to_pylist():
            for part in parcels[number].open():
                for start in range(0, len(part), _ROWS_IN_A_BATCH):
                    yield function(part.take(slice(start, start + _ROWS_IN_A_BATCH)))


def frame_of(
    spark: SparkSession,
    holdings: Holdings,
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
    task = partial(_build, holdings.send(build), [holdings.send(share) for share in shares])
    return spark.range(0, tasks, 1, tasks).mapInArrow(task, from_arrow_schema(schema))
