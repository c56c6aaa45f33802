"""Tracks the broadcasts and the stored data of a run, so that all can be released at once."""

import gc
import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from pyspark import Broadcast, SparkContext, StorageLevel, TaskContext
from pyspark.sql import DataFrame

from intertx_spark.mining.tuning import TUNING
from intertx_spark.sql.settings import by_default

_OBJECTS_WORTH_FREEZING = 20_000  # only imports and compilation make so many
_STORING = {
    # Without this, a stored frame keeps all 200 partitions of its shuffle, however small. On Spark 3.5 it always does.
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
}


def settle_worker() -> None:
    """Exempts what a worker has imported from garbage collection.

    PySpark collects after every task, which takes longer than a small task once Numba is loaded.
    """
    if TaskContext.get() and len(gc.get_objects(generation=2)) > _OBJECTS_WORTH_FREEZING:
        gc.freeze()


@dataclass(frozen=True)
class MaybeBroadcast:
    """A value on its way to the executors: inside the task if it is small, and broadcast if not."""

    content: bytes | Broadcast

    def open(self) -> Any:
        value = pickle.loads(self.content if isinstance(self.content, bytes) else self.content.value)
        settle_worker()
        return value


def _free(release: Callable[..., object]) -> None:
    with suppress(Exception):  # a lost executor has freed its part already, and must not cost a finished result
        release(blocking=True)


class SparkResources(ExitStack):
    """A context manager that destroys its broadcasts and unpersists its data on exit."""

    def __init__(self, context: SparkContext) -> None:
        super().__init__()
        self.context, self.tuning = context, TUNING.get()
        self.stored = ExitStack()  # closing just this unpersists the data, and leaves the DataFrames usable

    def send(self, value: object) -> MaybeBroadcast:
        content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        if len(content) <= self.tuning.largest_in_a_task:
            return MaybeBroadcast(content)
        broadcast = self.context.broadcast(content)
        self.callback(_free, broadcast.destroy)
        return MaybeBroadcast(broadcast)

    def coalesced(self, frame: DataFrame) -> DataFrame:
        """On one machine, no more partitions than cores: even an empty Python task costs tens of milliseconds."""
        return frame.coalesce(self.context.defaultParallelism) if is_one_machine(self.context) else frame

    def keep(self, distributed: Any) -> Any:
        """Store an RDD or a DataFrame on the executors' disks, whose page cache is fast enough to feed Python.

        In memory, large byte arrays take more of the heap than Spark accounts for, and 2 GB executors run out.
        """
        is_frame = isinstance(distributed, DataFrame)
        if is_frame:
            # Spark answers an equal query from its cache, even if the files have changed. So make ours unique.
            distributed = self.coalesced(distributed).where(f"'{uuid4().hex}' != ''")
        with by_default(distributed.sparkSession, _STORING) if is_frame else nullcontext():
            distributed.persist(StorageLevel.DISK_ONLY)
        self.stored.callback(_free, distributed.unpersist)
        self.callback(self.stored.close)
        return distributed


@contextmanager
def named_jobs(context: SparkContext, progress: Callable[[str], None] | None = None) -> Iterator[Callable[[str], None]]:
    """A function that announces a stage, and names its jobs in Spark's UI. The caller's own name is put back."""
    callers = context.getLocalProperty("spark.job.description")

    def announce(line: str) -> None:
        context.setJobDescription(f"intertx: {'after ' * line.startswith('Pass')}{line}")
        if progress:
            progress(line)

    try:
        yield announce
    finally:
        context.setLocalProperty("spark.job.description", callers)  # type: ignore[arg-type]


def is_one_machine(context: SparkContext) -> bool:
    return context.master == "local" or str(context.master).startswith("local[")
