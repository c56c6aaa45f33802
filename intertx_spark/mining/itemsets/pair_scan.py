"""One scan for single items and pairs: what a task counts in its block, and what is kept of the sums."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.pairs import PairLists, add_pairs, add_singles, filter_progressively, list_pairs
from intertx_spark.kernels.trie import CONSEQUENT_ONLY, CandidateConstraints
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import slices
from intertx_spark.mining.itemsets.buckets import Buckets

SINGLES, TABLE, BUCKETS, LISTS = range(4)
Key = tuple[int, int]  # one of those kinds, and the start of a slice or the number of a share
# Weighted pairs are summed as floats, to filter only: whatever is near the threshold is counted again exactly.
_SLACK = 1e-9


class Pairs(NamedTuple):
    anchor: ndarray
    code: ndarray
    weighted_count: ndarray
    best: float = 0.0  # the largest mass seen, frequent or not
    left: Any = 0  # PWM: each period's change in the number of candidates
    dropped: float = 0.0  # top_k: no pair that was left out for being too weak weighs more
    frequent: int = 0  # how many are sure to be frequent
    withheld: int = 0  # how many there are, if they were too many to send

    def take(self, rows: ndarray) -> "Pairs":
        return self._replace(anchor=self.anchor[rows], code=self.code[rows], weighted_count=self.weighted_count[rows])

    def among(self, large: ndarray) -> "Pairs":
        """Those of two marked codes."""
        kept = large[self.anchor] & large[self.code]
        return self if kept.all() else self.take(kept)

    def heavier_than(self, weighted_count: float) -> "Pairs":
        return self.take(self.weighted_count > weighted_count)._replace(
            dropped=max(self.dropped, weighted_count * (1 + _SLACK))
        )

    @staticmethod
    def concatenate(parts: list["Pairs"]) -> "Pairs":
        parts = [Pairs(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int64)), *parts]
        anchor, code, weighted_count, best, left, dropped, frequent, _ = zip(*parts, strict=True)
        anchors, codes, weighted_counts = map(np.concatenate, (anchor, code, weighted_count))
        return Pairs(anchors, codes, weighted_counts, max(best), sum(left), max(dropped), sum(frequent))


def best_left_out(weighted_count: ndarray, most: int) -> Any:
    """The largest mass that is not among the `most` largest."""
    return np.partition(weighted_count, -most - 1)[-most - 1]


def _allowed(pairs: Pairs, constraints: CandidateConstraints) -> Pairs:
    """The pairs that are itemsets."""
    items, allowed = constraints.items, np.ones(len(pairs.code), bool)
    if constraints.origin_in_range:
        allowed &= pairs.code != pairs.anchor + items
    if len(constraints.related):
        allowed &= (pairs.code >= items) | ~np.isin(
            pairs.anchor.astype(np.int64) * items + pairs.code, constraints.related
        )
    if len(constraints.role) and constraints.most_consequents < 2:
        allowed &= constraints.role[pairs.anchor] & constraints.role[pairs.code] & CONSEQUENT_ONLY == 0
    return pairs.take(allowed)


@dataclass(frozen=True)
class PairScan:
    """What one scan counts. Pairs are listed in shares, by anchor, so that no task holds them all."""

    keep: ndarray
    constraints: CandidateConstraints
    partial_min_support: ndarray
    threshold: int
    most: int | None  # pairs to keep of each slice or share
    shares: int
    singles: bool = False
    table: Any = None  # the type of the pair array's cells
    hash_into: Buckets | None = None
    only_in: Buckets | None = None
    listed: Sequence[int] = ()
    only: frozenset[Key] | None = None  # the slices to send, if not all
    room: int | None = None  # a slice or share with more pairs sends just their number

    @property
    def items(self) -> int:
        return self.constraints.items

    def run(self, view: BlockView) -> Iterator[tuple[Key, Any]]:
        codes, weighted = len(self.keep), view.context.weighting is not None
        singles = np.zeros((1 + weighted, codes * self.singles), np.int64)
        table = np.zeros((self.items, codes) if self.table else 0, self.table)
        buckets = np.zeros(len(self.hash_into) if self.hash_into else 0)
        listed = np.isin(np.arange(self.items) % self.shares, self.listed)
        for chunk in view.chunks(self.keep):
            weight = view.weights(chunk)
            for totals, amount in zip(singles if self.singles else (), (np.ones_like(weight), weight), strict=False):
                add_singles(chunk.extents, chunk.codes, amount, totals)
            if not (self.table or self.hash_into or self.listed):
                continue
            period = view.periods(chunk) if len(self.partial_min_support) > 2 else np.zeros(1, np.int32)
            weight = weight if weighted else weight[:1]
            if self.listed:
                chunk = chunk._replace(anchors=chunk.anchors & listed)
            windows = chunk.indexed(period)
            if self.table:
                add_pairs(windows, weight.astype(self.table), table)
            for share in range(self.shares) if self.hash_into else self.listed:
                lists = list_pairs(windows, weight, period, np.arange(share, self.items, self.shares), self.keep)
                if self.hash_into:
                    self.hash_into.add(lists, buckets)
                elif len(lists.codes):
                    lists = self.only_in.filter(lists) if self.only_in else lists
                    yield (LISTS, share), [PairLists(*(values.copy() for values in lists))]
        for totals in (singles, table):
            if totals.size:
                totals[:, ~self.keep] = 0
        wide = singles.astype(view.context.dtype)
        for kind, values in ((SINGLES, wide), (TABLE, table), (BUCKETS, buckets)):
            for start, part in slices(values) if values.size else ():
                if self.only is None or (kind, start) in self.only:
                    yield (kind, start), part

    def finish(self, key: Key, value: Any) -> Any:
        (kind, start), slack = key, self.partial_min_support[-1] * _SLACK
        least = self.partial_min_support[-1] - slack
        if kind == SINGLES:
            return value
        if kind == BUCKETS:
            return np.packbits(value >= least)
        if kind == TABLE:
            cells = np.flatnonzero(value >= max(least, 0.5))
            anchor, code = np.divmod((cells + start).astype(np.int32), len(self.keep))
            pairs = Pairs(anchor, code, value[cells], float(value.max()))
        else:
            lists = PairLists(*map(np.concatenate, zip(*value, strict=True))) if len(value) > 1 else value[0]
            order, left = (
                np.lexsort((lists.period, lists.anchor)),
                np.zeros(len(self.partial_min_support) - 1, np.int64),
            )
            kept = filter_progressively(
                lists, offsets(lists.size), order, self.partial_min_support, slack, len(self.keep), left
            )
            pairs = Pairs(*kept, left=left)
        pairs = _allowed(pairs, self.constraints)
        if self.most and len(pairs.weighted_count) > self.most:
            pairs = pairs.heavier_than(best_left_out(pairs.weighted_count, self.most))
        # Masses are integers, so one that is within a half of the threshold has reached it.
        pairs = pairs._replace(frequent=int((pairs.weighted_count >= self.threshold - 0.5 + slack).sum()))
        if self.room is not None and len(pairs.weighted_count) > self.room:
            return pairs.take(np.arange(0))._replace(withheld=len(pairs.weighted_count))
        return pairs
