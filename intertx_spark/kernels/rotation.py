"""A rule's count when its consequent is rotated in time against its antecedent."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.jit import helper, kernel


class Held(NamedTuple):
    """Where a side holds: runs of reference points, sorted by series, space and time."""

    rows: ndarray  # into the arrays below
    series: ndarray
    position: ndarray
    length: ndarray
    shift: ndarray  # from the reference point to the position


class Draws(NamedTuple):
    segment: int  # steps
    seeds: ndarray  # one for each draw


@helper
def _mixed(value: int) -> int:
    """SplitMix64's finaliser."""
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@helper
def _column_order(a: Held, i: int, b: Held, j: int) -> int:
    order = a.series[a.rows[i]] - b.series[b.rows[j]]
    for axis in range(1, len(a.shift)):
        if order == 0:
            order = a.position[axis, a.rows[i]] - a.shift[axis] - b.position[axis, b.rows[j]] + b.shift[axis]
    return order


@helper
def _time(side: Held, index: int) -> int:
    return side.position[0, side.rows[index]] - side.shift[0]


@helper
def _mark(y: Held, first: int, last: int, start: int, size: int, marks: ndarray, value: int) -> None:
    """The marks hold the segment twice over, so that a rotation needs no remainder."""
    for index in range(first, last):
        begin = _time(y, index) - start
        for at in range(max(begin, 0), min(begin + y.length[y.rows[index]], size)):
            marks[at] = marks[at + size] = value


@helper
def _hits(offsets: ndarray, count: int, marks: ndarray, turn: Any) -> int:
    hits = 0
    for at in range(count):
        hits += marks[np.uint64(offsets[at]) + np.uint64(turn)]
    return hits


@kernel
def count_rotations(x: Held, y: Held, low: ndarray, high: ndarray, draws: Draws, totals: ndarray) -> None:
    """Add the true count to `totals[0]` and each draw's to the rest. `low` and `high` bound the reference points."""
    longest = min(draws.segment, (high[0] - low[0]).max() + 1)
    marks, offsets = np.zeros(2 * max(longest, 0), np.uint8), np.empty(len(x.rows), np.int64)
    known, known_for = np.empty(max(longest, 0), np.int64), np.zeros(max(longest, 0), np.int64)
    i = j = 0
    while i < len(x.rows):
        head, series, inside = i, x.series[x.rows[i]], True
        for axis in range(len(x.shift)):
            inside &= low[axis, series] <= x.position[axis, x.rows[i]] - x.shift[axis] <= high[axis, series]
        if not inside:
            i += 1
            continue
        segment = _time(x, i) // draws.segment
        start = max(segment * draws.segment, low[0, series])
        size = min((segment + 1) * draws.segment, high[0, series] + 1) - start
        while i < len(x.rows) and _column_order(x, i, x, head) == 0 and _time(x, i) < start + size:
            offsets[i - head] = _time(x, i) - start
            i += 1
        while j < len(y.rows):
            order = _column_order(y, j, x, head)
            if order > 0 or (order == 0 and _time(y, j) + y.length[y.rows[j]] > start):
                break
            j += 1
        end = j
        while end < len(y.rows) and _column_order(y, end, x, head) == 0 and _time(y, end) < start + size:
            end += 1
        if end == j:
            continue
        _mark(y, j, end, start, size, marks, 1)
        totals[0] += _hits(offsets, i - head, marks, 0)
        key = _mixed(segment)
        for draw in range(len(draws.seeds)):
            turn = np.uint64((_mixed(key + draws.seeds[draw]) & 0xFFFFFFFF) * size >> 32)
            if known_for[turn] != i:
                known[turn], known_for[turn] = _hits(offsets, i - head, marks, turn), i
            totals[draw + 1] += known[turn]
        _mark(y, j, end, start, size, marks, 0)
