"""From fragments to blocks: merged, sorted transactions with a halo, so that each occurrence lies in one block."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.cells import as_sets
from intertx_spark.mining.arrays import group_rows, run_starts, sort_key
from intertx_spark.mining.bag import Bag
from intertx_spark.mining.cells import TIME, Cells
from intertx_spark.mining.fragments import Census, Fragment, Sample
from intertx_spark.mining.layout import Layout, Region
from intertx_spark.mining.vocabulary import Vocabulary

BLOCK_SIZE = 4_000_000  # cells and items together
_SMALLEST_BLOCK = 100_000

Series = tuple[int, int]


@dataclass
class Block:
    """Cells sorted by series, space and time, in that order."""

    number: int
    cells: Cells
    region: Region
    left_out: int = 0  # baskets over max_basket_size

    def series_starts(self) -> ndarray:
        return run_starts(list(self.cells.keys[:TIME]))

    def series_names(self) -> list[Series]:
        return [(a, b) for a, b in self.cells.keys[:TIME, self.series_starts()].T.tolist()]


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


def _merge(pieces: list[Cells], codes: int) -> Cells:
    cells = Cells.concatenate(pieces)
    key = sort_key([group_rows(list(cells.keys[:TIME]))[0], *cells.keys[TIME + 1 :], cells.keys[TIME]])
    if (key[1:] < key[:-1]).any():
        cells = cells.take(np.argsort(key))
    cells = cells.join_runs()
    ptr, items = as_sets(cells.ptr, cells.items, codes)
    return replace(cells, ptr=ptr, items=items)


def _build(
    number: int, pieces: list[Cells], layout: Layout, vocabulary: Vocabulary, largest: int | None, final: bool = True
) -> Block:
    cells = _merge(pieces, len(vocabulary.raw))
    block = Block(number, cells, layout.regions[number])
    if not final:
        return block
    if largest is not None:
        block.cells = cells.take(np.flatnonzero(cells.sizes <= largest))
        block.left_out = len(cells) - len(block.cells)
    block.cells = vocabulary.expand(block.cells)
    return block


def _alone(build: Callable[[int, list[Cells]], Block], cells: Cells) -> Block:
    return build(0, [cells])


def _step_ranks(block: Block) -> ndarray:
    """For each cell, how many of its series' steps in this block come before its own."""
    starts = block.series_starts()
    lengths = np.diff(starts, append=len(block.cells))
    series = np.repeat(np.arange(len(starts)), lengths)
    steps = np.unique(sort_key([series, block.cells.keys[TIME]]), return_inverse=True)[1]
    return steps - np.repeat(np.minimum.reduceat(steps, starts), lengths)


def _shared_steps(block: Block) -> list[tuple[Series, int, int]]:
    if not block.region.shares_series:
        return []
    counts = np.maximum.reduceat(_step_ranks(block), block.series_starts()) + 1
    return [(name, int(block.region.low[TIME]), int(n)) for name, n in zip(block.series_names(), counts, strict=True)]


def _close_holes(earlier: dict[tuple[Series, int], int], block: Block) -> Cells:
    keys = block.cells.keys.copy()
    keys[TIME] = _step_ranks(block)
    if block.region.shares_series:
        carried = [earlier[name, int(block.region.low[TIME])] for name in block.series_names()]
        keys[TIME] += np.repeat(carried, np.diff(block.series_starts(), append=len(block.cells)))
    return replace(block.cells, keys=keys, step=block.cells.keys[TIME])


def _without_holes(blocks: Bag[Block]) -> Bag[Cells]:
    """Number each series' steps 0, 1, 2 ... The count is carried between the blocks of a long series."""
    earlier: dict[tuple[Series, int], int] = {}
    total: dict[Series, int] = {}
    for name, start, steps in sorted(part for parts in blocks.collect(_shared_steps) for part in parts):
        earlier[name, start] = total.get(name, 0)
        total[name] = earlier[name, start] + steps
    return blocks.map(partial(_close_holes, earlier))


def _keyed_by_time(block: Block) -> Cells:
    """Baskets named by their step and a serial number, so that a range of names is a range of time."""
    keys = block.cells.keys.copy()
    keys[0], keys[1] = block.cells.steps, (block.number << 32) + np.arange(len(block.cells))
    return replace(block.cells, keys=keys)


def arrange(
    fragments: Bag[Fragment], census: Census, vocabulary: Vocabulary, how: Arrangement
) -> tuple[Bag[Block], Layout, Sample]:
    """The blocks, their layout, and the sample of keys it was planned on."""
    cells, sample = fragments.map(vocabulary.recode), census.sample
    build = partial(_build, vocabulary=vocabulary, largest=how.max_basket_size)
    if how.rows_are_transactions:
        layout = Layout.plan(sample, 1, how.halo, how.cores)
        return cells.map(partial(_alone, partial(build, layout=layout))).kept(), layout, sample
    if how.skip_holes or how.baskets_by_time:
        layout = Layout.plan(sample, how.blocks, np.zeros_like(how.halo), how.cores, whole_steps=True)
        merged = cells.shuffle(layout.route, partial(build, layout=layout, final=False), layout.homes).kept()
        cells = _without_holes(merged) if how.skip_holes else merged.map(_keyed_by_time)
        sample = Sample.merge(cells.collect(Sample.of))
    layout = Layout.plan(sample, how.blocks, how.halo, how.cores)
    return cells.shuffle(layout.route, partial(build, layout=layout), layout.homes).kept(), layout, sample
