"""The backend interface: what a run asks of Spark, and what it holds there until all is released at once."""

import gc
import pickle
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol
from uuid import uuid4
from zipimport import zipimporter

from pyspark import StorageLevel, TaskContext
from pyspark.sql import DataFrame, SparkSession

from intertx_spark.mining.bag import Bag
from intertx_spark.mining.tuning import TUNING
from intertx_spark.sessions import RUN, Run, is_one_machine
from intertx_spark.sql.settings import by_default

Announce = Callable[[str], None]
_OBJECTS_WORTH_FREEZING = 20_000  # only imports and compilation make so many
_STORING = {
    # Without this, a stored frame keeps all 200 partitions of its shuffle, however small. On Spark 3.5 it always does.
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
}


def settle_worker() -> None:
    """Spares a worker two chores between tasks, each of which takes longer than a small task.

    PySpark collects garbage after every task, so what the worker has imported is exempted from that. Older versions
    also read the index of each archive on the path again, once for each of its packages, though they never change.
    """
    if TaskContext.get() and len(gc.get_objects(generation=2)) > _OBJECTS_WORTH_FREEZING:
        gc.freeze()
        for importer in sys.path_importer_cache.values():
            if isinstance(importer, zipimporter):
                importer.invalidate_caches = lambda: None  # type: ignore[method-assign]


class Broadcast(Protocol):
    @property
    def value(self) -> bytes: ...


@dataclass(frozen=True)
class MaybeBroadcast:
    """A value on its way to the executors: inside the task if it is small, and broadcast if not."""

    content: bytes | Broadcast

    def open(self) -> Any:
        value = pickle.loads(self.content if isinstance(self.content, bytes) else self.content.value)
        settle_worker()
        return value


def pickled(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


def free(release: Callable[..., object]) -> None:
    with suppress(Exception):  # a lost executor has freed its part already, and must not cost a finished result
        release(blocking=True)


class SparkResources(ExitStack, ABC):
    """A context manager that destroys its broadcasts and unpersists its data on exit.

    classic.py and connect.py implement it, and backends.py chooses between them.
    """

    def __init__(self, spark: SparkSession) -> None:
        super().__init__()
        self.spark, self.tuning = spark, TUNING.get()
        self.stored = ExitStack()  # closing just this frees the stored data, and leaves the broadcasts

    @property
    @abstractmethod
    def cores(self) -> int:
        """The executors' cores, all together."""

    @property
    @abstractmethod
    def driver_cores(self) -> int:
        """How many of those are this machine's. The driver's threads can use them too, and cost no job."""

    @abstractmethod
    def _broadcast(self, content: bytes) -> bytes | Broadcast: ...

    @abstractmethod
    def _named_jobs(self) -> AbstractContextManager[Announce]:
        """A function that names the following jobs in Spark's UI."""

    @abstractmethod
    def bag(self, frame: DataFrame, elements: Callable[[int, Iterable[tuple]], Iterator], partitions: int) -> Bag:
        """`elements` gets each partition's number and rows. The frame is a kept one, with at least `partitions`."""

    @abstractmethod
    def parallelize(self, elements: Sequence[Any]) -> Bag:
        """The elements in order, shared among the cores."""

    @abstractmethod
    def rows_for(self, elements: Sequence[Any]) -> tuple[DataFrame, Callable[[Any], Any]]:
        """A frame of one column with a row for each element, and the function by which a task gets that element."""

    def send(self, value: object) -> MaybeBroadcast:
        content = pickled(value)
        return MaybeBroadcast(content if len(content) <= self.tuning.largest_in_a_task else self._broadcast(content))

    def coalesced(self, frame: DataFrame) -> DataFrame:
        """On one machine, no more partitions than cores: even an empty Python task costs tens of milliseconds."""
        return frame.coalesce(self.cores) if is_one_machine(self.spark) else frame

    def keep(self, frame: DataFrame) -> DataFrame:
        """The frame, stored so that using it again does not compute it again."""
        return self.store(self.unique(self.coalesced(frame)))

    @staticmethod
    def unique(frame: DataFrame) -> DataFrame:
        """Spark answers a query that equals a stored one from its cache, even if the files have changed."""
        return frame.where(f"'{uuid4().hex}' != ''")

    def store(self, distributed: Any) -> Any:
        """Stores an RDD or a DataFrame on the executors' disks, whose page cache is fast enough to feed Python.

        In memory, large byte arrays take more of the heap than Spark accounts for, and 2 GB executors run out.
        """
        with by_default(self.spark, _STORING if isinstance(distributed, DataFrame) else {}):
            distributed.persist(StorageLevel.DISK_ONLY)
        self.stored.callback(free, distributed.unpersist)
        self.callback(self.stored.close)
        return distributed

    def needed_by(self, frame: DataFrame, owner: object) -> DataFrame:
        """Keeps our owner from being collected while the frame lives, if the frame cannot do without stored data."""
        return frame

    def may_recompute(self, frame: DataFrame) -> bool:
        """Whether Spark computes a lost part of this kept frame again, from input that may have changed."""
        return True

    @contextmanager
    def running(self, progress: Announce | None = None, scratch: str | None = None) -> Iterator[Announce]:
        """Gives a function that announces a stage. What the block leaves on the server is removed on our exit."""
        self.callback(self.stored.close)
        token = RUN.set(Run(self.stored, scratch))
        try:
            with self._named_jobs() as name:

                def announce(line: str) -> None:
                    name(f"intertx: after {line}" if line.startswith("Pass") else f"intertx: {line}")
                    if progress:
                        progress(line)

                yield announce
        finally:
            RUN.reset(token)
