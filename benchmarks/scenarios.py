"""Made-up data in which one planted rule is real, and all other rules come from the time, the place or the customer.

The item CAUSE brings about EFFECT with the chance `strength`. All items, these two included, share their circumstances
and are otherwise independent.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy import ndarray
from numpy.random import Generator

from intertx_spark.clock import Clock, Span

CAUSE, EFFECT, ITEMS = 0, 1, 8
DAY, WEEK = 24, 168  # in hours
_MONDAY = 19_359  # 2 January 2023, in days since 1970
_NEXT_STEPS = {"time": "time", "series": "series", "maxspan": 2, "min_lead": 1}


@dataclass
class Log:
    """Rows as the miner packs them. The later half of the steps is held out."""

    rows: pa.Table
    clock: Clock
    options: dict[str, Any] = field(default_factory=_NEXT_STEPS.copy)
    planted: str = f"{CAUSE}@0 => {EFFECT}@1"

    def halves(self) -> tuple[pa.Table, pa.Table]:
        steps = self.rows["step" if "basket" in self.options else "time"].to_numpy()
        early = steps < (steps.min() + steps.max() + 1) // 2
        return self.rows.filter(early), self.rows.filter(~early)


Scenario = Callable[[Generator, float], Log]
SCENARIOS: dict[str, Scenario] = {}


def _scenario(make: Scenario) -> Scenario:
    SCENARIOS[make.__name__] = make
    return make


def _clock(step: int | str) -> Clock:
    return Clock(Span.parse(step))


def _draw(random: Generator, chance: ndarray) -> ndarray:
    """Whether each [item, series, step] occurs. The planted rule's items are rarer than the others."""
    share = np.ones((ITEMS, 1, 1))
    share[[CAUSE, EFFECT]] = 0.4
    chance = share * chance
    return random.random(chance.shape, np.float32) < chance


def _effective(random: Generator, present: ndarray, strength: float) -> ndarray:
    return present[CAUSE] & (random.random(present[CAUSE].shape) < strength)


def _log(present: ndarray, step: int | str) -> Log:
    clock = _clock(step)
    item, series, at = np.nonzero(present)
    first = 0 if clock.numeric else clock.position(clock.day_start(np.datetime64(_MONDAY, "D")))
    return Log(pa.table({"series": series, "time": first + at, "items": item}), clock)


def _planted(random: Generator, strength: float, chance: ndarray, step: int | str) -> Log:
    present = _draw(random, chance)
    present[EFFECT, :, 1:] |= _effective(random, present, strength)[:, :-1]
    return _log(present, step)


def _busy(hours: ndarray) -> ndarray:
    """Two peaks a day, with sharp edges."""
    return np.where(np.isin(hours % DAY, (7, 8, 9, 17, 18)), 0.6, 0.04)


def _spells(random: Generator, shape: tuple[int, ...], on: float, off: float) -> ndarray:
    """Signals that stay on, and then off, for that many steps on average."""
    state = np.empty(shape, bool)
    for signal in state.reshape(-1, shape[-1]):
        lengths = random.geometric(np.resize([1 / off, 1 / on], 2 * shape[-1]))
        signal[:] = np.searchsorted(lengths.cumsum(), np.arange(shape[-1]) + int(5 * (on + off))) % 2
    return state


@_scenario
def rush_hour(random: Generator, strength: float) -> Log:
    return _planted(random, strength, _busy(np.arange(280 * DAY)), "1h")


@_scenario
def numbered_hours(random: Generator, strength: float) -> Log:
    return _planted(random, strength, _busy(np.arange(280 * DAY)), 1)


@_scenario
def working_week(random: Generator, strength: float) -> Log:
    hours = np.arange(24 * WEEK)
    chance = _busy(hours) * np.where(hours % WEEK < 5 * DAY, 1, 0.15)
    return _planted(random, strength, random.uniform(0.5, 1.3, (4, 1)) * chance, "1h")


