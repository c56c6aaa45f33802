"""A few values that stand for all of a text column's: from its first rows, or from one pass over all of them.

A value's shape is its first characters, which tell a day from a month or a code from a number, and then the rest with
each digit as 1. Values of one shape need the same conversion.
"""

from collections import Counter
from collections.abc import Collection

from pyspark.sql import functions as F

from intertx_spark.readers.raw import RawInput
from intertx_spark.readers.types import dates, numerals
from intertx_spark.readers.types.converting import as_text
from intertx_spark.sql.regexes import matches

BOOLEAN = "(?i:true|false)"
SAMPLE_ROWS = 1000
_KEPT, _DIGITS, _ONES = 6, "0123456789", "1111111111"
_TO_ONES = str.maketrans(_DIGITS, _ONES)


def first_values(raw: RawInput, names: list[str]) -> tuple[dict[str, Counter[str]], set[str]]:
    """One value of each shape in each column's first rows, and the columns that have no further rows."""
    sample, complete = raw.sample, raw.complete
    if not sample.keys() >= set(names):
        rows = raw.frame.selectExpr(*map(as_text, names)).take(SAMPLE_ROWS)
        sample = {name: {row[at] or "" for row in rows} for at, name in enumerate(names)}
        complete = set(names if len(rows) < SAMPLE_ROWS else [])
    return {name: _one_of_each_shape(sample[name]) for name in names}, complete


def _one_of_each_shape(values: Collection[str]) -> Counter[str]:
    shapes = {value[:_KEPT] + value[_KEPT:].translate(_TO_ONES): value for value in sorted(values, reverse=True)}
    return Counter(sorted(value for value in shapes.values() if value.upper() not in numerals.MISSING))


def scan_values(raw: RawInput, names: list[str]) -> dict[str, Counter[str]]:
    """From all rows, one shape for each set of patterns that shapes match, with the number of such shapes."""
    cells = ", ".join(f"{at}, {as_text(name)}" for at, name in enumerate(names))
    shape = f"concat(left(value, {_KEPT}), translate(substr(value, {_KEPT + 1}), '{_DIGITS}', '{_ONES}'))"
    traits = [matches("value", trait) for trait in [*numerals.TRAITS, BOOLEAN]]
    traits += [matches("upper(value)", trait) for trait in dates.TRAITS]
    shapes = raw.frame.selectExpr(f"stack({len(names)}, {cells}) AS (at, value)").selectExpr("at", f"{shape} AS value")
    present = shapes.distinct().where(f"NOT {numerals.is_missing('value')}")
    kinds = present.selectExpr("at", "value", f"array({', '.join(traits)}) AS traits").groupBy("at", "traits")
    found: dict[str, Counter[str]] = {name: Counter() for name in names}
    for at, value, count in sorted(kinds.agg(F.min("value"), F.count("value")).drop("traits").collect()):
        found[names[at]][value] = count
    return found
