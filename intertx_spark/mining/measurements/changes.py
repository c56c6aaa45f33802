"""Values to moves: `close=up`."""

from decimal import Decimal

import numpy as np
from numpy import ndarray

from intertx_spark.mining.bag import Bag
from intertx_spark.mining.database.transactions import TIME
from intertx_spark.mining.measurements.blocks import ValueBlock

MOVES = ("up", "down", "flat")
# By a stream's keys and the first step of a block: each measure's last value in the blocks before.
Carried = dict[tuple[tuple[int, ...], int], ndarray]


def _cut_streams(block: ValueBlock) -> list[tuple[tuple[int, ...], int, int]]:
    """The keys, first row and end of each stream that may continue in another block."""
    if not block.region.is_cut(TIME):
        return []
    starts = block.stream_starts()
    keys = zip(*(key[starts].tolist() for key in block.streams()), strict=True)
    return list(zip(keys, starts.tolist(), [*starts[1:].tolist(), len(block.rows)], strict=True))


def _last_values(block: ValueBlock) -> list[tuple[tuple[int, ...], int, ndarray]]:
    def last(values: ndarray) -> ndarray:
        return values[np.arange(len(values)), -1 - np.argmax(~np.isnan(values[:, ::-1]), axis=1)]

    first_step = int(block.region.low[TIME])
    return [(stream, first_step, last(block.values[:, start:end])) for stream, start, end in _cut_streams(block)]


def carried_values(blocks: Bag[ValueBlock]) -> Carried:
    """Few streams are cut, so the driver can pass their values on."""
    carried: Carried = {}
    latest: dict[tuple[int, ...], ndarray] = {}
    ends = (end for of_block in blocks.collect(_last_values) for end in of_block)
    for stream, first_step, values in sorted(ends, key=lambda end: end[1]):
        before = carried[stream, first_step] = latest.get(stream, np.full(len(values), np.nan))
        latest[stream] = np.where(np.isnan(values), before, values)
    return carried


def previous_values(block: ValueBlock, starts: ndarray, measure: int, carried: Carried) -> ndarray:
    """For each row, its stream's latest earlier value. `starts` are the streams' first rows."""
    values = block.values[measure]
    previous = np.append(np.nan, values[:-1])
    previous[starts] = np.nan
    for stream, start, _ in _cut_streams(block):
        previous[start] = carried[stream, int(block.region.low[TIME])][measure]
    known = ~np.isnan(previous)
    known[starts] = True
    return previous if known.all() else previous[np.maximum.accumulate(np.where(known, np.arange(len(known)), 0))]


def move_numbers(values: ndarray, previous: ndarray, threshold: str | float, flat: bool) -> ndarray:
    """Indexes into MOVES, or -1."""
    text = str(threshold)
    with np.errstate(invalid="ignore", over="ignore"):
        size = np.abs(previous)
        least = np.minimum(float(Decimal(text[:-1]) / 100) * size, 1e300) if text.endswith("%") else float(text)
        # From 100 to 103 is not more than 3%, though the floats' last bits may say so.
        limit = least + np.minimum(1e-15 * (np.abs(values) + size), 1e300)
        up, down = values > previous + limit, values < previous - limit
    numbers = up + np.int8(2) * down - np.int8(1)
    return numbers + np.int8(3) * ~(up | down | np.isnan(values) | np.isnan(previous)) if flat else numbers
