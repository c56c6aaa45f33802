"""Shuffles fragments into blocks of merged, sorted transactions.

A block owns a region of the keys. It also holds a halo: copies of the transactions within a window's reach of that
region. So each occurrence of an itemset is counted in exactly one block, with no help from the others.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.item_lists import as_sets
from intertx_spark.mining.arrays import run_starts, sort_key
from intertx_spark.mining.bag import Bag, unchanged
from intertx_spark.mining.database.fragments import LoadedInput, Sample
from intertx_spark.mining.database.partitioner import Partitioner, Region, block_count
from intertx_spark.mining.database.shuffling import to_blocks
from intertx_spark.mining.database.transactions import TIME, Transactions
from intertx_spark.mining.database.vocabulary import Vocabulary
from intertx_spark.mining.spec import MiningSpec

Series = tuple[int, int]


@dataclass
class Block:
    """Transactions sorted by series, space and time, in that order."""

    number: int
    transactions: Transactions
    region: Region
    left_out: int = 0  # baskets over max_basket_size
    # Only if its series continue past their rows here: the low and high ends of their whole boxes, then those of the
    # parts that this block owns. Each of the four is by dimension and series.
    boxes: ndarray | None = None
    raw_sizes: ndarray | None = None  # by transaction, if a hierarchy or a rule set has changed its items

    @property
    def basket_sizes(self) -> ndarray:
        """Each transaction's number of items, as the input has them."""
        return self.transactions.sizes if self.raw_sizes is None else self.raw_sizes

    def series_starts(self) -> ndarray:
        return run_starts(list(self.transactions.keys[:TIME]))

    def series_names(self) -> list[Series]:
        return [(a, b) for a, b in self.transactions.keys[:TIME, self.series_starts()].T.tolist()]

    def seen_boxes(self, series_starts: ndarray) -> tuple[ndarray, ndarray]:
        """The least and greatest positions in this block, by dimension and series."""
        position = self.transactions.keys[TIME:]
        if len(series_starts) == len(self.transactions):
            return position, position
        low, high = (end.reduceat(position, series_starts, axis=1) for end in (np.minimum, np.maximum))
        return low, high


def _merge(pieces: list[Transactions], codes: int) -> Transactions:
    transactions = Transactions.concatenate(pieces)
    if (order := transactions.sorting()) is not None:
        transactions = transactions.take(order)
    transactions = transactions.join_runs()
    ptr, items = as_sets(transactions.ptr, transactions.items, codes)
    return replace(transactions, ptr=ptr, items=items)


def _merged_block(regions: list[Region], codes: int, number: int, pieces: list[Transactions]) -> Block:
    return Block(number, _merge(pieces, codes), regions[number])


def _finished_block(
    regions: list[Region], vocabulary: Vocabulary, largest: int | None, number: int, pieces: list[Transactions]
) -> Block:
    """Merged, without the baskets of over `largest` items, and with the hierarchy applied."""
    merged = _merge(pieces, len(vocabulary.raw))
    kept = merged if largest is None else merged.take(np.flatnonzero(merged.sizes <= largest))
    raw_sizes = None if vocabulary.image is None else kept.sizes.astype(np.int32)
    return Block(number, vocabulary.expand(kept), regions[number], len(merged) - len(kept), raw_sizes=raw_sizes)


def _alone(build: Callable[[int, list[Transactions]], Block], transactions: Transactions) -> Block:
    return build(0, [transactions])


def _step_ranks(block: Block) -> ndarray:
    """For each transaction, how many of its series' steps in this block come before its own."""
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


def _shared_boxes(block: Block) -> list[tuple[Series, ndarray]]:
    """The low ends are negated, so that a maximum merges both ends."""
    if not block.region.shares_series:
        return []
    low, high = block.seen_boxes(block.series_starts())
    return list(zip(block.series_names(), np.vstack([-low, high]).T, strict=True))


def _with_boxes(shared: dict[Series, ndarray], block: Block) -> Block:
    if not (block.region.shares_series and len(block.transactions)):
        return block
    negated, high = np.split(np.stack([shared[name] for name in block.series_names()], axis=1), 2)
    owned = np.maximum(-negated, block.region.low[TIME:, None]), np.minimum(high, block.region.high[TIME:, None])
    return replace(block, boxes=np.stack([-negated, high, *owned]))


def _ending_at(until: int, block: Block) -> Block:
    if not len(block.transactions):
        return block
    boxes = np.stack(2 * block.seen_boxes(block.series_starts())) if block.boxes is None else block.boxes.copy()
    boxes[1, 0], boxes[3, 0] = until, min(until, block.region.high[TIME])
    return replace(block, boxes=boxes)


def split_into_blocks(
    loaded: LoadedInput, spec: MiningSpec, vocabulary: Vocabulary, halo: ndarray
) -> tuple[Bag[Block], int]:
    """The blocks and their number."""
    blocks, count = _blocks(loaded, spec, vocabulary, halo)
    return blocks if loaded.until is None else blocks.map(partial(_ending_at, loaded.until)), count


def _blocks(loaded: LoadedInput, spec: MiningSpec, vocabulary: Vocabulary, halo: ndarray) -> tuple[Bag[Block], int]:
    options, cores, sample = spec.options, loaded.workers.count, loaded.input_stats.sample
    transactions = loaded.fragments.map(vocabulary.recode)
    count = block_count(loaded.input_stats.size, cores, spec.tuning)
    if not (options.dimensions or options.basket):
        # Each row is a transaction, so each fragment becomes a block with no shuffle.
        build = partial(_finished_block, [Region.everything(len(sample.keys))], vocabulary, options.max_basket_size)
        return transactions.map(partial(_alone, build)).kept(), loaded.count
    if options.holes == "skip" and not options.basket:
        plan = Partitioner.plan(sample, count, np.zeros_like(halo), cores, spec.tuning, whole_steps=True)
        merge = partial(_merged_block, plan.regions, len(vocabulary.raw))
        transactions = _without_holes(to_blocks(transactions, loaded.count, sample, plan, merge).kept())
        sample = Sample.merge(transactions.collect(Sample.of))
    plan = Partitioner.plan(sample, count, halo, cores, spec.tuning)
    build = partial(_finished_block, plan.regions, vocabulary, options.max_basket_size)
    blocks = to_blocks(transactions, loaded.count, sample, plan, build).kept()
    if not any(region.shares_series for region in plan.regions):
        return blocks, len(plan.regions)
    # The series that are cut are fewer than the blocks, so the driver can hold their boxes.
    if (sample.low[:TIME] == sample.high[:TIME]).all():
        shared = {(int(sample.low[0]), int(sample.low[1])): np.append(-sample.low[TIME:], sample.high[TIME:])}
    else:
        shared = blocks.reduce(_shared_boxes, np.maximum, unchanged, tasks=0)
    return blocks.map(partial(_with_boxes, shared)), len(plan.regions)
