"""The search for frequent itemsets: one of four algorithms for passes 1 and 2, then Eclat or more Apriori passes."""

from dataclasses import replace

import numpy as np

from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.itemsets import eclat
from intertx_spark.mining.itemsets.e_apriori import EApriori
from intertx_spark.mining.itemsets.ea_apriori import EAApriori
from intertx_spark.mining.itemsets.eh_apriori import EHApriori, bucket_load
from intertx_spark.mining.itemsets.levelwise import finish_levelwise
from intertx_spark.mining.itemsets.pairs import Pairs
from intertx_spark.mining.itemsets.params import PassLog, SearchParams
from intertx_spark.mining.itemsets.pwm import PWM
from intertx_spark.mining.itemsets.size_limits import check_triples, surely_too_many, too_many
from intertx_spark.mining.itemsets.trie import Counts, Itemsets

ALGORITHMS = {"e-apriori": EApriori, "eh-apriori": EHApriori, "ea-apriori": EAApriori, "pwm": PWM}


def _choose(database: TransactionDatabase, params: SearchParams) -> str:
    if params.algorithm != "auto":
        return params.algorithm
    context, tuning = database.context, database.context.tuning
    worthwhile = tuning.cells_for_a_pair * params.pair_estimate / database.block_count + tuning.small_pair_array
    if context.items * context.codes <= min(params.hash_buckets, worthwhile):
        return "ea-apriori"
    # Hashing keeps rare pairs out of the shuffle, but only while the average bucket stays well below the threshold.
    prunes = bucket_load(database, params) < tuning.light_bucket_load
    return "eh-apriori" if prunes and not database.blocks.in_memory else "e-apriori"


def _with_pairs(found: Itemsets, pairs: Pairs, database: TransactionDatabase) -> Itemsets:
    pairs = pairs.take(np.argsort(pairs.anchor.astype(np.int64) << 32 | pairs.code))
    if database.weighted:  # the sums were floats, so a later scan counts these pairs exactly
        counts = Counts(*np.zeros((2, len(pairs.code)), database.dtype))
    else:
        freq = pairs.weighted_count.astype(np.int64).astype(database.dtype)
        counts = Counts(freq, freq)
    found = found.plus(1 + np.searchsorted(found.trie.code[1:], pairs.anchor), pairs.code, counts)
    return replace(found, threshold=max(found.threshold, int(pairs.dropped) + 1))


def _first_passes(
    database: TransactionDatabase, params: SearchParams, log: PassLog, distinct_items: int
) -> tuple[Counts, Itemsets]:
    """C1's counts by code, and the frequent anchors with their pairs."""
    log.algorithm, items = _choose(database, params), database.context.items
    algorithm = (ALGORITHMS[log.algorithm] if params.max_length > 1 else EApriori)(database, params)
    c1 = algorithm.pass_1()
    l1 = np.asarray(c1.weighted_count >= params.threshold, bool)
    found = Itemsets.none(database, params.threshold).with_items(c1, np.flatnonzero(l1[:items]))
    log.best_count[1] = float(c1.weighted_count[:items].max())
    log.note("item array", {1: (distinct_items * len(database.context.window), len(found))})
    if params.max_length > 1:
        pairs = algorithm.pass_2(c1, l1)
        found, log.best_count[2] = _with_pairs(found, pairs, database), pairs.best
        log.note(algorithm.method, {2: (algorithm.c2_size(l1), len(pairs.code))})
        if isinstance(algorithm, PWM):
            log.period_candidates = algorithm.c2_by_period()
    return c1, found


def _later_passes(
    database: TransactionDatabase, params: SearchParams, found: Itemsets, c1: Counts, log: PassLog
) -> Itemsets:
    # PWM counts a pair only from its start, and weighted pairs have no exact counts yet.
    pairs_counted = not database.weighted and params.algorithm != "pwm"
    if pairs_counted:
        found = found.top(params.top_k_itemsets)
        if len(found) > params.max_itemsets or surely_too_many(found, params):
            raise too_many(found, 2, params)
    if not len(found.of_size(2)) or (pairs_counted and (params.max_length == 2 or found.trie.children[1:].max() < 2)):
        return found
    check_triples(found, params)
    if params.algorithm != "pwm" and not params.top_k_itemsets and eclat.fits_in_memory(found, c1, database):
        return eclat.finish_with_eclat(database, params, found, log)
    return finish_levelwise(database, params, found, pairs_counted, log)


def search(database: TransactionDatabase, params: SearchParams, log: PassLog, distinct_items: int) -> Itemsets:
    """Every frequent itemset that the constraints allow. The result has its threshold, which top_k may have raised."""
    c1, found = _first_passes(database, params, log, distinct_items)
    if params.max_length > 1:
        found = _later_passes(database, params, found, c1, log)
    if 2 in log.passes:  # the later passes may have recounted the pairs
        log.passes[2]["frequent"] = len(found.of_size(2))
    found = found.top(params.top_k_itemsets)
    if len(found) > params.max_itemsets:
        raise too_many(found, int(found.trie.depth.max()), params)
    return found
