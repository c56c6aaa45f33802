"use strict";
// Elements and figures. Users' text only ever becomes text nodes.

const byId = (id) => document.getElementById(id);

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
const counted = (number, noun) => `${count(number)} ${noun}${Math.abs(number) === 1 ? "" : "s"}`;
const button = (className, onclick, ...children) => Object.assign(element("button", className, ...children), { onclick });
