"""The search for frequent itemsets, pass by pass."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.trie import Trie, join
from intertx_spark.mining import bag
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.itemsets import eclat
from intertx_spark.mining.itemsets.buckets import Buckets
from intertx_spark.mining.itemsets.first_passes import first_pass, second_pass
from intertx_spark.mining.itemsets.pair_scan import Pairs
from intertx_spark.mining.itemsets.params import PassLog, SearchParams
from intertx_spark.mining.itemsets.partition import locally_frequent_triples
from intertx_spark.mining.itemsets.size_limits import check_triples, is_certain, too_many
from intertx_spark.mining.itemsets.trie import Counts, Itemsets, count_nodes, count_on_all_cores, grown

CANDIDATES_IN_A_SCAN = 4_000_000
FOLDED_CANDIDATES = 300_000


def _raised(found: Itemsets, params: SearchParams) -> Itemsets:
    """For top_k: lift the threshold until few enough itemsets are left. Ties go together, as they may be countless."""
    if params.top_k_itemsets and len(found) > params.top_k_itemsets:
        unwanted = np.partition(found.counts.weighted_count[1:], -params.top_k_itemsets - 1)[-params.top_k_itemsets - 1]
        return found.at_least(int(unwanted) + 1)
    return found.at_least(found.threshold)


def _with_pairs(found: Itemsets, pairs: Pairs, database: TransactionDatabase) -> Itemsets:
    pairs = pairs.take(np.argsort(pairs.anchor.astype(np.int64) << 32 | pairs.code))
    freq = (
        np.zeros(len(pairs.weighted_count), database.dtype)
        if database.weighted
        else pairs.weighted_count.astype(np.int64).astype(database.dtype)
    )
    counts = Counts(freq, freq.copy() if database.weighted else freq)
    return found.plus(1 + np.searchsorted(found.trie.code[1:], pairs.anchor), pairs.code, counts)


def _words_each(found: Itemsets) -> float:
    """About what counting one candidate costs."""
    return found.counts.freq[found.trie.parent[found.of_size(2)]].astype(float).mean() / 64 + 16


def _fold_budget(found: Itemsets, params: SearchParams) -> int:
    """How many candidates cost less to count than one more scan does."""
    if params.algorithm == "pwm":
        return FOLDED_CANDIDATES
    return min(int((2 * params.pair_estimate + bag.WORDS_IN_A_JOB) / _words_each(found)), FOLDED_CANDIDATES)


def _join(trie: Trie, params: SearchParams, nodes: ndarray, enough: int) -> tuple[Trie, ndarray]:
    """The tree with candidates below some of `nodes`, and the nodes that are left."""
    done, parent, code = join(trie, params.constraints, nodes, enough, int(trie.children.max()))
    return grown(trie, parent, code), nodes[done:]


def _fold(trie: Trie, params: SearchParams, size: int, budget: int) -> Trie:
    """Scan reduction: make C(k+1) from Ck instead of Lk, for as long as whole levels fit the budget."""
    while size < params.max_length and budget > 0 and len(nodes := np.flatnonzero(trie.depth == size)):
        deeper, rest = _join(trie, params, nodes, budget)
        if len(rest):
            break
        trie, size, budget = deeper, size + 1, budget - (len(deeper.code) - len(trie.code))
    return trie


def _count_new(
    database: TransactionDatabase, found: Itemsets, trie: Trie, first: int, method: str, log: PassLog
) -> Itemsets:
    """Count the nodes from `first` on, and keep the frequent ones."""
    if first == len(trie.code):
        return found
    nodes = np.arange(first, len(trie.code))
    by_candidate = database.leaves_cores_idle and len(nodes) * _words_each(found) > bag.WORDS_IN_A_JOB
    counts = (count_on_all_cores if by_candidate else count_nodes)(database, trie, nodes)
    depth = trie.depth[first:]
    candidates = np.bincount(depth)
    frequent = np.bincount(depth[counts.weighted_count >= found.threshold], minlength=len(candidates))
    log.note(method, {size: (candidates[size], frequent[size]) for size in range(3, len(candidates))})
    return Itemsets(trie, Counts.concatenate([found.counts.take(slice(first)), counts])).at_least(found.threshold)


def _level_by_level(
    database: TransactionDatabase, params: SearchParams, found: Itemsets, pairs_counted: bool, log: PassLog
) -> Itemsets:
    size, budget, most = 2, _fold_budget(found, params), CANDIDATES_IN_A_SCAN
    if not pairs_counted:
        pairs = found.of_size(2)
        trie = _fold(found.trie, params, 2, budget - len(pairs))
        size = int(trie.depth.max())
        found = _raised(_count_new(database, found, trie, int(pairs[0]), "levelwise", log), params)
    if is_certain(found, params):
        raise too_many(found, size, params)
    while size < params.max_length and len(nodes := found.of_size(size)):
        deepest, whole = size + 1, True
        while len(nodes):
            first, method = len(found) + 1, "levelwise"
            trie, nodes = _join(found.trie, params, nodes, most)
            if (
                size == 2
                and whole
                and len(nodes)
                and (filtered := locally_frequent_triples(database, params, found, most))
            ):
                trie, nodes, method = filtered, nodes[:0], "partition filter"
            if whole := whole and not len(nodes):
                trie = _fold(trie, params, deepest, budget - (len(trie.code) - first))
                deepest = max(deepest, int(trie.depth.max()))
            found = _count_new(database, found, trie, first, method, log)
            if len(found) > params.max_itemsets:
                raise too_many(found, size, params)
        found, size = _raised(found, params), deepest
    return found


def search(database: TransactionDatabase, params: SearchParams, log: PassLog, distinct_items: int) -> Itemsets:
    """Every frequent itemset that the constraints allow. The result has its threshold, which top_k may have raised."""
    items, slots = database.context.items, len(database.context.window)
    first = first_pass(database, params)
    log.algorithm, log.best_count[1] = first.algorithm, float(first.singles.weighted_count[:items].max())
    large = np.asarray(first.singles.weighted_count >= params.threshold, bool)
    anchors = np.flatnonzero(large[:items])
    found = Itemsets.none(database).plus(np.zeros(len(anchors), np.int32), anchors, first.singles.take(anchors))
    found = found.at_least(params.threshold)
    log.note("item array", {1: (distinct_items * slots, len(anchors))})
    if params.max_length > 1:
        pairs = first.pairs or second_pass(database, params, large, first)
        log.best_count[2] = pairs.best
        found = replace(found, threshold=max(params.threshold, int(pairs.dropped) + 1))
        if first.algorithm == "pwm":
            candidates = int(np.sum(pairs.left))
            log.period_candidates = np.cumsum(pairs.left + np.zeros(len(params.partial_min_support) - 1, int)).tolist()
        else:
            candidates = (first.buckets or Buckets.sized(1, items, slots)).candidates(large)
        found = _with_pairs(found, pairs, database)
        methods = {"ea-apriori": "pair array", "eh-apriori": "hashed pairs", "pwm": "progressive filter"}
        log.note(methods.get(first.algorithm, "pair lists"), {2: (candidates, len(found.of_size(2)))})
        del pairs
        first.pairs = None  # the tree has them now
        found = _beyond_pairs(database, params, found, first.singles, log)
        if 2 in log.passes:
            log.passes[2]["frequent"] = len(found.of_size(2))
    found = _raised(found, params)
    if len(found) > params.max_itemsets:
        raise too_many(found, int(found.trie.depth.max()), params)
    return found


def _beyond_pairs(
    database: TransactionDatabase, params: SearchParams, found: Itemsets, singles: Counts, log: PassLog
) -> Itemsets:
    # PWM counts a pair from its start only, and weighted pairs have neither an exact mass nor a plain count yet.
    pairs_counted = not database.weighted and params.algorithm != "pwm"
    if pairs_counted:
        found = _raised(found, params)
        if len(found) > params.max_itemsets or is_certain(found, params):
            raise too_many(found, 2, params)
    if not len(found.of_size(2)) or (pairs_counted and (params.max_length == 2 or found.trie.children[1:].max() < 2)):
        return found
    check_triples(found, params)
    if params.algorithm != "pwm" and not params.top_k_itemsets and eclat.suits(found, singles, database):
        return eclat.finish_with_eclat(database, params, found, log)
    return _level_by_level(database, params, found, pairs_counted, log)
