"""When the windows are few, they go to the candidates: each core searches below its share of the pairs."""

from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import STACK
from intertx_spark.kernels.trie import Trie
from intertx_spark.mining import bag
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.itemsets.params import PassLog, SearchParams
from intertx_spark.mining.itemsets.projected_database import (
    MOST_WORDS,
    Eclat,
    Outcome,
    ProjectedDatabase,
    Share,
    in_pairs,
    words_needed,
)
from intertx_spark.mining.itemsets.size_limits import too_many
from intertx_spark.mining.itemsets.trie import Counts, Itemsets

GATHERED_CODES = 8_000_000  # twice as many where they need not pass through Spark
_ROUND = 16_000_000  # new itemsets
_ANCHORS_IN_A_SHARE = 64


def suits(found: Itemsets, singles: Counts, database: TransactionDatabase) -> bool:
    context = database.context
    keep, freq = (values.reshape(-1, context.items) for values in (in_pairs(found.trie, context.codes), singles.freq))
    codes = freq.max(axis=0)[keep.any(axis=0)].sum() if context.window.slides(keep) else freq[keep].sum()
    return (
        codes <= GATHERED_CODES * (2 if database.blocks.in_memory and not database.workers.remote else 1)
        and words_needed(found.trie, found.counts.freq[found.of_size(1)]) <= MOST_WORDS
        and database.dtype is np.int64
    )


def _block_projected(keep: ndarray, view: BlockView) -> list[ProjectedDatabase]:
    return list(ProjectedDatabase.each(keep, view))


def _gather(database: TransactionDatabase, trie: Trie) -> ProjectedDatabase:
    database.scans += 1
    parts = database.collect(partial(_block_projected, in_pairs(trie, database.context.codes)))
    return ProjectedDatabase.concatenate([projected for projections in parts for projected in projections])


def _dealt(pairs: ndarray, trie: Trie, shares: int) -> list[ndarray]:
    """Every share that has a pair of some anchor must build its bitmaps, so many anchors are dealt out whole."""
    anchor = np.cumsum(np.diff(trie.parent[pairs], prepend=0) > 0)
    turn = (anchor if anchor[-1] >= _ANCHORS_IN_A_SHARE * shares else np.arange(len(pairs))) % shares
    return [some for share in range(shares) if len(some := pairs[turn == share])]


def _explore(eclat: Eclat, database: TransactionDatabase, params: SearchParams, found: Itemsets) -> list[Outcome]:
    """Rounds of shares whose room adds up to what max_itemsets still allows, so the driver never gets more."""
    outcomes: list[Outcome] = []
    pairs, room = found.of_size(2), params.max_itemsets - len(found.of_size(1))
    on_driver, shares = database.workers.remote, 2 * database.workers.count
    while len(pairs):
        if on_driver:
            new = [eclat.run(Share(pairs, min(room, _ROUND), bag.WORDS_IN_A_JOB))]
        elif shares == 1:
            new = [eclat.run(Share(pairs, room))]
        else:
            parts = [Share(some, min(room, _ROUND) // shares) for some in _dealt(pairs, found.trie, shares)]
            new = database.workers.spread(eclat.run, parts)
        room -= sum(len(outcome.found.code) for outcome in new)
        unfinished = np.sort(np.concatenate([outcome.unfinished for outcome in new]))
        if room < 0 or any(outcome.too_deep for outcome in new) or (shares == 1 and len(unfinished)):
            raise too_many(found, 2, params)
        if len(unfinished) == len(pairs) and not on_driver:
            shares = max(shares // 4, 1)
        outcomes += new
        pairs, on_driver = unfinished, False
    return outcomes


def finish_with_eclat(database: TransactionDatabase, params: SearchParams, found: Itemsets, log: PassLog) -> Itemsets:
    """From a tree of anchors and pairs, whose counts it takes afresh, to all frequent itemsets."""
    outcomes = _explore(Eclat.of(_gather(database, found.trie), found.trie, params), database, params, found)
    size, parents, counts = len(found) + 1, [], []
    for outcome in outcomes:
        found.counts.freq[outcome.finished], found.counts.weighted_count[outcome.finished] = outcome.pair_counts
        new, freq = outcome.found, outcome.found.freq.astype(np.int64)
        parents.append(np.where(new.parent < 0, ~new.parent, new.parent + size))
        counts.append(Counts(freq, new.weighted_count if database.weighted else freq))
        size += len(freq)
    codes = np.concatenate([outcome.found.code for outcome in outcomes])
    found = found.plus(np.concatenate(parents), codes, Counts.concatenate(counts)).at_least(params.threshold)
    tried = np.sum([outcome.tried for outcome in outcomes], axis=0)
    frequent = np.bincount(found.trie.depth, minlength=STACK)
    log.note("eclat", {size: (tried[size], frequent[size]) for size in range(3, STACK)})
    return found
