"use strict";
// One rule, drawn. Users' text only ever becomes text nodes.

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

const shown = (format) => (value) => (value == null ? "n/a" : format(value));
const count = shown((value) => value.toLocaleString("en"));
const figure = shown((value) => count(value >= 100 ? Math.round(value) : Number(value.toPrecision(3))));
const percent = shown((share) => {
  // Rounds as `percent` in model/display.py does.
  const [digits, capped] = share >= 0.995 && share < 1 ? [3, Math.min(share, 0.999)] : [2, share];
  return `${Number((100 * capped).toPrecision(digits)).toLocaleString("en", { maximumSignificantDigits: 3 })}%`;
});
const rangeText = ([low, high]) => (low === high ? `${low}` : `${low}..${high}`);
const side = (item) => (item.then ? "then" : "if");

function extent(items, axis) {
  const ends = items.flatMap((item) => item.at[axis] ?? [0]);
  return [Math.min(0, ...ends), Math.max(1, ...ends)];
}

function entry(item, place, items, run) {
  const word = place && items[place - 1].then === item.then ? "and" : item.then ? "Then" : "If";
  const offsets = run.space.map((name, axis) => `${name} ${rangeText(item.at[axis + 1])}`);
  const where = offsets.length ? ` (${place + 1}: ${offsets.join(", ")})` : "";
  return element("div", `entry ${side(item)}`, element("b", "", word), " ", item.name, where);
}

function timeline(items, run) {
  const [first, last] = extent(items, 0);
  const at = (lag) => (100 * (lag - first)) / (last - first);
  const drawing = element("div", "timeline");
  items.forEach((item, place) => {
    const [low, high] = item.at[0];
    const bar = styled(element("i"), { left: `${at(low)}%`, width: `calc(${at(high) - at(low)}% + 14px)` });
    bar.title = rangeText(item.at[0]);
    drawing.append(entry(item, place, items, run), element("div", `track ${side(item)}`, bar));
  });
  const ticks = element("div", "ticks");
  for (let lag = first; lag <= last; lag += Math.ceil((last - first) / 10)) {
    ticks.append(styled(element("span", "", lag), { left: `${at(lag)}%` }));
  }
  drawing.append(ticks, element("p", "unit", `Time, in ${run.step}`));
  return drawing;
}

// A grid of the first two dimensions of space for each lag. Items are numbered, and those in one place share a mark.
function maps(items, run) {
  const [[left, right], [bottom, top]] = [extent(items, 1), run.space.length > 1 ? extent(items, 2) : [0, 0]];
  const [width, height] = [100 / (right - left + 1), 100 / (top - bottom + 1)];
  const grids = new Map();
  const marks = new Map();
  for (const item of [...items].sort((a, b) => a.at[0][0] - b.at[0][0])) {
    const [lag, x, y = [0, 0]] = item.at;
    const [when, where, number] = [rangeText(lag), String([lag, x, y]), items.indexOf(item) + 1];
    if (!grids.has(when)) {
      const size = { backgroundSize: `${width}% ${height}%`, height: run.space.length > 1 ? "" : "36px" };
      grids.set(when, styled(element("div", "map"), size));
    }
    if (marks.has(where)) {
      marks.get(where).append(`, ${number}`);
      continue;
    }
    const mark = styled(element("i", side(item), number), {
      left: `${(x[0] - left) * width}%`,
      bottom: `${(y[0] - bottom) * height}%`,
      width: `${(x[1] - x[0] + 1) * width}%`,
      height: `${(y[1] - y[0] + 1) * height}%`,
    });
    marks.set(where, mark);
    grids.get(when).append(mark);
  }
  const panels = [...grids].map(([when, grid]) =>
    element("div", "", grid, element("p", "unit", run.timed ? `Step ${when}` : "")),
  );
  const axes = run.space.slice(0, 2).map((name, axis) => `${name} ${axis ? "↑" : "→"}`);
  return element("div", "", element("div", "maps", ...panels), element("p", "unit", `Cells: ${axes.join(", ")}`));
}

function rate(label, share, own) {
  if (share == null) return [];
  const meter = element("div", own ? "meter own" : "meter", styled(element("i"), { width: `${100 * share}%` }));
  return [element("div", "rate", label, element("b", "", percent(share))), meter];
}

const sentence = (text, className = "") => element("div", className, `${text[0].toUpperCase()}${text.slice(1)}.`);

function drawRule(rule, run) {
  const { items } = rule;
  const held = (freq, trials) => `Held ${count(freq)} of ${count(trials)} times`;
  const parts = [
    element("h2", "", `Rule ${count(rule.rank)}`),
    run.timed ? timeline(items, run) : element("div", "", ...items.map((item, at) => entry(item, at, items, run))),
    run.space.length ? maps(items, run) : "",
    element(
      "div",
      "rates",
      element("b", "", "In the training data"),
      sentence(rule.record),
      ...rate(held(rule.freq, rule.antecedent_freq) + (run.weighted ? "; with weights" : ""), rule.confidence, true),
      ...rate("Baseline: what is usual", rule.baseline),
      ...rate("Base rate: the outcome, regardless", rule.consequent_support),
    ),
  ];
  if (!run.tested) return parts;
  const test = element(
    "div",
    "rates",
    element("b", "", "In held-out data"),
    sentence(rule.test_record),
    sentence(rule.verdict, rule.certified ? "good" : ""),
    ...rate(held(rule.test_freq, rule.test_antecedent_freq), rule.prediction_rate, true),
    ...rate("Baseline", rule.test_baseline),
    ...rate("Base rate", rule.test_base_rate),
    ...rate("Persistence: the outcome follows itself", rule.persistence_rate),
  );
  return [...parts, test];
}
