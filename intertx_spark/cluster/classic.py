"""The backend for classic Spark: RDDs and broadcasts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from pyspark import RDD
from pyspark.sql import DataFrame

from intertx_spark.cluster.bag import SparkBag, collected
from intertx_spark.cluster.resources import Announce, Broadcast, MaybeBroadcast, SparkResources, free, pickled
from intertx_spark.errors import RunFailure
from intertx_spark.mining.bag import Bag
from intertx_spark.mining.database.hashing import SOURCE_CHANGED
from intertx_spark.sessions import is_one_machine

T = TypeVar("T")


@dataclass
class RddBag(SparkBag[T]):
    rdd: RDD
    resources: SparkResources

    def map_partitions(self, function: Callable[[Iterable], Iterator]) -> SparkBag:
        return replace(self, rdd=self.rdd.mapPartitions(function))

    def partition_by(self, partitions: int, partition_of: Callable[[Any], int]) -> SparkBag:
        return replace(self, rdd=self.rdd.partitionBy(partitions, partition_of))

    def reduce_by_key(self, combine: Callable[[Any, Any], Any], most_tasks: int) -> SparkBag:
        return replace(self, rdd=self.rdd.reduceByKey(combine, min(most_tasks, self.rdd.getNumPartitions())))

    def kept(self) -> Bag[T]:
        return replace(self, rdd=self.resources.store(self.rdd))

    def elements(self) -> list[T]:
        return collected(self.rdd)

    def as_frame(self) -> DataFrame:
        rows = self.rdd.map(lambda element: (pickled(element),))
        return self.resources.spark.createDataFrame(rows, "element binary", verifySchema=False)


def _opened(sent: list[MaybeBroadcast], number: int) -> Any:
    return sent[number].open()


class Classic(SparkResources):
    @property
    def cores(self) -> int:
        return self.spark.sparkContext.defaultParallelism

    @property
    def driver_cores(self) -> int:
        return self.cores if is_one_machine(self.spark) else 0

    def _broadcast(self, content: bytes) -> Broadcast:
        broadcast = self.spark.sparkContext.broadcast(content)
        self.callback(free, broadcast.destroy)
        return broadcast

    @contextmanager
    def _named_jobs(self) -> Iterator[Announce]:
        context = self.spark.sparkContext
        callers = context.getLocalProperty("spark.job.description")
        try:
            yield context.setJobDescription
        finally:
            context.setLocalProperty("spark.job.description", callers)  # type: ignore[arg-type]

    def bag(self, frame: DataFrame, elements: Callable[[int, Iterable[tuple]], Iterator], partitions: int) -> Bag:
        if frame.rdd.getNumPartitions() < partitions:
            raise RunFailure(SOURCE_CHANGED)
        return RddBag(frame.rdd.mapPartitionsWithIndex(elements), self)

    def parallelize(self, elements: Sequence[Any]) -> Bag:
        return RddBag(self.spark.sparkContext.parallelize(elements, len(elements)), self)

    def rows_for(self, elements: Sequence[Any]) -> tuple[DataFrame, Callable[[Any], Any]]:
        numbers = self.spark.range(0, len(elements), 1, max(len(elements), 1))
        return numbers, partial(_opened, [self.send(element) for element in elements])
