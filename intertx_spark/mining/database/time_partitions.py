"""PWM's partitions: blocks regrouped so that each holds consecutive whole periods, or a part of one.

Each series is cut where it passes into another partition's periods. A piece takes its halo and its series' bounding
box with it, so the driver holds nothing for each series. The empty steps between two pieces belong to the earlier
one, so a series costs nothing in a partition where it has no rows.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.mining.arrays import offsets, ragged_range, run_starts, sort_key
from intertx_spark.mining.bag import Bag
from intertx_spark.mining.database.block_view import BlockView, ScanContext, on_view
from intertx_spark.mining.database.blocks import Block
from intertx_spark.mining.database.partitioner import Region
from intertx_spark.mining.database.transactions import Transactions

Pieces = tuple[Transactions, ndarray]  # with their `Block.boxes`


def _cut_series(first: ndarray, parts: ndarray, view: BlockView) -> Iterator[tuple[int, Pieces]]:
    """The block's pieces, by partition. Period p goes to one of the `parts[p]` partitions from `first[p]` on."""
    series, time, halo = view.points.series, view.points.position[0], view.context.window.reach[0]
    partition = (first + view.block.number % parts)[view.context.period_of(view.transactions.steps)]
    order = np.argsort(sort_key([series, time]), kind="stable")
    starts = order[run_starts([series[order], partition[order]])]
    boxes = np.stack([*view.boxes, *view.owned_boxes])[:, :, series[starts]]
    low, high = boxes[2:, 0]  # the times that each piece owns; writing to these changes `boxes`
    later = np.flatnonzero(np.diff(series[starts]) == 0) + 1
    low[later] = np.maximum(low[later], time[starts[later]])
    high[later - 1] = np.minimum(high[later - 1], time[starts[later]] - 1)
    # One key orders the transactions and the ends of the pieces' halos alike.
    key = sort_key([series[np.hstack([order, starts, starts])], np.hstack([time[order], low - halo, high + halo + 1])])
    begin, end = np.searchsorted(key[: len(order)], key[len(order) :]).reshape(2, -1)
    destination = np.where(low <= high, partition[starts], -1)
    for number in np.unique(destination[destination >= 0]).tolist():
        pieces = np.flatnonzero(destination == number)
        piece, nth = ragged_range((end - begin)[pieces])
        rows = order[begin[pieces][piece] + nth]
        transactions = view.transactions.take(rows[np.argsort(sort_key([piece, rows]), kind="stable")])
        transactions.keys[0], transactions.keys[1] = view.block.number, piece  # each piece is a series of its own
        yield number, (transactions, boxes[:, :, pieces])


def _join_pieces(number: int, arrived: list[Pieces]) -> Block:
    transactions = Transactions.concatenate([transactions for transactions, _ in arrived])
    boxes = np.concatenate([boxes for _, boxes in arrived], axis=2)
    are_baskets = (boxes == boxes[0]).all()  # a box of one point need not be stored
    return Block(number, transactions, Region.everything(len(transactions.keys)), boxes=None if are_baskets else boxes)


def partition_by_period(blocks: Bag[Block], count: int, context: ScanContext, sizes: ndarray) -> tuple[Bag[Block], int]:
    """About `count` blocks of similar size, one to a Spark partition, and their number. `sizes` is by period."""
    share = sizes * (count / sizes.sum())
    parts = np.maximum(np.rint(share), 1).astype(np.int64)
    # A large period is split and shares with no other. Small ones go together until they fill a block.
    starts = run_starts([(np.cumsum(share) - share / 2).astype(int), np.where(parts > 1, np.arange(len(parts)), -1)])
    ends = offsets(parts[starts])
    first, count = np.repeat(ends[:-1], np.diff(starts, append=len(parts))), int(ends[-1])
    route = partial(on_view, partial(_cut_series, first, parts), context)
    return blocks.shuffle(route, _join_pieces, range(count)).kept(), count
