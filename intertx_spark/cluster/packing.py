"""Rows cross from the JVM once, as Arrow, and are packed and counted where they land. Workers load only this."""

import pickle
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame

from intertx_spark.cluster.holdings import settle_worker
from intertx_spark.mining.fragments import Census, pack

_SCHEMA = pa.schema([("size", pa.int64()), ("census", pa.binary()), ("fragment", pa.binary())])


def _pack_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    settle_worker()
    task = TaskContext.get()
    for fragment, census in pack(batches, task.partitionId() if task else 0):
        packed = [[pickle.dumps(part, pickle.HIGHEST_PROTOCOL)] for part in (census, fragment)]
        yield pa.record_batch([[census.size], *packed], schema=_SCHEMA)


def packed(rows: DataFrame) -> DataFrame:
    """A row for each fragment: its size, its census and itself."""
    return rows.mapInArrow(_pack_partition, "size long, census binary, fragment binary")


def unpacked(row: tuple) -> object:
    return pickle.loads(row[0])


def one_census(a: Census, b: Census) -> Census:
    return Census.merge([a, b])
