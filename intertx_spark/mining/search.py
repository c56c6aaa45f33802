"""The search for frequent itemsets, pass by pass."""

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.tree import Tree, join
from intertx_spark.mining import bag, depth_first
from intertx_spark.mining.buckets import Buckets
from intertx_spark.mining.data import Data
from intertx_spark.mining.explosion import check_triples, is_certain, too_many
from intertx_spark.mining.itemsets import Counts, Itemsets, count_nodes, count_on_all_cores, grown
from intertx_spark.mining.pair_scan import Pairs
from intertx_spark.mining.pairs import first_pass, second_pass
from intertx_spark.mining.problem import Journal, Problem
from intertx_spark.mining.sieve import sieved_triples

CANDIDATES_IN_A_SCAN = 4_000_000
FOLDED_CANDIDATES = 300_000


def _raised(found: Itemsets, problem: Problem) -> Itemsets:
    """For top_k: lift the threshold until few enough itemsets are left. Ties go together, as they may be countless."""
    if problem.strongest and len(found) > problem.strongest:
        unwanted = np.partition(found.counts.mass[1:], -problem.strongest - 1)[-problem.strongest - 1]
        problem.threshold = max(problem.threshold, int(unwanted) + 1)
    return found.from_mass(problem.threshold)


def _with_pairs(found: Itemsets, pairs: Pairs, data: Data) -> Itemsets:
    pairs = pairs.take(np.argsort(pairs.anchor.astype(np.int64) << 32 | pairs.code))
    freq = np.zeros(len(pairs.mass), data.dtype) if data.weighted else pairs.mass.astype(np.int64).astype(data.dtype)
    counts = Counts(freq, freq.copy() if data.weighted else freq)
    return found.plus(1 + np.searchsorted(found.tree.code[1:], pairs.anchor), pairs.code, counts)


def _words_each(found: Itemsets) -> float:
    """About what counting one candidate costs."""
    return found.counts.freq[found.tree.parent[found.of_size(2)]].astype(float).mean() / 64 + 16


def _fold_budget(found: Itemsets, problem: Problem) -> int:
    """How many candidates cost less to count than one more scan does."""
    if problem.algorithm == "pwm":
        return FOLDED_CANDIDATES
    return min(int((2 * problem.pair_estimate + bag.WORDS_IN_A_JOB) / _words_each(found)), FOLDED_CANDIDATES)


def _join(tree: Tree, problem: Problem, nodes: ndarray, enough: int) -> tuple[Tree, ndarray]:
    """The tree with candidates below some of `nodes`, and the nodes that are left."""
    done, parent, code = join(tree, problem.grammar, nodes, enough, int(tree.children.max()))
    return grown(tree, parent, code), nodes[done:]


def _fold(tree: Tree, problem: Problem, size: int, budget: int) -> Tree:
    """Scan reduction: make C(k+1) from Ck instead of Lk, for as long as whole levels fit the budget."""
    while size < problem.max_length and budget > 0 and len(nodes := np.flatnonzero(tree.depth == size)):
        deeper, rest = _join(tree, problem, nodes, budget)
        if len(rest):
            break
        tree, size, budget = deeper, size + 1, budget - (len(deeper.code) - len(tree.code))
    return tree


def _count_new(data: Data, found: Itemsets, tree: Tree, first: int, problem: Problem, journal: Journal) -> Itemsets:
    """Count the nodes from `first` on, and keep the frequent ones."""
    if first == len(tree.code):
        return found
    nodes = np.arange(first, len(tree.code))
    by_candidate = data.leaves_cores_idle and len(nodes) * _words_each(found) > bag.WORDS_IN_A_JOB
    counts = (count_on_all_cores if by_candidate else count_nodes)(data, tree, nodes)
    depth = tree.depth[first:]
    candidates = np.bincount(depth)
    frequent = np.bincount(depth[counts.mass >= problem.threshold], minlength=len(candidates))
    journal.note({size: (candidates[size], frequent[size]) for size in range(3, len(candidates))})
    return Itemsets(tree, Counts.concatenate([found.counts.take(slice(first)), counts])).from_mass(problem.threshold)


