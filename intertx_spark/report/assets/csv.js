"use strict";
// Rules as a CSV file.

// As in model/export.py, the apostrophe keeps a spreadsheet from running the text.
const csvCell = (value) =>
  typeof value === "string" ? `"${value.replace(/^[=+\-@'\s]/, "'$&").replaceAll('"', '""')}"` : (value ?? "");

function downloadCsv(rules) {
  const names = run.columns.filter((name) => name !== "q_text");
  const lines = [names, ...rules.map((rule) => names.map((name) => csvCell(rule[name])))];
  const file = new Blob(["\ufeff", ...lines.map((cells) => `${cells.join(",")}\r\n`)], { type: "text/csv" });
  Object.assign(element("a"), { href: URL.createObjectURL(file), download: "rules.csv" }).click();
}
