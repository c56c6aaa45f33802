"""The interfaces through which the miner runs tasks, and their versions in memory. cluster/bag.py has Spark's."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

T = TypeVar("T")
U = TypeVar("U")
Keyed = Iterable[tuple[Any, Any]]


class Workers(Protocol):
    """Cores that can run one function on many small arguments."""

    @property
    def count(self) -> int: ...

    @property
    def remote(self) -> bool:
        """Whether using them costs a Spark job."""

    def spread(self, function: Callable[[Any], U], parts: Sequence[Any]) -> list[U]: ...


class Bag(ABC, Generic[T]):
    """A partitioned collection with an RDD-like interface. A task may run twice, so it must have no side effects."""

    in_memory: ClassVar[bool]

    @abstractmethod
    def map(self, function: Callable[[T], U]) -> "Bag[U]": ...

    @abstractmethod
    def kept(self) -> "Bag[T]":
        """This bag, stored so that scanning it again does not compute it again."""

    @abstractmethod
    def shuffle(self, route: Callable[[T], Keyed], build: Callable[[int, list], U], homes: Sequence[int]) -> "Bag[U]":
        """`route` cuts each element into numbered pieces. `build` joins those numbered n, in partition `homes[n]`."""

    @abstractmethod
    def collect(self, function: Callable[[T], U]) -> list[U]: ...

    @abstractmethod
    def reduce(
        self,
        task: Callable[[T], Keyed],
        combine: Callable[[Any, Any], Any],
        finish: Callable[[Any, Any], U],
        tasks: int,
    ) -> dict[Any, U]:
        """Like `reduceByKey`, `mapValues` and `collect`. At most `tasks` combine the values; 0 is the driver."""


@dataclass(frozen=True)
class Threads:
    """The kernels release the GIL, so threads use the driver's cores."""

    count: int = 1
    remote: bool = False

    def spread(self, function: Callable[[Any], U], parts: Sequence[Any]) -> list[U]:
        if self.count == 1 or len(parts) < 2:
            return [function(part) for part in parts]
        return _in_threads(function, parts, self.count)


_task = threading.local()


def stop_flag() -> np.ndarray:
    """An array of one number, which becomes 1 when this thread's task is cancelled. A kernel can poll it."""
    return getattr(_task, "stop", np.zeros(1, np.int64))


def interruptible(function: Callable[[T], U], part: T) -> U:
    """Runs a long function that polls `stop_flag` in another thread, so that the caller can notice Ctrl-C."""
    return function(part) if hasattr(_task, "stop") else _in_threads(function, [part], 1)[0]


def _in_threads(function: Callable[[Any], U], parts: Sequence[Any], count: int) -> list[U]:
    stop = np.zeros(1, np.int64)
    pool = ThreadPoolExecutor(count, initializer=setattr, initargs=(_task, "stop", stop))
    try:
        return list(pool.map(function, parts))
    finally:
        stop[0] = 1
        pool.shutdown(cancel_futures=True)


def unchanged(_key: Any, value: U) -> U:
    return value


def by_key(pairs: Keyed) -> dict[Any, list]:
    grouped: dict[Any, list] = {}
    for key, value in pairs:
        grouped.setdefault(key, []).append(value)
    return grouped


def merged(
    group: tuple[Any, list], combine: Callable[[Any, Any], Any], finish: Callable[[Any, Any], U]
) -> tuple[Any, U]:
    return group[0], finish(group[0], reduce(combine, group[1]))


@dataclass
class MemoryBag(Bag[T]):
    elements: list[T]
    threads: Threads = Threads()
    in_memory = True

    def collect(self, function: Callable[[T], U]) -> list[U]:
        return self.threads.spread(function, self.elements)

    def map(self, function: Callable[[T], U]) -> Bag[U]:
        return MemoryBag(self.collect(function), self.threads)

    def kept(self) -> Bag[T]:
        return self

    def _grouped(self, task: Callable[[T], Keyed]) -> list[tuple[Any, list]]:
        results = self.collect(lambda element: list(task(element)))
        return list(by_key(pair for pairs in results for pair in pairs).items())

    def shuffle(self, route: Callable[[T], Keyed], build: Callable[[int, list], U], homes: Sequence[int]) -> Bag[U]:
        return MemoryBag(self._grouped(route), self.threads).map(lambda group: build(*group))

    def reduce(
        self,
        task: Callable[[T], Keyed],
        combine: Callable[[Any, Any], Any],
        finish: Callable[[Any, Any], U],
        tasks: int,
    ) -> dict[Any, U]:
        groups = self._grouped(task)
        return dict(self.threads.spread(lambda group: merged(group, combine, finish), groups))
