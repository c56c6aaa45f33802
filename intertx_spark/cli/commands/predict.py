"""`intertx predict`."""

import json
from typing import TYPE_CHECKING, Any

import click

from intertx_spark import __version__
from intertx_spark.cli.commands.mine import BEST_RULES
from intertx_spark.cli.commands.with_model import model_flags, opened_model
from intertx_spark.cli.filters import filter_flags, pop_filters
from intertx_spark.cli.flags import Flag, GroupedCommand, typed
from intertx_spark.cli.screen import show_notes
from intertx_spark.cli.terminal import Terminal
from intertx_spark.cli.wording import Row
from intertx_spark.errors import counted
from intertx_spark.fs.credentials import redact
from intertx_spark.model.display import percent
from intertx_spark.options.declarations import CHANGEABLE, GROUP_OF, HELD_OUT

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_OPTIONS = [name for name in CHANGEABLE if GROUP_OF[name] != HELD_OUT]
_FLAGS = [
    Flag("--as-of", metavar="TIME", help="Predict as at this time, from the steps that had ended by then."),
    Flag(
        "--top",
        metavar="N",
        type=click.IntRange(1),
        help="Keep the most confident items of each series or basket, this many.",
    ),
    Flag("--every-step", is_flag=True, help="List all that the rules ever expected, and whether it came true."),
    Flag(
        "--partition-column",
        metavar="COLUMN",
        help="A date column by which the files are partitioned, so that only the history that the rules need is read. "
        "Default: the model's.",
    ),
]
_REASONS = ("item", "rule", "confidence", "lift", "came_true", "known_at", "steps_ahead")


def _most_confident(predictions: "DataFrame", count: int, zone: str) -> list[Row]:
    from pyspark.sql import functions as F

    from intertx_spark.model.explanation_figures import as_json

    row = as_json(zone).alias("row")
    first = predictions.select("confidence", row).orderBy(F.desc("confidence"), "row").limit(count)
    return [json.loads(each.row) for each in first.collect()]


def _show(terminal: Terminal, summary: dict[str, Any], first: list[Row]) -> None:
    terminal.line()
    terminal.line(counted(summary["predictions"], "prediction"), label="Made   ")
    show_notes(terminal, summary["notes"])
    if not summary["predictions"]:
        note = "No rule expects anything from now on. With lags, only forecasts (lead 1 or more) do."
        terminal.line(note, label="Note   ")
    if first:
        terminal.heading("The most confident")
    for row in first:
        names = [name for name in row if name not in _REASONS]
        target = ", ".join(f"{name} {'unknown' if row[name] is None else row[name]}" for name in names)
        outcome = {True: "; came true", False: "; did not come true", None: ""}[row["came_true"]]
        terminal.line(f"{target}: expect {row['item']}", "bold cyan", label="  ")
        terminal.line(f"{row['rule']}, confidence {percent(row['confidence'])}{outcome}", "dim", label="    ")


@click.command(
    cls=GroupedCommand, no_args_is_help=True, params=[*model_flags(_OPTIONS, "predictions", *_FLAGS), *filter_flags()]
)
def predict(
    folder: str,
    inputs: tuple[str, ...],
    every_step: bool | None,
    top: int | None,
    output: str | None,
    overwrite: bool | None,
    show: int | None,
    as_json: bool | None,
    **flags: Any,
) -> None:
    """Say what a saved model's rules expect next.

    There is a prediction for each series, target and item, that is still to come at the data's last step. For
    baskets, they are the items to suggest. With --output, all are saved as the table `predictions`.
    """
    filters = pop_filters(flags)
    with opened_model("intertx predict", folder, list(inputs), flags, filters) as (spark, model, progress):
        from intertx_spark.storage import folders

        if output is not None:
            folders.check_output(output, spark, bool(overwrite), [folders.PREDICTIONS])
        progress("Predicting")
        with model._running(model._resources, flags):
            predictions, notes = model._predict(list(inputs) or None, typed(flags), bool(every_step), top)
            predictions = model._resources.store(predictions)
            summary = {
                "intertx_version": __version__,
                "model": {"path": redact(folder), "id": model.summary["manifest"]["id"]},
                "inputs": list(map(redact, inputs)),
                "every_step": bool(every_step),
                "as_of": flags["as_of"],
                "top": top,
                "selections": model.summary.get("selections", []),
                folders.PREDICTIONS: predictions.count(),
                "notes": notes,
            }
            zone = model.summary["options"]["timezone"]
            first = _most_confident(predictions, BEST_RULES if show is None else show, zone)
            if output is not None:
                progress("Saving the predictions")
                saved = folders.save(output, spark, {folders.PREDICTIONS: predictions}, summary, bool(overwrite))
                summary = saved.summary
    terminal = Terminal(stderr=bool(as_json))
    _show(terminal, summary, first)
    if output is not None:
        terminal.line()
        terminal.line(f"{redact(output)} (predictions as Parquet, and summary.json)", label="Saved  ")
    if as_json:
        click.echo(json.dumps(summary | {"first": first}, indent=2))
