"""The links that the network draws."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from intertx_spark.model.links import EXTRA_HITS, links
from intertx_spark.options import Options
from intertx_spark.report.figures import Chart
from intertx_spark.report.rows import Listing, Row
from intertx_spark.report.wording import step, timed
from intertx_spark.storage.saved import Page

MOST_LINKS = 24
MOST_NODES = 18
_MOST_IN_HALF = 12  # more links need the page's whole width


@dataclass(frozen=True)
class Links:
    rules: list[Row]
    extra_hits: list[float]
    total: int  # of the links with extra hits


def strongest_links(pages: Iterable[Page], options: Options, listing: Listing) -> Links:
    """The links with the most extra hits, as far as they can be drawn legibly."""
    table = links(pages, None, options)
    table = table.filter(table[EXTRA_HITS].to_numpy() > 0)
    nodes: set[str | int] = set()
    count = 0
    for link in table.slice(0, MOST_LINKS).select(["source", "target"]).to_pylist():
        nodes.update(link.values())
        count += len(nodes) <= MOST_NODES
    drawn = table.take(np.arange(count))
    return Links(listing.add(drawn), drawn[EXTRA_HITS].to_pylist(), len(table))


def network(found: Links, options: Options) -> Chart | None:
    if not found.rules:
        return None
    caption = "An arrow runs from If to Then. The thicker it is, the more hits its rule has over its baseline."
    caption += (
        f" Its label is the lag, in {step(options)}." if timed(options) else " Its label counts those extra hits."
    )
    if "certified" in found.rules[0]:
        caption += " Solid green arrows are certified, and dashed ones are not."
    caption += f" Shown: {len(found.rules):,} of {found.total:,}. Choose an item or an arrow to see its rules."
    drawn = [[rule["place"], round(extra, 1)] for rule, extra in zip(found.rules, found.extra_hits, strict=True)]
    return Chart("network", "The network of links", caption, {"links": drawn}, wide=len(drawn) > _MOST_IN_HALF)
