"""`intertx evaluate`."""

from typing import Any

import click

from intertx_spark.cli.commands.mine import finish
from intertx_spark.cli.commands.with_model import model_flags, opened_model
from intertx_spark.cli.filters import filter_flags, pop_filters
from intertx_spark.cli.flags import GroupedCommand, typed
from intertx_spark.options.declarations import CHANGEABLE


@click.command(cls=GroupedCommand, no_args_is_help=True, params=[*model_flags(CHANGEABLE, "rules"), *filter_flags()])
def evaluate(
    folder: str,
    inputs: tuple[str, ...],
    output: str | None,
    overwrite: bool | None,
    show: int | None,
    as_json: bool | None,
    **flags: Any,
) -> None:
    """Test a saved model's rules on other data.

    The data is prepared as the training data was. With --output, the model is saved with its held-out figures.
    """
    filters = pop_filters(flags)
    with opened_model("intertx evaluate", folder, list(inputs), flags, filters) as (spark, model, progress):
        from intertx_spark.storage.folders import check_output

        if output is not None:
            check_output(output, spark, bool(overwrite))
        tested = model.evaluated(list(inputs) or None, progress=progress, **typed(flags))
        for key in "manifest", "output_table":  # they say where the untested model was saved
            tested.summary.pop(key, None)
        tell = finish(tested, output, bool(overwrite), show, progress)
    tell(bool(as_json))
