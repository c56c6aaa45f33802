"""What `compare` flags: next to nothing on two samples of one source, and every planted change."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner

import intertx_spark as itx
from intertx_spark.cli.commands.compare import compare
from intertx_spark.model.comparing.comparison import Comparison
from intertx_spark.model.comparing.runs import Run
from intertx_spark.model.selecting import selected
from intertx_spark.model.table_sources import EncodedTable
from intertx_spark.model.tables import TableDecoder
from intertx_spark.storage import folders
from tests.support.in_memory import mine_rows
from tests.test_docs import run_examples

STEPS = 8000
BASE = {"min_support": 0.01, "min_confidence": 0.2, "max_length": 3, "max_tested": 0}


def events(random):
    held = random.random((STEPS, 10)) < np.linspace(0.05, 0.3, 10)
    held[1:, 1] |= held[:-1, 0] & (random.random(STEPS - 1) < 0.5)
    return {f"e{number}": column for number, column in enumerate(held.T)}


def signals(random):
    """Slow and fast signals, each cut into three bins."""
    columns = {}
    for number, memory in enumerate([0.99, 0.98, 0.95, 0.9, 0.5]):
        values = pd.Series(random.normal(size=STEPS + 500)).ewm(alpha=1 - memory).mean().to_numpy()[500:]
        level = np.digitize(values / np.sqrt((1 - memory) / (1 + memory)), [-0.5, 0.5])
        columns |= {f"s{number}={part}": level == part for part in range(3)}
    return columns


def mined(columns, series=None, **given):
    """`series` has each step's series."""
    names, held = np.array(list(columns)), np.array(list(columns.values())).T
    job, result = mine_rows(
        [(0 if series is None else series[step], (step,), names[row].tolist()) for step, row in enumerate(held)],
        BASE | given,
    )
    form = TableDecoder(result.dictionary, job.options, pa.string())
    tables = {name: EncodedTable(name, form, getattr(result, name)) for name in ("itemsets", "rules")}
    options = replace(job.options, series=()) if series is None else job.options
    return Run(result.summary | {"options": options.recorded()}, tables, {})


def changes(old, new):
    comparison = Comparison(old, new)
    return {row["rule"]: row["change"] for table in comparison.tables(comparison.rows()) for row in table.to_pylist()}


SETTINGS = {
    "lags": {"maxspan": 2},
    "same step": {"min_support": 0.003},
    "ranges": {"within": ["1..8"]},
    "weights": {"maxspan": 1, "period": 200, "half_life": 3},
    "top k": {"maxspan": 2, "top_k": 300, "min_support": None},
    "lift": {"maxspan": 2, "min_lift": 1.05},
    "improvement": {"maxspan": 2, "min_improvement": 0.01},
    "template": {"maxspan": 2, "consequent": ["*1", "*2"], "min_confidence": 0.05},
}


def flagged_share(source, setting, seed):
    random = np.random.default_rng(seed)
    found = changes(*(mined(source(random), **SETTINGS[setting]) for _ in range(2)))
    assert len(found) > 20
    return np.mean([change != "steady" for change in found.values()])


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("source", [events, signals])
def test_two_samples_of_one_source_are_steady(source, setting):
    assert max(flagged_share(source, setting, seed) for seed in range(2)) <= 0.02


def test_two_samples_of_unlike_series_are_steady():
    def sample(random):
        series = np.arange(STEPS) // 800
        held = random.random((STEPS, 8)) < random.uniform(0.02, 0.6, (10, 8))[series]
        return mined({f"e{number}": column for number, column in enumerate(held.T)}, series, maxspan=1)

    for random in map(np.random.default_rng, range(3)):
        assert np.mean([change != "steady" for change in changes(sample(random), sample(random)).values()]) <= 0.02


def planted(random, source, rates):
    columns = source(random)
    for name, rate in rates.items():
        cause = random.random(STEPS) < 0.12
        effect = np.roll(cause & (random.random(STEPS) < rate), 1) | (random.random(STEPS) < 0.005)
        columns |= {name: cause, name.upper(): effect}
    return columns


@pytest.mark.parametrize("setting", ["lags", "ranges", "weights", "lift", "improvement"])
@pytest.mark.parametrize("source", [events, signals])
def test_planted_changes_are_flagged(source, setting):
    random = np.random.default_rng(5)
    before, after = {"a": 0, "b": 0.9, "c": 0.4, "d": 0.9, "f": 0.6}, {"a": 0.9, "b": 0, "c": 0.9, "d": 0.4, "f": 0.6}
    found = changes(*(mined(planted(random, source, rates), **SETTINGS[setting]) for rates in (before, after)))
    lag = "1..8" if setting == "ranges" else "1"
    verdicts = [found[f"{name}@0 => {name.upper()}@{lag}"] for name in before]
    assert verdicts == ["new", "gone", "stronger", "weaker", "steady"]


