"""Items from measurements, against pandas."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import intertx_spark as itx
from intertx_spark.mining.tuning import Tuning
from tests.support.in_memory import tuned


def counts(frame, **options):
    model = itx.mine(frame, min_count=1, max_length=1, rules=False, **options)
    return {row["items"][0].item: row.freq for row in model.itemsets.collect()}, model.summary


@pytest.fixture(scope="module")
def readings():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"site": random.choice(["a", "b"], 600), "t": random.integers(-100, 100, 600)})
    values = np.where(random.random((600, 30)) < 0.3, np.nan, random.integers(0, 20, (600, 30)) / 10)
    return frame.join(pd.DataFrame(values).add_prefix("v."))


def per_step(readings, column, how):
    rows = readings.dropna(subset=column).sort_values(["t", column])
    return rows.groupby(["site", rows["t"] // 4])[column].agg(how).round(9)


@pytest.mark.parametrize(("execution", "blocks"), [("driver", 1), ("driver", 40), ("cluster", 5)])
def test_many_columns_with_every_aggregate_across_blocks(spark, readings, execution, blocks):
    columns = list(readings.columns[2:])
    hows = dict(zip(columns, ["sum", "min", "max", "first", "last", *["mean"] * 25], strict=True))
    expected = {}
    for column, how in hows.items():
        values = per_step(readings, column, how)
        move = values.groupby("site").diff().round(9)
        tests = {
            "<0.8": values < 0.8,
            ">=0.8": values >= 0.8,
            "up": move > 0.3,
            "down": move < -0.3,
            "flat": move.abs() <= 0.3,
        }
        expected |= {f"{column}={name}": int(holds.sum()) for name, holds in tests.items() if holds.any()}
    options = {"bins": {"v.*": [0.8]}, "changes": {"*": 0.3}, "aggregate": hows, "flat": True}
    with tuned(Tuning(blocks=blocks)):
        assert counts(readings, series="site", time="t", step=4, **options, execution=execution)[0] == expected


@pytest.mark.parametrize("execution", ["driver", "cluster"])
def test_quantiles_are_exact_for_each_by_value(spark, execution):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"ticker": ["A", "B"] * 3000, "close": random.integers(10**6, size=6000) * np.tile([1, 7], 3000)}
    )
    bins = {"close": {"quantiles": 3, "labels": ["low", "mid", "high"]}}
    with tuned(Tuning(chunks_in_a_bracket=50)):
        found, summary = counts(frame, by="ticker", bins=bins, execution=execution)
    edges = frame.groupby("ticker")["close"].quantile([1 / 3, 2 / 3])
    assert [edge for bins in summary["bins"] for edge in bins["edges"]] == pytest.approx(edges.tolist(), rel=1e-12)
    assert found == {f"{ticker}.close={label}": 1000 for ticker in "AB" for label in ("low", "mid", "high")}


def test_equal_edges_merge_and_new_data_gets_the_learned_ones(spark):
    train = pd.DataFrame({"t": range(9), "rain": [0, 0, 0, 0, 0, 1, 2, 3, 4]})
    model = itx.mine(
        train, time="t", bins={"rain": {"quantiles": 4}}, maxspan=1, min_count=2, min_confidence=1, edges="complete"
    )
    learned = {"column": "rain", "by": None, "edges": [np.nextafter(0, 1), 2], "labels": ["<=0", "0..2", ">=2"]}
    assert model.summary["bins"] == [learned]
    [rule] = model.evaluate(pd.DataFrame({"t": range(20, 25), "rain": [50, 60, 70, 80, 90]})).collect()
    assert (rule.rule, rule.test_freq) == ("rain=>=2@0 => rain=>=2@1", 4)


def test_all_kinds_of_items_meet_in_one_row(spark, tmp_path):
    rows = ["7;red;yes;1,5", "7;red;TRUE;2,5", "8; ;0;NA"]
    (tmp_path / "rows.csv").write_text("\n".join(["code;Colour;on sale;kg", *rows]))
    model = itx.mine(
        tmp_path / "rows.csv", items="code", categories="colour", flags="on*", bins="kg=1:light,heavy", min_count=2
    )
    largest = model.itemsets.where("size(items) = 4").first()
    assert [entry.item for entry in largest["items"]] == ["7", "Colour=red", "kg=heavy", "on sale"]
    assert (model.summary["transactions"], model.summary["items"]) == (3, 5)
    suggested = model.predict(pd.DataFrame({"code": [7], "Colour": ["red"], "on sale": [True], "kg": [None]}))
    assert [(row["items"], row.item) for row in suggested.collect()] == [(["7", "Colour=red", "on sale"], "kg=heavy")]


def test_a_move_of_exactly_the_threshold_is_no_item(spark):
    prices = pd.DataFrame({"t": range(4), "p": [1.1, 1.133, 1.09901, 1.2]})
    assert counts(prices, time="t", changes="p:3%")[0] == {"p=up": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flags": "name"}, r"flags column 'name' has 'a' \(2 such rows"),
        ({"bins": {"x*": [1]}}, "matches no column"),
        ({"bins": {"n": [2, 1]}}, "ascending edges"),
        ({"bins": {"name": [1]}}, "Column 'name' has 'a'"),
        ({"categories": "n", "by": "name"}, "by column 'name' is null or blank in 1 row"),
        ({"changes": {"n": 1}}, "needs time"),
        ({"bins": {"n": [1]}, "aggregate": {"name": "sum"}}, "neither bins nor changes"),
    ],
)
def test_bad_measurements_get_one_message(spark, options, message):
    with pytest.raises(itx.IntertxError, match=message):
        counts(pd.DataFrame({"n": [0, 1, 2], "name": ["a", "b", None]}), **options)


def test_a_wide_file_is_read_in_a_loop_that_still_names_a_bad_value(spark, readings, tmp_path):
    readings.to_csv(tmp_path / "wide.csv", na_rep="NA")
    options = {"series": "site", "time": "t", "bins": {"*": [1]}}
    assert counts(tmp_path / "wide.csv", **options)[0] == counts(readings, **options)[0]
    readings.assign(**{"v.21": ["oops", *readings["v.21"][1:]]}).to_csv(tmp_path / "wide.csv")
    with pytest.raises(itx.IntertxError, match=r"'v.21' has 'oops' in a row of .*wide.csv \(1 such row"):
        counts(tmp_path / "wide.csv", **options)


@pytest.mark.parametrize(("step", "ups"), [("1d", 2), ("1w", 0)])
def test_the_last_of_a_days_values_is_the_greatest_but_of_a_weeks_the_latest(spark, step, ups):
    days = [date(2024, 1, day) for day in (1, 2, 2, 8, 9)]
    prices = pd.DataFrame({"day": days, "p": [1, 5, 0, 9, 2]})
    assert counts(prices, time="day", step=step, changes={"p": 0})[0] == {"p=down": 1} | ({"p=up": ups} if ups else {})


def test_each_by_value_and_place_is_compared_with_its_own_previous_value(spark):
    random = np.random.default_rng(2)
    frame = pd.DataFrame(random.integers([300, 2, 3, 50], size=(2000, 4)), columns=["t", "x", "ticker", "close"])
    move = frame.groupby(["x", "ticker", "t"])["close"].max().groupby(["x", "ticker"]).diff()
    moved = {"up": move > 5, "down": move < -5}
    expected = {f"{at}.close={name}": n for name in moved for at, n in moved[name].groupby("ticker").sum().items()}
    with tuned(Tuning(blocks=20)):
        assert counts(frame, time="t", space={"x": 1}, by="ticker", changes={"close": 5})[0] == expected
