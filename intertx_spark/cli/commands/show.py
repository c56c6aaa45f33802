"""`intertx show`."""

import math
from typing import Any

import click

from intertx_spark.cli.runtime.session import session_for
from intertx_spark.cli.screen import show_rules
from intertx_spark.cli.terminal import Terminal
from intertx_spark.errors import IntertxError, counted
from intertx_spark.fs.paths import location
from intertx_spark.options import Options
from intertx_spark.options.values import Kind, number

PRINTED = 20
_SHARE = number(lambda share: 0 <= share <= 1, "from 0 to 1, as 0.05 or 5% is")
_NUMBER = number(math.isfinite, "a number")
# flag -> the column that it bounds
_LEAST = {"min_support": "support", "min_confidence": "confidence", "min_lift": "lift", "min_lead": "lead"}
_MOST = {"max_lead": "lead", "max_q": "q_value"}


def _bound(flag: str, kind: Kind, help: str) -> click.Option:
    def read(_context: click.Context, option: click.Parameter, value: str | None) -> float | None:
        try:
            return None if value is None else kind.read(value)
        except (ValueError, ArithmeticError):
            raise IntertxError(f"{option.name} must be {kind.expected}, but is {value!r}.") from None

    return click.Option([flag], metavar="X", callback=read, help=help)


def _patterns(flag: str, help: str) -> click.Option:
    return click.Option([flag], metavar="PATTERN", multiple=True, help=f"{help} May repeat.")


@click.command(
    no_args_is_help=True,
    params=[
        click.Argument(["folder"], metavar="DIR"),
        _patterns("--antecedent", "Every item of the antecedent must match one of these, such as wind=*@0."),
        _patterns("--consequent", "Every item of the consequent must match one of these."),
        _patterns("--require", "Each of these must match an item of the antecedent."),
        _bound("--min-support", _SHARE, "The least support."),
        _bound("--min-confidence", _SHARE, "The least confidence."),
        _bound("--min-lift", _NUMBER, "The least lift."),
        _bound("--min-lead", _NUMBER, "The least lead. 1 keeps only forecasts."),
        _bound("--max-lead", _NUMBER, "The largest lead."),
        _bound("--max-q", _SHARE, "The largest q-value, for rules that were tested."),
    ],
)
@click.option("--sort", default="score", metavar="COLUMN", help="A numeric column. Default: the ranking score.")
@click.option(
    "--ascending/--descending", default=None, help="Default: largest first, but smallest for p_value and q_value."
)
@click.option("--limit", type=click.IntRange(0), metavar="N", help=f"Default: {PRINTED} printed, or all exported.")
@click.option("--output", "-o", metavar="FILE", help="Export to a .csv, .jsonl or .parquet file.")
@click.option("--overwrite", is_flag=True, help="Replace that file if it exists.")
def show(
    folder: str, sort: str, ascending: bool | None, limit: int | None, output: str | None, overwrite: bool, **flags: Any
) -> None:
    """Filter, sort and export the rules of a saved result."""
    from intertx_spark.model.export import writer_for
    from intertx_spark.model.query import Query, Selection
    from intertx_spark.storage.folders import open_result
    from intertx_spark.storage.single_files import check_file, replacing

    least, most = (
        {column: flags[flag] for flag, column in bounds.items() if flags[flag] is not None}
        for bounds in (_LEAST, _MOST)
    )
    query = Query(
        **{side: flags[side] for side in ("antecedent", "consequent", "require")},
        least=least,
        most=most,
        sort=sort,
        ascending=sort in ("p_value", "q_value") if ascending is None else ascending,
        limit=PRINTED if limit is None and output is None else limit,
    )
    terminal = Terminal()
    with session_for("intertx show", folder, output) as spark:
        saved = open_result(folder, spark)
        if output is not None:
            file = location(output, spark)
            write = writer_for(file.name)
            check_file(file, saved, overwrite)
        chosen = Selection(saved, query)
        matched = f"{chosen.matched:,} of {counted(saved.summary['rules'], 'rule')} matched"
        if output is not None:
            with replacing(file) as stream:
                write(stream, chosen.schema, chosen.batches())
            terminal.line(f"{matched}. Wrote {len(chosen):,} to {file}")
            return
        order = f"{'lowest' if query.ascending else 'highest'} {sort}"
        cut = f"The {len(chosen):,} with the {order}" if len(chosen) < chosen.matched else f"From the {order}"
        terminal.line(f"{matched}. {cut}:" if len(chosen) else f"{matched}.", "bold")
        rules = [rule for batch in chosen.batches() for rule in batch.to_pylist()]
        show_rules(terminal, rules, Options.of_run(saved.summary), chosen.labels, None if sort == "score" else sort)