@_scenario
def seasons(random: Generator, strength: float) -> Log:
    summer = np.cos(2 * np.pi * np.arange(3652) / 365.25) < -0.2
    return _planted(random, strength, np.where(summer, 0.65, 0.08), "1d")


@_scenario
def sticky_spells(random: Generator, strength: float) -> Log:
    chance = _spells(random, (ITEMS, 1, 10_000), 40, 60).astype(float)
    chance[[CAUSE, EFFECT]] = 0.25
    return _planted(random, strength, chance, 1)


@_scenario
def trend(random: Generator, strength: float) -> Log:
    """Ten series that each grow or fade at a pace of their own."""
    first, last = random.uniform(0.02, 0.7, (2, 10))
    return _planted(random, strength, np.geomspace(first, last, 600, axis=1), 1)


def _in_berlin(random: Generator, strength: float) -> Log:
    """Each half holds both of a year's clock changes."""
    hours = pd.date_range("2023-01-02", periods=728 * DAY, freq="h", tz="UTC").tz_convert("Europe/Berlin").hour
    return _planted(random, strength, _busy(hours.to_numpy()), "1h")


@_scenario
def clock_change(random: Generator, strength: float) -> Log:
    log = _in_berlin(random, strength)
    clock = replace(log.clock, zone="Europe/Berlin", zoned=True)
    return replace(log, clock=clock, options=log.options | {"timezone": clock.zone})


@_scenario
def clock_change_in_utc(random: Generator, strength: float) -> Log:
    return _in_berlin(random, strength)


@_scenario
def time_zones(random: Generator, strength: float) -> Log:
    return _planted(random, strength, _busy(np.arange(6 * WEEK) + random.integers(DAY, size=(32, 1))), "1h")


@_scenario
def quarter_hours(random: Generator, strength: float) -> Log:
    """Jobs that run in the first three minutes of each quarter of an hour."""
    return _planted(random, strength, np.where(np.arange(8 * DAY * 60) % 15 < 3, 0.5, 0.01), "1min")


@_scenario
def quarter_hours_in_seconds(random: Generator, strength: float) -> Log:
    """Each job has its own second in the quarter, and starts up to ten seconds late."""
    item, _, quarter = np.nonzero(_draw(random, np.full(28 * DAY * 4, 0.6)))
    second = 900 * quarter + 8 * random.permutation(ITEMS)[item] + random.integers(10, size=len(item))
    causes = second[(item == CAUSE) & (random.random(len(item)) < strength)]
    second = np.append(second, causes + random.integers(1, 61, len(causes))) + _MONDAY * 86_400
    rows = pa.table({"time": second, "items": np.append(item, np.full(len(causes), EFFECT))})
    options = {"time": "time", "within": "1..60", "min_lead": 1}
    return Log(rows, _clock("1s"), options, f"{CAUSE}@0 => {EFFECT}@1..60")


@_scenario
def own_storms(random: Generator, strength: float) -> Log:
    """Each item is rare, but for short storms of its own."""
    return _planted(random, strength, np.where(_spells(random, (ITEMS, 1, 30_000), 15, 500), 0.8, 0.01), 1)


@_scenario
def shared_storms(random: Generator, strength: float) -> Log:
    """Rare storms raise every item in forty series at once."""
    chance = np.where(_spells(random, (1500,), 6, 100), 0.5, 0.02)
    return _planted(random, strength, random.uniform(0.6, 1.4, (40, 1)) * chance, 1)


@_scenario
def grid(random: Generator, strength: float) -> Log:
    """Six by six cells, with a busy centre and rush hours. The effect comes an hour later, one cell to the east."""
    side = 6
    x, y = np.divmod(np.arange(side * side), side)
    centre = 0.1 + np.exp(-((x - 2.5) ** 2 + (y - 2.5) ** 2) / 5)
    present = _draw(random, centre[:, None] * _busy(np.arange(6 * WEEK)))
    present[EFFECT, side:, 1:] |= _effective(random, present, strength)[:-side, :-1]
    log = _log(present, "1h")
    cell = log.rows["series"].to_numpy()
    rows = log.rows.drop_columns("series").append_column("space_0", [x[cell]]).append_column("space_1", [y[cell]])
    options = {"time": "time", "space": {"x": 1, "y": 1}, "maxspan": [1, 1, 0], "min_lead": 1}
    return Log(rows, log.clock, options, f"{CAUSE}@(0,0,0) => {EFFECT}@(1,1,0)")


