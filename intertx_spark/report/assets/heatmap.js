"use strict";
// The heat map. It is a table, so that on a narrow screen it scrolls under its row names.

function showHeatMap(holder, { corner, rows, columns, cells, judged }) {
  const measure = (rule) => (!judged ? rule.lift : rule.baseline == null ? null : 100 * (rule.confidence - rule.baseline));
  const values = cells.flat().filter((place) => place != null).map((place) => measure(run.rules[place]));
  const most = Math.max(...values.map(Math.abs)) || 1;
  const cell = (place) => {
    if (place == null) return element("td");
    const rule = run.rules[place];
    const value = measure(rule);
    const text = value == null ? "·" : judged ? `${value < 0 ? "−" : "+"}${Number(Math.abs(value).toPrecision(2))}` : figure(value);
    const depth = 0.1 + (0.9 * Math.abs(value)) / most;
    const background = value == null ? "#e2e7ee" : `rgb(${value < 0 ? "170 65 0" : "24 76 150"} / ${depth})`;
    const node = styled(element("td", "", text), { background, color: depth > 0.62 ? "#fff" : "" });
    return Object.assign(node, { title: rule.rule, onclick: () => revealPair(rule) });
  };
  const turned = !run.timed && columns.some((name) => name.length > 5) ? "turned" : "";
  const head = element("tr", "", element("th", "", corner), ...columns.map((name) => element("th", "", element("span", turned, name))));
  const body = rows.map((name, row) => element("tr", "", element("th", "", name), ...cells[row].map(cell)));
  holder.append(element("table", "", element("thead", "", head), element("tbody", "", ...body)));
}
