"""Column names with `*` in the measurement options."""

import re
from dataclasses import replace
from typing import Any

from intertx_spark.errors import IntertxError, listing
from intertx_spark.options import Options
from intertx_spark.readers.roles import MEASUREMENT_OPTIONS, folded, named_columns

_ROW_NUMBERS = re.compile(r"_c\d+|unnamed: \d+")  # a saved pandas index has no name


def _expanded(option: str, given: Any, free: list[str], present: list[str]) -> dict[str, Any]:
    entries = given if isinstance(given, dict) else dict.fromkeys(given)
    named = {folded(name) for name in entries if "*" not in name}
    expanded: dict[str, Any] = {}
    for pattern, entry in entries.items():
        if "*" not in pattern:
            expanded[pattern] = entry
            continue
        wanted = re.compile(".*".join(map(re.escape, folded(pattern).split("*"))), re.DOTALL)
        matching = [name for name in free if wanted.fullmatch(folded(name))]
        if not matching:
            raise IntertxError(
                f"{option} has {pattern!r}, which matches no column for it. The columns are: {listing(present)}."
            )
        expanded |= {name: entry for name in matching if folded(name) not in named}
    return expanded


def has_wildcards(options: Options) -> bool:
    return any("*" in name for option in MEASUREMENT_OPTIONS for name in getattr(options, option))


def without_wildcards(options: Options, present: list[str]) -> Options:
    """Replaces each wildcard by its columns. It skips those that other options name, such as time and series.

    An entry for the column itself wins over a wildcard.
    """
    present = list({folded(name): name for name in [*present, *options.derive]}.values())
    placing = replace(options, derive={})
    taken = {folded(name) for option, name in named_columns(placing) if option not in MEASUREMENT_OPTIONS}
    free = [name for name in present if folded(name) not in taken and not _ROW_NUMBERS.fullmatch(folded(name))]
    expanded: dict[str, Any] = {}
    for option in MEASUREMENT_OPTIONS:
        given = getattr(options, option)
        among = [*expanded["bins"], *expanded["changes"]] if option == "aggregate" else free
        entries = _expanded(option, given, among, present)
        expanded[option] = entries if isinstance(given, dict) else tuple(entries)
    return replace(options, **expanded)