def _visits(random: Generator, customers: int, weeks: int) -> ndarray:
    return random.random((customers, weeks)) < random.uniform(0.1, 0.9, (customers, 1))


def _tastes(random: Generator, customers: int) -> ndarray:
    return random.uniform(0.3, 1, (customers, 1)) * random.uniform(0.05, 0.7, (ITEMS, customers, 1))


def _offers(random: Generator, weeks: int) -> ndarray:
    """Each item is on offer in weeks of its own, and all sell better in the weeks of a sale."""
    sale = np.where(np.arange(weeks) % 13 >= 10, 1.4, 0.7)
    return sale * np.where(random.random((ITEMS, 1, weeks)) < 0.2, 1.8, 0.8)


@_scenario
def heavy_customers(random: Generator, strength: float) -> Log:
    return _planted(random, strength, _visits(random, 1500, 24) * _tastes(random, 1500), "1w")


@_scenario
def short_series(random: Generator, strength: float) -> Log:
    """Each half has 5,000 series of seven steps."""
    return _planted(random, strength, _visits(random, 5000, 14) * _tastes(random, 5000), 1)


@_scenario
def promotions(random: Generator, strength: float) -> Log:
    return _planted(random, strength, _visits(random, 1500, 26) * _tastes(random, 1500) * _offers(random, 26), "1w")


@_scenario
def promotions_by_visit(random: Generator, strength: float) -> Log:
    """Under holes=skip, a step is a customer's next visit, whichever week that is in."""
    visits = _visits(random, 1000, 52)
    present = _draw(random, visits * _tastes(random, 1000) * _offers(random, 52))
    customer, week = np.nonzero(visits)
    follows = _effective(random, present, strength)[customer, week][:-1] & (np.diff(customer) == 0)
    present[EFFECT, customer[1:], week[1:]] |= follows
    # An item of every visit, so that none is without a row.
    log = _log(np.concatenate([present, [visits]]), "1w")
    return replace(log, options=log.options | {"holes": "skip"})


def _baskets(random: Generator, strength: float, chance: ndarray) -> Log:
    """`chance` is by [item, customer, visit]. Other goods fill the baskets, as in a shop with a wide range."""
    present = _draw(random, chance)
    present[EFFECT] |= _effective(random, present, strength)
    goods = random.random((50, *present.shape[1:]), np.float32) < chance.mean(axis=0)
    item, customer, visit = np.nonzero(np.concatenate([present, goods]))
    rows = pa.table({"series": customer << 24 | visit, "step": visit, "items": item})
    named = [str(number) for number in range(ITEMS)]
    options = {"time": "time", "basket": "basket", "antecedent": named, "consequent": named}
    return Log(rows, _clock(1), options, f"{CAUSE} => {EFFECT}")


@_scenario
def basket_sizes(random: Generator, strength: float) -> Log:
    fullness = np.minimum(random.lognormal(-2.2, 0.9, (1, 16_000)), 1)
    return _baskets(random, strength, fullness * random.uniform(0.3, 0.9, (ITEMS, 1, 1)))


@_scenario
def basket_habits(random: Generator, strength: float) -> Log:
    """Half of the customers favour the even items, and the others the odd ones."""
    favoured = (np.arange(ITEMS)[:, None, None] + np.arange(400)[:, None]) % 2 == 0
    log = _baskets(random, strength, np.where(favoured, 0.6, 0.1) * random.uniform(0.1, 0.8, (400, 40)))
    return replace(log, options=log.options | {"series": "customer"})
