"""A result that the first release saved, with held-out figures."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import intertx_spark as itx
from intertx_spark.cli.main import main
from intertx_spark.mining.tuning import Tuning
from tests.support.in_memory import tuned

ORIGINAL = Path(__file__).parent / "formats/1"
STORED = pd.read_parquet(ORIGINAL / "rules").drop(columns=["antecedent", "consequent"])
NEW = ["baseline", "test_baseline", "p_value", "q_value"]


@pytest.fixture(params=["as saved", "reported again", "saved by the driver", "saved by Spark"])
def folder(request, tmp_path):
    folder = shutil.copytree(ORIGINAL, tmp_path / "old")
    if request.param == "reported again":
        file = folder / "summary.json"
        file.write_text(file.read_text().replace('"report.html"', ""))  # so that the summary is rewritten
        assert main(["report", str(folder)]) == 0
        assert json.loads(file.read_text())["format_version"] > 1
    elif request.param != "as saved":
        with tuned(Tuning(written_by_the_driver=100 * ("driver" in request.param))):
            itx.load(folder, request.getfixturevalue("spark")).save(folder, overwrite=True)
    return folder


def assert_whole_and_uncertified(rules):
    assert rules[NEW].isna().all(axis=None)
    old = rules.drop(columns=NEW).rename(columns=lambda name: name.removeprefix("old_"))
    assert old[STORED.columns].sort_values("rule").values.tolist() == STORED.sort_values("rule").values.tolist()


def test_commands_never_offer_the_old_verdicts(folder, tmp_path, capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main([str(each) for each in arguments]) == 0
        return capsys.readouterr().out

    shown = run("show", folder)
    assert "Evaluate them again" in shown
    assert shown.count("not tested, so not certified") == 2
    assert "0 of 2 rules matched" in run("show", folder, "--max-q", "1")
    assert "Evaluate them again" in run("show", folder, "-o", tmp_path / "rules.parquet")
    assert_whole_and_uncertified(pd.read_parquet(tmp_path / "rules.parquet"))
    run("report", folder, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Evaluate them again" in page
    assert page.count('"q_value":null') == 2


def test_it_loads_whole(spark, folder):
    model = itx.load(folder)
    assert model.itemsets.count() == model.summary["itemsets"] == 4
    assert_whole_and_uncertified(model.rules.toPandas())
    assert model.best_rules().column_names == [*model.rules.columns, "score"]
    assert "seed" not in model.summary["options"]
    test = model.summary["evaluation"]
    assert (test["tested"], test["old_test"]) == (0, {"tested": 2, "significant": 0, "shuffle_steps": 64, "seed": 0})
    assert "Evaluate them again" in model._repr_html_()


@pytest.mark.parametrize("folder", ["as saved", "saved by the driver"], indirect=True)
def test_it_predicts_and_gets_todays_verdicts_when_evaluated(spark, folder):
    model = itx.load(folder)
    rings = np.random.default_rng(0).random(400) < 0.3
    alarms = [alarm for ring in rings for alarm in (["ring", "open"] if ring else ["none"])]
    later = pd.DataFrame({"day": pd.date_range("2030-01-01", periods=len(alarms)), "alarm": alarms, "heat": 0.0})
    [forecast] = model.predict(later[:1].assign(alarm="ring")).collect()
    assert (str(forecast.day), forecast.rule, forecast.confidence) == ("2030-01-02", "sound@0 => Door open@1", 1)
    tested = model.evaluated(later)
    assert tested.rules.columns == [name for name in model.rules.columns if not name.startswith("old_")]
    best = tested.best_rules(1).to_pylist()[0]
    assert (best["baseline"], best["prediction_rate"]) == (None, 1)
    assert best["q_value"] <= 0.05
    assert "1 of 2 tested rules is certified" in tested._repr_html_()
