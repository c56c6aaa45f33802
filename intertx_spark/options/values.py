"""The kinds of value that options take, and how each is read from Python, TOML or a flag's text."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from intertx_spark.clock import Span
from intertx_spark.limits import MOST_BINS, OFFSET


@dataclass(frozen=True)
class Kind:
    """One kind of value: how to read it, and how to describe it to users."""

    read: Callable[[Any], Any]  # gives the value in its standard form, or raises ValueError
    accepts: str  # the Python types that users may pass, as an annotation
    expected: str  # completes the message "... must be"
    metavar: str  # stands for the value in a flag's help; empty for a switch
    repeats: bool = False  # whether the flag may be given several times


def several(value: Any) -> list:
    """The value as a list. A single value, text included, becomes a list of one."""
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
    return Kind(_checked(_integer, lambda number: least <= number <= most), "int", expected, "N")


def number(holds: Callable[[float], bool], expected: str) -> Kind:
    return Kind(_checked(_number, holds), "float | str", expected, "X")


def choice(*names: str) -> Kind:
    read = _checked(lambda value: _text(value).lower(), names.__contains__)
    return Kind(read, f"Literal{list(names)}", f"one of {', '.join(names)}", "|".join(names))


def text(expected: str, metavar: str, accepts: str = "str") -> Kind:
    return Kind(_text, accepts, expected, metavar)


def texts(expected: str, metavar: str, each: str = "str | int") -> Kind:
    accepts = f"{each} | Iterable[{each}]"
    return Kind(lambda value: tuple(dict.fromkeys(map(_text, several(value)))), accepts, expected, metavar, True)


def entries(value: Any, shape: str) -> dict[str, Any]:
    """A dict from a mapping, or from texts such as `name=value`. The regex `shape` captures the name and the value."""
    if isinstance(value, Mapping):
        return {_text(key): entry for key, entry in value.items()}
    matches = [re.fullmatch(shape, _text(flag), re.DOTALL) for flag in several(value)]
    if not all(matches):
        raise ValueError(value)
    return {match[1].strip(): match[2] for match in matches if match}


NAME_FIRST, VALUE_LAST = r"([^=]+)=(.*)", r"(.+)[:=]([^:=]+)"


def mapping(read: Callable[[Any], Any], each: str, shape: str, expected: str, metavar: str) -> Kind:
    """A table of names and values. `each` is the annotation of one value."""
    accepts = f"Mapping[str, {each}] | str | Sequence[str]"
    return Kind(lambda value: {k: read(v) for k, v in entries(value, shape).items()}, accepts, expected, metavar, True)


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
    """The low and high end in each dimension: `1..2,-1..1` gives [(1, 2), (-1, 1)]."""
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


def _node(value: Any) -> str:
    # A list is refused: it most likely holds a parent's children, so the mapping is the wrong way round.
    return _text(value if isinstance(value, str | int) else ())


def _hierarchy(value: Any) -> Any:
    if isinstance(value, list | tuple):
        value = _checked(dict, lambda links: len(links) == len(value))(value)
    if isinstance(value, Mapping):
        return {_text(child): None if parent is None else _node(parent) for child, parent in value.items()}
    return value if hasattr(value, "columns") else os.fspath(value)


_TABLE = "DataFrame | pandas.DataFrame"
_AGGREGATE = choice("mean", "sum", "min", "max", "first", "last")
_CELL_SIZE = _checked(_span, lambda size: not isinstance(size, str))

# fmt: off
COLUMN = text("a column's name", "COLUMN")
COLUMNS = texts("one or more columns' names", "COLUMN", "str")
PATTERNS = texts("patterns such as rain, wind=*@0 or *@1..3", "PATTERN")
TIME = text("a time, such as 2024-03-01", "TIME", "str | float | date")
SHARE = number(lambda share: 0 <= share <= 1, "from 0 to 1, as 0.5 or 50% is")
SWITCH = Kind(_checked(lambda value: value, lambda value: isinstance(value, bool)), "bool", "true or false", "")
ZONE = Kind(_zone, "str", "a time zone's name, such as UTC or Europe/Paris", "ZONE")
SPAN = Kind(_span, "str | float",
    "a positive number, or a length of time such as 1ms, 30s, 5min, 6h, 1d, 1w, 1mo or 1y", "LENGTH")
MAXSPAN = Kind(_maxspan, "int | Sequence[int]", "a whole number from 0 up, or one for each dimension", "N", True)
LEAD = Kind(lambda value: "any" if str(value).lower() == "any" else _integer(value), "int | Literal['any']",
    "a whole number, or any", "N|any")
RANGES = Kind(_ranges, "str | int | Sequence[str | int]",
    "ranges from low to high, as 1..60 is, or 1..2,-1..1 in two dimensions", "RANGE", True)
WEIGHTS = Kind(_weights, f"Iterable[float] | Mapping[Any, float] | str | {_TABLE}",
    "numbers from 0 up: a list, or a table from period start to weight", "X|START=X", True)
HIERARCHY = Kind(_hierarchy, f"str | PathLike[str] | Mapping[Any, Any] | Sequence[tuple[Any, Any]] | {_TABLE}",
    "a path, a table of child and parent, or a mapping from each child to its parent", "PATH")
SETTINGS = mapping(_setting, "object", NAME_FIRST, "names and values, as name=value", "NAME=VALUE")
CELL_SIZES = mapping(_CELL_SIZE, "float", VALUE_LAST, "columns and cell sizes, as lat:0.5", "COLUMN:SIZE")
BINS = mapping(_bins, "Mapping[str, Any] | Iterable[float] | str", NAME_FIRST,
    f"columns with ascending edges or quantiles, for 2 to {MOST_BINS} bins, and perhaps a label for each bin",
    "COLUMN=EDGES")
CHANGES = mapping(_change, "float | str", VALUE_LAST,
    "columns and thresholds from 0 up, as close:3% or pressure:2", "COLUMN:X")
AGGREGATES = mapping(_AGGREGATE.read, "str", VALUE_LAST, f"columns, each with {_AGGREGATE.expected}", "COLUMN:HOW")
# fmt: on
CYCLES = Kind(
    lambda value: tuple("none" if part.strip().lower() == "none" else _span(part) for part in _commas(value)),
    "str | float | Iterable[str | float]",
    "lengths of time such as 1d or 1w, numbers for a time that is a number, or none",
    "LENGTH",
    True,
)
UNTIL = replace(
    TIME,
    read=lambda value: str(value).lower() if str(value).lower() in ("own", "end") else TIME.read(value),
    expected="own, end or a time",
    metavar="own|end|TIME",
)
