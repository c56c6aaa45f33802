"""The transactions as the search sees them: blocks over which a task is run and its results are added up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from intertx_spark.mining.bag import Bag, Keyed, Workers, unchanged
from intertx_spark.mining.database.block_view import BlockView, ScanContext, on_view
from intertx_spark.mining.database.blocks import Block

U = TypeVar("U")


@dataclass
class TransactionDatabase:
    """Only `scans` changes once it is built."""

    blocks: Bag[Block]
    block_count: int
    context: ScanContext
    workers: Workers
    points: int = 0  # the number of reference points, empty ones included
    weighted_count: int = 0  # the weight of all reference points
    scans: int = 0

    @property
    def dtype(self) -> Any:
        return self.context.dtype

    @property
    def weighted(self) -> bool:
        return self.context.weighting is not None

    @property
    def leaves_cores_idle(self) -> bool:
        """Whether the driver holds the blocks, and a scan would not use all the workers."""
        return self.blocks.in_memory and (self.workers.remote or self.block_count < self.workers.count)

    def collect(self, task: Callable[[BlockView], U]) -> list[U]:
        return self.blocks.collect(partial(on_view, task, self.context))

    def reduce(
        self,
        task: Callable[[BlockView], Keyed],
        finish: Callable[[Any, Any], U],
        tasks: int,
        combine: Callable[[Any, Any], Any] = add,
    ) -> dict[Any, U]:
        return self.blocks.reduce(partial(on_view, task, self.context), combine, finish, tasks)

    def sum(self, task: Callable[[BlockView], ndarray], shape: tuple[int, ...]) -> ndarray:
        """One scan, which adds up the array that `task` makes of each block."""
        self.scans += 1
        tuning, size = self.context.tuning, int(np.prod(shape))
        tasks = 0 if self.block_count * size <= tuning.small_sum else -(-size // tuning.slice_size)
        parts = self.reduce(partial(_sliced, task), unchanged, tasks)
        return np.concatenate([parts[number] for number in sorted(parts)]).reshape(shape)


def slices(values: ndarray, size: int) -> Iterator[tuple[int, ndarray]]:
    """An array in pieces keyed by their starts, so that several tasks can share in adding it up."""
    flat = values.ravel()
    for start in range(0, max(len(flat), 1), size):
        yield start, flat[start : start + size]


def _sliced(task: Callable[[BlockView], ndarray], view: BlockView) -> Keyed:
    """Keyed by their numbers, since Spark would send all multiples of a power of two to one task."""
    parts = slices(task(view).astype(view.context.dtype, copy=False), view.context.tuning.slice_size)
    return enumerate(part for _, part in parts)
