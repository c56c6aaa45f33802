"""Eclat within one task, on a projected database: the windows, cut down to the items of frequent pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.bits import STRETCH
from intertx_spark.kernels.counting import STACK
from intertx_spark.kernels.eclat import POOL_FULL, TOO_DEEP, EclatParams, NewNodes, Stack, run_eclat
from intertx_spark.kernels.occurrences import Windows
from intertx_spark.kernels.trie import CandidateConstraints, Trie
from intertx_spark.mining.bag import interruptible, stop_flag
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.window_chunks import Chunk
from intertx_spark.mining.exact import ROOMY
from intertx_spark.mining.itemsets.params import SearchParams
from intertx_spark.mining.itemsets.trie import bit_weights, scratch_for, words_needed
from intertx_spark.mining.tuning import Tuning


class EclatTask(NamedTuple):
    """The pairs to search below, and the most itemsets to return and words to AND before stopping."""

    pairs: ndarray
    capacity: int
    most_work: int = ROOMY


class EclatResult(NamedTuple):
    """`pair_counts` are those of the finished pairs, and `tried` has the number of candidates by size."""

    finished: ndarray
    unfinished: ndarray
    pair_counts: ndarray
    found: NewNodes
    tried: ndarray
    too_deep: bool


class ProjectedDatabase(NamedTuple):
    """Windows with their weights."""

    chunk: Chunk
    weight: ndarray  # by window; empty without weights
    period: ndarray  # likewise; sorting by period gives most words of a bitmap a single weight

    @staticmethod
    def each(keep: ndarray, view: BlockView) -> Iterator["ProjectedDatabase"]:
        """A projected database for each of a block's chunks."""
        nothing = np.zeros(0, np.int64)
        for chunk in view.chunks(keep):
            weighed = (view.weights(chunk), view.periods(chunk)) if view.context.weighting else (nothing, nothing)
            yield ProjectedDatabase(chunk._replace(origin=nothing), *weighed)

    @staticmethod
    def concatenate(parts: list["ProjectedDatabase"]) -> "ProjectedDatabase":
        chunks, weights, periods = zip(*parts, strict=True)
        return ProjectedDatabase(Chunk.concatenate(chunks), np.concatenate(weights), np.concatenate(periods))


@dataclass(frozen=True)
class Eclat:
    windows: Windows
    weight: ndarray
    trie: Trie
    constraints: CandidateConstraints
    params: EclatParams
    codes: int

    @staticmethod
    def of(projected: ProjectedDatabase, trie: Trie, params: SearchParams, tuning: Tuning) -> "Eclat":
        chunk, weight, period = projected
        # Finding an occurrence takes about as long as reading ten of its codes.
        occurrence_cost = int(tuning.code_cost * (10 + chunk.sizes.mean()))
        limits = EclatParams(params.threshold, int(weight.max(initial=0)), params.max_length, ROOMY, occurrence_cost)
        return Eclat(chunk.indexed(period), weight, trie, params.constraints, limits, len(params.keep))

    @property
    def occurrences(self) -> ndarray:
        return np.diff(self.windows.occurrence_ptr)[self.trie.code[self.trie.depth == 1]]

    def run(self, task: EclatTask) -> EclatResult:
        return interruptible(self._search, task)

    def _search(self, task: EclatTask) -> EclatResult:
        rows, weighted = int(self.trie.children[1:].max()) + 2, self.params.max_weight > 0
        capacity, occurrences = task.capacity + rows, self.occurrences
        longest = int(occurrences.max())
        found = NewNodes._make([*np.empty((3, capacity), np.int32), np.empty(capacity * weighted, np.int64)])
        by_row, by_level = np.empty((2, rows * STACK), np.int32), np.zeros((4, STACK), np.int64)
        so_far = np.empty(longest // 64 // STRETCH + 1, int)
        stack = Stack._make([*by_row, *by_level, np.zeros(2, np.int64), so_far, stop_flag()])
        bits, params = bit_weights(longest * weighted), self.params._replace(most_work=task.most_work)
        counts, tried = [], np.zeros(STACK, np.int64)
        pairs, words, reason = task.pairs, 4 * words_needed(self.trie, occurrences), POOL_FULL
        while reason == POOL_FULL:
            counted = np.empty((2, len(pairs)), np.int64)
            done, reason = run_eclat(
                self.windows, self.weight, self.trie, self.constraints, pairs, params,
                scratch_for(rows, self.codes, words), bits, stack, found, counted, tried,
            )  # fmt: skip
            counts.append(counted[:, :done])
            pairs, words = pairs[done:], 2 * words
        written = NewNodes(*(values[: stack.totals[0]].copy() for values in found))
        finished = task.pairs[: len(task.pairs) - len(pairs)]
        return EclatResult(finished, pairs, np.hstack(counts), written, tried, reason == TOO_DEEP)
