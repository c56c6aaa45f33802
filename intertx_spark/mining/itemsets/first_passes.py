"""Passes 1 and 2, which are where the algorithms differ.

e-apriori    counts C1, then every pair of L1 x L1.
eh-apriori   also hashes all pairs into buckets in pass 1, and pass 2 counts only those whose bucket is frequent.
ea-apriori   keeps an array with a cell for every pair. It is filled in pass 1, so pass 2 needs no scan.
pwm          counts each period's pairs in pass 1 and filters them progressively. The next scan counts what is left.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.itemsets import pair_rounds
from intertx_spark.mining.itemsets.buckets import Buckets
from intertx_spark.mining.itemsets.pair_rounds import PairRounds, may_overflow
from intertx_spark.mining.itemsets.pair_scan import Pairs, PairScan
from intertx_spark.mining.itemsets.params import SearchParams
from intertx_spark.mining.itemsets.trie import Counts

_MOST_SHARES = 20_000


@dataclass
class FirstPass:
    algorithm: str
    singles: Counts  # by code, over the origins that have an anchor
    pairs: Pairs | None  # None if they need a scan of their own
    buckets: Buckets | None


def _bucket_load(database: TransactionDatabase, params: SearchParams) -> float:
    """The average bucket's mass over the threshold."""
    return params.pair_estimate / params.hash_buckets * database.weighted_count / database.points / params.threshold


def _choose(database: TransactionDatabase, params: SearchParams) -> str:
    cells = database.context.items * database.context.codes
    if params.algorithm == "ea-apriori" and cells > limits.HASH_BUCKETS and params.max_length > 1:
        raise IntertxError(
            f"algorithm ea-apriori needs an array of {cells:,} pairs, and the limit is {limits.HASH_BUCKETS:,}. "
            "Use auto, or a higher threshold."
        )
    if params.algorithm != "auto":
        return params.algorithm
    if cells <= min(params.hash_buckets, 8 * params.pair_estimate / database.block_count + 100_000):
        return "ea-apriori"
    # Hashing spares the shuffle of rare pairs, but only while the average bucket stays well below the threshold.
    return "eh-apriori" if not database.blocks.in_memory and _bucket_load(database, params) < 0.25 else "e-apriori"


def _scan(database: TransactionDatabase, params: SearchParams, keep: ndarray, by_period: bool = False) -> PairScan:
    partial_min_support = params.partial_min_support if by_period else np.array([0.0, params.threshold])
    shares = max(math.ceil(params.pair_estimate / pair_rounds.PAIRS_IN_A_SHARE), database.workers.count)
    most = None if by_period else params.top_k_itemsets
    return PairScan(
        keep,
        params.constraints,
        partial_min_support,
        params.threshold,
        most,
        min(shares, database.context.items, _MOST_SHARES),
    )


def first_pass(database: TransactionDatabase, params: SearchParams) -> FirstPass:
    algorithm, context = _choose(database, params), database.context
    wanted = algorithm if params.max_length > 1 else None
    scan, buckets = replace(_scan(database, params, params.keep, by_period=wanted == "pwm"), singles=True), None
    if wanted == "ea-apriori":
        scan = replace(
            scan, table=np.float64 if database.weighted else np.int32 if database.points < 2**31 else np.int64
        )
    # Overfull buckets rule out next to nothing, and filling them would only put off the refusal of too many pairs.
    if wanted == "eh-apriori" and not (_bucket_load(database, params) > 4 and may_overflow(database, params, scan)):
        buckets = Buckets.sized(params.hash_buckets, context.items, len(context.window))
    rounds = PairRounds(database, params, replace(scan, hash_into=buckets), Counts(np.zeros(0), np.zeros(0)))
    pairs = rounds.run(listing=wanted == "pwm")
    if buckets:
        buckets.frequent = np.unpackbits(np.concatenate(rounds.buckets), count=len(buckets)).view(bool)
    return FirstPass(algorithm, rounds.singles, None if wanted in ("e-apriori", "eh-apriori") else pairs, buckets)


def second_pass(database: TransactionDatabase, params: SearchParams, frequent: ndarray, first: FirstPass) -> Pairs:
    """Count C2: the pairs of frequent extended items, less those that the buckets rule out."""
    scan = replace(_scan(database, params, frequent), only_in=first.buckets)
    return PairRounds(database, params, scan, first.singles).run(listing=True)
