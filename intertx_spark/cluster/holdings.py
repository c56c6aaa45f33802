"""What a run keeps on the cluster, so that all of it can be let go at once."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from pyspark import Broadcast, SparkContext, StorageLevel

_LARGEST_IN_A_TASK = 64 * 1024


@dataclass(frozen=True)
class Parcel:
    """A value on its way to the executors: inside the task if it is small, and broadcast if not."""

    content: bytes | Broadcast

    def open(self) -> Any:
        return pickle.loads(self.content if isinstance(self.content, bytes) else self.content.value)


class Holdings(ExitStack):
    def __init__(self, context: SparkContext) -> None:
        super().__init__()
        self.context = context

    def send(self, value: object) -> Parcel:
        content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        if len(content) <= _LARGEST_IN_A_TASK:
            return Parcel(content)
        broadcast = self.context.broadcast(content)
        self.callback(broadcast.destroy, blocking=True)
        return Parcel(broadcast)

    def keep(self, distributed: Any) -> Any:
        """Store an RDD or a DataFrame, on disk where memory is short."""
        distributed.persist(StorageLevel.MEMORY_AND_DISK)
        self.callback(distributed.unpersist, blocking=True)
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
