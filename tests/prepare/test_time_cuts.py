"""Cuts in time keep transactions whole, and odd dates move nothing."""

import re

import pandas as pd
import pytest

import intertx_spark as itx
from tests.support.results import freqs

STRADDLING = [
    (1, "2024-01-31 23:59", "p"),
    (1, "2024-02-01 00:01", "q"),
    (2, "2024-02-10 10:00", "p"),
    (2, "2024-02-10 10:00", "q"),
    (3, "2024-02-29 23:59", "p"),
    (3, "2024-03-01 00:01", "q"),
]
BASKETS = {"basket": "id", "time": "ts", "items": "item"}
FEBRUARY = {"period": "1mo", "lookback": 1, "min_support": 0.1}


def baskets(*more):
    rows = pd.DataFrame([*STRADDLING, *more], columns=["id", "ts", "item"])
    return rows.assign(dt=rows["ts"].str[:10])


@pytest.mark.parametrize("options", [{"as_of": "2024-03-01"}, {}, {"partition_column": "dt"}])
def test_a_basket_goes_by_its_earliest_time(spark, options):
    assert freqs(itx.mine(baskets(), **BASKETS, **FEBRUARY, **options)) == {"p@0": 2, "q@0": 2, "p@0 q@0": 2}


def test_baskets_that_last_for_days_are_looked_for_in_all_partitions(spark):
    rows = baskets((2, "2024-02-20 10:00", "r"), (2, "2024-04-01 10:00", "s"))
    assert freqs(itx.mine(rows, **BASKETS, **FEBRUARY, as_of="2024-03-01", partition_column="dt"))["r@0 s@0"] == 1


def test_the_holdout_splits_no_basket(spark):
    model = itx.mine(baskets(), **BASKETS, holdout_from="2024-03-01", min_count=1)
    assert (freqs(model)["p@0 q@0"], model.summary["evaluation"]["transactions"]) == (3, 0)


def test_a_step_goes_by_its_start(spark):
    rain = pd.DataFrame({"ts": pd.date_range("2024-01-01", periods=28), "rain": 1.0})
    weekly = {"step": "1w", "aggregate": {"rain": "sum"}, "bins": {"rain": {"edges": [5], "labels": ["dry", "wet"]}}}
    model = itx.mine(rain, time="ts", **weekly, holdout_from="2024-01-18", min_count=1)
    assert (freqs(model), model.summary["evaluation"]["transactions"]) == ({"rain=wet@0": 3}, 1)


def test_changes_see_the_value_before_a_cut(spark):
    rising = pd.DataFrame([(s, t, 10.0 * t) for s in range(5) for t in (0, 1, 6, 7, 8, 9)], columns=["s", "t", "v"])
    options = {"period": 1, "lookback": 2, "holdout_from": 8, "maxspan": 1, "min_support": 0.1}
    model = itx.mine(rising, series="s", time="t", changes={"v": 1}, **options)
    assert (freqs(model), model.summary["rows"]) == ({"v=up@0": 10, "v=up@0 v=up@1": 5}, 10)
    assert [rule.test_antecedent_freq for rule in model.rules.collect()] == [10]


@pytest.mark.parametrize(
    ("placeholder", "offset", "options"),
    [
        ("9999-12-31T23:59:59", "", {"step": "1d", "period": "1y", "half_life": 10_000}),
        ("0001-01-01T00:00:00Z", "Z", {"step": "1h", "timezone": "America/New_York"}),
        ("1900-01-01T00:00:00Z", "+01:00", {"step": "1h", "timezone": "Europe/Paris"}),
    ],
)
def test_a_placeholder_date_moves_no_edge_and_is_pointed_out(spark, placeholder, offset, options):
    times = [f"2024-01-01T09:05:00{offset}", f"2024-01-01T09:55:00{offset}", placeholder]
    rows, options = pd.DataFrame({"ts": times, "i": ["p", "q", "x"]}), {"time": "ts", "items": "i", **options}
    model = itx.mine(rows, maxspan=1, min_support=1e-9, **options)
    assert freqs(model) == {"p@0": 1, "q@0": 1, "x@0": 1, "p@0 q@0": 1}
    advice = re.search("placeholder.*where='(.*)'", model.summary["notes"][0])[1]
    assert itx.mine(rows, min_support=1, where=advice, **options).summary["transactions"] == 1


def test_the_last_period_may_end_in_the_year_10000(spark):
    rows = pd.DataFrame({"ts": ["2024-01-01 09:05:00", "9999-12-31 23:59:59"], "i": ["p", "x"]})
    model = itx.mine(rows, time="ts", items="i", step="1d", period="1mo", lookback=12, min_support=1)
    assert freqs(model) == {"x@0": 1}
    assert "placeholder" in model.summary["notes"][0]


def test_until_counts_the_silence_of_quiet_devices(spark):
    busy = [("busy", 1000 * n + gap, alarm) for n in range(20) for gap, alarm in ((0, "A"), (5, "B"))]
    log = pd.DataFrame(busy + [(f"quiet {n}", 500 + n, "A") for n in range(10)], columns=["device", "t", "alarm"])
    options = {
        "series": "device",
        "time": "t",
        "items": "alarm",
        "within": "1..60",
        "edges": "complete",
        "min_count": 5,
    }

    def held(**more):
        model = itx.mine(log, **options, **more)
        rule = model.rules.first()
        return rule.freq, rule.antecedent_freq, "until=end" in " ".join(model.summary["notes"])

    assert held() == (19, 19, True)
    assert held(until="end") == (19, 29, False)
    assert held(until=30_000) == (20, 30, False)
    assert held(until=9500) == (10, 20, False)
    model = itx.mine(log, **options, until=30_000, holdout_from=9500)
    assert (model.summary["steps"], model.summary["evaluation"]["steps"]) == ([0, 9499], [10_000, 30_000])
