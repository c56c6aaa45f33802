"""Bitmaps: rows of 64-bit words in one flat pool."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import ndarray

from intertx_spark.kernels.jit import helper

ONE = np.uint64(1)
STRETCH = 64  # words


@intrinsic
def popcount(context: Any, word: Any = None) -> Any:
    return types.int64(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@helper
def lowest_bit(word: Any) -> int:
    return popcount(~word & (word - ONE))


@helper
def _and_words(pool: ndarray, left: int, right: int, out: int, words: int) -> int:
    """AND two ranges of words into a third, and count its bits. Unsigned indexes let the loop vectorise."""
    a, b, c = np.uint64(left), np.uint64(right), np.uint64(out)
    count = 0
    for word in range(np.uint64(words)):
        both = pool[a + word] & pool[b + word]
        pool[c + word] = both
        count += popcount(both)
    return count


@helper
def intersect(pool: ndarray, left: int, right: int, out: int, words: int) -> int:
    """AND two rows into a third, and count its bits."""
    return _and_words(pool, left * words, right * words, out * words, words)


@helper
def bits_so_far(pool: ndarray, row: int, words: int, so_far: ndarray) -> int:
    """Count a row's bits, and write the running count after each STRETCH words to `so_far`."""
    count = 0
    for start in range(0, words, STRETCH):
        for word in range(np.uint64(row * words + start), np.uint64(row * words + min(start + STRETCH, words))):
            count += popcount(pool[word])
        so_far[start // STRETCH] = count
    return count


@helper
def intersect_unless(pool: ndarray, left: int, right: int, out: int, words: int, so_far: ndarray, spare: int) -> int:
    """Like `intersect`, but 0 as soon as the left row has lost more than `spare` of its bits."""
    count = 0
    for at in range(0, words, STRETCH):
        count += _and_words(pool, left * words + at, right * words + at, out * words + at, min(STRETCH, words - at))
        if so_far[at // STRETCH] - count > spare:
            return 0
    return count


class BitWeights(NamedTuple):
    """The weights of a row's bits. Windows are sorted by period, so the bits of most words have one weight."""

    of_bit: ndarray
    of_word: ndarray  # 0 where the word's bits differ in weight
    mixed: ndarray  # the indexes of those words
    state: ndarray  # two numbers: how many words are mixed, and the weight if all bits have the same, else -1


@helper
def load_weights(weights: BitWeights, of_origin: ndarray, origins: ndarray, first: int, last: int) -> None:
    """Fill `weights` for a bitmap over the windows `origins[first:last]`."""
    mixed, common = 0, of_origin[origins[first]]
    for word in range((last - first + 63) >> 6):
        shared = of_origin[origins[first + (word << 6)]]
        for bit in range(word << 6, min((word + 1) << 6, last - first)):
            weights.of_bit[bit] = of_origin[origins[first + bit]]
            if weights.of_bit[bit] != shared:
                shared = -1
        weights.of_word[word] = max(shared, 0)
        if shared < 0:
            weights.mixed[mixed] = word
            mixed += 1
        if shared != common:
            common = -1
    weights.state[0], weights.state[1] = mixed, common


@helper
def weigh(pool: ndarray, row: int, words: int, count: int, weights: BitWeights) -> int:
    """The total weight of a row with `count` bits set."""
    if weights.state[1] >= 0:
        return count * weights.state[1]
    weighted_count, start = 0, np.uint64(row * words)
    for word in range(np.uint64(words)):
        weighted_count += popcount(pool[start + word]) * weights.of_word[word]
    for index in range(weights.state[0]):
        mixed = weights.mixed[index]
        rest = pool[row * words + mixed]
        while rest:
            weighted_count += weights.of_bit[np.uint64((mixed << 6) + lowest_bit(rest))]
            rest &= rest - ONE
    return weighted_count
