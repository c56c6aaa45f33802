"""For each of some baskets, the items that classical rules suggest. Unlike `predict`, it keeps the baskets in order."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark.kernels.counting import STACK, TILE
from intertx_spark.kernels.prediction import Claims, first_claims
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.arrays import offsets, run_starts
from intertx_spark.mining.database.vocabulary import index_of
from intertx_spark.mining.database.window_chunks import Chunk
from intertx_spark.mining.itemsets.trie import scratch_for


@dataclass(frozen=True)
class Suggester:
    items: pa.Array  # as text
    claims: Claims  # the target of each is its consequent
    confidence: ndarray  # by claim

    @staticmethod
    def of(rule_set: RuleSet) -> "Suggester":
        """From at least one rule. They have no lags, and consequents of one item."""
        batch = rule_set.joined(rule_set.batches)
        splits, items, confidence = rule_set.splits(batch), len(rule_set.items), batch.columns["confidence"]
        target = splits.first_of(splits.consequent).astype(np.int64)
        # Without its consequent, each row is one shorter. The kernel reads at least two columns.
        codes = splits.codes[splits.codes != target[:, None]].reshape(len(target), -1)
        codes = np.pad(codes, ((0, 0), (0, 1)), constant_values=-1).astype(np.int32)
        order = np.lexsort((-confidence, target, codes[:, 0]))
        claims = Claims(codes[order], target[order], offsets(np.bincount(codes[:, 0], minlength=items)))
        return Suggester(rule_set.items.cast(pa.string()), claims, confidence[order])

    def suggest(self, baskets: pa.ListArray) -> pa.ListArray:
        """The consequents that each basket lacks, of the rules whose antecedent it holds. The most confident lead."""
        items, count = len(self.items), len(baskets)
        code = index_of(baskets.flatten(), self.items)
        held = np.unique((pc.list_parent_indices(baskets).to_numpy() * items + code)[code >= 0])
        ptr = offsets(np.bincount(held // items, minlength=count)).astype(np.int32)
        extents = np.stack([ptr[:-1], ptr[1:], np.zeros(count, np.int32)], axis=1)
        chunk = Chunk(np.arange(count), extents, (held % items).astype(np.int32), np.diff(self.claims.anchor_ptr) > 0)
        rows = items + STACK
        basket, claim = first_claims(chunk.indexed(), self.claims, scratch_for(rows, items, rows * TILE // 64))
        found, confidence = basket.astype(np.int64) * items + self.claims.target[claim], self.confidence[claim]
        order = np.lexsort((-confidence, found))
        best = order[run_starts([found[order]])]
        best = best[~np.isin(found[best], held)]
        basket, item = np.divmod(found[best[np.lexsort((-confidence[best], basket[best]))]], items)
        ptr = offsets(np.bincount(basket, minlength=count)).astype(np.int32)
        return pa.ListArray.from_arrays(ptr, self.items.take(item))
