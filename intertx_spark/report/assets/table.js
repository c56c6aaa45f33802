"use strict";
// The table of rules: its order, its page and the chosen rule, which the address keeps with the filters.

const PAGE_ROWS = 12;

// `first` is the direction of a column's first sort.
const column = (key, title, format, first, help) => ({ key, title, format, first, help });
const byWeight = run.weighted ? ", by weight" : "";
const columns = [
  column("rank", "#", count, 1, "Place in this list, by how surely the rule beats its baseline. Rules with none come last."),
  column("rule", "Rule", String, 1, "If the left side holds, expect the right. @ gives each item's offset."),
  run.timed && column("lead", "Lead", count, -1, "Steps from the last condition to the outcome"),
  column("freq", "Times", count, -1, "How often the whole rule held, as a plain count"),
  column("support", "Support", percent, -1, `The share of transactions at which the whole rule held${byWeight}`),
  column("confidence", "Confidence", percent, -1, `How often the outcome came, given the conditions${byWeight}`),
  column("baseline", "Usually", percent, -1, "The baseline: how often the outcome comes anyway in such circumstances"),
  column("lift", "Lift", figure, -1, "Confidence over the base rate"),
  run.tested && column("prediction_rate", "Held-out", percent, -1, "Confidence in the held-out data"),
  run.tested && column("q_value", "q", (_, rule) => rule.q_text, 1, "Up to 0.05, the rule is certified"),
  run.tested && column("certified", "Certified", (yes) => (yes ? "yes" : "no"), -1, "Whether it clearly beat its baseline in held-out data"),
].filter(Boolean);
const view = { key: "rank", direction: 1, page: 0, chosen: null };

const filterValues = () => Object.fromEntries(FILTERS.map((name) => [name, byId(name).value]));
const setFilters = (values) => FILTERS.forEach((name) => (byId(name).value = values[name] ?? ""));

function compare(first, second) {
  const [a, b] = [first[view.key], second[view.key]];
  if (a == null || b == null) return (a == null) - (b == null);
  return view.direction * ((a > b) - (a < b));
}

const matching = () => filtered(filterValues()).sort(compare);

function writeAddress() {
  const sort = `${view.direction < 0 ? "-" : ""}${view.key}`;
  const state = { ...filterValues(), sort: sort === "rank" ? "" : sort, rule: view.chosen ? ruleId(view.chosen) : "" };
  history.replaceState(null, "", `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`);
}

function readAddress() {
  const state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  setFilters(state);
  const sorted = columns.find(({ key }) => key === state.sort?.replace(/^-/, ""));
  Object.assign(view, { key: sorted?.key ?? "rank", direction: sorted && state.sort[0] === "-" ? -1 : 1 });
  turnTo(state.rule && run.rules.find((rule) => ruleId(rule) === state.rule));
}

function showChosen() {
  byId("detail").replaceChildren(...ruleDetail(view.chosen));
  for (const row of byId("rules").rows) {
    row.classList.toggle("chosen", row.rule === view.chosen);
    row.querySelector("button").setAttribute("aria-pressed", row.rule === view.chosen);
  }
}

function choose(rule) {
  view.chosen = rule;
  showChosen();
  writeAddress();
  byId("detail").scrollIntoView({ block: "nearest" });
}

function tableRow(rule) {
  const cells = columns.map(({ key, title, format }) => {
    const text = format(rule[key], rule);
    const cell = element("td", key, key === "rule" ? element("button", "", text) : text);
    cell.classList.toggle("good", key === "certified" && rule.certified);
    cell.dataset.title = title;
    return cell;
  });
  return Object.assign(element("tr", "", ...cells), { rule, onclick: () => choose(rule) });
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
  byId("download").disabled = !rules.length;
  columns.forEach(({ key }, place) => {
    const order = key !== view.key ? "none" : view.direction > 0 ? "ascending" : "descending";
    byId("headings").cells[place].setAttribute("aria-sort", order);
  });
  if (!page.includes(view.chosen)) view.chosen = page[0];
  showChosen();
}

function update(change) {
  showTable(change);
  writeAddress();
}

// Shows the page that has the rule, or else the first.
const turnTo = (chosen) => showTable({ chosen, page: Math.floor(Math.max(0, matching().indexOf(chosen)) / PAGE_ROWS) });

// What a chart's click does: sets just these filters, and goes to the rule or, with none, to the list.
function reveal(filters, rule) {
  setFilters(filters);
  turnTo(rule);
  writeAddress();
  document.querySelector(".chosen button")?.focus({ preventScroll: true });
  byId("browser").scrollIntoView();
  if (rule) byId("detail").scrollIntoView({ block: "nearest" });
}

const revealPair = (rule) => reveal({ if: rule.items[0].id, then: rule.items[1].id }, rule);

function startTable() {
  for (const { key, title, first, help } of columns) {
    const sort = button("", () => update({ key, direction: key === view.key ? -view.direction : first, page: 0 }), title);
    byId("headings").append(element("th", key, Object.assign(sort, { title: help })));
  }
  const order = new Intl.Collator("en", { numeric: true });
  const items = [...run.items].sort((a, b) => order.compare(a[1], b[1]));
  for (const name of ["if", "then", "item"]) {
    const used = new Set(run.rules.flatMap((rule) => rule.items.filter((item) => name === "item" || side(item) === name).map((item) => item.id)));
    byId(name).add(new Option("Any item", ""));
    for (const [id, label] of items) if (used.has(id)) byId(name).add(new Option(label, id));
  }
  for (const name of FILTERS) byId(name).oninput = () => update({ page: 0 });
  byId("clear").onclick = () => {
    setFilters({});
    update({ page: 0 });
  };
  byId("download").onclick = () => downloadCsv(matching());
  byId("previous").onclick = () => update({ page: view.page - 1 });
  byId("next").onclick = () => update({ page: view.page + 1 });
  addEventListener("hashchange", readAddress);
  readAddress();
}

if (run.rules.length) startTable();
