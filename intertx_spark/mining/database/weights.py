"""Periods and their weights. Weights become integers once, so that every sum is exact in any order."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.clock import Clock, Span
from intertx_spark.errors import IntertxError, counted, listing
from intertx_spark.options import Options

_DECIMALS = 9


@dataclass(frozen=True)
class Weighting:
    """Turns weights into integers, keeping nine decimals of the largest."""

    of_period: ndarray
    decade: float  # the power of ten at or below the largest weight
    divisor: int = 1  # common to all the integers, and taken out to keep sums small

    @staticmethod
    def of(of_period: ndarray, heaviest_basket: ndarray | None) -> "Weighting":
        """`heaviest_basket` has each period's largest weight from the weight column."""
        largest = float((of_period if heaviest_basket is None else of_period * heaviest_basket).max())
        weighting = Weighting(of_period, 10.0 ** math.floor(math.log10(largest)) if largest else 1.0)
        if heaviest_basket is not None or not largest:
            return weighting
        divisor = int(np.gcd.reduce(weighting.integers(np.arange(len(of_period)), None)))
        return Weighting(of_period, weighting.decade, divisor)

    def integers(self, period: ndarray, own: ndarray | None) -> ndarray:
        """The weights of transactions in these periods. `own` has their values in the weight column, if any."""
        weight = self.of_period[period] if own is None else self.of_period[period] * own
        return np.rint(weight / self.decade * 10**_DECIMALS).astype(np.int64) // self.divisor


@dataclass(frozen=True)
class Periods:
    """Consecutive periods, by their numbers on the clock."""

    clock: Clock
    span: Span
    first: int
    last: int

    @staticmethod
    def covering(clock: Clock | None, options: Options, first_step: int, last_step: int) -> "Periods | None":
        """The periods that these steps lie in, or None if the options name no period."""
        if not (clock and options.period):
            return None
        span = Span.parse(options.period)
        first, last = (clock.position(clock.start(step), span) for step in (first_step, last_step))
        if options.as_of is not None:
            last = last_ended(clock, options)
        if options.lookback and isinstance(options.weights, tuple) and len(options.weights) == options.lookback:
            first = min(first, last - options.lookback + 1)
        if last - first >= limits.PERIODS:
            raise IntertxError(
                f"period {options.period} cuts the data into {last - first + 1:,} periods, and the limit is "
                f"{limits.PERIODS:,}. Use a longer period, or lookback."
            )
        return Periods(clock, span, first, last)

    def __len__(self) -> int:
        return self.last - self.first + 1

    def starts(self) -> list[Fraction]:
        return [self.clock.start(number, self.span) for number in range(self.first, self.last + 1)]

    @cached_property
    def first_steps(self) -> ndarray:
        return np.array([self.clock.first_step_from(start) for start in self.starts()], np.int64)

    def names(self) -> list[int | float | str]:
        return [self.clock.show(start) for start in self.starts()]

    def weights(self, options: Options) -> ndarray:
        if options.half_life is not None:
            return 0.5 ** (np.arange(len(self))[::-1] / options.half_life)
        if options.weights is None:
            return np.ones(len(self))
        if isinstance(options.weights, dict):
            return self._looked_up(options.weights)
        if len(options.weights) != len(self):
            raise self._mismatch(f"has {counted(len(options.weights), 'value')}")
        return np.array(options.weights, float)

    def _looked_up(self, table: dict[str, float]) -> ndarray:
        given = {self.clock.read("weights", start): weight for start, weight in table.items()}
        starts = self.starts()
        if len(given) < len(table):
            raise self._mismatch("names a period twice")
        for problem, instants in (("lacks", set(starts) - given.keys()), ("has a surplus", given.keys() - set(starts))):
            if instants:
                raise self._mismatch(f"{problem} {listing(map(self.clock.show, sorted(instants)), 10)}")
        return np.array([given[start] for start in starts], float)

    def _mismatch(self, problem: str) -> IntertxError:
        return IntertxError(
            f"weights {problem}, but the data has {counted(len(self), 'period')}: {listing(self.names())}. "
            "Give one weight for each, oldest first, or use half_life."
        )


def last_ended(clock: Clock, options: Options) -> int:
    """The number of the latest period that had ended by `as_of`."""
    return clock.position(clock.read("as_of", options.as_of), Span.parse(options.period)) - 1
