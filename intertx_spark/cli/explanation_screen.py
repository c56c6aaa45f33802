"""Prints what `intertx explain` found."""

from typing import Any

from intertx_spark.cli.terminal import Terminal
from intertx_spark.cli.wording import Row, duration
from intertx_spark.errors import counted
from intertx_spark.model.display import percent
from intertx_spark.options import Options

_BAR = 24  # characters


def _record(figures: Row) -> str:
    return f"{figures['freq']:,} of {counted(figures['antecedent_freq'], 'time')} ({percent(figures['rate'])})"


def _values(row: Row) -> str:
    return ", ".join(f"{name} {value}" for name, value in row.items() if name not in ("held", "gap"))


def _rates(terminal: Terminal, title: str, name: str, records: list[Row], names: list[str], baseline: Any) -> None:
    """A table with a bar for each rate. A baseline is drawn across the bars."""
    most = max(baseline or 0, *(each["rate"] or 0 for each in records)) or 1
    rows = []
    for each, label in zip(records, names, strict=True):
        bar = ("#" * round((each["rate"] or 0) / most * _BAR)).ljust(_BAR)
        if baseline is not None:
            bar = f"{bar[: round(baseline / most * _BAR)]}|{bar[round(baseline / most * _BAR) :]}"
        counts = [f"{each[count]:,}" for count in ("antecedent_freq", "freq")]
        rows.append([label, *counts, percent(each["rate"]), f"{bar} the rule" if each.get("of_rule") else bar])
    terminal.heading(title)
    terminal.table([name, "X", "X and Y", "rate", ""], rows, text_last=True)


def _lag(record: Row) -> str:
    return str(record["lag"]) if record["lag"] == record["lag_end"] else f"{record['lag']}..{record['lag_end']}"


def show_explanation(terminal: Terminal, figures: Row, options: Options) -> None:
    step, baseline = options.step_duration, figures["baseline"]
    terminal.line()
    terminal.line(figures["rule"], "bold cyan", label="Rule      ")
    if not figures["antecedent_freq"]:
        terminal.line("Its conditions never arose in this data.", label="Held      ")
        return
    against = "" if baseline is None else f", against a baseline of {percent(baseline)}"
    terminal.line(_record(figures) + against, label="Held      ")
    if not figures["training"].items() <= figures.items():
        terminal.line(f"{_record(figures['training'])}, in the data that it was mined from", label="Training  ")
    if figures["gap"]:
        low, median, high = (duration(steps, step) for steps in figures["gap"].values())
        terminal.line(f"Y typically came {median} after X; the middle half, from {low} to {high}", label="Gap       ")
    if len(periods := figures["over_time"]) > 1:
        _rates(terminal, "Over time", "from", periods, [str(each["from"]) for each in periods], None)
    if lags := figures["by_lag"]:
        title = f"Y at each lag from X, in steps{f' of {step}' if step else ''}. Below 0, Y came first."
        title += "" if baseline is None else " The | is the rule's baseline."
        _rates(terminal, title, "lag", lags, list(map(_lag, lags)), baseline)
        if any(each["antecedent_freq"] < figures["antecedent_freq"] for each in lags):
            terminal.line("A lag leaves out each X from which it would lie outside the data.", "dim", label="  ")
    if places := figures["by_place"]:
        terminal.heading("Where X held most often")
        for each in places:
            terminal.line(f"{_values(each['place'])}: the rule held {_record(each)}", label="  ")
    for outcome in ("held", "failed"):
        if figures[outcome]:
            terminal.heading(f"{'The latest' if options.time else 'Some'} cases in which it {outcome}")
        for row in figures[outcome]:
            gap = "" if row.get("gap") is None else f": Y after {duration(row['gap'], step)}"
            terminal.line(_values(row) + gap, label="  ")
