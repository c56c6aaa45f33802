"""Values to bins: `wind=calm`."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy import ndarray

from intertx_spark.mining.bag import Bag
from intertx_spark.mining.measurements.blocks import ValueBlock
from intertx_spark.mining.measurements.quantiles import quantiles
from intertx_spark.mining.tuning import Tuning
from intertx_spark.options import Options

Bins = dict[str, Any]  # column, by (None for all), edges and labels
_FEW_EDGES = 8  # comparing with each is quicker than a binary search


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


def _samples(measures: list[int], block: ValueBlock) -> Iterator[tuple[tuple[int, int], ndarray]]:
    for owner, rows in block.rows_by_owner():
        yield from (((measure, owner), block.values[measure][rows]) for measure in measures)


def given_bins(options: Options) -> list[Bins]:
    specs = options.bins.items()
    return [_bins(column, None, spec["edges"], spec.get("labels")) for column, spec in specs if "edges" in spec]


def learn_bins(blocks: Bag[ValueBlock], count: int, owners: list[str], options: Options, tuning: Tuning) -> list[Bins]:
    """Quantiles are each `by` value's own, as they would be if it had columns of its own."""
    given, bins = list(options.bins.items()), given_bins(options)
    parts = {at: spec["quantiles"] for at, (_, spec) in enumerate(given) if "quantiles" in spec}
    if not parts:
        return bins

    def shares(group: tuple[int, int]) -> list[float]:
        return [part / parts[group[0]] for part in range(parts[group[0]])]

    found = quantiles(blocks, count, partial(_samples, list(parts)), len(parts) * len(owners), shares, tuning)
    for measure, owner in sorted(found, key=lambda group: (parts[group[0]], group[0], owners[group[1]])):
        (column, spec), (least, *edges) = given[measure], found[measure, owner]
        bins.append(_bins(column, owners[owner] if options.by else None, sorted(edges), spec.get("labels"), least))
    return bins


def bin_numbers(values: ndarray, edges: list[float]) -> ndarray:
    """The number of edges at or below each value."""
    if len(edges) > _FEW_EDGES:
        return np.searchsorted(edges, values, "right")
    numbers = np.zeros(len(values), np.int8)
    for edge in edges:
        numbers += values >= edge
    return numbers
