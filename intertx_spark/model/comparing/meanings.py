"""Checks that items and steps mean the same in two runs, and pairs the bins whose quantile edges have drifted."""

from typing import Any

import numpy as np

from intertx_spark.errors import IntertxError
from intertx_spark.items.normal_form import normal_text
from intertx_spark.model.comparing.runs import Run

# Each option that must agree, under what it decides.
_DECIDED_BY = {
    "steps": ("holes", "space", "within"),
    "transactions": ("series", "basket", "max_basket_size", "weight", "edges"),
    "items": (
        *("items", "item_separator", "missing", "categories", "flags", "bins", "changes", "flat", "aggregate", "by"),
        *("level", "under", "hierarchy_columns"),
    ),
}
_MOST_DRIFT = 0.5  # of a quantile edge, as a share of the width of the bin that it moves into
_MINE_ALIKE = "Mine both with the same setting."


def _refuse(what: str, reason: str, way_out: str = _MINE_ALIKE) -> None:
    raise IntertxError(f"The runs cannot be compared, as their {what} mean different things: {reason}. {way_out}")


def _require_equal(what: str, name: str, old: Any, new: Any) -> None:
    if old != new:
        shown = ["not set" if value in (None, [], {}) else repr(value) for value in (old, new)]
        _refuse(what, f"{name} is {shown[0]} in the old run and {shown[1]} in the new one")


def _setting(run: Run, name: str) -> Any:
    value = vars(run.options).get(name)
    return sorted(value, key=str) if isinstance(value, tuple) else value


def check_meanings(old: Run, new: Run) -> None:
    """Raises IntertxError, with the reason, if the same rule would say different things in the two runs."""
    _check_steps(old, new)
    for what, names in _DECIDED_BY.items():
        for name in names:
            _require_equal(what, name, _setting(old, name), _setting(new, name))
    _require_equal("steps", "the order of space", list(old.options.space), list(new.options.space))
    for name in sorted(old.options.derive.keys() & new.options.derive.keys()):
        _require_equal("columns", f"derive {name}", *(" ".join(run.options.derive[name].split()) for run in (old, new)))
    ends = [_setting(run, "until") or "own" for run in (old, new)]
    if "own" in ends:
        _require_equal("transactions", "until", *ends)
    _check_hierarchy(old, new)


def _check_steps(old: Run, new: Run) -> None:
    if not (old.options.time and new.options.time):
        _require_equal("steps", "time", old.options.time, new.options.time)
    before, after = clocks = old.summary.get("clock"), new.summary.get("clock")
    if before and after:
        if (before["unit"], before["size"]) != (after["unit"], after["size"]):
            _require_equal("steps", "step", old.options.step or 1, new.options.step or 1)
            _refuse("steps", "one reads its time as numbers, and the other as dates", "Mine the old one again.")
        if any(clock and clock["zoned"] for clock in clocks):
            _require_equal("steps", "timezone", before["zone"], after["zone"])
    from_origin = any(str(each).startswith("0..") for each in old.options.within) and not old.options.space
    if from_origin and old.summary.get("ranges_skip_origin") != new.summary.get("ranges_skip_origin"):
        _refuse("steps", "in the one saved in format 1, a range from 0 leaves out step 0", "Mine that one again.")


def _parents(run: Run) -> dict[str, set[str]]:
    parents: dict[str, set[str]] = {}
    for link in run.learned["hierarchy"].to_pylist():
        parents.setdefault(link["child"], set()).add(link["parent"])
    return parents


def _check_hierarchy(old: Run, new: Run) -> None:
    """A hierarchy may gain and lose items, as a product list does, but an item may not move."""
    if ("hierarchy" in old.learned) != ("hierarchy" in new.learned):
        _refuse("items", f"only the {'old' if 'hierarchy' in old.learned else 'new'} run has a hierarchy")
    if "hierarchy" in old.learned:
        before, after = _parents(old), _parents(new)
        for child in (child for child in before if before[child] != after.get(child, before[child])):
            parents = (sorted(each[child], key=str) for each in (before, after))
            _require_equal("items", f"the parent of {child!r} in the hierarchy", *parents)


def _has_moved(before: list[float], after: list[float]) -> bool:
    if len(before) != len(after):
        return True
    if len(before) < 2:
        return False  # no width to judge by: the bins are the lower and the upper part in both runs
    # The outer bins are open, so each takes the width of its neighbour.
    widths, shift = np.pad(np.diff(before), 1, "edge"), np.subtract(after, before)
    return bool((abs(shift) > _MOST_DRIFT * np.where(shift > 0, widths[1:], widths[:-1])).any())


def paired_bins(old: Run, new: Run) -> tuple[dict[str, str], list[str]]:
    """The new run's name for each of the old run's bins whose edges drifted, and the columns of those bins."""
    later = {(bins["column"], bins["by"]): bins for bins in new.summary.get("bins", [])}
    renamed, drifted = {}, []
    for before in old.summary.get("bins", []):
        after = later.get((before["column"], before["by"]), before)
        if before["edges"] == after["edges"]:
            continue
        column = ".".join(filter(None, [before["by"], before["column"]]))
        lower, higher = sorted(bins["edges"][0] for bins in (before, after))
        if higher == np.nextafter(lower, np.inf):
            _refuse("items", f"{column} has a bin for {lower:g} alone in only one", "Mine both with this release.")
        if _has_moved(before["edges"], after["edges"]):
            was, now = (",".join(f"{edge:.6g}" for edge in bins["edges"]) for bins in (before, after))
            reason = f"the quantile edges of {column} moved from {was} to {now}"
            _refuse("items", reason, f"Mine both with fixed edges, such as --bins {before['column']}={was}.")
        drifted.append(column)
        for labels in zip(before["labels"], after["labels"], strict=True):
            was, now = (normal_text(f"{column}={label}") for label in labels)
            renamed[was] = now
    return renamed, drifted
