"""The worked cases in cases/: each once through Spark, and then under every algorithm on the same rows in memory."""

import json
import math
import os
from dataclasses import replace
from pathlib import Path

import pytest

import intertx_spark as itx
from intertx_spark.api import functions
from intertx_spark.mining.miner import mine_loaded
from intertx_spark.mining.tuning import Tuning
from tests.support.in_memory import records, tuned

FILES = ["core", "weights", "dimensions", "selection", "measurements"]
FOLDER = Path(__file__).parent / "cases"
CASES = [json.loads(line) for name in FILES for line in (FOLDER / f"{name}.jsonl").read_text("utf-8").splitlines()]
# Each takes about a second on the executors, so the rest are left to the `executors` stage of .ci/run.
ON_EXECUTORS = [case for case in CASES if "error" not in case][:: 1 if os.environ.get("INTERTX_TEST_ALL_CASES") else 3]
ALGORITHMS = ("e-apriori", "eh-apriori", "ea-apriori", "pwm")


def frame_of(spark, case):
    """Times travel as text and are cast in Spark, so that Python's own zone plays no part."""
    kinds = dict(field.split() for field in case["schema"].split(", "))
    as_text = ", ".join(
        f"{name} {'string' if kind.startswith(('date', 'time')) else kind}" for name, kind in kinds.items()
    )
    rows = spark.createDataFrame(spark.sparkContext.parallelize(case["rows"], 1), as_text)
    return rows.selectExpr(*(f"cast({name} as {kind}) as {name}" for name, kind in kinds.items()))


def key(side):
    def offsets(entry):
        starts = [name for name in entry if name != "item" and not name.endswith("_end")]
        return ",".join("..".join(map(str, dict.fromkeys([entry[n], entry.get(f"{n}_end", entry[n])]))) for n in starts)

    return " ".join(sorted(f"{entry['item']}@{offsets(entry)}" for entry in side))


def check(itemsets, rules, expect):
    columns = "freq", "support", "confidence", "lift", "antecedent_freq"
    found = {
        "itemsets": [(key(row["items"]), [row["freq"], row["support"]]) for row in itemsets],
        "rules": [
            (f"{key(row['antecedent'])} => {key(row['consequent'])}", [row[c] for c in columns]) for row in rules
        ],
    }
    for table, rows in found.items():
        assert sorted(name for name, _ in rows) == sorted(expect[table])
        expected = [number for name, _ in rows for number in expect[table][name]]
        assert [number for _, numbers in rows for number in numbers] == pytest.approx(expected, rel=1e-6, abs=1e-8)
    for rule in rules:
        base, confidence = rule["consequent_support"], rule["confidence"]
        latest = max(entry.get("lag_end", entry["lag"]) for entry in rule["antecedent"])
        assert rule["lead"] == min(entry["lag"] for entry in rule["consequent"]) - latest
        assert rule["antecedent_support"] == pytest.approx(rule["support"] / confidence)
        assert rule["leverage"] == pytest.approx(rule["support"] - rule["antecedent_support"] * base)
        assert rule["conviction"] == (math.inf if confidence == 1 else pytest.approx((1 - base) / (1 - confidence)))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(spark, monkeypatch, case):
    if "error" in case:
        with pytest.raises(itx.IntertxError, match=case["error"]):
            itx.mine(frame_of(spark, case), **case["options"])
        return
    runs = []
    monkeypatch.setattr(functions, "mine_loaded", lambda *arguments: runs.append(arguments) or mine_loaded(*arguments))
    model = itx.mine(frame_of(spark, case), **case["options"])
    assert model.summary["transactions"] == case["expect"]["transactions"]
    itemsets, rules = ([row.asDict(True) for row in table.collect()] for table in (model.itemsets, model.rules))
    check(itemsets, rules, case["expect"])
    for loaded, job, progress in runs:
        for algorithm in ALGORITHMS:
            other = replace(job, options=replace(job.options, algorithm=algorithm), tuning=Tuning(blocks=3))
            result = mine_loaded(loaded, other, progress)
            check(records(other, result, "itemsets"), records(other, result, "rules"), case["expect"])


@pytest.mark.parametrize("case", ON_EXECUTORS, ids=lambda case: case["name"])
def test_case_on_the_executors(spark, case):
    algorithm = ALGORITHMS[ON_EXECUTORS.index(case) % len(ALGORITHMS)]
    with tuned(Tuning(blocks=2)):
        model = itx.mine(frame_of(spark, case), **{"algorithm": algorithm, **case["options"]}, execution="cluster")
    assert model.summary["plan"]["execution"] == "cluster"
    assert model.summary["transactions"] == case["expect"]["transactions"]
    itemsets, rules = ([row.asDict(True) for row in table.collect()] for table in (model.itemsets, model.rules))
    check(itemsets, rules, case["expect"])


def test_pwm_follows_the_papers_figure_4(spark):
    [case] = [case for case in CASES if case["name"] == "pwm-figure-5"]
    model = itx.mine(frame_of(spark, case), **case["options"], algorithm="pwm")
    assert [period["candidates"] for period in model.summary["periods"]] == [2, 3, 3]
    assert (model.summary["scans"], model.summary["passes"][1]["candidates"]) == (2, 3)
    assert {row.rule: row.unweighted_support for row in model.rules.collect()} == {"C => B": 5 / 12, "F => B": 3 / 12}
