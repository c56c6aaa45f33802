"""The run's facts in a reader's words."""

from typing import Any

from intertx_spark.model.findings import findings
from intertx_spark.options import Options

_MOST_CHARACTERS = 300


def figure(value: float | None) -> str:
    return "n/a" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def timed(options: Options) -> bool:
    return bool(options.time and options.lagged)


def step(options: Options) -> str:
    """The unit of a lag. With holes skipped, steps are not evenly spaced in time."""
    return f"steps of {options.step}" if options.step not in (None, 1) and options.holes == "empty" else "steps"


def facts(summary: dict[str, Any], options: Options) -> dict[str, Any]:
    test = summary.get("evaluation") or {}
    counts = [
        (summary.get("rows"), "training rows" if test else "rows read"),
        (test.get("rows"), "held-out rows"),
        (summary["transactions"], "training transactions" if test else "transactions"),
        (summary.get("items"), "distinct items"),
        (summary["itemsets"], "frequent itemsets"),
        (summary["rules"], "rules"),
        (summary.get("forecast_rules") if timed(options) else None, "rules that forecast"),
        (test.get("transactions"), "held-out transactions"),
        (test["significant"] if test.get("tested") else None, f"of {test.get('tested', 0):,} tested rules certified"),
    ]
    sources = [name.rstrip("/").rpartition("/")[2] for name in (summary.get("input") or {}).get("files") or []]
    more = f" and {len(sources) - 2:,} more" if len(sources) > 2 else ""
    return {
        "source": ", ".join(sources[:2]) + more or options.table,
        "counts": [(f"{count:,}", name) for count, name in counts if count is not None],
        "notes": [*summary.get("notes", []), *test.get("notes", [])],
        "findings": findings(summary, options),
        "total": summary["rules"],
        "rules_wanted": options.rules,
        "tested": bool(test),
        "weighted": options.weighted,
    }


def settings(summary: dict[str, Any], options: Options) -> list[tuple[str, str]]:
    """How the run went, then the options that differ from their defaults."""
    defaults = Options.parse({})
    run = {name: summary.get(name) for name in ("intertx_version", "algorithm", "scans", "seconds")}
    chosen = {
        name: value
        for name, value in summary["options"].items()
        if name not in ("reader_options", "bins") and getattr(options, name) != getattr(defaults, name)
    }
    bins = {f"bins of {column}": _bins(cuts) for column, cuts in options.bins.items()}
    return [
        (name, shortened(_words(value), _MOST_CHARACTERS))
        for name, value in (run | chosen | bins).items()
        if value is not None
    ]


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_words(each)}" for name, each in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_words, value))
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _bins(cuts: dict[str, Any]) -> str:
    labels = cuts.get("labels")
    if not cuts.get("edges"):
        return f"{cuts['quantiles']} quantiles" + (f": {_words(labels)}" if labels else "")
    edges = [f"{float(edge):.15g}" for edge in cuts["edges"]]
    spans = [f"below {edges[0]}", *(f"from {edge}" for edge in edges)]
    return _words([f"{label} {span}" for label, span in zip(labels, spans, strict=True)] if labels else spans)
