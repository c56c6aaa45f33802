"use strict";
// The network of links: items round an oval, and arrows across it. Items and lags are buttons over the drawing.

const NODE_ROW_PIXELS = 58;
const LEAST_NETWORK_PIXELS = 260; // any narrower, and the items would leave no room for arrows

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Each item goes to the side that has fewer of its partners, so that most arrows have the whole width to cross.
function twoSides(rules) {
  const items = new Map(rules.flatMap((rule) => rule.items.map((item) => [item.id, item])));
  const sides = [[], []];
  for (const item of items.values()) {
    const partners = rules.filter((rule) => rule.items.some(({ id }) => id === item.id)).flatMap((rule) => rule.items);
    const cost = (others) =>
      2 * others.length >= items.size ? Infinity
        : partners.filter(({ id }) => others.some((other) => other.id === id)).length + others.length / items.size;
    sides[Number(cost(sides[1]) < cost(sides[0]))].push(item);
  }
  return sides;
}

function centredAt(node, [x, y]) {
  styled(node, { left: `${x}px`, top: `${y}px` });
  return { x, y, width: node.offsetWidth, height: node.offsetHeight };
}

const overlaps = (a, b) => 2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;

// Each item has a row of its own on its side, so that none covers another at any width.
function placeNodes(holder, sides, width, height) {
  const boxes = sides.flatMap((items, right) =>
    items.map((item, place) => {
      const node = button("node", () => reveal({ item: item.id }), element("span", "", item.name));
      holder.append(Object.assign(node, { title: item.name }));
      const down = (place + 0.5) / items.length;
      const out = Math.min((width - node.offsetWidth) / 2, 400) * Math.sqrt(1 - 0.4 * (2 * down - 1) ** 2);
      return [item.id, centredAt(node, [width / 2 + (right ? out : -out), down * height])];
    }),
  );
  return new Map(boxes);
}

// The points of a curve between two boxes. It bows to the middle, and to one side so that a link back does not cover it.
function curve(from, to, middle) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(dx, dy);
  const pull = from.x > middle === to.x > middle ? 0.8 : 0;
  const x = (from.x + to.x) / 2;
  const bend = [x + pull * (middle - x) - (26 * dy) / length, (from.y + to.y) / 2 + (26 * dx) / length];
  const along = (t, a, b, c) => (1 - t) ** 2 * a + 2 * t * (1 - t) * b + t ** 2 * c;
  return Array.from({ length: 201 }, (_, n) => [along(n / 200, from.x, bend[0], to.x), along(n / 200, from.y, bend[1], to.y)])
    .filter(([x, y]) => ![from, to].some((box) => overlaps(box, { x, y, width: 4, height: 4 })));
}

function arrow(points, thickness) {
  const [tip, head] = [points.at(-1), 8 + thickness];
  const shaft = points.filter(([x, y], place) => !place || Math.hypot(x - tip[0], y - tip[1]) >= head);
  const [x, y] = shaft.at(-1);
  const [dx, dy] = [(tip[0] - x) / 2, (tip[1] - y) / 2];
  return [
    // The margin for clicks leaves out the tail, where it would cover the head of a link back.
    svg("polyline", { class: "reach", points: points.slice(points.length / 6) }),
    svg("polyline", { class: "line", points: shaft, "stroke-width": thickness }),
    svg("polygon", { points: [tip, [x - dy, y + dx], [x + dy, y - dx]] }),
  ];
}

function drawNetwork(holder, { links }) {
  const sides = twoSides(links.map(([place]) => run.rules[place]));
  const rows = Math.max(...sides.map((items) => items.length));
  const [width, height] = [Math.max(holder.clientWidth, LEAST_NETWORK_PIXELS), Math.max(300, NODE_ROW_PIXELS * rows, 22 * links.length)];
  const drawing = svg("svg", { "aria-hidden": true });
  styled(holder, { height: `${height}px` }).replaceChildren(drawing);
  const nodes = placeNodes(holder, sides, width, height);
  const taken = [...nodes.values()];
  for (const [place, extra] of links) {
    const rule = run.rules[place];
    const [from, to] = rule.items;
    const points = curve(nodes.get(from.id), nodes.get(to.id), width / 2);
    const kind = `link ${!run.tested ? "" : rule.certified ? "certified" : "uncertified"}`;
    const title = `${rule.rule}: ${figure(extra)} extra hits${rule.certified ? ", certified" : ""}`;
    const onclick = () => revealPair(rule);
    const line = svg("g", { class: kind }, svg("title", {}, title), ...arrow(points, 1 + (4 * extra) / (links[0][1] || 1)));
    drawing.prepend(Object.assign(line, { onclick }));
    const text = run.timed ? rangeText(offsets(to, from)[0]) : `+${figure(extra)}`;
    const label = Object.assign(button(`lag ${kind}`, onclick, text, rule.certified ? " ✓" : ""), { title, ariaLabel: title });
    holder.append(label);
    const spots = [0.4, 0.5, 0.3, 0.6, 0.45, 0.35, 0.55, 0.25, 0.65, 0.2, 0.7, 0.12, 0.8].map((share) => points[Math.floor(share * points.length)]);
    const free = spots.find((spot) => !taken.some((box) => overlaps(box, centredAt(label, spot))));
    const box = centredAt(label, free ?? spots[0]);
    // A label with no room would cover a name. It shows when the keyboard reaches it, and its arrow has the same title.
    if (free) taken.push(box);
    else label.classList.add("crowded");
  }
}

function showNetwork(holder, spec) {
  let width;
  const fit = () => {
    if (holder.clientWidth === width) return;
    width = holder.clientWidth;
    drawNetwork(holder, spec);
  };
  fit();
  addEventListener("resize", fit);
}
