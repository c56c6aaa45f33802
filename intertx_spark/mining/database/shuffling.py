"""Moves transactions to their blocks, in pieces large enough to be worth their overhead.

If the input is in no order, every fragment has a piece for every block, so the pieces grow with the square of the data.
Then they go in two steps, each of which cuts a fragment into only the square root of that many pieces.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from intertx_spark.mining.bag import Bag, Keyed
from intertx_spark.mining.database.fragments import Sample
from intertx_spark.mining.database.partitioner import Partitioner
from intertx_spark.mining.database.transactions import Transactions

U = TypeVar("U")
_KEYS_TO_TELL = 16


def _pieces(sample: Sample, fragments: int, plan: Partitioner) -> float:
    """About how many the fragments would be cut into. The sample has each fragment's keys side by side."""
    size = len(sample.share)
    fragment = np.arange(size) // max(size // fragments, _KEYS_TO_TELL)
    keys = Transactions(sample.keys, np.zeros(size + 1, np.int64), np.zeros(0, np.int32))
    seen = sum(len(np.unique(fragment[rows])) for _, rows in plan.rows_by_block(keys))
    # If most of a fragment's sampled keys go to different blocks, so will all the others.
    return fragments * (len(plan.regions) if 2 * seen > size else seen / (fragment[-1] + 1))


def _to_groups(first: Partitioner, shares: int, transactions: Transactions) -> Keyed:
    """A group of blocks is too much for one task. So it has `shares`, each of which takes some partitions' pieces."""
    share = transactions.source % shares  # a partition that is read again may be cut into other fragments
    return ((group * shares + share, piece) for group, piece in first.route(transactions))


def _joined(shares: int, number: int, pieces: list[Transactions]) -> tuple[int, Transactions]:
    return number // shares, Transactions.concatenate(pieces)


def _to_blocks(rest: list[Partitioner], of_group: tuple[int, Transactions]) -> Keyed:
    return rest[of_group[0]].route(of_group[1])


def to_blocks(
    fragments: Bag[Transactions], count: int, sample: Sample, plan: Partitioner, build: Callable[[int, list], U]
) -> Bag[U]:
    """`count` is the number of fragments."""
    most = max(sample.share.sum() / plan.tuning.smallest_piece, plan.tuning.few_pieces)
    if count * len(plan.regions) <= most or _pieces(sample, count, plan) <= most:
        return fragments.shuffle(plan.route, build, plan.homes)
    first, rest = plan.in_two_steps()
    shares = -(-len(plan.regions) // len(rest))
    homes = [number // plan.tuning.blocks_in_a_partition for number in range(len(rest) * shares)]
    grouped = fragments.shuffle(partial(_to_groups, first, shares), partial(_joined, shares), homes)
    return grouped.shuffle(partial(_to_blocks, rest), build, plan.homes)
