"""Baselines for rules in time or space.

The kernel gives each firing a chance: the consequent's rate in the steps nearby, times a factor from the other series
at that step. The same sums are then taken with all of a rule's firings moved in time, where it cannot be the rule that
brings the consequent. Moves by a few turns of a cycle tell how much likelier the consequent is at those phases. Many
moves, spread over all the data, tell how much the hits clump.
"""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from intertx_spark.kernels.baseline import (
    CLUMPS,
    EXPECTED,
    FIRED,
    FITTING,
    HITS,
    JUDGED,
    ONE_EVENT,
    UNJUDGED,
    VARIANCE,
    Shifts,
)
from intertx_spark.mining.apply.baselines.chances import ChanceSums
from intertx_spark.mining.apply.baselines.cycles import Cycle
from intertx_spark.mining.apply.baselines.firings import RulePatterns, for_each_group
from intertx_spark.mining.apply.baselines.significance import Evidence
from intertx_spark.mining.arrays import offsets
from intertx_spark.mining.database.transaction_database import TransactionDatabase

_MOST_TURNS = 8  # the nearest ones, which share the season and the summer time
_FEWEST_ROTATIONS, _MOST_ROTATIONS = 12, 200
_MOVED_FOR_A_CYCLE, _MOVED_FOR_CLUMPING = 3_000, 16_000  # firings of one rule, over all its moves
_PRIOR = 0.05  # a factor starts from this share of the rule's expected hits, as if they had gone as usual
_DEGREES_OF_A_CROWD = 29
_LEAST_UNCERTAIN = 0.5  # as a share of the dispersion, since a few rotations may agree by luck


def _ratio(above: ndarray, below: ndarray) -> ndarray:
    return np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below > 0)


def _spread_out(first: int, last: int) -> list[int]:
    """Integers from `first` to `last`, in an order of which any first few are spread evenly."""
    some = np.unique(np.linspace(first, last, min(max(last - first + 1, 0), _MOST_ROTATIONS)).astype(np.int64))
    return some[np.argsort(np.arange(len(some)) * 0.618034 % 1)].tolist()


def _spread(rotated: ndarray, phase: ndarray) -> tuple[ndarray, ndarray]:
    """The dispersion of the hits among rotations of one phase, and its degrees of freedom.

    What differs from phase to phase is in the baseline already, so it must not count as noise too.
    """
    hits, chances, of_phase = rotated[:, :, HITS], rotated[:, :, EXPECTED], phase[:, None] == np.unique(phase)
    rotations = (rotated[:, :, JUDGED] > 0).astype(float) @ of_phase
    level, degrees = _ratio(hits @ of_phase, chances @ of_phase), np.maximum(rotations - 1, 0)
    squares = (hits - level @ of_phase.T * chances) ** 2 @ of_phase
    return _ratio(squares.sum(axis=1), (hits @ of_phase * _ratio(degrees, rotations)).sum(axis=1)), degrees.sum(axis=1)


