"""The miner's `Bag` and `Workers` interfaces, implemented on RDDs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from py4j.protocol import Py4JJavaError
from pyspark import RDD, SparkContext
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from intertx_spark.cluster.packing import too_large_for_driver
from intertx_spark.cluster.resources import MaybeBroadcast, SparkResources
from intertx_spark.errors import RunFailure
from intertx_spark.mining.bag import Bag, Keyed, by_key, merged
from intertx_spark.mining.database.hashing import SOURCE_CHANGED, too_many_items

T = TypeVar("T")
U = TypeVar("U")


def _each(function: MaybeBroadcast, elements: Iterable) -> Iterator:
    return map(function.open(), elements)


def _all_of_each(function: MaybeBroadcast, elements: Iterable) -> Iterator:
    return (piece for pieces in _each(function, elements) for piece in pieces)


def _built(build: MaybeBroadcast, pieces: Keyed) -> Iterator:
    function, groups = build.open(), by_key(pieces)
    return (function(number, groups.pop(number)) for number in sorted(groups))


def _finished(finish: MaybeBroadcast, pairs: Keyed) -> Iterator:
    function = finish.open()
    return ((key, function(key, value)) for key, value in pairs)


def collected(distributed: RDD | DataFrame) -> list:
    """`collect`, but errors that users must act on are raised as themselves and not as text in a JVM's trace."""
    try:
        return distributed.collect()
    except (Py4JJavaError, PySparkException) as error:
        for known in (RunFailure(SOURCE_CHANGED), too_many_items(), too_large_for_driver()):
            if str(known) in str(error):
                raise known from None
        raise


@dataclass
class SparkBag(Bag[T]):
    rdd: RDD
    resources: SparkResources
    in_memory = False

    def map(self, function: Callable[[T], U]) -> Bag[U]:
        return SparkBag(self.rdd.mapPartitions(partial(_each, self.resources.send(function))), self.resources)

    def kept(self) -> Bag[T]:
        return SparkBag(self.resources.keep(self.rdd), self.resources)

    def shuffle(self, route: Callable[[T], Keyed], build: Callable[[int, list], U], homes: Sequence[int]) -> Bag[U]:
        pieces = self.rdd.mapPartitions(partial(_all_of_each, self.resources.send(route)))
        arrived = pieces.partitionBy(max(homes) + 1, lambda number: homes[number])
        return SparkBag(arrived.mapPartitions(partial(_built, self.resources.send(build))), self.resources)

    def collect(self, function: Callable[[T], U]) -> list[U]:
        with SparkResources(self.rdd.context) as resources:
            return collected(self.rdd.mapPartitions(partial(_each, resources.send(function))))

    def reduce(
        self,
        task: Callable[[T], Keyed],
        combine: Callable[[Any, Any], Any],
        finish: Callable[[Any, Any], U],
        small: bool,
    ) -> dict[Any, U]:
        with SparkResources(self.rdd.context) as resources:
            pairs = self.rdd.mapPartitions(partial(_all_of_each, resources.send(task)))
            if small:
                return dict(merged(group, combine, finish) for group in by_key(collected(pairs)).items())
            summed = pairs.reduceByKey(combine, self.rdd.getNumPartitions())
            return dict(collected(summed.mapPartitions(partial(_finished, resources.send(finish)))))


@dataclass(frozen=True)
class Executors:
    context: SparkContext
    count: int
    remote: bool = True

    def spread(self, function: Callable[[Any], U], parts: Sequence[Any]) -> list[U]:
        with SparkResources(self.context) as resources:
            return SparkBag[Any](self.context.parallelize(parts, len(parts)), resources).collect(function)
