"""A bag without RDDs: a DataFrame of pickled elements, which `mapInArrow` works on."""

import json
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame

from intertx_spark.cluster.bag import SparkBag, collected
from intertx_spark.cluster.resources import SparkResources, pickled
from intertx_spark.mining.bag import Bag, Keyed

T = TypeVar("T")
Rows = Iterable[tuple]
_BATCH_BYTES = 1 << 20


def unpickled(_partition: int, rows: Rows) -> Iterator:
    return (pickle.loads(row[0]) for row in rows)


@cache
def partition_keys(partitions: int) -> list[int]:
    """For each partition, a number that Spark's `repartition` sends there.

    Spark places a row by the Murmur3 hash of its key, so 0, 1, 2 ... would leave a third of the partitions empty.
    """

    def rotated(bits: np.ndarray, by: int) -> np.ndarray:
        return (bits << by) | (bits >> (32 - by))

    keys = np.arange(32 * partitions, dtype=np.uint32)
    hashes = rotated(rotated(keys * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593) ^ np.uint32(42), 13)
    hashes = (hashes * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        hashes = (hashes ^ (hashes >> shift)) * np.uint32(factor)
    chosen = np.zeros(partitions, np.int64)
    chosen[hashes.view(np.int32) % partitions] = keys
    return chosen.tolist()


def _as_rows(
    elements: Callable[[int, Rows], Iterator], key_of: Callable[[Any], int] | None, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    task = TaskContext.get()
    rows = (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True))
    contents: list[bytes] = []
    keys: list[int] = []

    def batch() -> pa.RecordBatch:
        return pa.record_batch([pa.array(contents, pa.binary()), pa.array(keys, pa.int32())], ["element", "key"])

    size = 0
    for element in elements(task.partitionId() if task else 0, rows):
        contents.append(pickled(element))
        keys.append(key_of(element[0]) if key_of else 0)
        if (size := size + len(contents[-1])) >= _BATCH_BYTES:
            yield batch()
            contents, keys, size = [], [], 0
    if contents:
        yield batch()


def _combined(combine: Callable[[Any, Any], Any], pairs: Keyed) -> Iterator:
    sums: dict[Any, Any] = {}
    for key, value in pairs:
        sums[key] = combine(sums[key], value) if key in sums else value
    return iter(sums.items())


def _hashed(partitions: int, key: Any) -> int:
    """Python's own hash of a text differs between processes."""
    return zlib.crc32(json.dumps(key, default=int).encode()) % partitions


@dataclass
class FrameBag(SparkBag[T]):
    """`read` makes a partition's elements from its rows. Maps are added to it, so that they share one task."""

    frame: DataFrame
    read: Callable[[int, Rows], Iterator]
    partitions: int
    resources: SparkResources

    def _rows(self, key_of: Callable[[Any], int] | None = None) -> DataFrame:
        return self.frame.mapInArrow(partial(_as_rows, self.read, key_of), "element binary, key int")

    def map_partitions(self, function: Callable[[Iterable], Iterator]) -> SparkBag:
        read = self.read
        return replace(self, read=lambda partition, rows: function(read(partition, rows)))

    def partition_by(self, partitions: int, partition_of: Callable[[Any], int]) -> SparkBag:
        keys = partition_keys(partitions)
        moved = self._rows(lambda key: keys[partition_of(key)]).repartition(partitions, "key")
        return FrameBag(moved.select("element"), unpickled, partitions, self.resources)

    def reduce_by_key(self, combine: Callable[[Any, Any], Any], most_tasks: int) -> SparkBag:
        summed, tasks = partial(_combined, combine), min(most_tasks, self.partitions)
        moved = self.map_partitions(summed).partition_by(tasks, partial(_hashed, tasks))
        return moved.map_partitions(summed)

    def kept(self) -> Bag[T]:
        return replace(self, frame=self.resources.store(self.as_frame()), read=unpickled)

    def elements(self) -> list[T]:
        return list(unpickled(0, collected(self.as_frame())))

    def as_frame(self) -> DataFrame:
        return self._rows().select("element")
