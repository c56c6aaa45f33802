"""Fills the templates: one file that holds its own data, styles and scripts."""

import base64
import gc
import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any

import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined

from intertx_spark.model.display import labels_by_item, percent
from intertx_spark.model.findings import circumstances
from intertx_spark.model.ranking import best_rules
from intertx_spark.options import Options
from intertx_spark.report.figures import held_out, pair_map, periods, strength
from intertx_spark.report.item_rules import item_rules
from intertx_spark.report.network import network, strongest_links
from intertx_spark.report.pairs import strongest_pairs
from intertx_spark.report.rows import Listing, rule_rows, sample_of
from intertx_spark.report.scorecard import scorecard
from intertx_spark.report.wording import facts, figure, settings, step, timed
from intertx_spark.storage.saved import Page

REPORT = "report.html"
MOST_BEST = 3000
MOST_SAMPLED = 1000
_RULE_BYTES = 8_000_000  # plotly.js and the charts take up to 7 MB more
_LEAST_ITEM_BYTES = 1_000_000
_SCRIPTS = ("format", "data", "sentence", "drawing", "detail", "filter", "csv", "table", "network", "heatmap", "charts")


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The rules' rows would set off a search of the whole heap, which takes as long as all the rest of a report."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_garbage_collection()
def render(summary: dict[str, Any], pages: Callable[[], Iterable[Page]], labels: pa.Table | None = None) -> bytes:
    """The report of a run. `pages` gives its rules afresh at each call, and they are read a page at a time."""
    options = Options.of_run(summary)
    listing = Listing(options, labels_by_item(labels))
    best = listing.add(best_rules(pages(), MOST_BEST, None, every_lag=True))
    links = strongest_links(pages(), options, listing) if best else None
    pairs = strongest_pairs(pages(), options, listing)
    sample, depth = [], 0
    if summary["rules"] > len(best):
        sample = listing.add(sample_of(pages(), summary["rules"], MOST_SAMPLED))
        by_item = item_rules(pages(), max(_RULE_BYTES - listing.bytes, _LEAST_ITEM_BYTES))
        listing.add(by_item.rules)
        depth = by_item.depth
    listing.close()
    charts = [
        network(links, options) if links else None,
        scorecard((summary.get("evaluation") or {}).get("scorecard") or []) if best else None,
        strength(best, sample),
        held_out(best),
        pair_map(pairs, options, step(options), listing.names),
        periods(summary.get("periods", [])),
    ]
    drawn = [chart for chart in charts if chart]
    scripts = [_plotly(), *(_asset(f"{name}.js") for name in _SCRIPTS)] if drawn else []
    template = _templates().get_template("report.html")
    page = template.render(
        **facts(summary, options),
        settings=settings(summary, options),
        listed=len(listing.rules),
        best=len(best),
        depth=depth,
        charts=drawn,
        style=_asset("report.css"),
        scripts=scripts,
        script_hashes=" ".join(map(_hash, scripts)),
        data={
            **listing.packed(),
            "figures": {chart.name: chart.spec for chart in drawn},
            "timed": timed(options),
            "space": [[name, float(size)] for name, size in options.space.items()],
            "circumstances": circumstances(options),
            "duration": options.step_duration,
            "step": step(options),
            "tested": "evaluation" in summary,
            "weighted": options.weighted,
        },
    )
    return page.encode(errors="replace")  # a file name may not be valid Unicode


def notebook_summary(summary: dict[str, Any], best: pa.Table, labels: pa.Table | None = None) -> str:
    """The rules' text already has their labels."""
    options = Options.of_run(summary)
    template = _templates().get_template("notebook.html")
    return template.render(**facts(summary, options), rules=rule_rows(best, options))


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
