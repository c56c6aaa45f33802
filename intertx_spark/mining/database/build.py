"""Builds the transaction database from loaded rows: first its blocks, then its statistics, periods and weights."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark.errors import IntertxError
from intertx_spark.mining.bag import Bag, Workers
from intertx_spark.mining.database.block_view import ScanContext
from intertx_spark.mining.database.blocks import Block, split_into_blocks
from intertx_spark.mining.database.fragments import LoadedInput
from intertx_spark.mining.database.stats import DatabaseStats, basket_weighted_counts, collect_stats
from intertx_spark.mining.database.time_partitions import partition_by_period
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.vocabulary import Vocabulary
from intertx_spark.mining.database.weights import Periods, Weighting
from intertx_spark.mining.exact import dtype_for
from intertx_spark.mining.spec import MiningSpec


@dataclass(frozen=True)
class PreparedDatabase:
    """The blocks, and all that is known of them before a threshold is chosen."""

    spec: MiningSpec
    vocabulary: Vocabulary
    blocks: Bag[Block]
    block_count: int
    workers: Workers
    stats: DatabaseStats
    periods: Periods | None
    weighting: Weighting | None
    weighted_counts: ndarray  # by period: the weight of its reference points
    series_blocks: tuple[Bag[Block], int]  # the blocks and their number before PWM cut the series by period

    @property
    def weighted_count(self) -> int:
        return int(self.weighted_counts.sum())

    def database(self, lowest: int = 0) -> TransactionDatabase:
        """The database to scan, without the items whose codes are below `lowest`."""
        spec, items = self.spec, max(len(self.vocabulary.items) - lowest, 1)
        # Eclat's projected database passes through the driver, which execution=cluster rules out.
        tuning = replace(spec.tuning, gathered_codes=0) if spec.options.execution == "cluster" else spec.tuning
        totals = self.stats.total, self.weighted_count
        context = ScanContext(spec.window, self.periods, self.weighting, lowest, items, dtype_for(max(totals)), tuning)
        return TransactionDatabase(self.blocks, self.block_count, context, self.workers, *totals)

    def sizes(self, loaded: LoadedInput) -> dict[str, Any]:
        """The summary's entries about the input."""
        return {
            "rows": loaded.input_stats.rows,
            "transactions": self.stats.total,
            "empty_transactions": self.stats.total - self.stats.occupied,
            "steps": [self.stats.first_step, self.stats.last_step] if loaded.clock and self.stats.total else None,
            "items": len(self.vocabulary.items),
        }


def build_database(
    loaded: LoadedInput, spec: MiningSpec, only: pa.Array | None = None, halo: ndarray | None = None
) -> PreparedDatabase:
    """To count existing rules, `only` gives their items. The `halo` is the window's reach, unless given."""
    options, window, clock = spec.options, spec.window, loaded.clock
    vocabulary = Vocabulary.of(loaded.input_stats.items, spec.hierarchy, only)
    blocks, count = split_into_blocks(loaded, spec, vocabulary, window.reach if halo is None else halo)
    last_step = loaded.input_stats.last_step if loaded.until is None else loaded.until
    periods = Periods.covering(clock, options, loaded.input_stats.first_step, last_step)
    stats = collect_stats(blocks, count, ScanContext(window, periods, tuning=spec.tuning), clock)
    # A basket's time is its earliest, and baskets may be left out, so the rows can span more periods than they do.
    if stats.total and periods != (actual := Periods.covering(clock, options, stats.first_step, stats.last_step)):
        periods, stats = actual, collect_stats(blocks, count, ScanContext(window, actual, tuning=spec.tuning), clock)
    weighting, weighted_counts = None, stats.points
    if options.weighted and stats.total:
        of_period = periods.weights(options) if periods else np.ones(1)
        weighting = Weighting.of(of_period, stats.heaviest if options.weight else None)
        if options.weight:
            weighted_counts = basket_weighted_counts(blocks, ScanContext(window, periods, weighting))
        else:
            weighted_counts = stats.points * weighting.integers(np.arange(len(of_period)), None).astype(object)
        if not weighted_counts.sum():
            name = "weight" if options.weight else "weights" if options.half_life is None else "half_life"
            raise IntertxError(
                f"{name} gives the transactions a total weight of zero. Give at least one a positive weight."
            )
    by_series = blocks, count
    if options.algorithm == "pwm" and count > 1 and len(stats.points) > 1 and stats.total:
        blocks, count = partition_by_period(blocks, count, ScanContext(window, periods), stats.period_sizes)
    return PreparedDatabase(
        spec, vocabulary, blocks, count, loaded.workers, stats, periods, weighting, weighted_counts, by_series
    )
