"""Values to bins: `wind=calm`."""

import json
from itertools import pairwise
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.options import Options
from intertx_spark.prepare.readings import Readings

Bins = dict[str, Any]  # column, by (None for all), edges and labels

_FEW_VALUES = 100_000
_BRACKET = 0.001  # ten times the error of percentile_approx


def _range_labels(edges: list[float]) -> list[str]:
    spellings = ([f"{edge:.{digits}g}" for edge in edges] for digits in range(6, 18))
    texts = next(texts for texts in spellings if len(set(texts)) == len(texts))
    return [f"<{texts[0]}", *(f"{low}..{high}" for low, high in pairwise(texts)), f">={texts[-1]}"]


def _bins(column: str, by: str | None, edges: list[float], labels: list[str] | None) -> Bins:
    """Equal edges merge: the bins between them could hold nothing."""
    distinct = [at for at, edge in enumerate(edges) if edge not in edges[at + 1 :]]
    merged = [edges[at] for at in distinct]
    kept = [labels[0], *(labels[at + 1] for at in distinct)] if labels else _range_labels(merged)
    return {"column": column, "by": by, "edges": merged, "labels": kept}


def _quantile_edges(values: DataFrame, parts: int) -> list:
    """Exact percentiles by measure and `by`.

    `percentile` keeps every distinct value in one task. Clamping the values to a narrow bracket around each
    percentile leaves it unchanged, and leaves few of them.
    """
    shares = [part / parts for part in range(1, parts)]
    ends = ", ".join(f"{min(max(share + side * _BRACKET, 0), 1)!r}D" for share in shares for side in (-1, 1))
    finite = values.where("abs(value) < double('inf')")
    bracket = F.expr(f"if(count(1) > {_FEW_VALUES}, percentile_approx(value, array({ends}), 10000), null)")
    brackets = finite.groupBy("measure", "by").agg(bracket.alias("ends"))
    edges = ", ".join(
        f"percentile(least(greatest(value, ends[{2 * at}]), ends[{2 * at + 1}]), {share!r}D)"
        for at, share in enumerate(shares)
    )
    bracketed = finite.join(F.broadcast(brackets), ["measure", "by"])
    return sorted(bracketed.groupBy("measure", "by").agg(F.expr(f"array({edges})")).collect())


def learn_bins(readings: Readings, options: Options) -> list[Bins]:
    """Quantiles are each `by` value's own, as they would be if it had columns of its own."""
    given = list(options.bins.items())
    bins = [_bins(column, None, spec["edges"], spec.get("labels")) for column, spec in given if "edges" in spec]
    for parts in sorted({spec["quantiles"] for _, spec in given if "quantiles" in spec}):
        wanted = [at for at, (_, spec) in enumerate(given) if spec.get("quantiles") == parts]
        for measure, by, edges in _quantile_edges(readings.long(wanted), parts):
            column, spec = given[measure]
            bins.append(_bins(column, by if options.by else None, sorted(edges), spec.get("labels")))
    return bins


def binned(readings: Readings, bins: list[Bins], options: Options) -> DataFrame:
    """The keys, `by` and `name`, an item's text after its prefix. Every transaction has a row."""
    number = {column: at for at, column in enumerate(options.bins)}
    rows = readings.long(list(number.values()), every_row=True)
    if not bins:
        return rows.selectExpr(*readings.keys, "by", "string(null) as name")
    table = [
        {
            "of": number[b["column"]],
            "only": b["by"] or "",
            "edges": b["edges"],
            "names": [f"{b['column']}={label}" for label in b["labels"]],
        }
        for b in bins
    ]
    kind = "array<struct<of: int, only: string, edges: array<double>, names: array<string>>>"
    lookup = rows.sparkSession.range(0, 1, 1, 1).select(F.inline(F.from_json(F.lit(json.dumps(table)), kind)))
    own = sorted({entry["of"] for entry in table if entry["only"]})
    whose = F.when(F.col("measure").isin(own), F.col("by")).otherwise("") if own else F.lit("")
    joined = rows.join(F.broadcast(lookup), (F.col("measure") == F.col("of")) & (whose == F.col("only")), "left")
    passed = " + ".join(f"if(value >= get(edges, {at}), 1, 0)" for at in range(max(len(b["edges"]) for b in bins)))
    return joined.selectExpr(*readings.keys, "by", f"names[{passed}] as name")
