"""Data that is mined on the executors, in many blocks, gives the tables that it gives on the driver."""

import pytest
from chispa import assert_df_equality

import intertx_spark as itx
from intertx_spark.mining.tuning import Tuning
from tests.support.in_memory import tuned

RUNS = {
    "hashed": {
        "time": "t",
        "series": "s",
        "maxspan": 2,
        "algorithm": "eh-apriori",
        "holes": "skip",
        "edges": "complete",
    },
    "pwm": {
        "time": "t",
        "basket": "b",
        "period": 100,
        "half_life": 2,
        "weight": "w",
        "min_confidence": 0.1,
        "algorithm": "pwm",
    },
    "ranges": {"time": "t", "space": {"x": 1}, "within": ["1..4,-1..1"], "max_length": 3, "holdout_from": 400},
    "rows": {"derive": {"item": "array(item, x + 10)"}, "max_basket_size": 2, "min_confidence": 0},
}


@pytest.fixture(scope="module")
def events(spark):
    columns = ["abs(hash(id)) % 500 as t", "if(id % 10 < 9, 'hot', string(id % 7)) as s", "abs(hash(id, 1)) % 4 as x"]
    rows = spark.range(0, 2500, 1, 3).selectExpr(*columns, "abs(hash(id, 2)) % 5 as item")
    return rows.selectExpr("*", "t * 2 + x % 2 as b", "1.5 + t % 3 as w")


@pytest.mark.parametrize("name", RUNS)
def test_executors_agree_with_the_driver(spark, events, monkeypatch, name):
    options = {"items": "item", "min_support": 0.04, **RUNS[name]}
    small = itx.mine(events, **options)
    forecasts = small.predict(events, every_step=True).drop("rule", "lift") if name == "hashed" else None
    monkeypatch.setattr("intertx_spark.cluster.classic.is_one_machine", lambda _: False)
    tuning = Tuning(
        driver_size=0,
        fragments_on_driver=1,
        blocks=3,
        words_in_a_job=10,
        gathered_codes=10**6 * (name == "hashed"),
        splits_worth_a_job=0,
        small_sum=0 if name == "pwm" else 10**6,
        largest_in_a_task=1000,
    )
    stored = set(spark.sparkContext._jsc.getPersistentRDDs())
    with tuned(tuning):
        large = itx.mine(events, **options)
        if forecasts:
            predicted = large.predict(events, every_step=True).drop("rule", "lift")
            assert_df_equality(predicted, forecasts, ignore_row_order=True)
    assert (small.summary["plan"]["execution"], large.summary["plan"]["execution"]) == ("driver", "cluster")
    assert large.summary["rules"] > 10
    assert large.summary.get("periods") == small.summary.get("periods")
    for ours, theirs in ((large.itemsets, small.itemsets), (large.rules, small.rules)):
        assert_df_equality(ours, theirs, ignore_row_order=True)
    large.unpersist()
    assert set(spark.sparkContext._jsc.getPersistentRDDs()) <= stored
    assert large.rules.count() == small.summary["rules"]
    for model in (small, large):
        model.unpersist()
