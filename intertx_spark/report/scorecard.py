"""The rules' forecasts as a set, beside those of persistence."""

from intertx_spark.model.display import percent
from intertx_spark.model.findings import scorecard_warning
from intertx_spark.report.figures import BLUE, ORANGE, Chart, plot, share_axis
from intertx_spark.report.rows import Row


def scorecard(entries: list[Row]) -> Chart | None:
    """A point's `customdata` is its `min_confidence`."""
    ladder = [entry for entry in entries if entry["forecaster"] == "rules"]
    if not ladder:
        return None
    persistence = [entry for entry in entries if entry["forecaster"] == "persistence"]
    traces = [
        _trace(ladder, "rules", mode="lines+markers", marker={"color": BLUE, "size": 9}),
        _trace(persistence, "persistence", mode="markers", marker={"color": ORANGE, "size": 14, "symbol": "diamond"}),
    ]
    whole = {"range": [-0.03, 1.03]}
    axes = share_axis("Recall: outcomes foretold") | whole, share_axis("Precision: came true") | whole
    caption = (
        "The rules' forecasts in the held-out data, beside persistence, which expects more of the same. "
        "Up and right is better. Choose a point or a row to see the rules that are that confident."
    )
    spec = plot(traces, *axes, showlegend=True, height=280) | {"entries": [*ladder, *persistence]}
    return Chart("scorecard", "The scorecard", caption, spec, warning=scorecard_warning(entries))


def _trace(entries: list[Row], name: str, **style: object) -> Row:
    drawn = [entry for entry in entries if entry["precision"] is not None and entry["recall"] is not None]
    return {
        "name": name,
        "x": [entry["recall"] for entry in drawn],
        "y": [entry["precision"] for entry in drawn],
        "customdata": [entry.get("min_confidence") for entry in drawn],
        "text": list(map(_hover, drawn)),
        "hoverinfo": "text",
        **style,
    }


def _hover(entry: Row) -> str:
    who = f"confidence from {percent(entry['min_confidence'])}" if entry["forecaster"] == "rules" else "persistence"
    return f"{who}<br>precision {percent(entry['precision'])}, recall {percent(entry['recall'])}"
