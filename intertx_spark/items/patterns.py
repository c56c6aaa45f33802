"""Items as text: their display names, and patterns such as rain, wind=*@0 and *@1..3."""

import re

import pyarrow as pa
import pyarrow.compute as pc
from numpy import ndarray

from intertx_spark.items.normal_form import normal_text, normal_texts


def split_pattern(pattern: str, farthest: int) -> tuple[str, int, int]:
    """The pattern's text, and the first and last lag that it allows."""
    if lags := re.fullmatch(r"(.*)@(\d+)(?:\.\.(\d+))?", pattern, re.DOTALL):
        return lags[1], int(lags[2]), int(lags[3] or lags[2])
    return pattern, 0, farthest


def items_like(text: str, names: pa.Array) -> ndarray:
    """Which names match a text in which only * is special."""
    # In an ASCII locale, Python hands over an argument's other bytes as surrogates.
    text = normal_text(text.encode(errors="surrogateescape").decode(errors="replace"))
    like = re.sub(r"([\\%_])", r"\\\1", text).replace("*", "%")
    # A result in format 1 may hold items that are not in normal form.
    return pc.match_like(normal_texts(names), like).to_numpy(zero_copy_only=False)


def display_names(items: pa.Array, labels: pa.Table | None) -> pa.Array:
    """Each item's label, or else its own text."""
    texts = items.cast(pa.string())
    if labels is None:
        return texts
    places = pc.index_in(texts, value_set=labels["item"].combine_chunks())
    return pc.coalesce(labels["label"].combine_chunks().take(places), texts)
