"""Readers for options' values, from Python, TOML or a flag's text. Each raises ValueError for a bad one."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from intertx_spark.clock import Span
from intertx_spark.limits import MOST_BINS, OFFSET


@dataclass(frozen=True)
class Kind:
    read: Callable[[Any], Any]
    expected: str  # completes "it must be ..."
    metavar: str = "TEXT"  # empty for a switch
    repeats: bool = False


def several(value: Any) -> list:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]


def _text(value: Any) -> str:
    if isinstance(value, bool | Mapping) or len(several(value)) != 1 or not str(several(value)[0]):
        raise ValueError(value)
    return str(several(value)[0])


def _number(value: Any) -> float:
    text = str(value).strip()
    number = float(Decimal(text[:-1]) / 100) if text.endswith("%") else float(text)
    if not math.isfinite(number):
        raise ValueError(value)
    return number


def _integer(value: Any) -> int:
    number = Decimal(str(value).strip())
    if number != number.to_integral_value():
        raise ValueError(value)
    return int(number)


def _checked(read: Callable[[Any], Any], holds: Callable[[Any], object]) -> Callable[[Any], Any]:
    def checked(value: Any) -> Any:
        if not holds(result := read(value)):
            raise ValueError(value)
        return result

    return checked


def whole(least: int, most: int = 2**62) -> Kind:
    expected = f"a whole number from {least:,}" + (f" to {most:,}" if most < 2**62 else " up")
    return Kind(_checked(_integer, lambda number: least <= number <= most), expected, "N")


def number(holds: Callable[[float], bool], expected: str) -> Kind:
    return Kind(_checked(_number, holds), expected, "X")


def choice(*names: str) -> Kind:
    read = _checked(lambda value: _text(value).lower(), names.__contains__)
    return Kind(read, f"one of {', '.join(names)}", "|".join(names))


def text(expected: str, metavar: str = "TEXT") -> Kind:
    return Kind(_text, expected, metavar)


def texts(expected: str, metavar: str) -> Kind:
    return Kind(lambda value: tuple(dict.fromkeys(map(_text, several(value)))), expected, metavar, repeats=True)


def entries(value: Any, shape: str) -> dict[str, Any]:
    """A mapping, or flags whose two parts `shape` tells apart."""
    if isinstance(value, Mapping):
        return {_text(key): entry for key, entry in value.items()}
    matches = [re.fullmatch(shape, _text(flag), re.DOTALL) for flag in several(value)]
    if not all(matches):
        raise ValueError(value)
    return {match[1].strip(): match[2] for match in matches if match}


NAME_FIRST, VALUE_LAST = r"([^=]+)=(.*)", r"(.+)[:=]([^:=]+)"


def mapping(read: Callable[[Any], Any], shape: str, expected: str, metavar: str) -> Kind:
    return Kind(lambda value: {k: read(v) for k, v in entries(value, shape).items()}, expected, metavar, repeats=True)


def _commas(value: Any) -> list[str]:
    return [part for entry in several(value) for part in str(entry).split(",")]


def _span(value: Any) -> str | int | float:
    span = Span.parse(value)
    if span.unit != "number":
        return str(value).strip().lower()
    return int(span.size) if span.size.denominator == 1 else float(span.size)


def _maxspan(value: Any) -> int | tuple[int, ...]:
    spans = tuple(map(whole(0).read, _commas(value)))
    return spans[0] if len(spans) == 1 else spans


def _zone(value: Any) -> str:
    return ZoneInfo(_text(value)).key


def _setting(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _weights(value: Any) -> tuple[float, ...] | dict[str, float]:
    weight = _checked(_number, lambda number: number >= 0)
    if hasattr(value, "columns"):
        rows = value.collect() if hasattr(value, "collect") else list(value.itertuples(index=False))
        value = _checked(dict, lambda table: len(table) == len(rows))(rows)
    elif hasattr(value, "to_dict") and type(value.index).__name__ != "RangeIndex":
        value = value.to_dict()
    if isinstance(value, Mapping) or "=" in str(several(value)[0]):
        table = entries(value if isinstance(value, Mapping) else _commas(value), NAME_FIRST)
        return {start: weight(entry) for start, entry in table.items()}
    return tuple(map(weight, _commas(value)))


def range_ends(text: str) -> list[tuple[int, int]]:
    """`1..2,-1..1` as the two ends in each dimension."""
    parts = [[_integer(end) for end in part.split("..", 1)] for part in text.strip("() ").split(",")]
    return [(ends[0], ends[-1]) for ends in parts]


def _ranges(value: Any) -> tuple[str, ...]:
    given = tuple(str(entry).strip() for entry in several(value))
    if not all(-OFFSET <= low <= high <= OFFSET for entry in given for low, high in range_ends(entry)):
        raise ValueError(value)
    return given


def _bins(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        cuts, _, names = value.partition(":")
        value = {"quantiles": cuts.strip()[1:]} if cuts.strip().lower().startswith("q") else {"edges": cuts}
        value |= {"labels": [name.strip() for name in names.split(",")]} if names else {}
    spec = dict(value) if isinstance(value, Mapping) else {"edges": list(value)}
    labels = spec.pop("labels", None)
    [(kind, given)] = spec.items()
    cut = {"quantiles": whole(2, MOST_BINS).read, "edges": lambda edges: [*map(_number, _commas(edges))]}[kind](given)
    count = cut if kind == "quantiles" else len(cut) + 1
    if not 2 <= count <= MOST_BINS or (kind == "edges" and cut != sorted(set(cut))):
        raise ValueError(value)
    named = {} if labels is None else {"labels": _checked(list, lambda names: len(names) == count)(map(_text, labels))}
    return {kind: cut, **named}


def _change(value: Any) -> str | float:
    amount = _checked(_number, lambda number: number >= 0)(value)
    return str(value).replace(" ", "") if str(value).strip().endswith("%") else amount


BINS = mapping(
    _bins,
    NAME_FIRST,
    f"columns with ascending edges or quantiles, for 2 to {MOST_BINS} bins, and perhaps a label for each bin",
    "COLUMN=EDGES",
)
CHANGES = mapping(_change, VALUE_LAST, "columns and thresholds from 0 up, as close:3% or pressure:2", "COLUMN:X")
_AGGREGATE = choice("mean", "sum", "min", "max", "first", "last")
AGGREGATES = mapping(_AGGREGATE.read, VALUE_LAST, f"columns, each with {_AGGREGATE.expected}", "COLUMN:HOW")


def _node(value: Any) -> str:
    # A list would more likely be a parent's children than a child's parents.
    return _text(value if isinstance(value, str | int) else ())


def _hierarchy(value: Any) -> Any:
    if isinstance(value, list | tuple):
        value = _checked(dict, lambda links: len(links) == len(value))(value)
    if isinstance(value, Mapping):
        return {_text(child): None if parent is None else _node(parent) for child, parent in value.items()}
    return value if hasattr(value, "columns") else os.fspath(value)


HIERARCHY = Kind(_hierarchy, "a path, a table of child and parent, or a mapping from each child to its parent", "PATH")
RANGES = Kind(_ranges, "ranges from low to high, as 1..60 is, or 1..2,-1..1 in two dimensions", "RANGE", repeats=True)
PATTERNS = texts("patterns such as rain, wind=*@0 or *@1..3", "PATTERN")
SWITCH = Kind(_checked(lambda value: value, lambda value: isinstance(value, bool)), "true or false", "")
COLUMN = text("a column's name", "COLUMN")
COLUMNS = texts("one or more columns' names", "COLUMN")
TIME = text("a time, such as 2024-03-01", "TIME")
SPAN = Kind(_span, "a positive number, or a length of time such as 30s, 5min, 6h, 1d, 1w, 1mo or 1y", "LENGTH")
MAXSPAN = Kind(_maxspan, "a whole number from 0 up, or one for each dimension", "N", repeats=True)
ZONE = Kind(_zone, "a time zone's name, such as UTC or Europe/Paris", "ZONE")
LEAD = Kind(lambda value: "any" if str(value).lower() == "any" else _integer(value), "a whole number, or any", "N|any")
WEIGHTS = Kind(_weights, "numbers from 0 up: a list, or a table from period start to weight", "X|START=X", repeats=True)
SETTINGS = mapping(_setting, NAME_FIRST, "names and values, as name=value", "NAME=VALUE")
CELL_SIZES = mapping(
    _checked(_span, lambda size: not isinstance(size, str)),
    VALUE_LAST,
    "columns and cell sizes, as lat:0.5",
    "COLUMN:SIZE",
)
