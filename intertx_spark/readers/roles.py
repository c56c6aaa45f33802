"""Which columns the options use, in which role, and what those columns are really called."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from enum import Flag, auto
from typing import Any

from intertx_spark.errors import IntertxError, listing, suggestion
from intertx_spark.options import Options


class Role(Flag):
    TIME = auto()
    NUMBER = auto()
    ITEM = auto()
    KEY = auto()  # tells series or baskets apart
    SQL = auto()  # a filter or a derived column reads it
    ARITHMETIC = auto()  # that SQL orders it against a number, or multiplies it


# Every option that names columns.
_ROLES = {
    "time": Role.TIME,
    "space": Role.NUMBER,
    "weight": Role.NUMBER,
    "items": Role.ITEM,
    "label": Role.ITEM,
    "series": Role.KEY,
    "basket": Role.KEY,
    "partition_column": Role.SQL,
    "categories": Role.ITEM,
    "flags": Role.ITEM,
    "bins": Role.NUMBER,
    "changes": Role.NUMBER,
    "aggregate": Role.NUMBER,
    "by": Role.KEY,
}
MEASUREMENT_OPTIONS = ("categories", "flags", "bins", "changes", "aggregate")
_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|--[^\n]*|/\*.*?\*/"""
    r"|`(?P<quoted>(?:[^`]|``)+)`|(?P<bare>\w+)\b(?!\s*\()",
    re.DOTALL,
)
_ARITHMETIC = re.compile(r"\s*(?:[<>]=?|[*/]|between\b)\s*-?\.?\d", re.IGNORECASE)
_WORD = r"'(?!true'|false')[^\W\d][^']*'"
_WORD_TEST = re.compile(rf"(?i)\s*(?:==?|!=|<>|(?:not\s+)?(?:[ir]?like|in\s*\())\s*{_WORD}")


def folded(name: str) -> str:
    """A name without the differences that people do not mean: blanks, letter case and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def named_columns(options: Options) -> list[tuple[str, str]]:
    """The option and the name, for each column that an option names and `derive` does not make."""
    derived = set(map(folded, options.derive))
    named = [(option, getattr(options, option) or ()) for option in _ROLES]
    pairs = [(option, name) for option, names in named for name in ([names] if isinstance(names, str) else names)]
    return [(option, name) for option, name in pairs if folded(name) not in derived]


def _name(token: re.Match[str]) -> str:
    return folded(token["bare"] or (token["quoted"] or "").replace("``", "`"))


def only_compared_with_words(options: Options, column: str) -> bool:
    """Whether all that the SQL does with the column is like `level != 'debug'`, for which text is the right type."""
    texts = [*options.derive.values(), options.where or ""]
    uses = (token for sql in texts for token in _TOKEN.finditer(sql) if _name(token) == folded(column))
    return all(_WORD_TEST.match(token.string, token.end()) for token in uses)


def column_roles(options: Options) -> dict[str, Role]:
    """The roles of the input's columns, by folded name. Any word of the SQL may be a column, so all are listed."""
    roles: dict[str, Role] = defaultdict(lambda: Role(0))
    for option, name in named_columns(options):
        roles[folded(name)] |= _ROLES[option]
    derived = set()
    for made, sql in [*options.derive.items(), ("", options.where or "")]:
        for token in _TOKEN.finditer(sql):
            name = _name(token)
            if name and name not in derived:
                roles[name] |= Role.SQL | (Role.ARITHMETIC if _ARITHMETIC.match(sql, token.end()) else Role(0))
        derived.add(folded(made))
    return dict(roles)


def real_names(
    named: Iterable[tuple[str, str]], present: list[str], holder: str = "the input", advice: str = ""
) -> dict[str, str]:
    """What each name that an option gives is really called."""
    by_folded: dict[str, list[str]] = defaultdict(list)
    for column in present:
        by_folded[folded(column)].append(column)
    real = {}
    for option, name in named:
        found = by_folded[folded(name)]
        if not found:
            raise IntertxError(
                f"{option} names the column {name!r}, which {holder} does not have.{suggestion(name, present)} "
                f"Its columns are: {listing(present)}.{advice}"
            )
        if len(found) > 1:
            raise IntertxError(
                f"{option} names {name!r}, but {holder} has {len(found)} such columns. Rename all but one."
            )
        real[name] = found[0]
    return real


def with_real_names(options: Options, present: list[str]) -> Options:
    """Also for the columns that `derive` makes."""
    made = {folded(name): name for name in options.derive}
    real = {name: made.get(folded(name), name) for _, name in named_columns(replace(options, derive={}))}
    real |= real_names(named_columns(options), present)

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {renamed(name): entry for name, entry in value.items()}
        return tuple(map(renamed, value)) if isinstance(value, tuple) else real.get(value, value)

    return replace(options, **{option: renamed(getattr(options, option)) for option in _ROLES})
