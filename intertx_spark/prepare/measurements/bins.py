"""Values to bins: `wind=calm`."""

import json
import math
from itertools import pairwise
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.options import Options
from intertx_spark.prepare.measurements.readings import Readings

Bins = dict[str, Any]  # column, by (None for all), edges and labels

_FEW_VALUES = 100_000
_BRACKET = 0.001  # ten times the error of percentile_approx


def _range_labels(edges: list[float], least_apart: bool) -> list[str]:
    roundings = ([f"{edge:.{digits}g}" for edge in edges] for digits in range(6, 18))
    texts = next(texts for texts in roundings if len(set(texts)) == len(texts))
    below, above = "<=" if least_apart else "<", ">" if least_apart and len(edges) == 1 else ">="
    return [below + texts[0], *(f"{low}..{high}" for low, high in pairwise(texts)), above + texts[-1]]


def _bins(
    column: str, by: str | None, edges: list[float], labels: list[str] | None, least: float | None = None
) -> Bins:
    """Equal edges merge: the bins between them could hold nothing. An edge at the `least` value moves just above it."""
    distinct = [at for at, edge in enumerate(edges) if edge not in edges[at + 1 :]]
    merged = [edges[at] for at in distinct]
    least_apart = merged[0] == least
    kept = [labels[0], *(labels[at + 1] for at in distinct)] if labels else _range_labels(merged, least_apart)
    if least_apart:
        merged[0] = math.nextafter(merged[0], math.inf)
    return {"column": column, "by": by, "edges": merged, "labels": kept}


def _quantile_edges(values: DataFrame, parts: int) -> list:
    """The exact percentiles and the least value, by measure and `by`.

    `percentile` keeps every distinct value in one task. Moving the values to the ends of narrow brackets around the
    percentiles leaves those unchanged, and leaves few values.
    """
    shares = [part / parts for part in range(1, parts)]
    ends = ", ".join(f"{min(max(share + side * _BRACKET, 0), 1)!r}D" for share in shares for side in (-1, 1))
    finite = values.where("abs(value) < double('inf')")
    bracket = F.expr(f"if(count(1) > {_FEW_VALUES}, percentile_approx(value, array({ends}), 10000), null)")
    brackets = finite.groupBy("measure", "by").agg(bracket.alias("ends"), F.min("value").alias("lowest"))
    below = (f"if(value >= ends[{2 * at}], least(value, ends[{2 * at + 1}]), null)" for at in range(len(shares)))
    clamped = F.expr(f"if(ends is null, value, greatest(ends[0], {', '.join(below)}))").alias("value")
    counted = finite.join(F.broadcast(brackets), ["measure", "by"]).groupBy("measure", "by", "lowest", clamped).count()
    edges = F.expr(f"percentile(value, array({', '.join(f'{share!r}D' for share in shares)}), count)")
    return sorted(counted.groupBy("measure", "by").agg(edges, F.min("lowest")).collect())


def learn_bins(readings: Readings, options: Options) -> list[Bins]:
    """Quantiles are each `by` value's own, as they would be if it had columns of its own."""
    given = list(options.bins.items())
    bins = [_bins(column, None, spec["edges"], spec.get("labels")) for column, spec in given if "edges" in spec]
    for parts in sorted({spec["quantiles"] for _, spec in given if "quantiles" in spec}):
        wanted = {at for at, (_, spec) in enumerate(given) if spec.get("quantiles") == parts}
        for measure, by, edges, least in _quantile_edges(readings.long(wanted), parts):
            column, spec = given[measure]
            bins.append(_bins(column, by if options.by else None, sorted(edges), spec.get("labels"), least))
    return bins


def _lookup(readings: Readings, bins: list[Bins], options: Options, owners: list[str]) -> DataFrame:
    """A row for each batch and `by` value, with every slot's edges and item names."""
    columns, of = list(options.bins), {(each["column"], each["by"] or ""): each for each in bins}

    def slot(measure: int, owner: str) -> dict[str, list]:
        column = columns[measure] if 0 <= measure < len(columns) else None
        found = of.get((column, owner)) or of.get((column, "")) or {"edges": [], "labels": []}
        return {"edges": found["edges"], "names": [f"{column}={label}" for label in found["labels"]]}

    table = [
        {
            "for_batch": batch,
            "owner": owner,
            **{f"bins_{at}": slot(measure, owner) for at, measure in enumerate(measures)},
        }
        for batch, measures in enumerate(zip(*readings.layout, strict=True))
        for owner in ["", *owners]
    ]
    slots = ", ".join(
        f"bins_{at}: struct<edges: array<double>, names: array<string>>" for at in range(len(readings.layout))
    )
    rows = F.from_json(F.lit(json.dumps(table)), f"array<struct<for_batch: int, owner: string, {slots}>>")
    return readings.frame.sparkSession.range(0, 1, 1, 1).select(F.inline(rows))


def binned(readings: Readings, bins: list[Bins], options: Options) -> DataFrame:
    """The keys and an array of `items`. Every transaction has a row."""
    keys = ["if(batch = 0, rows, 0L) as rows" if key == "rows" else key for key in readings.keys]
    if not bins:
        return readings.frame.where("batch = 0").selectExpr(*keys, "array(string(null)) as items")
    owners = sorted({each["by"] for each in bins if each["by"]})
    owner = F.when(F.col("by").isin(owners), F.col("by")).otherwise("") if owners else F.lit("")
    lookup, most = _lookup(readings, bins, options, owners), max(len(each["edges"]) for each in bins)

    def item(slot: int) -> str:
        passed = " + ".join(f"if(slot_{slot} >= get(bins_{slot}.edges, {at}), 1, 0)" for at in range(most))
        return readings.prefixed(f"if(slot_{slot} is null, null, get(bins_{slot}.names, {passed}))")

    items = ", ".join(map(item, readings.slots_of(range(len(options.bins)))))
    joined = readings.frame.join(
        F.broadcast(lookup), (F.col("batch") == F.col("for_batch")) & (owner == F.col("owner"))
    )
    return joined.selectExpr(*keys, f"array({items}) as items")
