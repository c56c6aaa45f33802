"""A scan that prunes C3, for sparse data where the triples are too many to count and nearly all rare.

A frequent triple is locally frequent in at least one chunk of windows (Savasere, Omiecinski and Navathe's
Partition). A chunk's threshold is in proportion to the weighted count of its anchors.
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
from intertx_spark.mining.itemsets.projected_database import Eclat, EclatTask, ProjectedDatabase
from intertx_spark.mining.itemsets.trie import Itemsets, grown, in_pairs, words_needed


@dataclass(frozen=True)
class _PartitionFilter:
    trie: Trie
    params: SearchParams
    keep: ndarray
    weighted_count: int  # of all occurrences of the anchors
    most: int

    def triples(self, view: BlockView) -> Iterator[tuple[int, ndarray | None]]:
        """Each chunk's locally frequent triples, as `pair's node << 32 | last code`. None stands for too many."""
        for projected in ProjectedDatabase.each(self.keep, view):
            eclat = Eclat.of(projected, self.trie, self.params, view.context.tuning)
            windows = eclat.windows.occurrences[: eclat.windows.occurrence_ptr[-1], WINDOW]
            weighted_count = int(projected.weight[windows].sum()) if len(projected.weight) else len(windows)
            if words_needed(self.trie, eclat.occurrences) > view.context.tuning.most_words:
                yield 0, None
            elif weighted_count:
                threshold = -(-self.params.threshold * weighted_count // self.weighted_count)
                local = replace(eclat, params=eclat.params._replace(threshold=threshold, max_length=3))
                result = local.run(EclatTask(np.flatnonzero(self.trie.depth == 2), self.most))
                found = (~result.found.parent).astype(np.int64) << 32 | result.found.code
                yield 0, None if len(result.unfinished) else found

    def union(self, some: ndarray | None, others: ndarray | None) -> ndarray | None:
        both = None if some is None or others is None else np.union1d(some, others)
        return both if both is not None and len(both) <= self.most else None


def locally_frequent_triples(
    database: TransactionDatabase, params: SearchParams, found: Itemsets, most: int
) -> Trie | None:
    """The trie of `found` with the candidate triples added, or None if there are more than `most`."""
    database.scans += 1
    keep, anchors = in_pairs(found.trie, database.context.codes), found.of_size(1)
    weighted_count = sum(found.counts.weighted_count[anchors[keep[found.trie.code[anchors]]]].tolist())
    triple_filter = _PartitionFilter(found.trie, replace(params, threshold=found.threshold), keep, weighted_count, most)
    triples = database.reduce(triple_filter.triples, unchanged, 1, triple_filter.union)[0]
    if triples is None:
        return None
    return grown(found.trie, *np.divmod(np.sort(triples), 1 << 32))
