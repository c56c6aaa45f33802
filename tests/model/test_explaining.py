"""`explain` through Spark, in the user's terms."""

from datetime import date, timedelta
from random import Random

import pandas as pd
import pytest

import intertx_spark as itx
from intertx_spark.mining.tuning import Tuning
from tests.mining.test_explanation import naive_rows
from tests.support.in_memory import SPACE, tuned
from tests.support.naive import Naive
from tests.support.random_data import random_rows


def a_fallible_rule(model):
    return next(rule for rule in model.best_rules(200).to_pylist() if rule["confidence"] < 1)


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        (1, {"within": ["0..2", "3..6"], "edges": "complete"}),
        (2, {"maxspan": [1, 1], "holes": "skip", "hierarchy": {"a": "P", "b": "P"}}),
    ],
)
def test_on_the_executors_it_agrees_with_the_naive_miner(spark, axes, options):
    rows, space = random_rows(Random(5), axes), SPACE[: axes - 1]
    data = spark.createDataFrame(
        [(f"s{series}", *position, items) for series, position, items in rows],
        ", ".join(["s string", *(f"{name} int" for name in ["t", *space]), "i array<string>"]),
    )
    roles = {"series": "s", "time": "t", "items": "i", "space": dict.fromkeys(space, 1)}
    with itx.mine(data, **roles, **options, min_count=2, max_length=3, min_confidence=0.1) as model:
        rule = a_fallible_rule(model)
        with tuned(Tuning(blocks=4)):
            got = model.explain(rule["rule"], data, execution="cluster").collect()
    assert got[0].__fields__ == ["s", "t", *space, "held", *["gap"] * ("within" in options)]
    assert (len(got), sum(row.held for row in got)) == (rule["antecedent_freq"], rule["freq"])
    expected = [(f"s{series}", *rest)[: len(got[0])] for series, *rest in naive_rows(Naive(rows, options), rule)]
    assert sorted(map(tuple, got)) == expected


def test_labelled_baskets_of_a_loaded_model(spark, tmp_path):
    day = date(2024, 3, 1)
    lines = [(1, 7), (1, 8), (2, 7), (3, 7), (3, 8), (4, 9)]
    data = pd.DataFrame(
        [(held, day + timedelta(held), code, {7: "tea, green", 8: "milk", 9: "jam"}[code]) for held, code in lines],
        columns=["held", "day", "code", "name"],
    )
    with itx.mine(data, spark=spark, basket="held", time="day", items="code", label="name", min_count=2) as model:
        model.save(tmp_path / "model")
        rule = a_fallible_rule(model)["rule"]
    assert "tea" in rule
    with itx.load(tmp_path / "model", spark) as model:
        got = model.explain(rule, data)
        assert got.columns == ["held_", "day", "held"]
        assert sorted(map(tuple, got.collect())) == [(n, day + timedelta(n), n != 2) for n in (1, 2, 3)]
        assert model.explain(rule, data, where="code < 0").collect() == []


def test_rows_that_are_alike_stay_separate_baskets(spark):
    data = spark.createDataFrame([(["a", "b"],)] * 3 + [(["a"],)] * 2, "things array<string>")
    with itx.mine(data, items="things", min_count=2) as model:
        got = sorted(map(tuple, model.explain("a => b", data).collect()))
    assert got == [(["a"], False)] * 2 + [(["a", "b"], True)] * 3


@pytest.mark.parametrize("roles", [{}, {"time": "t", "series": "s", "maxspan": 1, "changes": "w:0", "max_length": 2}])
def test_measurements(spark, roles):
    random = Random(1)
    data = pd.DataFrame([(s, t, random.random(), random.random()) for s in "xy" for t in range(20)], columns=[*"stvw"])
    bins = {"v": [0.5]} | ({} if roles else {"w": [0.5]})
    with itx.mine(data, spark=spark, bins=bins, min_count=3, min_confidence=0.1, **roles) as model:
        rule = a_fallible_rule(model)
        held = [row.held for row in model.explain(rule["rule"], data).collect()]
    assert (len(held), sum(held)) == (rule["antecedent_freq"], rule["freq"])
