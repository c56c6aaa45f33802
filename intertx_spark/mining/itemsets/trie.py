"""A trie of itemsets with their counts, and the scan that counts candidates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy import ndarray

from intertx_spark.kernels.bits import BitWeights
from intertx_spark.kernels.counting import STACK, TILE, Program, Scratch, compile_program, count_steps
from intertx_spark.kernels.trie import Trie, decode_nodes, link
from intertx_spark.mining.bag import Threads
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.itemsets.pairs import best_left_out


class Counts(NamedTuple):
    """How many reference points hold each itemset, and their total weight. Without weights the two are one array."""

    freq: ndarray
    weighted_count: ndarray

    def take(self, rows: ndarray | slice) -> "Counts":
        freq = self.freq[rows]
        return Counts(freq, freq if self.weighted_count is self.freq else self.weighted_count[rows])

    @staticmethod
    def concatenate(parts: list["Counts"]) -> "Counts":
        freq = np.concatenate([part.freq for part in parts])
        weighted = parts[0].weighted_count is not parts[0].freq
        return Counts(freq, np.concatenate([part.weighted_count for part in parts]) if weighted else freq)


def make_trie(parent: ndarray, code: ndarray) -> Trie:
    return link(parent.astype(np.int32, copy=False), code.astype(np.int32, copy=False))


def grown(trie: Trie, parent: ndarray, code: ndarray) -> Trie:
    return make_trie(np.concatenate([trie.parent, parent]), np.concatenate([trie.code, code]))


def trie_of(rows: ndarray) -> tuple[Trie, ndarray]:
    """The trie of some rows of codes, padded with -1, and each row's node."""
    parents, codes = [np.zeros(1, np.int64)], [np.full(1, -1)]
    node, size = np.zeros(len(rows), np.int64), 1
    for column in rows.T:
        going = np.flatnonzero(column >= 0)
        number, distinct = pd.factorize(node[going] << 32 | column[going], sort=True)
        node[going] = size + number
        parents.append(distinct >> 32)
        codes.append(distinct & 0xFFFFFFFF)
        size += len(distinct)
    return make_trie(np.concatenate(parents), np.concatenate(codes)), node


@dataclass
class Itemsets:
    """A trie with each node's counts. The root has those of all reference points."""

    trie: Trie
    counts: Counts
    threshold: int = 0  # the weighted count below which itemsets were left out

    @staticmethod
    def none(database: TransactionDatabase, threshold: int = 0) -> "Itemsets":
        """Only the empty itemset."""
        freq = np.array([database.points], database.dtype)
        root = Counts(freq, np.array([database.weighted_count], database.dtype) if database.weighted else freq)
        return Itemsets(make_trie(np.zeros(1), np.full(1, -1)), root, threshold)

    def with_items(self, c1: Counts, codes: ndarray) -> "Itemsets":
        return self.plus(np.zeros(len(codes), np.int32), codes, c1.take(codes))

    def __len__(self) -> int:
        return len(self.trie.parent) - 1

    def of_size(self, size: int) -> ndarray:
        return np.flatnonzero(self.trie.depth == size)

    def plus(self, parent: ndarray, code: ndarray, counts: Counts) -> "Itemsets":
        return Itemsets(grown(self.trie, parent, code), Counts.concatenate([self.counts, counts]), self.threshold)

    def at_least(self, threshold: int) -> "Itemsets":
        """Raise the threshold. No itemset is more frequent than its parent, so what is left is a trie."""
        threshold = max(threshold, self.threshold)
        kept = self.counts.weighted_count >= threshold
        kept[0] = True
        if kept.all():
            return replace(self, threshold=threshold)
        renumbered = np.cumsum(kept, dtype=np.int32) - 1
        trie = make_trie(renumbered[self.trie.parent[kept]], self.trie.code[kept])
        return Itemsets(trie, self.counts.take(kept), threshold)

    def top(self, most: int | None) -> "Itemsets":
        """Raise the threshold until at most `most` itemsets are left. Ties go together, as they may be countless."""
        if most and len(self) > most:
            return self.at_least(int(best_left_out(self.counts.weighted_count[1:], most)) + 1)
        return self.at_least(self.threshold)

    def rows(self, nodes: ndarray) -> ndarray:
        return decode_nodes(self.trie, nodes, int(self.trie.depth[nodes].max(initial=1)))

    def by_size(self) -> Iterator[tuple[int, ndarray]]:
        order = np.argsort(self.trie.depth, kind="stable")
        yield from list(enumerate(np.split(order, np.cumsum(np.bincount(self.trie.depth))[:-1])))[1:]


