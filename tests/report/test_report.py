import base64
import hashlib
import html
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import intertx_spark as itx
from intertx_spark.mining.result import TEST_COUNTS, TEST_SHARES, EncodedBatch, ItemDictionary
from intertx_spark.model.display import percent
from intertx_spark.model.ranking import best_rules
from intertx_spark.model.tables import EncodedPage, TableDecoder
from intertx_spark.options import Options
from intertx_spark.report import notebook_summary, render
from intertx_spark.storage import folders

MARKUP = ["</script><img src=x onerror=alert(1)>", "<b>bold</b>", "<!--<script>", "&amp; %{x} {{ 1 }}"]
PERIODS = [{"start": f"<i>{n}</i>", "transactions": 50, "weight": n + 0.5, "candidates": 9 - n} for n in range(3)]


def result(items=("a", "b", "c"), lags=2, labels=None, tested=False, ranged=False, **given):
    """A summary and pages with a rule from every item to every item at every lag. Later rules are more confident."""
    options = {"time": "t", "items": ["item"], "maxspan": lags, "min_count": 1, **given}
    parsed, size = Options.parse(options), len(items)
    low = np.repeat(np.arange(lags + 1), size)[:, None].repeat(1 + len(parsed.space), axis=1)
    names = pa.array(list(items) * (lags + 1))
    dictionary = ItemDictionary(
        names, low, low + 2 * (low > 0) * ranged, ranged, labels and pa.array(labels * (lags + 1))
    )
    entries = np.argwhere(np.ones((size, size * lags))) + np.array([0, size])
    total = len(entries)
    confidence = np.linspace(0.3, 1, total)
    columns = {"confidence": confidence, "support": confidence / 10, "freq": (confidence * 100).astype(int)}
    same = {"lead": 1, "antecedent_freq": 100, "antecedent_support": 0.1, "consequent_support": 0.2, "baseline": 0.25}
    columns |= {name: np.full(total, value) for name, value in same.items()}
    columns["consequent_support"][0] = 0  # an infinite lift
    summary = {"options": options, "rules": total, "itemsets": total, "transactions": 1000, "notes": [str(items[0])]}
    reach = 64 if parsed.time else None
    summary |= {
        "cycles": ["1d"],
        "baseline": {"rules": total, "beating": total, "shuffle_steps": reach, "crowd": False},
    }
    if tested:
        columns |= {name: np.full(total, 10) for name in TEST_COUNTS}
        columns |= {name: np.where(np.arange(total) == 1, np.nan, 1 - confidence) for name in TEST_SHARES}
        summary["evaluation"] = {"transactions": 500, "tested": total, "significant": 2, "notes": []}
        summary["evaluation"] |= {"cycles": [], "shuffle_steps": 64, "crowd": False, "too_short": False}
    batch, form = (
        EncodedBatch(entries, columns, np.full(total, 2, np.uint8)),
        TableDecoder(dictionary, parsed, names.type, tested),
    )
    return summary, lambda: (EncodedPage(form, batch.take(slice(at, at + 1000))) for at in range(0, total, 1000))


def data_of(report):
    return json.loads(re.search(rb'<script id="data"[^>]*>(.*?)</script>', report)[1])


