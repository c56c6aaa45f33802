"""Baselines for baskets: the consequent's rate among baskets of that size, times a factor for the series' habits."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark.mining.apply.baselines.firings import Gathered, RulePatterns, for_each_group
from intertx_spark.mining.apply.baselines.significance import Evidence
from intertx_spark.mining.apply.baselines.sizes import CLASS_RATIO, CLASSES, count_by_size
from intertx_spark.mining.arrays import group_rows, offsets, padded, ragged_range
from intertx_spark.mining.database.transaction_database import TransactionDatabase
from intertx_spark.mining.database.transactions import BASKET_BITS

_PRIOR = 0.1  # a series' factor starts from this many baskets in which it did as others do
_DEGREES = 1000  # baskets are independent, so their variance is known


def _size_classes(sizes: ndarray) -> ndarray:
    return np.minimum(np.log(np.maximum(sizes, 1)) / np.log(CLASS_RATIO), CLASSES - 1).astype(np.int64)


def _habits(sides: RulePatterns, gathered: Gathered, in_group: ndarray) -> tuple[ndarray, ndarray]:
    """The group's rules, and sums over their firings: of the rate by size, of that times the factor, and its square."""
    size_class, owner = _size_classes(gathered.sizes), group_rows([gathered.keys[0] >> BASKET_BITS])[0]
    kinds, copies = np.unique(owner * CLASSES + size_class, return_counts=True)
    kinds_ptr, in_class = (
        offsets(np.bincount(kinds // CLASSES)),
        np.maximum(np.bincount(size_class, minlength=CLASSES), 1),
    )
    sums, firings = np.zeros((len(sides.consequent), 3)), gathered.firings
    holds, of_owner = np.zeros(len(owner), bool), np.zeros(len(kinds_ptr))
    for number in np.flatnonzero(in_group):
        items = sides.consequents[number][sides.consequents[number] >= 0]
        baskets, found = np.unique(gathered.items.series[gathered.items.rows(items)[0]], return_counts=True)
        baskets = baskets[found == len(items)]
        of_class = np.bincount(size_class[baskets], minlength=CLASSES) / in_class
        rules = np.flatnonzero(sides.consequent == number)
        rows, sizes = firings.rows(sides.antecedent[rules])
        rule, fired = np.repeat(np.arange(len(rules)), sizes), firings.series[rows]
        which, example = group_rows([owner[fired]])
        owners = owner[fired[example]]
        of, nth = ragged_range(kinds_ptr[owners + 1] - kinds_ptr[owners])
        kind = kinds_ptr[owners[of]] + nth
        expected = np.bincount(of, copies[kind] * of_class[kinds[kind] % CLASSES])[which]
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
    occurrences: int  # of all items
    has_series: bool

    def evidence(self, sides: RulePatterns, firings: ndarray, hits: ndarray) -> Evidence:
        """`firings` and `hits` are by rule."""
        counts = count_by_size(self.database, padded([sides.antecedents, sides.consequents]), _size_classes)
        counts = counts[counts[:, -1] > 0]
        fired, rate = counts[:, sides.antecedent], counts[:, len(sides.antecedents) + sides.consequent] / counts[:, -1:]
        with np.errstate(invalid="ignore"):
            by_size = (fired * rate).sum(axis=0)
            baseline, dispersion = by_size / fired.sum(axis=0), (fired * rate * (1 - rate)).sum(axis=0) / by_size
            if self.has_series:
                parts = for_each_group(self.database, sides, firings, self.occurrences, partial(_habits, sides))
                rules, sums = map(np.concatenate, zip(*parts, strict=True))
                plain, habitual, squares = sums[np.argsort(rules)].T
                baseline = np.minimum(baseline * np.where(plain > 0, habitual / plain, 1), 1)
                dispersion = dispersion + np.nan_to_num(baseline * firings * squares / habitual**2)
        return Evidence(baseline, firings, hits, baseline * firings, dispersion, np.full(len(firings), _DEGREES))
