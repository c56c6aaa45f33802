"""Turns the declared options into flags, and lays out their help by group."""

from collections.abc import Iterator
from dataclasses import Field, fields
from typing import Any

import click

from intertx_spark.options import Options

JOB, REMOTE = "Job", "remote"


class Flag(click.Option):
    """A flag whose value is None unless it was typed, so that a job file can supply it."""

    def __init__(self, *names: str, group: str = JOB, **settings: Any) -> None:
        super().__init__(names, default=None, **settings)
        self.group = group


def use_remote(url: str | None) -> None:
    """Names the Spark Connect server for this command, unless one is named already."""
    if url is not None and (context := click.get_current_context(silent=True)):
        context.meta.setdefault(REMOTE, url)


def remote_url() -> str | None:
    context = click.get_current_context(silent=True)
    return context.meta.get(REMOTE) if context else None


def remote_flag() -> Flag:
    return Flag(
        "--remote",
        metavar="URL",
        expose_value=False,
        callback=lambda _context, _flag, url: use_remote(url),
        help="Run on this Spark Connect server, such as sc://host:15002. By default, on the one in SPARK_REMOTE.",
    )


def spelling(declared: Field) -> str:
    name = declared.name.replace("_", "-")
    return f"--{name}" if declared.metadata["kind"].metavar else f"--{name}/--no-{name}"


def shown_default(declared: Field) -> str:
    """An option's default as a user would write it, or nothing if it has none."""
    default = declared.metadata["default"]
    if isinstance(default, bool):
        return "on" if default else "off"
    return "" if default in (None, (), {}) else str(default)


def option_flags(declarations: type = Options) -> Iterator[Flag]:
    """A flag for each field of a dataclass of options."""
    for declared in fields(declarations):
        kind, default = declared.metadata["kind"], shown_default(declared)
        remarks = ["May repeat." if kind.repeats else "", f"Default: {default}." if default else ""]
        yield Flag(
            spelling(declared),
            declared.name,
            group=declared.metadata["group"],
            metavar=kind.metavar or None,
            multiple=kind.repeats,
            help=" ".join(filter(None, [declared.metadata["help"], *remarks])),
        )


def typed(values: dict[str, Any]) -> dict[str, Any]:
    """The values of the flags that the user typed."""
    return {name: value for name, value in values.items() if value not in (None, ())}


class GroupedCommand(click.Command):
    """A command whose help lists the flags under their groups' headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(getattr(parameter, "group", JOB), []).append(record)
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records, col_max=24)
