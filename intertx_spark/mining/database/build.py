"""Getting loaded rows ready to be counted: blocks, the survey, periods and weights."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark.clock import Clock
from intertx_spark.errors import IntertxError
from intertx_spark.mining.bag import Bag, Workers
from intertx_spark.mining.database.block_view import ScanContext
from intertx_spark.mining.database.blocks import Arrangement, arrange, block_count
from intertx_spark.mining.database.fragments import Fragment, InputStats
from intertx_spark.mining.database.stats import DatabaseStats, collect_stats, find_shared_boxes, period_weighted_counts
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.vocabulary import Vocabulary
from intertx_spark.mining.database.weights import Periods, Weighting
from intertx_spark.mining.database.window import Window
from intertx_spark.options import Options


@dataclass
class LoadedInput:
    """The input, read once and packed."""

    fragments: Bag[Fragment]
    count: int
    input_stats: InputStats
    workers: Workers
    clock: Clock | None


@dataclass
class PreparedDatabase:
    database: TransactionDatabase
    stats: DatabaseStats
    periods: Periods | None
    weighted_counts: ndarray  # by period
    heaviest: int = 1  # the largest weight of a reference point

    def sizes(self, loaded: LoadedInput, vocabulary: Vocabulary) -> dict[str, Any]:
        return {
            "rows": loaded.input_stats.rows,
            "transactions": self.database.points,
            "empty_transactions": self.database.points - self.stats.occupied,
            "steps": [self.stats.first_step, self.stats.last_step] if loaded.clock and self.database.points else None,
            "items": len(vocabulary.items),
        }


def split_into_blocks(
    loaded: LoadedInput, options: Options, vocabulary: Vocabulary, window: Window, halo: ndarray
) -> TransactionDatabase:
    unkeyed = not (options.dimensions or options.basket or options.bins)
    how = Arrangement(
        halo,
        block_count(loaded.input_stats.size, loaded.workers.count),
        loaded.workers.count,
        rows_are_transactions=unkeyed,
        skip_holes=options.holes == "skip" and not options.basket,
        baskets_by_time=bool(options.algorithm == "pwm" and options.basket and options.period),
        max_basket_size=options.max_basket_size,
    )
    blocks, partitioner, sample = arrange(loaded.fragments, loaded.input_stats, vocabulary, how)
    context = ScanContext(window, items=max(len(vocabulary.items), 1))
    database = TransactionDatabase(
        blocks, loaded.count if unkeyed else len(partitioner.regions), context, loaded.workers
    )
    find_shared_boxes(database, partitioner, sample)
    return database


def _stats_by_period(
    database: TransactionDatabase, clock: Clock, options: Options, first: int, last: int
) -> tuple[DatabaseStats, Periods]:
    periods = Periods.covering(clock, options, first, last)
    database.context = replace(database.context, period_starts=periods.first_steps())
    stats = collect_stats(database, clock)
    # A basket's time is its earliest, and baskets may be left out, so the rows can span more periods than they do.
    if database.points and periods != Periods.covering(clock, options, stats.first_step, stats.last_step):
        return _stats_by_period(database, clock, options, stats.first_step, stats.last_step)
    return stats, periods


def build_database(loaded: LoadedInput, options: Options, vocabulary: Vocabulary, window: Window) -> PreparedDatabase:
    database, input_stats, clock = (
        split_into_blocks(loaded, options, vocabulary, window, window.reach),
        loaded.input_stats,
        loaded.clock,
    )
    periods = None
    if options.period and clock:
        stats, periods = _stats_by_period(database, clock, options, input_stats.first_step, input_stats.last_step)
    else:
        stats = collect_stats(database, clock)
    if not (options.weighted and database.points):
        return PreparedDatabase(database, stats, periods, stats.points)
    of_period, own = periods.weights(options) if periods else np.ones(1), stats.heaviest if options.weight else None
    weighting = Weighting.of(of_period, own)
    database.context = replace(database.context, weighting=weighting)
    weighted_counts = period_weighted_counts(database, stats, by_basket=bool(options.weight))
    if not weighted_counts.sum():
        name = "weight" if options.weight else "weights" if options.half_life is None else "half_life"
        raise IntertxError(
            f"{name} gives the transactions a total weight of zero. Give at least one a positive weight."
        )
    database.set_totals(database.points, int(weighted_counts.sum()))
    return PreparedDatabase(
        database, stats, periods, weighted_counts, int(weighting.integers(np.arange(len(of_period)), own).max())
    )
