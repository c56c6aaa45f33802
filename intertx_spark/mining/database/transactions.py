"""Transactions as a few flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from intertx_spark.mining.arrays import group_rows, narrow, offsets, order_of, run_starts, sort_key, widen

TIME = 2  # the row of `keys` after the two that name the series
BASKET_BITS = 24  # the first number of a basket's key is its series' hash, but for this many low bits


@dataclass
class Transactions:
    """Lists of items, each at a key: two numbers that name its series, its time, and its place in space.

    A basket is a series of one transaction. Transaction i holds `items[ptr[i] : ptr[i + 1]]`. Where the time in the key
    is not the clock's step (baskets, skipped holes), `step` has the step.
    """

    keys: ndarray
    ptr: ndarray
    items: ndarray
    step: ndarray | None = None
    weight: ndarray | None = None
    source: int = 0  # the input partition of a fragment

    def __len__(self) -> int:
        return len(self.ptr) - 1

    @property
    def sizes(self) -> ndarray:
        return np.diff(self.ptr)

    @property
    def steps(self) -> ndarray:
        return self.keys[TIME] if self.step is None else self.step

    def take(self, rows: ndarray) -> "Transactions":
        # Packing rows needs no kernel, and a worker that only packs should not pay for loading Numba.
        from intertx_spark.kernels.item_lists import gather

        step, weight = (None if values is None else values[rows] for values in (self.step, self.weight))
        return Transactions(self.keys.take(rows, axis=1), *gather(self.ptr, self.items, rows), step, weight)

    def sorting(self) -> ndarray | None:
        """The order by series, space and time, or None if they have it. Series come in no particular order."""
        keys = self.keys
        series, example = group_rows([keys[0]])
        if (keys[1].take(example).take(series) != keys[1]).any():  # nearly always, the first number tells them apart
            series = group_rows(list(keys[:TIME]))[0]
        key = sort_key([series, *keys[TIME + 1 :], keys[TIME]])
        return order_of(key) if (key[1:] < key[:-1]).any() else None

    def join_runs(self) -> "Transactions":
        """Merges neighbours that have the same key, at their earliest step. Weights that disagree become NaN."""
        starts = run_starts(list(self.keys))
        if len(starts) == len(self):
            return self
        joined = replace(self, keys=self.keys.take(starts, axis=1), ptr=np.append(self.ptr[starts], self.ptr[-1]))
        if self.step is not None:
            joined.step = np.minimum.reduceat(self.step, starts)
        if self.weight is not None:
            least = np.minimum.reduceat(self.weight, starts)
            joined.weight = np.where(least == np.maximum.reduceat(self.weight, starts), least, np.nan)
        return joined

    @staticmethod
    def concatenate(parts: Sequence["Transactions"]) -> "Transactions":
        if len(parts) == 1:
            return parts[0]

        def joined(name: str) -> ndarray:
            return np.concatenate([getattr(part, name) for part in parts], axis=-1)

        step, weight = (None if getattr(parts[0], name) is None else joined(name) for name in ("step", "weight"))
        return Transactions(joined("keys"), offsets(joined("sizes")), joined("items"), step, weight)

    def __getstate__(self) -> tuple:
        step = None if self.step is None else narrow(self.step)
        return (
            [narrow(row) for row in self.keys],
            narrow(self.sizes),
            narrow(self.items),
            step,
            self.weight,
            self.source,
        )

    def __setstate__(self, state: tuple) -> None:
        keys, sizes, items, step, self.weight, self.source = state
        self.keys = np.empty((len(keys), len(sizes[0])), np.int64)
        for row, packed in zip(self.keys, keys, strict=True):
            widen(packed, out=row)
        self.ptr, self.items = offsets(widen(sizes)), widen(items, np.int32)
        self.step = None if step is None else widen(step)
