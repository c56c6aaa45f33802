"""The `intertx compare` command."""

import json
from typing import Any

import click

from intertx_spark.cli.runtime.session import session_for
from intertx_spark.cli.screen import show_notes
from intertx_spark.cli.terminal import Terminal
from intertx_spark.errors import counted
from intertx_spark.fs.paths import location
from intertx_spark.model.display import percent

Row = dict[str, Any]
PRINTED = 10
_HEADINGS = {
    "new": "New: clearly above the old run's thresholds, which they did not reach there",
    "gone": "Gone: they were clearly above the new run's thresholds, and no longer reach them",
    "stronger": "Stronger: when their conditions arise, they hold more often",
    "weaker": "Weaker: when their conditions arise, they hold less often",
}


@click.command(no_args_is_help=True, params=[click.Argument(["old"]), click.Argument(["new"])])
@click.option(
    "--show",
    type=click.IntRange(0),
    default=PRINTED,
    metavar="N",
    help=f"How many rules to print for each kind of change. Default: {PRINTED}.",
)
@click.option("--output", "-o", metavar="FILE", help="Export every rule to a .csv, .jsonl or .parquet file.")
@click.option("--overwrite", is_flag=True, help="Replace that file if it exists.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON, and all else on standard error.")
def compare(old: str, new: str, show: int, output: str | None, overwrite: bool, as_json: bool) -> None:
    """Say which rules changed between two saved results."""
    from intertx_spark.model.comparing.comparison import Comparison
    from intertx_spark.model.comparing.runs import Run
    from intertx_spark.model.export import writer_for
    from intertx_spark.model.table_sources import saved_tables
    from intertx_spark.storage.folders import open_result
    from intertx_spark.storage.single_files import check_file, replacing

    with session_for("intertx compare", old, new, output) as spark:
        results = [open_result(folder, spark) for folder in (old, new)]
        if output is not None:
            file = location(output, spark)
            write = writer_for(file.name)
            for saved in results:
                check_file(file, saved, overwrite)
        comparison = Comparison(*(Run(saved.summary, *saved_tables(saved)) for saved in results))
        rows = comparison.rows()
        if output is not None:
            with replacing(file) as stream:
                write(stream, comparison.decoder.schema, comparison.tables(rows))
    summary = comparison.summary() | {"clearest": {each: comparison.clearest(rows, each, show) for each in _HEADINGS}}
    terminal = Terminal(stderr=as_json)
    _show_comparison(terminal, summary)
    if output is not None:
        terminal.line()
        terminal.line(f"Wrote {counted(comparison.total, 'rule')} to {file}")
    if as_json:
        click.echo(json.dumps(summary, indent=2))


def _record(rule: Row, run: str) -> str:
    if rule[f"{run}_freq"] is None:
        return "not listed"
    times = f"{rule[f'{run}_freq']:,} of {counted(rule[f'{run}_antecedent_freq'], 'time')}"
    confidence, base_rate = (percent(rule[f"{run}_{name}"]) for name in ("confidence", "consequent_support"))
    return f"held {confidence} of the time ({times}), base rate {base_rate}"


def _show_comparison(terminal: Terminal, summary: Row) -> None:
    for run in "old", "new":
        rules, transactions = (
            counted(summary[run]["rules"], "rule"),
            counted(summary[run]["transactions"], "transaction"),
        )
        terminal.line(f"{rules} from {transactions}", label=f"{run.title()}    ")
    show_notes(terminal, summary["notes"])
    counts = summary["changes"]
    changed = ", ".join(f"{counts[change]:,} {change}" for change in _HEADINGS if counts[change])
    terminal.heading(
        f"{changed}; {counts['steady']:,} steady." if changed else "No rule changed by more than chance explains."
    )
    if unsure := summary["old"]["only_here"] + summary["new"]["only_here"] - counts["new"] - counts["gone"]:
        terminal.line(
            f"Steady includes {counted(unsure, 'rule')} that only one run lists: too near a threshold to tell, "
            "or outside what the other run looked for."
        )
    for change, rules in summary["clearest"].items():
        if rules:
            cut = f" (the clearest {len(rules):,} of {counts[change]:,})" if len(rules) < counts[change] else ""
            terminal.heading(_HEADINGS[change] + cut)
        for rule in rules:
            terminal.line(rule["rule"], "bold cyan", label="  ")
            terminal.line(_record(rule, "old"), label="    before: ", label_style="dim")
            terminal.line(_record(rule, "new"), label="    now:    ", label_style="dim")
