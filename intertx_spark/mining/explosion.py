"""Refusing a search that has too many answers, with settings that are sure to fit."""

import math
from bisect import bisect_left

import numpy as np

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.kernels.tree import KEY
from intertx_spark.mining.data import Data
from intertx_spark.mining.itemsets import Counts, Itemsets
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


def too_many_pairs(data: Data, singles: Counts, problem: Problem) -> IntertxError:
    """When only the single items are known. Any itemset is a choice from the frequent extended items."""
    large = np.flatnonzero(singles.mass >= problem.threshold)
    return too_many(Itemsets.none(data).plus(np.zeros(len(large), np.int32), large, singles.take(large)), 1, problem)


def check_triples(found: Itemsets, problem: Problem) -> None:
    """Refuse a search that would try triples for hours, however few of them are frequent."""
    if problem.max_length < 3 or problem.strongest:
        return
    tree, role, pairs = found.tree, problem.grammar.role, found.of_size(2)
    anchor = tree.parent[pairs]
    triples = _extensions(np.bincount(anchor), 1)
    if len(role):  # a triple needs a key item
        triples -= _extensions(np.bincount(anchor[(role[tree.code[anchor]] | role[tree.code[pairs]]) & KEY == 0]), 1)
    if triples > (limit := max(limits.CANDIDATE_TRIPLES, limits.TRIPLES_PER_ITEMSET * problem.max_itemsets)):
        raise IntertxError(
            f"{len(pairs):,} pairs make {triples:,} candidate triples, and the limit is {limit:,}. Use max_length=2, "
            "a higher threshold, a smaller maxspan, within or top_k; or, to count them all, "
            f"max_itemsets={-(-triples // limits.TRIPLES_PER_ITEMSET)}."
        )


def too_many_ties(top_k: int, rules: int, problem: Problem) -> IntertxError:
    """The itemsets that fit gave only so many rules, and those with the next lower support do not fit."""
    fewer = f"top_k={rules} is sure to fit. Or try" if rules else "Try"
    return IntertxError(
        f"top_k={top_k} needs more than {problem.max_itemsets:,} itemsets, the limit set by max_itemsets, since those "
        f"of equal support go together. {fewer} max_basket_size, a lower max_length, maxspan or min_confidence, "
        "a consequent template, or a higher max_itemsets."
    )
