"""Refusing a search that has too many answers, with settings that are sure to fit."""

import math
from bisect import bisect_left

import numpy as np

from intertx_spark.errors import IntertxError
from intertx_spark.mining.itemsets import Itemsets
from intertx_spark.mining.problem import Problem


def _extensions(siblings: np.ndarray, more: int) -> int:
    """How many ways there are to choose 2 to `more` + 1 from one of these groups of siblings."""
    sizes, copies = np.unique(siblings, return_counts=True)
    return sum(
        n * math.comb(size, k)
        for size, n in zip(sizes.tolist(), copies.tolist(), strict=True)
        for k in range(2, min(size, more + 1) + 1)
    )


def _at_most(found: Itemsets, size: int, length: int, threshold: int) -> int:
    """A bound on the itemsets up to `length`, from those up to `size`, all of which are known."""
    kept = (found.counts.mass >= threshold) & (found.tree.depth <= min(size, length))
    last = kept & (found.tree.depth == size)
    return int(kept[1:].sum()) + _extensions(np.bincount(found.tree.parent[last]), length - size)


def is_certain(found: Itemsets, problem: Problem) -> bool:
    """Whether the pairs prove it: items that hold wherever their anchor does are frequent in every combination."""
    grammar, pairs = problem.grammar, found.of_size(2)
    if problem.strongest or len(grammar.near) or len(grammar.related) or len(grammar.role) or grammar.origin_in_range:
        return False
    parent = found.tree.parent[pairs]
    always = parent[found.counts.mass[pairs] == found.counts.mass[parent]]
    return _extensions(np.bincount(always), problem.max_length - 2) > problem.max_itemsets


def too_many(found: Itemsets, size: int, problem: Problem) -> IntertxError:
    """`found` holds every frequent itemset of up to `size` items."""
    limit, ways = problem.max_itemsets, []
    lengths = range(1, problem.max_length)
    if length := bisect_left(lengths, True, key=lambda n: _at_most(found, size, n, problem.threshold) > limit):
        ways.append(f"max_length={length}")
    masses = np.unique(found.counts.mass[1:]).tolist()
    at = bisect_left(masses, True, key=lambda mass: _at_most(found, size, problem.max_length, mass) <= limit)
    if at < len(masses):
        share = masses[at] / int(found.counts.mass[0])
        digits = 2 - math.floor(math.log10(share))
        ways.append(f"min_support={math.ceil(share * 10**digits) / 10**digits:g}")
    sure = f"{' or '.join(ways)} is sure to fit. A smaller change may do, as may" if ways else "Try"
    return IntertxError(
        f"There are more than {limit:,} frequent itemsets, the limit set by max_itemsets. {sure} a higher threshold, "
        "a lower max_length or maxspan, a consequent template, or a higher max_itemsets."
    )
