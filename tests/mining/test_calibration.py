"""In data whose items share only their circumstances, the one planted rule is certified and chance rules are not."""

import numpy as np
import pytest

from benchmarks.calibration import Trial, table_row
from benchmarks.scenarios import SCENARIOS
from tests.support.in_memory import mine_rows


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_planted_rule_stands_out_from_chance_rules(scenario):
    trial = Trial.run(scenario, seed=0, strength=0.4)
    chance = trial.chance
    assert trial.planted_is_certified
    assert trial.planted_is_first
    assert len(chance) >= 20
    assert (chance.p_value < 0.05).mean() <= 0.06
    assert (chance.q_value <= 0.05).sum() == 0


@pytest.mark.parametrize("scenario", ["rush_hour", "short_series", "basket_sizes"])
def test_the_planted_rule_is_not_certified_when_it_has_no_strength(scenario):
    assert not Trial.run(scenario, seed=0, strength=0).planted_is_certified


def test_the_table_gives_the_weakest_strength_that_is_certified():
    weakest = float(table_row("basket_sizes", [0]).split("|")[-2].strip(" %")) / 100
    assert weakest < 0.4
    assert Trial.run("basket_sizes", 0, weakest).planted_is_certified


def test_a_cycle_is_found_from_its_harmonics_alone():
    turns = 2 * np.pi * np.arange(2400)
    hours = np.flatnonzero(np.cos(turns / 12) + np.cos(turns / 8) > np.random.default_rng(0).uniform(-2, 2, 2400))
    _, result = mine_rows([(0, (int(hour),), ["a", "b"]) for hour in hours], {"min_count": 5, "maxspan": 1})
    assert 24 in result.summary["cycles"]
