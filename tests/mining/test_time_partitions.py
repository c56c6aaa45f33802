"""PWM's blocks hold consecutive whole periods or a part of one, and count what any other blocks count."""

from dataclasses import replace
from random import Random

import pytest

from intertx_spark.clock import Clock, Span
from intertx_spark.mining.database.build import build_database
from intertx_spark.mining.tuning import Tuning
from tests.mining.test_against_naive import agree
from tests.support.in_memory import check_time_partitions, job_for, loaded_from, owned_periods, table_of


@pytest.mark.parametrize("series", [1, 300])
@pytest.mark.parametrize("holes", ["empty", "skip"])
def test_blocks_follow_the_periods(series, holes):
    random = Random(series)
    times = [*(random.randrange(8000) for _ in range(2000)), *(random.randrange(3000, 4000) for _ in range(2000))]
    rows = [(random.randrange(series), (time,), random.sample("abcdef", 3)) for time in times]
    spec = job_for(1, {"maxspan": 2, "period": 1000, "algorithm": "pwm", "holes": holes, "min_count": 2})
    loaded = loaded_from(table_of(rows), Clock(Span.parse(1)))
    held = build_database(loaded, replace(spec, tuning=Tuning(blocks=6))).database().collect(owned_periods)
    check_time_partitions(held)


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("feature", ["plain", "within"])
def test_pwm_agrees_with_the_naive_miner(axes, feature):
    randoms = [Random(f"pwm {axes} {feature} {seed}") for seed in range(12)]
    assert sum(agree(random, axes, {"weights", feature}, algorithm="pwm") for random in randoms) > 0
