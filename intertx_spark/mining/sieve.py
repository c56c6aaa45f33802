"""One scan that rules out most triples, for sparse data where they are too many to count and nearly all rare.

A frequent triple is frequent in at least one chunk, at that chunk's share of the threshold (Savasere, Omiecinski and
Navathe's Partition).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.tree import Tree
from intertx_spark.kernels.visits import WINDOW
from intertx_spark.mining.data import Data, unchanged
from intertx_spark.mining.descent import MOST_WORDS, Descent, Share, Stock, in_pairs, words_needed
from intertx_spark.mining.itemsets import Itemsets, grown
from intertx_spark.mining.problem import Problem
from intertx_spark.mining.scene import Scene


@dataclass(frozen=True)
class _Sieve:
    tree: Tree
    problem: Problem
    keep: ndarray
    mass: int  # of all the anchors' visits
    most: int

    def triples(self, scene: Scene) -> Iterator[tuple[int, ndarray | None]]:
        """A triple is its pair's node and its last code, in one number. None stands for too many."""
        for stock in Stock.each(self.keep, scene):
            descent = Descent.of(stock, self.tree, self.problem)
            visited = descent.windows.visits[: descent.windows.visit_ptr[-1], WINDOW]
            mass = int(stock.weight[visited].sum()) if len(stock.weight) else len(visited)
            if words_needed(self.tree, descent.visits) > MOST_WORDS:
                yield 0, None
            elif mass:
                goal = descent.goal._replace(threshold=-(-self.problem.threshold * mass // self.mass), max_length=3)
                outcome = replace(descent, goal=goal).run(Share(np.flatnonzero(self.tree.depth == 2), self.most))
                found = (~outcome.found.parent).astype(np.int64) << 32 | outcome.found.code
                yield 0, None if len(outcome.unfinished) else found

    def union(self, some: ndarray | None, others: ndarray | None) -> ndarray | None:
        both = None if some is None or others is None else np.union1d(some, others)
        return both if both is not None and len(both) <= self.most else None


def sieved_triples(data: Data, problem: Problem, found: Itemsets, most: int) -> Tree | None:
    """The tree of anchors and pairs with candidates below them, unless over `most` get through."""
    data.scans += 1
    keep, anchors = in_pairs(found.tree, data.setting.codes), found.of_size(1)
    mass = sum(found.counts.mass[anchors[keep[found.tree.code[anchors]]]].tolist())
    sieve = _Sieve(found.tree, problem, keep, mass, most)
    triples = data.reduce(sieve.triples, unchanged, sieve.union)[0]
    if triples is None:
        return None
    return grown(found.tree, *np.divmod(np.sort(triples), 1 << 32))
