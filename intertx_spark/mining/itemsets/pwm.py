"""Progressive Weighted Miner (Lee, Ou and Chen, section 3.1). The paper's partitions are the periods.

Procedure I     The periods' weighted sizes are known from building the database: `SearchParams.partial_min_support`.
Procedure II    Pass 1, below. Each block counts its pairs by period. Then `kernels.pairs.filter_progressively` takes
                each pair through the periods in order; pairs are independent, so that runs in parallel.
Procedure III   `levelwise` joins C2 with itself to C3, C4 and so on, without counting.
Procedure IV    `levelwise` counts them all in a second scan, or in more if they are too many for one.
"""

import numpy as np
from numpy import ndarray

from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.window_chunks import Chunk
from intertx_spark.mining.itemsets.e_apriori import EApriori, ListCounter
from intertx_spark.mining.itemsets.pair_counting import count_pairs
from intertx_spark.mining.itemsets.pairs import Pairs
from intertx_spark.mining.itemsets.trie import Counts


class _ProgressiveCounter(ListCounter):
    whole_counts = False  # a candidate is counted only from the period in which it entered C2

    @property
    def partial_min_support(self) -> ndarray:
        return self.params.partial_min_support

    def periods(self, view: BlockView, chunk: Chunk) -> ndarray:
        return view.periods(chunk) if len(self.partial_min_support) > 2 else super().periods(view, chunk)


class PWM(EApriori):
    method = "progressive filter"
    c2: Pairs

    def pass_1(self) -> Counts:
        c1, self.c2 = count_pairs(self.database, _ProgressiveCounter.of(self.database, self.params))
        return c1

    def pass_2(self, c1: Counts, l1: ndarray) -> Pairs:
        """C2, not yet L2: Procedure IV counts it."""
        return self.c2

    def c2_size(self, l1: ndarray) -> int:
        return self.c2_by_period()[-1]

    def c2_by_period(self) -> list[int]:
        """The size of C2 after each period."""
        return np.cumsum(self.c2.c2_change + np.zeros(len(self.params.partial_min_support) - 1, int)).tolist()
