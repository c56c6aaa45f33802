"""Counting candidates by intersecting bitmaps.

Each anchor gets bitmaps over its own occurrences only, so a rare anchor costs a few words however long the data is.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.bits import ONE, BitWeights, intersect, load_weights, lowest_bit, popcount, weigh
from intertx_spark.kernels.item_lists import lower_bound
from intertx_spark.kernels.jit import helper, kernel
from intertx_spark.kernels.occurrences import WINDOW, Windows, project
from intertx_spark.kernels.trie import Trie

TILE = 8192  # occurrences in a bitmap: a thousand rows still fit in the second-level cache
STACK = 66  # levels of a depth-first walk
LOW_BITS = 17  # weights are summed in a high and a low part, so that neither overflows


class Program(NamedTuple):
    """The candidates' trie, flattened in depth-first order, anchor by anchor.

    A step is one node: it ANDs the bitmap of its last item (`row`) with that of its parent.
    """

    anchors: ndarray
    step_ptr: ndarray
    depth: ndarray
    row: ndarray
    code_ptr: ndarray
    codes: ndarray  # by anchor: the codes of its rows, from row 2
    most_rows: int


class Scratch(NamedTuple):
    """Work arrays: each code's row, one word for each row, and the pool of bitmaps."""

    row_of: ndarray
    word: ndarray
    pool: ndarray
    bits: ndarray  # by depth: the bits in the bitmap there


class Frames(NamedTuple):
    """Requests to count an itemset only where its anchor is at least a margin from the edges of its series."""

    ptr: ndarray  # by step
    margin: ndarray  # by request: the steps needed before the anchor in each dimension, then after it


class Kinds(NamedTuple):
    """Classes of windows that fit the same margins and have the same weights. Occurrences must be sorted by class."""

    of_window: ndarray
    margin: ndarray
    length: ndarray  # how many reference points one such origin stands for
    piece: ndarray  # the interval of constant weight that it lies in
    moment: ndarray  # its time, where that decides the weight of an earlier reference point
    piece_start: ndarray
    piece_weight: ndarray


@kernel
def compile_program(trie: Trie, wanted: ndarray, codes: int) -> tuple[Program, ndarray]:
    """Flatten the `wanted` nodes and their ancestors. Also returns the node of each step."""
    needed = np.zeros(len(trie.parent), np.bool_)
    steps = 0
    for node in wanted:
        while node and not needed[node]:
            needed[node] = True
            steps += 1
            node = trie.parent[node]
    most = trie.children[0]
    anchors, step_ptr, code_ptr = np.empty(most, np.int32), np.zeros(most + 1, np.int64), np.zeros(most + 1, np.int64)
    depth, row, nodes = np.empty(steps, np.int8), np.empty(steps, np.int32), np.empty(steps, np.int32)
    out_codes, row_of, stack = np.empty(steps, np.int32), np.zeros(codes, np.int32), np.empty(steps, np.int32)
    count = step = size = most_rows = 0
    for anchor in range(trie.first_child[0], trie.first_child[0] + most):
        if not needed[anchor]:
            continue
        stack[0], top = anchor, 1
        while top:
            top -= 1
            node = stack[top]
            if node != anchor and row_of[trie.code[node]] == 0:
                row_of[trie.code[node]] = size - code_ptr[count] + 2
                out_codes[size] = trie.code[node]
                size += 1
            depth[step], nodes[step] = trie.depth[node], node
            row[step] = 1 if node == anchor else row_of[trie.code[node]]
            step += 1
            for child in range(trie.first_child[node] + trie.children[node] - 1, trie.first_child[node] - 1, -1):
                if needed[child]:
                    stack[top] = child
                    top += 1
        for at in range(code_ptr[count], size):
            row_of[out_codes[at]] = 0
        most_rows = max(most_rows, size - code_ptr[count] + 2)
        anchors[count] = trie.code[anchor]
        count += 1
        step_ptr[count], code_ptr[count] = step, size
    ends = count + 1
    return Program(anchors[:count], step_ptr[:ends], depth, row, code_ptr[:ends], out_codes[:size], most_rows), nodes


@helper
def _open_tile(windows: Windows, program: Program, index: int, first: int, last: int, scratch: Scratch) -> int:
    """Build the bitmaps of the anchor at `index`, over its occurrences `first` to `last`. Returns a row's words."""
    begin, end = program.code_ptr[index], program.code_ptr[index + 1]
    for at in range(begin, end):
        scratch.row_of[program.codes[at]] = at - begin + 2
    words = project(windows, first, last, scratch.row_of, end - begin + 2, scratch.word, scratch.pool)
    for at in range(begin, end):
        scratch.row_of[program.codes[at]] = 0
    return words


@helper
def _run_step(program: Program, step: int, words: int, pool: ndarray, counts: ndarray) -> int:
    """Leave the step's bitmap in row `most_rows + depth`, unless it is empty, and return its bits."""
    depth = program.depth[step]
    out = program.most_rows + depth
    empty = depth > 1 and counts[depth - 1] == 0
    counts[depth] = 0 if empty else intersect(pool, 1 if depth == 1 else out - 1, program.row[step], out, words)
    return counts[depth]


