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


def _name(item: Row) -> str:
    shifts = [f"{key[2:]} {cells:+}" for key, cells in item.items() if key.startswith("d_") and cells]
    return f"{item['item']} (cell {', '.join(shifts)})" if shifts else str(item["item"])


def _moments(side: list[Row]) -> Iterator[tuple[int, str]]:
    for lag, items in groupby(side, key=lambda item: item["lag"]):
        yield lag, " and ".join(map(_name, items))


def _when(gap: int, step: str | None, first: bool) -> str:
    if gap == 0:
        return "in the same step"
    if gap > 0:
        return f"{duration(gap, step)} {'later' if first else 'after that'}"
    return f"{duration(-gap, step)} {'earlier' if first else 'before that'}"


def meaning(rule: Row, step: str | None) -> str:
    """Each moment of the rule is timed from the one named before it."""
    (previous, opening), *conditions = _moments(rule["antecedent"])
    clauses = [f"If {opening}"]
    for number, (lag, names) in enumerate([*conditions, *_moments(rule["consequent"])]):
        link = "expect" if number == len(conditions) else "and"
        clauses.append(f"{link} {names} {_when(lag - previous, step, first=number == 0)}")
        previous = lag
    return ", ".join(clauses) + "."
