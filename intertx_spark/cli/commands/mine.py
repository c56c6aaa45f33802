"""`intertx mine`."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from intertx_spark.cli.flags import Flag, GroupedCommand, option_flags, typed
from intertx_spark.cli.job import Job, make_job, settings_of
from intertx_spark.cli.runtime.first_run import kernels_compiling
from intertx_spark.cli.runtime.session import freeing, spark_session
from intertx_spark.cli.screen import show_result
from intertx_spark.cli.terminal import Terminal
from intertx_spark.fs.credentials import redact

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from intertx_spark.api.model import Model

BEST_RULES = 10
SMALL_INPUT_BYTES = 16 * 2**20


def result_flags(printed: str) -> list[click.Parameter]:
    return [
        Flag("--output", "-o", metavar="DIR", help="The folder for the result."),
        Flag("--overwrite/--no-overwrite", help="Replace an earlier intertx result there. Nothing else ever is."),
        Flag(
            "--show", type=click.IntRange(0), metavar="N", help=f"How many {printed} to print. Default: {BEST_RULES}."
        ),
        Flag("--json", "as_json", is_flag=True, help="Print the summary as JSON, and all else on standard error."),
    ]


def run_flags() -> list[click.Parameter]:
    """The flags of every command that mines."""
    table = "A catalog table for the rules, as flat rows with the run's date. It replaces only that date's rows."
    return [*result_flags("rules"), Flag("--output-table", metavar="NAME", help=table), *option_flags()]


def is_small(inputs: list[str]) -> bool:
    """Whether the inputs are known to be a few megabytes of local files."""
    left = SMALL_INPUT_BYTES
    for name in inputs:
        if not os.path.exists(name):
            return False
        for file in Path(name).rglob("*") if os.path.isdir(name) else [Path(name)]:
            if (left := left - (file.stat().st_size if file.is_file() else 0)) < 0:
                return False
    return bool(inputs)


def finish(
    model: "Model", output: str | None, overwrite: bool, show: int | None, progress: Callable[[str], None]
) -> Callable[[bool], None]:
    """Saves and frees the model. What it returns prints the result, with JSON or without, once Spark has stopped."""
    try:
        if output is not None:
            progress("Saving the result")
            model.save(output, overwrite=overwrite)
        best = model.best_rules(BEST_RULES if show is None else show).to_pylist()
    finally:
        with freeing():
            model.unpersist()

    def tell(as_json: bool) -> None:
        labels = model._learned.get("labels")
        show_result(Terminal(stderr=as_json), model.summary, best, output and redact(output), labels)
        if as_json:
            click.echo(json.dumps(model.summary, indent=2))

    return tell


@contextmanager
def started(command: str, inputs: list[str]) -> Iterator[tuple["SparkSession", Callable[[str], None]]]:
    """Spark, sized for these inputs, and a function that shows each stage on the terminal."""
    with Terminal(stderr=True).progress() as progress, kernels_compiling():
        progress("Starting Spark")
        with spark_session(command, preload="intertx_spark.api", brief=is_small(inputs)) as spark:
            yield spark, progress


def _has_spark() -> bool:
    """Whether the caller has a session of its own, which outlives the command."""
    return getattr(getattr(sys.modules.get("pyspark"), "SparkContext", None), "_active_spark_context", None) is not None


def run_job(job: Job, show: int | None, as_json: bool | None) -> None:
    callers = _has_spark()
    with started("intertx mine", job.inputs) as (spark, progress):
        from intertx_spark import api
        from intertx_spark.model.output_table import OutputTable
        from intertx_spark.sessions import is_connect
        from intertx_spark.storage.folders import check_output

        if job.output is not None:
            check_output(job.output, spark, job.overwrite)
        if job.output_table is not None:
            table = OutputTable.named(spark, job.output_table)
            if not (callers or is_connect(spark)):
                table.check_lasting()
            table.check()
        model = api.mine(job.inputs or None, spark=spark, progress=progress, **job.options)
        if job.output_table is not None:
            # Before the folder, whose summary.json tells a scheduler that all is done.
            progress("Writing the table")
            day = model.save_table(job.output_table)
            model.summary["output_table"] = {"name": job.output_table, "run_date": day.isoformat()}
        tell = finish(model, job.output, job.overwrite, show, progress)
    tell(bool(as_json))


@click.command(
    cls=GroupedCommand,
    no_args_is_help=True,
    params=[
        click.Argument(["input"], nargs=-1),
        Flag("--config", metavar="FILE", help="A TOML file of options, input, output and overwrite. A flag beats it."),
        *run_flags(),
    ],
)
def mine(config: str | None, show: int | None, as_json: bool | None, **flags: Any) -> None:
    """Mine itemsets and rules from files or a table.

    \b
    What follows what within three days:
      intertx mine events.csv --output out --time day --items event \\
          --maxspan 3 --min-support 0.01
    What is bought together:
      intertx mine sales.parquet --output out --basket receipt \\
          --items product --min-count 20
    """
    run_job(make_job(settings_of(config, typed(flags))), show, as_json)
