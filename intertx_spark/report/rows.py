"""A bounded number of rules as plain values, fit for JSON."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from intertx_spark.model.tables import offset_names
from intertx_spark.options import Options
from intertx_spark.storage.saved import Page

Row = dict[str, Any]
_TRAINING = ("lead", "freq", "antecedent_freq", "support", "confidence", "consequent_support", "lift")
_TESTING = ("test_freq", "test_antecedent_freq", "prediction_rate", "test_base_rate", "persistence_rate", "q_value")
_AFTER_LAGGED_NAME = re.compile(r"@(?:\([-\d.,]+\)|[-\d.]+)(?:, | => |\Z)")
_BETWEEN_NAMES = re.compile(", | => ")


def rule_rows(rules: pa.Table, options: Options) -> list[Row]:
    """Each rule's text, figures and `items`: a name, whether it is expected, and its range in each dimension."""
    if not len(rules):
        return []
    measures = [name for name in _TRAINING + _TESTING if name in rules.column_names]
    axes = offset_names(options)
    rows = []
    for rule in rules.select(["rule", "antecedent", "consequent", *measures]).to_pylist():
        entries = rule["antecedent"] + rule["consequent"]
        names = item_names(rule["rule"], [entry["item"] for entry in entries], options)
        items = [
            {
                "name": name,
                "then": place >= len(rule["antecedent"]),
                "at": [[entry[axis], entry.get(f"{axis}_end", entry[axis])] for axis in axes],
            }
            for place, (name, entry) in enumerate(zip(names, entries, strict=True))
        ]
        rows.append({"rule": rule["rule"], "items": items} | {name: finite(rule[name]) for name in measures})
    return rows


def item_names(text: str, items: list[Any], options: Options) -> list[str]:
    """Labels are only in the rule's text. One that holds a separator makes it ambiguous, and the items stand in."""
    if options.label:
        labels = _AFTER_LAGGED_NAME.split(text)[:-1] if options.lagged else _BETWEEN_NAMES.split(text)
        if len(labels) == len(items):
            return labels
    return [str(item) for item in items]


def finite(value: float | None) -> float | None:
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value


def sample_of(pages: Iterable[Page], total: int, count: int) -> list[Row]:
    """The support and confidence of `count` of the `total` rules, drawn at random but alike at each call."""
    chosen = np.sort(np.random.default_rng(0).choice(total, min(count, total), replace=False))
    points: list[Row] = []
    for page in pages:
        rows = chosen[(chosen >= 0) & (chosen < len(page))]
        chosen -= len(page)
        if len(rows):
            columns = page.numbers(["support", "confidence"])
            points += [{name: finite(float(column[row])) for name, column in columns.items()} for row in rows]
    return points
