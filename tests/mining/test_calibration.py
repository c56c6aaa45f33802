"""In data whose items share only their circumstances, the one planted rule is certified and chance rules are not."""

import pandas as pd
import pytest

from benchmarks.calibration import Trial, table_row
from benchmarks.scenarios import SCENARIOS


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_planted_rule_stands_out_from_chance_rules(scenario):
    trials = [Trial.run(scenario, seed, strength=0.4) for seed in range(2)]
    chance = pd.concat([trial.chance for trial in trials])
    assert all(trial.planted_is_certified and trial.planted_is_first for trial in trials)
    assert len(chance) >= 30
    assert (chance.p_value < 0.05).mean() <= 0.06
    assert (chance.q_value <= 0.05).sum() <= 2


@pytest.mark.parametrize("scenario", ["rush_hour", "short_series", "basket_sizes"])
def test_the_planted_rule_is_not_certified_when_it_has_no_strength(scenario):
    assert not Trial.run(scenario, seed=0, strength=0).planted_is_certified


def test_the_table_gives_the_weakest_strength_that_is_certified():
    weakest = float(table_row("rush_hour", [0]).split("|")[-2].strip(" %")) / 100
    assert weakest < 0.4
    assert Trial.run("rush_hour", 0, weakest).planted_is_certified
