"""Where to cut the data into blocks: between series where that is enough, and through one where it is not."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy import ndarray

from intertx_spark.mining.arrays import group_rows
from intertx_spark.mining.database.fragments import Sample
from intertx_spark.mining.database.transactions import TIME, Transactions
from intertx_spark.mining.tuning import Tuning

_ENDS = np.iinfo(np.int64)


def block_count(size: int, cores: int, tuning: Tuning) -> int:
    """Enough blocks to bound their size, and a multiple of the cores unless that makes them tiny."""
    needed = math.ceil(size / tuning.block_size / cores) * cores
    return tuning.blocks or min(needed, math.ceil(size / tuning.smallest_block))


@dataclass(frozen=True)
class Region:
    """The keys that a block owns, both ends included. Regions tile all keys, occupied or not."""

    low: ndarray
    high: ndarray

    @staticmethod
    def everything(axes: int) -> "Region":
        return Region(np.full(axes, _ENDS.min), np.full(axes, _ENDS.max))

    def is_cut(self, axes: int | slice) -> bool:
        return bool((self.low[axes] > _ENDS.min).any() or (self.high[axes] < _ENDS.max).any())

    @property
    def shares_series(self) -> bool:
        return self.is_cut(slice(TIME, None))

    def cut(self, axis: int, at: int) -> tuple["Region", "Region"]:
        high, low = self.high.copy(), self.low.copy()
        high[axis], low[axis] = at - 1, at
        return Region(self.low, high), Region(low, self.high)


@dataclass(frozen=True)
class _Cut:
    axis: int
    at: int
    below: "_Cut | int"
    above: "_Cut | int"
    blocks: int  # below it


@dataclass
class Partitioner:
    """A k-d tree over keys. A block gets the transactions of its region and those within `halo` of it."""

    halo: ndarray
    tuning: Tuning
    whole_steps: bool  # never cut space
    regions: list[Region] = field(default_factory=list)
    homes: list[int] = field(default_factory=list)  # each block's Spark partition; neighbours may share one
    root: _Cut | int = 0
    skips_holes: bool = True  # whether a `step` beside the time means that

    @staticmethod
    def plan(
        sample: Sample, blocks: int, halo: ndarray, cores: int, tuning: Tuning, whole_steps: bool = False
    ) -> "Partitioner":
        """Cuts the keys into about `blocks` regions that hold equal shares of the sample."""
        partitioner = Partitioner(np.concatenate([[0, 0], halo]).astype(np.int64), tuning, whole_steps)
        shares: list[float] = []
        share = sample.share * (blocks / sample.share.sum())
        partitioner.root = partitioner._split(sample, sample.keys, share, Region.everything(len(sample.keys)), shares)
        middles = np.cumsum(shares) - np.array(shares) / 2
        # Blocks in one partition add up their counts before the shuffle. That pays if it leaves no core idle.
        sizes = range(2, tuning.blocks_in_a_partition + 1)
        together = max((n for n in sizes if blocks % (n * cores) == 0 or blocks > 8 * n * cores), default=1)
        homes = np.minimum(middles.astype(int), blocks - 1) // together
        partitioner.homes = np.unique(homes, return_inverse=True)[1].tolist()
        return partitioner

    def _axis(self, keys: ndarray, blocks: int) -> int | None:
        """The axis to cut next: between series if there are several, or else where halos cost least."""
        extent = keys.max(axis=1).astype(float) - keys.min(axis=1)
        for axis in range(TIME):
            if (keys[axis] != keys[axis, 0]).any():
                return axis
        halos = (extent / (self.halo + 1))[TIME : TIME + 1 if self.whole_steps else None]
        if halos[0] >= self.tuning.halos_in_a_block * blocks:
            return TIME
        return TIME + int(halos.argmax()) if halos.any() else None

    def _split(self, sample: Sample, keys: ndarray, share: ndarray, region: Region, shares: list[float]) -> _Cut | int:
        blocks = round(share.sum())
        axis = self._axis(keys, blocks) if blocks > 1 else None
        if axis is None:
            self.regions.append(region)
            shares.append(float(share.sum()))
            return len(self.regions) - 1
        series = int(keys[0, 0])
        if axis >= TIME and max(region.low[0], sample.low[0]) < series:
            # Give the series a region of its own first, or series that the sample missed would be cut too.
            axis, at = 0, series
        elif axis >= TIME and min(region.high[0], sample.high[0]) > series:
            axis, at = 0, series + 1
        else:
            values, value_of = np.unique(keys[axis], return_inverse=True)
            below_each = np.cumsum(np.bincount(value_of, share))[:-1]
            at = int(values[1 + np.abs(below_each - share.sum() * (blocks // 2) / blocks).argmin()])
        is_below = keys[axis] < at
        earlier = len(self.regions)
        below, above = (
            self._split(sample, keys[:, side], share[side], part, shares)
            for side, part in zip((is_below, ~is_below), region.cut(axis, at), strict=True)
        )
        return _Cut(axis, at, below, above, len(self.regions) - earlier)

    def in_two_steps(self) -> tuple["Partitioner", list["Partitioner"]]:
        """One that routes to the square root of the number of blocks, and for each of those, one that routes on."""
        rest: list[Partitioner] = []

        def top(node: _Cut | int) -> _Cut | int:
            if isinstance(node, _Cut) and node.blocks**2 > len(self.regions):
                return replace(node, below=top(node.below), above=top(node.above))
            rest.append(replace(self, root=node))
            return len(rest) - 1

        return replace(self, root=top(self.root)), rest

    def route(self, transactions: Transactions) -> Iterator[tuple[int, Transactions]]:
        """The transactions for each block, halo included."""
        for block, rows in self.rows_by_block(transactions):
            yield block, transactions if len(rows) == len(transactions) else transactions.take(rows)

    def rows_by_block(self, transactions: Transactions) -> Iterator[tuple[int, ndarray]]:
        # With holes skipped, only a transaction tells when a step was, so each block gets one from each step.
        tells_time = np.zeros(len(transactions), bool)
        if (
            self.skips_holes
            and transactions.step is not None
            and len(transactions.keys) > TIME + 1
            and len(self.regions) > 1
        ):
            tells_time[group_rows(list(transactions.keys[: TIME + 1]))[1]] = True
        waiting = [(self.root, np.arange(len(transactions)))]
        while waiting:
            node, rows = waiting.pop()
            if len(rows) and isinstance(node, _Cut):
                keys, halo = transactions.keys[node.axis], int(self.halo[node.axis])
                keys = keys if len(rows) == len(keys) else keys.take(rows)
                both = tells_time[rows] if node.axis > TIME else False
                waiting.append((node.above, rows.compress((keys >= node.at - halo) | both)))
                waiting.append((node.below, rows.compress((keys < node.at + halo) | both)))
            elif len(rows) and isinstance(node, int):
                yield node, rows
