"""Reference points with no transaction of their own, for rule sides that are all ranges.

Such a side holds on a union of intervals of time. The ends of those intervals are the only origins needed, so the
cost does not grow with a range's width in time.
"""

import numpy as np
from numpy import ndarray

from intertx_spark.mining.arrays import offsets, ragged_range, run_starts, sort_key
from intertx_spark.mining.database.block_view import BlockView, Points


def _cut_at_pieces(view: BlockView, points: Points, length: ndarray) -> Points:
    line, moment = view.timeline, view.moments(points)
    first = line.piece(moment)
    owner, nth = ragged_range(line.piece(moment + length - 1) - first + 1)
    piece, end = first[owner] + nth, (moment + length)[owner]
    start = np.where(nth > 0, line.start[piece], moment[owner])
    parts = points.take(owner)
    parts.position[0] += start - moment[owner]
    return parts._replace(length=np.minimum(np.append(line.start[1:], np.iinfo(np.int64).max)[piece], end) - start)


def empty_reference_points(view: BlockView, keep: ndarray) -> Points:
    """Runs of reference points over which the marked codes, the weight and the fit in the box do not change.

    They cover the points where a marked code holds, within the owned boxes.
    """
    context, transactions = view.context, view.transactions
    keep = keep.reshape(len(context.window), context.items)
    wanted = np.append(np.zeros(context.lowest, bool), keep[1:].any(axis=0))
    events = view.points.take(np.flatnonzero(np.diff(offsets(wanted[transactions.items])[transactions.ptr])))
    lanes = context.window.lanes(keep)
    low, high = view.owned_boxes
    series, space, time, change = [], [], [], []

    def mark(points: Points, at: ndarray, by: int) -> None:
        series.append(points.series)
        space.append(points.position[1:])
        time.append(np.clip(at, low[0, points.series], high[0, points.series] + 1))
        change.append(np.full(len(at), by, np.int8))

    for shift, first_lag, last_lag in zip(lanes.shift[1:], lanes.first_lag[1:], lanes.last_lag[1:], strict=True):
        moved = Points(events.series, events.position - shift[:, None])
        beside = (moved.position >= low[:, moved.series]) & (moved.position <= high[:, moved.series])
        moved = moved.take(np.flatnonzero(beside[1:].all(axis=0)))
        mark(moved, moved.position[0] - last_lag, 1)
        mark(moved, moved.position[0] - first_lag + 1, -1)
        columns = moved.take(run_starts([moved.series, *moved.position[1:]]))
        for lag in np.unique(context.window.slots.high[:, 0]):
            mark(columns, view.boxes[1][0, columns.series] - lag + 1, 0)
    ends = Points(np.concatenate(series), np.vstack([np.concatenate(time), np.hstack(space)]))
    order = np.argsort(sort_key([ends.series, *ends.position[1:], ends.position[0]]))
    ends = ends.take(order)
    length = np.diff(ends.position[0], append=0)
    covered = np.flatnonzero((np.cumsum(np.concatenate(change)[order]) > 0) & (length > 0))
    return _cut_at_pieces(view, ends.take(covered), length[covered])
