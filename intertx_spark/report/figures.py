"""The charts, as plotly.js specifications. A point's `customdata` is its rule's place in the table."""

import html
from dataclasses import dataclass
from typing import Any

from intertx_spark.options import Options
from intertx_spark.report.pairs import PairRules
from intertx_spark.report.rows import Row
from intertx_spark.report.wording import figure, shortened, timed

_BLUE, _ORANGE, _GREEN, _GREY = "#2563b0", "#d9661f", "#15866b", "#a9b2bf"
_SHADES = [[0, "#b9d7ee"], [0.5, "#3f83c5"], [1, "#12306b"]]
_MOST_TICKS = 25


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    spec: dict[str, Any]
    wide: bool = False


def strength(rules: list[Row], sample: list[Row]) -> Chart | None:
    if not rules:
        return None
    marker = {"color": [rule["lift"] for rule in rules], "colorscale": _SHADES, "colorbar": _colorbar()}
    traces = [_points(rules, list(range(len(rules))), "support", "confidence", "listed rules", marker)]
    caption = "Further right is more common, and higher is more reliable. Click a rule to see it."
    if sample:
        x, y = ([point[name] for point in sample] for name in ("support", "confidence"))
        dots = {"color": _GREY, "size": 4, "opacity": 0.5}
        traces.insert(0, {"mode": "markers", "x": x, "y": y, "marker": dots, "hoverinfo": "skip"})
        caption += f" Behind the listed rules, in grey, are {len(sample):,} drawn at random from all."
    spec = _spec(traces, _share_axis("Support"), _share_axis("Confidence"))
    return Chart("strength", "Confidence against support", caption, spec)


def held_out(rules: list[Row]) -> Chart | None:
    groups: dict[tuple[str, str], list[int]] = {}
    for place, rule in enumerate(rules):
        if rule.get("prediction_rate") is not None:
            groups.setdefault(_verdict(rule), []).append(place)
    if not groups:
        return None
    traces = [
        _points(rules, places, "confidence", "prediction_rate", name, {"color": color})
        for (name, color), places in reversed(groups.items())
    ]
    line = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": {"color": _GREY, "dash": "dot", "width": 1}}
    whole = {"range": [-0.03, 1.03]}
    axes = _share_axis("Confidence in training") | whole, _share_axis("Confidence in held-out data") | whole
    caption = "Rules below the line did worse on data they were not learned from."
    if unseen := len(rules) - sum(map(len, groups.values())):
        caption += f" Left out: {unseen:,} whose conditions never came up there."
    return Chart("held-out", "Did the rules hold up?", caption, _spec(traces, *axes, shapes=[line], showlegend=True))


def pair_map(pairs: PairRules, options: Options, step: str) -> Chart | None:
    """Pairs against lags or, without lags in time, items against items."""
    if not pairs.rules:
        return None
    by_lag = timed(options)
    cells: dict[tuple[Any, Any], Row] = {}
    for rule in pairs.rules:
        first, second = rule["items"]
        lag = second["at"][0][0] - first["at"][0][1], second["at"][0][1] - first["at"][0][0]
        names = first["name"], second["name"]
        cells.setdefault((names, lag) if by_lag else (names[:1], names[1]), rule)
    rows = list(dict.fromkeys(row for row, _ in cells))
    columns = sorted({column for _, column in cells})
    grid = [[cells.get((row, column)) for column in columns] for row in rows]
    trace = {
        "type": "heatmap",
        "z": [[rule and rule["lift"] for rule in row] for row in grid],
        "text": [[_hover(rule) if rule else "" for rule in row] for row in grid],
        "hoverinfo": "text",
        "hoverongaps": False,
        "colorscale": _SHADES,
        "colorbar": _colorbar(),
        "xgap": 2 if len(columns) < 100 else 0,
        "ygap": 2,
    }
    across = [_range_text(*column) if by_lag else shortened(column, 24) for column in columns]
    down = [" → ".join(shortened(name, 28) for name in row) for row in rows]
    xaxis = _named_axis(f"Lag, in {step}" if by_lag else "Given the item on the left, expect", across)
    yaxis = _named_axis("", down) | {"autorange": "reversed"}
    caption = (
        "Lift is how many times likelier the second item is, given the first. A blank has no rule here. "
        f"Shown: {len(cells):,} of the {pairs.total:,} rules between two single items, from the strongest pairs."
    )
    if options.space:
        caption += " Each cell has the best rule over all offsets in space."
    title = "What follows what, and when" if by_lag else "What goes with what"
    return Chart("pairs", title, caption, _spec([trace], xaxis, yaxis, height=max(260, 130 + 24 * len(rows))), True)


