"""`intertx explain`."""

import json
from typing import Any

import click

from intertx_spark.cli.commands.with_model import opened_model
from intertx_spark.cli.explanation_screen import show_explanation
from intertx_spark.cli.flags import Flag, GroupedCommand, option_flags, typed
from intertx_spark.cli.terminal import Terminal
from intertx_spark.errors import counted
from intertx_spark.fs.paths import location
from intertx_spark.options.declarations import FOR_PREDICT

SHOWN = 5


@click.command(
    cls=GroupedCommand,
    no_args_is_help=True,
    params=[
        click.Argument(["folder"], metavar="MODEL"),
        click.Argument(["rule"]),
        click.Argument(["inputs"], metavar="INPUT...", nargs=-1),
        Flag("--output", "-o", metavar="FILE", help="Export the rows to a .csv, .jsonl or .parquet file."),
        Flag("--overwrite/--no-overwrite", help="Replace that file if it exists."),
        Flag("--show", type=click.IntRange(0), metavar="N", help=f"Places, hits and misses to list. Default: {SHOWN}."),
        Flag("--json", "as_json", is_flag=True, help="Print the figures as JSON, and all else on standard error."),
        *(flag for flag in option_flags() if flag.name in FOR_PREDICT),
    ],
)
def explain(
    folder: str,
    rule: str,
    inputs: tuple[str, ...],
    output: str | None,
    overwrite: bool | None,
    show: int | None,
    as_json: bool | None,
    **flags: Any,
) -> None:
    """Say when and where one rule of a saved model held and failed.

    \b
    RULE is its text, as `intertx show` prints it:
      intertx explain out 'fan@0 => heat@2' events.csv --output cases.csv
    """
    with opened_model("intertx explain", folder, list(inputs), flags) as (spark, model, progress):
        from intertx_spark.model.explaining import Explanation
        from intertx_spark.model.explanation_export import write_rows
        from intertx_spark.model.explanation_figures import rows_and_figures
        from intertx_spark.model.export import writer_for
        from intertx_spark.storage.folders import open_result
        from intertx_spark.storage.single_files import check_file, replacing

        if output is not None:
            file = location(output, spark)
            writer_for(file.name)
            check_file(file, open_result(folder, spark), bool(overwrite))
        with model._running(model._resources, flags, progress) as announce:
            announce("Reading the data")
            explanation = Explanation.of(model._applier(), rule, list(inputs) or None, typed(flags), model._resources)
            announce("Explaining the rule")
            rows, figures = rows_and_figures(explanation, model.summary, SHOWN if show is None else show)
            options, figures = explanation.prepared.options, {"rule": rule, **figures}
            if output is not None:
                announce("Exporting the rows")
                with replacing(file) as stream:
                    write_rows(stream, file.name, rows, figures["antecedent_freq"], options.timezone)
    terminal = Terminal(stderr=bool(as_json))
    show_explanation(terminal, figures, options)
    if output is not None:
        terminal.line()
        terminal.line(f"{counted(figures['antecedent_freq'], 'row')} to {file}", label="Wrote     ")
    if as_json:
        click.echo(json.dumps(figures, indent=2))
