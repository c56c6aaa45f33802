"""Counting pairs in as many scans as it takes to refuse too many of them before the driver holds them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.mining.bag import Keyed
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.itemsets.pairs import SLACK, Pairs, allowed_by, best_left_out
from intertx_spark.mining.itemsets.params import SearchParams
from intertx_spark.mining.itemsets.scans import Chunks, scan
from intertx_spark.mining.itemsets.size_limits import too_many
from intertx_spark.mining.itemsets.trie import Counts, Itemsets


@dataclass(frozen=True, kw_only=True)
class PairCounter(ABC):
    """A way to count pairs. It divides them into parts, which are the keys of the shuffle."""

    params: SearchParams
    parts: Sequence[int]  # those to count
    most_sent: int | None = None  # a part with more pairs sends only their number to the driver
    whole_counts: ClassVar[bool] = True  # whether a pair's count covers the whole database

    @abstractmethod
    def count(self, view: BlockView, chunks: Chunks) -> Keyed:
        """One block's counts, by part."""

    @abstractmethod
    def select(self, part: int, total: Any) -> Pairs:
        """The pairs that may be frequent, from one part's counts summed over all blocks."""

    @abstractmethod
    def next_scan(self, database: TransactionDatabase, done: dict[int, Pairs]) -> "PairCounter":
        """The counter for the next scan, which takes some of the parts that are not done."""

    @property
    def top_k(self) -> int | None:
        return self.params.top_k_itemsets if self.whole_counts else None

    def finish(self, key: int, total: Any) -> Pairs:
        pairs = allowed_by(self.select(key, total), self.params.constraints)
        if self.top_k and len(pairs.code) > self.top_k:
            pairs = pairs.above(best_left_out(pairs.weighted_count, self.top_k))
        # Exact weighted counts are integers, so one that is within a half of the threshold has reached it.
        pairs = pairs._replace(frequent=int((pairs.weighted_count >= self.params.threshold * (1 + SLACK) - 0.5).sum()))
        if self.most_sent is not None and len(pairs.code) > self.most_sent:
            return pairs.take(np.arange(0))._replace(withheld=len(pairs.code))
        return pairs


def _fetch_withheld(database: TransactionDatabase, counter: PairCounter, done: dict[int, Pairs]) -> PairCounter:
    """A counter for as many of the parts that were too large to send as fit in one scan. There may be none."""
    withheld = {part: pairs.withheld for part, pairs in done.items() if pairs.withheld}
    fitting = np.searchsorted(np.cumsum(list(withheld.values())), database.context.tuning.pairs_in_a_scan, side="right")
    return replace(counter, parts=list(withheld)[: max(int(fitting), 1)])


def _refuse_too_many(database: TransactionDatabase, params: SearchParams, c1: Counts, parts: list[Pairs]) -> None:
    # Pairs that fit in one scan are let through, since the search gives better advice from all of them.
    frequent = 0 if params.top_k_itemsets else sum(pairs.frequent for pairs in parts)
    if frequent > max(params.max_itemsets, database.context.tuning.pairs_in_a_scan):
        l1 = np.flatnonzero(c1.weighted_count >= params.threshold)  # any frequent itemset is a subset of it
        raise too_many(Itemsets.none(database, params.threshold).with_items(c1, l1), 1, params)
    if sum(len(pairs.code) for pairs in parts) > (limit := max(limits.CANDIDATE_PAIRS, params.max_itemsets)):
        raise IntertxError(
            f"There are more than {limit:,} candidate pairs, which is the limit. "
            "Use algorithm auto, a higher threshold or a smaller maxspan."
        )


def count_pairs(database: TransactionDatabase, counter: PairCounter, c1: Counts | None = None) -> tuple[Counts, Pairs]:
    """C1's counts and the pairs that may be frequent. If `c1` is not known yet, the first scan counts it too."""
    params, keep, nothing = counter.params, counter.params.keep, Pairs.concatenate([])
    done: dict[int, Pairs] = {}
    batch = counter.next_scan(database, done)
    while c1 is None or (batch.parts and keep[: database.context.items].any()):
        c1, counted = scan(database, keep, replace(batch, params=replace(params, keep=keep)), c1)
        l1 = np.asarray(c1.weighted_count >= params.threshold, bool)
        for part in batch.parts:
            pairs = counted.pop(part, nothing).among(l1)
            done[part] = pairs._replace(dropped=max(pairs.dropped, done.get(part, nothing).dropped))
        if not counter.top_k:
            _refuse_too_many(database, params, c1, list(done.values()))
        elif len(held := np.concatenate([pairs.weighted_count for pairs in done.values()])) > counter.top_k:
            cut = best_left_out(held, counter.top_k)
            done = {part: pairs.above(cut) for part, pairs in done.items()}
        if dropped := max(pairs.dropped for pairs in done.values()):
            # A pair is no more frequent than its items, so later scans can skip the items that top_k has cut off.
            keep = params.keep & np.asarray(c1.weighted_count > int(dropped), bool)
        all_counted = len(done) == len(counter.parts)
        batch = _fetch_withheld(database, counter, done) if all_counted else counter.next_scan(database, done)
    return c1, Pairs.concatenate([done[part] for part in sorted(done)])
