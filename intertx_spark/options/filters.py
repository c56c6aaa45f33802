"""The filters on rules that have been mined, which `Model.select` and the commands share."""

import math
from dataclasses import dataclass

from intertx_spark.options.parsing import option
from intertx_spark.options.values import PATTERNS, SHARE, number

FILTERS = "Filters on the rules"
_NUMBER = number(math.isfinite, "a number")


@dataclass(frozen=True)
class Filters:
    antecedent: tuple[str, ...] = option(FILTERS, PATTERNS, "Every item of the antecedent must match one of these.", ())
    consequent: tuple[str, ...] = option(FILTERS, PATTERNS, "Every item of the consequent must match one of these.", ())
    require: tuple[str, ...] = option(FILTERS, PATTERNS, "Each of these must match an item of the antecedent.", ())
    min_support: float | None = option(FILTERS, SHARE, "The least support.")
    min_confidence: float | None = option(FILTERS, SHARE, "The least confidence.")
    min_lift: float | None = option(FILTERS, _NUMBER, "The least lift.")
    min_lead: float | None = option(FILTERS, _NUMBER, "The least lead. 1 keeps only forecasts.")
    max_lead: float | None = option(FILTERS, _NUMBER, "The largest lead.")
    max_q: float | None = option(FILTERS, SHARE, "The largest q-value. 0.05 keeps the certified rules.")

    @property
    def least(self) -> dict[str, float]:
        """The lower bounds, by column."""
        bounds = {column: getattr(self, f"min_{column}") for column in ("support", "confidence", "lift", "lead")}
        return {column: bound for column, bound in bounds.items() if bound is not None}

    @property
    def most(self) -> dict[str, float]:
        """The upper bounds, by column."""
        bounds = {"lead": self.max_lead, "q_value": self.max_q}
        return {column: bound for column, bound in bounds.items() if bound is not None}
