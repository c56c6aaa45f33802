"""A model's rules and summary, cut down to the rules that pass some filters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from intertx_spark.mining.apply.scores import CERTIFYING_Q, SCORE_COLUMNS, scores
from intertx_spark.mining.result import EncodedBatch
from intertx_spark.model.query import check_columns, filtered, matching_rows
from intertx_spark.model.reloading import encoded_rules
from intertx_spark.model.table_sources import EncodedTable, SavedTable
from intertx_spark.options.filters import Filters
from intertx_spark.options.parsing import parse_options

Summary = dict[str, Any]


def selected(
    rules: EncodedTable | SavedTable, summary: Summary, labels: pa.Table | None, given: Mapping[str, Any]
) -> tuple[EncodedTable, Summary]:
    """The rules that pass the filters in `given`, and a summary that counts only those. They need no file."""
    filters, schema = parse_options(Filters, given), rules.schema()
    check_columns(schema, [*filters.least, *filters.most])
    if isinstance(rules, EncodedTable):
        pairs = zip(rules.batches, rules.pages(), strict=True)
        batches = (batch.take(matching_rows(page, filters, labels)) for batch, page in pairs)
        kept = replace(rules, batches=list(filter(len, batches)))
    else:
        kept = encoded_rules(filtered(rules.pages(), filters, labels), schema, summary, labels)
    recorded = {name: list(value) if isinstance(value, tuple) else value for name, value in vars(filters).items()}
    if not (used := {name: value for name, value in recorded.items() if value not in (None, [])}):
        return kept, dict(summary)
    return kept, _recounted(summary, kept.batches) | {"selections": [*summary.get("selections", []), used]}


def _recounted(summary: Summary, batches: list[EncodedBatch]) -> Summary:
    def count(condition: Any) -> int:
        return sum(int(np.count_nonzero(condition(batch.columns))) for batch in batches)

    def beats_baseline(rule: dict[str, np.ndarray]) -> np.ndarray:
        return ~np.isnan(rule["baseline"]) & (scores(*(rule[name] for name in SCORE_COLUMNS)) > 0)

    counts: Summary = {
        "rules": sum(map(len, batches)),
        "same_step_rules": count(lambda rule: rule["lead"] == 0),
        "forecast_rules": count(lambda rule: rule["lead"] > 0),
        "backward_rules": count(lambda rule: rule["lead"] < 0),
    }
    if baseline := summary.get("baseline"):
        with_one = count(lambda rule: ~np.isnan(rule["baseline"]))
        counts["baseline"] = baseline | {"rules": with_one, "beating": count(beats_baseline)}
    if test := summary.get("evaluation"):
        counts["evaluation"] = test | {
            "tested": count(lambda rule: ~np.isnan(rule["q_value"])),
            "significant": count(lambda rule: rule["q_value"] <= CERTIFYING_Q),
        }
        if counts["rules"] < summary["rules"]:
            # It judged the forecasts of all the rules together, and only the test data could give it for fewer.
            counts["evaluation"].pop("scorecard", None)
    return summary | counts
