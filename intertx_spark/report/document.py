"""Fills the templates: one file that holds its own data, styles and scripts."""

import base64
import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from importlib.resources import files
from typing import Any

import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined

from intertx_spark.model.display import labels_by_item, percent
from intertx_spark.model.ranking import best_rules
from intertx_spark.options import Options
from intertx_spark.report.figures import held_out, pair_map, periods, strength
from intertx_spark.report.pairs import strongest_pairs
from intertx_spark.report.rows import rule_rows, sample_of
from intertx_spark.report.wording import facts, figure, settings, step, timed
from intertx_spark.storage.saved import Page

REPORT = "report.html"
MOST_LISTED = 3000
MOST_SAMPLED = 2000


def render(summary: dict[str, Any], pages: Callable[[], Iterable[Page]], labels: pa.Table | None = None) -> bytes:
    """The report of a run. `pages` gives its rules afresh at each call, and they are read a page at a time."""
    options, names = Options.of_run(summary), labels_by_item(labels)
    rules = rule_rows(best_rules(pages(), MOST_LISTED, None, every_lag=True), options, names)
    sample = sample_of(pages(), summary["rules"], MOST_SAMPLED) if summary["rules"] > len(rules) else []
    charts = [
        strength(rules, sample),
        held_out(rules),
        pair_map(strongest_pairs(pages(), options, names), options, step(options)),
        periods(summary.get("periods", [])),
    ]
    drawn = [chart for chart in charts if chart]
    scripts = [*([_plotly()] if drawn else []), *map(_asset, ("drawing.js", "report.js"))]
    template = _templates().get_template("report.html")
    page = template.render(
        **facts(summary, options),
        settings=settings(summary, options),
        listed=len(rules),
        charts=drawn,
        style=_asset("report.css"),
        scripts=scripts,
        script_hashes=" ".join(map(_hash, scripts)),
        data={
            "rules": rules,
            "figures": {chart.name: chart.spec for chart in drawn},
            "timed": timed(options),
            "space": list(options.space),
            "step": step(options),
            "tested": "evaluation" in summary,
            "weighted": options.weighted,
        },
    )
    return page.encode(errors="replace")  # a file name may not be valid Unicode


def notebook_summary(summary: dict[str, Any], best: pa.Table, labels: pa.Table | None = None) -> str:
    options = Options.of_run(summary)
    template = _templates().get_template("notebook.html")
    return template.render(**facts(summary, options), rules=rule_rows(best, options, labels_by_item(labels)))


@cache
def _templates() -> Environment:
    loader = PackageLoader(__package__, "assets")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.filters.update(percent=percent, figure=figure)
    return templates


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _plotly() -> str:
    """Read as a file, because importing plotly's figure classes would cost more than the whole report."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


def _hash(script: str) -> str:
    """How a Content-Security-Policy names a script that may run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
