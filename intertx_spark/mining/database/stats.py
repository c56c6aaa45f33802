"""What the blocks hold, once rows are merged: N, the periods' sizes, and the facts that users are told."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.clock import DAY, Clock
from intertx_spark.errors import IntertxError, counted
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.blocks import Series
from intertx_spark.mining.database.fragments import Sample
from intertx_spark.mining.database.partitioner import Partitioner
from intertx_spark.mining.database.transaction_database import TransactionDatabase, unchanged


@dataclass
class DatabaseStats:
    points: ndarray  # by period, as Python integers
    heaviest: ndarray  # by period: the largest value of the weight column
    sizes: ndarray  # by number of items: the transactions with rows
    weekdays: ndarray  # from Monday: the transactions with items
    first_step: int
    last_step: int
    left_out: int
    disagreeing: int  # baskets whose rows differ in weight

    def __add__(self, other: "DatabaseStats") -> "DatabaseStats":
        sizes = np.zeros(max(len(self.sizes), len(other.sizes)), np.int64)
        for part in (self.sizes, other.sizes):
            sizes[: len(part)] += part
        return DatabaseStats(
            self.points + other.points,
            np.maximum(self.heaviest, other.heaviest),
            sizes,
            self.weekdays + other.weekdays,
            min(self.first_step, other.first_step),
            max(self.last_step, other.last_step),
            self.left_out + other.left_out,
            self.disagreeing + other.disagreeing,
        )

    @property
    def occupied(self) -> int:
        return int(self.sizes[1:].sum())


def _weekdays(clock: Clock | None, steps: ndarray) -> ndarray:
    if clock is None or clock.step.unit not in ("second", "day") or clock.step.longest > DAY:
        return np.zeros(7, np.int64)
    first_day = clock.weekday(clock.start(0) + DAY // 2)
    return np.bincount((steps * int(clock.step.longest) // DAY + first_day) % 7, minlength=7)


def _by_period(view: BlockView, values: ndarray) -> ndarray:
    sums = np.zeros(len(view.context.period_starts), object)
    np.add.at(sums, view.timeline.period, values.astype(object))
    return sums


def _everywhere(view: BlockView) -> ndarray:
    return view.population(np.zeros(2 * len(view.points.position), np.int64))


def _block_stats(clock: Clock | None, view: BlockView) -> list[tuple[int, DatabaseStats]]:
    transactions, starts = view.transactions, view.context.period_starts
    sizes, steps = transactions.sizes[view.owned], transactions.steps[view.owned]
    heaviest, disagreeing = np.zeros(len(starts)), 0
    if transactions.weight is not None:
        disagreeing = int(np.isnan(transactions.weight).sum())
        np.fmax.at(heaviest, np.searchsorted(starts[1:], steps, side="right"), transactions.weight)
    if len(transactions) == len(view.series_starts) and not view.block.region.shares_series:
        points = np.bincount(np.searchsorted(starts[1:], steps, side="right"), minlength=len(starts)).astype(object)
    else:
        points = _by_period(view, _everywhere(view))
    first, last = int(steps.min(initial=limits.POSITION)), int(steps.max(initial=-limits.POSITION))
    weekdays = _weekdays(clock, steps[sizes > 0])
    return [
        (
            0,
            DatabaseStats(
                points, heaviest, np.bincount(sizes), weekdays, first, last, view.block.left_out, disagreeing
            ),
        )
    ]


def _shared_boxes(view: BlockView) -> list[tuple[Series, ndarray]]:
    if not view.block.region.shares_series:
        return []
    low, high = view.seen_boxes
    return list(zip(view.block.series_names(), np.vstack([-low, high]).T, strict=True))


def find_shared_boxes(database: TransactionDatabase, partitioner: Partitioner, sample: Sample) -> None:
    """Give the setting the boxes of the series that lie in several blocks. They are fewer than the blocks."""
    if not any(region.shares_series for region in partitioner.regions):
        return
    if (sample.low[:2] == sample.high[:2]).all():
        boxes = {(int(sample.low[0]), int(sample.low[1])): (sample.low[2:], sample.high[2:])}
    else:
        found = database.reduce(_shared_boxes, unchanged, np.maximum, small=True)
        boxes = {name: (-ends[: len(ends) // 2], ends[len(ends) // 2 :]) for name, ends in found.items()}
    database.context = replace(database.context, shared_boxes=boxes)


def collect_stats(database: TransactionDatabase, clock: Clock | None) -> DatabaseStats:
    small = database.block_count * len(database.context.period_starts) < 1_000_000
    stats = database.reduce(partial(_block_stats, clock), unchanged, small=small)[0]
    if stats.disagreeing:
        raise IntertxError(
            f"weight differs between the rows of {counted(stats.disagreeing, 'basket')}. "
            "Give all rows of a basket the same weight."
        )
    if len(stats.sizes) - 1 > limits.BASKET_ITEMS:
        raise IntertxError(
            f"A transaction holds {len(stats.sizes) - 1:,} items, and the limit is {limits.BASKET_ITEMS:,}. "
            "Use a finer step, series or basket, or leave such baskets out with max_basket_size."
        )
    database.set_totals(int(stats.points.sum()), int(stats.points.sum()))
    return stats


def _basket_weighted_counts(view: BlockView) -> list[tuple[int, ndarray]]:
    line, weighted_counts = view.timeline, np.zeros(len(view.context.period_starts), np.int64)
    np.add.at(weighted_counts, line.period, line.weight * np.diff(line.start, append=len(view.transactions)))
    return [(0, weighted_counts.astype(object))]


def period_weighted_counts(database: TransactionDatabase, stats: DatabaseStats, by_basket: bool) -> ndarray:
    """The weight of each period's reference points."""
    weighting = database.context.weighting
    if weighting is None:
        return stats.points
    if by_basket:
        return database.reduce(_basket_weighted_counts, unchanged, small=True)[0]
    return stats.points * weighting.integers(np.arange(len(stats.points)), None).astype(object)
