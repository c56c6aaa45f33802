"""Counting rules' sides: by look-up where a frequent itemset has the answer, and otherwise all in one scan."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import LOW_BITS, Frames, Kinds, Program, count_frames
from intertx_spark.kernels.sides import Sides, Slots, locate_sides, side_patterns
from intertx_spark.kernels.trie import CandidateConstraints, find_rows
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


class _Origins(Enum):
    """The reference points at which some itemsets are counted."""

    TRANSACTIONS = auto()
    NEAR_THE_ENDS = auto()  # at least those too near their box's ends for some margin
    EMPTY_POINTS = auto()


class _Requests(NamedTuple):
    program: Program
    frames: Frames
    origins: _Origins


def _near_the_ends(view: BlockView, margin: ndarray) -> Points:
    """If most transactions are, it gives all, whose windows are quicker to make."""
    origins, (before, after) = view.origins, np.split(margin.max(axis=0)[:, None], 2)
    low, high = (end.take(origins.series, axis=1) for end in (view.boxes[0] + before, view.boxes[1] - after))
    near = np.flatnonzero(((origins.position < low) | (origins.position > high)).any(axis=0))
    return origins.take(near) if 2 * len(near) < len(origins.series) else origins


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
    origins = view.origins
    if requests.origins is _Origins.NEAR_THE_ENDS:
        origins = _near_the_ends(view, frames.margin)
    elif requests.origins is _Origins.EMPTY_POINTS:
        origins = empty_reference_points(view, keep)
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


def _count_patterns(
    database: TransactionDatabase, patterns: ndarray, margin: ndarray, near_the_ends: ndarray
) -> ndarray:
    """Counts itemsets in one scan, each only where its first item is at least `margin` from the ends of the box.

    An empty itemset counts the reference points. The result's rows are the counts and the weighted counts.
    """
    first, groups, order = patterns[:, 0], [], []
    for origins, chosen in (
        (_Origins.TRANSACTIONS, (first >= 0) & (first < database.context.items) & ~near_the_ends),
        (_Origins.NEAR_THE_ENDS, near_the_ends),
        (_Origins.EMPTY_POINTS, first >= database.context.items),
    ):
        if len(rows := np.flatnonzero(chosen)):
            made_up = origins is _Origins.EMPTY_POINTS
            trie, nodes = trie_of(with_made_up_anchor(patterns[rows]) if made_up else patterns[rows])
            program, steps = program_for(trie, nodes, database.context.codes)
            order.append(rows[np.argsort(steps)])
            frames = Frames(offsets(np.bincount(steps, minlength=len(program.depth))), margin[order[-1]])
            groups.append(_Requests(program, frames, origins))
    order.append(np.flatnonzero(first < 0))
    totals = np.empty((2, len(patterns)), database.dtype)
    totals[:, np.concatenate(order)] = database.sum(partial(_count_block, groups, margin[order[-1]]), totals.shape)
    return totals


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

    def _scan(self, database: TransactionDatabase, patterns: ndarray, margin: ndarray) -> Counts:
        """A frequent itemset is counted only near the ends, with its margin and without, to learn what it loses."""
        number, example = group_rows([*patterns.T, *margin.T])
        patterns, margin = patterns[example], margin[example]
        nodes = find_rows(self.itemsets.trie, self.constraints, patterns)
        is_known = (nodes > 0) & (not database.weighted)  # a margin moves the point whose weight counts
        known = np.flatnonzero(is_known)
        rows = np.append(np.arange(len(patterns)), known)
        totals = _count_patterns(database, patterns[rows], np.vstack([margin, 0 * margin[known]]), is_known[rows])
        totals[0, known] += self.itemsets.counts.freq[nodes[known]] - totals[0, len(patterns) :]
        freq = totals[0, number]
        return Counts(freq, totals[1, number] if database.weighted else freq)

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
            counted = self._scan(database, padded(patterns), np.vstack(margins))
            for answer, rows, start in zip(answers, missing, offsets(np.array([*map(len, missing)])), strict=False):
                answer.freq[rows], answer.weighted_count[rows] = counted.take(slice(start, start + len(rows)))
        return answers
