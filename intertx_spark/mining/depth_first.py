"""When the windows are few, they go to the candidates: each core searches below its share of the pairs."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import STACK
from intertx_spark.kernels.depth_first import DONE, POOL_FULL, TOO_DEEP, Descent, Found, Goal, descend
from intertx_spark.kernels.tree import Grammar, Tree
from intertx_spark.kernels.windows import Windows
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.data import Data
from intertx_spark.mining.exact import ROOMY
from intertx_spark.mining.explosion import too_many
from intertx_spark.mining.itemsets import Counts, Itemsets, bit_weights, marks, scratch_for
from intertx_spark.mining.problem import Journal, Problem
from intertx_spark.mining.scene import Chunk, Scene

GATHERED_CODES = 8_000_000
_MOST_WORDS = 16_000_000  # in one anchor's bitmaps
_WORDS_IN_A_JOB = 500_000_000  # the driver ANDs about this many in the time that a Spark job takes to start
_ROUND = 16_000_000  # new itemsets


class _Share(NamedTuple):
    pairs: ndarray
    room: int
    most_work: int = ROOMY


class _Outcome(NamedTuple):
    finished: ndarray
    unfinished: ndarray
    pair_counts: ndarray
    found: Found
    tried: ndarray
    too_deep: bool


@dataclass(frozen=True)
class _Search:
    windows: Windows
    weight: ndarray
    tree: Tree
    grammar: Grammar
    goal: Goal
    codes: int
    words: int

    def run(self, share: _Share) -> _Outcome:
        rows, weighted = int(self.tree.children[1:].max()) + 2, self.goal.heaviest > 0
        room = share.room + rows
        found = Found._make([*(np.empty(room, np.int32) for _ in range(3)), np.empty(room * weighted, np.int64)])
        by_row, by_level = rows * STACK, np.zeros((4, STACK), np.int64)
        stack = Descent._make([*np.empty((2, by_row), np.int32), *by_level, np.zeros(2, np.int64)])
        bits = bit_weights(len(self.weight) * weighted)
        goal = self.goal._replace(most_work=share.most_work)
        counts, tried = [], np.zeros(STACK, np.int64)
        pairs, words, reason = share.pairs, 4 * self.words, POOL_FULL
        while reason == POOL_FULL:
            counted = np.empty((2, len(pairs)), np.int64)
            done, reason = descend(
                self.windows, self.weight, self.tree, self.grammar, pairs, goal,
                scratch_for(rows, self.codes, words), bits, stack, found, counted, tried,
            )  # fmt: skip
            counts.append(counted[:, :done])
            pairs, words = pairs[done:], 2 * words
        written = Found(*(values[: stack.totals[0]].copy() for values in found))
        finished = share.pairs[: len(share.pairs) - len(pairs)]
        return _Outcome(
            finished, pairs[: len(pairs) * (reason != DONE)], np.hstack(counts), written, tried, reason == TOO_DEEP
        )


def _words(found: Itemsets) -> int:
    anchors = found.of_size(1)
    return int(((found.tree.children[anchors] + 2) * (found.counts.freq[anchors] // 64 + 1)).max())


def suits(found: Itemsets, singles: Counts, data: Data) -> bool:
    codes = singles.freq[np.unique(found.tree.code[1:])].sum()
    return codes <= GATHERED_CODES and _words(found) <= _MOST_WORDS and data.dtype is np.int64


def _block_windows(keep: ndarray, scene: Scene) -> list[tuple[ndarray, ...]]:
    return [(np.diff(c.ptr), c.codes, scene.weights(c), scene.periods(c)) for c in scene.chunks(keep)]


def _gather(data: Data, tree: Tree) -> tuple[Windows, ndarray]:
    data.scans += 1
    pairs = tree.depth == 2
    keep = marks(data.setting.codes, tree.code[pairs], tree.code[tree.parent[pairs]])
    chunks = [chunk for chunks in data.collect(partial(_block_windows, keep)) for chunk in chunks]
    sizes, codes, weight, period = map(np.concatenate, zip(*chunks, strict=True))
    return Chunk(weight, offsets(sizes), codes).indexed(data.setting.items, period), weight


def _explore(search: _Search, data: Data, problem: Problem, found: Itemsets) -> list[_Outcome]:
    """Rounds of shares whose room adds up to what max_itemsets still allows, so the driver never gets more."""
    outcomes: list[_Outcome] = []
    pairs, room = found.of_size(2), problem.max_itemsets - len(found.of_size(1))
    on_driver, shares = data.workers.remote, 2 * data.workers.count
    while len(pairs):
        if on_driver:
            new = [search.run(_Share(pairs, min(room, _ROUND), _WORDS_IN_A_JOB))]
        elif shares == 1:
            new = [search.run(_Share(pairs, room))]
        else:
            parts = [_Share(pairs[at::shares].copy(), min(room, _ROUND) // shares) for at in range(shares)]
            new = data.workers.spread(search.run, [part for part in parts if len(part.pairs)])
        room -= sum(len(outcome.found.code) for outcome in new)
        unfinished = np.sort(np.concatenate([outcome.unfinished for outcome in new]))
        if room < 0 or any(outcome.too_deep for outcome in new) or (shares == 1 and len(unfinished)):
            raise too_many(found, 2, problem)
        if len(unfinished) == len(pairs) and not on_driver:
            shares = max(shares // 4, 1)
        outcomes += new
        pairs, on_driver = unfinished, False
    return outcomes


def finish_depth_first(data: Data, problem: Problem, found: Itemsets, journal: Journal) -> Itemsets:
    """From a tree of anchors and pairs, whose counts it takes afresh, to all frequent itemsets."""
    windows, weight = _gather(data, found.tree)
    goal = Goal(problem.threshold, int(weight.max()) * data.weighted, problem.max_length, ROOMY)
    search = _Search(windows, weight, found.tree, problem.grammar, goal, data.setting.codes, _words(found))
    outcomes = _explore(search, data, problem, found)
    size, parents, counts = len(found) + 1, [], []
    for outcome in outcomes:
        found.counts.freq[outcome.finished], found.counts.mass[outcome.finished] = outcome.pair_counts
        new, freq = outcome.found, outcome.found.freq.astype(np.int64)
        parents.append(np.where(new.parent < 0, ~new.parent, new.parent + size))
        counts.append(Counts(freq, new.mass if data.weighted else freq))
        size += len(freq)
    codes = np.concatenate([outcome.found.code for outcome in outcomes])
    found = found.plus(np.concatenate(parents), codes, Counts.concatenate(counts)).from_mass(problem.threshold)
    tried, frequent = (
        np.sum([outcome.tried for outcome in outcomes], axis=0),
        np.bincount(found.tree.depth, minlength=STACK),
    )
    journal.note({size: (tried[size], frequent[size]) for size in range(3, STACK)})
    return found
