"""What rules expect, and when it is now. Predictions and the scorecard both start from these."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import STACK, TILE
from intertx_spark.kernels.prediction import Claims, first_claims
from intertx_spark.kernels.sides import Sides
from intertx_spark.mining.apply.rule_set import RuleSet, Splits
from intertx_spark.mining.arrays import group_rows, offsets, padded, run_starts
from intertx_spark.mining.database.block_view import BlockView, Points
from intertx_spark.mining.database.fragments import LoadedInput
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.transactions import TIME
from intertx_spark.mining.database.window_chunks import Chunk
from intertx_spark.mining.itemsets.trie import marks, scratch_for
from intertx_spark.options import Options


def _some_start_after(step: int, view: BlockView) -> bool:
    return bool(len(view.transactions) and (view.boxes[0][0] > step).any())


def shared_now(loaded: LoadedInput, database: TransactionDatabase, options: Options, step: int | None) -> int | None:
    """The present step of all series: `step`, or else the data's last. None if each series has its own clock."""
    if not loaded.clock or options.basket or options.holes == "skip":
        return None
    stats = loaded.input_stats
    several = (stats.sample.low[:TIME] != stats.sample.high[:TIME]).any()
    # Numbers that all start alike count each series' own events, such as a customer's orders.
    may_count = loaded.clock.numeric and several and options.until == "own"
    if may_count and not any(database.collect(partial(_some_start_after, stats.first_step))):
        return None
    return stats.last_step if step is None else step


def present(view: BlockView, now: int | None) -> ndarray:
    """By series, the last step that has been observed."""
    own = view.boxes[1][0]
    return own if now is None else np.full_like(own, now)


def on_map(view: BlockView, targets: Points) -> ndarray:
    """Which targets lie inside their series' box in space."""
    low, high = (end[1:, targets.series] for end in view.boxes)
    return np.logical_and.reduce((targets.position[1:] >= low) & (targets.position[1:] <= high))


@dataclass
class Expectations:
    """A claim for each item of each rule's consequent. Of the claims on one target, the earliest rule's counts."""

    claims: Claims
    rule: ndarray  # by claim
    shift: ndarray  # by claim: from the anchor to the target, or to the origin of the target's range
    code: ndarray  # by claim: the item expected, in its range's slot or else in slot 0
    latest: ndarray  # by claim: the antecedent's last lag

    @staticmethod
    def of(rule_set: RuleSet, database: TransactionDatabase, splits: Splits) -> "Expectations":
        window, items = rule_set.window, len(rule_set.items)
        rule, column = np.nonzero(splits.consequent[:, None] >> np.arange(splits.codes.shape[1]) & 1)
        mask = splits.antecedent[rule]
        codes = rule_set.supports(database).patterns(
            splits.codes, Sides(rule.astype(np.int32), mask, mask, np.zeros_like(mask))
        )[0]
        code = splits.codes[rule, column]
        shift = window.slots.low[code // items] - window.slots.low[splits.first_of(splits.antecedent)[rule] // items]
        shift, code = (np.zeros_like(shift), code) if window.ranged else (shift, code % items)
        target = group_rows([code, *shift.T])[0]
        order = np.lexsort((rule, target, codes[:, 0]))
        codes = padded([codes[order], np.zeros((0, 2), np.int32)])
        claims = Claims(codes, target[order], offsets(np.bincount(codes[:, 0], minlength=items)))
        latest = window.slots.high[codes.max(axis=1) // items, 0]
        return Expectations(claims, rule[order], shift[order], code[order], latest)

    def take(self, rows: ndarray) -> "Expectations":
        """The claims at these ascending rows."""
        codes, items = self.claims.codes[rows], len(self.claims.anchor_ptr) - 1
        claims = Claims(codes, self.claims.target[rows], offsets(np.bincount(codes[:, 0], minlength=items)))
        by_claim = {name: getattr(self, name)[rows] for name in ("rule", "shift", "code", "latest")}
        return replace(self, claims=claims, **by_claim)

    def shares(self, found: ndarray, most_rows: int) -> Iterator["Expectations"]:
        """The claims in groups of whole items, since many rules can expect far more rows than a task can hold.

        `found` has the items at the origins.
        """
        codes, target, items = self.claims.codes, self.claims.target, len(self.claims.anchor_ptr) - 1
        firsts, item = run_starts([codes[:, 0], target]), self.code % items
        occurrences = np.bincount(found, minlength=items)[codes[firsts, 0]]
        share = (np.cumsum(np.bincount(item[firsts], occurrences)) // most_rows)[item]
        for number in np.unique(share):
            yield self.take(np.flatnonzero(share == number))

    def fired(self, view: BlockView, origins: Points) -> Iterator[tuple[Chunk, ndarray, ndarray]]:
        """Chunks of windows, each with its windows and claims: the first that holds for each anchor and target."""
        context, codes = view.context, self.claims.codes
        keep = marks(context.codes, codes[codes >= 0], self.code[: len(self.code) * context.window.ranged])
        rows = int(keep.sum()) + STACK
        scratch = scratch_for(rows, context.codes, rows * TILE // 64)
        for chunk in view.chunks(keep, origins):
            yield chunk, *first_claims(chunk.indexed(), self.claims, scratch)

    def targets(self, origins: Points, claim: ndarray) -> Points:
        return Points(origins.series, origins.position + self.shift[claim].T)

    def in_range(self, chunk: Chunk, window: ndarray, claim: ndarray) -> ndarray:
        """With ranges, which of these claims came true."""
        held = np.repeat(np.arange(len(chunk.origin)) << 32, chunk.sizes) | chunk.codes
        return np.isin(window.astype(np.int64) << 32 | self.code[claim], held)


def occurrences(view: BlockView, items: ndarray) -> tuple[Points, ndarray]:
    """Where these items occur in the block and its halo, and which item it is."""
    wanted = np.flatnonzero(marks(view.context.items, items)[view.transactions.items])
    rows = np.searchsorted(view.transactions.ptr, wanted, side="right") - 1
    return view.points.take(rows), view.transactions.items[wanted]
