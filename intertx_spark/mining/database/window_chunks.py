"""Builds windows (LFH's extended transactions) a chunk at a time, as a block's would not all fit in memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.occurrences import Windows, index_anchors
from intertx_spark.kernels.windows import END, START, Places, Sweep, fill_windows, slide_windows
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.database.transactions import Transactions
from intertx_spark.mining.database.window import Window


class Chunk(NamedTuple):
    """The windows at some reference points. `extents` has each one's start and end in `codes`, and its base."""

    origin: ndarray
    extents: ndarray
    codes: ndarray
    anchors: ndarray  # by item: whether an itemset may start with it

    @property
    def sizes(self) -> ndarray:
        return self.extents[:, END] - self.extents[:, START]

    def indexed(self, by: ndarray | None = None) -> Windows:
        """With a list of the windows in which each first item occurs, ordered by the windows' values in `by`."""
        in_order = by is None or not (by[1:] < by[:-1]).any()
        order = np.arange(len(self.extents)) if in_order or by is None else np.argsort(by, kind="stable")
        return index_anchors(self.extents, self.codes, self.anchors, order)

    @staticmethod
    def concatenate(parts: Sequence["Chunk"]) -> "Chunk":
        if len(parts) == 1:
            return parts[0]
        origins, extents, codes, anchors = zip(*parts, strict=True)
        starts = offsets(np.array([*map(len, codes)]))
        moved = [some + np.array([start, start, 0], np.int32) for some, start in zip(extents, starts, strict=False)]
        return Chunk(np.concatenate(origins), np.concatenate(moved), np.concatenate(codes), anchors[0])


def sliding(
    transactions: Transactions, places: Places, origins: ndarray, keep: ndarray, lowest: int
) -> Iterator[Chunk]:
    """Windows along time alone, which overlap in one array. `origins` indexes the transactions."""
    origin, span = np.full(len(transactions), -1), int(np.flatnonzero(keep.any(axis=1))[-1])
    origin[origins] = np.arange(len(origins))
    start, codes = np.empty(len(transactions.ptr), np.int32), np.empty(len(transactions.items) + 1, np.int32)
    extents = np.empty((len(transactions), 3), np.int32)
    items = np.logical_or.reduce(keep)
    count, size = slide_windows(
        places, transactions.ptr, transactions.items, span, items, lowest, origin, start, extents, codes
    )
    if count:
        yield Chunk(origin[:count], extents[:count], codes[:size], keep[0])


def copied(
    transactions: Transactions,
    places: Places,
    origins: Places,
    at_empty_points: bool,
    window: Window,
    keep: ndarray,
    lowest: int,
    chunk_codes: int,
) -> Iterator[Chunk]:
    """Windows of any shape, each copied out with just the codes marked in `keep`. Their bases are 0."""
    lanes, items = window.lanes(keep), keep.shape[1]
    ranges = len(window) - 1 if window.ranged else 0
    by_lane = [np.zeros(len(lanes.shift), np.int64) for _ in range(4)]
    by_item = [np.zeros((ranges, items), np.int32) for _ in range(3)]
    sweep = Sweep._make([*by_lane, *by_item, np.zeros(ranges, np.int64)])
    start = 0
    while start < len(origins.time):
        most = min(len(origins.time) - start, chunk_codes)
        origin, ptr = np.empty(most, np.int64), np.empty(most + 1, np.int32)
        codes = np.empty(chunk_codes + np.count_nonzero(keep) + 2, np.int32)
        start, count = fill_windows(
            places, transactions.ptr, transactions.items, origins, start, lanes, sweep, keep, lowest,
            at_empty_points, chunk_codes, origin, ptr, codes,
        )  # fmt: skip
        if count:
            extents = np.stack([ptr[:count], ptr[1 : count + 1], np.zeros(count, np.int32)], axis=1)
            yield Chunk(origin[:count], extents, codes[: ptr[count]], keep[0])
