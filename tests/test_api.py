"""The Python interface on Spark: sessions, types, saving, and applying a model."""

import datetime as dt
import json

import pandas as pd
import pytest
from chispa import assert_df_equality

import intertx_spark as itx
from intertx_spark.mining.tuning import Tuning
from tests.support.in_memory import tuned

DAYS = pd.date_range("2024-01-01", periods=30)
FOLLOWS = {"time": "day", "step": "1d", "items": "event", "maxspan": 1, "min_count": 5}


def occurrences(days=DAYS, shops=("north", "south")):
    events = [(shop, day, ["ring", "open", "shut"][n % 3]) for shop in shops for n, day in enumerate(days)]
    return pd.DataFrame(events, columns=["shop", "day", "event"])


@pytest.fixture(scope="module")
def model(spark):
    return itx.mine(occurrences(), series="shop", **FOLLOWS)


def same(a, b):
    assert_df_equality(a, b, ignore_row_order=True, ignore_nullable=True)


@pytest.mark.parametrize("writer", ["driver", "threads", "executors"])
def test_a_saved_model_loads_whole_and_can_be_saved_over_itself(model, tmp_path, monkeypatch, writer):
    monkeypatch.setattr("intertx_spark.cluster.classic.is_one_machine", lambda _: writer == "threads")
    with tuned(Tuning(written_by_the_driver=100 * (writer == "driver"))):
        model.save(tmp_path / "out")
    loaded = itx.load(tmp_path / "out")
    loaded.save(tmp_path / "out", overwrite=True)
    same(loaded.rules, model.rules)
    same(loaded.itemsets, model.itemsets)
    assert loaded.summary == json.loads((tmp_path / "out/summary.json").read_text())
    assert (loaded.summary["transactions"], loaded.summary["forecast_rules"]) == (60, 3)


def test_an_empty_result_has_the_full_schema(model):
    empty = itx.mine(occurrences(), series="shop", **FOLLOWS | {"min_count": 99})
    assert (empty.rules.schema, empty.itemsets.schema) == (model.rules.schema, model.itemsets.schema)
    assert (
        empty.rules.count()
        == empty.predict(occurrences()).count()
        == empty.evaluate(occurrences(DAYS.shift(99))).count()
        == 0
    )


def test_the_session_is_left_as_it_was_and_the_input_is_read_once(spark):
    context, reads = spark.sparkContext, spark.sparkContext.accumulator(0)
    rows = context.parallelize([(1, "p"), (2, "q")], 1).map(lambda row: reads.add(1) or row).toDF("t int, item string")
    context.setJobDescription("the caller's")
    settings, stored = spark.sql("SET").collect(), set(context._jsc.getPersistentRDDs())
    options = {"time": "t", "items": "item", "maxspan": 1, "min_count": 1}
    model = itx.mine(rows, **options, timezone="Asia/Tokyo", where="t > 0")
    assert [row.rule for row in model.rules.collect()] == ["p@0 => q@1"]
    assert (spark.sql("SET").collect(), set(context._jsc.getPersistentRDDs()) - stored) == (settings, set())
    assert (context.getLocalProperty("spark.job.description"), reads.value) == ("the caller's", 2)


def test_labels_and_a_hierarchy_are_saved_and_used_on_new_data(spark, tmp_path):
    (tmp_path / "tree.csv").write_text("Parent;Child\n100;1\n100;2\n")
    rows = [(t, [1, 7, 2, 7][t % 4], ["one", "seven" if t > 1 else "7th", "two", "seven"][t % 4]) for t in range(12)]
    frame = spark.createDataFrame(rows, "t int, code smallint, name string")
    options = {"time": "t", "items": "code", "label": "name", "maxspan": 1, "min_count": 6}
    itx.mine(frame, hierarchy=tmp_path / "tree.csv", level=1, **options).save(tmp_path / "out")
    (tmp_path / "tree.csv").unlink()
    [rule] = itx.load(tmp_path / "out").evaluate(frame.selectExpr("t + 50 as t", "code")).collect()
    assert (rule.rule, rule.antecedent[0].item, rule.test_freq) == ("100@0 => seven@1", 100, 6)


