"""Declares options as dataclass fields, and reads users' values for them. Every set of options goes through here."""

from collections.abc import Mapping
from dataclasses import field, fields
from typing import Any

from intertx_spark.errors import IntertxError, suggestion
from intertx_spark.fs.credentials import redact
from intertx_spark.options.values import Kind


def option(group: str, kind: Kind, help: str, default: Any = None) -> Any:
    """A dataclass field that is an option. `group` is its heading in the command's help and in the manual."""
    metadata = {"group": group, "kind": kind, "help": help, "default": default}
    return field(default_factory=lambda: default, metadata=metadata)


def read_value(name: str, kind: Kind, value: Any) -> Any:
    """The value in its standard form. Raises IntertxError, which says what was expected, if it is not valid."""
    try:
        return kind.read(value)
    except (ValueError, TypeError, ArithmeticError, LookupError, OSError):
        shown = "" if name == "reader_options" else redact(f", but is {value!r:.200}")  # those may hold passwords
        raise IntertxError(f"{name} must be {kind.expected}{shown}.") from None


def parse_options(declarations: type, given: Mapping[str, Any]) -> Any:
    """An instance of a dataclass of options, from keywords, TOML or flags. None means the default."""
    kinds = {declared.name: declared.metadata["kind"] for declared in fields(declarations)}
    if unknown := [name for name in given if name not in kinds]:
        raise IntertxError(f"There is no option {unknown[0]!r}.{suggestion(unknown[0], kinds)}")
    values = {name: read_value(name, kinds[name], value) for name, value in given.items() if value is not None}
    return declarations(**values)
