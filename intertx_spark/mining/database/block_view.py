"""One block as a task sees it: its reference points, their weights, and their windows.

A series' box is the least and greatest position of its rows in each dimension. Every point of the box is a reference
point, with or without a transaction. An origin is a reference point at which a window is opened.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.windows import Places
from intertx_spark.mining.arrays import group_rows, offsets, run_starts
from intertx_spark.mining.database.blocks import Block
from intertx_spark.mining.database.transactions import TIME
from intertx_spark.mining.database.weights import Periods, Weighting
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.database.window_chunks import Chunk, copied, sliding
from intertx_spark.mining.exact import dtype_for
from intertx_spark.mining.tuning import TUNING, Tuning

U = TypeVar("U")


@dataclass(frozen=True)
class ScanContext:
    """What every task of a scan must know besides its block. An extended item's code is `slot * items + item`."""

    window: Window
    periods: Periods | None = None
    weighting: Weighting | None = None
    lowest: int = 0  # items with lower codes are too rare to matter; the others are numbered from here
    items: int = 1
    dtype: Any = np.int64  # wide enough for any count or weighted count of the whole data
    tuning: Tuning = field(default_factory=TUNING.get)

    @property
    def codes(self) -> int:
        return len(self.window) * self.items

    @property
    def period_starts(self) -> ndarray:
        """Each period's first step. Without periods, all steps lie in one."""
        return self.periods.first_steps if self.periods else np.zeros(1, np.int64)

    def period_of(self, steps: ndarray) -> ndarray:
        return np.searchsorted(self.period_starts[1:], steps, side="right")


class Points(NamedTuple):
    """Reference points, sorted by series, space and time. Each stands for a run of `length` steps, if that is given."""

    series: ndarray
    position: ndarray  # by dimension
    length: ndarray | None = None

    def take(self, rows: ndarray) -> "Points":
        length = None if self.length is None else self.length[rows]
        return Points(self.series[rows], self.position.take(rows, axis=1), length)

    def places(self) -> Places:
        """The points grouped by series and place in space, as the kernels want them."""
        columns = [self.series, *self.position[1:]]
        starts = run_starts(columns)
        table = np.stack([column[starts] for column in columns], axis=1)
        return Places(table, np.append(starts, len(self.series)), np.ascontiguousarray(self.position[0]))


class Timeline(NamedTuple):
    """Periods and weights along time, in pieces that each lie in one period and have one weight.

    A moment is a time plus its series' base. Where series differ in their periods or weights (baskets, skipped holes),
    the bases lay them end to end on one axis.
    """

    base: ndarray  # by series
    start: ndarray
    period: ndarray
    weight: ndarray

    def piece(self, moments: ndarray) -> ndarray:
        return np.searchsorted(self.start[1:], moments, side="right")


