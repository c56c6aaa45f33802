"""The links between items: for each ordered pair, the two-item rule that most exceeds its baseline."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intertx_spark.items.patterns import display_names
from intertx_spark.options import Options
from intertx_spark.storage.saved import Page

EXTRA_HITS = "extra_hits"
_SIDES = ("antecedent", "consequent")
_BATCH_ROWS = 1 << 17


def links(pages: Iterable[Page], labels: pa.Table | None, options: Options) -> pa.Table:
    """`source`, `target`, `rule`, `extra_hits` and the rule's other columns, with the most extra hits first.

    `source` and `target` are the items or, with `labels`, their display names. Ties go by the rule's text.
    With no page at all, the table has only those four columns. Only rules with a baseline are held, so `max_tested`
    bounds the memory.
    """
    if not (parts := list(_pair_rules(pages))):
        return pa.schema(
            dict.fromkeys(("source", "target", "rule"), pa.string()) | {EXTRA_HITS: pa.float64()}
        ).empty_table()
    rules = pa.concat_tables(parts, promote_options="permissive")
    firings = rules["antecedent_freq"].to_numpy()
    # With weights, the baseline is a weighted share, so the hits that it is taken from must be weighted too.
    hits = rules["confidence"].to_numpy() * firings if options.weighted else rules["freq"].to_numpy()
    extra = hits - rules["baseline"].to_numpy() * firings
    source, target = (pc.list_flatten(rules[side]).combine_chunks().field("item") for side in _SIDES)
    first = {"source": source, "target": target, "rule": rules["rule"], EXTRA_HITS: extra}
    table = pa.table(first | {name: rules[name] for name in rules.column_names})
    table = table.filter(pc.not_equal(source, target)).sort_by([(EXTRA_HITS, "descending"), ("rule", "ascending")])
    numbered = table.select(["source", "target"]).append_column("row", pa.array(np.arange(len(table))))
    table = table.take(numbered.group_by(["source", "target"]).aggregate([("row", "min")])["row_min"].sort())
    if labels is not None:
        for place, name in enumerate(("source", "target")):
            table = table.set_column(place, name, display_names(table[name].combine_chunks(), labels))
    return table


def _pair_rules(pages: Iterable[Page]) -> Iterator[pa.Table]:
    """The two-item rules that have a baseline. The first table is empty, and gives the columns."""
    for number, page in enumerate(pages):
        if not number:
            yield page.take(np.arange(0))
        rows = np.flatnonzero(~np.isnan(page.numbers(["baseline"])["baseline"]))
        for start in range(0, len(rows), _BATCH_ROWS):
            rules = page.take(rows[start : start + _BATCH_ROWS])
            yield rules.filter(pc.equal(pc.add(*(pc.list_value_length(rules[side]) for side in _SIDES)), 2))
