"""The charts, as plotly.js specifications but for the heat map. A point's `customdata` is its rule's place."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from intertx_spark.options import Options
from intertx_spark.report.pairs import PairRules
from intertx_spark.report.rows import Row, finite
from intertx_spark.report.wording import shortened, timed

BLUE, ORANGE, _GREEN, _GREY = "#2563b0", "#d9661f", "#15866b", "#a9b2bf"
_SHADES = [[0, "#b9d7ee"], [0.5, "#3f83c5"], [1, "#12306b"]]
_DIVERGING = [[0, "#c9560f"], [0.5, "#c9dcee"], [0.75, "#3f83c5"], [1, "#12306b"]]
_MOST_TICKS = 12
_HOVER_LINE = re.compile(r"\S(?:.{0,42}\S)?(?!\S)|\S{44}")  # up to 44 characters; textwrap is ten times as slow


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    spec: dict[str, Any]
    wide: bool = False
    warning: str | None = None


def strength(rules: list[Row], sample: list[Row]) -> Chart | None:
    if not rules:
        return None
    judged = [rule for rule in rules if rule["baseline"] is not None]
    caption = "Further right is more common, and higher is more reliable. "
    if judged:
        excess = [finite(100 * (rule["confidence"] - rule["baseline"])) for rule in judged]
        marker = {"color": excess, "colorscale": _DIVERGING, "cmid": 0, "colorbar": _colorbar("Points over baseline")}
        caption += "The darker the blue, the further a rule is over its baseline. Orange is under it."
    else:
        marker = {"color": [rule["lift"] for rule in rules], "colorscale": _SHADES, "colorbar": _colorbar("Lift")}
        caption += "With no baseline to go by, the shade is the lift."
    traces = [_points(judged or rules, "support", "confidence", "best rules", marker, _training_hover)]
    unjudged = [rule for rule in rules if rule["baseline"] is None] if judged else []
    if grey := unjudged + sample:
        dots = {"color": _GREY, "size": 5, "opacity": 0.5}
        traces.insert(0, _points(grey, "support", "confidence", "other rules", dots, _training_hover))
        kinds = [f"{len(unjudged):,} with no baseline"] if unjudged else []
        kinds += [f"{len(sample):,} drawn at random from all"] if sample else []
        caption += f" In grey are {' and '.join(kinds)}."
    spec = plot(traces, share_axis("Support"), share_axis("Confidence"))
    return Chart("strength", "Confidence against support", caption + " Click a point to see its rule.", spec)


def held_out(rules: list[Row]) -> Chart | None:
    groups: dict[tuple[str, str], list[Row]] = {}
    for rule in rules:
        if rule.get("prediction_rate") is not None:
            groups.setdefault(_verdict(rule), []).append(rule)
    if not groups:
        return None
    traces = [
        _points(group, "confidence", "prediction_rate", name, {"color": color}, _held_out_hover)
        for (name, color), group in reversed(groups.items())
    ]
    line = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": {"color": _GREY, "dash": "dot", "width": 1}}
    whole = {"range": [-0.03, 1.03]}
    axes = share_axis("Confidence in training") | whole, share_axis("Confidence in held-out data") | whole
    caption = "Rules below the line did worse on data they were not learned from."
    if unseen := len(rules) - sum(map(len, groups.values())):
        caption += f" Left out: {unseen:,} whose conditions never came up there."
    return Chart("held-out", "Did the rules hold up?", caption, plot(traces, *axes, shapes=[line], showlegend=True))


def pair_map(pairs: PairRules, options: Options, step: str, names: dict[str, str]) -> Chart | None:
    """Pairs against lags or, without lags in time, items against items. A cell holds its rule's place."""
    if not pairs.rules:
        return None
    by_lag = timed(options)
    cells: dict[tuple[Any, Any], Row] = {}
    for rule in pairs.rules:
        (first, _, (start, *_)), (second, _, (end, *_)) = rule["items"]
        lag, pair = (end[0] - start[1], end[1] - start[0]), (names[first], names[second])
        cells.setdefault((pair, lag) if by_lag else (pair[:1], pair[1]), rule)
    rows = list(dict.fromkeys(row for row, _ in cells))
    columns = sorted({column for _, column in cells})
    judged = any(rule["baseline"] is not None for rule in cells.values())
    spec = {
        "corner": f"Lag, in {step}" if by_lag else "If (down), then (across)",
        "rows": [" → ".join(row) for row in rows],
        "columns": [_range_text(*column) if by_lag else column for column in columns],
        "cells": [[cells.get((row, column), {}).get("place") for column in columns] for row in rows],
        "judged": judged,
    }
    caption = (
        "A cell shows by how many percentage points the confidence is over the baseline, or a dot if there is none."
        if judged
        else "A cell shows the lift: how many times likelier the second item is, given the first."
    )
    caption += (
        f" A blank has no rule here. Shown: {len(cells):,} of the {pairs.total:,} rules between two single items, "
        "from the strongest pairs. Click a cell to see its rule."
    )
    if options.space:
        caption += " Each cell has the best rule over all offsets in space."
    return Chart("pairs", "What follows what, and when" if by_lag else "What goes with what", caption, spec, True)


