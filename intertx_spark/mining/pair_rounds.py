"""A pass over the pairs, in as many scans as it takes to refuse too many of them before the driver holds them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.mining.data import SLICE, Data
from intertx_spark.mining.explosion import too_many_pairs
from intertx_spark.mining.itemsets import Counts
from intertx_spark.mining.pair_scan import BUCKETS, LISTS, SINGLES, TABLE, Key, Pairs, PairScan, best_left_out
from intertx_spark.mining.problem import Problem

PAIRS_IN_A_SHARE = 4_000_000
PAIRS_IN_A_SCAN = 16_000_000  # that come to the driver: 256 MB, well within Spark's default maxResultSize
_FEW_SHARES, _SHARES_IN_A_BLOCK = 8, 16


def _possible_pairs(data: Data, keep: ndarray) -> int:
    return int(np.count_nonzero(keep[: data.setting.items])) * int(np.count_nonzero(keep))


def may_overflow(data: Data, problem: Problem, scan: PairScan) -> bool:
    """Whether the pairs that reach the threshold, in the last period for PWM, could be too many for one scan."""
    occurrences = max((scan.due[-1] - scan.due[-2]) * data.points / data.mass, 1)
    return min(_possible_pairs(data, scan.keep), problem.pair_estimate / occurrences) > PAIRS_IN_A_SCAN


@dataclass
class PairRounds:
    data: Data
    problem: Problem
    scan: PairScan
    singles: Counts  # empty until a scan has counted them
    buckets: list[ndarray] = field(default_factory=list)
    parts: dict[Key, Pairs] = field(default_factory=dict)

    def run(self, listing: bool) -> Pairs:
        done, shares = 0, self.scan.shares * listing
        while self.scan.singles or (done < shares and self._wanted()[: self.scan.items].any()):
            listed = range(done, min(done + self._width(done), shares))
            self._round(listed=listed, room=self._room(len(listed)))
            done = listed.stop
        while withheld := {key: part.withheld for key, part in self.parts.items() if part.withheld}:
            fitting = np.searchsorted(np.cumsum(list(withheld.values())), PAIRS_IN_A_SCAN, side="right")
            keys = list(withheld)[: max(int(fitting), 1)]
            # A slice or share that has lost all its pairs to a raised threshold sends nothing.
            self.parts |= {key: self.parts[key]._replace(withheld=0) for key in keys}
            self._round(listed=[share for kind, share in keys if kind == LISTS], only=frozenset(keys))
        return Pairs.concatenate([self.parts.pop(key) for key in sorted(self.parts)])

    def _width(self, done: int) -> int:
        """How many shares the next scan lists."""
        data, scan = self.data, self.scan
        if data.blocks.in_memory:
            widest = _FEW_SHARES if data.workers.remote else max(data.workers.count, _FEW_SHARES)
        elif _possible_pairs(data, scan.keep) * (len(scan.due) - 1) > _SHARES_IN_A_BLOCK * PAIRS_IN_A_SHARE:
            widest = max(data.workers.count, _SHARES_IN_A_BLOCK * data.block_count)  # a task holds all that it lists
        else:
            widest = scan.shares
        if not may_overflow(data, self.problem, scan):
            return widest
        # Shares are alike, so a few tell how many more would fill half a scan.
        found = sum(len(part.mass) + part.withheld for part in self.parts.values())
        return min(max(done * PAIRS_IN_A_SCAN // (2 * found + 1), _FEW_SHARES), widest)

    def _room(self, shares: int) -> int | None:
        if self.scan.table:
            return PAIRS_IN_A_SCAN // -(-self.scan.items * len(self.scan.keep) // SLICE)
        return None if self.data.blocks.in_memory else PAIRS_IN_A_SCAN // max(shares, 1)

    def _wanted(self) -> ndarray:
        """The codes that can still be in a pair that top_k keeps."""
        dropped = max((part.dropped for part in self.parts.values()), default=0)
        return self.scan.keep & np.asarray(self.singles.mass > int(dropped), bool) if dropped else self.scan.keep

    def _round(self, **what: Any) -> None:
        data, scan = self.data, replace(self.scan, keep=self._wanted(), **what)
        if not (scan.singles or scan.keep[: scan.items].any()):
            return
        data.scans += 1
        results = sorted(data.reduce(scan.run, scan.finish).items())
        if scan.singles:
            freq, *mass = np.concatenate([part for key, part in results if key[0] == SINGLES]).reshape(
                -1, len(scan.keep)
            )
            self.singles, self.scan = Counts(freq, mass[0] if mass else freq), replace(self.scan, singles=False)
        self.buckets += [part for key, part in results if key[0] == BUCKETS]
        large = np.asarray(self.singles.mass >= self.problem.threshold, bool)
        for key, part in results:
            if key[0] in (TABLE, LISTS):
                dropped = self.parts[key].dropped if key in self.parts else 0
                self.parts[key] = part.among(large)._replace(dropped=max(part.dropped, dropped))
        self._keep_within_limits()

    def _keep_within_limits(self) -> None:
        problem, most, parts = self.problem, self.scan.most, self.parts.values()
        held = sum(len(part.mass) for part in parts)
        if most:
            if held > most:
                weakest = best_left_out(np.concatenate([part.mass for part in parts]), most)
                self.parts = {key: part.heavier_than(weakest) for key, part in self.parts.items()}
            return
        # Pairs that fit in one scan are let through, since the search gives better advice from all of them.
        frequent = 0 if problem.strongest else sum(part.frequent for part in parts)
        if frequent > max(problem.max_itemsets, PAIRS_IN_A_SCAN):
            raise too_many_pairs(self.data, self.singles, problem)
        if held > (limit := max(limits.CANDIDATE_PAIRS, problem.max_itemsets)):
            raise IntertxError(
                f"There are more than {limit:,} candidate pairs, which is the limit. "
                "Use algorithm auto, a higher threshold or a smaller maxspan."
            )