def periods(listed: list[Row]) -> Chart | None:
    if not listed:
        return None
    hover = ["<br>".join(_plain(f"{k}: {v}") for k, v in period.items() if v is not None) for period in listed]
    common = {"text": hover, "hoverinfo": "text"}

    def series(key: str, name: str, **style: Any) -> dict[str, Any]:
        return common | {"y": [period.get(key) for period in listed], "name": name, **style}

    traces = [
        series("transactions", "transactions", type="bar", textposition="none", marker={"color": "#b9d7ee"}),
        series("weight", "weight", yaxis="y2", mode="lines+markers", line={"color": _ORANGE}),
    ]
    caption = "A transaction counts in proportion to its period's weight."
    yaxis = _axis("Transactions")
    right = {"overlaying": "y", "side": "right", "showgrid": False, "rangemode": "tozero", "tickmode": "auto"}
    layout: dict[str, Any] = {"yaxis2": _axis("Weight") | right, "showlegend": True}
    if "candidates" in listed[0]:
        traces.append(
            series("candidates", "candidate pairs left", yaxis="y3", mode="lines+markers", line={"color": _BLUE})
        )
        yaxis["domain"] = [0.42, 1]
        layout |= {"yaxis3": _axis("Candidates") | {"domain": [0, 0.34], "rangemode": "tozero"}, "height": 440}
        caption += " PWM reads the periods in order, and carries forward only the pairs that may still be frequent."
    starts = ["all" if period["start"] is None else str(period["start"]) for period in listed]
    xaxis = _named_axis("Start of the period", starts) | {"anchor": "y3" if "yaxis3" in layout else "y"}
    return Chart("periods", "Periods", caption, _spec(traces, xaxis, yaxis, **layout), True)


def _verdict(rule: Row) -> tuple[str, str]:
    if rule["q_value"] is None:
        return "not tested", _GREY
    return ("certified", _GREEN) if rule["certified"] else ("not certified", _ORANGE)


def _plain(text: str) -> str:
    """Plotly reads tags and entities in every label."""
    return html.escape(text, quote=False)


def _hover(rule: Row) -> str:
    measures = f"{_plain(rule['record'])}<br>lift {figure(rule['lift'])}"
    return f"{_plain(shortened(rule['rule'], 90))}<br>{measures}"


def _range_text(low: int, high: int) -> str:
    return str(low) if low == high else f"{low}..{high}"


def _points(rules: list[Row], places: list[int], x: str, y: str, name: str, marker: Row) -> dict[str, Any]:
    places = places[::-1]  # the best are drawn last, on top
    if isinstance(marker["color"], list):
        marker = marker | {"color": marker["color"][::-1]}
    return {
        "mode": "markers",
        "name": name,
        "x": [rules[place][x] for place in places],
        "y": [rules[place][y] for place in places],
        "text": [_hover(rules[place]) for place in places],
        "customdata": places,
        "hoverinfo": "text",
        "marker": {"size": 10 if len(rules) < 200 else 6, "opacity": 0.85} | marker,
    }


def _colorbar() -> dict[str, Any]:
    return {"title": {"text": "Lift"}, "thickness": 10, "outlinewidth": 0}


def _axis(title: str) -> dict[str, Any]:
    return {"title": {"text": _plain(title)}, "automargin": True, "gridcolor": "#edf0f4", "zeroline": False}


def _share_axis(title: str) -> dict[str, Any]:
    return _axis(title) | {"tickformat": ".3~p"}


def _named_axis(title: str, names: list[str]) -> dict[str, Any]:
    """Places are numbers, so that plotly never takes a name for a date or merges two that look alike."""
    places = list(range(0, len(names), -(-len(names) // _MOST_TICKS)))
    return _axis(title) | {"tickvals": places, "ticktext": [_plain(names[at]) for at in places], "showgrid": False}


def _spec(traces: list[Row], xaxis: Row, yaxis: Row, **layout: Any) -> dict[str, Any]:
    common = {
        "height": 360,
        "margin": {"l": 60, "r": 20, "t": 16, "b": 50},
        "font": {"family": "system-ui, sans-serif", "color": "#465163"},
        "hovermode": "closest",
        "showlegend": False,
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": common | {"xaxis": xaxis, "yaxis": yaxis} | layout}
