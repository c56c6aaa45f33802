"""A bounded number of rules as plain values, fit for JSON."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from intertx_spark.model.findings import held_out_record, is_certified, training_record, verdict
from intertx_spark.model.tables import offset_names
from intertx_spark.options import Options
from intertx_spark.storage.saved import Page

Row = dict[str, Any]
_TRAINING = ("lead", "freq", "antecedent_freq", "support", "confidence", "consequent_support", "lift", "baseline")
_TESTING = (
    "test_freq",
    "test_antecedent_freq",
    "prediction_rate",
    "test_base_rate",
    "test_baseline",
    "persistence_rate",
    "q_value",
)


def rule_rows(rules: pa.Table, options: Options, labels: dict[str, str]) -> list[Row]:
    """Each rule's text, figures, sentences and `items`: the name, whether it is in the consequent, and the offsets."""
    if not len(rules):
        return []
    measures = [name for name in _TRAINING + _TESTING if name in rules.column_names]
    axes = offset_names(options)
    rows = []
    for rule in rules.select(["rule", "antecedent", "consequent", *measures]).to_pylist():
        items = [
            {
                "name": labels.get(str(entry["item"]), str(entry["item"])),
                "then": side == "consequent",
                "at": [[entry[axis], entry.get(f"{axis}_end", entry[axis])] for axis in axes],
            }
            for side in ("antecedent", "consequent")
            for entry in rule[side]
        ]
        row = {"rule": rule["rule"], "items": items, "record": training_record(rule, options)}
        if "q_value" in rule:
            row["test_record"] = held_out_record(rule, options)
            row |= {"verdict": verdict(rule["q_value"]), "certified": is_certified(rule["q_value"])}
        rows.append(row | {name: finite(rule[name]) for name in measures})
    return rows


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