def periods(listed: list[Row]) -> Chart | None:
    if not listed:
        return None
    hover = ["<br>".join(_plain(f"{k}: {v}") for k, v in period.items() if v is not None) for period in listed]
    common = {"text": hover, "hoverinfo": "text"}

    def series(key: str, name: str, **style: Any) -> dict[str, Any]:
        return common | {"y": [period.get(key) for period in listed], "name": name, **style}

    traces = [
        series("transactions", "transactions", type="bar", textposition="none", marker={"color": "#b9d7ee"}),
        series("weight", "weight", yaxis="y2", mode="lines+markers", line={"color": ORANGE}),
    ]
    caption = "A transaction counts in proportion to its period's weight."
    yaxis = _axis("Transactions")
    right = {"overlaying": "y", "side": "right", "showgrid": False, "rangemode": "tozero", "tickmode": "auto"}
    layout: dict[str, Any] = {"yaxis2": _axis("Weight") | right, "showlegend": True}
    if "candidates" in listed[0]:
        traces.append(
            series("candidates", "candidate pairs left", yaxis="y3", mode="lines+markers", line={"color": BLUE})
        )
        yaxis["domain"] = [0.42, 1]
        layout |= {"yaxis3": _axis("Candidates") | {"domain": [0, 0.34], "rangemode": "tozero"}, "height": 440}
        caption += " PWM reads the periods in order, and carries forward only the pairs that may still be frequent."
    starts = ["all" if period["start"] is None else str(period["start"]) for period in listed]
    xaxis = _named_axis("Start of the period", starts) | {"anchor": "y3" if "yaxis3" in layout else "y"}
    return Chart("periods", "Periods", caption, plot(traces, xaxis, yaxis, **layout), True)


def _verdict(rule: Row) -> tuple[str, str]:
    if rule["q_value"] is None:
        return "not tested", _GREY
    return ("certified", _GREEN) if rule["certified"] else ("not certified", ORANGE)


def _plain(text: str) -> str:
    """Plotly reads tags and entities in every label."""
    return html.escape(text, quote=False)


def _training_hover(rule: Row) -> str:
    return _hover(rule, f"In training: {rule['record']}")


def _held_out_hover(rule: Row) -> str:
    return _hover(rule, f"In held-out data: {rule['test_record']}; q {rule['q_text']}")


def _hover(rule: Row, record: str) -> str:
    """Plotly does not wrap, so the lines are short enough for a phone."""
    lines = _HOVER_LINE.findall(f"{shortened(rule['rule'], 90)}\n{record}")
    return "<br>".join(map(_plain, lines))


def _range_text(low: int, high: int) -> str:
    return str(low) if low == high else f"{low}..{high}"


def _points(rules: list[Row], x: str, y: str, name: str, marker: Row, hover: Callable[[Row], str]) -> dict[str, Any]:
    rules = rules[::-1]  # the best are drawn last, on top
    if isinstance(marker["color"], list):
        marker = marker | {"color": marker["color"][::-1]}
    return {
        "mode": "markers",
        "name": name,
        "x": [rule[x] for rule in rules],
        "y": [rule[y] for rule in rules],
        "text": list(map(hover, rules)),
        "customdata": [rule["place"] for rule in rules],
        "hoverinfo": "text",
        "marker": {"size": 10 if len(rules) < 200 else 6, "opacity": 0.85} | marker,
    }


def _colorbar(title: str) -> dict[str, Any]:
    return {"title": {"text": title, "side": "right"}, "thickness": 10, "outlinewidth": 0}


def _axis(title: str) -> dict[str, Any]:
    return {"title": {"text": _plain(title)}, "automargin": True, "gridcolor": "#edf0f4", "zeroline": False}


def share_axis(title: str) -> dict[str, Any]:
    return _axis(title) | {"tickformat": ".3~p"}


def _named_axis(title: str, names: list[str]) -> dict[str, Any]:
    """Places are numbers, so that plotly never takes a name for a date or merges two that look alike."""
    places = list(range(0, len(names), -(-len(names) // _MOST_TICKS)))
    return _axis(title) | {"tickvals": places, "ticktext": [_plain(names[at]) for at in places], "showgrid": False}


def plot(traces: list[Row], xaxis: Row, yaxis: Row, **layout: Any) -> dict[str, Any]:
    common = {
        "height": 360,
        "margin": {"l": 60, "r": 20, "t": 16, "b": 50},
        "font": {"family": "system-ui, sans-serif", "color": "#465163"},
        "hovermode": "closest",
        "dragmode": False,  # or a finger could not scroll past the chart
        "showlegend": False,
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": common | {"xaxis": xaxis, "yaxis": yaxis} | layout}
