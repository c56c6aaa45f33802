"use strict";
// The table of rules, and the charts that select from it.

const PAGE_ROWS = 12;
const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
run.rules.forEach((rule, place) => Object.assign(rule, { rank: place + 1, lowered: rule.rule.toLowerCase() }));

// `first` is the direction of a column's first sort.
const column = (key, title, format, first, help) => ({ key, title, format, first, help });
const qValue = shown((q) => (q < 0.001 ? "<0.001" : figure(q)));
const yesNo = (truth) => (truth ? "yes" : "no");
const columns = [
  column("rank", "#", count, 1, "Rank, by how surely the rule beats its baseline. Rules with none come last."),
  column("rule", "Rule", String, 1, "If the left side holds, expect the right. @ gives each item's offset."),
  run.timed && column("lead", "Lead", count, -1, "Steps from the last condition to the outcome"),
  column("freq", "Times", count, -1, "How often the whole rule held"),
  column("support", "Support", percent, -1, "The share of transactions at which the whole rule held"),
  column("confidence", "Confidence", percent, -1, "How often the outcome came, given the conditions"),
  column("baseline", "Usually", percent, -1, "The baseline: how often the outcome comes anyway in such circumstances"),
  column("lift", "Lift", figure, -1, "Confidence over the base rate"),
  run.tested && column("prediction_rate", "Held-out", percent, -1, "Confidence in the held-out data"),
  run.tested && column("q_value", "q", qValue, 1, "Up to 0.05, the rule is certified"),
  run.tested && column("certified", "Certified", yesNo, -1, "Whether it clearly beat its baseline in held-out data"),
].filter(Boolean);
const view = { key: "rank", direction: 1, page: 0, chosen: run.rules[0] };

function compare(first, second) {
  const [a, b] = [first[view.key], second[view.key]];
  if (a == null || b == null) return (a == null) - (b == null);
  return view.direction * ((a > b) - (a < b));
}

function matching() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  return run.rules.filter((rule) => words.every((word) => rule.lowered.includes(word))).sort(compare);
}

function choose(rule) {
  view.chosen = rule;
  byId("detail").replaceChildren(...drawRule(rule, run));
  for (const row of byId("rules").rows) row.classList.toggle("chosen", row.rule === rule);
}

function tableRow(rule) {
  const good = (key) => key === "certified" && rule.certified;
  const cells = columns.map(({ key, format }) => element("td", good(key) ? "good" : "", format(rule[key])));
  return Object.assign(element("tr", "", ...cells), {
    rule,
    tabIndex: 0,
    onclick: () => choose(rule),
    onfocus: () => choose(rule),
  });
}

function showTable(change) {
  Object.assign(view, change);
  const rules = matching();
  const start = view.page * PAGE_ROWS;
  const page = rules.slice(start, start + PAGE_ROWS);
  byId("rules").replaceChildren(...page.map(tableRow));
  byId("shown").textContent = page.length
    ? `${count(start + 1)} to ${count(start + page.length)} of ${count(rules.length)}`
    : "No listed rule matches";
  byId("previous").disabled = !start;
  byId("next").disabled = start + PAGE_ROWS >= rules.length;
  columns.forEach(({ key }, place) => {
    const order = key !== view.key ? "none" : view.direction > 0 ? "ascending" : "descending";
    byId("headings").cells[place].setAttribute("aria-sort", order);
  });
  choose(page.includes(view.chosen) || !page.length ? view.chosen : page[0]);
}

function reveal(rule) {
  byId("search").value = "";
  showTable({ chosen: rule, page: Math.floor(matching().indexOf(rule) / PAGE_ROWS) });
  byId("detail").scrollIntoView({ behavior: "smooth", block: "nearest" });
}

if (run.rules.length) {
  for (const { key, title, first, help } of columns) {
    const onclick = () => showTable({ key, direction: key === view.key ? -view.direction : first, page: 0 });
    byId("headings").append(element("th", "", Object.assign(element("button", "", title), { title: help, onclick })));
  }
  byId("search").oninput = () => showTable({ page: 0 });
  byId("previous").onclick = () => showTable({ page: view.page - 1 });
  byId("next").onclick = () => showTable({ page: view.page + 1 });
  showTable({});
}

for (const [name, { data, layout }] of Object.entries(run.figures)) {
  const config = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]] };
  Plotly.newPlot(byId(name), data, layout, config).then((chart) =>
    chart.on("plotly_click", ({ points: [point] }) => point.customdata == null || reveal(run.rules[point.customdata])),
  );
}
