"""How often one rule held: in all, period by period, at other lags, and after which gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy import ndarray

from intertx_spark.clock import Clock, Instant, Span
from intertx_spark.mining.apply.explanation import NEVER, Explainer, ExtendedItem, Occurrences, fits, steps_of
from intertx_spark.mining.bag import Keyed, unchanged
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.database.transaction_database import TransactionDatabase

_MOST_PERIODS = 16
_CALENDAR = ("1s", "5s", "15s", "1min", "5min", "15min", "1h", "3h", "6h", "1d", "3d", "1w", "1mo", "3mo", "6mo")
_LAGS_AROUND_X, _LAGS_AROUND_Y = 4, 3  # either side


def _round_spans(clock: Clock) -> Iterator[Span]:
    """Ever longer spans, none shorter than a step."""
    unit = clock.step if clock.numeric else Span.parse("1y")
    if not clock.numeric:
        yield from (span for span in map(Span.parse, _CALENDAR) if span.longest >= clock.step.longest)
    longer = (Span(unit.unit, unit.size * digit * 10**power) for power in count() for digit in (1, 2, 5))
    yield from (span for span in longer if span.longest >= clock.step.longest)


def period_starts(clock: Clock, first_step: int, last_step: int) -> list[Instant]:
    """The starts of a few round periods, such as months, that cover these steps."""
    for span in _round_spans(clock):
        first, last = (clock.position(clock.start(step), span) for step in (first_step, last_step))
        if last - first < _MOST_PERIODS:
            break
    return [clock.start(period, span) for period in range(first, last + 1)]


def earliest(items: list[ExtendedItem]) -> tuple[int, int]:
    """The ends of the first item's lag, which differ for a range."""
    return min((int(each.low[0]), int(each.high[0])) for each in items)


def shifts_of(explainer: Explainer) -> ndarray:
    """By how many steps to move the consequent, to see it before and after X and around its own lag.

    A range moves by its whole length, so that all the rates can be compared.
    """
    low, high = earliest(explainer.consequent)
    length = high - low + 1
    around_x = (earliest(explainer.antecedent)[0] - low) // length + np.arange(-_LAGS_AROUND_X, _LAGS_AROUND_X + 1)
    return np.union1d(around_x, np.arange(-_LAGS_AROUND_Y, _LAGS_AROUND_Y + 1)) * length


@dataclass
class Profile:
    """Counts of firings and of hits, as the two columns of each array."""

    by_period: ndarray
    by_shift: ndarray  # of the firings from which the moved consequent lies inside the data
    gaps: dict[int, int]  # the hits by their gap, so no more entries than a range has steps

    def gap_at(self, share: float) -> int:
        """The least gap within which this share of the hits came."""
        gaps, hits = np.array(sorted(self.gaps.items())).T
        return int(gaps[np.searchsorted(np.cumsum(hits), share * hits.sum())])


@dataclass(frozen=True)
class Profiler:
    explainer: Explainer
    starts: ndarray  # each period's first step
    shifts: ndarray

    def _count(self, view: BlockView) -> Keyed:
        if not len(view.transactions):
            return
        occurrences, consequent = Occurrences(view), self.explainer.consequent
        points = self.explainer.firings(view, occurrences)
        gaps = occurrences.gaps(points, consequent)
        period, held = np.searchsorted(self.starts[1:], steps_of(view, points), side="right"), gaps < NEVER
        yield "periods", np.stack([np.bincount(some, minlength=len(self.starts)) for some in (period, period[held])], 1)
        by_shift = np.zeros((len(self.shifts), 2), np.int64)
        for row, shift in enumerate(self.shifts.tolist()):
            moved = [each.later(shift) for each in consequent]
            inside = points.take(np.flatnonzero(fits(view, points, moved)))
            by_shift[row] = len(inside.series), np.count_nonzero(occurrences.gaps(inside, moved) < NEVER)
        yield "shifts", by_shift
        yield from zip(*(values.tolist() for values in np.unique(gaps[held], return_counts=True)), strict=True)

    def profile(self, database: TransactionDatabase | None) -> Profile:
        """One scan. The blocks' halos must reach the largest shift beyond the window."""
        sums = {} if database is None else database.reduce(self._count, unchanged, tasks=0)
        by_period = sums.pop("periods", np.zeros((len(self.starts), 2), np.int64))
        return Profile(by_period, sums.pop("shifts", np.zeros((len(self.shifts), 2), np.int64)), sums)
