"""The scans of passes 1 and 2. Each block is counted on its own, and the counts are summed by `reduceByKey`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.pairs import add_singles
from intertx_spark.mining.bag import Keyed
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase, slices
from intertx_spark.mining.database.window_chunks import Chunk
from intertx_spark.mining.itemsets.trie import Counts

# Chunks of windows, each with its windows' weights. Without weights, a single 1 stands for all.
Chunks = Iterator[tuple[Chunk, ndarray]]
_ITEMS, _PAIRS = range(2)


class Counter(Protocol):
    """What a scan counts of the pairs. Both methods run where the blocks are."""

    @property
    def parts(self) -> Sequence[int]:
        """The keys that `count` may give."""

    def count(self, view: BlockView, chunks: Chunks) -> Keyed:
        """One block's counts, as (integer key, value) records."""

    def finish(self, key: int, total: Any) -> Any:
        """What the driver gets of one key's sum."""


def _chunks(view: BlockView, keep: ndarray, c1: ndarray) -> Chunks:
    """As each chunk goes by, add its items to the rows of `c1`: the counts, then any weighted counts."""
    for chunk in view.chunks(keep):
        weight = view.weights(chunk)
        for row, totals in enumerate(c1):
            add_singles(chunk.extents, chunk.codes, weight if row else np.ones_like(weight), totals)
        yield chunk, weight if view.context.weighting else weight[:1]


def _count_block(keep: ndarray, counter: Counter | None, c1_rows: int, view: BlockView) -> Keyed:
    c1 = np.zeros((c1_rows, len(keep)), np.int64)
    chunks = _chunks(view, keep, c1)
    if counter:
        yield from (((_PAIRS, key), value) for key, value in counter.count(view, chunks))
    for _ in chunks:  # without a counter, nothing has read them yet
        pass
    if c1_rows:
        parts = slices((c1 * keep).astype(view.context.dtype), view.context.tuning.slice_size)
        yield from (((_ITEMS, start), part) for start, part in parts)


def _finish(counter: Counter | None, key: tuple[int, int], total: Any) -> Any:
    return counter.finish(key[1], total) if counter and key[0] == _PAIRS else total


def scan(
    database: TransactionDatabase, keep: ndarray, counter: Counter | None = None, c1: Counts | None = None
) -> tuple[Counts, dict]:
    """One scan over the codes in `keep`. Returns C1, counted unless it is given, and `counter`'s results by key."""
    database.scans += 1
    c1_rows = 0 if c1 else 1 + database.weighted
    tasks = -(-c1_rows * len(keep) // database.context.tuning.slice_size) + (len(counter.parts) if counter else 0)
    count = partial(_count_block, keep, counter, c1_rows)
    sums = sorted(database.reduce(count, partial(_finish, counter), tasks).items())
    if not c1:
        freq, *weighted = np.concatenate([part for (kind, _), part in sums if kind == _ITEMS]).reshape(-1, len(keep))
        c1 = Counts(freq, weighted[0] if weighted else freq)
    return c1, {key: result for (kind, key), result in sums if kind == _PAIRS}
