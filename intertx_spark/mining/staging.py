"""Getting loaded rows ready to be counted: blocks, the survey, periods and weights."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark.clock import Clock
from intertx_spark.errors import IntertxError
from intertx_spark.mining.bag import Bag, Workers
from intertx_spark.mining.blocks import Arrangement, arrange, block_count
from intertx_spark.mining.data import Data
from intertx_spark.mining.fragments import Census, Fragment
from intertx_spark.mining.scene import Setting
from intertx_spark.mining.survey import Survey, find_shared_boxes, period_masses, take_survey
from intertx_spark.mining.vocabulary import Vocabulary
from intertx_spark.mining.weights import Periods, Weighting
from intertx_spark.mining.window import Window
from intertx_spark.options import Options


@dataclass
class Loaded:
    """The input, read once and packed."""

    fragments: Bag[Fragment]
    count: int
    census: Census
    workers: Workers
    clock: Clock | None


@dataclass
class Staged:
    data: Data
    survey: Survey
    periods: Periods | None
    masses: ndarray  # by period
    heaviest: int = 1  # the largest weight of a reference point

    def sizes(self, loaded: Loaded, vocabulary: Vocabulary) -> dict[str, Any]:
        return {
            "rows": loaded.census.rows,
            "transactions": self.data.points,
            "empty_transactions": self.data.points - self.survey.occupied,
            "steps": [self.survey.first_step, self.survey.last_step] if loaded.clock and self.data.points else None,
            "items": len(vocabulary.items),
        }


def in_blocks(loaded: Loaded, options: Options, vocabulary: Vocabulary, window: Window, halo: ndarray) -> Data:
    unkeyed = not (options.dimensions or options.basket or options.bins)
    how = Arrangement(
        halo,
        block_count(loaded.census.size, loaded.workers.count),
        loaded.workers.count,
        rows_are_transactions=unkeyed,
        skip_holes=options.holes == "skip" and not options.basket,
        baskets_by_time=bool(options.algorithm == "pwm" and options.basket and options.period),
        max_basket_size=options.max_basket_size,
    )
    blocks, layout, sample = arrange(loaded.fragments, loaded.census, vocabulary, how)
    setting = Setting(window, items=max(len(vocabulary.items), 1))
    data = Data(blocks, loaded.count if unkeyed else len(layout.regions), setting, loaded.workers)
    find_shared_boxes(data, layout, sample)
    return data


def _survey_by_period(data: Data, clock: Clock, options: Options, first: int, last: int) -> tuple[Survey, Periods]:
    periods = Periods.covering(clock, options, first, last)
    data.setting = replace(data.setting, period_starts=periods.first_steps())
    survey = take_survey(data, clock)
    # A basket's time is its earliest, and baskets may be left out, so the rows can span more periods than they do.
    if data.points and periods != Periods.covering(clock, options, survey.first_step, survey.last_step):
        return _survey_by_period(data, clock, options, survey.first_step, survey.last_step)
    return survey, periods


def stage(loaded: Loaded, options: Options, vocabulary: Vocabulary, window: Window) -> Staged:
    data, census, clock = in_blocks(loaded, options, vocabulary, window, window.reach), loaded.census, loaded.clock
    periods = None
    if options.period and clock:
        survey, periods = _survey_by_period(data, clock, options, census.first_step, census.last_step)
    else:
        survey = take_survey(data, clock)
    if not (options.weighted and data.points):
        return Staged(data, survey, periods, survey.points)
    of_period, own = periods.weights(options) if periods else np.ones(1), survey.heaviest if options.weight else None
    weighting = Weighting.of(of_period, own)
    data.setting = replace(data.setting, weighting=weighting)
    masses = period_masses(data, survey, by_basket=bool(options.weight))
    if not masses.sum():
        name = "weight" if options.weight else "weights" if options.half_life is None else "half_life"
        raise IntertxError(
            f"{name} gives the transactions a total weight of zero. Give at least one a positive weight."
        )
    data.set_totals(data.points, int(masses.sum()))
    return Staged(data, survey, periods, masses, int(weighting.integers(np.arange(len(of_period)), own).max()))
