"""What `evaluate`, `predict` and `explain` share: their flags, and a saved model opened on Spark."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from intertx_spark.cli.commands.mine import result_flags, started
from intertx_spark.cli.flags import Flag, option_flags, typed
from intertx_spark.cli.job import check_source
from intertx_spark.cli.runtime.session import freeing
from intertx_spark.options import Options

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from intertx_spark.api.model import Model


def model_flags(options: Collection[str], printed: str, *more: Flag) -> list[click.Parameter]:
    arguments = [click.Argument(["folder"], metavar="MODEL"), click.Argument(["inputs"], metavar="INPUT...", nargs=-1)]
    return [*arguments, *more, *result_flags(printed), *(flag for flag in option_flags() if flag.name in options)]


@contextmanager
def opened_model(
    command: str, folder: str, inputs: list[str], flags: dict[str, Any], filters: dict[str, Any] | None = None
) -> Iterator[tuple["SparkSession", "Model", Callable[[str], None]]]:
    check_source(inputs, Options.parse(typed(flags)))
    with started(command, [folder, *inputs]) as (spark, progress):
        from intertx_spark import api

        model = api.load(folder, spark)
        model = model.select(**filters) if filters else model
        try:
            yield spark, model, progress
        finally:
            with freeing():
                model.unpersist()
