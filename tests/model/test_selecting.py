"""Selections and links of fresh and saved rules."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import intertx_spark as itx
from intertx_spark.errors import IntertxError
from intertx_spark.model.links import links
from intertx_spark.model.selecting import selected
from intertx_spark.model.table_sources import EncodedTable, SavedTable
from intertx_spark.model.tables import TableDecoder
from intertx_spark.options import Options
from intertx_spark.storage import folders
from tests.support.in_memory import mine_rows


def rows_of(table):
    return sorted((row for page in table.pages() for row in page.take(np.arange(len(page))).to_pylist()), key=str)


@pytest.fixture(params=[{"maxspan": 2}, {"within": ["1..2"]}], ids=str)
def mined(request, tmp_path):
    held = np.random.default_rng(1).random((400, 3)) < 0.3
    held[1:, 1] |= held[:-1, 0]
    rows = [
        (0, (step,), [item for item, there in zip("abc", row, strict=True) if there]) for step, row in enumerate(held)
    ]
    job, result = mine_rows(rows, {"min_count": 15, "min_confidence": 0.2, "max_length": 3, **request.param})
    fresh = EncodedTable("rules", TableDecoder(result.dictionary, job.options, pa.string()), result.rules)
    summary = result.summary | {"options": job.options.recorded()}
    saved = folders.save(tmp_path / "out", None, {"rules": fresh.for_the_driver(1)}, summary, False)
    return summary, fresh, SavedTable("rules", saved)


def test_a_selection_keeps_the_rules_that_pass_and_counts_them(mined):
    summary, *tables = mined
    expected = [r for r in rows_of(tables[0]) if r["consequent"][0]["item"] == "b" and r["confidence"] >= 0.6]
    assert 0 < len(expected) < summary["rules"]
    for table in tables:
        kept, counts = selected(table, summary, None, {"consequent": "b", "min_confidence": "60%"})
        assert rows_of(kept) == expected
        assert (counts["rules"], counts["baseline"]["rules"]) == (len(expected), len(expected))
        assert counts["forecast_rules"] == sum(rule["lead"] > 0 for rule in expected)
        assert counts["selections"] == [{"consequent": ["b"], "min_confidence": 0.6}]
        assert selected(table, summary, None, {"min_lift": 0})[1] == summary | {"selections": [{"min_lift": 0}]}
        nothing, counts = selected(table, summary, None, {"consequent": "z"})
        assert (counts["rules"], nothing.for_the_driver(1).schema) == (0, tables[0].schema())
        with pytest.raises(IntertxError, match="evaluate"):
            selected(table, summary, None, {"max_q": 0.05})


def test_each_pair_is_linked_by_its_rule_with_the_most_extra_hits(mined):
    summary, *tables = mined
    best = {}
    for rule in rows_of(tables[0]):
        pair = tuple(each["item"] for each in rule["antecedent"] + rule["consequent"])
        if len(pair) == len(set(pair)) == 2:
            best[pair] = max(best.get(pair, -np.inf), rule["freq"] - rule["baseline"] * rule["antecedent_freq"])
    for table in tables:
        found = links(table.pages(), None, Options.of_run(summary)).to_pylist()
        assert [((row["source"], row["target"]), row["extra_hits"]) for row in found] == sorted(
            best.items(), key=lambda link: -link[1]
        )
        assert (found[0]["source"], found[0]["target"]) == ("a", "b")


@pytest.mark.parametrize("loaded", [False, True])
def test_a_selected_model_predicts_evaluates_saves_and_loads(spark, tmp_path, loaded):
    log = pd.DataFrame({"day": range(600), "sky": np.random.default_rng(0).choice(["cloud", "sun", "fog"], 600)})
    log.loc[log["sky"].shift() == "cloud", "sky"] = "rain"
    model = itx.mine(
        log, spark=spark, time="day", items="sky", maxspan=1, min_count=5, min_confidence=0.1, holdout_from=300
    )
    if loaded:
        model.save(tmp_path / "out")
        model = itx.load(tmp_path / "out", spark)
    chosen = model.select(consequent="rain", max_q=0.05)
    chosen.save(tmp_path / "out", overwrite=True)
    again = itx.load(tmp_path / "out", spark)
    assert [(row.rule, row.q_value < 0.05) for row in again.rules.collect()] == [("cloud@0 => rain@1", True)]
    assert (again.summary["rules"], again.summary["evaluation"]["tested"]) == (1, 1)
    assert [row.item for row in chosen.predict(pd.DataFrame({"day": [700], "sky": ["cloud"]})).collect()] == ["rain"]
    assert chosen.evaluated(log.assign(day=log.day + 600)).summary["evaluation"]["significant"] == 1
