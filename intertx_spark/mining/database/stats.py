"""Statistics of the blocks: the number of reference points in each period, and what the notes tell the user."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.clock import DAY, Clock
from intertx_spark.errors import IntertxError, counted
from intertx_spark.mining.bag import Bag, unchanged
from intertx_spark.mining.database.block_view import BlockView, ScanContext, on_view
from intertx_spark.mining.database.blocks import Block


@dataclass
class DatabaseStats:
    points: ndarray  # by period: its reference points, as Python integers
    period_sizes: ndarray  # by period: its transactions and their items, added up
    heaviest: ndarray  # by period: the largest value of the weight column
    sizes: ndarray  # by number of items: the transactions with rows
    weekdays: ndarray  # from Monday: the transactions with items
    first_step: int
    last_step: int
    left_out: int  # baskets over max_basket_size
    disagreeing: int  # baskets whose rows differ in weight
    low: ndarray  # by dimension: the least position
    high: ndarray
    series_ends: ndarray  # the number of series, and the sums of their first and of their last times

    def __add__(self, other: "DatabaseStats") -> "DatabaseStats":
        sizes = np.zeros(max(len(self.sizes), len(other.sizes)), np.int64)
        for part in (self.sizes, other.sizes):
            sizes[: len(part)] += part
        return DatabaseStats(
            self.points + other.points,
            self.period_sizes + other.period_sizes,
            np.maximum(self.heaviest, other.heaviest),
            sizes,
            self.weekdays + other.weekdays,
            min(self.first_step, other.first_step),
            max(self.last_step, other.last_step),
            self.left_out + other.left_out,
            self.disagreeing + other.disagreeing,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.series_ends + other.series_ends,
        )

    @property
    def total(self) -> int:
        """The number of reference points."""
        return int(self.points.sum())

    @property
    def occupied(self) -> int:
        """The number of transactions that hold an item."""
        return int(self.sizes[1:].sum())


def _weekdays(clock: Clock | None, steps: ndarray) -> ndarray:
    if clock is None or clock.step.unit not in ("second", "day") or clock.step.longest > DAY:
        return np.zeros(7, np.int64)
    first_day = clock.weekday(clock.start(0) + DAY // 2)
    days = clock.step.longest / DAY
    return np.bincount((steps * days.numerator // days.denominator + first_day) % 7, minlength=7)


def _block_stats(clock: Clock | None, view: BlockView) -> Iterator[tuple[int, DatabaseStats]]:
    transactions, periods = view.transactions, len(view.context.period_starts)
    sizes, steps = transactions.sizes[view.owned], transactions.steps[view.owned]
    period, heaviest, disagreeing = view.context.period_of(steps), np.zeros(periods), 0
    if transactions.weight is not None:
        disagreeing = int(np.isnan(transactions.weight).sum())
        np.fmax.at(heaviest, period, transactions.weight)
    if len(transactions) == len(view.series_starts) and view.block.boxes is None:
        points = np.bincount(period, minlength=periods).astype(object)
    else:
        points, no_margin = np.zeros(periods, object), np.zeros(2 * len(view.points.position), np.int64)
        np.add.at(points, view.timeline.period, view.population(no_margin).astype(object))
    first, last = int(steps.min(initial=limits.POSITION)), int(steps.max(initial=-limits.POSITION))
    by_period = points, np.bincount(period, sizes + 1, periods), heaviest
    weekdays = _weekdays(clock, steps[sizes > 0])
    (low, high), faults = view.boxes, (view.block.left_out, disagreeing)
    box = low.min(axis=1, initial=limits.POSITION), high.max(axis=1, initial=-limits.POSITION)
    last = int(box[1][0]) if transactions.step is None else last  # with `until`, that lies past the rows
    ends_here = (view.owned_boxes[1] == high).all(axis=0) & (view.owned_boxes[0] <= high).all(axis=0)
    series_ends = np.array([ends_here.sum(), *(end[0, ends_here].sum(dtype=float) for end in (low, high))])
    yield 0, DatabaseStats(*by_period, np.bincount(sizes), weekdays, first, last, *faults, *box, series_ends)


def collect_stats(blocks: Bag[Block], count: int, context: ScanContext, clock: Clock | None) -> DatabaseStats:
    """Reads the `count` blocks once, and refuses baskets that are too large or have several weights."""
    small = 4 * count * len(context.period_starts) < context.tuning.small_sum
    stats = blocks.reduce(partial(on_view, partial(_block_stats, clock), context), add, unchanged, int(not small))[0]
    if stats.disagreeing:
        raise IntertxError(
            f"weight differs between the rows of {counted(stats.disagreeing, 'basket')}. "
            "Give all rows of a basket the same weight."
        )
    if len(stats.sizes) - 1 > limits.BASKET_ITEMS:
        raise IntertxError(
            f"A transaction holds {len(stats.sizes) - 1:,} items, and the limit is {limits.BASKET_ITEMS:,}. "
            "Split it with a finer step, series or basket. If it is a basket, max_basket_size leaves it out."
        )
    return stats


def _basket_weighted_counts(view: BlockView) -> list[tuple[int, ndarray]]:
    line, weighted_counts = view.timeline, np.zeros(len(view.context.period_starts), np.int64)
    np.add.at(weighted_counts, line.period, line.weight * np.diff(line.start, append=len(view.transactions)))
    return [(0, weighted_counts.astype(object))]


def basket_weighted_counts(blocks: Bag[Block], context: ScanContext) -> ndarray:
    """By period, the weight of its baskets, where each has a weight of its own."""
    return blocks.reduce(partial(on_view, _basket_weighted_counts, context), add, unchanged, tasks=0)[0]
