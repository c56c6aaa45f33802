"""What the user sees after a run: what was read, what was found, and the best rules."""

from typing import TYPE_CHECKING, Any

from intertx_spark.cli.terminal import Terminal
from intertx_spark.cli.wording import Row, meaning
from intertx_spark.errors import counted, listing
from intertx_spark.model.display import labels_by_item, percent
from intertx_spark.model.findings import (
    Findings,
    f1,
    findings,
    held_out_record,
    is_certified,
    scorecard_warning,
    training_record,
    verdict,
)
from intertx_spark.options import Options

if TYPE_CHECKING:
    import pyarrow as pa

MOST_PERIODS = 14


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


def _times(freq: int, trials: int) -> str:
    return f"{freq:,} of {counted(trials, 'time')}"


def _figures(rule: Row) -> str:
    lift = f"{rule['lift']:,.{2 if rule['lift'] < 2 else 1}f}"
    figures = (
        f"{_times(rule['freq'], rule['antecedent_freq'])}, base rate {percent(rule['consequent_support'])}, lift {lift}"
    )
    if rule["baseline"] is None:
        return f"{figures}; no baseline"
    return figures if rule["score"] > 0 else f"{figures}; not clearly more often than usual"


def _weighted_support(rule: Row) -> str:
    return f"weighted support {percent(rule['support'])}, unweighted {percent(rule['unweighted_support'])}"


def _held_out_figures(rule: Row) -> str:
    shares = {"base rate": rule["test_base_rate"], "persistence": rule["persistence_rate"]}
    against = [f"{name} {percent(share)}" for name, share in shares.items() if share is not None]
    return ", ".join([_times(rule["test_freq"], rule["test_antecedent_freq"]), *against])


def _with_labels(rule: Row, labels: dict[str, str]) -> Row:
    return rule | {
        side: [each | {"item": labels.get(str(each["item"]), each["item"])} for each in rule[side]]
        for side in ("antecedent", "consequent")
    }


def show_rules(
    terminal: Terminal, rules: list[Row], options: Options, labels: "pa.Table | None" = None, column: str | None = None
) -> None:
    """`column` names one more figure to give."""
    digits = max(len(str(len(rules))), 2)
    indent = " " * (digits + 2)
    names = labels_by_item(labels)
    for rank, rule in enumerate(rules, start=1):
        terminal.line(rule["rule"], "bold cyan", label=f"{rank:>{digits}}  ", label_style="dim")
        if options.lagged and options.time:
            terminal.line(meaning(_with_labels(rule, names), options.step_duration), label=indent)
        terminal.line(training_record(rule, options), label=indent)
        terminal.line(_figures(rule), "dim", label=indent)
        if "unweighted_support" in rule:
            terminal.line(_weighted_support(rule), "dim", label=indent)
        if "prediction_rate" in rule:
            terminal.line(held_out_record(rule, options), label=f"{indent}held out: ", label_style="")
        if rule.get("prediction_rate") is not None:
            figures = f"{_held_out_figures(rule)}; {verdict(rule['q_value'])}"
            terminal.line(
                figures, "green" if is_certified(rule["q_value"]) else "dim", label=indent + " " * len("held out: ")
            )
        if column:
            terminal.line(f"{column} {'null' if rule[column] is None else format(rule[column], ',.7g')}", label=indent)


def show_notes(terminal: Terminal, notes: list[str]) -> None:
    for note in notes:
        terminal.line(note, label="Note   ", label_style="bold yellow")


def show_periods(terminal: Terminal, periods: list[Row]) -> None:
    formats = {"start": "", "transactions": ",", "weight": ".3g", "candidates": ","}
    names = [name for name in formats if periods[0].get(name) is not None]
    rows = [[format(period[name], formats[name]) for name in names] for period in periods]
    if len(rows) > MOST_PERIODS:
        rows = [*rows[:3], ["..."] * len(names), *rows[4 - MOST_PERIODS :]]
    terminal.heading("Periods")
    terminal.table(["candidate pairs left" if name == "candidates" else name for name in names], rows)
    if len(periods) > MOST_PERIODS:
        terminal.line(f"All {len(periods):,} periods are in the summary.", "dim")


def show_evaluation(terminal: Terminal, facts: dict[str, Any]) -> None:
    source = facts["input"].get("files") or []
    held_out = f"{counted(facts['rows'], 'row')}, {counted(facts['transactions'], 'transaction')}"
    if facts.get("holdout_from"):
        held_out += f" from {facts['holdout_from']} on"
    elif source:
        held_out += f" of {listing(source, 3)}"
    terminal.line(f"on {held_out}", label="Tested ")
    show_notes(terminal, facts["notes"])


def show_scorecard(terminal: Terminal, scorecard: list[Row]) -> None:
    rows = [
        [
            f"{entry['forecasts']:,}",
            *("-" if share is None else percent(share) for share in (entry["precision"], entry["recall"], f1(entry))),
            entry["forecaster"]
            + ("" if entry["min_confidence"] is None else f" of confidence {percent(entry['min_confidence'])} and up"),
        ]
        for entry in scorecard
    ]
    terminal.heading("Forecasts in the held-out data")
    terminal.table(["forecasts", "precision", "recall", "F1", "made by"], rows, text_last=True)
    terminal.line("Precision is the share that came true, and recall the share of occurrences foretold.", "dim")
    if warning := scorecard_warning(scorecard):
        terminal.line(warning, "bold yellow")


def show_findings(terminal: Terminal, found: Findings) -> None:
    if found.warning:
        terminal.line(found.warning, "bold yellow")
    for remark in found.remarks:
        terminal.line(remark)
    for allowance in found.allowances:
        terminal.line(allowance, "dim")


def show_result(
    terminal: Terminal, summary: dict[str, Any], best: list[Row], output: str | None, labels: "pa.Table | None" = None
) -> None:
    options = Options.of_run(summary)
    terminal.line()
    terminal.line(what_was_read(summary), label="Read   ")
    terminal.line(_found(summary, options), label="Found  ")
    show_notes(terminal, summary["notes"])
    if "evaluation" in summary:
        show_evaluation(terminal, summary["evaluation"])
    found = findings(summary, options)
    if summary["rules"]:
        terminal.line()
        show_findings(terminal, found)
    if "periods" in summary:
        show_periods(terminal, summary["periods"])
    if best:
        terminal.heading(f"{found.heading}, {found.order}")
        show_rules(terminal, best, options, labels)
    if scorecard := summary.get("evaluation", {}).get("scorecard"):
        show_scorecard(terminal, scorecard)
    if scorecard or any(rule.get("persistence_rate") is not None for rule in best):
        terminal.line()
        terminal.line("Persistence is how often the expected item follows itself: the naive forecast.", "dim")
    if table := summary.get("output_table"):
        terminal.line()
        terminal.line(f"{table['name']} ({counted(summary['rules'], 'rule')} for {table['run_date']})", label="Table  ")
    if output is None:
        return
    terminal.line()
    terminal.line(f"{output} (rules and itemsets as Parquet, and summary.json)", label="Saved  ")
    for name in summary["manifest"]["extras"]:
        if name.endswith(".html"):
            terminal.line(f"{output.rstrip('/')}/{name}", label="Report ")
