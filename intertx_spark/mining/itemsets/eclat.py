"""If the projected database fits in memory, collect it, send it to every core and run Eclat below each pair."""

from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import STACK
from intertx_spark.kernels.trie import Trie
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.itemsets.params import PassLog, SearchParams
from intertx_spark.mining.itemsets.projected_database import Eclat, EclatResult, EclatTask, ProjectedDatabase
from intertx_spark.mining.itemsets.size_limits import too_many
from intertx_spark.mining.itemsets.trie import Counts, Itemsets, in_pairs, words_needed


def fits_in_memory(found: Itemsets, c1: Counts, database: TransactionDatabase) -> bool:
    """Whether the projected database and one anchor's bitmaps are small enough, and the counts fit in 64 bits."""
    context = database.context
    keep, freq = (values.reshape(-1, context.items) for values in (in_pairs(found.trie, context.codes), c1.freq))
    codes = freq.max(axis=0)[keep.any(axis=0)].sum() if context.window.slides(keep) else freq[keep].sum()
    most_codes = context.tuning.gathered_codes * (2 if database.blocks.in_memory and not database.workers.remote else 1)
    words = words_needed(found.trie, found.counts.freq[found.of_size(1)])
    return codes <= most_codes and words <= context.tuning.most_words and database.dtype is np.int64


def _block_projected(keep: ndarray, view: BlockView) -> list[ProjectedDatabase]:
    return list(ProjectedDatabase.each(keep, view))


def _collect(database: TransactionDatabase, trie: Trie) -> ProjectedDatabase:
    database.scans += 1
    parts = database.collect(partial(_block_projected, in_pairs(trie, database.context.codes)))
    return ProjectedDatabase.concatenate([projected for projections in parts for projected in projections])


def _split(pairs: ndarray, trie: Trie, tasks: int, enough_anchors: int) -> list[ndarray]:
    """Split the pairs among tasks. Each task builds the bitmaps of its anchors, so anchors stay whole if there are
    enough.
    """
    anchor = np.cumsum(np.diff(trie.parent[pairs], prepend=0) > 0)
    task_of = (anchor if anchor[-1] >= enough_anchors * tasks else np.arange(len(pairs))) % tasks
    return [some for task in range(tasks) if len(some := pairs[task_of == task])]


def _run_tasks(eclat: Eclat, database: TransactionDatabase, params: SearchParams, found: Itemsets) -> list[EclatResult]:
    """Run tasks in rounds. A round's capacities add up to what max_itemsets still allows, so the driver never gets
    more.

    A task that fills its capacity leaves its other pairs to the next round. Where the workers cost a Spark job, the
    driver first searches by itself for as long as a job takes to start.
    """
    results: list[EclatResult] = []
    pairs, capacity = found.of_size(2), params.max_itemsets - len(found.of_size(1))
    tuning = database.context.tuning
    on_driver, tasks = database.workers.remote, 2 * database.workers.count
    while len(pairs):
        if on_driver:
            new = [eclat.run(EclatTask(pairs, min(capacity, tuning.itemsets_in_a_round), tuning.words_in_a_job))]
        elif tasks == 1:
            new = [eclat.run(EclatTask(pairs, capacity))]
        else:
            split = _split(pairs, found.trie, tasks, tuning.anchors_in_a_share)
            parts = [EclatTask(some, min(capacity, tuning.itemsets_in_a_round) // tasks) for some in split]
            new = database.workers.spread(eclat.run, parts)
        capacity -= sum(len(result.found.code) for result in new)
        unfinished = np.sort(np.concatenate([result.unfinished for result in new]))
        if capacity < 0 or any(result.too_deep for result in new) or (tasks == 1 and len(unfinished)):
            raise too_many(found, 2, params)
        if len(unfinished) == len(pairs) and not on_driver:
            tasks = max(tasks // 4, 1)
        results += new
        pairs, on_driver = unfinished, False
    return results


def finish_with_eclat(database: TransactionDatabase, params: SearchParams, found: Itemsets, log: PassLog) -> Itemsets:
    """From items and pairs to all frequent itemsets. The pairs are counted again, exactly."""
    eclat = Eclat.of(_collect(database, found.trie), found.trie, params, database.context.tuning)
    results = _run_tasks(eclat, database, params, found)
    size, parents, counts = len(found) + 1, [], []
    for result in results:
        found.counts.freq[result.finished], found.counts.weighted_count[result.finished] = result.pair_counts
        new, freq = result.found, result.found.freq.astype(np.int64)
        parents.append(np.where(new.parent < 0, ~new.parent, new.parent + size))
        counts.append(Counts(freq, new.weighted_count if database.weighted else freq))
        size += len(freq)
    codes = np.concatenate([result.found.code for result in results])
    found = found.plus(np.concatenate(parents), codes, Counts.concatenate(counts)).at_least(params.threshold)
    tried = np.sum([result.tried for result in results], axis=0)
    frequent = np.bincount(found.trie.depth, minlength=STACK)
    log.note("eclat", {size: (tried[size], frequent[size]) for size in range(3, STACK)})
    return found
