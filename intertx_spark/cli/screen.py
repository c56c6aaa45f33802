"""What the user sees after a run: what was read, what was found, and the best rules."""

from dataclasses import replace
from typing import Any

from intertx_spark.cli.terminal import Terminal
from intertx_spark.cli.wording import Row, meaning
from intertx_spark.errors import counted
from intertx_spark.options import Options

MOST_PERIODS = 40


def percent(share: float) -> str:
    """A share, with enough digits that it never reads as 0% or 100% unless it is."""
    if 0.995 <= share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"


def what_was_read(summary: dict[str, Any]) -> str:
    transactions = f"{counted(summary['transactions'], 'transaction')} ({summary['empty_transactions']:,} empty)"
    return f"{counted(summary['rows'], 'row')}, {transactions}, {counted(summary['items'], 'distinct item')}"


def _found(summary: dict[str, Any], options: Options) -> str:
    itemsets = counted(summary["itemsets"], "itemset")
    if not options.rules:
        return f"{itemsets}; no rules were asked for"
    found = f"{itemsets} and {counted(summary['rules'], 'rule')}"
    if not (options.time and summary["rules"]):
        return found
    kinds = [f"{summary['same_step_rules']:,} same-step", counted(summary["forecast_rules"], "forecast")]
    backward = [f"{summary['backward_rules']:,} backward"] if summary["backward_rules"] else []
    return f"{found}: {', '.join(kinds + backward)}"


def _figures(rule: Row, weighted: bool) -> str:
    confidence = f"{'weighted ' if weighted else ''}confidence {percent(rule['confidence'])}"
    held = f"held {rule['freq']:,} of {counted(rule['antecedent_freq'], 'time')}"
    lift = f"{rule['lift']:,.{2 if rule['lift'] < 2 else 1}f}"
    return f"{held}: {confidence}, base rate {percent(rule['consequent_support'])}, lift {lift}"


def show_rules(terminal: Terminal, rules: list[Row], options: Options) -> None:
    # With holes skipped, steps are not evenly spaced in time.
    step = options.step if isinstance(options.step, str) and options.holes == "empty" else None
    digits = max(len(str(len(rules))), 2)
    indent = " " * (digits + 2)
    for rank, rule in enumerate(rules, start=1):
        terminal.line(rule["rule"], "bold cyan", label=f"{rank:>{digits}}  ", label_style="dim")
        if options.lagged and options.time:
            terminal.line(meaning(rule, step), label=indent)
        terminal.line(_figures(rule, options.weighted), "dim", label=indent)


def show_notes(terminal: Terminal, notes: list[str]) -> None:
    for note in notes:
        terminal.line(note, label="Note   ", label_style="bold yellow")


def show_periods(terminal: Terminal, periods: list[Row]) -> None:
    heading = {
        "start": "start",
        "transactions": "transactions",
        "weight": "weight",
        "candidates": "candidate pairs left",
    }
    formats = {"start": "", "transactions": ",", "weight": ".3g", "candidates": ","}
    names = [name for name in heading if periods[0].get(name) is not None]
    rows = [[format(period[name], formats[name]) for name in names] for period in periods]
    if len(rows) > MOST_PERIODS:
        rows = [*rows[:3], ["..."] * len(names), *rows[4 - MOST_PERIODS :]]
    terminal.heading("Periods")
    terminal.table([heading[name] for name in names], rows)
    if len(periods) > MOST_PERIODS:
        terminal.line(f"All {len(periods):,} periods are in summary.json.", "dim")


def show_result(terminal: Terminal, summary: dict[str, Any], best: list[Row], output: str) -> None:
    options = Options.parse(summary["options"], check=False)
    if options.step is None and summary["clock"] and summary["clock"]["unit"] == "day":
        options = replace(options, step="1d")
    terminal.line()
    terminal.line(what_was_read(summary), label="Read   ")
    terminal.line(_found(summary, options), label="Found  ")
    show_notes(terminal, summary["notes"])
    if "periods" in summary:
        show_periods(terminal, summary["periods"])
    if best:
        terminal.heading("Best rules, by how surely they beat their base rate")
        show_rules(terminal, best, options)
    terminal.line()
    terminal.line(f"{output} (rules and itemsets as Parquet, and summary.json)", label="Saved  ")
