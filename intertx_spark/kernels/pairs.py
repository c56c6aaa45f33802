"""Counting extended items and pairs. Pairs are counted anchor by anchor, so that one row of counts stays in cache."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.item_lists import lower_bound
from intertx_spark.kernels.jit import helper, kernel
from intertx_spark.kernels.occurrences import WINDOW, Windows, later_codes
from intertx_spark.kernels.windows import BASE, END, START


class PairLists(NamedTuple):
    """Sparse counts of pairs, in groups that share an anchor and a period. A group has `size` codes and counts."""

    anchor: ndarray
    period: ndarray
    size: ndarray
    codes: ndarray
    weighted_count: ndarray


class PairHash(NamedTuple):
    """EH-Apriori's hash function, tabulated by code so that hashing a pair needs no division."""

    items: int
    pairs_per_bucket: int
    bucket: ndarray  # the bucket of the code's pair with anchor 0
    remainder: ndarray  # that pair's index within the bucket


@helper
def _of_window(values: ndarray, windows: Windows, occurrence: int) -> int:
    """The value for an occurrence's window. An array of one value serves all windows, which avoids a cache miss."""
    return values[np.uint32(windows.occurrences[occurrence, WINDOW] * (len(values) > 1))]


@kernel
def add_singles(extents: ndarray, codes: ndarray, weight: ndarray, weighted_count: ndarray) -> None:
    """Add each window's weight to the count of each of its codes."""
    for window in range(len(extents)):
        amount, base = weight[window], extents[window, BASE]
        for at in range(np.uint64(extents[window, START]), np.uint64(extents[window, END])):
            weighted_count[np.uint32(codes[at] - base)] += amount


@kernel
def add_pairs(windows: Windows, weight: ndarray, table: ndarray) -> None:
    """Add every pair to `table`, by anchor and code."""
    for anchor in range(len(table)):
        row = table[anchor]
        for occurrence in range(windows.occurrence_ptr[anchor], windows.occurrence_ptr[anchor + 1]):
            amount, base = _of_window(weight, windows, occurrence), windows.occurrences[occurrence, BASE]
            for at in later_codes(windows, occurrence):
                row[np.uint32(windows.codes[at] - base)] += amount


@kernel
def list_pairs(windows: Windows, weight: ndarray, period: ndarray, anchors: ndarray, keep: ndarray) -> PairLists:
    """Count, by period, the pairs of `anchors` with the codes in `keep`. Occurrences must be sorted by period."""
    codes, most_groups, most = len(keep), 0, 0
    for anchor in anchors:
        partners, periods, now = 0, 0, -1
        for occurrence in range(windows.occurrence_ptr[anchor], windows.occurrence_ptr[anchor + 1]):
            partners += windows.occurrences[occurrence, END] - windows.occurrences[occurrence, START]
            periods += _of_window(period, windows, occurrence) != now
            now = _of_window(period, windows, occurrence)
        most += min(partners, periods * codes)
        most_groups += periods
    out_anchor, out_period = np.empty(most_groups, np.int32), np.empty(most_groups, np.int32)
    out_size = np.empty(most_groups, np.int32)
    out_codes, out_count = np.empty(most + 1, np.int32), np.empty(most, np.float64)
    row = np.full(codes, -1.0)  # negative until the code is seen, since a weight may be zero
    groups = size = 0
    for anchor in anchors:
        occurrence, end = windows.occurrence_ptr[anchor], windows.occurrence_ptr[anchor + 1]
        while occurrence < end:
            now, begin, seen = _of_window(period, windows, occurrence), size, size
            while occurrence < end and _of_window(period, windows, occurrence) == now:
                amount, base = _of_window(weight, windows, occurrence), windows.occurrences[occurrence, BASE]
                for at in later_codes(windows, occurrence):
                    code = np.uint32(windows.codes[at] - base)
                    out_codes[np.uint64(seen)] = code
                    seen += row[code] < 0
                    row[code] = max(row[code], 0.0) + amount
                occurrence += 1
            for entry in range(np.uint64(begin), np.uint64(seen)):
                code = np.uint32(out_codes[entry])
                out_codes[np.uint64(size)], out_count[np.uint64(size)] = code, row[code]
                size += keep[code]
                row[code] = -1
            out_anchor[groups], out_period[groups], out_size[groups] = anchor, now, size - begin
            groups += 1
    return PairLists(out_anchor[:groups], out_period[:groups], out_size[:groups], out_codes[:size], out_count[:size])


@helper
def _bucket(function: PairHash, quotient: int, remainder: int, code: int | np.uint32) -> np.uint64:
    """Function 4.1 of Lu, Feng and Han, given `divmod(anchor * items, pairs_per_bucket)`."""
    carry = remainder + function.remainder[code] >= function.pairs_per_bucket
    return np.uint64(quotient + function.bucket[code] + carry)


