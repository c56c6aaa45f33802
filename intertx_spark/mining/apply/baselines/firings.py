"""Gathers, for each group of consequents, where their items occur and where their rules fire.

A baseline looks far beyond a block's halo: at other turns of a cycle, and at other series. So the blocks list these
occurrences, and one task gets all that its consequents need. Of a rule that fires very often, a sample of the firings
is taken, by a hash of their positions, so that it does not depend on the blocks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import count_steps, list_occurrences
from intertx_spark.kernels.occurrences import WINDOW, index_anchors
from intertx_spark.kernels.sides import Sides
from intertx_spark.mining.apply.baselines.lists import Lists
from intertx_spark.mining.apply.rule_set import RuleSet
from intertx_spark.mining.arrays import group_rows, mixed, narrow, offsets, ranges, widen
from intertx_spark.mining.database.block_view import BlockView, on_view
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.transactions import TIME
from intertx_spark.mining.database.window_chunks import Chunk
from intertx_spark.mining.itemsets.trie import bit_weights, marks, program_for, tile_scratch, trie_of


def _distinct(rows: ndarray) -> tuple[ndarray, ndarray]:
    number, example = group_rows(list(rows.T))
    return rows[example], number


@dataclass(frozen=True)
class RulePatterns:
    """Some rules. Each side is a row of codes that starts at its own first item, and is stored once."""

    antecedents: ndarray
    halvings: ndarray  # by antecedent: one in 2 ** this of its firings is kept
    lags: ndarray  # by antecedent, with weights: its first item's lag, as a firing weighs what its reference point does
    consequents: ndarray
    antecedent: ndarray  # by rule
    consequent: ndarray
    offsets: ndarray  # as in kernels.baseline.Firings

    @staticmethod
    def of(database: TransactionDatabase, rule_set: RuleSet, kept_share: ndarray) -> "RulePatterns":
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
        return RulePatterns(
            antecedents[:, 2:], antecedents[:, 0], antecedents[:, 1], consequents, antecedent, consequent, moves
        )


@dataclass
class Gathered:
    """All series, the firings of some antecedents, and the occurrences of some items."""

    keys: ndarray
    boxes: ndarray  # low and high ends, by dimension and series
    firings: Lists
    items: Lists
    sizes: ndarray  # of baskets
    steps: ndarray  # with skipped holes: rows of a series, a time and its real step

    def __getstate__(self) -> list:
        firings, items = ([*vars(lists).values()][:-1] for lists in (self.firings, self.items))
        arrays = [self.keys, self.boxes, *firings, *items, self.sizes, self.steps]
        return [self.firings.weight, *((values.shape, narrow(values.ravel())) for values in arrays)]

    def __setstate__(self, state: list) -> None:
        self.keys, self.boxes, *lists, self.sizes, self.steps = (
            widen(part).reshape(shape) for shape, part in state[1:]
        )
        self.firings, self.items = Lists(*lists[:4], state[0]), Lists(*lists[4:], np.zeros(0))  # type: ignore[call-arg]


def _listed(view: BlockView, chunk: Chunk, patterns: ndarray) -> tuple[ndarray, ndarray]:
    """How many of the chunk's windows hold each pattern, and those windows' origins, pattern by pattern."""
    codes, nothing = view.context.codes, np.zeros(0, np.int64)
    program, steps = program_for(*trie_of(patterns), codes)
    scratch, freq = tile_scratch(program, codes), np.zeros(len(program.depth), np.int64)
    windows = chunk._replace(anchors=marks(view.context.items, program.anchors)).indexed()
    count_steps(windows, nothing, program, scratch, bit_weights(0), freq, nothing)
    ptr, cursor = offsets(freq[steps]), np.full(len(freq), -1)
    cursor[steps], found = ptr[:-1], np.empty(ptr[-1], np.int32)
    list_occurrences(windows, program, scratch, cursor, found)
    return freq[steps], chunk.origin[found]


def _draws(view: BlockView) -> ndarray:
    """For each origin, a number from 0 to 1 that depends only on its series and position."""
    hashed = np.zeros(len(view.series_starts), np.uint64)
    for key in view.transactions.keys[:TIME, view.series_starts]:
        hashed = mixed(hashed + key.view(np.uint64))
    hashed = hashed[view.origins.series]
    for position in view.origins.position:
        hashed = mixed(hashed + position.view(np.uint64))
    return (hashed >> np.uint64(11)) * 2.0**-53


def _sampled_firings(view: BlockView, sides: RulePatterns, mean_weight: float) -> Lists:
    """A heavy origin is the likelier to be in a sample, and weighs the less there."""
    patterns, halvings, lags = sides.antecedents, sides.halvings, sides.lags
    origins, weighted, nothing = view.origins, view.context.weighting is not None, np.zeros(0, np.int64)
    found = [Lists(nothing, nothing, nothing, origins.position[:, :0], np.zeros(0))]
    weight = view.origin_weights / mean_weight if weighted else np.zeros(0)
    draw = _draws(view) if halvings.any() else np.zeros(0)
    if halvings.min():
        rows = np.flatnonzero(draw * 2.0 ** halvings.min() < (weight if weighted else 1))
        origins, draw, weight = origins.take(rows), draw[rows], weight[rows] if weighted else weight
    for chunk in view.chunks(marks(view.context.codes, patterns[patterns >= 0]), origins):
        for times in np.unique(halvings).tolist():
            if times:
                kept = draw[chunk.origin] * 2.0**times < (weight[chunk.origin] if weighted else 1)
                chunk = chunk._replace(origin=chunk.origin[kept], extents=chunk.extents[kept])
            for lag in np.unique(lags[halvings == times]):
                which = np.flatnonzero((halvings == times) & (lags == lag))
                sizes, origin = _listed(view, chunk, patterns[which])
                fired, own_weight = origins.take(origin), weight
                if weighted:
                    kept_share = np.minimum(weight[origin] / 2.0**times, 1) if times else 1
                    reference = view.timeline.piece(view.moments(fired) - lag)
                    own_weight = view.timeline.weight[reference] / mean_weight / kept_share
                found.append(Lists(which, sizes, fired.series, fired.position, own_weight))
    return Lists.merged(found)


def _item_occurrences(view: BlockView, items: ndarray) -> Callable[[ndarray], Lists]:
    """Finds the occurrences of these items that the block owns. The result lists those of some of them."""
    lowest, ptr = view.context.lowest, view.transactions.ptr
    extents = np.stack([ptr[:-1], ptr[1:], np.zeros(len(ptr) - 1, int)], axis=1, dtype=np.int32)
    index = index_anchors(
        extents, view.transactions.items, marks(lowest + view.context.items, lowest + items), view.owned
    )

    def lists(some: ndarray) -> Lists:
        starts, ends = index.occurrence_ptr[lowest + some], index.occurrence_ptr[lowest + some + 1]
        rows = index.occurrences[:, WINDOW][ranges(starts, ends - starts)].astype(np.int64)
        series = view.points.series.take(rows) if len(view.series_starts) > 1 else np.zeros(len(rows), np.int8)
        position = view.points.position.take(rows, axis=1)
        return Lists(some, ends - starts, series, position, np.zeros(0))

    return lists


def _list_block(sides: RulePatterns, group: ndarray, mean_weight: float, view: BlockView) -> Iterator[tuple[int, Any]]:
    """`group` is by consequent."""
    if not len(transactions := view.transactions):
        return
    firings, starts = _sampled_firings(view, sides, mean_weight), view.series_starts
    occurrences = _item_occurrences(view, sides.consequents[sides.consequents >= 0] % view.context.items)
    series, steps = (transactions.keys[:TIME, starts], np.stack(view.boxes)), np.zeros((3, 0), np.int64)
    if transactions.step is not None:
        steps = np.stack([view.points.series, view.points.position[0], transactions.step])[:, view.owned]
    for number in np.unique(group).tolist():
        codes = sides.consequents[group == number]
        items = occurrences(np.unique(codes[codes >= 0] % view.context.items))
        fired = firings.only(np.unique(sides.antecedent[group[sides.consequent] == number]))
        yield number, (view.block.number, Gathered(*series, fired, items, view.block.basket_sizes[starts], steps))


def _run_group(task: Callable, group: ndarray, number: int, arrived: list) -> tuple[ndarray, Any]:
    parts = [part for _, part in sorted(arrived, key=lambda numbered: numbered[0])]
    keys, boxes, sizes = (
        np.concatenate([vars(part)[name] for part in parts], axis=-1) for name in ("keys", "boxes", "sizes")
    )
    renumbered, example = group_rows(list(keys))
    series = np.split(renumbered, offsets(np.array([len(part.sizes) for part in parts]))[1:-1])
    steps = np.hstack([[own[part.steps[0]], *part.steps[1:]] for part, own in zip(parts, series, strict=True)])
    firings, items = (
        Lists.merged([replace(lists, series=own[lists.series]) for lists, own in zip(by_part, series, strict=True)])
        for by_part in ([part.firings for part in parts], [part.items for part in parts])
    )
    return task(
        Gathered(keys[:, example], boxes[:, :, example], firings, items, sizes[example], steps), group == number
    )


def _as_is(result: Any) -> Any:
    return result


def for_each_group(
    database: TransactionDatabase,
    sides: RulePatterns,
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