def test_a_hierarchy_file_without_a_header_is_refused(spark, tmp_path):
    (tmp_path / "tree.csv").write_text("ring,sound\nknock,sound\n")
    with pytest.raises(itx.IntertxError, match="child,parent"):
        itx.mine(occurrences(), hierarchy=str(tmp_path / "tree.csv"), **FOLLOWS)


def test_holdout_is_evaluation_on_the_later_rows(spark):
    held = itx.mine(occurrences(), series="shop", holdout_from="2024-01-19", **FOLLOWS)
    early = itx.mine(occurrences(DAYS[:18]), series="shop", **FOLLOWS)
    same(held.rules, early.evaluate(occurrences(DAYS[18:])))
    assert (held.summary["transactions"], held.summary["evaluation"]["transactions"]) == (36, 24)
    with pytest.warns(UserWarning, match="60% of the test data's time overlaps"):
        early.evaluate(occurrences())
    with pytest.raises(itx.IntertxError, match="The model fixes maxspan"):
        early.evaluate(occurrences(), maxspan=5)


def test_predictions_have_real_times_and_series(model):
    recent = pd.concat([occurrences(DAYS[:1], ["east"]), occurrences(DAYS[:2], ["west"])])
    assert sorted(model.predict(recent).collect()) == [
        ("west", dt.date(2024, 1, 3), dt.date(2024, 1, 2), 1, "shut", "open@0 => shut@1", 1.0, 3.0, None),
    ]
    assert model.predict(recent, as_of="2024-01-02").where("shop = 'east'").collect() == [
        ("east", dt.date(2024, 1, 2), dt.date(2024, 1, 1), 1, "open", "ring@0 => open@1", 1.0, 3.0, None),
    ]
    every = model.predict(recent, every_step=True).where("shop = 'west'").orderBy("day")
    assert [(row.item, row.came_true) for row in every.collect()] == [("open", True), ("shut", None)]


def test_baskets_get_suggestions_and_are_certified_only_by_enough_of_them(spark):
    baskets = pd.DataFrame({"items": [["tea", "milk"]] * 4 + [["jam"]] * 4})
    model = itx.mine(baskets, items="items", min_count=4)
    suggested = model.predict(pd.DataFrame({"items": [["tea"], ["tea", "milk"], ["jam"]]}))
    assert [(row["items"], row.item, row.came_true) for row in suggested.collect()] == [(["tea"], "milk", None)]
    assert "too short to tell" in model.evaluated(baskets)._repr_html_()
    many = pd.DataFrame({"items": [["tea", "milk"], ["jam", "bread"]] * 100})
    tested = model.evaluate(many).collect()
    assert [row.test_baseline for row in tested] == pytest.approx([0.5] * 2, abs=0.01)
    assert max(row.q_value for row in tested) < 0.001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maxspan": 10_000}, "10,001 cells, and the limit is 10,000"),
        ({"consequent": "opn"}, "matches no item. Did you mean 'open'"),
        ({"where": "evnt = 'ring'"}, "where has .*evnt"),
        ({"derive": {"x": "to_number(event, '999')"}, "where": "x is null"}, "fails on a row"),
        ({"step": 2}, "Give a length of time"),
        ({"period": "1s"}, "finer than step"),
        ({"min_suport": 1}, "Did you mean 'min_support'"),
        ({"derive": {"shop": "nullif(shop, 'north')"}, "series": "shop"}, "'shop' is null, NaN or infinite in 30 rows"),
    ],
)
def test_bad_options_get_one_message(spark, options, message):
    with pytest.raises(itx.IntertxError, match=message):
        itx.mine(occurrences(), **FOLLOWS | options)


@pytest.mark.parametrize(
    ("items", "options", "transactions"),
    [([[None], [" "]], {}, 2), ([["p", "q"]] * 2, {"max_basket_size": 1}, 0), ([["p"]] * 2, {"where": "t > 9"}, 0)],
)
def test_data_with_nothing_to_mine_gives_empty_tables(spark, items, options, transactions):
    baskets = spark.createDataFrame(list(enumerate(items)), "t int, items array<string>")
    model = itx.mine(baskets, basket="t", time="t", period=1, half_life=1, items="items", min_support=0.5, **options)
    assert (model.summary["transactions"], model.itemsets.count()) == (transactions, 0)
    assert model.summary["notes"]
