"""Says a lagged rule in plain words: "If rain and east wind, expect rain 6h later"."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from intertx_spark.errors import counted

Row = dict[str, Any]


def duration(steps: int, step: str | None) -> str:
    """That many steps as a length of time, if a step has one."""
    if step and (match := re.fullmatch(r"(\d+)\s*([a-z]+)", step)):
        return f"{steps * int(match[1])}{match[2]}"
    return counted(steps, "step")


def _shifts(item: Row) -> Iterator[str]:
    """Where the item lies in each dimension of space, in cells."""
    for key, low in item.items():
        is_end = key.endswith("_end") and key.removesuffix("_end") in item
        high = item.get(f"{key}_end", low)
        if key.startswith("d_") and not is_end and (low or high):
            yield f"{key[2:]} {low:+}" + (f" to {high:+}" if high != low else "")


def _name(item: Row) -> str:
    shifts = ", ".join(_shifts(item))
    name = f"item {item['item']}" if re.fullmatch(r"-?\d+", str(item["item"])) else str(item["item"])
    return f"{name} (cell {shifts})" if shifts else name


def _moments(side: list[Row]) -> Iterator[tuple[int, int, str]]:
    for (lag, end), items in groupby(side, key=lambda item: (item["lag"], item.get("lag_end", item["lag"]))):
        yield lag, end, " and ".join(map(_name, items))


def _when(least: int, most: int, step: str | None, from_start: bool) -> str:
    if least == 0 < most:
        return f"in the same step or up to {duration(most, step)} later"
    if least != most:
        return f"{duration(least, step)} to {duration(most, step)} later"
    if least == 0:
        return "in the same step"
    if least > 0:
        return f"{duration(least, step)} {'later' if from_start else 'after that'}"
    return f"{duration(-least, step)} {'earlier' if from_start else 'before that'}"


def meaning(rule: Row, step: str | None) -> str:
    """Each moment of the rule is timed from the one named before it, but ranges all from the first."""
    (previous, _, opening), *conditions = _moments(rule["antecedent"])
    ranged = "lag_end" in rule["antecedent"][0]
    clauses = [f"If {opening}"]
    for number, (lag, end, names) in enumerate([*conditions, *_moments(rule["consequent"])]):
        link = "expect" if number == len(conditions) else "and"
        when = _when(lag - previous, end - previous, step, from_start=ranged or number == 0)
        pause = "," if names[-1:].isdigit() and when[0].isdigit() else ""  # or two numbers would run together
        clauses.append(f"{link} {names}{pause} {when}")
        previous = previous if ranged else lag
    return ", ".join(clauses) + (" (all timed from the first)." if ranged and len(clauses) > 2 else ".")
