"""One scan that rules out most triples, for sparse data where they are too many to count and nearly all rare.

A frequent triple is frequent in at least one chunk, at that chunk's share of the threshold (Savasere, Omiecinski and
Navathe's Partition).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.occurrences import WINDOW
from intertx_spark.kernels.trie import Trie
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase, unchanged
from intertx_spark.mining.itemsets.params import SearchParams
from intertx_spark.mining.itemsets.projected_database import (
    MOST_WORDS,
    Eclat,
    ProjectedDatabase,
    Share,
    in_pairs,
    words_needed,
)
from intertx_spark.mining.itemsets.trie import Itemsets, grown


@dataclass(frozen=True)
class _PartitionFilter:
    trie: Trie
    params: SearchParams
    keep: ndarray
    weighted_count: int  # of all the anchors' visits
    most: int

    def triples(self, view: BlockView) -> Iterator[tuple[int, ndarray | None]]:
        """A triple is its pair's node and its last code, in one number. None stands for too many."""
        for projected in ProjectedDatabase.each(self.keep, view):
            eclat = Eclat.of(projected, self.trie, self.params)
            visited = eclat.windows.occurrences[: eclat.windows.occurrence_ptr[-1], WINDOW]
            weighted_count = int(projected.weight[visited].sum()) if len(projected.weight) else len(visited)
            if words_needed(self.trie, eclat.occurrences) > MOST_WORDS:
                yield 0, None
            elif weighted_count:
                goal = eclat.goal._replace(
                    threshold=-(-self.params.threshold * weighted_count // self.weighted_count), max_length=3
                )
                outcome = replace(eclat, goal=goal).run(Share(np.flatnonzero(self.trie.depth == 2), self.most))
                found = (~outcome.found.parent).astype(np.int64) << 32 | outcome.found.code
                yield 0, None if len(outcome.unfinished) else found

    def union(self, some: ndarray | None, others: ndarray | None) -> ndarray | None:
        both = None if some is None or others is None else np.union1d(some, others)
        return both if both is not None and len(both) <= self.most else None


def locally_frequent_triples(
    database: TransactionDatabase, params: SearchParams, found: Itemsets, most: int
) -> Trie | None:
    """The tree of anchors and pairs with candidates below them, unless over `most` get through."""
    database.scans += 1
    keep, anchors = in_pairs(found.trie, database.context.codes), found.of_size(1)
    weighted_count = sum(found.counts.weighted_count[anchors[keep[found.trie.code[anchors]]]].tolist())
    triple_filter = _PartitionFilter(found.trie, replace(params, threshold=found.threshold), keep, weighted_count, most)
    triples = database.reduce(triple_filter.triples, unchanged, triple_filter.union)[0]
    if triples is None:
        return None
    return grown(found.trie, *np.divmod(np.sort(triples), 1 << 32))
