"""The depth-first search below some pairs, over windows that one task holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.bits import STRETCH
from intertx_spark.kernels.counting import STACK
from intertx_spark.kernels.eclat import DONE, POOL_FULL, TOO_DEEP, Found, Goal, Stack, run_eclat
from intertx_spark.kernels.occurrences import Windows
from intertx_spark.kernels.trie import CandidateConstraints, Trie
from intertx_spark.mining.bag import interruptible, stop_flag
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.window_chunks import Chunk
from intertx_spark.mining.exact import ROOMY
from intertx_spark.mining.itemsets.params import SearchParams
from intertx_spark.mining.itemsets.trie import bit_weights, marks, scratch_for

MOST_WORDS = 16_000_000  # in one anchor's bitmaps
CODE_COST = 4  # reading a code takes as long as ANDing this many words, and finding its visit as long as ten codes


class Share(NamedTuple):
    pairs: ndarray
    room: int
    most_work: int = ROOMY


class Outcome(NamedTuple):
    finished: ndarray
    unfinished: ndarray
    pair_counts: ndarray
    found: Found
    tried: ndarray
    too_deep: bool


class ProjectedDatabase(NamedTuple):
    """Windows, and no more about them than the search needs."""

    chunk: Chunk
    weight: ndarray  # by window; empty without weights
    period: ndarray  # likewise. Visits in order of period make words of one weight.

    @staticmethod
    def each(keep: ndarray, view: BlockView) -> Iterator["ProjectedDatabase"]:
        nothing = np.zeros(0, np.int64)
        for chunk in view.chunks(keep):
            weighed = (view.weights(chunk), view.periods(chunk)) if view.context.weighting else (nothing, nothing)
            yield ProjectedDatabase(chunk._replace(origin=nothing), *weighed)

    @staticmethod
    def concatenate(parts: list["ProjectedDatabase"]) -> "ProjectedDatabase":
        chunks, weights, periods = zip(*parts, strict=True)
        return ProjectedDatabase(Chunk.concatenate(chunks), np.concatenate(weights), np.concatenate(periods))


def in_pairs(trie: Trie, codes: int) -> ndarray:
    """By code, whether some pair holds it."""
    pairs = trie.depth == 2
    return marks(codes, trie.code[pairs], trie.code[trie.parent[pairs]])


def words_needed(trie: Trie, occurrences: ndarray) -> int:
    """For the largest of the anchors' bitmaps, given their visits."""
    return int(((trie.children[trie.depth == 1] + 2) * (occurrences // 64 + 1)).max())


@dataclass(frozen=True)
class Eclat:
    windows: Windows
    weight: ndarray
    trie: Trie
    constraints: CandidateConstraints
    goal: Goal
    codes: int

    @staticmethod
    def of(projected: ProjectedDatabase, trie: Trie, params: SearchParams) -> "Eclat":
        chunk, weight, period = projected
        occurrence_cost = int(CODE_COST * (10 + chunk.sizes.mean()))
        goal = Goal(params.threshold, int(weight.max(initial=0)), params.max_length, ROOMY, occurrence_cost)
        return Eclat(chunk.indexed(period), weight, trie, params.constraints, goal, len(params.keep))

    @property
    def occurrences(self) -> ndarray:
        return np.diff(self.windows.occurrence_ptr)[self.trie.code[self.trie.depth == 1]]

    def run(self, share: Share) -> Outcome:
        return interruptible(self._search, share)

    def _search(self, share: Share) -> Outcome:
        rows, weighted = int(self.trie.children[1:].max()) + 2, self.goal.heaviest > 0
        room, occurrences = share.room + rows, self.occurrences
        longest = int(occurrences.max())
        found = Found._make([*(np.empty(room, np.int32) for _ in range(3)), np.empty(room * weighted, np.int64)])
        by_row, by_level = np.empty((2, rows * STACK), np.int32), np.zeros((4, STACK), np.int64)
        so_far = np.empty(longest // 64 // STRETCH + 1, int)
        stack = Stack._make([*by_row, *by_level, np.zeros(2, np.int64), so_far, stop_flag()])
        bits, goal = bit_weights(longest * weighted), self.goal._replace(most_work=share.most_work)
        counts, tried = [], np.zeros(STACK, np.int64)
        pairs, words, reason = share.pairs, 4 * words_needed(self.trie, occurrences), POOL_FULL
        while reason == POOL_FULL:
            counted = np.empty((2, len(pairs)), np.int64)
            done, reason = run_eclat(
                self.windows, self.weight, self.trie, self.constraints, pairs, goal,
                scratch_for(rows, self.codes, words), bits, stack, found, counted, tried,
            )  # fmt: skip
            counts.append(counted[:, :done])
            pairs, words = pairs[done:], 2 * words
        written = Found(*(values[: stack.totals[0]].copy() for values in found))
        finished, unfinished = share.pairs[: len(share.pairs) - len(pairs)], pairs[: len(pairs) * (reason != DONE)]
        return Outcome(finished, unfinished, np.hstack(counts), written, tried, reason == TOO_DEEP)
