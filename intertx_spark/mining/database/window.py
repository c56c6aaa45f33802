"""The shape of a window: a box of exact offsets, perhaps cut to a region, or a list of ranges.

A slot is one offset, or one range, at which an item can stand. The search puts an itemset's first item (its anchor)
at the origin, so a box's slots run from 0 in time but both ways in space. Time is always the first dimension;
without a time column its span is 0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.errors import IntertxError
from intertx_spark.kernels.sides import Slots
from intertx_spark.kernels.trie import CandidateConstraints
from intertx_spark.kernels.windows import Lanes
from intertx_spark.mining.arrays import group_rows, offsets
from intertx_spark.mining.tuning import Tuning
from intertx_spark.options import Options
from intertx_spark.options.values import range_ends

_LARGEST_TABLE = 50_000_000


def grid(low: Sequence[int] | ndarray, high: Sequence[int] | ndarray) -> ndarray:
    """Every point of a box, both ends included, as rows in lexicographic order."""
    shape = [int(b - a + 1) for a, b in zip(low, high, strict=True)]
    return np.indices(shape).reshape(len(shape), math.prod(shape)).T + np.array(low, np.int64)


@dataclass(frozen=True)
class Window:
    slots: Slots
    region: ndarray | None = None  # by offset in the box: whether an item may stand there
    origin_in_range: bool = False  # whether a range from 0 takes in the origin's own step

    @staticmethod
    def of(options: Options) -> "Window":
        if not options.within:
            return Window.box(options.spans)
        no_time = [] if options.time else [(0, 0)]
        window = Window.ranges([no_time + range_ends(text) for text in options.within])
        return replace(window, origin_in_range=not options.space and bool(window.slots.low[1, 0] == 0))

    @staticmethod
    def box(span: Sequence[int]) -> "Window":
        """The window of `maxspan`, with a slot for each exact offset."""
        cells = math.prod(size + 1 for size in span)
        if cells > limits.WINDOW_CELLS or math.prod(4 * size + 1 for size in span) > _LARGEST_TABLE:
            raise IntertxError(
                f"maxspan makes a window of {cells:,} cells, and the limit is {limits.WINDOW_CELLS:,} (fewer in over "
                "six dimensions). Use a smaller maxspan, which reaches as far with a coarser step. Or use within in "
                "its place, where a range counts as one cell."
            )
        signed = grid([-size for size in span], span)
        from_origin = np.ascontiguousarray(signed[len(signed) // 2 :])
        return Window(Slots(from_origin, from_origin, False))

    @staticmethod
    def ranges(ranges: Sequence[Sequence[tuple[int, int]]]) -> "Window":
        """The window of `within`, from each range's two ends in every dimension. Slot 0 is the origin."""
        columns = sum(math.prod(high - low + 1 for low, high in ends[1:]) for ends in ranges)
        if len(ranges) >= limits.WINDOW_CELLS or columns > limits.RANGE_COLUMNS:
            raise IntertxError(
                f"within has {len(ranges):,} ranges over {columns:,} cells of space, and the limit is "
                f"{limits.WINDOW_CELLS:,} of each. Use fewer ranges or larger cells."
            )
        ends = np.array([[(0, 0)] * len(ranges[0]), *sorted(ranges, key=lambda ends: [low for low, _ in ends])])
        low, high = (np.ascontiguousarray(ends[:, :, side], np.int64) for side in (0, 1))
        window = Window(Slots(low, high, True))
        for slot in range(1, len(low)):
            first, last = np.maximum(low[slot], low[slot + 1 :]), np.minimum(high[slot], high[slot + 1 :])
            # Two ranges that meet only at the origin share nothing, as neither includes it.
            clashes = np.flatnonzero((first <= last).all(axis=1) & (first.any(axis=1) | last.any(axis=1)))
            if len(clashes):
                both = " and ".join(window.as_text(low[at], high[at]) for at in (slot, slot + 1 + clashes[0]))
                raise IntertxError(f"within has ranges that overlap: {both}. Make them disjoint, as 1..3 and 4..7 are.")
        return window

    @staticmethod
    def as_text(low: Sequence[int] | ndarray, high: Sequence[int] | ndarray) -> str:
        parts = [str(a) if a == b else f"{a}..{b}" for a, b in zip(low, high, strict=True)]
        return parts[0] if len(parts) == 1 else f"({','.join(parts)})"

    def __len__(self) -> int:
        return len(self.slots.low)

    @property
    def ranged(self) -> bool:
        return self.slots.ranged

    @cached_property
    def reach(self) -> ndarray:
        """How far from the origin the window goes in each dimension."""
        return np.maximum(self.slots.high.max(axis=0), -self.slots.low.min(axis=0))

    @property
    def cells_of_slot(self) -> ndarray:
        return (self.slots.high - self.slots.low + 1.0).prod(axis=1)

    def _gaps(self, from_first_step: bool) -> ndarray:
        """Which offsets can lie between two items of an itemset, as a box of twice the reach each way."""
        allowed = np.ones(self.reach + 1, bool) if self.region is None else self.region
        gaps = np.zeros(4 * self.reach + 1, bool)
        for start in 2 * self.reach - np.argwhere(allowed[:1] if from_first_step else allowed):
            gaps[tuple(map(slice, start, start + self.reach + 1))] |= allowed
        return gaps

    @cached_property
    def open_slots(self) -> ndarray:
        """The slots that an itemset inside the region can use."""
        if self.region is None:
            return np.ones(len(self), bool)
        return self._gaps(from_first_step=True)[tuple((self.slots.low + 2 * self.reach).T)]

    def constraints(self, items: int) -> CandidateConstraints:
        """Which extended items may be joined, by this window alone: with no templates and no hierarchy."""
        place, slot_at, near = np.zeros(len(self), np.int64), np.zeros(1, np.int32), np.zeros(0, bool)
        if not self.ranged:
            shape = 4 * self.reach + 1
            place = np.ravel_multi_index(tuple((self.slots.low + 2 * self.reach).T), shape).astype(np.int64)
            slot_at = np.full(shape.prod(), -1, np.int32)
            slot_at[place] = np.arange(len(self))
            if self.reach[1:].any():
                near = self._gaps(from_first_step=False).ravel()
        nothing = np.zeros(0, np.int64), np.zeros(0, np.uint8)
        return CandidateConstraints(
            items, place, slot_at, near, *nothing, limits.ITEMSET_LENGTH, False, self.origin_in_range
        )

    def slides(self, keep: ndarray, share: float = Tuning.sliding_share) -> bool:
        """Whether windows can overlap in one array, with at least `share` of their codes marked in `keep`."""
        if self.ranged or self.reach[1:].any() or not keep.any():
            return False
        lags = np.flatnonzero(keep.any(axis=1))[-1] + 1
        return np.count_nonzero(keep) >= share * lags * np.count_nonzero(keep.any(axis=0))

    def lanes(self, keep: ndarray) -> Lanes:
        """The slots that `keep` (by slot and item) uses, grouped into lanes: runs of lags at one offset in space."""
        used = np.logical_or.reduce(keep, axis=1)
        low, high = self.slots.low, self.slots.high
        here = np.zeros(low.shape[1] - 1, np.int64)
        lanes: list[tuple[ndarray, int, int, list[int], int]] = []
        if self.ranged:
            lanes.append((here, 0, 0, [0], -1))
            for slot in (np.flatnonzero(used[1:]) + 1).tolist():
                for shift in grid(low[slot, 1:], high[slot, 1:]):
                    first = low[slot, 0] if shift.any() or self.origin_in_range else max(low[slot, 0], 1)
                    lanes.append((shift, first, high[slot, 0], [], slot - 1))
        else:
            by_shift: dict[tuple[int, ...], list[int]] = {}
            for slot, shift in enumerate(low[:, 1:].tolist()):
                by_shift.setdefault(tuple(shift), []).append(slot)
            for slots in by_shift.values():
                wanted = [at for at, slot in enumerate(slots) if used[slot] or slot == 0]
                if run := wanted and slots[wanted[0] : wanted[-1] + 1]:
                    lanes.append((low[run[0], 1:], low[run[0], 0], low[run[-1], 0], run, -1))
        shifts, first_lags, last_lags, slot_lists, range_of = zip(*lanes, strict=True)
        return Lanes(
            np.array([[0, *shift] for shift in shifts], np.int64),
            np.array(first_lags, np.int64),
            np.array(last_lags, np.int64),
            offsets(np.array([len(slots) for slots in slot_lists])),
            np.array([slot for slots in slot_lists for slot in slots], np.int64),
            np.array(range_of, np.int64),
        )

    def slot_of(self, low: ndarray, high: ndarray) -> ndarray:
        """The slots that have these offsets from the origin."""
        ends = [
            np.concatenate(both)
            for own, given in zip(self.slots[:2], (low, high), strict=True)
            for both in zip(own.T, given.T, strict=True)
        ]
        return group_rows(ends)[0][len(self) :]

    def corners(self, slots: ndarray) -> ndarray:
        """For rows of slots, padded with -1, the offset that must become 0 in each dimension."""
        if self.ranged or not self.reach[1:].any():
            return np.zeros((len(slots), len(self.reach)), np.int64)
        return self.slots.low[np.maximum(slots, 0)].min(axis=1)

    def in_region(self, slots: ndarray) -> ndarray:
        if self.region is None:
            return np.ones(len(slots), bool)
        points = self.slots.low[np.maximum(slots, 0)] - self.corners(slots)[:, None]
        return self.region[tuple(np.moveaxis(points, 2, 0))].all(axis=1)
