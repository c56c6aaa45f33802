"""`intertx inspect`."""

import json
from typing import Any

import click

from intertx_spark.cli.commands.mine import started
from intertx_spark.cli.flags import Flag, GroupedCommand, option_flags, typed
from intertx_spark.cli.job import make_job, settings_of
from intertx_spark.cli.screen import show_notes, what_was_read
from intertx_spark.cli.terminal import Terminal
from intertx_spark.errors import counted, listing
from intertx_spark.model.display import percent

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


def _understood(facts: dict[str, Any]) -> str:
    said = {
        "format": str,
        "delimiter": lambda sign: f"separated by {_SEPARATORS.get(sign, repr(sign))}",
        "encoding": str,
        "title_rows": lambda rows: f"{counted(rows, 'title row')} skipped",
        "decimal": lambda mark: f"decimal {'commas' if mark == ',' else 'points'}",
        "date_order": lambda order: f"{order} dates",
        "quoted_line_breaks": lambda _: "line breaks inside quotes",
    }
    return ", ".join(wording(facts[name]) for name, wording in said.items() if facts.get(name))


def show_inspection(terminal: Terminal, facts: dict[str, Any]) -> None:
    terminal.line()
    terminal.line(_understood(facts["input"]), label="Input  ")
    terminal.line(listing(f"{name} ({kind})" for name, kind in facts["input"]["types"].items()), label="Using  ")
    terminal.line(what_was_read(facts), label="Read   ")
    show_notes(terminal, facts["notes"])
    if not facts["examples"]:
        return
    terminal.heading("The first transactions")
    for example in facts["examples"]:
        more = example["size"] - len(example["items"])
        items = ", ".join(map(str, example["items"])) + (f" and {more:,} more" if more else "")
        terminal.line(items, label="  " if example["time"] is None else f"  {example['time']}  ", label_style="dim")
    terminal.heading("The commonest items")
    rows = [[f"{each['freq']:,}", percent(each["support"]), str(each["item"])] for each in facts["commonest"]]
    terminal.table(["transactions", "support", "item"], rows, text_last=True)
    terminal.heading("What each threshold would find")
    counts = ("min_count", "items", "pairs")
    rows = [
        [f"{each['min_support']:g}", *("-" if each[name] is None else f"{each[name]:,}" for name in counts)]
        for each in facts["thresholds"]
    ]
    terminal.table(["min_support", *counts], rows)
    if facts["thresholds"][-1]["pairs"] is None:
        terminal.line("Where no number is given, there are millions.", "dim")
    terminal.line(
        "Longer itemsets multiply with the pairs. Start where there are a few thousand, or set max_length.", "dim"
    )


@click.command(
    cls=GroupedCommand,
    no_args_is_help=True,
    params=[
        click.Argument(["input"], nargs=-1),
        Flag("--config", metavar="FILE", help="A job file, as for mine. A flag beats it."),
        Flag("--json", "as_json", is_flag=True, help="Print the findings as JSON, and all else on standard error."),
        Flag("--output", "-o", hidden=True),
        Flag("--output-table", hidden=True),
        Flag("--overwrite/--no-overwrite", hidden=True),
        *option_flags(),
    ],
)
def inspect(config: str | None, as_json: bool | None, **flags: Any) -> None:
    """Show how the input is understood, and what each support would find.

    It takes mine's options, needs no threshold and writes nothing.
    """
    settings = settings_of(config, typed(flags))
    job = make_job(settings | {"output": "nothing", "output_table": None, "min_support": 1, "min_count": None})
    with started("intertx inspect", job.inputs) as (spark, progress):
        from intertx_spark import api

        facts = api.inspect(job.inputs or None, spark=spark, progress=progress, **job.options)
    show_inspection(Terminal(stderr=bool(as_json)), facts)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
