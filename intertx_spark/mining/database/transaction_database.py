"""The data as the search sees it: something to sum a task over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from intertx_spark.mining.bag import Bag, Keyed, Workers
from intertx_spark.mining.database.block_view import BlockView, ScanContext
from intertx_spark.mining.database.blocks import Block
from intertx_spark.mining.exact import dtype_for

U = TypeVar("U")

SLICE = 1 << 18  # array elements in one record of a shuffle
_SMALL_SUM = 4_000_000  # elements from all blocks together that the driver may add up itself


@dataclass
class TransactionDatabase:
    blocks: Bag[Block]
    block_count: int
    context: ScanContext
    workers: Workers
    points: int = 0  # N
    weighted_count: int = 0  # the weight of all reference points
    scans: int = 0

    @property
    def dtype(self) -> Any:
        return self.context.dtype

    def set_totals(self, points: int, weighted_count: int) -> None:
        self.points, self.weighted_count = points, weighted_count
        self.context = replace(self.context, dtype=dtype_for(max(points, weighted_count)))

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
        combine: Callable[[Any, Any], Any] = add,
        small: bool = False,
    ) -> dict[Any, U]:
        return self.blocks.reduce(partial(on_view, task, self.context), combine, finish, small)

    def sum(self, task: Callable[[BlockView], ndarray], shape: tuple[int, ...]) -> ndarray:
        """One scan, which adds up the array that `task` makes of each block."""
        self.scans += 1
        small = self.block_count * int(np.prod(shape)) <= _SMALL_SUM
        parts = self.reduce(partial(_sliced, task, self.dtype), unchanged, small=small)
        return np.concatenate([parts[start] for start in sorted(parts)]).reshape(shape)


def on_view(task: Callable[[BlockView], U], context: ScanContext, block: Block) -> U:
    return task(BlockView(block, context))


def unchanged(_key: Any, value: U) -> U:
    return value


def slices(values: ndarray, size: int = SLICE) -> Iterator[tuple[int, ndarray]]:
    flat = values.ravel()
    for start in range(0, max(len(flat), 1), size):
        yield start, flat[start : start + size]


def _sliced(task: Callable[[BlockView], ndarray], dtype: Any, view: BlockView) -> Keyed:
    return slices(task(view).astype(dtype, copy=False))
