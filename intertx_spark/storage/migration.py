"""Summaries of earlier format versions, brought up to today's. The files on disk stay as they are."""

from typing import Any


def migrated(summary: dict[str, Any]) -> dict[str, Any]:
    """What an earlier version meant is spelt out in keys, so that it survives being saved again."""
    if summary["format_version"] > 1 or "options" not in summary:
        return summary
    return summary | ({"ranges_skip_origin": True} if summary["options"].get("within") else {})
