"""What the rules expect: for each series, target and item, the best rule whose antecedent holds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark.kernels.counting import STACK, TILE
from intertx_spark.kernels.prediction import Claims, first_claims
from intertx_spark.kernels.sides import Sides
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.arrays import group_rows, offsets, padded, run_starts, sort_key
from intertx_spark.mining.database.block_view import BlockView, Points
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.transactions import Transactions
from intertx_spark.mining.database.window_chunks import Chunk
from intertx_spark.mining.decode import rule_texts
from intertx_spark.mining.itemsets.trie import marks, scratch_for
from intertx_spark.mining.result import EncodedBatch, ItemDictionary
from intertx_spark.options import Options


def schema(item_type: pa.DataType, axes: int) -> pa.Schema:
    """Times and places are positions here. `low` and `high` differ for ranges only."""
    ends = [f"{end}_{axis}" for axis in range(axes) for end in ("low", "high")]
    numbers = [(name, pa.int64()) for name in ("series", "series_check", *ends, "known_at", "steps_ahead")]
    verdict = [("rule", pa.string()), ("confidence", pa.float64()), ("lift", pa.float64()), ("came_true", pa.bool_())]
    return pa.schema([*numbers, ("item", item_type), *verdict])


@dataclass
class Predictor:
    claims: Claims
    rule: ndarray  # by claim: its row of `sheet`, which is in order of merit
    shift: ndarray  # by claim: from the anchor to the target, or to the origin of the target's range
    code: ndarray  # by claim: the item expected, in its range's slot or else in slot 0
    latest: ndarray  # by claim: the antecedent's last lag
    batch: EncodedBatch
    dictionary: ItemDictionary
    items: pa.Array
    options: Options
    every_step: bool

    @staticmethod
    def of(
        rule_set: RuleSet, database: TransactionDatabase, options: Options, item_type: pa.DataType, every_step: bool
    ) -> "Predictor":
        """With lags in time, only forecasts predict. Without, every rule suggests."""
        window, items, batch = rule_set.window, len(rule_set.items), rule_set.joined(rule_set.batches)
        merit = np.lexsort((-batch.columns["support"], -batch.columns["confidence"]))
        batch = batch.take(merit[batch.columns["lead"][merit] > 0] if window.reach[0] else merit)
        splits = rule_set.splits(batch)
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
        return Predictor(
            claims, rule[order], shift[order], code[order], latest, batch, rule_set.dictionary,
            rule_set.items.cast(item_type), options, every_step,
        )  # fmt: skip

    def _origin_cells(self, view: BlockView) -> ndarray:
        points = view.points
        to_the_end = view.boxes[1][0, points.series] - points.position[0]
        return np.flatnonzero((to_the_end <= view.context.window.reach[0]) | self.every_step)

    def _shares(self, origins: Transactions, most_rows: int) -> Iterator["Predictor"]:
        """The claims in groups of whole items, since many rules can expect far more rows than a task can hold."""
        codes, target, item = self.claims.codes, self.claims.target, self.code % len(self.items)
        firsts = run_starts([codes[:, 0], target])
        occurrences = np.bincount(origins.items, minlength=len(self.items))[codes[firsts, 0]]
        share = (np.cumsum(np.bincount(item[firsts], occurrences)) // most_rows)[item]
        for rows in (np.flatnonzero(share == number) for number in np.unique(share)):
            claims = Claims(codes[rows], target[rows], offsets(np.bincount(codes[rows, 0], minlength=len(self.items))))
            by_claim = {name: getattr(self, name)[rows] for name in ("rule", "shift", "code", "latest")}
            yield replace(self, claims=claims, **by_claim)

    def _best(self, series: ndarray, target: ndarray, claim: ndarray) -> ndarray:
        """The rows with the best claim for their series, target and item."""
        number, example = group_rows([series, *target, self.code[claim]])
        best = np.full(len(example), np.iinfo(np.int64).max)
        np.minimum.at(best, number, self.rule[claim] << 32 | np.arange(len(claim)))
        return best & 0xFFFFFFFF

    def _in_range(self, chunk: Chunk, window: ndarray, claim: ndarray) -> ndarray:
        held = np.repeat(np.arange(len(chunk.origin)) << 32, chunk.sizes) | chunk.codes
        return np.isin(window.astype(np.int64) << 32 | self.code[claim], held)

    def _at_target(self, view: BlockView, targets: Points, claim: ndarray) -> ndarray:
        wanted = np.flatnonzero(marks(len(self.items), self.code)[view.transactions.items])
        transactions = view.points.take(np.searchsorted(view.transactions.ptr, wanted, side="right") - 1)
        held, asked = (
            [transactions.series, *transactions.position, view.transactions.items[wanted]],
            [targets.series, *targets.position, self.code[claim]],
        )
        key = sort_key([np.concatenate(both) for both in zip(held, asked, strict=True)])
        return np.isin(key[len(transactions.series) :], key[: len(transactions.series)])

    def _claimed(self, view: BlockView, origins: Points) -> tuple[Points, ndarray, ndarray]:
        """The targets that this block owns, the best claim on each, and whether it came true."""
        context, codes = view.context, self.claims.codes
        keep = marks(context.codes, codes[codes >= 0], self.code[: len(self.code) * context.window.ranged])
        rows = int(keep.sum()) + STACK
        scratch = scratch_for(rows, context.codes, rows * TILE // 64)
        found = [(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, bool))]
        for chunk in view.chunks(keep, origins):
            window, claim = first_claims(chunk.indexed(), self.claims, scratch)
            best = self._best(window, self.shift[claim].T, claim)
            window, claim = window[best], claim[best]
            true = self._in_range(chunk, window, claim) if context.window.ranged else np.zeros(len(claim), bool)
            found.append((chunk.origin[window], claim, true))
        origin, claim, true = map(np.concatenate, zip(*found, strict=True))
        targets = origins.take(origin)
        targets.position[:] += self.shift[claim].T
        low, high = (end[1:, targets.series] for end in view.boxes)
        on_map = ((targets.position[1:] >= low) & (targets.position[1:] <= high)).all(axis=0)
        best = self._best(targets.series, targets.position, claim)
        best = best[(on_map & view.owns(targets.position))[best]]
        targets, claim = targets.take(best), claim[best]
        return targets, claim, true[best] if context.window.ranged else self._at_target(view, targets, claim)

    def _steps(self, view: BlockView, series: ndarray, time: ndarray) -> pa.Array:
        """Times as steps of the clock. Where holes are skipped, nobody knows when a step to come will be."""
        if view.transactions.step is None:
            return pa.array(time)
        (base, cell), unknown = view.step_axis, time > view.seen_boxes[1][0, series]
        return pa.array(view.transactions.step[cell[np.where(unknown, 0, base[series] + time)]], mask=unknown)

    def batches(self, view: BlockView) -> Iterator[pa.RecordBatch]:
        if not len(view.transactions) or not len(self.rule):
            return
        transactions = self._origin_cells(view)
        origins = view.points.take(transactions)
        for share in self._shares(view.transactions.take(transactions), view.context.tuning.predictions_at_once):
            yield from share._rows(view, origins)

    def _rows(self, view: BlockView, origins: Points) -> Iterator[pa.RecordBatch]:
        slots, (targets, claims, came_true) = view.context.window.slots, self._claimed(view, origins)
        at_once = view.context.tuning.predictions_in_a_batch
        for start in range(0, len(claims), at_once):
            rows = np.arange(start, min(start + at_once, len(claims)))
            slot = self.code[claims[rows]] // len(self.items)
            beyond = targets.position[0, rows] + slots.high[slot, 0] - view.boxes[1][0, targets.series[rows]]
            if not self.every_step:
                wanted = ~came_true[rows] & (beyond >= (1 if slots.high[:, 0].any() else 0))
                rows, slot, beyond = rows[wanted], slot[wanted], beyond[wanted]
            (series, position, _), claim, true = targets.take(rows), claims[rows], came_true[rows]
            low, high = position + slots.low[slot].T, position + slots.high[slot].T
            used, rule = np.unique(self.rule[claim], return_inverse=True)
            batch = self.batch.take(used)
            confidence = batch.columns["confidence"]
            yield pa.record_batch(
                [
                    *view.transactions.keys[:2, view.series_starts[series]],
                    *(self._steps(view, series, ends[0]) for ends in (low, high)),
                    *(ends[axis] for axis in range(1, len(low)) for ends in (low, high)),
                    self._steps(view, series, position[0] - self.shift[claim, 0] + self.latest[claim]),
                    low[0] - view.boxes[1][0, series],
                    self.items.take(self.code[claim] % len(self.items)),
                    rule_texts(self.dictionary, batch, self.options).take(rule),
                    confidence[rule],
                    (confidence / batch.columns["consequent_support"])[rule],
                    pa.array(true, mask=~true & (beyond > 0)),
                ],
                schema=schema(self.items.type, len(low)),
            )
