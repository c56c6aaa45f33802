"""Turns transactions into windows: for each reference point (origin), the extended items that hold there.

An extended item's code is `slot * items + item`, where the slot numbers its offset. Slot 0 is the origin itself, and
its items are the anchors. A window's extent gives the START and END of its codes in an array, and a BASE to subtract
from each. Stored codes and bases both wrap around at 32 bits.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.item_lists import lower_bound
from intertx_spark.kernels.jit import helper, kernel

START, END, BASE = range(3)


class Places(NamedTuple):
    """Positions sorted by column (a series and a place in space), then time."""

    columns: ndarray  # a row for each column: the series' number, then the space positions
    column_ptr: ndarray
    time: ndarray


class Lanes(NamedTuple):
    """A window's shape. A lane is a run of consecutive lags at one offset in space; the first starts at the origin."""

    shift: ndarray
    first_lag: ndarray
    last_lag: ndarray
    slot_ptr: ndarray  # an exact lane has a slot for each lag
    slots: ndarray
    range_of: ndarray  # the index of the range that the lane is part of, or -1 for an exact lane


class Sweep(NamedTuple):
    """The state of a sweep along time: the transactions in each lane, and the items in each range of `within`."""

    column: ndarray
    leave: ndarray
    enter: ndarray
    end: ndarray
    copies: ndarray  # by range and item: how many transactions in the range hold the item
    inside: ndarray  # by range: those items, in no order
    place: ndarray  # by range and item: its index in `inside`
    size: ndarray


@helper
def _compare(columns: ndarray, column: int, origins: ndarray, origin: int, shift: ndarray, lane: int) -> int:
    for axis in range(columns.shape[1]):
        difference = columns[column, axis] - origins[origin, axis] - shift[lane, axis]
        if difference:
            return difference
    return 0


@helper
def _seek(positions: Places, origins: Places, column: int, time: int, lanes: Lanes, sweep: Sweep) -> None:
    """Move every lane to its first transaction for an origin in a new column, and empty the ranges."""
    for lane in range(len(lanes.shift)):
        at, order = sweep.column[lane], 1
        while at < len(positions.columns):
            order = _compare(positions.columns, at, origins.columns, column, lanes.shift, lane)
            if order >= 0:
                break
            at += 1
        sweep.column[lane] = at
        begin, end = (positions.column_ptr[at], positions.column_ptr[at + 1]) if order == 0 else (0, 0)
        sweep.leave[lane] = sweep.enter[lane] = lower_bound(positions.time, begin, end, time + lanes.first_lag[lane])
        sweep.end[lane] = end
    for span in range(len(sweep.size)):
        for at in range(sweep.size[span]):
            sweep.copies[span, sweep.inside[span, at]] = 0
        sweep.size[span] = 0


@helper
def _move(sweep: Sweep, span: int, items: ndarray, first: int, last: int, lowest: int, change: int) -> None:
    """Add one transaction's items to a range, or take them out."""
    for at in range(first, last):
        item = items[at] - lowest
        if item < 0:
            continue
        sweep.copies[span, item] += change
        if change > 0 and sweep.copies[span, item] == 1:
            sweep.place[span, item] = sweep.size[span]
            sweep.inside[span, sweep.size[span]] = item
            sweep.size[span] += 1
        elif sweep.copies[span, item] == 0:
            sweep.size[span] -= 1
            moved = sweep.inside[span, sweep.size[span]]
            sweep.inside[span, sweep.place[span, item]] = moved
            sweep.place[span, moved] = sweep.place[span, item]


@kernel
def fill_windows(
    positions: Places,
    ptr: ndarray,
    items: ndarray,
    origins: Places,
    start: int,
    lanes: Lanes,
    sweep: Sweep,
    keep: ndarray,
    lowest: int,
    at_empty_points: bool,
    enough: int,
    out_origin: ndarray,
    out_ptr: ndarray,
    out: ndarray,
) -> tuple[int, int]:
    """Write the windows of the origins from `start` on, until they hold `enough` codes.

    Only the codes marked in `keep`, by slot and item, are written; items are numbered from `lowest`. A window with
    no anchor is left out, except `at_empty_points`, where every window gets the dummy anchor 0. Returns the next
    origin and the number of windows.
    """
    width, time = keep.shape[1], positions.time
    kept = keep.ravel()
    column = lower_bound(origins.column_ptr, 0, len(origins.column_ptr), start + 1) - 2
    origin, windows, size = start, 0, 0
    out_ptr[0] = 0
    while origin < len(origins.time) and size < enough:
        now = origins.time[origin]
        if origin == start or origin == origins.column_ptr[column + 1]:
            column += 1
            _seek(positions, origins, column, now, lanes, sweep)
        if at_empty_points:
            out[size] = 0
            size += 1
        for lane in range(1 if at_empty_points else 0, len(lanes.shift)):
            leave, enter, end, span = sweep.leave[lane], sweep.enter[lane], sweep.end[lane], lanes.range_of[lane]
            while leave < end and time[leave] < now + lanes.first_lag[lane]:
                if span >= 0 and leave < enter:
                    _move(sweep, span, items, ptr[leave], ptr[leave + 1], lowest, -1)
                leave += 1
            enter = max(enter, leave)
            while enter < end and time[enter] <= now + lanes.last_lag[lane]:
                if span >= 0:
                    _move(sweep, span, items, ptr[enter], ptr[enter + 1], lowest, 1)
                enter += 1
            sweep.leave[lane], sweep.enter[lane] = leave, enter
            if span >= 0:
                continue
            for row in range(leave, enter):
                base = lanes.slots[lanes.slot_ptr[lane] + time[row] - now - lanes.first_lag[lane]] * width - lowest
                for at in range(np.uint64(ptr[row]), np.uint64(ptr[row + 1])):
                    if items[at] >= lowest:
                        out[np.uint64(size)] = base + items[at]
                        size += kept[np.uint64(base + items[at])]
                if size == out_ptr[windows]:
                    break
            if size == out_ptr[windows]:
                break
        if size > out_ptr[windows]:
            for span in range(len(sweep.size)):
                for at in range(sweep.size[span]):
                    out[size] = (span + 1) * width + sweep.inside[span, at]
                    size += kept[out[size]]
            out_origin[windows] = origin
            windows += 1
            out_ptr[windows] = size
        origin += 1
    return origin, windows


@kernel
def slide_windows(
    positions: Places, ptr: ndarray, items: ndarray, span: int, keep: ndarray, lowest: int,
    origins: ndarray, start: ndarray, extents: ndarray, codes: ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Windows along time alone, which overlap in one array of `time * items + item`, so that nothing is copied.

    `keep` marks items, at every lag alike. On entry, `origins` has each transaction's number as an origin, or -1. On
    return it lists the origins that have an anchor. Returns how many windows and codes were written.
    """
    width, time = len(keep), positions.time
    start[0] = size = count = 0
    for row in range(len(time)):
        for at in range(np.uint64(ptr[row]), np.uint64(ptr[row + 1])):
            item = items[at] - lowest
            codes[np.uint64(size)] = time[row] * width + item
            size += (item >= 0) & keep[np.uint32(max(item, 0))]
        start[row + 1] = size
    for column in range(len(positions.column_ptr) - 1):
        after, end = positions.column_ptr[column], positions.column_ptr[column + 1]
        for row in range(after, end):
            while after < end and time[after] <= time[row] + span:
                after += 1
            origins[count] = origins[row]
            extents[count, START], extents[count, END] = start[row], start[after]
            extents[count, BASE] = time[row] * width
            count += (origins[row] >= 0) & (start[row] < start[row + 1])
    return count, size
