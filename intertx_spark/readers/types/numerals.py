"""Numbers as people write them. Each pattern means the same to Python and to Spark."""

from collections.abc import Iterable
from functools import lru_cache

from intertx_spark.sql.expressions import literal
from intertx_spark.sql.regexes import fits, matches

MISSING = ("", "NA", "N/A", "#N/A", "<NA>", "NAN", "-NAN", "NAT", "NULL", "NONE", "\\N")
_GAPS = " '\u00a0\u202f\u2019"
_MINUS = "\u2212"
_SIGN = f"[-+{_MINUS}]?"
_CURRENCIES = "$€£¥₹"
INTEGER = "0|-?[1-9][0-9]{0,17}"
# Codes that a number would not give back: 007, or more digits than any type holds.
CODE = f"{_SIGN}(?:0[0-9]+|[0-9]{{19,}})|[+][0-9]{{8,}}"


def _number(mark: str, thousands: str) -> str:
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_GAPS}][0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    currency, gap = f"[{_CURRENCIES}]", "[ \u00a0\u202f]?"
    price = f"(?:{_SIGN}{currency}{gap}|{currency}{gap}[-{_MINUS}]){digits}|{_SIGN}{digits}{gap}{currency}"
    return f"(?:{_SIGN}(?:{digits}(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))|{price})"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
TRAITS = [INTEGER, CODE, *NUMBER.values(), ".*,.*", ".*[.].*"]


@lru_cache(maxsize=2**16)
def marks(value: str) -> tuple[str, ...]:
    """The decimal marks with which the text is a number: both for 12 and for 1,234."""
    return tuple(mark for mark, pattern in NUMBER.items() if fits(pattern, value))


def proven_mark(values: Iterable[str]) -> str | None:
    """The mark that more of the values need, or None if each reads with both."""
    votes = [allowed[0] for allowed in map(marks, values) if len(allowed) == 1]
    return max(".,", key=votes.count) if votes else None


def is_missing(value: str) -> str:
    return f"({value} IS NULL OR upper({value}) IN ({', '.join(map(literal, MISSING))}))"


def as_double(value: str, mark: str) -> str:
    thousands = "," if mark == "." else "."
    plain = f"translate({value}, {literal(_MINUS + mark + thousands + _GAPS + _CURRENCIES)}, '-.')"
    formatted = f"CASE WHEN {matches(value, NUMBER[mark])} THEN try_cast({plain} AS double) END"
    # Spark's own cast is quick, but would take 1d and 2f for numbers.
    suffixed = " OR ".join(f"endswith({value}, '{letter}')" for letter in "dDfF")
    quick = f"IF({suffixed}, NULL, nanvl(try_cast({value} AS double), NULL))"
    return f"coalesce({quick}, {formatted})" if mark == "." else formatted


def as_integer(value: str, mark: str) -> str:
    """The number, rounded down."""
    rounded = f"try_cast(floor(try_cast({as_double(value, mark)} AS decimal(38, 18))) AS bigint)"
    return f"coalesce(try_cast({value} AS bigint), {rounded})"
