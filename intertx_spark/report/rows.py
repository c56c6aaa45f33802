"""A bounded number of rules as plain values, fit for JSON."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from intertx_spark.mining.apply.scores import SCORE_COLUMNS, rank_keys
from intertx_spark.model.display import q_text
from intertx_spark.model.findings import held_out_record, is_certified, training_record
from intertx_spark.model.tables import offset_names
from intertx_spark.options import Options
from intertx_spark.storage.saved import Page

Row = dict[str, Any]
_BYTES_PER_COLUMN = 18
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


class Listing:
    """The rules that a page holds, each once. Every part of the page adds those that it draws."""

    def __init__(self, options: Options, labels: dict[str, str]) -> None:
        self._options, self._labels = options, labels
        self._rules: dict[Any, Row] = {}
        self.bytes = 0  # an estimate, on the high side

    def add(self, rules: pa.Table) -> list[Row]:
        rows = rule_rows(rules, self._options)
        self.bytes += int(page_bytes(rules).sum()) if rows else 0
        return [self._rules.setdefault(row["items"], row) for row in rows]

    def close(self) -> None:
        """Puts the rules in order, gives each its `place`, and names the items."""
        self.rules = sorted(self._rules.values(), key=lambda rule: (-rule["key"], rule["conditions"], rule["rule"]))
        for place, rule in enumerate(self.rules):
            rule["place"] = place
        items = sorted({item for rule in self.rules for item, _, _ in rule["items"]})
        labels = [self._labels.get(item, item) for item in items]
        uses = Counter(labels)
        self.names = {i: name if uses[name] == 1 else f"{name} ({i})" for i, name in zip(items, labels, strict=True)}

    def packed(self) -> Row:
        """For the page, where a rule's item is a list: its place in `items`, then the ends of its ranges."""
        known = ("rule", *_TRAINING, *_TESTING, "certified", "q_text")
        columns = [name for name in known if self.rules and name in self.rules[0]]
        codes = {item: code for code, item in enumerate(self.names)}

        def items(rule: Row) -> list[list[int]]:
            return [[codes[item], *(end for ends in at for end in ends)] for item, _, at in rule["items"]]

        rules = [
            {name: rule[name] for name in (*columns, "conditions")} | {"items": items(rule)} for rule in self.rules
        ]
        return {"items": list(self.names.items()), "columns": columns, "rules": rules}


def page_bytes(rules: pa.Table) -> np.ndarray:
    """About how much of the page each rule takes. Its items are there twice: in its text, and as numbers."""
    return _BYTES_PER_COLUMN * rules.num_columns + 2 * pc.binary_length(rules["rule"]).to_numpy().astype(np.int64)


def rule_rows(rules: pa.Table, options: Options) -> list[Row]:
    """Each rule's text, figures, sentences and `items`: the item, whether it is in the consequent, and its ranges."""
    if not len(rules):
        return []
    measures = [name for name in _TRAINING + _TESTING if name in rules.column_names]
    axes = [(axis, f"{axis}_end") for axis in offset_names(options)]
    keys = rank_keys(*(rules[name].to_numpy() for name in SCORE_COLUMNS)).tolist()
    rows = []
    for key, rule in zip(keys, rules.select(["rule", "antecedent", "consequent", *measures]).to_pylist(), strict=True):
        items = tuple(
            (str(entry["item"]), side == "consequent", tuple((entry[a], entry.get(b, entry[a])) for a, b in axes))
            for side in ("antecedent", "consequent")
            for entry in rule[side]
        )
        row = {"rule": rule["rule"], "items": items, "conditions": len(rule["antecedent"]), "key": key}
        row["record"] = training_record(rule, options)
        if "q_value" in rule:
            row["test_record"] = held_out_record(rule, options)
            row |= {"q_text": q_text(rule["q_value"]), "certified": is_certified(rule["q_value"])}
        rows.append(row | {name: finite(rule[name]) for name in measures})
    return rows


def finite(value: float | None) -> float | None:
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value


def sample_of(pages: Iterable[Page], total: int, count: int) -> pa.Table:
    """`count` of the `total` rules, drawn at random but alike at each call."""
    chosen = np.sort(np.random.default_rng(0).choice(total, min(count, total), replace=False))
    tables = []
    for page in pages:
        if len(rows := chosen[(chosen >= 0) & (chosen < len(page))]):
            tables.append(page.take(rows))
        chosen -= len(page)
    return pa.concat_tables(tables, promote_options="permissive")
