"""Whole commands, on the tests' Spark."""

import json
from pathlib import Path

import pandas as pd
import pytest

from intertx_spark.cli.commands.demo import WEATHER
from intertx_spark.errors import IntertxError
from intertx_spark.storage.folders import save

pytestmark = pytest.mark.usefixtures("spark")
MINE = ["mine", "events.csv", "--output", "out", "--time", "day", "--items", "event", "--maxspan", "1"]


@pytest.fixture
def events(intertx):
    days = [f"2024-03-{day:02},{'[b]ring' if day % 3 == 1 else 'open'}" for day in range(1, 30) if day % 3]
    Path("events.csv").write_text("\n".join(["day,event", *days]))


def test_mine_shows_saves_and_replaces_only_when_asked(intertx, events):
    first = intertx(*MINE, "--min-count", "5")
    assert first.status == 0
    assert "20 rows, 29 transactions (9 empty), 2 distinct items" in first.out
    assert "3 itemsets and 1 rule: 0 same-step, 1 forecast" in first.out
    assert "[b]ring@0 => open@1" in first.out
    assert "If [b]ring, expect open 1d later." in first.out
    assert "Starting Spark" in first.err
    assert "\x1b" not in first.out + first.err

    refused = intertx(*MINE, "--min-count", "50")
    assert (refused.status, refused.out) == (2, "")
    assert "overwrite" in refused.err
    assert pd.read_parquet("out/rules")["rule"].tolist() == ["[b]ring@0 => open@1"]

    empty = intertx(*MINE, "--min-count", "50", "--overwrite", "--json")
    summary = json.loads(empty.out)
    assert summary.items() <= json.loads(Path("out/summary.json").read_text()).items()
    assert (empty.status, summary["rules"]) == (0, 0)
    assert summary["notes"]
    assert all(note in empty.err for note in summary["notes"])


def test_a_missing_column_is_one_message_and_no_output(intertx, events):
    result = intertx(*MINE, "--min-count", "5", "--series", "shop")
    assert (result.status, result.out, result.err.count("Error: ")) == (2, "", 1)
    assert "shop" in result.err
    assert not Path("out").exists()


def test_the_demo_finds_the_rain_rule_that_pandas_counts(intertx):
    hours = pd.read_csv(WEATHER, parse_dates=["time_hour"])
    step = (hours["time_hour"] - pd.Timestamp("2013-01-01T00:00-05:00")) // pd.Timedelta("6h")
    steps = (
        hours.assign(wind=hours["wind_dir"].replace(0, None))
        .groupby(["origin", step])
        .agg({"precip": "sum", "wind": "last"})
    )
    steps = steps[steps.index.get_level_values(1) < step[hours["time_hour"] < "2013-09-01T00:00-04:00"].max() + 1]
    rain, wind = (
        set(steps.index[seen]) for seen in (steps["precip"] > 0, steps["wind"].astype(float).between(45, 134))
    )
    followed = sum((airport, step + 1) in rain for airport, step in rain & wind)

    result = intertx("demo")
    assert result.status == 0
    lines = result.out.partition("If rain=wet and wind=east, expect rain=wet 6h later.\n")[2].splitlines()
    assert lines[0].startswith(f"    held {followed / len(rain & wind):.0%} of the time; usually ")
    assert lines[1].startswith(f"    {followed} of {len(rain & wind)} times")
    assert "; certified (q " in lines[3]
    assert Path("intertx-demo/summary.json").exists()


def test_inspect_tells_what_each_threshold_would_find(intertx, events):
    result = intertx("inspect", *MINE[1:], "--json")
    assert "separated by commas" in result.err
    assert "2024-03-01  [b]ring" in result.err
    assert json.loads(result.out)["thresholds"][0] == {"min_support": 0.2, "min_count": 6, "items": 2, "pairs": 1}
    assert not Path("out").exists()


def test_a_saved_model_is_evaluated_reported_and_predicts(intertx, events):
    intertx(*MINE, "--min-count", "5")
    tested = intertx("evaluate", "out", "events.csv", "--output", "tested", "--json")
    assert json.loads(tested.out)["evaluation"]["tested"] == 1
    assert "overlaps the training data" in tested.err
    assert "held out: held 100% of the time; usually " in tested.err
    assert "10 of 10 times" in tested.err
    assert "Forecasts in the held-out data" in tested.err
    none = json.loads(intertx("evaluate", "out", "events.csv", "--consequent", "shut", "--json").out)
    assert (none["rules"], none["evaluation"]["scorecard"]) == (0, [])
    assert "1 of 1 rule matched" in intertx("show", "tested", "--max-q", "1").out

    summary = Path("tested/summary.json").read_bytes()
    Path("tested/report.html").unlink()
    assert intertx("report", "tested").status == 0
    assert b"<html" in Path("tested/report.html").read_bytes()
    assert intertx("report", "tested", "-o", "tested/summary.json", "--overwrite").status == 2
    assert Path("tested/summary.json").read_bytes() == summary

    Path("today.csv").write_text("day,event\n2024-04-01,[b]ring")
    assert "never replace" in intertx("predict", "out", "today.csv", "-o", "out", "--overwrite").err
    assert "day 2024-04-02: expect open" in intertx("predict", "out", "today.csv", "-o", "next").out
    assert pd.read_parquet("next/predictions")["item"].tolist() == ["open"]
    assert "1 prediction" in intertx("predict", "out", "today.csv", "--top", "1", "--consequent", "open").out
    assert "0 predictions" in intertx("predict", "out", "today.csv", "--consequent", "shut").out
    assert "0 predictions" in intertx("predict", "out", "today.csv", "--as-of", "2024-04-03").out
    assert "holds predictions, not a model" in intertx("show", "next").err


def test_a_table_that_is_short_of_rows_is_not_saved(spark, tmp_path):
    with pytest.raises(IntertxError, match="sees 2 of the 3 rules"):
        save(tmp_path, spark, {"rules": spark.range(2)}, {"rules": 3}, False)
    assert not (tmp_path / "summary.json").exists()
