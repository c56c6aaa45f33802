"""The examples in the manual and the docstrings, and the manual's links."""

import doctest
import re
from pathlib import Path

import pytest

import intertx_spark as itx
from intertx_spark.synthetic import generate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TINY = {"time": "t", "items": "x", "maxspan": 1, "min_count": 1}


def run_examples(text, names, title):
    """Returns the names that the examples define."""
    examples = doctest.DocTestParser().get_doctest(text, names, title, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples, clear_globs=False)
    assert attempted, title
    assert not failed, title
    return examples.globs


@pytest.mark.parametrize("page", [page for page in PAGES if "```pycon" in page.read_text()], ids=lambda page: page.name)
def test_examples_print_what_the_page_says(spark, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text(), re.DOTALL))
    run_examples(text, {"spark": spark}, page.name)


def test_every_public_docstring_has_an_example_that_runs(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    of_model = run_examples(itx.Model.__doc__, {}, "Model")
    for name, member in vars(itx.Model).items():
        if not name.startswith("_"):
            run_examples(member.__doc__, of_model, name)
    run_examples(itx.load.__doc__, of_model, "load")
    for function in itx.mine, itx.inspect, generate:
        run_examples(function.__doc__, {"spark": spark}, function.__name__)


def test_docstrings_name_every_column(spark):
    with itx.mine(spark.createDataFrame([(0, "a"), (1, "b")], "t int, x string"), **TINY) as model:
        tested = model.evaluated(spark.createDataFrame([(5, "a")], "t int, x string")).rules
        for columns, described in (
            (model.itemsets.columns, itx.Model.itemsets),
            (model.rules.columns, itx.Model.rules),
            (set(tested.columns) - set(model.rules.columns), itx.Model.evaluate),
        ):
            named = ", ".join(re.findall(r"(?m)^ *([\w, ]+) : ", described.__doc__)).split(", ")
            assert set(columns) <= set(named)


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_links_to_headings_lead_to_one():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text())]
    assert links
    broken = [
        (page.name, target, anchor)
        for page, target, anchor in links
        if anchor not in anchors(page.parent / target if target else page)
    ]
    assert broken == []
