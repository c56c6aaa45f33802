"""Counting rules' sides: by look-up where a frequent itemset has the answer, and otherwise all in one scan."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import LOW_BITS, Frames, Kinds, Program, count_frames
from intertx_spark.kernels.sides import Sides, Slots, locate_sides, side_patterns
from intertx_spark.kernels.trie import CandidateConstraints
from intertx_spark.mining.arrays import group_rows, offsets, padded
from intertx_spark.mining.database.block_view import BlockView, Points
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.exact import dtype_for
from intertx_spark.mining.itemsets.trie import Counts, Itemsets, marks, program_for, tile_scratch, trie_of
from intertx_spark.mining.rules.empty_points import empty_reference_points


def bit_count(masks: ndarray) -> ndarray:
    return sum(((masks >> bit) & 1 for bit in range(int(masks.max(initial=0)).bit_length())), np.zeros_like(masks))


def some_sides(sides: Sides, rows: ndarray) -> Sides:
    return Sides(*(values[rows] for values in sides))


def with_made_up_anchor(patterns: ndarray) -> ndarray:
    """Puts code 0 first, which every window at an empty reference point holds, as counting needs a first item."""
    return np.hstack([np.zeros((len(patterns), 1), np.int32), patterns])


class _Requests(NamedTuple):
    program: Program
    frames: Frames
    at_empty_points: bool


def _kinds(view: BlockView, origins: Points, margin: ndarray) -> Kinds:
    """Groups origins that count alike: the same distances to their box's ends (up to `margin`), and weights."""
    (low, high), line, most = view.boxes, view.timeline, margin.max(axis=0)
    have = np.vstack([origins.position - low[:, origins.series], high[:, origins.series] - origins.position])
    np.minimum(have, most[:, None], out=have)
    moment = view.moments(origins)
    piece = line.piece(moment)
    moment = np.minimum(moment, line.start[piece] + most[0]) * (piece > 0)
    length = np.ones_like(piece) if origins.length is None else origins.length
    kind, example = group_rows([*have, piece, moment, length])
    have = np.ascontiguousarray(have[:, example].T)
    return Kinds(kind, have, length[example], piece[example], moment[example], line.start, line.weight)


def _count_requests(view: BlockView, requests: _Requests) -> ndarray:
    program, frames, context = requests.program, requests.frames, view.context
    keep = marks(context.codes, program.anchors, program.codes)
    origins = empty_reference_points(view, keep) if requests.at_empty_points else view.origins
    kinds, scratch = _kinds(view, origins, frames.margin), tile_scratch(program, context.codes)
    totals = np.zeros((3, len(frames.margin)), np.int64)
    for chunk in view.chunks(keep, origins):
        kind = kinds.of_window[chunk.origin]
        count_frames(chunk.indexed(kind), kinds._replace(of_window=kind), program, frames, scratch, totals)
    freq, high, low = totals.astype(context.dtype)
    return np.stack([freq, (high << LOW_BITS) + low])


def _population(view: BlockView, margin: ndarray) -> list[int]:
    points, weight = view.population(margin), view.timeline.weight
    dtype = dtype_for(points.astype(float) @ weight)
    return [int(points.sum()), int((points.astype(dtype) * weight.astype(dtype)).sum())]


def _count_block(groups: list[_Requests], margins: ndarray, view: BlockView) -> ndarray:
    populations = np.array([_population(view, margin) for margin in margins], view.context.dtype).reshape(-1, 2).T
    return np.hstack([*(_count_requests(view, requests) for requests in groups), populations])


def count_patterns(database: TransactionDatabase, patterns: ndarray, margin: ndarray) -> Counts:
    """Counts itemsets in one scan, each only where its first item is at least `margin` from the ends of the box.

    An empty itemset counts the reference points.
    """
    number, example = group_rows([*patterns.T, *margin.T])
    patterns, margin = patterns[example], margin[example]
    first, groups, order = patterns[:, 0], [], []
    for at_empty_points, chosen in (
        (False, (first >= 0) & (first < database.context.items)),
        (True, first >= database.context.items),
    ):
        if len(rows := np.flatnonzero(chosen)):
            trie, nodes = trie_of(with_made_up_anchor(patterns[rows]) if at_empty_points else patterns[rows])
            program, steps = program_for(trie, nodes, database.context.codes)
            order.append(rows[np.argsort(steps)])
            frames = Frames(offsets(np.bincount(steps, minlength=len(program.depth))), margin[order[-1]])
            groups.append(_Requests(program, frames, at_empty_points))
    order.append(np.flatnonzero(first < 0))
    totals = np.empty((2, len(patterns)), database.dtype)
    totals[:, np.concatenate(order)] = database.sum(partial(_count_block, groups, margin[order[-1]]), totals.shape)
    freq = totals[0, number]
    return Counts(freq, totals[1, number] if database.weighted else freq)


@dataclass(frozen=True)
class SupportIndex:
    """Looks up a rule's sides among the frequent itemsets. It is small enough to send to executors."""

    itemsets: Itemsets
    constraints: CandidateConstraints
    slots: Slots

    def locate(self, codes: ndarray, sides: Sides) -> ndarray:
        return locate_sides(codes, sides, self.itemsets.trie, self.constraints, self.slots)

    def patterns(self, codes: ndarray, sides: Sides) -> tuple[ndarray, ndarray]:
        return side_patterns(codes, sides, int(bit_count(sides.counted).max(initial=1)), self.constraints, self.slots)

    def count(
        self, database: TransactionDatabase, codes: ndarray, asked: list[Sides], located: list[ndarray] | None = None
    ) -> list[Counts]:
        """The counts of each list of sides, with at most one scan for all."""
        located = located or [self.locate(codes, sides) for sides in asked]
        answers = [self.itemsets.counts.take(np.maximum(nodes, 0)) for nodes in located]
        missing = [np.flatnonzero(nodes < 0) for nodes in located]
        if any(map(len, missing)):
            uncounted = map(some_sides, asked, missing)
            patterns, margins = zip(*(self.patterns(codes, sides) for sides in uncounted), strict=True)
            counted = count_patterns(database, padded(patterns), np.vstack(margins))
            for answer, rows, start in zip(answers, missing, offsets(np.array([*map(len, missing)])), strict=False):
                answer.freq[rows], answer.weighted_count[rows] = counted.take(slice(start, start + len(rows)))
        return answers
