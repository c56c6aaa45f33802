"""Items as text: their display names, and patterns such as rain, wind=*@0 and *@1..3."""

import math
import re

import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark.items.normal_form import normal_text, normal_texts


class Pattern:
    """An item's text, in which only `*` is special, with an optional final `@lag` or `@first..last`."""

    def __init__(self, pattern: str) -> None:
        lags = re.fullmatch(r"(.*)@(\d+)(?:\.\.(\d+))?", pattern, re.DOTALL)
        self.text = lags[1] if lags else pattern
        self._first = int(lags[2]) if lags else 0
        self._last = int(lags[3] or lags[2]) if lags else math.inf

    def matches_names(self, names: pa.Array) -> ndarray:
        # In an ASCII locale, Python hands over an argument's other bytes as surrogates.
        text = normal_text(self.text.encode(errors="surrogateescape").decode(errors="replace"))
        like = re.sub(r"([\\%_])", r"\\\1", text).replace("*", "%")
        # A result in format 1 may hold items that are not in normal form.
        return pc.match_like(normal_texts(names), like).to_numpy(zero_copy_only=False)

    def matches_lags(self, low: ndarray, high: ndarray) -> ndarray:
        """Which of the ranges `low..high` lie wholly within the pattern's lags."""
        return (low >= self._first) & (high <= self._last)


def display_names(items: pa.Array, labels: pa.Table | None) -> pa.Array:
    """Each item's label, or else its own text."""
    texts = items.cast(pa.string())
    if labels is None:
        return texts
    places = pc.index_in(texts, value_set=labels["item"].combine_chunks())
    return pc.coalesce(labels["label"].combine_chunks().take(places), texts)
