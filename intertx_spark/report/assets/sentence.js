"use strict";
// A rule in words.

const UNITS = { ms: "millisecond", s: "second", min: "minute", h: "hour", d: "day", w: "week", mo: "month", y: "year" };

// A range that may run either side of zero, such as "1 to 3 days later".
function rangeWords([low, high], size, unit, [back, forth]) {
  const scaled = (steps) => Number((Math.abs(steps) * size).toPrecision(12));
  if (low < 0 && high > 0) return `from ${unit(scaled(low))} ${back} to ${unit(scaled(high))} ${forth}`;
  const [near, far] = [scaled(low), scaled(high)].sort((a, b) => a - b);
  return `${near === far ? "" : `${near} to `}${unit(far)} ${high > 0 ? forth : back}`;
}

function whenWords(lag) {
  if (!lag[0] && !lag[1]) return "in the same step";
  const [, size, unit] = run.duration?.match(/^(\d+)(ms|s|min|h|d|w|mo|y)$/) ?? [null, 1];
  return rangeWords(lag, size, (amount) => counted(amount, UNITS[unit] ?? "step"), ["earlier", "later"]);
}

function whereWords(at) {
  const moves = dimensions
    .filter(({ axis }) => at[axis].some(Boolean))
    .map(({ axis, name, ways }) =>
      rangeWords(at[axis], 1, (cells) => counted(cells, "cell"), ways ?? [`lower in ${name}`, `higher in ${name}`]),
    );
  return moves.join(" and ") || "in the same cell";
}

function offsetWords(item, rule) {
  if (item === anchor(rule)) return "";
  const at = offsets(item, anchor(rule));
  return [run.timed && whenWords(at[0]), dimensions.length && whereWords(at)].filter(Boolean).join(", ");
}

// A comma keeps two numbers from running together.
function spacedAfter(name, words) {
  return `${/\d$/.test(name) && /^\d/.test(words) ? "," : ""} ${words}`.trimEnd();
}

function ruleSentence(rule) {
  const first = anchor(rule);
  const phrases = (then) =>
    [first, ...rule.items.filter((item) => item !== first)]
      .filter((item) => item.then === then)
      .flatMap((item, place) => [place ? " and " : "", element("b", side(item), item.name), spacedAfter(item.name, offsetWords(item, rule))]);
  const held = `That held ${percent(rule.confidence)} of the time${run.weighted ? ", by weight" : ""}`;
  const usual = rule.baseline == null ? "" : `; usually ${percent(rule.baseline)} ${run.circumstances}`;
  return element("p", "sentence", "Given ", ...phrases(false), ", expect ", ...phrases(true), `. ${held}${usual}.`);
}
