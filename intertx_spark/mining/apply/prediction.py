"""What the rules expect: for each series, target and item, the best rule whose antecedent holds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark.mining.apply.expectations import Expectations, occurrences, on_map, present
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.arrays import group_rows, sort_key
from intertx_spark.mining.database.block_view import BlockView, Points
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.decode import rule_texts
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
    expected: Expectations  # its rules are the rows of `batch`, which is in order of merit
    batch: EncodedBatch
    dictionary: ItemDictionary
    items: pa.Array
    options: Options
    every_step: bool
    now: int | None  # None if each series has its own clock

    @staticmethod
    def of(
        rule_set: RuleSet,
        database: TransactionDatabase,
        options: Options,
        item_type: pa.DataType,
        every_step: bool,
        now: int | None,
    ) -> "Predictor":
        """With lags in time, only forecasts predict. Without, every rule suggests."""
        window, batch = rule_set.window, rule_set.joined(rule_set.batches)
        merit = np.lexsort((-batch.columns["support"], -batch.columns["confidence"]))
        batch = batch.take(merit[batch.columns["lead"][merit] > 0] if window.reach[0] else merit)
        expected, items = Expectations.of(rule_set, database, rule_set.splits(batch)), rule_set.items.cast(item_type)
        return Predictor(expected, batch, rule_set.dictionary, items, options, every_step, now)

    def _origin_cells(self, view: BlockView) -> ndarray:
        age = present(view, self.now)[view.points.series] - view.points.position[0]
        return np.flatnonzero((age <= view.context.window.reach[0]) | self.every_step)

    def _best(self, series: ndarray, target: ndarray, claim: ndarray) -> ndarray:
        """The rows with the best claim for their series, target and item."""
        number, example = group_rows([series, *target, self.expected.code[claim]])
        best = np.full(len(example), np.iinfo(np.int64).max)
        np.minimum.at(best, number, self.expected.rule[claim] << 32 | np.arange(len(claim)))
        return best & 0xFFFFFFFF

    def _at_target(self, view: BlockView, targets: Points, claim: ndarray) -> ndarray:
        seen, item = occurrences(view, self.expected.code)
        held, asked = (
            [seen.series, *seen.position, item],
            [targets.series, *targets.position, self.expected.code[claim]],
        )
        key = sort_key([np.concatenate(both) for both in zip(held, asked, strict=True)])
        return np.isin(key[len(item) :], key[: len(item)])

    def _claimed(self, view: BlockView, origins: Points) -> tuple[Points, ndarray, ndarray]:
        """The targets that this block owns, the best claim on each, and whether it came true."""
        expected, ranged = self.expected, view.context.window.ranged
        found = [(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, bool))]
        for chunk, window, claim in expected.fired(view, origins):
            best = self._best(window, expected.shift[claim].T, claim)
            window, claim = window[best], claim[best]
            true = expected.in_range(chunk, window, claim) if ranged else np.zeros(len(claim), bool)
            found.append((chunk.origin[window], claim, true))
        origin, claim, true = map(np.concatenate, zip(*found, strict=True))
        targets = expected.targets(origins.take(origin), claim)
        best = self._best(targets.series, targets.position, claim)
        best = best[(on_map(view, targets) & view.owns(targets.position))[best]]
        targets, claim = targets.take(best), claim[best]
        return targets, claim, true[best] if ranged else self._at_target(view, targets, claim)

    def _steps(self, view: BlockView, series: ndarray, time: ndarray) -> pa.Array:
        """Times as steps of the clock. Where holes are skipped, nobody knows when a step to come will be."""
        if view.transactions.step is None:
            return pa.array(time)
        (base, cell), unknown = view.step_axis, time > view.seen_boxes[1][0, series]
        return pa.array(view.transactions.step[cell[np.where(unknown, 0, base[series] + time)]], mask=unknown)

    def batches(self, view: BlockView) -> Iterator[pa.RecordBatch]:
        if not len(view.transactions) or not len(self.batch):
            return
        transactions = self._origin_cells(view)
        origins = view.points.take(transactions)
        found = view.transactions.take(transactions).items
        for share in self.expected.shares(found, view.context.tuning.predictions_at_once):
            yield from replace(self, expected=share)._rows(view, origins)

    def _rows(self, view: BlockView, origins: Points) -> Iterator[pa.RecordBatch]:
        slots, (targets, claims, came_true) = view.context.window.slots, self._claimed(view, origins)
        at_once, expected, now = view.context.tuning.predictions_in_a_batch, self.expected, present(view, self.now)
        for start in range(0, len(claims), at_once):
            rows = np.arange(start, min(start + at_once, len(claims)))
            slot = expected.code[claims[rows]] // len(self.items)
            beyond = targets.position[0, rows] + slots.high[slot, 0] - now[targets.series[rows]]
            if not self.every_step:
                wanted = ~came_true[rows] & (beyond >= (1 if slots.high[:, 0].any() else 0))
                rows, slot, beyond = rows[wanted], slot[wanted], beyond[wanted]
            (series, position, _), claim, true = targets.take(rows), claims[rows], came_true[rows]
            low, high = position + slots.low[slot].T, position + slots.high[slot].T
            used, rule = np.unique(expected.rule[claim], return_inverse=True)
            batch = self.batch.take(used)
            confidence = batch.columns["confidence"]
            yield pa.record_batch(
                [
                    *view.transactions.keys[:2, view.series_starts[series]],
                    *(self._steps(view, series, ends[0]) for ends in (low, high)),
                    *(ends[axis] for axis in range(1, len(low)) for ends in (low, high)),
                    self._steps(view, series, position[0] - expected.shift[claim, 0] + expected.latest[claim]),
                    low[0] - now[series],
                    self.items.take(expected.code[claim] % len(self.items)),
                    rule_texts(self.dictionary, batch, self.options).take(rule),
                    confidence[rule],
                    (confidence / batch.columns["consequent_support"])[rule],
                    pa.array(true, mask=~true & ((beyond > 0) | (not self.every_step))),
                ],
                schema=schema(self.items.type, len(low)),
            )
