"""Reads a result of format 1 as one of today's. It has no baselines, and its test asked another question."""

from typing import Any

# Against the base rate, the old test passed items that only share a rush hour, so its figures get other names.
_OLD_NAMES = {"p_value": "old_p_value", "q_value": "old_q_value"}
_ADDED_AFTER = {"conviction": ["baseline"], "test_lift": ["test_baseline"], "persistence_rate": list(_OLD_NAMES)}


def upgraded_summary(summary: dict[str, Any]) -> dict[str, Any]:
    """The summary of a result of format 1. What was different is recorded in keys, which survive being saved again."""
    options = dict(summary.get("options", {}))
    seed = options.pop("seed", None)
    changes: dict[str, Any] = {"options": options} if options else {}
    if options.get("within"):
        changes["ranges_skip_origin"] = True
    if test := summary.get("evaluation"):
        untested = {"tested": 0, "significant": 0, "shuffle_steps": None}
        old_test = {name: test.get(name) for name in untested} | {"seed": seed}
        no_baselines = {"cycles": [], "crowd": False, "too_short": False}
        changes["evaluation"] = test | untested | no_baselines | {"old_test": old_test}
    return summary | changes


def column_sources(stored: list[str]) -> dict[str, str | None]:
    """Today's columns of a table, each with the stored column that holds it, or None for a column of null doubles.

    The columns tell an old table, not the summary: writing a report can bring the summary alone up to date.
    """
    if "conviction" not in stored or "baseline" in stored:
        return {name: name for name in stored}
    sources: dict[str, str | None] = {}
    for name in stored:
        sources |= {_OLD_NAMES.get(name, name): name} | dict.fromkeys(_ADDED_AFTER.get(name, []))
    return sources
