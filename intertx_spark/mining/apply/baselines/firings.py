"""Gathers, for each group of consequents, where their items occur and where their rules fire.

A baseline looks far beyond a block's halo: at other turns of a cycle, and at other series. So the blocks list these
occurrences, and one task gets all that its consequents need. Of a rule that fires very often, a sample of the firings
is taken, by a hash of their positions, so that it does not depend on the blocks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import count_steps, list_occurrences
from intertx_spark.kernels.sides import Sides
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.arrays import group_rows, mixed, narrow, offsets, order_of, ragged_range, widen
from intertx_spark.mining.database.block_view import BlockView, on_view
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.transactions import TIME
from intertx_spark.mining.database.window_chunks import Chunk
from intertx_spark.mining.itemsets.trie import bit_weights, marks, program_for, tile_scratch, trie_of


def _distinct(rows: ndarray) -> tuple[ndarray, ndarray]:
    number, example = group_rows(list(rows.T))
    return rows[example], number


@dataclass(frozen=True)
class RuleSides:
    """Some rules. Each side is a row of codes that starts at its own first item, and is stored once."""

    antecedents: ndarray
    halvings: ndarray  # by antecedent: one in 2 ** this of its firings is kept
    lags: ndarray  # by antecedent, with weights: its first item's lag, as a firing weighs what its reference point does
    consequents: ndarray
    antecedent: ndarray  # by rule
    consequent: ndarray
    offsets: ndarray  # as in kernels.baseline.Firings

    @staticmethod
    def of(database: TransactionDatabase, rule_set: RuleSet, kept_share: ndarray) -> "RuleSides":
        """For a set of one batch. At least `kept_share` of each rule's firings is kept."""
        [batch], window, supports = rule_set.batches, rule_set.window, rule_set.supports(database)
        splits, items = rule_set.splits(batch), len(rule_set.items)
        whole, nothing = splits.antecedent | splits.consequent, np.zeros_like(splits.antecedent)
        slots = np.maximum(splits.codes // items, 0)
        corner, patterns, anchors = window.corners(slots), [], []
        for mask in (splits.antecedent, splits.consequent):
            patterns.append(supports.patterns(splits.codes, Sides(splits.rows, mask, whole, nothing))[0])
            anchors.append(window.slots.low[splits.first_of(mask) // items] * (not window.ranged) - corner)
        margins = corner - window.slots.low[slots].min(axis=1), window.slots.high[slots].max(axis=1) - corner
        halvings = np.floor(-np.log2(np.minimum(kept_share, 1))).astype(np.int32)
        lags = (anchors[0][:, 0] * database.weighted).astype(np.int32)
        antecedents, antecedent = _distinct(np.column_stack([halvings, lags, patterns[0]]))
        consequents, consequent = _distinct(patterns[1])
        moves = np.stack([-anchors[0], anchors[1], *margins], axis=1)
        return RuleSides(
            antecedents[:, 2:], antecedents[:, 0], antecedents[:, 1], consequents, antecedent, consequent, moves
        )


class Lists(NamedTuple):
    """Occurrences in numbered lists. `series` indexes a table of series."""

    number: ndarray
    series: ndarray
    position: ndarray  # by dimension
    weight: ndarray  # empty without weights

    def take(self, rows: ndarray | slice) -> "Lists":
        weight = self.weight[rows] if len(self.weight) else self.weight
        position = self.position[:, rows] if isinstance(rows, slice) else self.position.take(rows, axis=1)
        return Lists(self.number[rows], self.series[rows], position, weight)


@dataclass
class Gathered:
    """All series, the firings of some antecedents, and the occurrences of some items, each sorted by their number."""

    keys: ndarray
    boxes: ndarray  # low and high ends, by dimension and series
    firings: Lists
    items: Lists
    sizes: ndarray  # of baskets
    steps: ndarray  # with skipped holes: rows of a series, a time and its real step

    def __getstate__(self) -> list:
        arrays = [self.keys, self.boxes, *self.firings[:3], *self.items[:3], self.sizes, self.steps]
        return [self.firings.weight, *((values.shape, narrow(values.ravel())) for values in arrays)]

    def __setstate__(self, state: list) -> None:
        self.keys, self.boxes, *lists, self.sizes, self.steps = (
            widen(part).reshape(shape) for shape, part in state[1:]
        )
        self.firings, self.items = Lists._make([*lists[:3], state[0]]), Lists._make([*lists[3:], np.zeros(0)])


def _listed(view: BlockView, chunk: Chunk, patterns: ndarray) -> tuple[ndarray, ndarray]:
    """Each pattern that holds in one of the chunk's windows, beside that window's origin."""
    codes, nothing = view.context.codes, np.zeros(0, np.int64)
    program, steps = program_for(*trie_of(patterns), codes)
    scratch, freq = tile_scratch(program, codes), np.zeros(len(program.depth), np.int64)
    windows = chunk._replace(anchors=marks(view.context.items, program.anchors)).indexed()
    count_steps(windows, nothing, program, scratch, bit_weights(0), freq, nothing)
    ptr, cursor = offsets(freq[steps]), np.full(len(freq), -1)
    cursor[steps], found = ptr[:-1], np.empty(ptr[-1], np.int32)
    list_occurrences(windows, program, scratch, cursor, found)
    return np.repeat(np.arange(len(patterns), dtype=np.int32), freq[steps]), chunk.origin[found]


def _sampled_firings(view: BlockView, sides: RuleSides, mean_weight: float) -> Lists:
    """A heavy origin is the likelier to be in a sample, and weighs the less there."""
    patterns, halvings, lags = sides.antecedents, sides.halvings, sides.lags
    origins, weighted = view.origins, view.context.weighting is not None
    found = [(np.zeros(0, np.int32), np.zeros(0, np.int64))]
    weight = view.origin_weights / mean_weight if weighted else np.zeros(0)
    if halvings.any():
        hashed = np.zeros(len(view.series_starts), np.uint64)
        for key in view.transactions.keys[:TIME, view.series_starts]:
            hashed = mixed(hashed + key.view(np.uint64))
        hashed = hashed[origins.series]
        for position in origins.position:
            hashed = mixed(hashed + position.view(np.uint64))
        draw = (hashed >> np.uint64(11)) * 2.0**-53
    for chunk in view.chunks(marks(view.context.codes, patterns[patterns >= 0])):
        for times in range(halvings.max() + 1):
            if times:
                kept = draw[chunk.origin] * 2.0**times < (weight[chunk.origin] if weighted else 1)
                chunk = chunk._replace(origin=chunk.origin[kept], extents=chunk.extents[kept])
            for lag in np.unique(lags[halvings == times]):
                which = np.flatnonzero((halvings == times) & (lags == lag)).astype(np.int32)
                number, origin = _listed(view, chunk, patterns[which])
                found.append((which[number], origin))
    number, origin = map(np.concatenate, zip(*found, strict=True))
    if weighted:
        kept_share = np.where(halvings[number] > 0, np.minimum(weight[origin] / 2.0 ** halvings[number], 1), 1)
        reference = view.timeline.piece(view.moments(origins)[origin] - lags[number])
        weight = view.timeline.weight[reference] / mean_weight / kept_share
    return Lists(number, origins.series[origin], origins.position.take(origin, axis=1), weight)


def _item_occurrences(view: BlockView, items: ndarray) -> Lists:
    """Those of these items that the block owns, sorted by item."""
    lowest, transactions = view.context.lowest, view.transactions
    owned = np.where(marks(len(transactions), view.owned), np.arange(len(transactions)), -1)
    owner, found = np.repeat(owned, transactions.sizes), transactions.items
    rows = np.flatnonzero(marks(lowest + view.context.items, lowest + items)[found] & (owner >= 0))
    rows = rows[order_of(found[rows].astype(np.int64))]
    series, position, _ = view.points.take(owner[rows])
    return Lists(found[rows] - lowest, series, position, np.zeros(0))


def _list_block(sides: RuleSides, group: ndarray, mean_weight: float, view: BlockView) -> Iterator[tuple[int, Any]]:
    """`group` is by consequent."""
    if not len(transactions := view.transactions):
        return
    firings, starts = _sampled_firings(view, sides, mean_weight), view.series_starts
    occurrences = _item_occurrences(view, sides.consequents[sides.consequents >= 0] % view.context.items)
    series, steps = (transactions.keys[:TIME, starts], np.stack(view.boxes)), np.zeros((3, 0), np.int64)
    if transactions.step is not None:
        steps = np.stack([view.points.series, view.points.position[0], transactions.step])[:, view.owned]
    for number in np.unique(group).tolist():
        wanted = marks(len(sides.antecedents), sides.antecedent[group[sides.consequent] == number])
        codes = sides.consequents[group == number]
        items = occurrences.take(rows_of(extents(occurrences, np.unique(codes[codes >= 0] % view.context.items)))[1])
        fired = firings.take(np.flatnonzero(wanted[firings.number]))
        yield number, (view.block.number, Gathered(*series, fired, items, view.block.basket_sizes[starts], steps))


def _joined(parts: list[Lists], series: list[ndarray]) -> Lists:
    number, _, position, weight = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
    number = number.astype(np.min_scalar_type(number.max(initial=0) + 1))  # NumPy sorts 16 bits by radix
    renumbered = np.concatenate([of_part[part.series] for part, of_part in zip(parts, series, strict=True)])
    return Lists(number, renumbered, position, weight).take(np.argsort(number, kind="stable"))


def _run_group(task: Callable, group: ndarray, number: int, arrived: list) -> tuple[ndarray, Any]:
    parts = [part for _, part in sorted(arrived, key=lambda numbered: numbered[0])]
    keys, boxes, sizes = (
        np.concatenate([vars(part)[name] for part in parts], axis=-1) for name in ("keys", "boxes", "sizes")
    )
    renumbered, example = group_rows(list(keys))
    series = np.split(renumbered, offsets(np.array([len(part.sizes) for part in parts]))[1:-1])
    steps = np.hstack([[own[part.steps[0]], *part.steps[1:]] for part, own in zip(parts, series, strict=True)])
    firings = _joined([part.firings for part in parts], series)
    items = _joined([part.items for part in parts], series)
    return task(
        Gathered(keys[:, example], boxes[:, :, example], firings, items, sizes[example], steps), group == number
    )


def _as_is(result: Any) -> Any:
    return result


def for_each_group(
    database: TransactionDatabase,
    sides: RuleSides,
    firings: ndarray,
    occurrences: int,
    task: Callable[[Gathered, ndarray], Any],
) -> list:
    """One scan and one shuffle. `task` gets what was gathered, and a mask of the consequents in its group.

    `firings` is by rule, before sampling. `occurrences` bounds those of all items.
    """
    kept = firings / 2.0 ** sides.halvings[sides.antecedent]
    load = np.bincount(sides.consequent, kept) + occurrences / len(sides.consequents)
    count = max(database.workers.count, int(load.sum() // database.context.tuning.occurrences_at_once) + 1)
    order = np.argsort(sides.consequents[:, 0] % database.context.items, kind="stable")
    group = np.empty(len(order), np.int64)
    group[order] = np.unique((np.cumsum(load[order]) - load[order] / 2) * count // load.sum(), return_inverse=True)[1]
    route = partial(_list_block, sides, group, database.weighted_count / database.points)
    run = partial(_run_group, task, group)
    return database.blocks.shuffle(partial(on_view, route, database.context), run, range(group.max() + 1)).collect(
        _as_is
    )


def extents(lists: Lists, numbers: ndarray) -> ndarray:
    """Where each of these lists starts and ends."""
    ends = np.minimum(numbers[:, None] + np.arange(2), np.iinfo(lists.number.dtype).max)
    return np.searchsorted(lists.number, ends.astype(lists.number.dtype))  # or it would convert all the lists


def rows_of(extent: ndarray) -> tuple[ndarray, ndarray]:
    """For each element of some lists, which of them it is in, and its row."""
    which, nth = ragged_range(extent[:, 1] - extent[:, 0])
    return which, extent[which, 0] + nth