def _level_by_level(data: Data, problem: Problem, found: Itemsets, pairs_counted: bool, journal: Journal) -> Itemsets:
    size, budget, most = 2, _fold_budget(found, problem), CANDIDATES_IN_A_SCAN
    if not pairs_counted:
        pairs = found.of_size(2)
        tree = _fold(found.tree, problem, 2, budget - len(pairs))
        size = int(tree.depth.max())
        found = _raised(_count_new(data, found, tree, int(pairs[0]), problem, journal), problem)
    if is_certain(found, problem):
        raise too_many(found, size, problem)
    while size < problem.max_length and len(nodes := found.of_size(size)):
        deepest, whole = size + 1, True
        while len(nodes):
            first = len(found) + 1
            tree, nodes = _join(found.tree, problem, nodes, most)
            if size == 2 and whole and len(nodes) and (sieved := sieved_triples(data, problem, found, most)):
                tree, nodes = sieved, nodes[:0]
            if whole := whole and not len(nodes):
                tree = _fold(tree, problem, deepest, budget - (len(tree.code) - first))
                deepest = max(deepest, int(tree.depth.max()))
            found = _count_new(data, found, tree, first, problem, journal)
            if len(found) > problem.max_itemsets:
                raise too_many(found, size, problem)
        found, size = _raised(found, problem), deepest
    return found


def search(data: Data, problem: Problem, journal: Journal, distinct_items: int) -> Itemsets:
    """Every frequent itemset that the grammar allows."""
    items, slots = data.setting.items, len(data.setting.window)
    first = first_pass(data, problem)
    journal.algorithm, journal.best_mass[1] = first.algorithm, float(first.singles.mass[:items].max())
    large = np.asarray(first.singles.mass >= problem.threshold, bool)
    anchors = np.flatnonzero(large[:items])
    found = Itemsets.none(data).plus(np.zeros(len(anchors), np.int32), anchors, first.singles.take(anchors))
    journal.note({1: (distinct_items * slots, len(anchors))})
    if problem.max_length > 1:
        pairs = first.pairs or second_pass(data, problem, large, first)
        journal.best_mass[2] = pairs.best
        problem.threshold = max(problem.threshold, int(pairs.dropped) + 1)
        if first.algorithm == "pwm":
            candidates = int(np.sum(pairs.left))
            journal.period_candidates = np.cumsum(pairs.left + np.zeros(len(problem.due) - 1, int)).tolist()
        else:
            candidates = (first.buckets or Buckets.sized(1, items, slots)).candidates(large)
        found = _with_pairs(found, pairs, data)
        journal.note({2: (candidates, len(found.of_size(2)))})
        del pairs
        first.pairs = None  # the tree has them now
        found = _beyond_pairs(data, problem, found, first.singles, journal)
        if 2 in journal.passes:
            journal.passes[2]["frequent"] = len(found.of_size(2))
    found = _raised(found, problem)
    if len(found) > problem.max_itemsets:
        raise too_many(found, int(found.tree.depth.max()), problem)
    return found


def _beyond_pairs(data: Data, problem: Problem, found: Itemsets, singles: Counts, journal: Journal) -> Itemsets:
    # PWM counts a pair from its start only, and weighted pairs have neither an exact mass nor a plain count yet.
    pairs_counted = not data.weighted and problem.algorithm != "pwm"
    if pairs_counted:
        found = _raised(found, problem)
        if len(found) > problem.max_itemsets or is_certain(found, problem):
            raise too_many(found, 2, problem)
    if not len(found.of_size(2)) or (pairs_counted and (problem.max_length == 2 or found.tree.children[1:].max() < 2)):
        return found
    check_triples(found, problem)
    if problem.algorithm != "pwm" and not problem.strongest and depth_first.suits(found, singles, data):
        return depth_first.finish_depth_first(data, problem, found, journal)
    return _level_by_level(data, problem, found, pairs_counted, journal)
