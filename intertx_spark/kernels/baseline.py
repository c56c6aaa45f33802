"""A consequent's chance at a reference point, judged from its surroundings, and summed over a rule's firings.

A column is one series at one place. All columns lie end to end on one axis of points, `stride` apart, so that where the
consequent holds is one step function, and its count in any stretch of time takes two look-ups.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.item_lists import lower_bound
from intertx_spark.kernels.jit import helper, kernel

CROWD = 30  # the fewest columns at a step for the others to tell what that step was like
# A rate is mostly that of the steps nearby. A little of the column's and of the overall rate keeps it above zero, so
# that the factors for cycles and crowds have something to multiply.
_NEARBY, _OF_COLUMN, _OVERALL = 0.978, 0.02, 0.002

AT, LEVEL, AREA = range(3)
JUDGED, HITS, EXPECTED, VARIANCE, CLUMPS = range(5)
FIRED, FITTING, UNJUDGED, ONE_EVENT = range(4)


class StepFunction(NamedTuple):
    """A function on the integers from 0. Each row of `pieces` has where it starts, its level and the area before it."""

    pieces: ndarray
    lookup: ndarray  # for each run of 2 ** `bits` integers, the piece in which the run starts
    bits: int


class Columns(NamedTuple):
    """The series' boxes, by dimension and series. Time comes first, and counts from the data's first step."""

    low: ndarray
    high: ndarray
    first_column: ndarray
    stride: int
    step_ptr: ndarray  # only with skipped holes: where each series' real steps start in `steps`
    steps: ndarray


class Consequent(NamedTuple):
    holds: StepFunction  # over points; it is 1 in the odd pieces, and 0 in the even
    crowd: StepFunction  # over steps: in how many columns it holds
    present: StepFunction  # over steps: in how many columns it would fit
    first_lag: int
    last_lag: int
    width: int  # at how many points one event makes it hold
    overall: float
    known: ndarray  # by point: its chance, or 0 until that is found. With one element, none is remembered.


class Firings(NamedTuple):
    """Where some antecedents hold. By rule: which of these are its own, and how they lead to its consequent."""

    series: ndarray
    position: ndarray
    weight: ndarray
    extent: ndarray  # by rule: its first firing and the one after its last
    offsets: ndarray  # by rule and dimension: to the reference point, to the consequent, and the margins that it needs


TO_REFERENCE, TO_TARGET, BEFORE, AFTER = range(4)


class Shifts(NamedTuple):
    """Moves in time, of which the first is none. Each is a row: distance, unit, and a part of `calendar`.

    With a unit, a move wraps around its series in whole units. With a calendar, the distance counts its days or months.
    """

    moves: ndarray
    calendar: ndarray
    span: int  # steps either side that belong to the rule's own window
    reach: int  # steps either side that are nearby
    complete: bool  # whether a firing counts only where the whole rule fits
    ranged: bool


@kernel
def fill_step_function(
    starts: ndarray,
    ends: ndarray,
    rises: ndarray,
    falls: ndarray,
    least: int,
    bits: int,
    pieces: ndarray,
    index: ndarray,
) -> int:
    """Adds up intervals, from their sorted starts and ends. With `least`, the level is 1 where that many overlap.

    `rises` and `falls` hold the intervals' heights, or one height for all. Returns the number of pieces.
    """
    pieces[0, AT] = pieces[0, LEVEL] = pieces[0, AREA] = 0
    last = opened = closed = height = 0
    while closed < len(ends):
        at = min(starts[opened], ends[closed]) if opened < len(starts) else ends[closed]
        while opened < len(starts) and starts[opened] == at:
            height += rises[min(opened, len(rises) - 1)]
            opened += 1
        while closed < len(ends) and ends[closed] == at:
            height -= falls[min(closed, len(falls) - 1)]
            closed += 1
        level = int(height >= least) if least else height
        if level != pieces[last, LEVEL]:
            pieces[last + 1, AREA] = pieces[last, AREA] + pieces[last, LEVEL] * (at - pieces[last, AT])
            last += 1
            pieces[last, AT], pieces[last, LEVEL] = at, level
    index[:] = piece = 0
    for later in range(1, last + 1):
        index[np.uint64(((pieces[later, AT] - 1) >> bits) + 1)] = later
    for run in range(np.uint64(len(index))):
        index[run] = piece = max(piece, index[run])
    return last + 1


@helper
def _piece(function: StepFunction, x: int) -> int:
    run = np.uint64(x >> function.bits)
    first = function.lookup[run]
    if not function.bits:
        return first
    last = function.lookup[run + np.uint64(1)]
    while first < last:
        middle = (first + last + 1) >> 1
        if function.pieces[np.uint64(middle), AT] <= x:
            first = middle
        else:
            last = middle - 1
    return first


@helper
def _area(function: StepFunction, x: int) -> int:
    piece = np.uint64(_piece(function, x))
    return function.pieces[piece, AREA] + function.pieces[piece, LEVEL] * (x - function.pieces[piece, AT])


@helper
def _between(function: StepFunction, first: int, last: int) -> int:
    return _area(function, last + 1) - _area(function, first)


@helper
def _step(columns: Columns, series: int, time: int) -> int:
    return columns.steps[columns.step_ptr[series] + time] if len(columns.steps) else time


@helper
def _in_crowd(y: Consequent, columns: Columns, series: int, first: int, last: int) -> tuple[int, int]:
    """Over some of a series' times, at how many points of all columns the consequent holds, and how many there are."""
    first, last = _step(columns, series, first), _step(columns, series, last)
    return _between(y.crowd, first, last), _between(y.present, first, last)


