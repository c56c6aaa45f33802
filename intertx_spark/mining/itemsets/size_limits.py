"""Refusing a search with too many itemsets, and suggesting settings that are sure to fit."""

import math
from bisect import bisect_left
from functools import partial

import numpy as np

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.kernels.trie import KEY
from intertx_spark.mining.itemsets.params import SearchParams
from intertx_spark.mining.itemsets.trie import Itemsets


def _extensions(siblings: np.ndarray, more: int) -> int:
    """How many ways there are to choose 2 to `more` + 1 from one of these groups of siblings."""
    sizes, copies = np.unique(siblings, return_counts=True)
    groups = zip(sizes.tolist(), copies.tolist(), strict=True)
    return sum(n * math.comb(size, k) for size, n in groups for k in range(2, min(size, more + 1) + 1))


def _at_most(found: Itemsets, counts: np.ndarray, size: int, length: int, threshold: int) -> int:
    """A bound on the itemsets up to `length`, from those up to `size`, all of which are known."""
    kept = (counts >= threshold) & (found.trie.depth <= min(size, length))
    last = kept & (found.trie.depth == size)
    return int(kept[1:].sum()) + _extensions(np.bincount(found.trie.parent[last]), length - size)


def surely_too_many(found: Itemsets, params: SearchParams) -> bool:
    """Whether the pairs alone prove that there are more than max_itemsets.

    Items that occur wherever their anchor does are frequent in every combination.
    """
    constraints, pairs = params.constraints, found.of_size(2)
    constrained = len(constraints.near) + len(constraints.related) + len(constraints.role) + constraints.origin_in_range
    if params.top_k_itemsets or constrained:
        return False
    parent = found.trie.parent[pairs]
    always = parent[found.counts.weighted_count[pairs] == found.counts.weighted_count[parent]]
    return _extensions(np.bincount(always), params.max_length - 2) > params.max_itemsets


def too_many(found: Itemsets, size: int, params: SearchParams) -> IntertxError:
    """The error for too many itemsets. `found` must hold every frequent itemset of up to `size` items."""
    limit, ways = params.max_itemsets, []
    # Weighted pairs have a count of 0 until they are counted exactly. None can weigh more than its anchor.
    counts = found.counts.weighted_count
    counts = np.where(counts == 0, counts[found.trie.parent], counts)
    at_most, lengths = partial(_at_most, found, counts, size), range(1, params.max_length)
    if length := bisect_left(lengths, True, key=lambda n: at_most(n, found.threshold) > limit):
        ways.append(f"max_length={length}")
    weighted_counts = np.unique(counts[1:]).tolist()
    at = bisect_left(weighted_counts, True, key=lambda least: at_most(params.max_length, least) <= limit)
    if at < len(weighted_counts) and params.by_count:
        ways.append(f"min_count={weighted_counts[at]}")
    elif at < len(weighted_counts):
        support = weighted_counts[at] / int(found.counts.weighted_count[0])
        digits = 2 - math.floor(math.log10(support))
        ways.append(f"min_support={math.ceil(support * 10**digits) / 10**digits:g}")
    sure = f"{' or '.join(ways)} is sure to fit. A smaller change may do, as may" if ways else "Try"
    return IntertxError(
        f"There are more than {limit:,} frequent itemsets, the limit set by max_itemsets. {sure} a higher threshold, "
        "a lower max_length or maxspan, a consequent template, or a higher max_itemsets."
    )


def check_triples(found: Itemsets, params: SearchParams) -> None:
    """Refuse a search that would try triples for hours, however few of them are frequent."""
    if params.max_length < 3 or params.top_k_itemsets:
        return
    trie, role, pairs = found.trie, params.constraints.role, found.of_size(2)
    anchor = trie.parent[pairs]
    triples = _extensions(np.bincount(anchor), 1)
    if len(role):  # a triple needs a key item
        triples -= _extensions(np.bincount(anchor[(role[trie.code[anchor]] | role[trie.code[pairs]]) & KEY == 0]), 1)
    if triples > (limit := max(limits.CANDIDATE_TRIPLES, limits.TRIPLES_PER_ITEMSET * params.max_itemsets)):
        raise IntertxError(
            f"{len(pairs):,} pairs make {triples:,} candidate triples, and the limit is {limit:,}. Use max_length=2, "
            "a higher threshold, a smaller maxspan, within or top_k; or, to count them all, "
            f"max_itemsets={-(-triples // limits.TRIPLES_PER_ITEMSET)}."
        )


def too_many_ties(top_k: int, rules: int, params: SearchParams) -> IntertxError:
    """The error for top_k: the itemsets that fit gave only `rules` rules, and those of the next support do not fit."""
    fewer = f"top_k={rules} is sure to fit. Or try" if rules else "Try"
    return IntertxError(
        f"top_k={top_k} needs more than {params.max_itemsets:,} itemsets, the limit set by max_itemsets, since those "
        f"of equal support go together. {fewer} a lower max_length, maxspan or min_confidence, a consequent template, "
        "a higher max_itemsets or, for baskets, max_basket_size."
    )
