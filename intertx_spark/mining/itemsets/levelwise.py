"""Apriori's passes from 3 on: join, prune, and count the candidates in a scan."""

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.trie import Trie, join
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.itemsets.params import PassLog, SearchParams
from intertx_spark.mining.itemsets.partition import locally_frequent_triples
from intertx_spark.mining.itemsets.size_limits import surely_too_many, too_many
from intertx_spark.mining.itemsets.trie import Counts, Itemsets, count_nodes, count_on_all_cores, grown


def _candidate_cost(found: Itemsets) -> float:
    """About how many words must be ANDed to count one candidate."""
    return found.counts.freq[found.trie.parent[found.of_size(2)]].astype(float).mean() / 64 + 16


def _scan_reduction_budget(database: TransactionDatabase, params: SearchParams, found: Itemsets) -> int:
    """How many candidates cost less to count than one more scan does."""
    tuning = database.context.tuning
    if params.algorithm == "pwm":
        return tuning.folded_candidates
    scan_cost = 2 * params.pair_estimate + tuning.words_in_a_job
    return min(int(scan_cost / _candidate_cost(found)), tuning.folded_candidates)


def _join(trie: Trie, params: SearchParams, nodes: ndarray, enough: int) -> tuple[Trie, ndarray]:
    """Extend `nodes` until there are `enough` candidates. Returns the trie with them, and the nodes not extended."""
    done, parent, code = join(trie, params.constraints, nodes, enough, int(trie.children.max()))
    return grown(trie, parent, code), nodes[done:]


def _join_ahead(trie: Trie, params: SearchParams, size: int, budget: int) -> Trie:
    """Scan reduction: make C(k+1) from Ck instead of Lk, for as long as whole levels fit the budget."""
    while size < params.max_length and budget > 0 and len(nodes := np.flatnonzero(trie.depth == size)):
        deeper, rest = _join(trie, params, nodes, budget)
        if len(rest):
            break
        trie, size, budget = deeper, size + 1, budget - (len(deeper.code) - len(trie.code))
    return trie


def _count(
    database: TransactionDatabase, found: Itemsets, trie: Trie, first: int, method: str, log: PassLog
) -> Itemsets:
    """Count the nodes of `trie` from `first` on, and keep the frequent ones. The nodes before are those of `found`."""
    if first == len(trie.code):
        return found
    nodes = np.arange(first, len(trie.code))
    spread = database.leaves_cores_idle and len(nodes) * _candidate_cost(found) > database.context.tuning.words_in_a_job
    counts = (count_on_all_cores if spread else count_nodes)(database, trie, nodes)
    depth = trie.depth[first:]
    candidates = np.bincount(depth)
    frequent = np.bincount(depth[counts.weighted_count >= found.threshold], minlength=len(candidates))
    log.note(method, {size: (candidates[size], frequent[size]) for size in range(3, len(candidates))})
    return Itemsets(trie, Counts.concatenate([found.counts.take(slice(first)), counts])).at_least(found.threshold)


def finish_levelwise(
    database: TransactionDatabase, params: SearchParams, found: Itemsets, pairs_counted: bool, log: PassLog
) -> Itemsets:
    """From items and pairs to all frequent itemsets. Unless `pairs_counted`, the first scan counts the pairs too."""
    size, budget = 2, _scan_reduction_budget(database, params, found)
    most = database.context.tuning.candidates_in_a_scan
    if not pairs_counted:
        pairs = found.of_size(2)
        trie = _join_ahead(found.trie, params, 2, budget - len(pairs))
        size = int(trie.depth.max())
        found = _count(database, found, trie, int(pairs[0]), "levelwise", log).top(params.top_k_itemsets)
    if surely_too_many(found, params):
        raise too_many(found, size, params)
    while size < params.max_length and len(nodes := found.of_size(size)):
        deepest, first_batch = size + 1, True
        while len(nodes):  # a level with more than `most` candidates takes several scans
            first, method = len(found) + 1, "levelwise"
            trie, nodes = _join(found.trie, params, nodes, most)
            too_many_triples = size == 2 and first_batch and len(nodes)
            if too_many_triples and (filtered := locally_frequent_triples(database, params, found, most)):
                trie, nodes, method = filtered, nodes[:0], "partition filter"
            if first_batch and not len(nodes):
                trie = _join_ahead(trie, params, deepest, budget - (len(trie.code) - first))
                deepest = max(deepest, int(trie.depth.max()))
            found, first_batch = _count(database, found, trie, first, method, log), False
            if len(found) > params.max_itemsets:
                raise too_many(found, size, params)
        found, size = found.top(params.top_k_itemsets), deepest
    return found
