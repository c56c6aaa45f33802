"""`execution` says where counting runs, and under PWM the Spark partitions follow the periods."""

import pytest

import intertx_spark as itx
from intertx_spark.cluster import packing
from intertx_spark.mining import miner
from intertx_spark.mining.database.block_view import BlockView
from intertx_spark.mining.tuning import Tuning
from tests.support.in_memory import check_time_partitions, owned_periods, tuned

OPTIONS = {"time": "t", "items": "i", "min_support": 0.001, "min_confidence": 0}


@pytest.fixture(scope="module")
def events(spark):
    time = "if(id % 4 < 2, id % 80, 30 + id % 10) as t"
    return spark.range(0, 4000, 1, 2).selectExpr(time, "abs(hash(id)) % 200 as s", "abs(hash(id, 1)) % 4 as i", "id")


def test_cluster_scans_no_block_on_the_driver(events, monkeypatch):
    options = OPTIONS | {"series": "s", "maxspan": 1, "max_length": 3}
    with tuned(Tuning(driver_size=0)):
        here = itx.mine(events, **options, execution="driver")
    assert here.summary["plan"]["execution"] == "driver"
    monkeypatch.setattr(BlockView, "__init__", None)  # the workers have their own
    monkeypatch.setattr("intertx_spark.mining.itemsets.projected_database.Eclat.run", None)
    there = itx.mine(events, **options, execution="cluster")
    assert there.summary["plan"]["execution"] == "cluster"
    assert [step["k"] for step in there.summary["plan"]["passes"] if step["method"]] == [1, 2, 3]
    assert there.summary["rules"] == here.summary["rules"] > 0
    tested = here.evaluated(events, execution="cluster", max_tested=0)
    assert tested.summary["evaluation"]["plan"] == {"execution": "cluster"}


def test_driver_refuses_large_input(spark, events, monkeypatch):
    endless = spark.range(0, 10**12, 1, 1).selectExpr("array_repeat(int(id % 5), 50) as i")
    with pytest.raises(itx.IntertxError, match=r"execution is driver.*32,000,000.*auto or cluster"):
        itx.mine(endless, items="i", min_count=2, execution="driver")
    monkeypatch.setattr(packing, "MOST_ON_DRIVER", 5000)  # more than either partition has
    with pytest.raises(itx.IntertxError, match="execution is driver"):
        itx.mine(events, **OPTIONS, series="s", execution="driver")


@pytest.mark.parametrize("kind", [{"basket": "id"}, {"series": "s", "maxspan": 1}], ids=["baskets", "series"])
def test_pwm_partitions_follow_the_periods(events, monkeypatch, kind):
    held = []

    def looking_search(database, *arguments, search=miner.search):
        for blocks in database.blocks.rdd.glom().collect():
            held.append({period for block in blocks for period in owned_periods(BlockView(block, database.context))})
        return search(database, *arguments)

    monkeypatch.setattr(miner, "search", looking_search)
    options = OPTIONS | kind | {"period": 10, "half_life": 2, "max_length": 2, "algorithm": "pwm"}
    with tuned(Tuning(blocks=4)):
        itx.mine(events, **options, execution="cluster")
    check_time_partitions(held)
