"""Counting single extended items and pairs. Pairs are visited by anchor, so that one row of counts stays in cache."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.jit import helper, kernel
from intertx_spark.kernels.occurrences import WINDOW, Windows, later_codes
from intertx_spark.kernels.windows import BASE, END, START


class PairLists(NamedTuple):
    """The pairs that occur, in groups that share an anchor and a period."""

    anchor: ndarray
    period: ndarray
    size: ndarray
    codes: ndarray
    weighted_count: ndarray


@helper
def _of_window(values: ndarray, windows: Windows, occurrence: int) -> int:
    """One value stands for all windows, which spares a read from a far place."""
    return values[np.uint32(windows.occurrences[occurrence, WINDOW] * (len(values) > 1))]


@kernel
def add_singles(extents: ndarray, codes: ndarray, weight: ndarray, weighted_count: ndarray) -> None:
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
    """The pairs of some anchors with the codes to `keep`, summed by period. Visits must be in order of period."""
    codes, occurrences, most = len(keep), 0, 0
    for anchor in anchors:
        partners, periods, now = 0, 0, -1
        for occurrence in range(windows.occurrence_ptr[anchor], windows.occurrence_ptr[anchor + 1]):
            occurrences += 1
            partners += windows.occurrences[occurrence, END] - windows.occurrences[occurrence, START]
            periods += _of_window(period, windows, occurrence) != now
            now = _of_window(period, windows, occurrence)
        most += min(partners, periods * codes)
    out_anchor, out_period, out_size = (
        np.empty(occurrences, np.int32),
        np.empty(occurrences, np.int32),
        np.empty(occurrences, np.int32),
    )
    out_codes, out_weighted_count = np.empty(most + 1, np.int32), np.empty(most, np.float64)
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
                out_codes[np.uint64(size)], out_weighted_count[np.uint64(size)] = code, row[code]
                size += keep[code]
                row[code] = -1
            out_anchor[groups], out_period[groups], out_size[groups] = anchor, now, size - begin
            groups += 1
    return PairLists(
        out_anchor[:groups], out_period[:groups], out_size[:groups], out_codes[:size], out_weighted_count[:size]
    )


@kernel
def hash_pairs(lists: PairLists, items: int, per_slot: int, pairs_in_one: int, bucket: ndarray) -> None:
    """LFH's Function 4.1: each slot has its own buckets, and each bucket takes a run of pairs."""
    entry = 0
    for group in range(len(lists.anchor)):
        for _ in range(lists.size[group]):
            slot = np.uint32(lists.codes[entry]) // np.uint32(items)
            pair = np.uint64((lists.anchor[group] - np.int64(slot)) * items + lists.codes[entry])
            bucket[entry] = np.int64(slot) * per_slot + np.int64(pair // np.uint64(pairs_in_one))
            entry += 1


@kernel
def add_to_buckets(table: ndarray, bucket: ndarray, weighted_count: ndarray) -> None:
    for entry in range(len(bucket)):
        table[np.uint64(bucket[entry])] += weighted_count[entry]


@helper
def _survives(
    weighted_count: float, start: int, until: int, partial_min_support: ndarray, slack: float, left: ndarray
) -> bool:
    """Whether a candidate that gains nothing more lasts through the periods before `until`. If not, note its end."""
    if weighted_count + slack >= partial_min_support[until] - partial_min_support[start]:
        return True
    first, last = start, until - 1
    while first < last:
        middle = (first + last) >> 1
        if weighted_count + slack >= partial_min_support[middle + 1] - partial_min_support[start]:
            first = middle + 1
        else:
            last = middle
    left[first] -= 1
    return False


@kernel
def filter_progressively(
    lists: PairLists,
    begin: ndarray,
    order: ndarray,
    partial_min_support: ndarray,
    slack: float,
    codes: int,
    left: ndarray,
) -> tuple[ndarray, ndarray, ndarray]:
    """PWM's Procedure II, anchor by anchor. With one period it keeps just the frequent pairs.

    `order` sorts the groups, which start at `begin`, by anchor and period. `due[p]` is the mass asked of a pair over
    the periods before p. Each period's change in the number of candidates is added to `left`. Returns the
    anchors, codes and masses of the last candidates; a mass runs from its candidate's start.
    """
    periods, total = len(partial_min_support) - 1, len(lists.codes)
    out_anchor, out_code, out_weighted_count = (
        np.empty(total, np.int32),
        np.empty(total, np.int32),
        np.empty(total, np.float64),
    )
    local, seen_in, touched = np.zeros(codes, np.float64), np.zeros(codes, np.int32), np.empty(codes + 1, np.int32)
    # A candidate's start counts periods from 1; 0 is a pair that never was one, and -1 one that was dropped.
    weighted_count, start, entered = np.zeros(codes, np.float64), np.zeros(codes, np.int32), np.empty(codes, np.int32)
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
            if start[code] > 0 and not _survives(
                weighted_count[code], start[code] - 1, now, partial_min_support, slack, left
            ):
                start[code] = -1
            if start[code] > 0:
                weighted_count[code] += local[code]
            elif local[code] + slack >= partial_min_support[now + 1] - partial_min_support[now]:
                if start[code] == 0:
                    entered[entries] = code
                    entries += 1
                weighted_count[code], start[code] = local[code], now + 1
                left[now] += 1
            local[code] = 0
        if at == len(order) or lists.anchor[order[at]] != anchor:
            for index in range(entries):
                code = np.uint32(entered[index])
                if start[code] > 0 and _survives(
                    weighted_count[code], start[code] - 1, periods, partial_min_support, slack, left
                ):
                    out_anchor[size], out_code[size], out_weighted_count[size] = anchor, code, weighted_count[code]
                    size += 1
                start[code] = 0
            entries = 0
    return out_anchor[:size], out_code[:size], out_weighted_count[:size]
