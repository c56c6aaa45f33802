"""Input and results where the client and the server share no files."""

import json

import pandas as pd
import pytest

import intertx_spark as itx
from intertx_spark import limits
from intertx_spark.cli.main import main

RULES = ["fan@0 => heat@1", "heat@0 => trip@1", "trip@0 => fan@1"]


def rules(model):
    return sorted(row.rule for row in model.rules.collect())


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "lake", "log.csv.zip"])
def test_the_clients_input_is_copied_for_the_run(apart, log, options, name):
    here, there = apart
    writers = {
        "log.jsonl": lambda path: log.to_json(path, orient="records", lines=True, date_format="iso"),
        "lake": lambda path: log.to_parquet(path, partition_cols=["host"]),
    }
    writers.get(name, lambda path: log.to_csv(path, index=False))(here / name)
    model = itx.mine(here / name, **options, scratch=f"{here}/scratch")
    assert (rules(model), model.summary["transactions"]) == (RULES, 180)
    assert model.summary["input"]["files"] == [str(here / name)]
    assert not (there / "scratch").children()
    assert (there / "scratch").is_dir() or name.endswith(".zip")  # that is unpacked where the server sees it


def test_a_large_input_of_the_clients_is_refused(apart, log, options, monkeypatch):
    log.to_csv(path := apart[0] / "log.csv", index=False)
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 100)
    with pytest.raises(itx.IntertxError, match=r"server cannot see .*log.csv"):
        itx.mine(path, **options)


@pytest.mark.parametrize("kind", ["csv", "parquet", "json"])
def test_the_servers_input_is_read_there(spark, apart, log, options, kind):
    here, _ = apart
    spark.createDataFrame(log).write.partitionBy("host").save(f"{here}/lake", kind, header=True)
    assert not (here / "lake").exists()
    assert rules(itx.mine(here / "lake", **options)) == RULES
    with pytest.raises(itx.IntertxError, match="lakes does not exist"):
        itx.mine(here / "lakes", **options)


@pytest.mark.parametrize("scheme", ["", "file:"])
def test_a_model_is_saved_and_loaded_on_either_side(apart, log, options, scheme):
    here, there = apart
    model = itx.mine(log, **options)
    model.save(f"{scheme}{here}/model")
    assert [(side / "model/report.html").exists() for side in (here, there)] == [not scheme, bool(scheme)]
    loaded = itx.load(here / "model")
    assert sorted(loaded.rules.collect()) == sorted(model.rules.collect())
    assert {row.change for row in itx.compare(loaded, model).collect()} == {"steady"}


def test_the_commands(spark, remote, apart, log, options, capsys, monkeypatch):
    here, _ = apart
    monkeypatch.chdir(here)
    log.to_csv("log.csv", index=False)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]

    def run(*arguments):
        assert main([*arguments, "--remote", remote]) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    assert json.loads(run("inspect", "log.csv", *flags, "--json"))["transactions"] == 180
    assert json.loads(run("mine", "log.csv", *flags, "--output", "model", "--json"))["rules"] == 3
    assert RULES[0] in run("show", "model")
    assert json.loads(run("evaluate", "model", "log.csv", "--json"))["evaluation"]["transactions"] == 180
    run("predict", "model", "log.csv", "--output", "next")
    forecasts = pd.read_parquet("next/predictions").sort_values("host")
    assert forecasts[["host", "item"]].values.tolist() == [["a", "fan"], ["b", "fan"]]
    assert set(forecasts.ts) == {log.ts.max() + pd.Timedelta(hours=1)}
    run("explain", "model", RULES[0], "log.csv", "--output", "cases.csv")
    assert pd.read_csv("cases.csv").iloc[0].tolist() == ["a", "2024-03-09 00:00:00+00:00", True]
    run("generate", "--transactions", "500", "--output", "made")
    assert len(pd.read_parquet("made")) == 500
