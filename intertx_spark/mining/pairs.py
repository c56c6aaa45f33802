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
from intertx_spark.mining import pair_rounds
from intertx_spark.mining.buckets import Buckets
from intertx_spark.mining.data import Data
from intertx_spark.mining.itemsets import Counts
from intertx_spark.mining.pair_rounds import PairRounds, may_overflow
from intertx_spark.mining.pair_scan import Pairs, PairScan
from intertx_spark.mining.problem import Problem

_MOST_SHARES = 20_000


@dataclass
class FirstPass:
    algorithm: str
    singles: Counts  # by code, over the origins that have an anchor
    pairs: Pairs | None  # None if they need a scan of their own
    buckets: Buckets | None


def _bucket_load(data: Data, problem: Problem) -> float:
    """The average bucket's mass over the threshold."""
    return problem.pair_estimate / problem.hash_buckets * data.mass / data.points / problem.threshold


def _choose(data: Data, problem: Problem) -> str:
    cells = data.setting.items * data.setting.codes
    if problem.algorithm == "ea-apriori" and cells > limits.HASH_BUCKETS and problem.max_length > 1:
        raise IntertxError(
            f"algorithm ea-apriori needs an array of {cells:,} pairs, and the limit is {limits.HASH_BUCKETS:,}. "
            "Use auto, or a higher threshold."
        )
    if problem.algorithm != "auto":
        return problem.algorithm
    if cells <= min(problem.hash_buckets, 8 * problem.pair_estimate / data.block_count + 100_000):
        return "ea-apriori"
    # Hashing spares the shuffle of rare pairs, but only while the average bucket stays well below the threshold.
    return "eh-apriori" if not data.blocks.in_memory and _bucket_load(data, problem) < 0.25 else "e-apriori"


def _scan(data: Data, problem: Problem, keep: ndarray, by_period: bool = False) -> PairScan:
    due = problem.due if by_period else np.array([0.0, problem.threshold])
    shares = max(math.ceil(problem.pair_estimate / pair_rounds.PAIRS_IN_A_SHARE), data.workers.count)
    most = None if by_period else problem.strongest
    return PairScan(keep, problem.grammar, due, problem.threshold, most, min(shares, data.setting.items, _MOST_SHARES))


def first_pass(data: Data, problem: Problem) -> FirstPass:
    algorithm, setting = _choose(data, problem), data.setting
    wanted = algorithm if problem.max_length > 1 else None
    scan, buckets = replace(_scan(data, problem, problem.keep, by_period=wanted == "pwm"), singles=True), None
    if wanted == "ea-apriori":
        scan = replace(scan, table=np.float64 if data.weighted else np.int32 if data.points < 2**31 else np.int64)
    # Overfull buckets rule out next to nothing, and filling them would only put off the refusal of too many pairs.
    if wanted == "eh-apriori" and not (_bucket_load(data, problem) > 4 and may_overflow(data, problem, scan)):
        buckets = Buckets.sized(problem.hash_buckets, setting.items, len(setting.window))
    rounds = PairRounds(data, problem, replace(scan, hash_into=buckets), Counts(np.zeros(0), np.zeros(0)))
    pairs = rounds.run(listing=wanted == "pwm")
    if buckets:
        buckets.frequent = np.unpackbits(np.concatenate(rounds.buckets), count=len(buckets)).view(bool)
    return FirstPass(algorithm, rounds.singles, None if wanted in ("e-apriori", "eh-apriori") else pairs, buckets)


def second_pass(data: Data, problem: Problem, frequent: ndarray, first: FirstPass) -> Pairs:
    """Count C2: the pairs of frequent extended items, less those that the buckets rule out."""
    scan = replace(_scan(data, problem, frequent), only_in=first.buckets)
    return PairRounds(data, problem, scan, first.singles).run(listing=True)
