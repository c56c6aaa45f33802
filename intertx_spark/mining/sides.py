"""Counting rules' sides: by look-up where a frequent itemset has the answer, and otherwise all in one scan."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import LOW_BITS, Frames, Kinds, Program, count_frames
from intertx_spark.kernels.sides import Sides, Slots, locate_sides, spell_sides
from intertx_spark.kernels.tree import Grammar
from intertx_spark.mining.arrays import group_rows, offsets, padded
from intertx_spark.mining.data import Data
from intertx_spark.mining.exact import dtype_for
from intertx_spark.mining.itemsets import Counts, Itemsets, marks, program_for, tile_scratch, tree_of
from intertx_spark.mining.scene import Points, Scene
from intertx_spark.mining.vacant import vacant_origins


def bit_count(masks: ndarray) -> ndarray:
    return sum(((masks >> bit) & 1 for bit in range(int(masks.max(initial=0)).bit_length())), np.zeros_like(masks))


def some_sides(sides: Sides, rows: ndarray) -> Sides:
    return Sides(*(values[rows] for values in sides))


def with_made_up_anchor(patterns: ndarray) -> ndarray:
    return np.hstack([np.zeros((len(patterns), 1), np.int32), patterns])


class _Requests(NamedTuple):
    program: Program
    frames: Frames
    vacant: bool


def _kinds(scene: Scene, origins: Points, room: ndarray) -> Kinds:
    """Group the origins by all that these frames ask of them."""
    (low, high), line, most = scene.boxes, scene.timeline, room.max(axis=0)
    have = np.vstack([origins.position - low[:, origins.series], high[:, origins.series] - origins.position])
    np.minimum(have, most[:, None], out=have)
    moment = scene.moments(origins)
    piece = line.piece(moment)
    moment = np.minimum(moment, line.start[piece] + most[0]) * (piece > 0)
    length = np.ones_like(piece) if origins.length is None else origins.length
    kind, example = group_rows([*have, piece, moment, length])
    have = np.ascontiguousarray(have[:, example].T)
    return Kinds(kind, have, length[example], piece[example], moment[example], line.start, line.weight)


def _count_requests(scene: Scene, requests: _Requests) -> ndarray:
    program, frames, setting = requests.program, requests.frames, scene.setting
    keep = marks(setting.codes, program.anchors, program.codes)
    origins = vacant_origins(scene, keep) if requests.vacant else scene.origins
    kinds, scratch = _kinds(scene, origins, frames.room), tile_scratch(program, setting.codes)
    totals = np.zeros((3, len(frames.room)), np.int64)
    for chunk in scene.chunks(keep, origins):
        kind = kinds.of_window[chunk.origin]
        count_frames(chunk.indexed(kind), kinds._replace(of_window=kind), program, frames, scratch, totals)
    freq, high, low = totals.astype(setting.dtype)
    return np.stack([freq, (high << LOW_BITS) + low])


def _population(scene: Scene, room: ndarray) -> list[int]:
    points, weight = scene.population(room), scene.timeline.weight
    dtype = dtype_for(points.astype(float) @ weight)
    return [int(points.sum()), int((points.astype(dtype) * weight.astype(dtype)).sum())]


def _count_block(groups: list[_Requests], rooms: ndarray, scene: Scene) -> ndarray:
    populations = np.array([_population(scene, room) for room in rooms], scene.setting.dtype).reshape(-1, 2).T
    return np.hstack([*(_count_requests(scene, requests) for requests in groups), populations])


def count_patterns(data: Data, patterns: ndarray, room: ndarray) -> Counts:
    """One scan for itemsets that need some room around their anchor. An empty one counts reference points."""
    number, example = group_rows([*patterns.T, *room.T])
    patterns, room = patterns[example], room[example]
    first, groups, order = patterns[:, 0], [], []
    for vacant, chosen in ((False, (first >= 0) & (first < data.setting.items)), (True, first >= data.setting.items)):
        if len(rows := np.flatnonzero(chosen)):
            tree, nodes = tree_of(with_made_up_anchor(patterns[rows]) if vacant else patterns[rows])
            program, steps = program_for(tree, nodes, data.setting.codes)
            order.append(rows[np.argsort(steps)])
            frames = Frames(offsets(np.bincount(steps, minlength=len(program.depth))), room[order[-1]])
            groups.append(_Requests(program, frames, vacant))
    order.append(np.flatnonzero(first < 0))
    totals = np.empty((2, len(patterns)), data.dtype)
    totals[:, np.concatenate(order)] = data.sum(partial(_count_block, groups, room[order[-1]]), totals.shape)
    freq = totals[0, number]
    return Counts(freq, totals[1, number] if data.weighted else freq)


@dataclass(frozen=True)
class Known:
    """The counts at hand. It is small enough to send to executors."""

    itemsets: Itemsets
    grammar: Grammar
    slots: Slots

    def locate(self, codes: ndarray, sides: Sides) -> ndarray:
        return locate_sides(codes, sides, self.itemsets.tree, self.grammar, self.slots)

    def spell(self, codes: ndarray, sides: Sides) -> tuple[ndarray, ndarray]:
        return spell_sides(codes, sides, int(bit_count(sides.counted).max(initial=1)), self.grammar, self.slots)

    def count(
        self, data: Data, codes: ndarray, asked: list[Sides], located: list[ndarray] | None = None
    ) -> list[Counts]:
        """The counts of each list of sides, with at most one scan for all."""
        located = located or [self.locate(codes, sides) for sides in asked]
        answers = [self.itemsets.counts.take(np.maximum(nodes, 0)) for nodes in located]
        missing = [np.flatnonzero(nodes < 0) for nodes in located]
        if any(map(len, missing)):
            spelt = [self.spell(codes, some_sides(sides, rows)) for sides, rows in zip(asked, missing, strict=True)]
            patterns, rooms = zip(*spelt, strict=True)
            counted = count_patterns(data, padded(patterns), np.vstack(rooms))
            for answer, rows, start in zip(answers, missing, offsets(np.array([*map(len, missing)])), strict=False):
                answer.freq[rows], answer.mass[rows] = counted.take(slice(start, start + len(rows)))
        return answers
