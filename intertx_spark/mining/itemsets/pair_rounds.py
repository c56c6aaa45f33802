"""A pass over the pairs, in as many scans as it takes to refuse too many of them before the driver holds them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.mining.database.transaction_database import SLICE, TransactionDatabase
from intertx_spark.mining.itemsets.pair_scan import BUCKETS, LISTS, SINGLES, TABLE, Key, Pairs, PairScan, best_left_out
from intertx_spark.mining.itemsets.params import SearchParams
from intertx_spark.mining.itemsets.size_limits import too_many_pairs
from intertx_spark.mining.itemsets.trie import Counts

PAIRS_IN_A_SHARE = 4_000_000
PAIRS_IN_A_SCAN = 16_000_000  # that come to the driver: 256 MB, well within Spark's default maxResultSize
_FEW_SHARES, _SHARES_IN_A_BLOCK = 8, 16


def _possible_pairs(database: TransactionDatabase, keep: ndarray) -> int:
    return int(np.count_nonzero(keep[: database.context.items])) * int(np.count_nonzero(keep))


def may_overflow(database: TransactionDatabase, params: SearchParams, scan: PairScan) -> bool:
    """Whether the pairs that reach the threshold, in the last period for PWM, could be too many for one scan."""
    occurrences = max(
        (scan.partial_min_support[-1] - scan.partial_min_support[-2]) * database.points / database.weighted_count, 1
    )
    return min(_possible_pairs(database, scan.keep), params.pair_estimate / occurrences) > PAIRS_IN_A_SCAN


@dataclass
class PairRounds:
    database: TransactionDatabase
    params: SearchParams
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
        database, scan = self.database, self.scan
        if database.blocks.in_memory:
            widest = _FEW_SHARES if database.workers.remote else max(database.workers.count, _FEW_SHARES)
        elif (
            _possible_pairs(database, scan.keep) * (len(scan.partial_min_support) - 1)
            > _SHARES_IN_A_BLOCK * PAIRS_IN_A_SHARE
        ):
            widest = max(
                database.workers.count, _SHARES_IN_A_BLOCK * database.block_count
            )  # a task holds all that it lists
        else:
            widest = scan.shares
        if not may_overflow(database, self.params, scan):
            return widest
        # Shares are alike, so a few tell how many more would fill half a scan.
        found = sum(len(part.weighted_count) + part.withheld for part in self.parts.values())
        return min(max(done * PAIRS_IN_A_SCAN // (2 * found + 1), _FEW_SHARES), widest)

    def _room(self, shares: int) -> int | None:
        if self.scan.table:
            return PAIRS_IN_A_SCAN // -(-self.scan.items * len(self.scan.keep) // SLICE)
        return None if self.database.blocks.in_memory else PAIRS_IN_A_SCAN // max(shares, 1)

    def _wanted(self) -> ndarray:
        """The codes that can still be in a pair that top_k keeps."""
        dropped = max((part.dropped for part in self.parts.values()), default=0)
        return (
            self.scan.keep & np.asarray(self.singles.weighted_count > int(dropped), bool) if dropped else self.scan.keep
        )

    def _round(self, **what: Any) -> None:
        database, scan = self.database, replace(self.scan, keep=self._wanted(), **what)
        if not (scan.singles or scan.keep[: scan.items].any()):
            return
        database.scans += 1
        results = sorted(database.reduce(scan.run, scan.finish).items())
        if scan.singles:
            freq, *weighted_count = np.concatenate([part for key, part in results if key[0] == SINGLES]).reshape(
                -1, len(scan.keep)
            )
            self.singles, self.scan = (
                Counts(freq, weighted_count[0] if weighted_count else freq),
                replace(self.scan, singles=False),
            )
        self.buckets += [part for key, part in results if key[0] == BUCKETS]
        large = np.asarray(self.singles.weighted_count >= self.params.threshold, bool)
        for key, part in results:
            if key[0] in (TABLE, LISTS):
                dropped = self.parts[key].dropped if key in self.parts else 0
                self.parts[key] = part.among(large)._replace(dropped=max(part.dropped, dropped))
        self._keep_within_limits()

    def _keep_within_limits(self) -> None:
        params, most, parts = self.params, self.scan.most, self.parts.values()
        held = sum(len(part.weighted_count) for part in parts)
        if most:
            if held > most:
                weakest = best_left_out(np.concatenate([part.weighted_count for part in parts]), most)
                self.parts = {key: part.heavier_than(weakest) for key, part in self.parts.items()}
            return
        # Pairs that fit in one scan are let through, since the search gives better advice from all of them.
        frequent = 0 if params.top_k_itemsets else sum(part.frequent for part in parts)
        if frequent > max(params.max_itemsets, PAIRS_IN_A_SCAN):
            raise too_many_pairs(self.database, self.singles, params)
        if held > (limit := max(limits.CANDIDATE_PAIRS, params.max_itemsets)):
            raise IntertxError(
                f"There are more than {limit:,} candidate pairs, which is the limit. "
                "Use algorithm auto, a higher threshold or a smaller maxspan."
            )
