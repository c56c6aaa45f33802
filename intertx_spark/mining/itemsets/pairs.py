"""Pairs of extended items with their counts: what pass 2 delivers."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.trie import CONSEQUENT_ONLY, CandidateConstraints

# Weighted pairs are summed as floats, only to filter them. Whatever comes this near the threshold, relative to it,
# is kept and later counted exactly.
SLACK = 1e-9


class Pairs(NamedTuple):
    anchor: ndarray
    code: ndarray
    weighted_count: ndarray
    best: float = 0.0  # the largest weighted count seen, frequent or not
    c2_change: Any = 0  # PWM: each period's change in the size of C2
    dropped: float = 0.0  # top_k: an upper bound on the weighted counts of the pairs that were cut
    frequent: int = 0  # how many are sure to be frequent
    withheld: int = 0  # how many there are, if they were too many to send

    def take(self, rows: ndarray) -> "Pairs":
        return self._replace(anchor=self.anchor[rows], code=self.code[rows], weighted_count=self.weighted_count[rows])

    def among(self, l1: ndarray) -> "Pairs":
        """The pairs whose codes are both marked in `l1`."""
        kept = l1[self.anchor] & l1[self.code]
        return self if kept.all() else self.take(kept)

    def above(self, weighted_count: float) -> "Pairs":
        """For top_k: the pairs with a higher weighted count than this."""
        dropped = max(self.dropped, weighted_count * (1 + SLACK))
        return self.take(self.weighted_count > weighted_count)._replace(dropped=dropped)

    @staticmethod
    def concatenate(parts: list["Pairs"]) -> "Pairs":
        parts = [Pairs(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int64)), *parts]
        anchor, code, weighted_count, best, c2_change, dropped, frequent, _ = zip(*parts, strict=True)
        anchors, codes, weighted_counts = map(np.concatenate, (anchor, code, weighted_count))
        return Pairs(anchors, codes, weighted_counts, max(best), sum(c2_change), max(dropped), sum(frequent))


def best_left_out(weighted_count: ndarray, most: int) -> Any:
    """The largest weighted count that is not among the `most` largest."""
    return np.partition(weighted_count, -most - 1)[-most - 1]


def allowed_by(pairs: Pairs, constraints: CandidateConstraints) -> Pairs:
    """The pairs that the hierarchy, the ranges and the templates allow."""
    items, allowed = constraints.items, np.ones(len(pairs.code), bool)
    if constraints.origin_in_range:
        allowed &= pairs.code != pairs.anchor + items
    if len(constraints.related):
        related = np.isin(pairs.anchor.astype(np.int64) * items + pairs.code, constraints.related)
        allowed &= (pairs.code >= items) | ~related
    if len(constraints.role) and constraints.most_consequents < 2:
        allowed &= constraints.role[pairs.anchor] & constraints.role[pairs.code] & CONSEQUENT_ONLY == 0
    return pairs.take(allowed)
