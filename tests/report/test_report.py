import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import intertx_spark as itx
from intertx_spark.model.display import q_text
from intertx_spark.model.ranking import best_rules
from intertx_spark.report import item_rules as by_item
from intertx_spark.report import notebook_summary, render
from intertx_spark.storage import folders
from tests.report.results import data_of, result


def test_a_large_result_is_bounded_and_says_what_is_left_out():
    report = render(*result(range(100), lags=6))
    data = data_of(report)
    assert data["rules"][0]["rule"] == "99@0 => 99@6"
    assert 3000 < len({rule["rule"] for rule in data["rules"]}) == len(data["rules"]) < 10_000
    assert f"holds {len(data['rules']):,} of the 60,000 rules: the best 3,000".encode() in report
    assert b"each item's 25 best" in report
    assert b"of the 60,000 rules between two single items" in report
    assert [rule["names"][0] for rule in data["rules"]].count("0") >= 25  # the worst of all the rules
    sample = data["figures"]["strength"]["data"][0]
    assert len(set(sample["y"])) == 1000
    assert np.mean(sample["y"]) == pytest.approx(0.65, abs=0.02)
    assert [data["rules"][place]["confidence"] for place in sample["customdata"]] == sample["y"]
    assert np.shape(data["figures"]["pairs"]["cells"]) == (24, 6)


def test_each_item_keeps_its_best_and_most_frequent_rules_on_either_side(monkeypatch):
    random = np.random.default_rng(0)
    figures = {"confidence": random.permutation(3200) / 3200, "freq": random.permutation(3200)}
    _, pages = result(range(40), figures=figures)
    rules = pa.concat_tables(page.take(np.arange(len(page))) for page in pages()).to_pandas()

    def expected(depth):
        items = [rules[side].map(lambda entries: entries[0]["item"]) for side in ("antecedent", "consequent")]
        ranks = [rules[name].groupby(item).rank(ascending=False) for item in items for name in figures]
        return set(rules.rule[np.min(ranks, axis=0) <= depth])

    assert set(by_item.item_rules(pages(), 10**7).rules["rule"].to_pylist()) == expected(25)
    for held, most_bytes in (1000, 10**7), (10**6, 100_000):
        monkeypatch.setattr(by_item, "_MOST_HELD", held)
        found = by_item.item_rules(pages(), most_bytes)
        assert 0 < found.depth <= 6
        assert expected(found.depth) <= set(found.rules["rule"].to_pylist()) < expected(found.depth + 1)


def test_an_items_tied_rules_do_not_depend_on_the_order_of_the_pages():
    _, pages = result(range(40), figures={"confidence": [0.5], "freq": [50]})
    forward, backward = (by_item.item_rules(list(pages())[::way], 10**7).rules["rule"].to_pylist() for way in (1, -1))
    assert forward == backward


def test_without_lags_the_heat_map_has_no_false_blanks():
    cells = data_of(render(*result(range(30), lags=1, time=None, maxspan=0)))["figures"]["pairs"]["cells"]
    assert np.shape(cells) == (24, 24)
    assert None not in np.ravel(cells)


def test_points_are_shaded_by_what_is_over_the_baseline_and_without_one_by_lift():
    def shades(baseline):
        figures = data_of(render(*result("ab", figures={"baseline": baseline})))["figures"]
        return figures["strength"]["data"][-1]["marker"]["color"][-2:], "network" in figures

    assert shades([0.25]) == ([65, 75], True)
    assert shades([np.nan]) == ([4.5, 5], False)


def test_q_keeps_its_digits_and_its_side_of_the_threshold():
    values = [None, 0, 1.2e-12, 0.0002, 0.049999, 0.05, 0.050001, 0.0503, 1]
    assert list(map(q_text, values)) == ["n/a", "<1e-300", "1.2e-12", "0.0002", "0.05", "0.05", "0.0501", "0.0503", "1"]


def test_rows_and_options_are_told_in_words():
    bins = {"wind": {"edges": [8, 15], "labels": ["calm", "breeze", "gale"]}, "temp": {"quantiles": 4}}
    summary, pages = result(tested=True, bins=bins)
    summary["evaluation"]["rows"] = 30
    report = render(summary | {"rows": 70}, pages)
    for words in "70</strong> training rows", "30</strong> held-out rows", "<dd>4 quantiles", "<dd>item<":
        assert words.encode() in report
    assert b"calm below 8, breeze from 8, gale from 15" in report


def test_items_that_share_a_label_are_told_apart():
    labels = pa.table({"item": ["1", "2"], "label": ["tea", "tea"]})
    data = data_of(render(*result([1, 2], labels=["tea", "tea"], label="name"), labels))
    assert (data["items"], len(data["rules"])) == ([["1", "tea (1)"], ["2", "tea (2)"]], 8)


@pytest.mark.parametrize("label", ["tea, green => <b>", "x@1, y"])
@pytest.mark.parametrize("lags", [{}, {"time": None, "maxspan": 0}])
def test_drawings_use_labels_whatever_they_hold(label, lags):
    labels = pa.table({"item": [str(2**62 + 1)], "label": [label]})
    rules = data_of(render(*result([1, 2**62 + 1], labels=["1", label], label="name", **lags), labels))["rules"]
    assert rules[0]["names"] == [label, label]
    assert {name for rule in rules for name in rule["names"]} == {"1", label}


@pytest.mark.parametrize(("rules", "words"), [(True, b"No rule met"), (False, b"itemsets only")])
def test_no_rules(rules, words):
    summary = result(rules=rules)[0] | {"rules": 0}
    report = render(summary, list)
    assert words in report
    assert len(report) < 50_000
    assert "<table>" not in notebook_summary(summary, best_rules([], 8))


def test_a_saved_result_gives_the_same_report_without_spark_or_numba(tmp_path):
    summary, pages = result(tested=True, reader_options={"password": "hunter2"})
    rules = pa.concat_tables(page.take(np.arange(len(page))) for page in pages())
    folders.save(tmp_path / "out", None, {"rules": rules, "itemsets": rules}, summary, False)
    script = """if True:
        import sys
        from intertx_spark import report
        from intertx_spark.storage import folders
        saved = folders.open_result(sys.argv[1])
        sys.stdout.buffer.write(report.render(saved.summary, lambda: saved.pages("rules")))
        assert not {"pyspark", "numba", "plotly.graph_objects"} & set(sys.modules)
    """
    report = subprocess.check_output([sys.executable, "-c", script, tmp_path / "out"])
    assert data_of(report) == data_of(render(summary, pages))
    assert b"hunter2" not in report
    assert b"default-src 'none'" in report


def test_a_model_saves_its_report_and_shows_itself_in_a_notebook(spark, tmp_path):
    log = pd.DataFrame({"t": range(20), "item": ["<b>on</b>", "off"] * 10})
    model = itx.mine(spark.createDataFrame(log), time="t", items="item", maxspan=1, min_count=5, min_lead=1)
    model.save(tmp_path)
    assert data_of((tmp_path / "report.html").read_bytes())["rules"][0]["rule"] == "<b>on</b>@0 => off@1"
    assert model.summary["manifest"]["extras"] == ["report.html"]
    assert "&lt;b&gt;on&lt;/b&gt;@0 =&gt; off@1" in model._repr_html_()
    assert "<b>" not in model._repr_html_()