@kernel
def hash_pairs(windows: Windows, weight: ndarray, keep: ndarray, function: PairHash, table: ndarray) -> None:
    """Add each window's weight to the bucket of each of its pairs with a code in `keep`."""
    for anchor in range(function.items):
        quotient, remainder = divmod(anchor * function.items, function.pairs_per_bucket)
        for occurrence in range(windows.occurrence_ptr[anchor], windows.occurrence_ptr[anchor + 1]):
            amount, base = _of_window(weight, windows, occurrence), windows.occurrences[occurrence, BASE]
            for at in later_codes(windows, occurrence):
                code = np.uint32(windows.codes[at] - base)
                table[_bucket(function, quotient, remainder, code)] += amount * keep[code]


@kernel
def drop_rare_buckets(lists: PairLists, function: PairHash, frequent: ndarray) -> PairLists:
    """Keep the pairs whose bucket is `frequent`. The arrays of `lists` are overwritten."""
    begin = size = 0
    for group in range(len(lists.anchor)):
        quotient, remainder = divmod(lists.anchor[group] * function.items, function.pairs_per_bucket)
        end, before = begin + lists.size[group], size
        for entry in range(begin, end):
            lists.codes[size], lists.weighted_count[size] = lists.codes[entry], lists.weighted_count[entry]
            size += frequent[_bucket(function, quotient, remainder, lists.codes[entry])]
        begin, lists.size[group] = end, size - before
    return PairLists(lists.anchor, lists.period, lists.size, lists.codes[:size], lists.weighted_count[:size])


@helper
def _survives(count: float, start: int, until: int, needed: ndarray, change: ndarray) -> bool:
    """Whether a candidate that does not occur again stays in C2 up to period `until`.

    If not, the period that drops it loses one in `change`.
    """
    if count >= needed[until] - needed[start]:
        return True
    change[lower_bound(needed, start + 1, until, needed[start] + count) - 1] -= 1
    return False


@kernel
def filter_progressively(
    lists: PairLists, begin: ndarray, order: ndarray, needed: ndarray, slack: float, codes: int, change: ndarray
) -> tuple[ndarray, ndarray, ndarray]:
    """PWM's Procedure II, anchor by anchor. With one period it keeps just the frequent pairs.

    `order` sorts the groups, which start at `begin`, by anchor and period. `needed[p]` is the weighted
    count that a pair needs over the periods before p. Each period's change in the size of C2 is added to `change`.
    Returns the anchors, codes and weighted counts of C2, each counted from the period in which the pair last
    entered.
    """
    periods, total = len(needed) - 1, len(lists.codes)
    out_anchor, out_code, out_count = np.empty(total, np.int32), np.empty(total, np.int32), np.empty(total, np.float64)
    local, seen_in, touched = np.zeros(codes, np.float64), np.zeros(codes, np.int32), np.empty(codes + 1, np.int32)
    # A candidate's start counts periods from 1; 0 is a pair that never was one, and -1 one that was dropped.
    count, start, entered = np.zeros(codes, np.float64), np.zeros(codes, np.int32), np.empty(codes, np.int32)
    at = size = entries = 0
    while at < len(order):
        anchor, now, stamp, touches = lists.anchor[order[at]], lists.period[order[at]], at + 1, 0
        while at < len(order) and lists.anchor[order[at]] == anchor and lists.period[order[at]] == now:
            for entry in range(np.uint64(begin[order[at]]), np.uint64(begin[order[at]] + lists.size[order[at]])):
                code = np.uint32(lists.codes[entry])
                touched[np.uint64(touches)] = code
                touches += seen_in[code] != stamp
                seen_in[code] = stamp
                local[code] += lists.weighted_count[entry]
            at += 1
        for touch in range(touches):
            code = np.uint32(touched[touch])
            if start[code] > 0 and not _survives(count[code] + slack, start[code] - 1, now, needed, change):
                start[code] = -1
            if start[code] > 0:
                count[code] += local[code]
            elif local[code] + slack >= needed[now + 1] - needed[now]:
                if start[code] == 0:
                    entered[entries] = code
                    entries += 1
                count[code], start[code] = local[code], now + 1
                change[now] += 1
            local[code] = 0
        if at == len(order) or lists.anchor[order[at]] != anchor:
            for index in range(entries):
                code = np.uint32(entered[index])
                if start[code] > 0 and _survives(count[code] + slack, start[code] - 1, periods, needed, change):
                    out_anchor[size], out_code[size], out_count[size] = anchor, code, count[code]
                    size += 1
                start[code] = 0
            entries = 0
    return out_anchor[:size], out_code[:size], out_count[:size]
