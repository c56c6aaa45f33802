"use strict";
// The run's data, with the items unpacked that `Listing.packed` in rows.py made short.

const run = JSON.parse(byId("data").textContent);

run.rules.forEach((rule, place) => {
  rule.rank = place + 1;
  rule.items = rule.items.map(([code, ...ends], number) => ({
    id: run.items[code][0],
    name: run.items[code][1],
    then: number >= rule.conditions,
    at: Array.from({ length: ends.length / 2 }, (_, axis) => ends.slice(2 * axis, 2 * axis + 2)),
  }));
});

// A rule's name in the address. Its text would not do, as two items may share a label.
const ruleId = (rule) => rule.items.map((item) => `${side(item)}.${item.id}.${item.at.map(rangeText).join("_")}`).join(" ");

// The item from which the others' offsets are told, and another item's ranges from it: time, then space.
const anchor = (rule) => rule.items.find((item) => !item.then && item.at.flat().every((end) => !end)) ?? rule.items[0];
const offsets = (item, from) => item.at.map(([low, high], axis) => [low - from.at[axis][1], high - from.at[axis][0]]);

// The dimensions of space. Those named as latitude and longitude have compass directions.
const dimensions = run.space.map(([name, size], place) => {
  const named = (words) => name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().split(/[^a-z]+/).some((word) => words.includes(word));
  const ways = named(["lat", "latitude", "northing"]) ? ["south", "north"]
    : named(["lon", "lng", "long", "longitude", "easting"]) ? ["west", "east"] : null;
  return { name, size, axis: place + 1, ways, upright: ways ? ways[1] === "north" : named(["y"]) };
});
