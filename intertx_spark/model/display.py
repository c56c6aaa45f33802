"""Figures and names as the terminal and the report both show them. Light to import, as every command needs it."""

from decimal import ROUND_CEILING, ROUND_HALF_UP, Context
from typing import Any


def percent(share: float | None) -> str:
    """Two significant digits, or three where two would round up to 100%. report/assets/format.js rounds alike."""
    if share is None:
        return "n/a"
    digits, share = (3, min(share, 0.999)) if 0.995 <= share < 1 else (2, share)
    return f"{Context(digits, ROUND_HALF_UP).create_decimal_from_float(100 * share).normalize():f}%"


def labels_by_item(labels: Any) -> dict[str, str]:
    """A result's Arrow table `labels`, or None, as a mapping from an item's text to its label."""
    return {} if labels is None else {row["item"]: row["label"] for row in labels.to_pylist()}


def q_text(q_value: float | None) -> str:
    """Three significant digits, rounded up, so that a q just over a threshold never reads as meeting it."""
    if q_value is None:
        return "n/a"
    return f"{float(Context(3, ROUND_CEILING).create_decimal(f'{q_value:.15g}')):g}" if q_value >= 1e-300 else "<1e-300"
