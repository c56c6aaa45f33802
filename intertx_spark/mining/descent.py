"""The depth-first search below some pairs, over windows that one task holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.bits import STRETCH
from intertx_spark.kernels.counting import STACK
from intertx_spark.kernels.depth_first import DONE, POOL_FULL, TOO_DEEP, Found, Goal, Stack, descend
from intertx_spark.kernels.tree import Grammar, Tree
from intertx_spark.kernels.visits import Windows
from intertx_spark.mining.bag import interruptible, stop_flag
from intertx_spark.mining.chunks import Chunk
from intertx_spark.mining.exact import ROOMY
from intertx_spark.mining.itemsets import bit_weights, marks, scratch_for
from intertx_spark.mining.problem import Problem
from intertx_spark.mining.scene import Scene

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


class Stock(NamedTuple):
    """Windows, and no more about them than the search needs."""

    chunk: Chunk
    weight: ndarray  # by window; empty without weights
    period: ndarray  # likewise. Visits in order of period make words of one weight.

    @staticmethod
    def each(keep: ndarray, scene: Scene) -> Iterator["Stock"]:
        nothing = np.zeros(0, np.int64)
        for chunk in scene.chunks(keep):
            weighed = (scene.weights(chunk), scene.periods(chunk)) if scene.setting.weighting else (nothing, nothing)
            yield Stock(chunk._replace(origin=nothing), *weighed)

    @staticmethod
    def concatenate(parts: list["Stock"]) -> "Stock":
        chunks, weights, periods = zip(*parts, strict=True)
        return Stock(Chunk.concatenate(chunks), np.concatenate(weights), np.concatenate(periods))


def in_pairs(tree: Tree, codes: int) -> ndarray:
    """By code, whether some pair holds it."""
    pairs = tree.depth == 2
    return marks(codes, tree.code[pairs], tree.code[tree.parent[pairs]])


def words_needed(tree: Tree, visits: ndarray) -> int:
    """For the largest of the anchors' bitmaps, given their visits."""
    return int(((tree.children[tree.depth == 1] + 2) * (visits // 64 + 1)).max())


@dataclass(frozen=True)
class Descent:
    windows: Windows
    weight: ndarray
    tree: Tree
    grammar: Grammar
    goal: Goal
    codes: int

    @staticmethod
    def of(stock: Stock, tree: Tree, problem: Problem) -> "Descent":
        chunk, weight, period = stock
        visit_cost = int(CODE_COST * (10 + chunk.sizes.mean()))
        goal = Goal(problem.threshold, int(weight.max(initial=0)), problem.max_length, ROOMY, visit_cost)
        return Descent(chunk.indexed(period), weight, tree, problem.grammar, goal, len(problem.keep))

    @property
    def visits(self) -> ndarray:
        return np.diff(self.windows.visit_ptr)[self.tree.code[self.tree.depth == 1]]

    def run(self, share: Share) -> Outcome:
        return interruptible(self._search, share)

    def _search(self, share: Share) -> Outcome:
        rows, weighted = int(self.tree.children[1:].max()) + 2, self.goal.heaviest > 0
        room, visits = share.room + rows, self.visits
        longest = int(visits.max())
        found = Found._make([*(np.empty(room, np.int32) for _ in range(3)), np.empty(room * weighted, np.int64)])
        by_row, by_level = np.empty((2, rows * STACK), np.int32), np.zeros((4, STACK), np.int64)
        so_far = np.empty(longest // 64 // STRETCH + 1, int)
        stack = Stack._make([*by_row, *by_level, np.zeros(2, np.int64), so_far, stop_flag()])
        bits, goal = bit_weights(longest * weighted), self.goal._replace(most_work=share.most_work)
        counts, tried = [], np.zeros(STACK, np.int64)
        pairs, words, reason = share.pairs, 4 * words_needed(self.tree, visits), POOL_FULL
        while reason == POOL_FULL:
            counted = np.empty((2, len(pairs)), np.int64)
            done, reason = descend(
                self.windows, self.weight, self.tree, self.grammar, pairs, goal,
                scratch_for(rows, self.codes, words), bits, stack, found, counted, tried,
            )  # fmt: skip
            counts.append(counted[:, :done])
            pairs, words = pairs[done:], 2 * words
        written = Found(*(values[: stack.totals[0]].copy() for values in found))
        finished, unfinished = share.pairs[: len(share.pairs) - len(pairs)], pairs[: len(pairs) * (reason != DONE)]
        return Outcome(finished, unfinished, np.hstack(counts), written, tried, reason == TOO_DEEP)
