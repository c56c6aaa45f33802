"""When the windows are few, they go to the candidates: each core searches below its share of the pairs."""

from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import STACK
from intertx_spark.kernels.tree import Tree
from intertx_spark.mining import bag
from intertx_spark.mining.data import Data
from intertx_spark.mining.descent import MOST_WORDS, Descent, Outcome, Share, Stock, in_pairs, words_needed
from intertx_spark.mining.explosion import too_many
from intertx_spark.mining.itemsets import Counts, Itemsets
from intertx_spark.mining.problem import Journal, Problem
from intertx_spark.mining.scene import Scene

GATHERED_CODES = 8_000_000  # twice as many where they need not pass through Spark
_ROUND = 16_000_000  # new itemsets
_ANCHORS_IN_A_SHARE = 64


def suits(found: Itemsets, singles: Counts, data: Data) -> bool:
    setting = data.setting
    keep, freq = (values.reshape(-1, setting.items) for values in (in_pairs(found.tree, setting.codes), singles.freq))
    codes = freq.max(axis=0)[keep.any(axis=0)].sum() if setting.window.slides(keep) else freq[keep].sum()
    return (
        codes <= GATHERED_CODES * (2 if data.blocks.in_memory and not data.workers.remote else 1)
        and words_needed(found.tree, found.counts.freq[found.of_size(1)]) <= MOST_WORDS
        and data.dtype is np.int64
    )


def _block_stock(keep: ndarray, scene: Scene) -> list[Stock]:
    return list(Stock.each(keep, scene))


def _gather(data: Data, tree: Tree) -> Stock:
    data.scans += 1
    parts = data.collect(partial(_block_stock, in_pairs(tree, data.setting.codes)))
    return Stock.concatenate([stock for stocks in parts for stock in stocks])


def _dealt(pairs: ndarray, tree: Tree, shares: int) -> list[ndarray]:
    """Every share that has a pair of some anchor must build its bitmaps, so many anchors are dealt out whole."""
    anchor = np.cumsum(np.diff(tree.parent[pairs], prepend=0) > 0)
    turn = (anchor if anchor[-1] >= _ANCHORS_IN_A_SHARE * shares else np.arange(len(pairs))) % shares
    return [some for share in range(shares) if len(some := pairs[turn == share])]


def _explore(descent: Descent, data: Data, problem: Problem, found: Itemsets) -> list[Outcome]:
    """Rounds of shares whose room adds up to what max_itemsets still allows, so the driver never gets more."""
    outcomes: list[Outcome] = []
    pairs, room = found.of_size(2), problem.max_itemsets - len(found.of_size(1))
    on_driver, shares = data.workers.remote, 2 * data.workers.count
    while len(pairs):
        if on_driver:
            new = [descent.run(Share(pairs, min(room, _ROUND), bag.WORDS_IN_A_JOB))]
        elif shares == 1:
            new = [descent.run(Share(pairs, room))]
        else:
            parts = [Share(some, min(room, _ROUND) // shares) for some in _dealt(pairs, found.tree, shares)]
            new = data.workers.spread(descent.run, parts)
        room -= sum(len(outcome.found.code) for outcome in new)
        unfinished = np.sort(np.concatenate([outcome.unfinished for outcome in new]))
        if room < 0 or any(outcome.too_deep for outcome in new) or (shares == 1 and len(unfinished)):
            raise too_many(found, 2, problem)
        if len(unfinished) == len(pairs) and not on_driver:
            shares = max(shares // 4, 1)
        outcomes += new
        pairs, on_driver = unfinished, False
    return outcomes


def finish_depth_first(data: Data, problem: Problem, found: Itemsets, journal: Journal) -> Itemsets:
    """From a tree of anchors and pairs, whose counts it takes afresh, to all frequent itemsets."""
    outcomes = _explore(Descent.of(_gather(data, found.tree), found.tree, problem), data, problem, found)
    size, parents, counts = len(found) + 1, [], []
    for outcome in outcomes:
        found.counts.freq[outcome.finished], found.counts.mass[outcome.finished] = outcome.pair_counts
        new, freq = outcome.found, outcome.found.freq.astype(np.int64)
        parents.append(np.where(new.parent < 0, ~new.parent, new.parent + size))
        counts.append(Counts(freq, new.mass if data.weighted else freq))
        size += len(freq)
    codes = np.concatenate([outcome.found.code for outcome in outcomes])
    found = found.plus(np.concatenate(parents), codes, Counts.concatenate(counts)).from_mass(problem.threshold)
    tried = np.sum([outcome.tried for outcome in outcomes], axis=0)
    frequent = np.bincount(found.tree.depth, minlength=STACK)
    journal.note({size: (tried[size], frequent[size]) for size in range(3, STACK)})
    return found
