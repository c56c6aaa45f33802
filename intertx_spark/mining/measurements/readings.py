"""One value of each measured column for each transaction, from partial aggregates that merge in any order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from intertx_spark.mining.arrays import run_starts
from intertx_spark.mining.database.transactions import Transactions
from intertx_spark.options import Options

_POWERS = np.array([float(10**exponent) for exponent in range(23)])


@dataclass(frozen=True)
class Measure:
    column: str
    aggregate: str
    is_change: bool


def measures_of(options: Options) -> list[Measure]:
    bins = [Measure(column, options.aggregate.get(column, "mean"), False) for column in options.bins]
    return bins + [Measure(column, options.aggregate.get(column, "last"), True) for column in options.changes]


@dataclass
class Aggregates:
    """The measures that share an aggregate. Each array is by measure and row, and NaN is no value.

    `parts` starts with the values. Sums and means add the terms' number and the largest term, once rows have merged.
    `first` and `last` add the values' times, unless all times in a step are equal.
    """

    how: str
    measures: list[int]
    parts: list[ndarray]

    def _whole(self) -> list[ndarray]:
        values = self.parts[0]
        if self.how in ("sum", "mean") and len(self.parts) == 1:
            present = ~np.isnan(values)
            values = np.where(present, values, 0)
            return [values, present.astype(np.int64), np.abs(values)]
        return [np.broadcast_to(part, values.shape) for part in self.parts]

    def take(self, rows: ndarray) -> "Aggregates":
        return replace(self, parts=[part.take(rows, axis=1) for part in self.parts])

    @staticmethod
    def concatenate(pieces: Sequence["Aggregates"]) -> "Aggregates":
        alike = len({tuple(map(len, piece.parts)) for piece in pieces}) == 1
        parts = zip(*(piece.parts if alike else piece._whole() for piece in pieces), strict=True)
        return replace(pieces[0], parts=[np.hstack(same) for same in parts])

    def merged(self, starts: ndarray) -> "Aggregates":
        """One row for each run of rows."""
        values, *more = self._whole()
        if self.how in ("sum", "mean"):
            with np.errstate(invalid="ignore", over="ignore"):
                sums = [np.add.reduceat(part, starts, axis=1) for part in (values, more[0])]
            return replace(self, parts=[*sums, np.maximum.reduceat(more[1], starts, axis=1)])
        extreme = np.fmin if self.how in ("min", "first") else np.fmax
        if more:
            [times] = more
            times = np.where(np.isnan(values), times.max() if extreme is np.fmin else times.min(), times)
            more = [extreme.reduceat(times, starts, axis=1)]
            values = np.where(
                times == np.repeat(more[0], np.diff(starts, append=times.shape[1]), axis=1), values, np.nan
            )
        return replace(self, parts=[extreme.reduceat(values, starts, axis=1), *more])

    def values(self) -> ndarray:
        values = self.parts[0]
        if self.how not in ("sum", "mean"):
            return values
        with np.errstate(all="ignore"):
            largest = np.abs(values)
            if len(self.parts) > 1:
                _, counts, largest = self.parts
                values = values / (counts if self.how == "mean" else counts > 0)
            # A sum's last digits depend on the order of the rows, so they are rounded off: 0.7 + 0.1 is 0.8.
            scale = _POWERS.take(12 - np.floor(np.log10(largest)).astype(np.int64), mode="clip")
            return np.where((largest >= 1e-10) & (largest <= 1e12), np.rint(values * scale) / scale, values)


@dataclass
class Readings:
    """Rows with their own items and their measured values. The last of each row's keys stands for its `by` value."""

    rows: Transactions
    aggregates: list[Aggregates]

    @staticmethod
    def of(rows: Transactions, values: ndarray, times: ndarray | None, measures: Sequence[Measure]) -> "Readings":
        aggregates = []
        for how in sorted({measure.aggregate for measure in measures}):
            chosen = [at for at, measure in enumerate(measures) if measure.aggregate == how]
            timed = [times[None]] if times is not None and how in ("first", "last") else []
            aggregates.append(Aggregates(how, chosen, [values[chosen], *timed]))
        return Readings(rows, aggregates)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: ndarray) -> "Readings":
        return Readings(self.rows.take(rows), [aggregates.take(rows) for aggregates in self.aggregates])

    @staticmethod
    def concatenate(pieces: Sequence["Readings"]) -> "Readings":
        if len(pieces) == 1:
            return pieces[0]
        alike = zip(*(piece.aggregates for piece in pieces), strict=True)
        return Readings(
            Transactions.concatenate([piece.rows for piece in pieces]), [*map(Aggregates.concatenate, alike)]
        )

    def merged(self) -> "Readings":
        """One row for each transaction and `by` value, sorted by series, space, `by` and time."""
        order = self.rows.sorting()
        ordered = self if order is None else self.take(order)
        starts = run_starts(list(ordered.rows.keys))
        if len(starts) == len(self):
            return ordered
        return Readings(ordered.rows.join_runs(), [aggregates.merged(starts) for aggregates in ordered.aggregates])

    def values(self) -> ndarray:
        """By measure and row."""
        values = np.empty((sum(len(aggregates.measures) for aggregates in self.aggregates), len(self)))
        for aggregates in self.aggregates:
            values[aggregates.measures] = aggregates.values()
        return values
