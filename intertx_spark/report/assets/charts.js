"use strict";
// Draws each chart, and says where its clicks lead.

function showPlot(holder, { data, layout }, follow = (place) => reveal({}, run.rules[place])) {
  Plotly.newPlot(holder, data, layout, { responsive: true, displayModeBar: false }).then((chart) =>
    chart.on("plotly_click", ({ points: [point] }) => point.customdata == null || follow(point.customdata)),
  );
}

function showScorecard(holder, spec) {
  const follow = (least) => reveal({ confidence: Number((100 * least).toPrecision(12)) });
  const row = (tag, ...cells) => element("tr", "", ...cells.map((cell) => element(tag, "", cell)));
  const rows = spec.entries.map(({ forecaster, min_confidence: least, forecasts, precision, recall }) => {
    const who = forecaster === "rules" ? button("", () => follow(least), `Confidence from ${percent(least)}`) : "Persistence";
    return row("td", who, count(forecasts), percent(precision), percent(recall));
  });
  holder.after(element("table", "", row("th", "Forecaster", "Forecasts", "Precision", "Recall"), ...rows));
  showPlot(holder, spec, follow);
}

const drawers = { network: showNetwork, pairs: showHeatMap, scorecard: showScorecard };
for (const [name, spec] of Object.entries(run.figures)) (drawers[name] ?? showPlot)(byId(name), spec);
