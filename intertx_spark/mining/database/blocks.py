"""From fragments to blocks: merged, sorted transactions with a halo, so that each occurrence lies in one block."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.item_lists import as_sets
from intertx_spark.mining.arrays import group_rows, run_starts, sort_key
from intertx_spark.mining.bag import Bag
from intertx_spark.mining.database.fragments import Fragment, InputStats, Sample
from intertx_spark.mining.database.partitioner import Partitioner, Region
from intertx_spark.mining.database.transactions import TIME, Transactions
from intertx_spark.mining.database.vocabulary import Vocabulary

BLOCK_SIZE = 4_000_000  # cells and items together
_SMALLEST_BLOCK = 100_000

Series = tuple[int, int]


@dataclass
class Block:
    """Cells sorted by series, space and time, in that order."""

    number: int
    transactions: Transactions
    region: Region
    left_out: int = 0  # baskets over max_basket_size

    def series_starts(self) -> ndarray:
        return run_starts(list(self.transactions.keys[:TIME]))

    def series_names(self) -> list[Series]:
        return [(a, b) for a, b in self.transactions.keys[:TIME, self.series_starts()].T.tolist()]


@dataclass(frozen=True)
class Arrangement:
    halo: ndarray
    blocks: int
    cores: int
    rows_are_transactions: bool = False
    skip_holes: bool = False
    baskets_by_time: bool = False
    max_basket_size: int | None = None


def block_count(size: int, cores: int) -> int:
    """Blocks of a bounded size, in whole rounds of the cores."""
    return min(math.ceil(size / BLOCK_SIZE / cores) * cores, math.ceil(size / _SMALLEST_BLOCK))


def _merge(pieces: list[Transactions], codes: int) -> Transactions:
    transactions = Transactions.concatenate(pieces)
    key = sort_key(
        [group_rows(list(transactions.keys[:TIME]))[0], *transactions.keys[TIME + 1 :], transactions.keys[TIME]]
    )
    if (key[1:] < key[:-1]).any():
        transactions = transactions.take(np.argsort(key))
    transactions = transactions.join_runs()
    ptr, items = as_sets(transactions.ptr, transactions.items, codes)
    return replace(transactions, ptr=ptr, items=items)


def _build(
    number: int,
    pieces: list[Transactions],
    partitioner: Partitioner,
    vocabulary: Vocabulary,
    largest: int | None,
    final: bool = True,
) -> Block:
    transactions = _merge(pieces, len(vocabulary.raw))
    block = Block(number, transactions, partitioner.regions[number])
    if not final:
        return block
    if largest is not None:
        block.transactions = transactions.take(np.flatnonzero(transactions.sizes <= largest))
        block.left_out = len(transactions) - len(block.transactions)
    block.transactions = vocabulary.expand(block.transactions)
    return block


def _alone(build: Callable[[int, list[Transactions]], Block], transactions: Transactions) -> Block:
    return build(0, [transactions])


def _step_ranks(block: Block) -> ndarray:
    """For each cell, how many of its series' steps in this block come before its own."""
    starts = block.series_starts()
    lengths = np.diff(starts, append=len(block.transactions))
    series = np.repeat(np.arange(len(starts)), lengths)
    steps = np.unique(sort_key([series, block.transactions.keys[TIME]]), return_inverse=True)[1]
    return steps - np.repeat(np.minimum.reduceat(steps, starts), lengths)


def _shared_steps(block: Block) -> list[tuple[Series, int, int]]:
    if not block.region.shares_series:
        return []
    counts = np.maximum.reduceat(_step_ranks(block), block.series_starts()) + 1
    return [(name, int(block.region.low[TIME]), int(n)) for name, n in zip(block.series_names(), counts, strict=True)]


def _close_holes(earlier: dict[tuple[Series, int], int], block: Block) -> Transactions:
    keys = block.transactions.keys.copy()
    keys[TIME] = _step_ranks(block)
    if block.region.shares_series:
        carried = [earlier[name, int(block.region.low[TIME])] for name in block.series_names()]
        keys[TIME] += np.repeat(carried, np.diff(block.series_starts(), append=len(block.transactions)))
    return replace(block.transactions, keys=keys, step=block.transactions.keys[TIME])


def _without_holes(blocks: Bag[Block]) -> Bag[Transactions]:
    """Number each series' steps 0, 1, 2 ... The count is carried between the blocks of a long series."""
    earlier: dict[tuple[Series, int], int] = {}
    total: dict[Series, int] = {}
    for name, start, steps in sorted(part for parts in blocks.collect(_shared_steps) for part in parts):
        earlier[name, start] = total.get(name, 0)
        total[name] = earlier[name, start] + steps
    return blocks.map(partial(_close_holes, earlier))


def _keyed_by_time(block: Block) -> Transactions:
    """Baskets named by their step and a serial number, so that a range of names is a range of time."""
    keys = block.transactions.keys.copy()
    keys[0], keys[1] = block.transactions.steps, (block.number << 32) + np.arange(len(block.transactions))
    return replace(block.transactions, keys=keys)


def arrange(
    fragments: Bag[Fragment], input_stats: InputStats, vocabulary: Vocabulary, how: Arrangement
) -> tuple[Bag[Block], Partitioner, Sample]:
    """The blocks, their layout, and the sample of keys it was planned on."""
    transactions, sample = fragments.map(vocabulary.recode), input_stats.sample
    build = partial(_build, vocabulary=vocabulary, largest=how.max_basket_size)
    if how.rows_are_transactions:
        partitioner = Partitioner.plan(sample, 1, how.halo, how.cores)
        return transactions.map(partial(_alone, partial(build, partitioner=partitioner))).kept(), partitioner, sample
    if how.skip_holes or how.baskets_by_time:
        partitioner = Partitioner.plan(sample, how.blocks, np.zeros_like(how.halo), how.cores, whole_steps=True)
        merged = transactions.shuffle(
            partitioner.route, partial(build, partitioner=partitioner, final=False), partitioner.homes
        ).kept()
        transactions = _without_holes(merged) if how.skip_holes else merged.map(_keyed_by_time)
        sample = Sample.merge(transactions.collect(Sample.of))
    partitioner = Partitioner.plan(sample, how.blocks, how.halo, how.cores)
    return (
        transactions.shuffle(partitioner.route, partial(build, partitioner=partitioner), partitioner.homes).kept(),
        partitioner,
        sample,
    )
