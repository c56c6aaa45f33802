"""One task's work for rules in time or space: where each of its consequents holds, and the sums of their chances."""

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.baseline import (
    AREA,
    AT,
    CROWD,
    LEVEL,
    Columns,
    Consequent,
    Firings,
    Shifts,
    StepFunction,
    fill_step_function,
    sum_chances,
)
from intertx_spark.mining.apply.baselines.firings import Gathered, RulePatterns
from intertx_spark.mining.apply.baselines.lists import Lists
from intertx_spark.mining.arrays import offsets, ranges
from intertx_spark.mining.database.window import Window, grid
from intertx_spark.mining.exact import ROOMY

_ONE, _NONE = np.ones(1, np.int64), np.zeros(0, np.int64)


def _in_order(points: ndarray, heights: ndarray, size: int) -> tuple[ndarray, ndarray]:
    """Ascending points with their heights, which may be one for all. If points abound, equal ones are added up."""
    if len(points) > size:
        summed = np.bincount(points, np.broadcast_to(heights, len(points)), size + 1)
        return np.arange(size + 1), summed.astype(np.int64)
    if len(heights) > 1:
        return points[order := np.argsort(points)], heights[order]
    return np.sort(points) if (points[1:] < points[:-1]).any() else points, heights


def _step_function(
    starts: ndarray, ends: ndarray, size: int, least: int = 0, heights: ndarray = _ONE, asked: int = ROOMY
) -> StepFunction:
    """The sum of intervals within `range(size)`, which hold their starts but not their ends.

    Its index is the coarser, the fewer points it will be `asked` about.
    """
    (starts, rises), (ends, falls) = (_in_order(side, heights, size) for side in (starts, ends))
    bits = (size // (6 * min(len(starts), asked) + 1)).bit_length()
    pieces, index = np.empty((2 * len(starts) + 1, 3), np.int64), np.empty((size >> bits) + 2, np.int32)
    return StepFunction(
        pieces[: fill_step_function(starts, ends, rises, falls, least, bits, pieces, index)], index, bits
    )


def _runs(function: StepFunction) -> tuple[ndarray, ndarray]:
    """The starts and ends of the intervals in which a function of 0 and 1 is 1."""
    return function.pieces[1::2, AT].copy(), function.pieces[2::2, AT].copy()


def column_sizes(boxes: ndarray) -> ndarray:
    return (boxes[1, 1:] - boxes[0, 1:] + 1).prod(axis=0)


class Surroundings:
    """The series that a group's task was sent, laid out for the kernel."""

    def __init__(self, gathered: Gathered, window: Window, items: int, axes: slice, first: int, last: int) -> None:
        """Without time, `axes` leaves it out, and the first dimension of space takes its place."""
        self.window, self.items, self.axes, self.first = window, items, axes, first
        self.occurrences = self.shifted(gathered.items)
        boxes = gathered.boxes[:, axes].copy()
        boxes[:, 0] -= first
        self.heights = column_sizes(boxes)
        first_column, step_ptr, steps = offsets(self.heights), offsets(boxes[1, 0] + 1), _NONE
        if gathered.steps.size:
            series, time, step = gathered.steps
            steps = np.zeros(step_ptr[-1], np.int64)
            steps[step_ptr[series] + time] = step - step.min()
        # A spare point between two columns keeps their runs apart.
        self.columns = Columns(boxes[0], boxes[1], first_column, last - first + 2, step_ptr, steps)
        self.size, self.step_count = (
            int(first_column[-1]) * self.columns.stride,
            int(steps.max(initial=last - first)) + 2,
        )
        self._present: dict[tuple[int, int], StepFunction] = {}

    def shifted(self, lists: Lists) -> Lists:
        """Counts the lists' times from the first, in place."""
        position = lists.position[self.axes]
        position[0] -= self.first
        return replace(lists, position=position)

    def _zeros(self, series: ndarray, place: ndarray) -> tuple[ndarray, ndarray]:
        """The point at time 0 of each of these columns, and which of them lie on the map."""
        column, inside = np.zeros(1, np.int64), np.ones(1, bool)
        for at, low, high in zip(place, self.columns.low[1:, series], self.columns.high[1:, series], strict=True):
            column, inside = column * (high - low + 1) + at - low, inside & (low <= at) & (at <= high)
        return (self.columns.first_column[series] + column) * self.columns.stride, inside

    def _intervals(self, code: int, before: int, after: int) -> tuple[ndarray, ndarray]:
        """Where an extended item holds, among the points at least `before` and `after` from their series' ends."""
        slot, item = divmod(code, self.items)
        rows = slice(*self.occurrences.extents(np.array([item]))[0])
        series, position = self.occurrences.series[rows], self.occurrences.position[:, rows]
        low, high = self.window.slots.low[slot, self.axes], self.window.slots.high[slot, self.axes]
        series = series if len(self.heights) > 1 else series[:1]
        earliest, latest = self.columns.low[0][series] + before, self.columns.high[0][series] - after
        starts, ends = [], []
        for shift in grid(low[1:], high[1:]):
            zero, inside = self._zeros(series, position[1:] - shift[:, None])
            skips_origin = self.window.ranged and slot and not (shift.any() or self.window.origin_in_range)
            lags = [(low[0], min(high[0], -1)), (max(low[0], 1), high[0])] if skips_origin else [(low[0], high[0])]
            for first_lag, last_lag in lags:
                start, last = np.maximum(position[0] - last_lag, earliest), np.minimum(position[0] - first_lag, latest)
                kept = inside & (start <= last)
                starts.append((zero + start)[kept])
                ends.append((zero + last + 1)[kept])
        return np.concatenate(starts), np.concatenate(ends)

    def _over_steps(self, series: ndarray, starts: ndarray, ends: ndarray, heights: ndarray = _ONE) -> StepFunction:
        """The sum over all columns of some intervals of time. With skipped holes, they are put at their real steps."""
        if len(self.columns.steps):
            lengths = ends - starts
            starts = self.columns.steps[ranges(starts + self.columns.step_ptr[series], lengths)]
            heights = np.repeat(heights, lengths) if len(heights) > 1 else heights
            ends = starts + 1
        return _step_function(starts, ends, self.step_count, heights=heights)

    def _present_with(self, before: int, after: int) -> StepFunction:
        if (before, after) not in self._present:
            starts, ends = self.columns.low[0] + before, self.columns.high[0] - after + 1
            series = np.flatnonzero(starts < ends)
            self._present[before, after] = self._over_steps(series, starts[series], ends[series], self.heights[series])
        return self._present[before, after]

    def consequent(self, codes: ndarray, asked: int, remembered: bool) -> Consequent:
        codes = codes[codes >= 0]
        low, high = (end[codes // self.items, self.axes.start] for end in self.window.slots[:2])
        before, after = -min(int(low.min()), 0), max(int(high.max()), 0)
        intervals = (self._intervals(code, before, after) for code in codes.tolist())
        each = [_step_function(*of_code, self.size, least=1, asked=asked) for of_code in intervals]
        holds = each[0]
        if len(each) > 1:
            starts, ends = map(np.concatenate, zip(*map(_runs, each), strict=True))
            holds = _step_function(starts, ends, self.size, least=len(each), asked=asked)
        present = self._present_with(before, after)
        overall = holds.pieces[-1, AREA] / max(present.pieces[-1, AREA], 1)
        if present.pieces[:, LEVEL].max() < CROWD or not overall:
            crowd = present = _step_function(_NONE, _NONE, self.step_count)
        else:
            starts, ends = _runs(holds)
            column, time = np.divmod(starts, self.columns.stride)
            series = (
                np.searchsorted(self.columns.first_column, column, "right") - 1 if len(self.columns.steps) else _NONE
            )
            crowd = self._over_steps(series, time, time + ends - starts)
        lags = int(low.min()), int(high.max())
        known = np.zeros(self.size if remembered else 1)
        return Consequent(holds, crowd, present, *lags, int((high - low).min()) + 1, overall, known)


@dataclass(frozen=True)
class ChanceSums:
    """The task for a group of consequents. It gives their rules, and the kernel's sums for those."""

    sides: RulePatterns
    shifts: Shifts
    wanted: ndarray  # by rule and shift
    window: Window
    items: int
    axes: slice
    ends: tuple[int, int]
    in_order: bool  # whether the clumps of hits are needed, for which each rule's firings must be sorted
    most_remembered: int  # chances. They are remembered where rules ask for more than there are points.

    def __call__(self, gathered: Gathered, in_group: ndarray) -> tuple[ndarray, ndarray, ndarray, ndarray]:
        sides, (first, last) = self.sides, self.ends
        rules = np.flatnonzero(in_group[sides.consequent])
        rules = rules[np.argsort(sides.consequent[rules], kind="stable")]
        sums, totals = np.zeros((len(rules), self.wanted.shape[1], 5)), np.zeros((len(rules), 4))
        overall = np.full((len(rules), 2), np.nan)  # the consequent's rate, and whether there was a crowd
        if column_sizes(gathered.boxes[:, self.axes].astype(float)).sum() * (last - first + 2) >= ROOMY:
            return rules, sums, totals, overall
        surroundings = Surroundings(gathered, self.window, self.items, self.axes, first, last)
        lists = surroundings.shifted(gathered.firings)
        if self.in_order:
            lists = lists.in_order()
        arrays = lists.series, np.ascontiguousarray(lists.position), lists.weight
        extent = lists.extents(sides.antecedent[rules])
        moves = np.ascontiguousarray(sides.offsets[rules][:, :, self.axes])
        wanted, ends = self.wanted[rules], np.cumsum(np.bincount(sides.consequent[rules], minlength=len(in_group)))
        chances = wanted.sum(axis=1) * (extent[:, 1] - extent[:, 0])
        for number in np.flatnonzero(in_group):
            own = slice(ends[number - 1] if number else 0, ends[number])
            asked = int(chances[own].sum())
            y = surroundings.consequent(
                sides.consequents[number], asked, surroundings.size < min(asked, self.most_remembered)
            )
            firings = Firings(*arrays, extent[own], moves[own])
            sum_chances(surroundings.columns, y, firings, self.shifts, wanted[own], sums[own], totals[own])
            overall[own] = y.overall, len(y.present.pieces) > 1
        return rules, sums, totals, overall
