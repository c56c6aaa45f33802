"""What the blocks hold, once rows are merged: N, the periods' sizes, and the facts that users are told."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy import ndarray

from intertx_spark import limits
from intertx_spark.clock import DAY, Clock
from intertx_spark.errors import IntertxError, counted
from intertx_spark.mining.blocks import Series
from intertx_spark.mining.data import Data, unchanged
from intertx_spark.mining.fragments import Sample
from intertx_spark.mining.layout import Layout
from intertx_spark.mining.scene import Scene


@dataclass
class Survey:
    points: ndarray  # by period, as Python integers
    heaviest: ndarray  # by period: the largest value of the weight column
    sizes: ndarray  # by number of items: the transactions with rows
    weekdays: ndarray  # from Monday: the transactions with items
    first_step: int
    last_step: int
    left_out: int
    disagreeing: int  # baskets whose rows differ in weight

    def __add__(self, other: "Survey") -> "Survey":
        sizes = np.zeros(max(len(self.sizes), len(other.sizes)), np.int64)
        for part in (self.sizes, other.sizes):
            sizes[: len(part)] += part
        return Survey(
            self.points + other.points,
            np.maximum(self.heaviest, other.heaviest),
            sizes,
            self.weekdays + other.weekdays,
            min(self.first_step, other.first_step),
            max(self.last_step, other.last_step),
            self.left_out + other.left_out,
            self.disagreeing + other.disagreeing,
        )

    @property
    def occupied(self) -> int:
        return int(self.sizes[1:].sum())


def _weekdays(clock: Clock | None, steps: ndarray) -> ndarray:
    if clock is None or clock.step.unit not in ("second", "day") or clock.step.longest > DAY:
        return np.zeros(7, np.int64)
    first_day = clock.weekday(clock.start(0) + DAY // 2)
    return np.bincount((steps * int(clock.step.longest) // DAY + first_day) % 7, minlength=7)


def _by_period(scene: Scene, values: ndarray) -> ndarray:
    sums = np.zeros(len(scene.setting.period_starts), object)
    np.add.at(sums, scene.timeline.period, values.astype(object))
    return sums


def _everywhere(scene: Scene) -> ndarray:
    return scene.population(np.zeros(2 * len(scene.points.position), np.int64))


def _survey_block(clock: Clock | None, scene: Scene) -> list[tuple[int, Survey]]:
    cells, starts = scene.cells, scene.setting.period_starts
    sizes, steps = cells.sizes[scene.owned], cells.steps[scene.owned]
    heaviest, disagreeing = np.zeros(len(starts)), 0
    if cells.weight is not None:
        disagreeing = int(np.isnan(cells.weight).sum())
        np.fmax.at(heaviest, np.searchsorted(starts[1:], steps, side="right"), cells.weight)
    if len(cells) == len(scene.series_starts) and not scene.block.region.shares_series:
        points = np.bincount(np.searchsorted(starts[1:], steps, side="right"), minlength=len(starts)).astype(object)
    else:
        points = _by_period(scene, _everywhere(scene))
    first, last = int(steps.min(initial=limits.POSITION)), int(steps.max(initial=-limits.POSITION))
    weekdays = _weekdays(clock, steps[sizes > 0])
    return [(0, Survey(points, heaviest, np.bincount(sizes), weekdays, first, last, scene.block.left_out, disagreeing))]


def _shared_boxes(scene: Scene) -> list[tuple[Series, ndarray]]:
    if not scene.block.region.shares_series:
        return []
    low, high = scene.seen_boxes
    return list(zip(scene.block.series_names(), np.vstack([-low, high]).T, strict=True))


def find_shared_boxes(data: Data, layout: Layout, sample: Sample) -> None:
    """Give the setting the boxes of the series that lie in several blocks. They are fewer than the blocks."""
    if not any(region.shares_series for region in layout.regions):
        return
    if (sample.low[:2] == sample.high[:2]).all():
        boxes = {(int(sample.low[0]), int(sample.low[1])): (sample.low[2:], sample.high[2:])}
    else:
        found = data.reduce(_shared_boxes, unchanged, np.maximum, small=True)
        boxes = {name: (-ends[: len(ends) // 2], ends[len(ends) // 2 :]) for name, ends in found.items()}
    data.setting = replace(data.setting, shared_boxes=boxes)


def take_survey(data: Data, clock: Clock | None) -> Survey:
    small = data.block_count * len(data.setting.period_starts) < 1_000_000
    survey = data.reduce(partial(_survey_block, clock), unchanged, small=small)[0]
    if survey.disagreeing:
        raise IntertxError(
            f"weight differs between the rows of {counted(survey.disagreeing, 'basket')}. "
            "Give all rows of a basket the same weight."
        )
    if len(survey.sizes) - 1 > limits.BASKET_ITEMS:
        raise IntertxError(
            f"A transaction holds {len(survey.sizes) - 1:,} items, and the limit is {limits.BASKET_ITEMS:,}. "
            "Use a finer step, series or basket, or leave such baskets out with max_basket_size."
        )
    data.set_totals(int(survey.points.sum()), int(survey.points.sum()))
    return survey


def _basket_masses(scene: Scene) -> list[tuple[int, ndarray]]:
    line, masses = scene.timeline, np.zeros(len(scene.setting.period_starts), np.int64)
    np.add.at(masses, line.period, line.weight * np.diff(line.start, append=len(scene.cells)))
    return [(0, masses.astype(object))]


def period_masses(data: Data, survey: Survey, by_basket: bool) -> ndarray:
    """The weight of each period's reference points."""
    weighting = data.setting.weighting
    if weighting is None:
        return survey.points
    if by_basket:
        return data.reduce(_basket_masses, unchanged, small=True)[0]
    return survey.points * weighting.integers(np.arange(len(survey.points)), None).astype(object)
