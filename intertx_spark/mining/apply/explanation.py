"""Where one rule's antecedent held, and whether its consequent did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy import ndarray

from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.arrays import sort_key
from intertx_spark.mining.database.block_view import BlockView, Points, ScanContext
from intertx_spark.mining.database.blocks import split_into_blocks
from intertx_spark.mining.database.fragments import LoadedInput
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.transactions import TIME
from intertx_spark.mining.database.vocabulary import Vocabulary
from intertx_spark.mining.database.window import grid
from intertx_spark.mining.decode import rule_sides
from intertx_spark.mining.spec import MiningSpec

NEVER = np.iinfo(np.int64).max


class ExtendedItem(NamedTuple):
    """An item's code, and the ends of its offsets from the reference point in each dimension."""

    item: int
    low: ndarray
    high: ndarray
    skips_origin: bool = False

    def later(self, steps: int) -> "ExtendedItem":
        shift = steps * (np.arange(len(self.low)) == 0)
        return ExtendedItem(self.item, self.low + shift, self.high + shift, self.skips_origin and not steps)


def schema(axes: int) -> pa.Schema:
    """Times and places are positions here."""
    numbers = ["series", "series_check", *(f"position_{axis}" for axis in range(axes))]
    return pa.schema([*((name, pa.int64()) for name in numbers), ("held", pa.bool_()), ("gap", pa.int64())])


def fits(view: BlockView, points: Points, items: Sequence[ExtendedItem]) -> ndarray:
    """From which points all the items' offsets lie in the series' box."""
    low, high = (end[:, points.series] for end in view.boxes)
    least, most = np.min([each.low for each in items], axis=0), np.max([each.high for each in items], axis=0)
    return ((points.position + least[:, None] >= low) & (points.position + most[:, None] <= high)).all(axis=0)


def _wait(occurrences: Points, series: ndarray, position: ndarray) -> ndarray:
    """The steps from each position to the next occurrence in its series and place, or NEVER."""
    known, asked = (
        [occurrences.series, *occurrences.position[1:], occurrences.position[0]],
        [series, *position[1:], position[0]],
    )
    if not (count := len(occurrences.series)):
        return np.full(len(series), NEVER)
    key = sort_key([np.concatenate(both) for both in zip(known, asked, strict=True)])
    at = np.searchsorted(key[:count], key[count:])
    found, at = at < count, np.minimum(at, count - 1)
    for theirs, own in zip(known[:-1], asked[:-1], strict=True):
        found &= theirs[at] == own
    return np.where(found, known[-1][at] - asked[-1], NEVER)


class Occurrences:
    """Where each item of a rule is in one block."""

    def __init__(self, view: BlockView) -> None:
        transactions = view.transactions
        owner = np.repeat(np.arange(len(transactions)), transactions.sizes)
        self.of_item = [view.points.take(owner[transactions.items == item]) for item in range(view.context.items)]

    def first_lags(self, points: Points, extended: ExtendedItem) -> ndarray:
        """From each point, the least lag at which the item stands within its offsets, or NEVER."""
        lags = np.full(len(points.series), NEVER)
        for place in grid(extended.low[1:], extended.high[1:]):
            first = max(extended.low[0], 1) if extended.skips_origin and not place.any() else extended.low[0]
            start = points.position + np.append(first, place)[:, None]
            wait = _wait(self.of_item[extended.item], points.series, start)
            found = np.flatnonzero(wait <= extended.high[0] - first)
            lags[found] = np.minimum(lags[found], first + wait[found])
        return lags

    def gaps(self, points: Points, items: Sequence[ExtendedItem]) -> ndarray:
        """From each point, the lag of the earliest of the items, or NEVER unless they all hold."""
        lags = np.stack([self.first_lags(points, each) for each in items])
        return np.where(lags.max(axis=0) < NEVER, lags.min(axis=0), NEVER)


def steps_of(view: BlockView, points: Points) -> ndarray:
    """The clock's step at each point, which is not its position for baskets and skipped holes."""
    if view.transactions.step is None:
        return points.position[0]
    base, row = view.step_axis
    return view.transactions.step[row[base[points.series] + points.position[0]]]


@dataclass(frozen=True)
class Explainer:
    antecedent: list[ExtendedItem]
    consequent: list[ExtendedItem]
    items: pa.Array
    complete: bool  # edges=complete

    @staticmethod
    def of(rule: RuleSet, complete: bool) -> "Explainer":
        """For a set of one rule."""
        [batch], window = rule.batches, rule.window
        sides = rule_sides(rule.dictionary, batch)
        encoded = rule.dictionary.item.take(np.concatenate([side.entry for side in sides])).dictionary_encode()
        low, high = (np.hstack([getattr(side, end) for side in sides]).T.astype(np.int64) for end in ("low", "high"))
        skips_origin = [window.ranged and not window.origin_in_range and ends.any() for ends in low | high]
        extended = list(map(ExtendedItem, encoded.indices.to_pylist(), low, high, skips_origin))
        size = len(sides[0].entry)
        return Explainer(extended[:size], extended[size:], encoded.dictionary, complete)

    def database(self, loaded: LoadedInput, spec: MiningSpec, more_steps: int = 0) -> TransactionDatabase:
        """Blocks of just the rule's items. Their halos reach `more_steps` beyond the window."""
        vocabulary, halo = Vocabulary.of(loaded.input_stats.items, spec.hierarchy, self.items), spec.window.reach.copy()
        halo[0] += more_steps
        context = ScanContext(spec.window, items=len(self.items), tuning=spec.tuning)
        return TransactionDatabase(*split_into_blocks(loaded, spec, vocabulary, halo), context, loaded.workers)

    def firings(self, view: BlockView, occurrences: Occurrences) -> Points:
        """The reference points that this block owns and at which the antecedent holds. Some may be empty."""
        ranged = view.context.window.ranged
        exact = [each for each in self.antecedent if not (ranged and (each.low.any() or each.high.any()))]
        anchor = min(exact, key=lambda each: len(occurrences.of_item[each.item].series))
        series, position, _ = occurrences.of_item[anchor.item]
        points, origin = Points(series, position - anchor.low[:, None]), np.zeros_like(anchor.low)
        inside = [ExtendedItem(0, origin, origin), *([*self.antecedent, *self.consequent] if self.complete else [])]
        points = points.take(np.flatnonzero(view.owns(points.position) & fits(view, points, inside)))
        for each in self.antecedent:
            if each is not anchor:
                points = points.take(np.flatnonzero(occurrences.first_lags(points, each) < NEVER))
        return points

    def batches(self, view: BlockView) -> Iterator[pa.RecordBatch]:
        if not len(view.transactions):
            return
        occurrences = Occurrences(view)
        points = self.firings(view, occurrences)
        gaps, keys = occurrences.gaps(points, self.consequent), view.transactions.keys[:TIME, view.series_starts]
        columns = [*keys[:, points.series], steps_of(view, points), *points.position[1:]]
        rows = pa.table(
            [*columns, gaps < NEVER, pa.array(gaps, mask=gaps == NEVER)], schema(len(points.position)).names
        )
        yield from rows.to_batches(view.context.tuning.predictions_in_a_batch)
