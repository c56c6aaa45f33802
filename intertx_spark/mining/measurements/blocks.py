"""Shuffles readings into blocks, so that each transaction's rows meet and each stream's values are in order.

A *stream* is the values of one series, place and `by` value. It is cut only if it is too long for a block.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.mining.arrays import group_rows, offsets, run_starts
from intertx_spark.mining.bag import Bag
from intertx_spark.mining.database.fragments import Fragment, LoadedInput, owner_keys
from intertx_spark.mining.database.partitioner import Partitioner, Region, block_count
from intertx_spark.mining.database.transactions import TIME, Transactions
from intertx_spark.mining.database.vocabulary import Vocabulary
from intertx_spark.mining.measurements.readings import Readings
from intertx_spark.mining.tuning import Tuning


@dataclass
class ValueBlock:
    """A row for each transaction and `by` value, stream by stream."""

    rows: Transactions
    values: ndarray  # by measure and row
    owners: ndarray  # by row: the index of its `by` value
    region: Region

    def streams(self) -> list[ndarray]:
        """The keys but time."""
        return [key for axis, key in enumerate(self.rows.keys) if axis != TIME]

    def stream_starts(self) -> ndarray:
        return run_starts(self.streams())

    def rows_by_owner(self) -> Iterator[tuple[int, ndarray | slice]]:
        if (self.owners == self.owners[0]).all():
            yield int(self.owners[0]), slice(None)
            return
        order, ends = np.argsort(self.owners, kind="stable"), offsets(np.bincount(self.owners))
        yield from ((int(owner), order[ends[owner] : ends[owner + 1]]) for owner in np.flatnonzero(np.diff(ends)))


def _recoded(vocabulary: Vocabulary, fragment: Fragment) -> Readings:
    return Readings(vocabulary.recode(fragment), fragment.aggregates)


def _routed(plan: Partitioner, readings: Readings) -> Iterator[tuple[int, Readings]]:
    for number, rows in plan.rows_by_block(readings.rows):
        yield number, readings if len(rows) == len(readings) else readings.take(rows)


def _block(regions: list[Region], owners: ndarray, number: int, pieces: list[Readings]) -> ValueBlock:
    merged = Readings.concatenate(pieces).merged()
    keys = merged.rows.keys[-1]
    numbers, examples = group_rows([keys]) if len(owners) > 1 else (np.zeros(len(keys), np.int8), [0])
    order = np.argsort(owners)
    owner = order[np.searchsorted(owners[order], keys[examples])].astype(np.int32)[numbers]
    return ValueBlock(merged.rows, merged.values(), owner, regions[number])


def _alone(everything: Region, owners: ndarray, readings: Readings) -> ValueBlock:
    return _block([everything], owners, 0, [readings])


def value_blocks(
    loaded: LoadedInput, vocabulary: Vocabulary, owners: pa.Array, keyed: bool, tuning: Tuning
) -> tuple[Bag[ValueBlock], int]:
    """The blocks and their number. Unless the rows are `keyed`, each is a transaction."""
    sample, cores, keys = loaded.input_stats.sample, loaded.workers.count, owner_keys(owners)
    readings = loaded.fragments.map(partial(_recoded, vocabulary))
    if not keyed:
        return readings.map(partial(_alone, Region.everything(len(sample.keys)), keys)).kept(), loaded.count
    # With such a halo, time is the last axis to be cut.
    halo = np.append(limits.POSITION, np.zeros(len(sample.keys) - TIME - 1, np.int64))
    plan = Partitioner.plan(sample, block_count(loaded.input_stats.size, cores, tuning), halo, cores, tuning)
    plan = replace(plan, halo=np.zeros_like(plan.halo), skips_holes=False)
    blocks = readings.shuffle(partial(_routed, plan), partial(_block, plan.regions, keys), plan.homes)
    return blocks.kept(), len(plan.regions)
