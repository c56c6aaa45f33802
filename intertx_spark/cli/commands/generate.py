"""The `intertx generate` command."""

from typing import Any

import click

from intertx_spark.cli.flags import option_flags
from intertx_spark.cli.runtime.session import spark_session
from intertx_spark.errors import counted
from intertx_spark.fs.paths import location
from intertx_spark.synthetic.recipe import Recipe


@click.command(params=list(option_flags(Recipe)))
@click.option("--output", required=True, metavar="DIR", help="The folder for the Parquet files.")
@click.option("--overwrite", is_flag=True, help="Replace a data set that this command wrote there before.")
def generate(output: str, overwrite: bool, **parameters: Any) -> None:
    """Write synthetic transactions with lagged patterns in them, as Lu, Feng and Han (2000) describe."""
    from intertx_spark.synthetic.output import write

    recipe = Recipe.parse(parameters)
    with spark_session("intertx generate") as spark:
        folder = location(output, spark)
        write(spark, recipe, folder, overwrite)
    click.echo(f"Wrote {recipe.name}, {counted(recipe.transactions, 'transaction')}, to {folder}")
    click.echo(f"Mine it with --time t --items items --maxspan {recipe.maxspan}")