@helper
def _rate(near: int, nearby: int, whole: int, points: int, overall: float) -> float:
    return _NEARBY * near / nearby + _OF_COLUMN * whole / points + _OVERALL * overall


class _Column(NamedTuple):
    """The points at which the consequent fits, and those at which it holds: in one column, then in all at its times."""

    series: int
    zero: int
    points: int
    held: int
    crowd_points: int
    crowd_held: int


@helper
def _chance(
    columns: Columns, y: Consequent, column: _Column, time: int, hit: int, near: tuple[int, int], own: tuple[int, int]
) -> float:
    """From the first and last of the times nearby, and of those that are left out as the rule's own window."""
    own_held, own_points = _between(y.holds, column.zero + own[0], column.zero + own[1]), own[1] - own[0] + 1
    held = _between(y.holds, column.zero + near[0], column.zero + near[1]) - own_held
    points, far_held, far_points = (
        near[1] - near[0] + 1 - own_points,
        column.held - own_held,
        column.points - own_points,
    )
    chance, step = _rate(held, points, far_held, far_points, y.overall), _step(columns, column.series, time)
    others = y.present.pieces[_piece(y.present, step), LEVEL] - 1 if len(y.present.pieces) > 1 else 0
    if others < CROWD - 1:
        return chance
    around, around_points = _in_crowd(y, columns, column.series, near[0], near[1])
    inner, inner_points = _in_crowd(y, columns, column.series, own[0], own[1])
    if around_points - inner_points <= points:
        return chance
    usual = _rate(
        around - inner - held,
        around_points - inner_points - points,
        column.crowd_held - inner - far_held,
        column.crowd_points - inner_points - far_points,
        y.overall,
    )
    # As if one more column, like this one, had done as usual. It damps the noise of rare events.
    now = y.crowd.pieces[_piece(y.crowd, step), LEVEL] - hit
    return min(chance * (now + chance) / (others * usual + chance), 1.0)


