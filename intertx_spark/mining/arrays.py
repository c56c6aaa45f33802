"""Small tools for integer columns."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy import ndarray

from intertx_spark.mining.exact import ROOMY

_TRIED = 50_000  # how many values `narrow` looks at to tell whether they repeat


def _one_key(columns: Iterable[ndarray], rows: int, ordered: bool) -> ndarray:
    """One int64 that is equal where all the columns are and, if `ordered`, sorts as they do."""

    def renumbered(values: ndarray) -> tuple[ndarray, int]:
        codes, distinct = pd.factorize(values, sort=ordered)
        return codes, len(distinct)

    key, size = np.zeros(rows, np.int64), 1
    for column in columns if rows else ():
        low = int(column.min())
        width = int(column.max()) - low + 1
        if width == 1:
            continue
        if size * width >= ROOMY and size > rows:
            key, size = renumbered(key)
        if size * width >= ROOMY:
            (column, width), low = renumbered(column), 0
        key *= width
        key += column
        key -= low
        size *= width
    return key


def sort_key(columns: Sequence[ndarray]) -> ndarray:
    return _one_key(columns, len(columns[0]), ordered=True)


def order_of(key: ndarray) -> ndarray:
    """A stable `argsort` of a `sort_key`. Sorting the keys with their indexes in the low bits is thrice as fast."""
    bits = len(key).bit_length()
    if int(key.max(initial=0)) >> (63 - bits):
        return np.argsort(key, kind="stable")
    both = key << bits
    both |= np.arange(len(key))
    both.sort()
    both &= (1 << bits) - 1
    return both


def group_rows(columns: Sequence[ndarray]) -> tuple[ndarray, ndarray]:
    """A number for each distinct row, in order of appearance, and one row that has each number."""
    key = columns[0] if len(columns) == 1 else _one_key(columns, len(columns[0]), ordered=False)
    if len(key) and key.min() == key.max():
        return np.zeros(len(key), np.int64), np.array([len(key) - 1])
    numbers, distinct = pd.factorize(key)
    example = np.empty(len(distinct), np.int64)
    example[numbers] = np.arange(len(numbers))
    return numbers, example


def run_starts(columns: Sequence[ndarray]) -> ndarray:
    """The rows that differ from the row before."""
    differs = np.zeros(len(columns[0]), bool)
    differs[:1] = True
    for column in columns:
        differs[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(differs)


def offsets(sizes: ndarray) -> ndarray:
    """Where each of some lists starts when they are laid end to end, and where the last one ends."""
    ptr = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=ptr[1:])
    return ptr


def ragged_range(sizes: ndarray) -> tuple[ndarray, ndarray]:
    """For lists of these sizes, each element's list and its index in it."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) - offsets(sizes)[owner]


def ranges(starts: ndarray, lengths: ndarray) -> ndarray:
    """Ranges of integers, laid end to end."""
    values = np.repeat(starts - offsets(lengths)[:-1], lengths)
    values += np.arange(len(values))
    return values


def padded(matrices: Sequence[ndarray]) -> ndarray:
    """Stacks matrices of codes, with the narrower ones filled with -1."""
    if len(matrices) == 1:
        return matrices[0]
    out = np.full((sum(map(len, matrices)), max(matrix.shape[1] for matrix in matrices)), -1, np.int32)
    for matrix, start in zip(matrices, offsets(np.array([len(matrix) for matrix in matrices])), strict=False):
        out[start : start + len(matrix), : matrix.shape[1]] = matrix
    return out


def narrow(values: ndarray) -> tuple[ndarray, int | ndarray]:
    """Packs integers for pickling, as differences from their minimum or as indexes into the distinct values."""
    low, high = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    if high - low < 2**32:
        return (values - low if low else values).astype(np.min_scalar_type(high - low)), low
    head = values[:_TRIED]
    if 2 * len(pd.unique(head)) > len(head):
        return values, 0
    codes, distinct = pd.factorize(values)
    return codes.astype(np.min_scalar_type(len(distinct))), distinct


def widen(packed: tuple[ndarray, int | ndarray], dtype: type = np.int64, out: ndarray | None = None) -> ndarray:
    small, key = packed
    return (
        key.take(small, out=out, mode="clip")
        if isinstance(key, ndarray)
        else np.add(small, dtype(key), out, dtype=dtype)
    )


def mixed(values: ndarray) -> ndarray:
    """A hash of each unsigned integer: SplitMix64."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    return values ^ values >> np.uint64(31)
