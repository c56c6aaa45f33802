"""One block as a task sees it: its series' boxes, the weights along its time axis, and its windows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.windows import Places
from intertx_spark.mining.arrays import group_rows, offsets, run_starts
from intertx_spark.mining.database.blocks import Block, Series
from intertx_spark.mining.database.transactions import TIME
from intertx_spark.mining.database.weights import Weighting
from intertx_spark.mining.database.window import Window
from intertx_spark.mining.database.window_chunks import Chunk, copied, sliding
from intertx_spark.mining.exact import dtype_for
from intertx_spark.mining.tuning import TUNING, Tuning


@dataclass(frozen=True)
class ScanContext:
    """What a task must know beyond its block."""

    window: Window
    lowest: int = 0  # items with lower codes are too rare to matter; the others are numbered from here
    items: int = 1
    shared_boxes: dict[Series, tuple[ndarray, ndarray]] = field(default_factory=dict)
    period_starts: ndarray = field(default_factory=lambda: np.zeros(1, np.int64))  # each period's first step
    weighting: Weighting | None = None
    dtype: Any = np.int64  # holds any count or mass of the whole data
    tuning: Tuning = field(default_factory=TUNING.get)

    @property
    def codes(self) -> int:
        return len(self.window) * self.items


class Points(NamedTuple):
    """Reference points, sorted as cells are. One stands for `length` points that follow each other in time."""

    series: ndarray
    position: ndarray  # by dimension
    length: ndarray | None = None

    def take(self, rows: ndarray) -> "Points":
        length = None if self.length is None else self.length[rows]
        return Points(self.series[rows], self.position.take(rows, axis=1), length)

    def places(self) -> Places:
        columns = [self.series, *self.position[1:]]
        starts = run_starts(columns)
        table = np.stack([column[starts] for column in columns], axis=1)
        return Places(table, np.append(starts, len(self.series)), np.ascontiguousarray(self.position[0]))


class Timeline(NamedTuple):
    """All of a block's series on one axis of moments, cut into pieces that lie in one period and have one weight."""

    base: ndarray  # by series: what turns its times into moments
    start: ndarray
    period: ndarray
    weight: ndarray

    def piece(self, moments: ndarray) -> ndarray:
        return np.searchsorted(self.start[1:], moments, side="right")


class BlockView:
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
        region = self.block.region
        inside = (position >= region.low[TIME:, None]) & (position <= region.high[TIME:, None])
        return np.logical_and.reduce(inside)

    @cached_property
    def owned(self) -> ndarray:
        """The cells that are not halo."""
        shared = self.block.region.shares_series
        return np.flatnonzero(self.owns(self.points.position)) if shared else np.arange(len(self.transactions))

    @cached_property
    def origins(self) -> Points:
        return self.points if len(self.owned) == len(self.transactions) else self.points.take(self.owned)

    @cached_property
    def seen_boxes(self) -> tuple[ndarray, ndarray]:
        """The least and greatest positions in this block, by dimension and series."""
        position = self.points.position
        if len(self.series_starts) == len(self.transactions):
            return position, position
        low, high = (end.reduceat(position, self.series_starts, axis=1) for end in (np.minimum, np.maximum))
        return low, high

    @cached_property
    def boxes(self) -> tuple[ndarray, ndarray]:
        if not self.block.region.shares_series:
            return self.seen_boxes
        low, high = zip(*(self.context.shared_boxes[name] for name in self.block.series_names()), strict=True)
        return np.array(low).T, np.array(high).T

    @cached_property
    def owned_boxes(self) -> tuple[ndarray, ndarray]:
        (low, high), region = self.boxes, self.block.region
        return np.maximum(low, region.low[TIME:, None]), np.minimum(high, region.high[TIME:, None])

    @cached_property
    def step_axis(self) -> tuple[ndarray, ndarray]:
        """Where times are not steps: each series' base, and a cell at each moment."""
        low, high = self.seen_boxes
        ends = offsets(high[0] - low[0] + 1)
        base, cell = ends[:-1] - low[0], np.zeros(ends[-1], np.int64)
        cell[base[self.points.series] + self.points.position[0]] = np.arange(len(self.transactions))
        return base, cell

    @cached_property
    def timeline(self) -> Timeline:
        starts, weighting, transactions = self.context.period_starts, self.context.weighting, self.transactions
        if transactions.weight is None and (transactions.step is None or len(starts) == 1):
            period = np.arange(len(starts))
            weight = weighting.integers(period, None) if weighting else np.ones(len(starts), np.int64)
            return Timeline(np.zeros(len(self.series_starts), np.int64), starts, period, weight)
        base, cell = self.step_axis
        period = np.searchsorted(starts[1:], transactions.steps[cell], side="right")
        own = None if transactions.weight is None else transactions.weight[cell]
        weight = weighting.integers(period, own) if weighting else np.ones(len(cell), np.int64)
        start = run_starts([period, weight])
        return Timeline(base, start, period[start], weight[start])

    def moments(self, points: Points) -> ndarray:
        return self.timeline.base[points.series] + points.position[0]

    @cached_property
    def _origin_pieces(self) -> ndarray:
        return self.timeline.piece(self.moments(self.origins))

    def weights(self, chunk: Chunk) -> ndarray:
        if self.context.weighting is None:
            return np.ones(len(chunk.origin), np.int64)
        return self.timeline.weight[self._origin_pieces[chunk.origin]]

    def periods(self, chunk: Chunk) -> ndarray:
        if len(self.context.period_starts) == 1:
            return np.zeros(len(chunk.origin), np.int32)
        return self.timeline.period[self._origin_pieces[chunk.origin]].astype(np.int32)

    @cached_property
    def _alike_series(self) -> tuple[ndarray, ndarray]:
        """One series of each shape, and how many have that shape: a million short series have few."""
        low, high = self.boxes
        when = [self.timeline.base + low[0]] if len(self.timeline.start) > 1 else []
        apart = [np.arange(low.shape[1])] if self.block.region.shares_series else []
        shape, example = group_rows([*(high - low), *when, *apart])
        return example, np.bincount(shape)

    def population(self, margin: ndarray) -> ndarray:
        """By piece of the timeline: the block's reference points with this much room before and after them."""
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
        """The windows of the owned cells, or of other origins. They hold the codes marked in `keep`, and maybe more."""
        window, lowest = self.context.window, self.context.lowest
        origins = self.origins if origins is None else origins
        keep, places = keep.reshape(len(window), self.context.items), self.points.places()
        if window.slides(keep) and (origins is self.origins or origins is self.points):
            owned = self.owned if origins is self.origins else np.arange(len(self.transactions))
            return sliding(self.transactions, places, owned, keep, lowest)
        starts = places if origins is self.points else origins.places()
        return copied(self.transactions, places, starts, origins.length is not None, window, keep, lowest)
