"""The flags that filter a saved model's rules, for `show`, `predict` and `evaluate`."""

from dataclasses import fields
from typing import Any

from intertx_spark.cli.flags import Flag, option_flags, typed
from intertx_spark.options.filters import Filters
from intertx_spark.options.parsing import parse_options


def filter_flags() -> list[Flag]:
    return list(option_flags(Filters))


def pop_filters(flags: dict[str, Any]) -> dict[str, Any]:
    """Removes the filters from a command's keywords. Returns those that were typed, after checking their values."""
    given = typed({declared.name: flags.pop(declared.name) for declared in fields(Filters)})
    parse_options(Filters, given)
    return given
