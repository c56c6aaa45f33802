"""Finding the rule that predicts each target: the best-ranked one whose antecedent holds."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.bits import ONE, intersect, lowest_bit
from intertx_spark.kernels.counting import TILE, Scratch
from intertx_spark.kernels.jit import kernel
from intertx_spark.kernels.occurrences import WINDOW, Windows, project


class Claims(NamedTuple):
    """Antecedents that each predict one target, an item at an offset. Sorted by anchor, target and rank."""

    codes: ndarray  # the antecedent, anchor first, padded with -1
    target: ndarray
    anchor_ptr: ndarray


@kernel
def first_claims(windows: Windows, claims: Claims, scratch: Scratch) -> tuple[ndarray, ndarray]:
    """For each window, anchor and target, the first antecedent that holds. Returns windows and antecedents."""
    pool, row_of, codes = scratch.pool, scratch.row_of, claims.codes
    out, size = np.empty((2, 4 * TILE), np.int32), 0
    for anchor in range(len(claims.anchor_ptr) - 1):
        begin, stop, rows = claims.anchor_ptr[anchor], claims.anchor_ptr[anchor + 1], 2
        end = windows.occurrence_ptr[anchor + 1]
        if begin == stop or windows.occurrence_ptr[anchor] == end:
            continue
        for rule in range(begin, stop):
            for at in range(1, codes.shape[1]):
                if codes[rule, at] >= 0 and row_of[codes[rule, at]] == 0:
                    row_of[codes[rule, at]] = rows
                    rows += 1
        unmatched, holds = rows, rows + 1
        for first in range(windows.occurrence_ptr[anchor], end, TILE):
            words = project(windows, first, min(first + TILE, end), row_of, rows, scratch.word, pool)
            for rule in range(begin, stop):
                if rule == begin or claims.target[rule] != claims.target[rule - 1]:
                    intersect(pool, 1, 1, unmatched, words)
                second = unmatched if codes[rule, 1] < 0 else row_of[codes[rule, 1]]
                count = intersect(pool, unmatched, second, holds, words)
                for at in range(2, codes.shape[1]):
                    if count and codes[rule, at] >= 0:
                        count = intersect(pool, holds, row_of[codes[rule, at]], holds, words)
                if size + count > out.shape[1]:
                    out = np.concatenate((out, out), axis=1)
                for word in range(words if count else 0):
                    rest = pool[holds * words + word]
                    pool[unmatched * words + word] ^= rest
                    while rest:
                        out[0, size] = windows.occurrences[first + (word << 6) + lowest_bit(rest), WINDOW]
                        out[1, size] = rule
                        size += 1
                        rest &= rest - ONE
        for rule in range(begin, stop):
            for at in range(1, codes.shape[1]):
                row_of[max(codes[rule, at], 0)] = 0
    return out[0, :size], out[1, :size]
