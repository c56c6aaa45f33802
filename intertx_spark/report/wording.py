"""The run's facts in a reader's words."""

import json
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
    return f"steps of {options.step}" if options.step and options.holes == "empty" else "steps"


def facts(summary: dict[str, Any], options: Options) -> dict[str, Any]:
    test = summary.get("evaluation") or {}
    counts = [
        (summary.get("rows"), "rows read"),
        (summary["transactions"], "transactions"),
        (summary.get("items"), "distinct items"),
        (summary["itemsets"], "frequent itemsets"),
        (summary["rules"], "rules"),
        (summary.get("forecast_rules") if timed(options) else None, "forecasts"),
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
        if name != "reader_options" and getattr(options, name) != getattr(defaults, name)
    }
    return [
        (name, shortened(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), _MOST_CHARACTERS))
        for name, value in (run | chosen).items()
        if value is not None
    ]