@pytest.fixture
def browse(tmp_path):
    """Opens a report, lets it run one more script, and gives what that returns."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")

    def run(report, body):
        probe = (
            "const texts = (query) => [...document.querySelectorAll(query)].map((node) => node.textContent);"
            f"onload = async () => {{ document.title = JSON.stringify(await (async () => {{ {body} }})()); }};"
        )
        digest = base64.b64encode(hashlib.sha256(probe.encode()).digest()).decode()
        page = report.decode().replace("script-src ", f"script-src 'sha256-{digest}' ", 1)
        (tmp_path / "report.html").write_text(f"{page}<script>{probe}</script>", encoding="utf-8")
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync dump-dom"
        flags += " disable-component-update enable-logging=stderr window-size=1300,900 virtual-time-budget=3000"
        flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
        command = [chromium, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
        done = subprocess.run(
            [*command, (tmp_path / "report.html").as_uri()], capture_output=True, encoding="utf-8", timeout=120
        )
        assert not re.findall(r".*CONSOLE.*(?:Uncaught|Content Security Policy).*", done.stderr)
        return json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout)[1]))

    return run


def test_markup_stays_text_and_the_table_works_in_a_browser(browse):
    summary, pages = result(MARKUP, tested=True)
    seen = browse(
        render(summary | {"periods": PERIODS}, pages),
        """
        const rules = () => texts("#rules td:nth-child(2)");
        const seen = { first: rules(), charts: texts(".js-plotly-plot").length, notes: texts(".note") };
        Object.assign(seen, { pairs: texts("#pairs .ytick"), periods: texts("#periods .xtick") });
        Plotly.Fx.hover("strength", [{ curveNumber: 0, pointNumber: 31 }]);
        seen.hover = texts("#strength .hovertext");
        byId("next").click();
        seen.paged = texts("#shown");
        const heading = [...document.querySelectorAll("th button")].find((b) => b.textContent === "Held-out");
        heading.click();
        seen.sorted = rules();
        byId("search").value = "<B>BOLD</B>@0 <!--";
        byId("search").dispatchEvent(new Event("input"));
        Object.assign(seen, { found: rules(), drawn: texts("#detail .entry") });
        byId("strength").emit("plotly_click", { points: [{ customdata: 20 }] });
        return { ...seen, clicked: texts(".chosen td:first-child"), images: document.images.length };
        """,
    )
    tag, bold, comment, entity = MARKUP
    assert seen["first"][0] == f"{entity}@0 => {entity}@2"
    assert seen["hover"][0].startswith(seen["first"][0])
    assert (seen["charts"], seen["images"], seen["notes"]) == (4, 0, [tag])
    assert f"{bold} → {entity}" in seen["pairs"]
    assert seen["periods"] == [period["start"] for period in PERIODS]
    assert seen["paged"] == ["13 to 24 of 32"]
    assert seen["sorted"][:2] == [f"{tag}@0 => {tag}@1", f"{tag}@0 => {comment}@1"]  # the null between them goes last
    assert seen["found"] == [f"{bold}@0 => {comment}@1", f"{bold}@0 => {comment}@2"]
    assert seen["drawn"] == [f"If {bold}", f"Then {comment}"]
    assert seen["clicked"] == ["21"]


def test_the_page_and_the_notebook_lead_with_a_bad_verdict_and_say_what_is_usual(browse):
    summary, pages = result(tested=True, series="<b>shop")
    summary["evaluation"]["significant"] = 0
    report, notebook = render(summary, pages), html.unescape(notebook_summary(summary, best_rules(pages(), 8)))
    parts = ["main > *", "h2", "#detail", "#rules tr"]
    lead, heading, detail, row = browse(report, f"return {parts}.map((query) => texts(query)[0]);")
    assert row.endswith("<0.001yes")
    assert lead.startswith("No rule is certified")
    assert heading.startswith("Uncertified rules")
    for text in detail, notebook:
        assert "100% of the time; usually 25% for the same <b>shop at such times" in text
    assert notebook.index(lead) < notebook.index("the time of day") < notebook.index("Uncertified rules")


def test_the_page_rounds_shares_as_python_does(browse):
    shares = [None, 0, 1e-7, 0.00125, 0.056, 0.0999, 0.125, 0.285, 0.9949, 0.995, 0.9975, 0.99999, 1]
    expected = ["n/a", "0%", "0.00001%", "0.13%", "5.6%", "10%", "13%", "28%", "99%", "99.5%", "99.8%", "99.9%", "100%"]
    assert list(map(percent, shares)) == expected
    assert browse(render(*result()), f"return {json.dumps(shares)}.map(percent);") == expected


def test_ranges_are_bars_and_space_is_a_grid(browse):
    seen = browse(
        render(*result(ranged=True, space={"<u>x": 1, "y": 1})),
        """
        const boxes = (query) => [...document.querySelectorAll(query)].map((n) => n.getBoundingClientRect().width);
        return { bars: boxes(".track i"), cells: boxes(".map i"), units: texts(".unit") };
        """,
    )
    assert seen["bars"][1] > 5 * seen["bars"][0]
    assert seen["cells"][1] == pytest.approx(3 * seen["cells"][0], abs=1)
    assert seen["units"] == ["Time, in steps", "Step 0", "Step 2..4", "Cells: <u>x →, y ↑"]


def test_a_large_result_is_bounded_and_says_what_is_left_out():
    report = render(*result(range(100), lags=6))
    data = data_of(report)
    assert len(data["rules"]) == 3000
    assert data["rules"][0]["rule"] == "99@0 => 99@6"
    assert b"first 3,000 of 60,000" in report
    assert b"of the 60,000 rules between two single items" in report
    sample = data["figures"]["strength"]["data"][0]["y"]
    assert len(set(sample)) == 2000
    assert np.mean(sample) == pytest.approx(0.65, abs=0.02)
    assert np.shape(data["figures"]["pairs"]["data"][0]["z"]) == (24, 6)


def test_the_heat_map_has_each_pairs_lift_at_each_lag():
    figure = data_of(render(*result("ab")))["figures"]["pairs"]
    lifts = dict(zip(figure["layout"]["yaxis"]["ticktext"], figure["data"][0]["z"], strict=True))
    assert lifts == {"a → a": [None, 2.5], "a → b": [2, 3], "b → a": [3.5, 4.5], "b → b": [4, 5]}


def test_without_lags_the_heat_map_has_no_false_blanks():
    lifts = data_of(render(*result(range(30), lags=1, time=None, maxspan=0)))["figures"]["pairs"]["data"][0]["z"]
    assert np.shape(lifts) == (24, 24)
    assert None not in np.ravel(lifts)


@pytest.mark.parametrize("label", ["tea, green => <b>", "x@1, y"])
@pytest.mark.parametrize("lags", [{}, {"time": None, "maxspan": 0}])
def test_drawings_use_labels_whatever_they_hold(label, lags):
    labels = pa.table({"item": [str(2**62 + 1)], "label": [label]})
    rules = data_of(render(*result([1, 2**62 + 1], labels=["1", label], label="name", **lags), labels))["rules"]
    assert [item["name"] for item in rules[0]["items"]] == [label, label]
    assert {item["name"] for rule in rules for item in rule["items"]} == {"1", label}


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
