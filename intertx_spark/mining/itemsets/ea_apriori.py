"""EA-Apriori (Lu, Feng and Han 2000, section 5.3.1): pairs are counted in a two-dimensional array.

The paper's array is L1 by L1 and is filled in pass 2. This one has a cell for every pair whose items may be
frequent, so pass 1 fills it and pass 2 needs no scan.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.kernels.pairs import add_pairs
from intertx_spark.mining.bag import Keyed
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase, slices
from intertx_spark.mining.itemsets.e_apriori import EApriori
from intertx_spark.mining.itemsets.pair_counting import PairCounter, count_pairs
from intertx_spark.mining.itemsets.pairs import SLACK, Pairs
from intertx_spark.mining.itemsets.scans import Chunks
from intertx_spark.mining.itemsets.trie import Counts


@dataclass(frozen=True, kw_only=True)
class _ArrayCounter(PairCounter):
    """The array is anchors by codes. A part is a slice of it, named by its first cell."""

    dtype: Any

    def count(self, view: BlockView, chunks: Chunks) -> Keyed:
        table = np.zeros((view.context.items, view.context.codes), self.dtype)
        for chunk, weight in chunks:
            add_pairs(chunk.indexed(), weight.astype(self.dtype), table)
        table[:, ~self.params.keep] = 0
        return ((start, part) for start, part in slices(table, view.context.tuning.slice_size) if start in self.parts)

    def select(self, part: int, total: ndarray) -> Pairs:
        cells = np.flatnonzero(total >= max(self.params.threshold * (1 - SLACK), 0.5))
        anchor, code = np.divmod((cells + part).astype(np.int32), len(self.params.keep))
        return Pairs(anchor, code, total[cells], float(total.max()))

    def next_scan(self, database: TransactionDatabase, done: dict[int, Pairs]) -> PairCounter:
        return replace(self, most_sent=database.context.tuning.pairs_in_a_scan // len(self.parts))


class EAApriori(EApriori):
    method = "pair array"
    pairs: Pairs

    def pass_1(self) -> Counts:
        database, context = self.database, self.database.context
        if (cells := context.items * context.codes) > limits.HASH_BUCKETS:
            raise IntertxError(
                f"algorithm ea-apriori needs an array of {cells:,} pairs, and the limit is {limits.HASH_BUCKETS:,}. "
                "Use auto, or a higher threshold."
            )
        dtype = np.float64 if database.weighted else np.int32 if database.points < 2**31 else np.int64
        counter = _ArrayCounter(params=self.params, parts=range(0, cells, context.tuning.slice_size), dtype=dtype)
        c1, self.pairs = count_pairs(database, counter)
        return c1

    def pass_2(self, c1: Counts, l1: ndarray) -> Pairs:
        return self.pairs
