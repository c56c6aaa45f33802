"""Turns loaded readings into loaded transactions, whose items are the readings' bins and moves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.bag import Keyed, unchanged
from intertx_spark.mining.database.fragments import Fragment, InputStats, LoadedInput, normalized
from intertx_spark.mining.database.transactions import TIME, Transactions
from intertx_spark.mining.database.vocabulary import Vocabulary
from intertx_spark.mining.measurements.bins import Bins, bin_numbers, learn_bins
from intertx_spark.mining.measurements.blocks import ValueBlock, value_blocks
from intertx_spark.mining.measurements.changes import MOVES, Carried, carried_values, move_numbers, previous_values
from intertx_spark.mining.measurements.sentinels import sentinel_notes
from intertx_spark.mining.tuning import Tuning
from intertx_spark.options import Options


@dataclass(frozen=True)
class _ItemMaker:
    options: Options
    bins: dict[tuple[str, str | None], Bins]  # by column and `by` value
    carried: Carried
    owners: list[str]
    own_items: pa.Array
    first_step: int  # earlier rows are there only for `changes` to compare with

    def _numbered(self, block: ValueBlock) -> Iterator[tuple[int, ndarray | slice, int, ndarray, list[str]]]:
        """A measure, the rows of one `by` value and that value, each row's label or -1, and the labels."""
        options, groups = self.options, list(block.rows_by_owner())
        for measure, column in enumerate(options.bins):
            for owner, rows in groups:
                if bins := self.bins.get((column, self.owners[owner])) or self.bins.get((column, None)):
                    values = block.values[measure][rows]
                    numbers = np.where(np.isnan(values), -1, bin_numbers(values, bins["edges"]))
                    yield measure, rows, owner, numbers, [f"{column}={label}" for label in bins["labels"]]
        starts = block.stream_starts() if options.changes else np.zeros(0, np.int64)
        for measure, (column, threshold) in enumerate(options.changes.items(), len(options.bins)):
            previous = previous_values(block, starts, measure, self.carried)
            moves = move_numbers(block.values[measure], previous, threshold, options.flat)
            yield from ((measure, rows, at, moves[rows], [f"{column}={move}" for move in MOVES]) for at, rows in groups)

    def fragment(self, block: ValueBlock) -> Fragment:
        own, names = block.rows, list[str]()
        codes = np.full(block.values.shape, -1, np.int32)
        for measure, rows, owner, numbers, labels in self._numbered(block):
            first = len(self.own_items) + len(names)
            codes[measure][rows] = np.array([*range(first, first + len(labels)), -1], np.int32)[numbers]
            names += [f"{self.owners[owner]}.{label}" for label in labels] if self.options.by else labels
        present = codes >= 0
        sizes, items = present.sum(axis=0), codes.T[present.T]
        if len(own.items):
            is_own = np.repeat(np.tile([True, False], len(own)), np.column_stack([own.sizes, sizes]).ravel())
            sizes, measured, items = sizes + own.sizes, items, np.empty(len(is_own), np.int32)
            items[is_own], items[~is_own] = own.items, measured
        made = Transactions(own.keys[:-1], offsets(sizes), items, own.step, own.weight)
        if self.options.changes and (earlier := made.keys[TIME] < self.first_step).any():
            made = made.take(np.flatnonzero(~earlier))
        used = np.flatnonzero(np.bincount(made.items, minlength=len(self.own_items) + len(names)))
        renumbered = np.zeros(len(self.own_items) + len(names), np.int32)
        renumbered[used] = np.arange(len(used))
        dictionary = pa.concat_arrays([self.own_items, pa.array(names, pa.string())]).take(used)
        ptr, items, dictionary = normalized(made.ptr, renumbered[made.items], dictionary)
        return Fragment(replace(made, ptr=ptr, items=items), dictionary)


def _stats(fragment: Fragment) -> Keyed:
    return [(0, InputStats.of(fragment))] if len(fragment.transactions) else []


def _merged(*stats: InputStats) -> InputStats:
    return InputStats.merge(stats)


def with_measured_items(loaded: LoadedInput, options: Options, known: dict[str, Any], tuning: Tuning) -> LoadedInput:
    """`known` has the `bins` that were learned from the training data. If it has none, they are learned and added."""
    read, vocabulary = loaded.input_stats, Vocabulary.of(loaded.input_stats.items)
    assert read.readings
    keyed, owners = bool(options.dimensions or options.basket), read.readings.owners.to_pylist()
    blocks, count = value_blocks(loaded, vocabulary, read.readings.owners, keyed, tuning)
    if "bins" not in known:
        known["bins"] = learn_bins(blocks, count, owners, options, tuning)
    bins = {(each["column"], each["by"]): each for each in known["bins"]}
    carried = carried_values(blocks) if options.changes and count > 1 else {}
    maker = _ItemMaker(options, bins, carried, owners, vocabulary.raw.cast(pa.string()), read.first_step)
    fragments = blocks.map(partial(_ItemMaker.fragment, maker)).kept()
    stats = fragments.reduce(_stats, _merged, unchanged, tasks=int(count > tuning.fragments_on_driver))[0]
    notes = tuple(sentinel_notes(read.readings.extremes, options))
    return replace(loaded, fragments=fragments, count=count, input_stats=replace(stats, rows=read.rows), notes=notes)
