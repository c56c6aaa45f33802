import csv
import html
import json
import shutil

import pyarrow as pa
import pytest

from intertx_spark.model.display import percent
from intertx_spark.model.ranking import best_rules
from intertx_spark.report import notebook_summary, render
from tests.report.browser import Browser
from tests.report.results import MARKUP, PERIODS, result

SCORECARD = [
    {"forecaster": "rules", "min_confidence": 0.3, "forecasts": 900, "precision": 0.4, "recall": 0.8},
    {"forecaster": "rules", "min_confidence": 0.9, "forecasts": 50, "precision": 0.7, "recall": 0.1},
    {"forecaster": "rules", "min_confidence": 1, "forecasts": 0, "precision": None, "recall": 0},
    {"forecaster": "persistence", "min_confidence": None, "forecasts": 400, "precision": 0.5, "recall": 0.5},
]
CHOSEN = 'texts(".chosen .rule")'
IN_VIEW = 'box(".sentence").top >= 0 && box(".sentence").bottom <= innerHeight'


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    browser = Browser(chromium, tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


def full_report(items, **given):
    summary, pages = result(items, tested=True, **given)
    summary["evaluation"]["scorecard"] = SCORECARD
    return render(summary | {"periods": PERIODS}, pages)


def test_markup_stays_text_and_the_table_sorts_and_turns(page):
    tag, bold, comment, entity = MARKUP
    page.open(full_report(MARKUP))
    assert page.get("listed()[0]") == f"{entity}@0 => {entity}@2"
    assert page.get('[all(".js-plotly-plot").length, document.images.length, texts(".note")]') == [4, 0, [tag]]
    assert f"{bold} → {entity}" in page.get('texts("#pairs th")')
    assert set(page.get('texts("#network .node")')) == set(MARKUP)
    assert page.get('texts("#periods .xtick")') == [period["start"] for period in PERIODS]
    hover = 'Plotly.Fx.hover("{0}", [{{ curveNumber: {1}, pointNumber: {2} }}]); return texts("#{0} .hovertext")[0];'
    assert page.run(hover.format("strength", 0, 31)).startswith(entity)
    page.click("#next")
    assert page.get('texts("#shown")') == ["13 to 24 of 32"]
    page.click("th.prediction_rate button")
    assert page.get("listed()")[:2] == [f"{tag}@0 => {tag}@1", f"{tag}@0 => {comment}@1"]  # the null between goes last
    page.run('set("search", "<B>BOLD => <!--")')
    assert page.get("listed()") == [f"{bold}@0 => {comment}@1", f"{bold}@0 => {comment}@2"]
    assert page.get('texts("#detail .entry")') == [f"If {bold}", f"Then {comment}"]


def test_items_are_chosen_exactly_and_by_side_and_the_address_restores_the_view(page):
    report = render(*result([1, 9, 11], lags=1, ranged=True))
    page.open(report)

    def pairs(name, value):
        rules = page.run(f'byId("clear").click(); set("{name}", "{value}"); return listed();')
        return {tuple(int(side.partition("@")[0]) for side in rule.split("=>")) for rule in rules}

    assert pairs("if", 1) == pairs("search", "1 =>") == {(1, 1), (1, 9), (1, 11)}
    assert pairs("then", 9) == pairs("search", "=> 9") == {(1, 9), (9, 9), (11, 9)}
    assert pairs("item", 1) == pairs("search", 1) == {(1, 1), (1, 9), (1, 11), (9, 1), (11, 1)}
    assert pairs("search", 3) == set()  # every rule has it, as an offset
    assert page.get('[byId("detail").textContent, byId("download").disabled]') == ["No rule is chosen.", True]
    pairs("if", 9)
    for query in "th.lift button", "th.lift button", "#rules tr:nth-child(2)":
        page.click(query)
    state = f'[listed(), {CHOSEN}, byId("if").value, texts("[aria-sort=ascending]")]'
    expected = [[f"9@0 => {item}@1..3" for item in (1, 9, 11)], ["9@0 => 9@1..3"], "9", ["Lift"]]
    assert page.get(state) == expected
    page.open(report, address=page.get("location.hash"))
    assert page.get(state) == expected
    page.open(report, address="#if=gone&sort=-nothing&rule=%&confidence=x")
    assert len(page.get("listed()")) == 9


def test_every_point_cell_node_and_arrow_leads_to_its_rules(page):
    page.open(full_report("ab", figures={"q_value": [0.5] * 4 + [0.0002] * 4, "prediction_rate": [0.125]}))
    assert page.get('texts("#network .lag")') == ["2 ✓", "2"]
    page.click("#network .lag.certified")
    assert page.get(f"[listed(), {IN_VIEW}]") == [["b@0 => a@2", "b@0 => a@1"], True]
    page.click("#network .uncertified polygon")
    assert page.get(CHOSEN) == ["a@0 => b@2"]
    page.click("#network .node[title=a]")
    assert page.get('[listed().length, byId("item").value]') == [6, "a"]
    assert page.get('texts("#pairs tbody tr")')[:2] == ["b → b+55+75", "b → a+45+65"]
    page.click("#pairs td")
    assert page.get(f"[{CHOSEN}, {IN_VIEW}]") == [["b@0 => b@1"], True]
    page.click("#strength .point", 1)
    assert page.get(CHOSEN) == ["a@0 => b@1"]
    page.click("#held-out .scatterlayer .point", -1)
    assert page.get(CHOSEN) == ["b@0 => b@2"]
    assert "held-out data: held 13%" in page.get('byId("held-out").data.at(-1).text.at(-1)')
    assert page.get('texts("#scorecard + table tr")')[-2:] == ["Confidence from 100%0n/a0%", "Persistence40050%50%"]
    page.click("#scorecard .scatterlayer .point", 1)
    assert page.get("listed()") == ["b@0 => b@2", "b@0 => a@2"]
    page.click("#scorecard + table button", -1)
    assert page.get("listed()") == ["b@0 => b@2"]


def test_the_scorecard_says_when_the_rules_lose():
    summary, pages = result(tested=True)
    for scorecard, loses in (SCORECARD, False), (SCORECARD[1:], True), ([], False):
        summary["evaluation"]["scorecard"] = scorecard
        assert (b"lose to persistence" in render(summary, pages)) == loses


def test_the_download_has_the_filtered_rules_and_no_formula(page, tmp_path):
    items = ['=1+1,"x"', "+a", "-b", "@c", "'d", "é\nf"]
    page.open(render(*result(items, lags=3)))
    page.send("Page.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    page.run('set("then", "+a")')
    page.click("#download")
    page.wait("Page.downloadProgress", state="completed")
    with (tmp_path / "rules.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    safe = [*(f"'{item}" for item in items[:-1]), items[-1]]
    assert sorted(row["rule"] for row in rows) == sorted(f"{item}@0 => +a@{n}" for item in safe for n in (1, 2, 3))
    assert {row["baseline"] for row in rows} == {"0.25"}


def test_narrow_screens_show_every_figure_and_tabbing_chooses_nothing(page):
    page.open(full_report([f"JUMBO BAG, RED RETROSPOT NUMBER {n}" for n in range(6)]), width=390)
    page.run('byId("next").focus()')
    first = page.get(CHOSEN)
    for _ in range(page.get("columns.length") + 3):
        page.press("Tab")
    assert page.get(CHOSEN) == first
    page.press("Enter")
    assert page.get(f"[{CHOSEN}[0] === listed()[2], {IN_VIEW}]") == [True, True]
    page.resize(30)  # as in a hidden frame
    page.run('dispatchEvent(new Event("resize"))')
    for width in 390, 1024, 1400:
        page.resize(width)
        seen = page.run(
            """await new Promise((done) => setTimeout(done, 300));
            const boxes = (query) => all(query).map((node) => node.getBoundingClientRect());
            return [
              boxes("section, .node").every((each) => each.left >= 0 && each.right <= innerWidth),
              boxes("#rules td").every((each) => each.right <= box("#list").right),
              all("#rules td").every((cell) => cell.scrollWidth <= cell.clientWidth + 1),
              boxes("#pairs td").every((each) => each.width >= 30),
            ];"""
        )
        assert seen == [True] * 4, width


def test_the_page_and_the_notebook_lead_with_a_bad_verdict_and_say_what_is_usual(page):
    summary, pages = result(tested=True, series="<b>shop", step="6h", figures={"q_value": [0.0503]})
    summary["evaluation"]["significant"] = 0
    page.open(render(summary, pages))
    notebook = html.unescape(notebook_summary(summary, best_rules(pages(), 8)))
    lead, heading, detail, row = page.get('["main > *", "h2", "#detail", "#rules tr"].map((query) => texts(query)[0])')
    assert row.endswith("0.0503no")
    assert lead.startswith("No rule is certified")
    assert heading.startswith("Uncertified rules")
    assert "Given c, expect c 12 hours later." in detail
    for text in detail, notebook:
        assert "100% of the time; usually 25% for the same <b>shop at such times" in text
        assert "ot certified (q 0.0503)" in text
    assert notebook.index(lead) < notebook.index("the time of day") < notebook.index("Uncertified rules")
    shares = [None, 0, 1e-7, 0.00125, 0.056, 0.0999, 0.125, 0.285, 0.9949, 0.995, 0.9975, 0.99999, 1]
    expected = ["n/a", "0%", "0.00001%", "0.13%", "5.6%", "10%", "13%", "28%", "99%", "99.5%", "99.8%", "99.9%", "100%"]
    assert list(map(percent, shares)) == page.get(f"{json.dumps(shares)}.map(percent)") == expected


def test_weighted_and_plain_figures_have_lines_of_their_own(page):
    figures = {"freq": [40], "unweighted_support": [0.04]}
    weights = {"period": 5, "half_life": 2, "min_support": 0.01, "min_count": None}
    labels = pa.table({"item": ["a"], "label": ["tea, green"]})
    page.open(render(*result("a", labels=["tea, green"], label="name", figures=figures, **weights), labels))
    rates = page.get('texts(".rate")')
    assert (rates[0], rates[-1]) == ("Confidence, by weight100%", "Held 40 of 100 times, each counted once40%")
    assert page.get('texts(".sentence b")') == ["tea, green", "tea, green"]


def test_ranges_are_bars_and_maps_have_north_up_and_a_scale(page):
    page.open(render(*result(ranged=True, space={"<u> lat": 0.5, "Longitude": 2})))
    bars, cells = (page.get(f'all("{query}").map((node) => node.offsetWidth)') for query in (".track i", ".map i"))
    assert bars[1] > 5 * bars[0]
    assert cells[1] == pytest.approx(3 * cells[0], abs=1)
    assert page.get('texts(".unit")')[-1] == "east →, north ↑. A cell is 2 of Longitude by 0.5 of <u> lat."
    assert "c 2 to 4 steps later, 2 to 4 cells north and 2 to 4 cells east." in page.get('texts(".sentence")[0]')
    seen = page.run(
        """const [rule] = run.rules;
        rule.items[1].at = [[0, 0], [-2, -2], [0, 0]];
        choose(rule);
        const [from, to] = [box(".map .if"), box(".map .then")];
        return [to.x - from.x, Math.round((to.y - from.y) / from.height), texts(".sentence")[0]];"""
    )
    assert seen[:2] == [0, 2]
    assert "in the same step, 2 cells south." in seen[2]
