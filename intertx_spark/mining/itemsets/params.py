"""The parameters of a search, and the log of its passes."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from numpy import ndarray

from intertx_spark.errors import counted
from intertx_spark.kernels.trie import CandidateConstraints

Progress = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class SearchParams:
    constraints: CandidateConstraints
    keep: ndarray  # by code: whether the extended item may take part at all
    floor: int  # the least weighted count that the options ask for
    threshold: int  # the least weighted count to search for; top_k may put it above `floor`
    max_length: int
    max_itemsets: int
    by_count: bool  # whether the threshold was given as min_count
    algorithm: str
    hash_buckets: int
    partial_min_support: ndarray  # at p: min_support times the weight of all periods before p
    pair_estimate: float  # how many pairs the windows hold, repeats included
    top_k_itemsets: int | None = None  # raise the threshold so that at most this many itemsets are left


@dataclass
class PassLog:
    progress: Progress
    passes: dict[int, dict[str, Any]] = field(default_factory=dict)
    methods: dict[int, str] = field(default_factory=dict)  # how each of the passes was counted
    algorithm: str = ""
    period_candidates: list[int] | None = None
    best_count: dict[int, float] = field(default_factory=dict)  # by size, for 1 and 2
    since: float = field(default_factory=time.perf_counter)

    def note(self, method: str, sizes: dict[int, tuple[int, int]]) -> None:
        """Add each size's candidates and frequent itemsets. Sizes that were counted together share the time."""
        sizes = {size: numbers for size, numbers in sizes.items() if numbers[0]}
        now, total = time.perf_counter(), sum(candidates for candidates, _ in sizes.values())
        for size, (candidates, frequent) in sizes.items():
            entry = self.passes.setdefault(size, {"k": size, "candidates": 0, "frequent": 0, "seconds": 0.0})
            self.methods[size] = method
            entry["candidates"] += int(candidates)
            entry["frequent"] += int(frequent)
            entry["seconds"] = round(entry["seconds"] + float((now - self.since) * candidates / total), 4)
            self.progress(f"Pass {size}: {counted(entry['candidates'], 'candidate')}, {entry['frequent']:,} frequent")
        self.since = now
