"""XXH64 of texts, which is what Spark's `xxhash64` gives."""

from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.jit import helper, kernel

U = np.uint64
P1, P2, P3 = U(0x9E3779B185EBCA87), U(0xC2B2AE3D27D4EB4F), U(0x165667B19E3779F9)
P4, P5 = U(0x85EBCA77C2B2AE63), U(0x27D4EB2F165667C5)


@helper
def _rotated(bits: U, by: int) -> U:
    return (bits << U(by)) | (bits >> U(64 - by))


@helper
def _word(content: ndarray, at: Any, size: int) -> U:
    word = U(0)
    for byte in range(size):
        word |= U(content[U(at + byte)]) << U(8 * byte)
    return word


@helper
def _round(state: U, word: U) -> U:
    return _rotated(state + word * P2, 31) * P1


@kernel
def hash_texts(ends: ndarray, content: ndarray, seed: U, out: ndarray) -> None:
    for text in range(len(out)):
        at, end, state = np.int64(ends[text]), np.int64(ends[text + 1]), seed + P5
        if end - at >= 32:
            a, b, c, d = seed + P1 + P2, seed + P2, seed, seed - P1
            while end - at >= 32:
                a, b = _round(a, _word(content, at, 8)), _round(b, _word(content, at + 8, 8))
                c, d = _round(c, _word(content, at + 16, 8)), _round(d, _word(content, at + 24, 8))
                at += 32
            state = _rotated(a, 1) + _rotated(b, 7) + _rotated(c, 12) + _rotated(d, 18)
            for lane in (a, b, c, d):
                state = (state ^ _round(U(0), lane)) * P1 + P4
        state += U(end - ends[text])
        while end - at >= 8:
            state, at = _rotated(state ^ _round(U(0), _word(content, at, 8)), 27) * P1 + P4, at + 8
        if end - at >= 4:
            state, at = _rotated(state ^ _word(content, at, 4) * P1, 23) * P2 + P3, at + 4
        while at < end:
            state, at = _rotated(state ^ _word(content, at, 1) * P5, 11) * P1, at + 1
        state = (state ^ (state >> U(33))) * P2
        state = (state ^ (state >> U(29))) * P3
        out[text] = state ^ (state >> U(32))
