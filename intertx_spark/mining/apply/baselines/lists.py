"""Numbered lists of places: where each item occurs, or where each antecedent holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from intertx_spark.mining.arrays import offsets, ranges, run_starts, sort_key


@dataclass
class Lists:
    """Lists laid end to end, by ascending number. `series` indexes a table of series."""

    numbers: ndarray
    sizes: ndarray
    series: ndarray
    position: ndarray  # by dimension
    weight: ndarray  # empty without weights

    def _take(self, rows: ndarray) -> "Lists":
        weight = self.weight[rows] if len(self.weight) else self.weight
        return replace(self, series=self.series[rows], position=self.position.take(rows, axis=1), weight=weight)

    def extents(self, numbers: ndarray) -> ndarray:
        """Where each of these lists starts and ends. One that is not here is empty."""
        return offsets(self.sizes)[np.searchsorted(self.numbers, numbers[:, None] + np.arange(2))]

    def rows(self, numbers: ndarray) -> tuple[ndarray, ndarray]:
        """The rows of these lists, and the size of each."""
        starts, ends = self.extents(numbers).T
        return ranges(starts, ends - starts), ends - starts

    def only(self, numbers: ndarray) -> "Lists":
        """Those with these ascending numbers."""
        rows, sizes = self.rows(numbers)
        return replace(self._take(rows), numbers=numbers, sizes=sizes)

    def in_order(self) -> "Lists":
        """Each list by series, space and time."""
        number = np.repeat(self.numbers, self.sizes)
        return self._take(np.argsort(sort_key([number, self.series, *self.position[::-1]]), kind="stable"))

    @staticmethod
    def merged(parts: Sequence["Lists"]) -> "Lists":
        """Joins the lists of each number, in the order of the parts."""
        whole = Lists(
            *(np.concatenate(arrays, axis=-1) for arrays in zip(*(vars(p).values() for p in parts), strict=True))
        )
        order = np.argsort(whole.numbers, kind="stable")
        numbers, sizes = whole.numbers[order], whole.sizes[order]
        firsts = run_starts([numbers])
        joined = whole._take(ranges(offsets(whole.sizes)[order], sizes))
        return replace(joined, numbers=numbers[firsts], sizes=np.diff(offsets(sizes)[np.append(firsts, len(sizes))]))
