"""E-Apriori (Lu, Feng and Han 2000, Figure 2), passes 1 and 2. The other algorithms override what differs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.pairs import PairLists, filter_progressively, list_pairs
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.bag import Keyed
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.window_chunks import Chunk
from intertx_spark.mining.itemsets.pair_counting import PairCounter, count_pairs
from intertx_spark.mining.itemsets.pairs import SLACK, Pairs
from intertx_spark.mining.itemsets.params import SearchParams
from intertx_spark.mining.itemsets.scans import Chunks, scan
from intertx_spark.mining.itemsets.trie import Counts


@dataclass
class EApriori:
    database: TransactionDatabase
    params: SearchParams
    method = "pair lists"  # how pass 2 counts, for the summary

    def pass_1(self) -> Counts:
        """Lines 1 to 7: count C1, which is every item at every offset."""
        return scan(self.database, self.params.keep)[0]

    def pass_2(self, c1: Counts, l1: ndarray) -> Pairs:
        """Lines 9 to 15: count C2, the pairs of the frequent extended items marked in `l1`."""
        return count_pairs(self.database, ListCounter.of(self.database, replace(self.params, keep=l1)), c1)[1]

    def c2_size(self, l1: ndarray) -> int:
        """Line 9: an item at offset 0 pairs with the later items there, and with all at other offsets."""
        anchors = int(l1[: self.database.context.items].sum())
        return anchors * (anchors - 1) // 2 + anchors * (int(l1.sum()) - anchors)


@dataclass(frozen=True, kw_only=True)
class ListCounter(PairCounter):
    """Counts only the pairs that occur, in sparse lists, which take the place of the paper's hash tree.

    Part p has the pairs whose anchor is p modulo `part_count`, so that no task holds all the pairs.
    """

    part_count: int

    @classmethod
    def of(cls, database: TransactionDatabase, params: SearchParams, **fields: Any) -> "ListCounter":
        tuning = database.context.tuning
        wanted = max(math.ceil(params.pair_estimate / tuning.pairs_in_a_share), database.workers.count)
        count = min(wanted, database.context.items, tuning.most_shares)
        return cls(params=params, parts=range(count), part_count=count, **fields)

    @property
    def partial_min_support(self) -> ndarray:
        """As in `SearchParams`, but with the whole database as one period."""
        return np.array([0.0, self.params.threshold])

    def periods(self, view: BlockView, chunk: Chunk) -> ndarray:
        return np.zeros(1, np.int32)

    def lists(self, view: BlockView, chunks: Chunks) -> Iterator[tuple[int, PairLists]]:
        items, keep = view.context.items, self.params.keep
        wanted = np.isin(np.arange(items) % self.part_count, self.parts)
        for chunk, weight in chunks:
            period = self.periods(view, chunk)
            windows = chunk._replace(anchors=chunk.anchors & wanted).indexed(period)
            for part in self.parts:
                yield part, list_pairs(windows, weight, period, np.arange(part, items, self.part_count), keep)

    def count(self, view: BlockView, chunks: Chunks) -> Keyed:
        """The shuffle only concatenates the lists, and `select` adds them up."""
        for part, lists in self.lists(view, chunks):
            if len(lists.codes):
                yield part, [PairLists(*(values.copy() for values in lists))]  # copies free the unused capacity

    def select(self, part: int, total: list[PairLists]) -> Pairs:
        lists = PairLists(*map(np.concatenate, zip(*total, strict=True))) if len(total) > 1 else total[0]
        needed, order = self.partial_min_support, np.lexsort((lists.period, lists.anchor))
        change, codes = np.zeros(len(needed) - 1, np.int64), len(self.params.keep)
        kept = filter_progressively(lists, offsets(lists.size), order, needed, needed[-1] * SLACK, codes, change)
        return Pairs(*kept, c2_change=change)

    @property
    def possible_pairs(self) -> int:
        keep = self.params.keep
        return int(np.count_nonzero(keep[: self.params.constraints.items])) * int(np.count_nonzero(keep))

    def may_overflow(self, database: TransactionDatabase) -> bool:
        """Whether the pairs that reach the threshold, in the last period for PWM, could be too many for one scan."""
        min_count = max(np.diff(self.partial_min_support)[-1] * database.points / database.weighted_count, 1)
        return min(self.possible_pairs, self.params.pair_estimate / min_count) > database.context.tuning.pairs_in_a_scan

    def next_scan(self, database: TransactionDatabase, done: dict[int, Pairs]) -> PairCounter:
        tuning, workers, width = database.context.tuning, database.workers, self.part_count
        most_entries = self.possible_pairs * (len(self.partial_min_support) - 1)
        if database.blocks.in_memory:
            width = tuning.few_shares if workers.remote else max(workers.count, tuning.few_shares)
        elif most_entries > tuning.shares_in_a_block * tuning.pairs_in_a_share:
            width = max(workers.count, tuning.shares_in_a_block * database.block_count)  # a task holds all it lists
        if self.may_overflow(database):
            # Parts are alike in size, so the first few tell how many more would fill half a scan.
            found = sum(len(pairs.code) + pairs.withheld for pairs in done.values())
            width = min(max(len(done) * tuning.pairs_in_a_scan // (2 * found + 1), tuning.few_shares), width)
        parts = self.parts[len(done) : len(done) + width]
        most_sent = None if database.blocks.in_memory else tuning.pairs_in_a_scan // len(parts)
        return replace(self, parts=parts, most_sent=most_sent)
