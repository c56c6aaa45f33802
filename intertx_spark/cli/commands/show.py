"""The `intertx show` command."""

import math
from dataclasses import dataclass
from typing import Any

import click

from intertx_spark.cli.flags import option_flags
from intertx_spark.cli.runtime.session import session_for
from intertx_spark.cli.screen import show_findings, show_notes, show_rules
from intertx_spark.cli.terminal import Terminal
from intertx_spark.errors import counted
from intertx_spark.fs.paths import location
from intertx_spark.model.findings import findings
from intertx_spark.options import Options
from intertx_spark.options.declarations import RULES
from intertx_spark.options.parsing import option, parse_options
from intertx_spark.options.values import PATTERNS, SHARE, number

PRINTED = 20
_NUMBER = number(math.isfinite, "a number")


@dataclass(frozen=True)
class Filters:
    antecedent: tuple[str, ...] = option(RULES, PATTERNS, "Every item of the antecedent must match one of these.", ())
    consequent: tuple[str, ...] = option(RULES, PATTERNS, "Every item of the consequent must match one of these.", ())
    require: tuple[str, ...] = option(RULES, PATTERNS, "Each of these must match an item of the antecedent.", ())
    min_support: float | None = option(RULES, SHARE, "The least support.")
    min_confidence: float | None = option(RULES, SHARE, "The least confidence.")
    min_lift: float | None = option(RULES, _NUMBER, "The least lift.")
    min_lead: float | None = option(RULES, _NUMBER, "The least lead. 1 keeps only forecasts.")
    max_lead: float | None = option(RULES, _NUMBER, "The largest lead.")
    max_q: float | None = option(RULES, SHARE, "The largest q-value. 0.05 keeps the certified rules.")


@click.command(no_args_is_help=True, params=[click.Argument(["folder"], metavar="DIR"), *option_flags(Filters)])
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

    filters = parse_options(Filters, flags)
    least = {column: getattr(filters, f"min_{column}") for column in ("support", "confidence", "lift", "lead")}
    most = {"lead": filters.max_lead, "q_value": filters.max_q}
    query = Query(
        **{side: getattr(filters, side) for side in ("antecedent", "consequent", "require")},
        least={column: bound for column, bound in least.items() if bound is not None},
        most={column: bound for column, bound in most.items() if bound is not None},
        sort=sort,
        ascending=sort.endswith(("p_value", "q_value")) if ascending is None else ascending,
        limit=PRINTED if limit is None and output is None else limit,
    )
    terminal = Terminal()
    with session_for("intertx show", folder, output) as spark:
        saved = open_result(folder, spark)
        if output is not None:
            file = location(output, spark)
            write = writer_for(file.name)
            check_file(file, saved, overwrite)
        chosen, options = Selection(saved, query), Options.of_run(saved.summary)
        found = findings(saved.summary, options)
        matched = f"{chosen.matched:,} of {counted(saved.summary['rules'], 'rule')} matched"
        if output is not None:
            with replacing(file) as stream:
                write(stream, chosen.schema, chosen.batches())
            terminal.line(f"{matched}. Wrote {len(chosen):,} to {file}")
            show_notes(terminal, [found.warning] if found.warning else [])
            return
        if saved.summary["rules"]:
            show_findings(terminal, found)
            terminal.line()
        order = f"{'lowest' if query.ascending else 'highest'} {sort}"
        cut = f"The {len(chosen):,} with the {order}" if len(chosen) < chosen.matched else f"From the {order}"
        terminal.line(f"{matched}. {cut}:" if len(chosen) else f"{matched}.", "bold")
        rules = [rule for batch in chosen.batches() for rule in batch.to_pylist()]
        show_rules(terminal, rules, options, chosen.labels, None if sort == "score" else sort)