@dataclass
class SeriesBaselines:
    database: TransactionDatabase
    occurrences: int  # of all items
    axes: slice
    ends: tuple[int, int]  # of the first of those axes
    reach: int
    cycles: list[Cycle]
    complete: bool
    crowd: bool = False  # whether other series have been allowed for so far

    @property
    def span(self) -> int:
        return int(self.database.context.window.reach[self.axes][0])

    def _turns(self, cycle: Cycle, calendar: int) -> list[tuple[int, int, int, int]]:
        """Moves back and forth by the fewest turns that leave the rule's own window."""
        fewest = int(self.span // cycle.steps) + 1
        turns = [sign * (fewest + more) for more in range(_MOST_TURNS // 2) for sign in (1, -1)]
        return [(cycle.distance(count), 0, calendar, calendar + len(cycle.calendar)) for count in turns]

    def _rotations(self) -> tuple[list[tuple[int, int, int, int]], ndarray]:
        """Moves in an order of which any first few are spread evenly, and for each, the number of its phase.

        They are by whole turns of the longest cycle. If it has few turns, moves to its other phases are added.
        """
        length = self.ends[1] - self.ends[0] + 1
        whole = [1, *(round(cycle.steps) for cycle in self.cycles if abs(cycle.steps - round(cycle.steps)) < 1e-6)]
        period = max(whole)
        if period == 1 or length // period > _FEWEST_ROTATIONS:
            phases = [0]
        else:
            unit = max(steps for steps in whole if steps == 1 or length // steps > _FEWEST_ROTATIONS)
            phases = [count * unit for count in _spread_out(0, (period - 1) // unit)]
        moves = [
            (number, turns * period + phase)
            for number, phase in enumerate(phases)
            for turns in _spread_out((self.span - phase) // period + 1, (length - self.span - 1 - phase) // period)
        ][:_MOST_ROTATIONS]
        return [(distance, period, 0, 0) for _, distance in moves], np.array([number for number, _ in moves], int)

    def evidence(self, sides: RulePatterns, firings: ndarray, tested: bool) -> Evidence:
        """`firings` is by rule. The dispersion is measured only for rules that are `tested`."""
        context, kept = self.database.context, np.maximum(firings / 2.0 ** sides.halvings[sides.antecedent], 1)
        starts = offsets(np.array([len(cycle.calendar) for cycle in self.cycles], int))
        moves = [[(0, 0, 0, 0)], *(self._turns(cycle, at) for cycle, at in zip(self.cycles, starts, strict=False))]
        counts = [
            np.ones(len(kept)),
            *[2 * np.ceil(_MOVED_FOR_A_CYCLE * (1 + 3 * tested) / kept / 2)] * len(self.cycles),
        ]
        rotations, phase = self._rotations() if tested else ([], np.zeros(0, int))
        moves.append(rotations)
        counts.append(np.maximum(_MOVED_FOR_CLUMPING / kept, _FEWEST_ROTATIONS))
        wanted = np.hstack([np.arange(len(some)) < count[:, None] for some, count in zip(moves, counts, strict=True)])
        calendar = np.concatenate([np.zeros(0, np.int64), *(cycle.calendar for cycle in self.cycles)])
        table = np.array([move for some in moves for move in some], np.int64)
        shifts = Shifts(table, calendar, self.span, self.reach, self.complete, context.window.ranged)
        most = context.tuning.chances_remembered
        task = ChanceSums(sides, shifts, wanted, context.window, context.items, self.axes, self.ends, tested, most)
        rules, *arrays = map(
            np.concatenate, zip(*for_each_group(self.database, sides, firings, self.occurrences, task), strict=True)
        )
        sums, totals, overall = (values[np.argsort(rules)] for values in arrays)
        self.crowd |= bool((overall[:, 1] == 1).any())
        own, *by_cycle, rotated = np.split(sums, np.cumsum([*map(len, moves)])[:-1], axis=1)
        return self._weighed(own[:, 0], by_cycle, rotated, phase, totals, overall)

    def _cycle_factor(self, own: ndarray, by_cycle: list[ndarray]) -> tuple[ndarray, ndarray]:
        """How much likelier the consequent is at the firings' phases, and the variance of that.

        A cycle that keeps a shorter one's phase takes its place. It moves the factor only as far as it stands out from
        its own noise, since a long cycle has few turns to go by.
        """
        product, variance = np.ones(len(own)), np.zeros(len(own))
        factor, noise, shorter = product, variance, None
        prior, dispersion = _PRIOR * own[:, EXPECTED], _ratio(own[:, VARIANCE], own[:, EXPECTED])
        for cycle, sums in zip(self.cycles, by_cycle, strict=True):
            if not (shorter and cycle.keeps_phase_of(shorter)):
                product, variance = product * factor, variance + noise
                factor, noise = np.ones(len(own)), np.zeros(len(own))
            hits, expected = sums[:, :, HITS].sum(axis=1), sums[:, :, EXPECTED].sum(axis=1)
            change = _ratio(hits - factor * expected, expected + prior)
            error = _ratio(np.maximum(hits, factor * expected) * dispersion, (expected + prior) ** 2)
            factor = factor + change * np.maximum(1 - _ratio(error, change**2), 0)
            noise, shorter = np.where(expected > 0, error, noise), cycle
        return product * factor, variance + noise

    def _weighed(
        self, own: ndarray, by_cycle: list[ndarray], rotated: ndarray, phase: ndarray, totals: ndarray, overall: ndarray
    ) -> Evidence:
        (factor, noise), judged, (rate, crowd) = self._cycle_factor(own, by_cycle), own[:, JUDGED], overall.T
        expected = np.minimum(own[:, EXPECTED] * factor, judged)
        # Where nothing is near enough to tell, the consequent's overall rate stands in.
        fitting = judged + totals[:, UNJUDGED]
        usual = np.where(fitting > 0, _ratio(expected + totals[:, UNJUDGED] * rate, fitting), rate)
        baseline = np.where(totals[:, FIRED] > 0, usual * _ratio(totals[:, FITTING], totals[:, FIRED]), np.nan)

        # The steps nearby may lack the consequent by chance, so the test allows for one more event in them.
        expected = np.minimum(expected + _ratio(totals[:, ONE_EVENT], judged), judged)
        spread, degrees = _spread(rotated, phase)
        dispersion = np.maximum(_ratio(own[:, VARIANCE], own[:, EXPECTED]), spread)
        # Rare storms may meet in no rotation. So the hits' own clumps count too, as far as the rotations lack them.
        clump, all_rotated = _ratio(own[:, CLUMPS], own[:, HITS]), rotated.sum(axis=1)
        seen = np.maximum(_ratio(all_rotated[:, CLUMPS], all_rotated[:, HITS]), 1)
        unseen = np.where(degrees >= _FEWEST_ROTATIONS // 2, dispersion / seen, 1)
        dispersion = np.maximum(dispersion, clump * np.minimum(unseen, 1 - _ratio(expected, judged)))
        dispersion += _ratio(own[:, EXPECTED] ** 2 * noise, expected)
        # Only the rotations' part of the dispersion is uncertain (Satterthwaite's approximation).
        degrees = degrees / np.clip(_ratio(spread, dispersion), _LEAST_UNCERTAIN, 1) ** 2
        degrees = np.maximum(degrees, np.where(crowd == 1, _DEGREES_OF_A_CROWD, 1))
        return Evidence(baseline, judged, own[:, HITS], expected, dispersion, degrees)
