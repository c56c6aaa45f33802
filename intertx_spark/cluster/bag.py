"""The miner's `Bag` and `Workers` interfaces on Spark. Each backend supplies the few operations that they need."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from intertx_spark.cluster.packing import too_large_for_driver
from intertx_spark.cluster.resources import MaybeBroadcast, SparkResources
from intertx_spark.errors import IntertxError, RunFailure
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


def collected(distributed: Any) -> list:
    """`collect`, but errors that users must act on are raised as themselves and not as text in a JVM's trace."""
    return with_known_errors(distributed.collect)


def with_known_errors(job: Callable[[], U]) -> U:
    try:
        return job()
    except (Py4JJavaError, PySparkException) as error:
        for known in (RunFailure(SOURCE_CHANGED), too_many_items(), too_large_for_driver()):
            if str(known) in str(error):
                raise known from None
        if ours := re.search(r"^intertx_spark.errors.IntertxError: (.*)", str(error), re.MULTILINE):
            raise IntertxError(ours[1]) from None
        raise


class SparkBag(Bag[T]):
    resources: SparkResources
    in_memory = False

    @abstractmethod
    def map_partitions(self, function: Callable[[Iterable], Iterator]) -> "SparkBag": ...

    @abstractmethod
    def partition_by(self, partitions: int, partition_of: Callable[[Any], int]) -> "SparkBag":
        """Moves each pair of key and value to its key's partition."""

    @abstractmethod
    def reduce_by_key(self, combine: Callable[[Any, Any], Any], most_tasks: int) -> "SparkBag": ...

    @abstractmethod
    def elements(self) -> list[T]: ...

    @abstractmethod
    def as_frame(self) -> DataFrame:
        """One column, of the elements pickled."""

    def _for_one_job(self) -> SparkResources:
        return type(self.resources)(self.resources.spark)

    def map(self, function: Callable[[T], U]) -> Bag[U]:
        return self.map_partitions(partial(_each, self.resources.send(function)))

    def shuffle(self, route: Callable[[T], Keyed], build: Callable[[int, list], U], homes: Sequence[int]) -> Bag[U]:
        pieces = self.map_partitions(partial(_all_of_each, self.resources.send(route)))
        arrived = pieces.partition_by(max(homes) + 1, lambda number: homes[number])
        return arrived.map_partitions(partial(_built, self.resources.send(build)))

    def collect(self, function: Callable[[T], U]) -> list[U]:
        with self._for_one_job() as resources:
            return self.map_partitions(partial(_each, resources.send(function))).elements()

    def reduce(
        self,
        task: Callable[[T], Keyed],
        combine: Callable[[Any, Any], Any],
        finish: Callable[[Any, Any], U],
        tasks: int,
    ) -> dict[Any, U]:
        with self._for_one_job() as resources:
            pairs = self.map_partitions(partial(_all_of_each, resources.send(task)))
            if not tasks:
                return dict(merged(group, combine, finish) for group in by_key(pairs.elements()).items())
            summed = pairs.reduce_by_key(combine, tasks)
            return dict(summed.map_partitions(partial(_finished, resources.send(finish))).elements())


@dataclass(frozen=True)
class Executors:
    resources: SparkResources
    remote: bool = True

    @property
    def count(self) -> int:
        return self.resources.cores

    def spread(self, function: Callable[[Any], U], parts: Sequence[Any]) -> list[U]:
        return self.resources.parallelize(parts).collect(function)