@pytest.mark.parametrize(
    "narrower",
    [
        *({"maxspan": 1}, {"max_length": 2}, {"min_support": 0.05}, {"min_confidence": 0.5}, {"min_lift": 2}),
        *({"top_k": 5}, {"min_improvement": 0.05}, {"consequent": "e1"}, {"require": "e0@0"}, {"repeats": False}),
        *({"min_lead": 1}, {"max_lead": 0}, {"rules": False}),
    ],
    ids=str,
)
def test_a_rule_that_other_options_leave_out_is_steady(narrower):
    columns = planted(np.random.default_rng(1), events, {"a": 0.9})
    wide, narrow = mined(columns, maxspan=2), mined(columns, **{"maxspan": 2} | narrower)
    assert narrow.summary["rules"] < wide.summary["rules"]
    for found in changes(wide, narrow), changes(narrow, wide):
        assert (len(found), set(found.values())) == (wide.summary["rules"], {"steady"})


def test_a_rule_that_a_selection_left_out_is_steady():
    whole = mined(events(np.random.default_rng(1)), maxspan=2)
    rules, summary = selected(whole.rules, whole.summary, None, {"consequent": "e9", "min_confidence": 0.3})
    assert set(changes(whole, Run(summary, {**whole.tables, "rules": rules}, {})).values()) == {"steady"}


def binned(edges):
    labels = [f"<{edges[0]}", f"{edges[0]}..{edges[1]}", f">={edges[1]}"]
    run = mined({f"w={label}": np.arange(900) % 3 == at for at, label in enumerate(labels)}, maxspan=1)
    return replace(run, summary=run.summary | {"bins": [{"column": "w", "by": None, "edges": edges, "labels": labels}]})


def test_quantile_edges_may_drift_but_not_move():
    found = changes(binned([5, 9]), binned([5.2, 8.9]))
    assert (len(found), found["w=<5.2@0 => w=5.2..8.9@1"], set(found.values())) == (3, "steady", {"steady"})
    with pytest.raises(itx.IntertxError, match="edges of w moved from 5,9 to 8,12"):
        Comparison(binned([5, 9]), binned([8, 12]))
    with pytest.raises(itx.IntertxError, match="w has a bin for 0 alone in only one"):
        Comparison(binned([0, 9]), binned([5e-324, 9]))


CLOCK = {"unit": "second", "size": "3600", "zone": "UTC", "zoned": True}


@pytest.mark.parametrize(
    ("options", "clock", "parent", "reason"),
    [
        ({"step": "2h"}, {"size": "7200"}, "p", "step is '1h' in the old run and '2h'"),
        ({}, {"zone": "Asia/Tokyo"}, "p", "timezone is 'UTC'"),
        ({"holes": "skip"}, {}, "p", "holes is 'empty'"),
        ({"level": 1}, {}, "p", "level is not set"),
        ({"bins": {"w": [1, 2]}}, {}, "p", "bins is not set"),
        ({}, {}, "q", "the parent of 'c'"),
    ],
)
def test_runs_that_mean_different_things_are_refused(options, clock, parent, reason):
    def run(options, clock, parent):
        summary = {"options": {"time": "t", "step": "1h"} | options, "clock": CLOCK | clock}
        return Run(summary, {}, {"hierarchy": pa.table({"child": ["c"], "parent": [parent]})})

    with pytest.raises(itx.IntertxError, match=reason):
        Comparison(run({}, {}, "p"), run(options, clock, parent))


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random, runs = np.random.default_rng(2), []
    for name, rates in ("old", {"a": 0, "b": 0.4}), ("new", {"a": 0.9, "b": 0.9}):
        runs.append(run := mined(planted(random, events, rates), maxspan=1, max_length=2))
        folders.save(name, None, {k: table.for_the_driver(1) for k, table in run.tables.items()}, run.summary, False)
    return changes(*runs)


def test_the_command_says_what_changed_and_exports_it(saved):
    result = CliRunner().invoke(compare, ["old", "new", "--json", "-o", "changes.csv"], catch_exceptions=False)
    counts = Counter(saved.values())
    assert f"{counts['new']} new, 1 stronger; {counts['steady']} steady." in result.stderr
    assert "before: not listed" in result.stderr
    [stronger] = json.loads(result.stdout)["clearest"]["stronger"]
    assert stronger["rule"] == "b@0 => B@1"
    assert [stronger["old_confidence"], stronger["new_confidence"]] == pytest.approx([0.4, 0.9], abs=0.05)
    assert pd.read_csv("changes.csv").set_index("rule")["change"].to_dict() == saved


def test_models_and_folders_give_a_frame(spark, saved, tmp_path):
    rows = itx.compare(itx.load("old", spark), tmp_path / "new").collect()
    assert {row.rule: row.change for row in rows} == saved
    assert [(row.old_freq, row.new_freq > 800) for row in rows if row.rule == "a@0 => A@1"] == [(None, True)]
    with pytest.raises(itx.IntertxError, match="new must be a model"):
        itx.compare("old", 3)


def test_baskets_with_uneven_weights_are_steady(spark):
    def sample(seed):
        random = np.random.default_rng(seed)
        basket, item = np.nonzero(random.random((4000, 12)) < 0.3)
        rows = pd.DataFrame({"basket": basket, "item": item, "value": random.lognormal(0, 1.5, 4000)[basket]})
        return itx.mine(rows, spark=spark, basket="basket", items="item", weight="value", **BASE)

    found = itx.compare(sample(1), sample(2)).toPandas()
    assert len(found) > 500
    assert (found["change"] != "steady").mean() <= 0.02


def test_the_docstring_example_runs(spark):
    run_examples(itx.compare.__doc__, {}, "compare")