@helper
def _moved(shifts: Shifts, shift: int, time: int, low: int, high: int) -> int:
    distance, unit, first, end = (
        shifts.moves[shift, 0],
        shifts.moves[shift, 1],
        shifts.moves[shift, 2],
        shifts.moves[shift, 3],
    )
    if first < end:
        turn = lower_bound(shifts.calendar, first, end, time + 1) - 1
        return shifts.calendar[turn + distance] + time - shifts.calendar[turn] if first <= turn + distance < end else -1
    return low + (time - low + distance) % (((high - low) // unit + 1) * unit) if unit else time + distance


@helper
def _target(columns: Columns, y: Consequent, firings: Firings, shifts: Shifts, rule: int, at: int) -> tuple[int, float]:
    """A firing's target as a point, and the share of the consequent that fits there, or -1 if it does not count."""
    series, column, time, inside, fits = firings.series[at], 0, 0, True, True
    for axis in range(len(columns.low)):
        low, high = columns.low[axis, series], columns.high[axis, series]
        reference = firings.position[axis, at] + firings.offsets[rule, TO_REFERENCE, axis]
        inside &= low <= reference <= high
        fits &= low + firings.offsets[rule, BEFORE, axis] <= reference <= high - firings.offsets[rule, AFTER, axis]
        if axis:
            column = column * (high - low + 1) + reference + firings.offsets[rule, TO_TARGET, axis] - low
        else:
            time = reference + firings.offsets[rule, TO_TARGET, axis]
    if not inside or (shifts.complete and not fits):
        return 0, -1.0
    lags = min(time + y.last_lag, columns.high[0, series]) - max(time + y.first_lag, columns.low[0, series]) + 1
    share = max(lags, 0) / (y.last_lag - y.first_lag + 1) if shifts.ranged else 1.0 * fits
    return (columns.first_column[series] + column) * columns.stride + time, share


@kernel
def sum_chances(
    columns: Columns, y: Consequent, firings: Firings, shifts: Shifts, wanted: ndarray, sums: ndarray, totals: ndarray
) -> None:
    """For each rule and each of its `wanted` shifts, adds up the hits and the chances at its moved firings in `sums`.

    `totals` gets what is known of the firings where they are. Those of a column must be in order of time.
    """
    clump, clump_size = np.empty(wanted.shape[1], np.int64), np.empty(wanted.shape[1], np.int64)
    for rule in range(len(wanted)):
        clump[:] = -1
        for at in range(firings.extent[rule, 0], firings.extent[rule, 1]):
            point, share = _target(columns, y, firings, shifts, rule, at)
            series, weight = firings.series[at], firings.weight[at] if len(firings.weight) else 1.0
            totals[rule, FIRED] += weight * (share >= 0)
            totals[rule, FITTING] += weight * max(share, 0)
            if share < 1:
                continue
            own_time = point % columns.stride
            zero = point - own_time
            low, high = columns.low[0, series] - min(y.first_lag, 0), columns.high[0, series] - max(y.last_lag, 0)
            if high - low <= shifts.span or max(own_time - low, high - own_time) <= shifts.span:
                totals[rule, UNJUDGED] += weight
                continue
            in_crowd, crowd_points = _in_crowd(y, columns, series, low, high) if len(y.present.pieces) > 1 else (0, 0)
            in_column = _between(y.holds, zero + low, zero + high)
            column = _Column(series, zero, high - low + 1, in_column, crowd_points, in_crowd)
            for shift in range(wanted.shape[1]):
                if not wanted[rule, shift]:
                    continue
                time = _moved(shifts, shift, own_time, low, high)
                if time < low or time > high or (shift and abs(time - own_time) <= shifts.span):
                    continue
                first, last = max(time - shifts.reach, low), min(time + shifts.reach, high)
                left, right = max(time - shifts.span, low), min(time + shifts.span, high)
                nearby = last - first - (right - left)
                if not nearby:
                    continue
                piece, remembered = _piece(y.holds, zero + time), np.uint64((zero + time) * (len(y.known) > 1))
                hit, chance = piece & 1, y.known[remembered]
                if not chance or len(y.known) == 1:
                    chance = _chance(columns, y, column, time, hit, (first, last), (left, right))
                    y.known[remembered] = chance
                one_event = min(y.width / nearby, 1.0)
                sums[rule, shift, JUDGED] += weight
                sums[rule, shift, HITS] += weight * hit
                sums[rule, shift, EXPECTED] += weight * chance
                sums[rule, shift, VARIANCE] += weight * chance * (1 - chance + one_event)
                if not shift:
                    totals[rule, ONE_EVENT] += weight * one_event
                if hit:
                    # Hits in one unbroken run of the consequent are one piece of evidence. This sums their squares.
                    clump_size[shift] = clump_size[shift] + 1 if piece == clump[shift] else 1
                    clump[shift] = piece
                    sums[rule, shift, CLUMPS] += weight * (2 * clump_size[shift] - 1)