def program_for(trie: Trie, nodes: ndarray, codes: int) -> tuple[Program, ndarray]:
    """The flattened trie that counts these nodes, and the step of each."""
    program, node_of_step = compile_program(trie, nodes.astype(np.int64, copy=False), codes)
    step_of = np.empty(len(trie.parent), np.int32)
    step_of[node_of_step] = np.arange(len(node_of_step), dtype=np.int32)
    return program, step_of[nodes]


def marks(codes: int, *wanted: ndarray) -> ndarray:
    """A mask by code, true for the `wanted` codes."""
    keep = np.zeros(codes, bool)
    for some in wanted:
        keep[some] = True
    return keep


def in_pairs(trie: Trie, codes: int) -> ndarray:
    """A mask by code, true for the extended items that are in some pair."""
    pairs = trie.depth == 2
    return marks(codes, trie.code[pairs], trie.code[trie.parent[pairs]])


def words_needed(trie: Trie, occurrences: ndarray) -> int:
    """The most words that one anchor's bitmaps take, given each anchor's number of occurrences."""
    return int(((trie.children[trie.depth == 1] + 2) * (occurrences // 64 + 1)).max())


def scratch_for(rows: int, codes: int, words: int) -> Scratch:
    pool = np.empty(words, np.uint64)
    return Scratch(np.zeros(codes, np.int32), np.empty(rows, np.uint64), pool, np.zeros(STACK, np.int64))


def tile_scratch(program: Program, codes: int) -> Scratch:
    return scratch_for(program.most_rows, codes, (program.most_rows + STACK) * TILE // 64)


def bit_weights(bits: int) -> BitWeights:
    return BitWeights(*(np.empty(size, np.int64) for size in (bits, bits // 64 + 1, bits // 64 + 1, 2)))


def _count_block(program: Program, view: BlockView) -> ndarray:
    context = view.context
    totals = np.zeros((2 if context.weighting else 1, len(program.depth)), np.int64)
    scratch, bits = tile_scratch(program, context.codes), bit_weights(TILE)
    for chunk in view.chunks(marks(context.codes, program.anchors, program.codes)):
        windows = chunk.indexed(view.periods(chunk))
        count_steps(windows, view.weights(chunk), program, scratch, bits, totals[0], totals[1:].ravel())
    return totals


def count_nodes(database: TransactionDatabase, trie: Trie, nodes: ndarray) -> Counts:
    """Count some nodes in one scan. The candidates are sent to the blocks (Count Distribution)."""
    program, steps = program_for(trie, nodes, database.context.codes)
    totals = database.sum(partial(_count_block, program), (1 + database.weighted, len(program.depth)))
    freq = totals[0, steps]
    return Counts(freq, totals[1, steps] if database.weighted else freq)


def count_on_all_cores(database: TransactionDatabase, trie: Trie, nodes: ndarray) -> Counts:
    """Like `count_nodes`, for a small database: each core gets all blocks and some of the candidates."""
    database.scans += 1
    parts = np.array_split(nodes, min(2 * database.workers.count, len(nodes)))
    count = partial(count_nodes, replace(database, workers=Threads()), trie)
    return Counts.concatenate(database.workers.spread(count, parts))
