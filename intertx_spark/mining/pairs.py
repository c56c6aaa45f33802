"""Passes 1 and 2, which are where the algorithms differ.

e-apriori    counts C1, then every pair of L1 x L1.
eh-apriori   also hashes all pairs into buckets in pass 1, and pass 2 counts only those whose bucket is frequent.
ea-apriori   keeps an array with a cell for every pair. It is filled in pass 1, so pass 2 needs no scan.
pwm          counts each period's pairs in pass 1 and filters them progressively. The next scan counts what is left.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.kernels.pairs import PairLists, add_pairs, add_singles, filter_progressively, list_pairs
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.buckets import Buckets
from intertx_spark.mining.data import Data, slices
from intertx_spark.mining.itemsets import Counts
from intertx_spark.mining.problem import Problem
from intertx_spark.mining.scene import Scene

_SINGLES, _TABLE, _BUCKETS, _LISTS = range(4)
_PAIRS_IN_A_SHARE = 4_000_000
_MOST_SHARES, _SHARES_ON_DRIVER = 20_000, 8
# Weighted pairs are summed as floats, to filter only: whatever is near the threshold is counted again exactly.
_SLACK = 1e-9


class Pairs(NamedTuple):
    anchor: ndarray
    code: ndarray
    mass: ndarray
    best: float = 0.0  # the largest mass seen, frequent or not
    left: Any = 0  # PWM: each period's change in the number of candidates
    dropped: float = 0.0  # top_k: no pair that was left out for being too weak weighs more

    def take(self, rows: ndarray) -> "Pairs":
        return self._replace(anchor=self.anchor[rows], code=self.code[rows], mass=self.mass[rows])

    @staticmethod
    def concatenate(parts: list["Pairs"]) -> "Pairs":
        parts = [Pairs(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int64)), *parts]
        anchor, code, mass, best, left, dropped = zip(*parts, strict=True)
        anchors, codes, masses = map(np.concatenate, (anchor, code, mass))
        return Pairs(anchors, codes, masses, max(best), sum(left), max(dropped))


@dataclass(frozen=True)
class _Scan:
    """What one scan counts. Pairs are listed in shares, by anchor, so that no task holds them all."""

    keep: ndarray
    items: int
    due: ndarray
    slack: float
    most: int | None  # pairs to keep of each slice or share
    singles: bool = False
    table: Any = None  # the type of the pair array's cells
    hash_into: Buckets | None = None
    only_in: Buckets | None = None
    shares: int = 1
    listed: range = range(0)

    def run(self, scene: Scene) -> Iterator[tuple[tuple[int, int], Any]]:
        codes, weighted = len(self.keep), scene.setting.weighting is not None
        singles = np.zeros((1 + weighted, codes * self.singles), np.int64)
        table = np.zeros((self.items, codes) if self.table else 0, self.table)
        buckets = np.zeros(len(self.hash_into) if self.hash_into else 0)
        listed = np.isin(np.arange(self.items) % self.shares, self.listed)
        for chunk in scene.chunks(self.keep):
            weight = scene.weights(chunk)
            for totals, amount in zip(singles if self.singles else (), (np.ones_like(weight), weight), strict=False):
                add_singles(chunk.extents, chunk.codes, amount, totals)
            if not (self.table or self.hash_into or self.listed):
                continue
            period = scene.periods(chunk) if len(self.due) > 2 else np.zeros(1, np.int32)
            weight = weight if weighted else weight[:1]
            if self.listed:
                chunk = chunk._replace(anchors=chunk.anchors & listed)
            windows = chunk.indexed(period)
            if self.table:
                add_pairs(windows, weight.astype(self.table), table)
            for share in range(self.shares) if self.hash_into else self.listed:
                lists = list_pairs(windows, weight, period, np.arange(share, self.items, self.shares), self.keep)
                if self.hash_into:
                    self.hash_into.add(lists, buckets)
                elif len(lists.codes):
                    lists = self.only_in.filter(lists) if self.only_in else lists
                    yield (_LISTS, share), [PairLists(*(values.copy() for values in lists))]
        for totals in (singles, table):
            if totals.size:
                totals[:, ~self.keep] = 0
        wide = singles.astype(scene.setting.dtype)
        for kind, values in ((_SINGLES, wide), (_TABLE, table), (_BUCKETS, buckets)):
            if values.size:
                yield from (((kind, start), part) for start, part in slices(values))

    def finish(self, key: tuple[int, int], value: Any) -> Any:
        (kind, start), least = key, self.due[-1] - self.slack
        if kind == _SINGLES:
            return value
        if kind == _BUCKETS:
            return np.packbits(value >= least)
        if kind == _TABLE:
            cells = np.flatnonzero(value >= max(least, 0.5))
            pairs = Pairs(*np.divmod(cells + start, len(self.keep)), value[cells], float(value.max()))
        else:
            lists = PairLists(*map(np.concatenate, zip(*value, strict=True))) if len(value) > 1 else value[0]
            order, left = np.lexsort((lists.period, lists.anchor)), np.zeros(len(self.due) - 1, np.int64)
            kept = filter_progressively(lists, offsets(lists.size), order, self.due, self.slack, len(self.keep), left)
            pairs = Pairs(kept[0].copy(), kept[1].copy(), kept[2].copy(), left=left)
        if self.most and len(pairs.mass) > self.most:
            dropped = np.partition(pairs.mass, -self.most - 1)[-self.most - 1]
            pairs = pairs.take(np.flatnonzero(pairs.mass > dropped))._replace(dropped=dropped * (1 + _SLACK))
        return pairs


@dataclass
class FirstPass:
    algorithm: str
    singles: Counts  # by code, over the origins that have an anchor
    pairs: Pairs | None  # None if they need a scan of their own
    buckets: Buckets | None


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
    load = problem.pair_estimate / problem.hash_buckets * data.mass / data.points
    return "eh-apriori" if not data.blocks.in_memory and 4 * load < problem.threshold else "e-apriori"


def _scan(data: Data, problem: Problem, keep: ndarray, listing: bool, by_period: bool = False, **what: Any) -> dict:
    data.scans += 1
    due = problem.due if by_period else np.array([0.0, problem.threshold])
    shares = min(max(math.ceil(problem.pair_estimate / _PAIRS_IN_A_SHARE), data.workers.count), _MOST_SHARES)
    most = None if by_period else problem.strongest
    # The driver holds a few shares at a time; executors spill theirs to disk.
    at_once = max(data.workers.count, _SHARES_ON_DRIVER) if data.blocks.in_memory and listing else shares
    results: dict = {}
    for first in range(0, shares, at_once):
        listed = range(first, min(first + at_once, shares) if listing else first)
        scan = _Scan(keep, data.setting.items, due, due[-1] * _SLACK, most, shares=shares, listed=listed, **what)
        results |= data.reduce(scan.run, scan.finish)
        what["singles"] = False
    return results


def _of_kind(results: dict, kind: int) -> list:
    return [results[key] for key in sorted(results) if key[0] == kind]


def _pairs(results: dict) -> Pairs:
    return Pairs.concatenate(_of_kind(results, _TABLE) + _of_kind(results, _LISTS))


def first_pass(data: Data, problem: Problem) -> FirstPass:
    algorithm, setting = _choose(data, problem), data.setting
    wanted = algorithm if problem.max_length > 1 else None
    table = np.float64 if data.weighted else np.int32 if data.points < 2**31 else np.int64
    buckets = (
        Buckets.sized(problem.hash_buckets, setting.items, len(setting.window)) if wanted == "eh-apriori" else None
    )
    results = _scan(
        data, problem, problem.keep, listing=wanted == "pwm", by_period=wanted == "pwm", singles=True,
        table=table if wanted == "ea-apriori" else None, hash_into=buckets,
    )  # fmt: skip
    singles = np.concatenate(_of_kind(results, _SINGLES)).reshape(-1, setting.codes)
    freq = singles[0]
    if buckets:
        buckets.frequent = np.unpackbits(np.concatenate(_of_kind(results, _BUCKETS)), count=len(buckets)).view(bool)
    pairs = None if wanted in ("e-apriori", "eh-apriori") else _pairs(results)
    return FirstPass(algorithm, Counts(freq, singles[1] if data.weighted else freq), pairs, buckets)


def second_pass(data: Data, problem: Problem, frequent: ndarray, buckets: Buckets | None) -> Pairs:
    """Count C2: the pairs of frequent extended items, less those that the buckets rule out."""
    return _pairs(_scan(data, problem, frequent, listing=True, only_in=buckets))
