"use strict";
// Which rules pass the filters. Each filter is the value of the control with its name, and "" lets all through.

const FILTERS = ["if", "then", "item", "search", "confidence", "certified"];
const wholeNames = new Set(run.items.map(([, name]) => name.toLowerCase()));

// Looks in names only, never in offsets. Text that is an item's whole name finds just that item.
function nameTest(text) {
  const wanted = text.trim().toLowerCase();
  if (wholeNames.has(wanted)) return (items) => items.some((item) => item.name.toLowerCase() === wanted);
  const words = wanted.split(/\s+/);
  return (items) => words.every((word) => items.some((item) => item.name.toLowerCase().includes(word)));
}

function searchTest(text) {
  const halves = text.split("=>");
  if (halves.length !== 2 || wholeNames.has(text.trim().toLowerCase())) return nameTest(text);
  const tests = halves.map(nameTest);
  return (items) => tests.every((test, then) => test(items.filter((item) => item.then === Boolean(then))));
}

function filtered(filters) {
  const found = searchTest(filters.search);
  // The page's figures have six digits, so the threshold must too.
  const least = Number((filters.confidence / 100).toPrecision(6));
  return run.rules.filter(
    ({ items, confidence, certified }) =>
      ["if", "then"].every((name) => !filters[name] || items.some((item) => item.id === filters[name] && side(item) === name)) &&
      (!filters.item || items.some((item) => item.id === filters.item)) &&
      confidence >= least &&
      (!filters.certified || Boolean(certified) === (filters.certified === "yes")) &&
      found(items),
  );
}
