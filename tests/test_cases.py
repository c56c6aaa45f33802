"""The worked cases in cases/: each once through Spark, and then under every algorithm on the same rows in memory."""

import os
from dataclasses import replace

import pytest

import intertx_spark as itx
from intertx_spark.api import functions
from intertx_spark.mining.miner import mine_loaded
from intertx_spark.mining.tuning import Tuning
from tests.support.cases import ALGORITHMS, CASES, check, check_model, frame_of
from tests.support.in_memory import records, tuned

# Each takes about a second on the executors, so the rest are left to the `executors` stage of .ci/run.
ON_EXECUTORS = [case for case in CASES if "error" not in case][:: 1 if os.environ.get("INTERTX_TEST_ALL_CASES") else 3]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(spark, monkeypatch, case):
    if "error" in case:
        with pytest.raises(itx.IntertxError, match=case["error"]):
            itx.mine(frame_of(spark, case), **case["options"])
        return
    runs = []
    monkeypatch.setattr(functions, "mine_loaded", lambda *arguments: runs.append(arguments) or mine_loaded(*arguments))
    model = itx.mine(frame_of(spark, case), **case["options"])
    check_model(model, case["expect"])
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
    check_model(model, case["expect"])


def test_pwm_follows_the_papers_figure_4(spark):
    [case] = [case for case in CASES if case["name"] == "pwm-figure-5"]
    model = itx.mine(frame_of(spark, case), **case["options"], algorithm="pwm")
    assert [period["candidates"] for period in model.summary["periods"]] == [2, 3, 3]
    assert (model.summary["scans"], model.summary["passes"][1]["candidates"]) == (2, 3)
    assert {row.rule: row.unweighted_support for row in model.rules.collect()} == {"C => B": 5 / 12, "F => B": 3 / 12}
