"""The measures of a rule.

To add one that follows from the others, give its formula in `_DERIVED` and list it in `MEASURES`.
"""

from collections.abc import Callable, Mapping

import numpy as np
from numpy import ndarray

_DERIVED: dict[str, Callable[[Mapping[str, ndarray]], ndarray]] = {
    "lift": lambda rule: rule["confidence"] / rule["consequent_support"],
    "leverage": lambda rule: rule["support"] - rule["antecedent_support"] * rule["consequent_support"],
    "conviction": lambda rule: np.where(
        rule["confidence"] == 1, np.inf, (1 - rule["consequent_support"]) / (1 - rule["confidence"])
    ),
}
# In the order of the rules table's columns.
MEASURES = ("support", "confidence", "lift", "antecedent_support", "consequent_support", "leverage", "conviction")


def measure(stored: Mapping[str, ndarray], name: str) -> ndarray:
    """A numeric column: one that mining stored, or one derived from those."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return stored[name] if name in stored else _DERIVED[name](stored)