class BlockView:
    """A block with its scan's context. What it derives is cached for the length of one task."""

    def __init__(self, block: Block, context: ScanContext) -> None:
        self.block, self.transactions, self.context = block, block.transactions, context

    @cached_property
    def series_starts(self) -> ndarray:
        return self.block.series_starts()

    @cached_property
    def points(self) -> Points:
        lengths = np.diff(self.series_starts, append=len(self.transactions))
        return Points(np.repeat(np.arange(len(lengths)), lengths), self.transactions.keys[TIME:])

    def owns(self, position: ndarray) -> ndarray:
        """Which positions lie in the block's region, inside their series' box or not."""
        region = self.block.region
        inside = (position >= region.low[TIME:, None]) & (position <= region.high[TIME:, None])
        return np.logical_and.reduce(inside)

    @cached_property
    def owned(self) -> ndarray:
        """The transactions that this block counts. The others are its halo."""
        if self.block.boxes is None:
            return np.arange(len(self.transactions))
        series, position, _ = self.points
        low, high = (end[:, series] if end.shape[1] > 1 else end for end in self.owned_boxes)
        return np.flatnonzero(np.logical_and.reduce((position >= low) & (position <= high)))

    @cached_property
    def origins(self) -> Points:
        return self.points if len(self.owned) == len(self.transactions) else self.points.take(self.owned)

    @cached_property
    def seen_boxes(self) -> tuple[ndarray, ndarray]:
        return self.block.seen_boxes(self.series_starts)

    @property
    def boxes(self) -> tuple[ndarray, ndarray]:
        """The series' whole boxes, which may reach into other blocks: low and high ends by dimension and series."""
        return self.seen_boxes if self.block.boxes is None else tuple(self.block.boxes[:2])

    @property
    def owned_boxes(self) -> tuple[ndarray, ndarray]:
        """The part of each box whose reference points this block counts."""
        return self.seen_boxes if self.block.boxes is None else tuple(self.block.boxes[2:])

    @cached_property
    def step_axis(self) -> tuple[ndarray, ndarray]:
        """For baskets and skipped holes: each series' base on the timeline, and a transaction at each moment."""
        low, high = self.seen_boxes
        ends = offsets(high[0] - low[0] + 1)
        base, row = ends[:-1] - low[0], np.zeros(ends[-1], np.int64)
        row[base[self.points.series] + self.points.position[0]] = np.arange(len(self.transactions))
        return base, row

    @cached_property
    def timeline(self) -> Timeline:
        starts, weighting, transactions = self.context.period_starts, self.context.weighting, self.transactions
        if transactions.weight is None and (transactions.step is None or len(starts) == 1):
            period = np.arange(len(starts))
            weight = weighting.integers(period, None) if weighting else np.ones(len(starts), np.int64)
            return Timeline(np.zeros(len(self.series_starts), np.int64), starts, period, weight)
        base, row = self.step_axis
        period = self.context.period_of(transactions.steps[row])
        own = None if transactions.weight is None else transactions.weight[row]
        weight = weighting.integers(period, own) if weighting else np.ones(len(row), np.int64)
        start = run_starts([period, weight])
        return Timeline(base, start, period[start], weight[start])

    def moments(self, points: Points) -> ndarray:
        return self.timeline.base[points.series] + points.position[0]

    @cached_property
    def _origin_pieces(self) -> ndarray:
        return self.timeline.piece(self.moments(self.origins))

    @cached_property
    def origin_weights(self) -> ndarray:
        if self.context.weighting is None:
            return np.ones(len(self.owned), np.int64)
        return self.timeline.weight[self._origin_pieces]

    def weights(self, chunk: Chunk) -> ndarray:
        return self.origin_weights[chunk.origin] if self.context.weighting else np.ones(len(chunk.origin), np.int64)

    def periods(self, chunk: Chunk) -> ndarray:
        if len(self.context.period_starts) == 1:
            return np.zeros(len(chunk.origin), np.int32)
        return self.timeline.period[self._origin_pieces[chunk.origin]].astype(np.int32)

    @cached_property
    def _alike_series(self) -> tuple[ndarray, ndarray]:
        """One series for each shape of box, and how many have that shape. A million short series have few shapes."""
        low, high = self.boxes
        when = [self.timeline.base + low[0]] if len(self.timeline.start) > 1 else []
        owned = [] if self.block.boxes is None else list(np.vstack(self.block.boxes[2:] - low))
        shape, example = group_rows([*(high - low), *when, *owned])
        return example, np.bincount(shape)

    def population(self, margin: ndarray) -> ndarray:
        """By piece of the timeline, the number of owned reference points at least `margin` from their box's ends."""
        series, copies = self._alike_series
        before, after = np.split(margin[:, None].astype(np.int64), 2)
        low = np.maximum(self.owned_boxes[0][:, series], self.boxes[0][:, series] + before)
        high = np.minimum(self.owned_boxes[1][:, series], self.boxes[1][:, series] - after)
        sides = np.maximum(high - low + 1, 0)
        dtype = dtype_for(np.maximum(sides, 1).prod(axis=0, dtype=float) @ copies)
        area = sides[1:].astype(dtype).prod(axis=0) * (copies * (sides[0] > 0)).astype(dtype)
        line = self.timeline
        if len(line.start) == 1:
            return np.array([(area * sides[0].astype(dtype)).sum()], dtype)
        first, end = line.base[series] + low[0], line.base[series] + low[0] + sides[0]
        edges = np.unique(np.concatenate([first, end, line.start]))
        change = np.zeros(len(edges), dtype)
        np.add.at(change, np.searchsorted(edges, first), area)
        np.subtract.at(change, np.searchsorted(edges, end), area)
        points = np.zeros(len(line.start), dtype)
        np.add.at(points, line.piece(edges[:-1]), np.cumsum(change)[:-1] * np.diff(edges).astype(dtype))
        return points

    def chunks(self, keep: ndarray, origins: Points | None = None) -> Iterator[Chunk]:
        """The windows at the owned transactions, or at `origins`. They hold at least the codes marked in `keep`."""
        window, lowest, tuning = self.context.window, self.context.lowest, self.context.tuning
        origins = self.origins if origins is None else origins
        keep, places = keep.reshape(len(window), self.context.items), self.points.places()
        if window.slides(keep, tuning.sliding_share) and (origins is self.origins or origins is self.points):
            owned = self.owned if origins is self.origins else np.arange(len(self.transactions))
            return sliding(self.transactions, places, owned, keep, lowest)
        starts = places if origins is self.points else origins.places()
        at_empty_points = origins.length is not None
        return copied(self.transactions, places, starts, at_empty_points, window, keep, lowest, tuning.chunk_codes)


def on_view(task: Callable[[BlockView], U], context: ScanContext, block: Block) -> U:
    return task(BlockView(block, context))