@kernel
def count_steps(
    windows: Windows,
    weight: ndarray,
    program: Program,
    scratch: Scratch,
    bits: BitWeights,
    freq: ndarray,
    weighted_count: ndarray,
) -> None:
    """Add each step's occurrences to `freq`, and their weight to `weighted_count` unless that is empty."""
    pool, counts = scratch.pool, scratch.bits
    for index in range(len(program.anchors)):
        end = windows.occurrence_ptr[program.anchors[index] + 1]
        for first in range(windows.occurrence_ptr[program.anchors[index]], end, TILE):
            words = _open_tile(windows, program, index, first, min(first + TILE, end), scratch)
            if len(weighted_count):
                load_weights(bits, weight, windows.occurrences[:, WINDOW], first, min(first + TILE, end))
            for step in range(program.step_ptr[index], program.step_ptr[index + 1]):
                count = _run_step(program, step, words, pool, counts)
                freq[step] += count
                if count and len(weighted_count):
                    weighted_count[step] += weigh(pool, program.most_rows + program.depth[step], words, count, bits)


@helper
def _add_kind(frames: Frames, step: int, kinds: Kinds, kind: int, count: int, totals: ndarray) -> None:
    for request in range(frames.ptr[step], frames.ptr[step + 1]):
        fits = True
        for axis in range(frames.margin.shape[1]):
            fits &= kinds.margin[kind, axis] >= frames.margin[request, axis]
        if fits:
            piece, reference = kinds.piece[kind], kinds.moment[kind] - frames.margin[request, 0]
            if piece and reference < kinds.piece_start[piece]:
                piece = lower_bound(kinds.piece_start, 1, piece, reference + 1) - 1
            points, weight = count * kinds.length[kind], kinds.piece_weight[piece]
            totals[0, request] += points
            totals[1, request] += points * (weight >> LOW_BITS)
            totals[2, request] += points * (weight & ((1 << LOW_BITS) - 1))


@kernel
def count_frames(
    windows: Windows, kinds: Kinds, program: Program, frames: Frames, scratch: Scratch, totals: ndarray
) -> None:
    """Add each request's reference points, and the high and low bits of their weight, to the rows of `totals`."""
    pool, counts = scratch.pool, scratch.bits
    kind_of, run_end = np.empty(TILE, np.int64), np.empty(TILE, np.int64)
    for index in range(len(program.anchors)):
        end = windows.occurrence_ptr[program.anchors[index] + 1]
        for first in range(windows.occurrence_ptr[program.anchors[index]], end, TILE):
            size = min(TILE, end - first)
            words = _open_tile(windows, program, index, first, first + size, scratch)
            for bit in range(size - 1, -1, -1):
                kind_of[bit] = kinds.of_window[windows.occurrences[first + bit, WINDOW]]
                run_end[bit] = run_end[bit + 1] if bit + 1 < size and kind_of[bit + 1] == kind_of[bit] else bit + 1
            for step in range(program.step_ptr[index], program.step_ptr[index + 1]):
                if not _run_step(program, step, words, pool, counts) or frames.ptr[step] == frames.ptr[step + 1]:
                    continue
                kind, count, until = 0, 0, 0
                for word in range(words):
                    rest = pool[(program.most_rows + program.depth[step]) * words + word]
                    while rest:
                        if until < (word + 1) << 6 and (word << 6) + lowest_bit(rest) >= until:
                            if count:
                                _add_kind(frames, step, kinds, kind, count, totals)
                            bit = (word << 6) + lowest_bit(rest)
                            kind, count, until = kind_of[bit], 0, run_end[bit]
                        part = rest if until >= (word + 1) << 6 else rest & ((ONE << np.uint64(until & 63)) - ONE)
                        count += popcount(part)
                        rest ^= part
                _add_kind(frames, step, kinds, kind, count, totals)


@kernel
def list_occurrences(windows: Windows, program: Program, scratch: Scratch, cursor: ndarray, out: ndarray) -> None:
    """Write the windows that hold each step to `out`, from `cursor[step]` on. A negative cursor skips the step."""
    pool, counts = scratch.pool, scratch.bits
    for index in range(len(program.anchors)):
        end = windows.occurrence_ptr[program.anchors[index] + 1]
        for first in range(windows.occurrence_ptr[program.anchors[index]], end, TILE):
            words = _open_tile(windows, program, index, first, min(first + TILE, end), scratch)
            for step in range(program.step_ptr[index], program.step_ptr[index + 1]):
                if not _run_step(program, step, words, pool, counts) or cursor[step] < 0:
                    continue
                for word in range(words):
                    rest = pool[(program.most_rows + program.depth[step]) * words + word]
                    while rest:
                        out[cursor[step]] = windows.occurrences[first + (word << 6) + lowest_bit(rest), WINDOW]
                        cursor[step] += 1
                        rest &= rest - ONE
