"""Column names with `*` in items and the measurement options."""

import re
from dataclasses import replace
from typing import Any

from intertx_spark.errors import IntertxError, listing
from intertx_spark.options import Options
from intertx_spark.readers.roles import MEASUREMENT_OPTIONS, folded, named_columns

_ROW_NUMBERS = re.compile(r"_c\d+|unnamed: \d+|__index_level_\d+__")  # a saved pandas index has no name
_WITH_WILDCARDS = ("items", *MEASUREMENT_OPTIONS)
_NUMERIC = {"bins", "changes"}  # one column may well give both a level and a move


class IndexName(str):
    """The name of a level of a pandas index. Options may name it, but wildcards pass over it."""


def matching_names(pattern: str, names: list[str]) -> list[str]:
    wanted = re.compile(".*".join(map(re.escape, folded(pattern).split("*"))), re.DOTALL)
    return [name for name in names if wanted.fullmatch(folded(name))]


def _free(option: str, pattern: str, options: Options, present: list[str]) -> list[str]:
    """The columns that no other option names. A bare * also leaves those that a narrower wildcard matches."""
    taken = set()
    for other, name in named_columns(replace(options, derive={})):
        if other in (option, "aggregate") or {option, other} == _NUMERIC:
            continue
        taken.add(folded(name))
        if pattern == "*" != name and "*" in name:
            taken.update(map(folded, matching_names(name, present)))
    unnamed = [name for name in present if _ROW_NUMBERS.fullmatch(folded(name))]
    if option == "items":
        # Further items often stand under no name, and a table read without a header has no names at all.
        headless = all(f"_c{at}" in unnamed for at in (0, 1))
        unnamed = [name for name in unnamed if not headless and (name == present[0] or name.startswith("__"))]
    taken.update(map(folded, unnamed))
    return [name for name in present if folded(name) not in taken and not isinstance(name, IndexName)]


def has_wildcards(options: Options) -> bool:
    return any("*" in name for option in _WITH_WILDCARDS for name in getattr(options, option))


def without_wildcards(options: Options, present: list[str]) -> Options:
    """Replaces each wildcard by its columns. It skips those that other options name, such as time and series.

    An entry for the column itself wins over a wildcard.
    """
    present = list({folded(name): name for name in [*present, *options.derive]}.values())
    expanded: dict[str, Any] = {}
    for option in _WITH_WILDCARDS:
        given = getattr(options, option)
        named = {folded(name) for name in given if "*" not in name}
        entries: dict[str, Any] = {}
        for pattern, entry in (given if isinstance(given, dict) else dict.fromkeys(given)).items():
            if "*" not in pattern or (option == "items" and pattern != "*" and pattern in present):
                entries[pattern] = entry
                continue
            if option == "aggregate":
                matching = matching_names(pattern, [*expanded["bins"], *expanded["changes"]])
            else:
                matching = matching_names(pattern, _free(option, pattern, options, present))
            if not matching:
                raise IntertxError(
                    f"{option} has {pattern!r}, which matches no column for it. The columns are: {listing(present)}."
                )
            entries |= {name: entry for name in matching if folded(name) not in named}
        expanded[option] = entries if isinstance(given, dict) else tuple(entries)
    return replace(options, **expanded)
