"""Baselines for baskets: the consequent's rate among baskets of that size, times a factor for the series' habits."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.counting import TILE, Program, count_steps
from intertx_spark.mining.apply.baselines.firings import Gathered, RuleSides, extents, for_each_group, rows_of
from intertx_spark.mining.apply.baselines.significance import Evidence
from intertx_spark.mining.arrays import group_rows, offsets, padded
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.transactions import BASKET_BITS
from intertx_spark.mining.itemsets.trie import bit_weights, marks, program_for, tile_scratch, trie_of

_CLASS_RATIO, _CLASSES = 1.15, 84  # classes of size, which reach past the largest basket allowed
_PRIOR = 0.1  # a series' factor starts from this many baskets in which it did as others do
_DEGREES = 1000  # baskets are independent, so their variance is known


def _size_classes(sizes: ndarray) -> ndarray:
    return np.minimum(np.log(np.maximum(sizes, 1)) / np.log(_CLASS_RATIO), _CLASSES - 1).astype(np.int64)


def _count_by_class(program: Program, steps: ndarray, classes: int, view: BlockView) -> ndarray:
    """By class, the weighted count of each pattern, and last of all baskets."""
    codes, weighted = view.context.codes, view.context.weighting is not None
    size_class, scratch, bits = _size_classes(view.block.basket_sizes), tile_scratch(program, codes), bit_weights(TILE)
    totals = np.zeros((classes, 1 + weighted, len(program.depth) + 1), np.int64)
    np.add.at(totals[:, -1, -1], size_class, view.origin_weights)
    for chunk in view.chunks(marks(codes, program.anchors, program.codes)):
        of_window = size_class[chunk.origin]
        for number in np.unique(of_window):
            some = chunk._replace(origin=chunk.origin[of_window == number], extents=chunk.extents[of_window == number])
            freq, weighted_count = totals[number, 0], totals[number, 1:].ravel()
            count_steps(some.indexed(), view.weights(some), program, scratch, bits, freq, weighted_count)
    return totals[:, -1, np.append(steps, -1)]


def _habits(sides: RuleSides, gathered: Gathered, in_group: ndarray) -> tuple[ndarray, ndarray]:
    """The group's rules, and sums over their firings: of the rate by size, of that times the factor, and its square."""
    size_class, owner = _size_classes(gathered.sizes), group_rows([gathered.keys[0] >> BASKET_BITS])[0]
    kinds, copies = np.unique(owner * _CLASSES + size_class, return_counts=True)
    kinds_ptr, in_class = (
        offsets(np.bincount(kinds // _CLASSES)),
        np.maximum(np.bincount(size_class, minlength=_CLASSES), 1),
    )
    sums, firings = np.zeros((len(sides.consequent), 3)), gathered.firings
    holds, of_owner = np.zeros(len(owner), bool), np.zeros(len(kinds_ptr))
    for number in np.flatnonzero(in_group):
        items = sides.consequents[number][sides.consequents[number] >= 0]
        baskets, found = np.unique(
            gathered.items.series[rows_of(extents(gathered.items, items))[1]], return_counts=True
        )
        baskets = baskets[found == len(items)]
        of_class = np.bincount(size_class[baskets], minlength=_CLASSES) / in_class
        rules = np.flatnonzero(sides.consequent == number)
        rule, rows = rows_of(extents(firings, sides.antecedent[rules]))
        fired = firings.series[rows]
        which, example = group_rows([owner[fired]])
        owners = owner[fired[example]]
        of, kind = rows_of(np.stack([kinds_ptr[owners], kinds_ptr[owners + 1]], axis=1))
        expected = np.bincount(of, copies[kind] * of_class[kinds[kind] % _CLASSES])[which]
        holds[baskets] = True
        np.add.at(of_owner, owner[baskets], 1)
        # The basket in which the rule fired is left out of its series' record.
        rate, elsewhere = of_class[size_class[fired]], of_owner[owner[fired]] - holds[fired]
        factor = (elsewhere + _PRIOR * rate) / np.maximum(expected - rate + _PRIOR * rate, 1e-300)
        holds[baskets], of_owner[owner[baskets]] = False, 0
        rate = rate * firings.weight[rows] if len(firings.weight) else rate
        for column, values in enumerate((rate, rate * factor, (rate * (factor - 1)) ** 2)):
            sums[rules, column] = np.bincount(rule, values, len(rules))
    rules = np.flatnonzero(in_group[sides.consequent])
    return rules, sums[rules]


@dataclass
class BasketBaselines:
    database: TransactionDatabase
    rows: int
    has_series: bool

    def evidence(self, sides: RuleSides, firings: ndarray, hits: ndarray) -> Evidence:
        """`firings` and `hits` are by rule."""
        program, steps = program_for(
            *trie_of(padded([sides.antecedents, sides.consequents])), self.database.context.codes
        )
        counts = self.database.sum(partial(_count_by_class, program, steps, _CLASSES), (_CLASSES, len(steps) + 1))
        counts = counts[counts[:, -1] > 0].astype(float)
        fired, rate = counts[:, sides.antecedent], counts[:, len(sides.antecedents) + sides.consequent] / counts[:, -1:]
        with np.errstate(invalid="ignore"):
            by_size = (fired * rate).sum(axis=0)
            baseline, dispersion = by_size / fired.sum(axis=0), (fired * rate * (1 - rate)).sum(axis=0) / by_size
            if self.has_series:
                parts = for_each_group(self.database, sides, firings, self.rows, partial(_habits, sides))
                rules, sums = map(np.concatenate, zip(*parts, strict=True))
                plain, habitual, squares = sums[np.argsort(rules)].T
                baseline = np.minimum(baseline * np.where(plain > 0, habitual / plain, 1), 1)
                dispersion = dispersion + np.nan_to_num(baseline * firings * squares / habitual**2)
        return Evidence(baseline, firings, hits, baseline * firings, dispersion, np.full(len(firings), _DEGREES))
