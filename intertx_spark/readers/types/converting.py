"""Applies the columns' conversions to a frame, and marks the rows in which one fails."""

from collections import defaultdict
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from intertx_spark.readers.raw import FAULTY, HIDDEN, RawInput, RowCheck
from intertx_spark.readers.text_files import normalized
from intertx_spark.readers.types import numerals
from intertx_spark.sql.expressions import any_of, quoted

# Beyond this many, columns that are read alike share one expression in a loop. Thousands of copies stall the planner.
_MOST_COPIES = 16
_ELEMENT = f"{HIDDEN}text"


@dataclass(frozen=True)
class Conversion:
    """How a text column gets its type. `sql` gives null for a value that does not parse."""

    type: str
    sql: str
    expected: str = ""  # completes "which is not ...". Empty when every value is known to parse
    order: str | None = None
    mark: str | None = None


# Puts text in the items' normal form early, for keys and filters, which are used before the items are normalized.
NORMAL_TEXT = Conversion("string", "")


def as_text(name: str) -> str:
    return f"trim(CAST({quoted(name)} AS string))"


def _failed(text: str, parsed: str) -> str:
    return f"({parsed}) IS NULL AND NOT {numerals.is_missing(text)}"


def _as_arrays(names: list[str], conversion: Conversion) -> tuple[str, str]:
    """SQL for the columns' texts and values, as arrays."""
    texts = f"array({', '.join(map(as_text, names))})"
    return texts, f"transform({texts}, {_ELEMENT} -> {conversion.sql})"


def _row_check(names: list[str], conversion: Conversion, parsed: str | None = None) -> RowCheck:
    """`parsed` names a column that holds the conversion's result already."""

    def message(found: str, place: str) -> str:
        at, _, value = found.partition(" ")
        return f"Column {names[int(at)]!r} has {value!r} {place}, which is not {conversion.expected}"

    if len(names) == 1:
        text = as_text(names[0])
        return RowCheck(_failed(text, parsed or conversion.sql), f"concat('0 ', {text})", message)
    texts, values = _as_arrays(names, conversion)
    each = f"(x, i) -> if({_failed('x.`0`', 'x.`1`')}, concat(i, ' ', x.`0`), null)"
    pairs = f"zip_with({texts}, {parsed or values}, (a, b) -> struct(a AS `0`, b AS `1`))"
    first = f"array_min(transform({pairs}, {each}))"
    return RowCheck(f"{first} IS NOT NULL", first, message)


def _groups(conversions: dict[str, Conversion]) -> list[tuple[list[str], Conversion]]:
    alike: dict[Conversion, list[str]] = defaultdict(list)
    for name, conversion in conversions.items():
        alike[replace(conversion, sql=conversion.sql.replace(as_text(name), _ELEMENT))].append(name)
    groups = [(names, shared) for shared, names in alike.items() if len(names) > _MOST_COPIES]
    return groups + [
        ([name], conversions[name]) for names in alike.values() if len(names) <= _MOST_COPIES for name in names
    ]


def converted(raw: RawInput, conversions: dict[str, Conversion]) -> tuple[DataFrame, list[RowCheck]]:
    """The typed frame, and the checks that explain its FAULTY rows."""
    if not conversions and not raw.checks:
        return raw.frame, []
    texts = {name: normalized(F.col(quoted(name))) for name, each in conversions.items() if each is NORMAL_TEXT}
    conversions = {name: each for name, each in conversions.items() if name not in texts}
    groups = {f"{HIDDEN}parsed_{at}": group for at, group in enumerate(_groups(conversions))}
    parsed: list[str] = []
    value_of: dict[str, str] = {}
    for alias, (names, conversion) in groups.items():
        parsed.append(f"{conversion.sql if len(names) == 1 else _as_arrays(names, conversion)[1]} AS {alias}")
        value_of |= {name: alias if len(names) == 1 else f"{alias}[{at}]" for at, name in enumerate(names)}
    checked = {alias: group for alias, group in groups.items() if group[1].expected}
    conditions = [
        check.condition for check in raw.checks + [_row_check(*group, alias) for alias, group in checked.items()]
    ]
    columns = [f"{value_of.get(name, quoted(name))} AS {quoted(name)}" for name in raw.columns]
    # Two steps, so that a value is parsed once for both the column and the mark.
    frame = raw.frame.selectExpr("*", *parsed).selectExpr(
        *columns, *([f"{any_of(conditions)} AS {FAULTY}"] if conditions else [])
    )
    return frame.withColumns(texts) if texts else frame, raw.checks + [_row_check(*group) for group in checked.values()]
