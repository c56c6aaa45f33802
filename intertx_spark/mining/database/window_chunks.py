"""Windows in chunks: sliding over one array where they run along time alone, and otherwise copied out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.occurrences import Windows, index_anchors
from intertx_spark.kernels.windows import END, START, Places, Sweep, fill_windows, slide_windows
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.database.transactions import Transactions
from intertx_spark.mining.database.window import Window

CHUNK_CODES = 4_000_000


class Chunk(NamedTuple):
    """The windows of some origins."""

    origin: ndarray
    extents: ndarray
    codes: ndarray
    anchors: ndarray  # by item: whether it may be one

    @property
    def sizes(self) -> ndarray:
        return self.extents[:, END] - self.extents[:, START]

    def indexed(self, by: ndarray | None = None) -> Windows:
        """With each anchor's visits listed, in the order of the windows' values in `by`."""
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
    """`origins` are some of the cells."""
    origin, span = np.full(len(transactions), -1), int(np.flatnonzero(keep.any(axis=1))[-1])
    origin[origins] = np.arange(len(origins))
    start, extents, codes = (
        np.empty(n, np.int32) for n in (len(transactions.ptr), (len(transactions), 3), len(transactions.items) + 1)
    )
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
) -> Iterator[Chunk]:
    """Their bases are 0, and they hold just the codes to keep."""
    lanes, items = window.lanes(keep), keep.shape[1]
    ranges = len(window) - 1 if window.ranged else 0
    by_lane = [np.zeros(len(lanes.shift), np.int64) for _ in range(4)]
    by_item = [np.zeros((ranges, items), np.int32) for _ in range(3)]
    sweep = Sweep._make([*by_lane, *by_item, np.zeros(ranges, np.int64)])
    start = 0
    while start < len(origins.time):
        most = min(len(origins.time) - start, CHUNK_CODES)
        origin, ptr = np.empty(most, np.int64), np.empty(most + 1, np.int32)
        codes = np.empty(CHUNK_CODES + np.count_nonzero(keep) + 2, np.int32)
        start, count = fill_windows(
            places, transactions.ptr, transactions.items, origins, start, lanes, sweep, keep, lowest,
            at_empty_points, CHUNK_CODES, origin, ptr, codes,
        )  # fmt: skip
        if count:
            extents = np.stack([ptr[:count], ptr[1 : count + 1], np.zeros(count, np.int32)], axis=1)
            yield Chunk(origin[:count], extents, codes[: ptr[count]], keep[0])
