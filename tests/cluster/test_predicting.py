"""`predict` and the scorecard through Spark: the shared clock, `as_of`, `top`, and the history that is read."""

from random import Random

import pandas as pd
import pytest

import intertx_spark as itx
from tests.mining.test_applying import check_scorecard, naive_predictions
from tests.support.in_memory import seams
from tests.support.naive import Naive
from tests.support.random_data import random_rows


def frame(spark, rows):
    return spark.createDataFrame([(s, t, i) for s, (t,), i in rows], "s long, t long, i array<string>").coalesce(2)


@pytest.mark.parametrize("window", [{"maxspan": [2]}, {"within": ["1..3"]}])
def test_executors_agree_with_the_naive_miner(spark, window):
    random, options = Random(str(window)), {"min_count": 2, "max_length": 3, "holes": "empty", **window}
    rows = [(3 * n + series, at, items) for n in range(2) for series, at, items in random_rows(random, 1)]
    naive, data = Naive(rows, options), frame(spark, rows)
    with (
        itx.mine(data, time="t", series="s", items="i", min_confidence=0.3, max_tested=0, **options) as model,
        seams(3),
    ):
        rules = [rule.asDict(recursive=True) for rule in model.rules.collect()]
        found = model.predict(data, every_step=True, execution="cluster").collect()
        scorecard = model.evaluated(data, execution="cluster").summary["evaluation"]["scorecard"]
    got = [(row.s, row.steps_ahead, (), (), row.item, row.came_true, row.t, row.confidence) for row in found]
    assert sorted(got, key=str) == naive_predictions(naive, rules, True, True)
    assert check_scorecard(scorecard, naive, rules) > 20


def test_the_forecasts_of_silent_devices_expire_and_fail(spark):
    rows = [("busy", 100 * n + lag, alarm) for n in range(5) for lag, alarm in ((0, "A"), (5, "B"), (7, "C"))]
    log = pd.DataFrame([*rows, ("quiet", 150, "A")], columns=["device", "t", "alarm"])
    model = itx.mine(log, time="t", series="device", items="alarm", within="1..20", min_count=5, antecedent="A")
    assert model.predict(log).collect() == []
    assert [row.came_true for row in model.predict(log, every_step=True).where("device = 'quiet'").collect()] == [
        False
    ] * 2
    then = model.predict(log, as_of=160, top=1).select("device", "t_end", "steps_ahead", "item")
    assert then.collect() == [("quiet", 170, -8, "B")]
    with pytest.raises(itx.IntertxError, match="top must be a whole number from 1"):
        model.predict(log, top=0)


def test_a_partitioned_lake_is_read_only_as_far_back_as_the_rules_look(spark, tmp_path):
    days = pd.date_range("2024-01-01", periods=12).date
    rows = [("daily", day, float(n % 2)) for n, day in enumerate(days)] + [("rare", days[n], 12.0 - n) for n in (3, 10)]
    log = pd.DataFrame(rows, columns=["meter", "day", "level"]).assign(dt=lambda rows: rows.day.astype(str))
    log.to_parquet(tmp_path, partition_cols=["dt"])
    options = {"time": "day", "series": "meter", "changes": "level:0", "maxspan": 2, "max_length": 2, "min_count": 3}
    model = itx.mine(tmp_path, partition_column="dt", period="1d", lookback=12, **options)

    def forecasts(source, **given):
        return sorted(model.predict(source, **given).select("meter", "day", "item").collect())

    whole = forecasts(log.drop(columns="dt"))
    assert {row.meter for row in whole} == {"daily", "rare"}
    assert forecasts(tmp_path) == whole
    # A row with no time is an error wherever it is read.
    log[6:8].assign(day=[days[6], None]).to_parquet(tmp_path, partition_cols=["dt"])
    with pytest.raises(itx.IntertxError, match="day"):
        forecasts(tmp_path, where="meter = 'daily'", every_step=True)
    daily = [row for row in whole if row.meter == "daily"]
    assert forecasts(tmp_path, where="meter = 'daily'") == daily
    assert forecasts(tmp_path, as_of="2024-01-13", where="meter = 'daily'", partition_column="DT") == daily
