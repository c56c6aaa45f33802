"use strict";
// One rule, drawn on a timeline and on maps.

const MAP_PIXELS = 130;

function extent(items, axis) {
  const ends = items.flatMap((item) => item.at[axis]);
  return [Math.min(0, ...ends), Math.max(1, ...ends)];
}

function entry(item, place, items) {
  const word = place && items[place - 1].then === item.then ? "and" : item.then ? "Then" : "If";
  const mark = dimensions.length ? ` (${place + 1} on the map)` : "";
  return element("div", `entry ${side(item)}`, element("b", "", word), " ", item.name, mark);
}

function timeline(items) {
  const [first, last] = extent(items, 0);
  const at = (lag) => (100 * (lag - first)) / (last - first);
  const drawing = element("div", "timeline");
  items.forEach((item, place) => {
    const [low, high] = item.at[0];
    const bar = styled(element("i"), { left: `${at(low)}%`, width: `calc(${at(high) - at(low)}% + 14px)` });
    bar.title = rangeText(item.at[0]);
    drawing.append(entry(item, place, items), element("div", `track ${side(item)}`, bar));
  });
  const ticks = element("div", "ticks");
  for (let lag = first; lag <= last; lag += Math.ceil((last - first) / 6)) {
    ticks.append(styled(element("span", "", lag), { left: `${at(lag)}%` }));
  }
  drawing.append(ticks, element("p", "unit", `Time, in ${run.step}`));
  return drawing;
}

// The dimensions that run across and up the map. With only one, the other is undefined.
function mapAxes() {
  const up = dimensions.find((each) => each.upright);
  const across = dimensions.find((each) => each.ways?.[1] === "east") ?? dimensions.find((each) => each !== up);
  return [across, up ?? dimensions.find((each) => each !== across)];
}

// A grid of square cells for each lag. Items are numbered, and those in one place share a mark.
function maps(items) {
  const axes = mapAxes();
  const [[left, right], [bottom, top]] = axes.map((each) => (each ? extent(items, each.axis) : [0, 0]));
  const cell = Math.min(44, MAP_PIXELS / Math.max(right - left + 1, top - bottom + 1));
  const size = ([low, high]) => `${(high - low + 1) * cell}px`;
  const grids = new Map();
  const marks = new Map();
  for (const item of [...items].sort((a, b) => a.at[0][0] - b.at[0][0])) {
    const [x, y] = axes.map((each) => (each ? item.at[each.axis] : [0, 0]));
    const [when, where, number] = [rangeText(item.at[0]), String([item.at[0], x, y]), items.indexOf(item) + 1];
    if (!grids.has(when)) {
      const shape = { backgroundSize: `${cell}px ${cell}px`, width: size([left, right]), height: size([bottom, top]) };
      grids.set(when, styled(element("div", "map"), shape));
    }
    if (marks.has(where)) {
      marks.get(where).append(`, ${number}`);
      continue;
    }
    const place = { left: `${(x[0] - left) * cell}px`, bottom: `${(y[0] - bottom) * cell}px` };
    marks.set(where, styled(element("i", side(item), number), { ...place, width: size(x), height: size(y) }));
    grids.get(when).append(marks.get(where));
  }
  const panels = [...grids].map(([when, grid]) =>
    element("div", "", grid, element("p", "unit", run.timed ? `Step ${when}` : "")),
  );
  const compass = axes.flatMap((each, up) => (each ? `${each.ways?.[1] ?? each.name} ${up ? "↑" : "→"}` : []));
  const scale = axes.flatMap((each) => (each ? `${each.size} of ${each.name}` : []));
  const legend = element("p", "unit", `${compass.join(", ")}. A cell is ${scale.join(" by ")}.`);
  return element("div", "", element("div", "maps", ...panels), legend);
}
