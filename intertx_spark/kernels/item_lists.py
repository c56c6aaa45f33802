"""Merging and recoding ragged lists of items."""

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.jit import helper, kernel


@helper
def sort_range(values: ndarray, first: int, last: int) -> None:
    """Shell sort: as quick as insertion on a handful of values, and fit for a basket of thousands."""
    gap = 1
    while gap * 9 < last - first:
        gap = gap * 3 + 1
    while gap:
        for at in range(first + gap, last):
            value, hole = values[np.uint64(at)], at
            while hole >= first + gap and values[np.uint64(hole - gap)] > value:
                values[np.uint64(hole)] = values[np.uint64(hole - gap)]
                hole -= gap
            values[np.uint64(hole)] = value
        gap //= 3


@helper
def lower_bound(values: ndarray, first: int, last: int, wanted: float) -> int:
    """The first index in a sorted range whose value is at least `wanted`."""
    while first < last:
        middle = (first + last) >> 1
        if values[np.uint64(middle)] < wanted:
            first = middle + 1
        else:
            last = middle
    return first


@kernel
def _gathered_ends(ptr: ndarray, order: ndarray, out_ptr: ndarray) -> None:
    out_ptr[0] = size = 0
    for at in range(len(order)):
        row = np.uint64(order[at])
        size += ptr[row + np.uint64(1)] - ptr[row]
        out_ptr[at + 1] = size


@kernel
def _gather(ptr: ndarray, items: ndarray, order: ndarray, out_ptr: ndarray, out: ndarray) -> None:
    for at in range(len(order)):
        source, target = np.uint64(ptr[order[at]]), np.uint64(out_ptr[at])
        for offset in range(np.uint64(out_ptr[at + 1] - out_ptr[at])):
            out[target + offset] = items[source + offset]


def gather(ptr: ndarray, items: ndarray, order: ndarray) -> tuple[ndarray, ndarray]:
    """The lists at `order`, laid end to end."""
    out_ptr = np.empty(len(order) + 1, np.int64)
    _gathered_ends(ptr, order, out_ptr)
    out = np.empty(out_ptr[-1], np.int32)
    _gather(ptr, items, order, out_ptr, out)
    return out_ptr, out


@kernel
def _as_sets(ptr: ndarray, items: ndarray, seen_in: ndarray, out_ptr: ndarray, out: ndarray) -> None:
    out_ptr[0] = size = 0
    for row in range(len(ptr) - 1):
        for at in range(ptr[row], ptr[row + 1]):
            item = items[np.uint64(at)]
            out[np.uint64(size)] = item
            size += seen_in[np.uint32(item)] != row
            seen_in[np.uint32(item)] = row
        sort_range(out, out_ptr[row], size)
        out_ptr[row + 1] = size


def as_sets(ptr: ndarray, items: ndarray, codes: int) -> tuple[ndarray, ndarray]:
    """Each list sorted, without repeats. Items lie in `range(codes)`."""
    out_ptr, out = np.empty(len(ptr), np.int64), np.empty(len(items) + 1, np.int32)
    _as_sets(ptr, items, np.full(codes, -1, np.int32), out_ptr, out)
    return out_ptr, out[: out_ptr[-1]]
