"""The `intertx show` command."""

from dataclasses import replace
from typing import Any

import click

from intertx_spark.cli.filters import filter_flags
from intertx_spark.cli.runtime.session import session_for
from intertx_spark.cli.screen import show_findings, show_notes, show_rules
from intertx_spark.cli.terminal import Terminal
from intertx_spark.errors import counted
from intertx_spark.fs.paths import location
from intertx_spark.model.display import percent
from intertx_spark.model.findings import findings, is_certified
from intertx_spark.options import Options
from intertx_spark.options.filters import Filters
from intertx_spark.options.parsing import parse_options

PRINTED = 20


@click.command(no_args_is_help=True, params=[click.Argument(["folder"], metavar="DIR"), *filter_flags()])
@click.option("--links", is_flag=True, help="List pairs of items, each by its rule with the most extra hits.")
@click.option("--sort", metavar="COLUMN", help="A numeric column. Default: the ranking score, or extra_hits for links.")
@click.option(
    "--ascending/--descending", default=None, help="Default: largest first, but smallest for p_value and q_value."
)
@click.option("--limit", type=click.IntRange(0), metavar="N", help=f"Default: {PRINTED} printed, or all exported.")
@click.option("--output", "-o", metavar="FILE", help="Export to a .csv, .jsonl or .parquet file.")
@click.option("--overwrite", is_flag=True, help="Replace that file if it exists.")
def show(
    folder: str,
    links: bool,
    sort: str | None,
    ascending: bool | None,
    limit: int | None,
    output: str | None,
    overwrite: bool,
    **flags: Any,
) -> None:
    """Filter, sort and export the rules of a saved result."""
    from intertx_spark.model.export import writer_for
    from intertx_spark.model.links import EXTRA_HITS
    from intertx_spark.model.links import links as links_of
    from intertx_spark.model.query import SCORE, Query, Selection, TablePage, filtered
    from intertx_spark.storage.folders import open_result
    from intertx_spark.storage.single_files import check_file, replacing

    filters = parse_options(Filters, flags)
    sort = sort or (EXTRA_HITS if links else SCORE)
    ascending = sort.endswith(("p_value", "q_value")) if ascending is None else ascending
    query = Query(filters, sort, ascending, PRINTED if limit is None and output is None else limit)
    terminal = Terminal()
    with session_for("intertx show", folder, output) as spark:
        saved = open_result(folder, spark)
        if output is not None:
            file = location(output, spark)
            write = writer_for(file.name)
            check_file(file, saved, overwrite)
        options, pages = Options.of_run(saved.summary), list(saved.pages("rules"))
        labels = saved.whole("labels") if "labels" in saved.tables else None
        if links:
            passing = Selection(pages, labels, Query(filters, limit=0)).matched
            pairs = links_of(filtered(pages, filters, labels), labels, options)
            chosen = Selection([TablePage(pairs)], labels, replace(query, filters=Filters()))
        else:
            chosen = Selection(pages, labels, query)
            passing = chosen.matched
        found = findings(saved.summary, options)
        matched = f"{passing:,} of {counted(saved.summary['rules'], 'rule')} matched"
        if links:
            matched += f", and the two-item rules with a baseline among them make {counted(chosen.matched, 'link')}"
        if output is not None:
            with replacing(file) as stream:
                write(stream, chosen.schema, chosen.batches())
            terminal.line(f"{matched}. Wrote {len(chosen):,} to {file}")
            show_notes(terminal, [found.warning] if found.warning else [])
            return
        if saved.summary["rules"]:
            show_findings(terminal, found)
            terminal.line()
        order = f"{'lowest' if ascending else 'highest'} {sort}"
        cut = f"The {len(chosen):,} with the {order}" if len(chosen) < chosen.matched else f"From the {order}"
        terminal.line(f"{matched}. {cut}:" if len(chosen) else f"{matched}.", "bold")
        rules = [rule for batch in chosen.batches() for rule in batch.to_pylist()]
        if links:
            _show_links(terminal, rules, options, None if sort == EXTRA_HITS else sort)
        else:
            show_rules(terminal, rules, options, labels, None if sort == SCORE else sort)


def _show_links(terminal: Terminal, links: list[dict[str, Any]], options: Options, column: str | None) -> None:
    """`column` names one more figure to give."""
    if not links:
        return
    formats = {"extra_hits": ",.1f", "freq": ",", **({column: ",.7g"} if column else {})}
    tested = ["certified"] if "q_value" in links[0] else []
    rows = [
        [
            *("null" if link[name] is None else format(link[name], form) for name, form in formats.items()),
            *map(percent, (link["confidence"], link["baseline"])),
            *("yes" if is_certified(link["q_value"]) else "no" for _ in tested),
            link["rule"],
        ]
        for link in links
    ]
    terminal.table([*formats, "confidence", "baseline", *tested, "best rule"], rows, text_last=True)
    weighted = " They, the confidence and the baseline are by weight." if options.weighted else ""
    terminal.line(f"Extra hits are the times that a rule held, less those that its baseline expects.{weighted}", "dim")
