"""EH-Apriori (Lu, Feng and Han 2000, Figure 2): E-Apriori with a hash table that prunes C2."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.pairs import PairLists, drop_rare_buckets, hash_pairs
from intertx_spark.mining.bag import Keyed
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase, slices
from intertx_spark.mining.itemsets.buckets import Buckets
from intertx_spark.mining.itemsets.e_apriori import EApriori, ListCounter
from intertx_spark.mining.itemsets.pair_counting import count_pairs
from intertx_spark.mining.itemsets.pairs import SLACK, Pairs
from intertx_spark.mining.itemsets.params import SearchParams
from intertx_spark.mining.itemsets.scans import Chunks, scan
from intertx_spark.mining.itemsets.trie import Counts


def bucket_load(database: TransactionDatabase, params: SearchParams) -> float:
    """The expected weighted count of a bucket, over the threshold."""
    return params.pair_estimate / params.hash_buckets * database.weighted_count / database.points / params.threshold


@dataclass(frozen=True)
class BucketCounter:
    params: SearchParams
    buckets: Buckets
    parts: range  # each one's first bucket

    def count(self, view: BlockView, chunks: Chunks) -> Keyed:
        """Line 6: HashTable[func(p)]++ for each pair p of each window."""
        table, function = np.zeros(len(self.buckets)), self.buckets.hash_function()
        for chunk, weight in chunks:
            hash_pairs(chunk.indexed(), weight, self.params.keep, function, table)
        return slices(table, self.parts.step)

    def finish(self, key: int, total: ndarray) -> ndarray:
        """One bit for each bucket: whether it reaches the threshold."""
        return np.packbits(total >= self.params.threshold * (1 - SLACK))


@dataclass(frozen=True, kw_only=True)
class _PrunedCounter(ListCounter):
    buckets: Buckets
    frequent: ndarray  # one bit for each bucket

    def lists(self, view: BlockView, chunks: Chunks) -> Iterator[tuple[int, PairLists]]:
        """Line 10: only the pairs in frequent buckets enter the shuffle."""
        function, frequent = self.buckets.hash_function(), np.unpackbits(self.frequent)
        for part, lists in super().lists(view, chunks):
            yield part, drop_rare_buckets(lists, function, frequent)


class EHApriori(EApriori):
    method = "hashed pairs"

    def pass_1(self) -> Counts:
        """Lines 1 to 7: count C1 and fill the hash table in one scan."""
        database, params, context = self.database, self.params, self.database.context
        # Overfull buckets prune next to nothing, and filling them would only delay the refusal of too many pairs.
        overfull = bucket_load(database, params) > context.tuning.heavy_bucket_load
        skip = overfull and ListCounter.of(database, params).may_overflow(database)
        self.buckets = Buckets.sized(1 if skip else params.hash_buckets, context.items, len(context.window))
        parts = range(0, len(self.buckets), -(-context.tuning.slice_size // 8) * 8)  # their bits fill whole bytes
        c1, bits = scan(database, params.keep, None if skip else BucketCounter(params, self.buckets, parts))
        self.frequent = np.packbits(np.ones(len(self.buckets), bool)) if skip else np.concatenate(list(bits.values()))
        return c1

    def pass_2(self, c1: Counts, l1: ndarray) -> Pairs:
        params = replace(self.params, keep=l1)
        counter = _PrunedCounter.of(self.database, params, buckets=self.buckets, frequent=self.frequent)
        return count_pairs(self.database, counter, c1)[1]

    def c2_size(self, l1: ndarray) -> int:
        return self.buckets.candidates(l1, np.unpackbits(self.frequent))
