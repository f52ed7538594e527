// On a listener's last page: their threshold in each condition, beside the machines'.

import { below, getJson } from "./net.js";
import { el, paragraphs, text } from "./page.js";

function level(value) {
  const digits = { minimumFractionDigits: 1, maximumFractionDigits: 1 };
  return value.toLocaleString(document.documentElement.lang, digits).replace("-", "−");
}

function row(name, { threshold, ci_low, ci_high, above, below }, unit) {
  let figure = text("threshold_none");
  if (threshold != null) figure = `${level(threshold)} ${unit}`;
  else if (above != null) figure = text("threshold_above", { level: `${level(above)} ${unit}` });
  else if (below != null) figure = text("threshold_below", { level: `${level(below)} ${unit}` });
  const interval = ci_low != null && text("threshold_interval", { low: level(ci_low), high: level(ci_high) });
  return el("tr", {}, el("th", { scope: "row" }, name), el("td", {}, el("b", {}, figure), el("div", { class: "faint" }, interval)));
}

function comparison({ condition, unit, higher_is_easier, own, machines }, _, all) {
  const rows = machines.map((machine) => row(text("threshold_machine", { name: machine.listener }), machine, unit));
  return [
    all.length > 1 && el("h3", {}, condition),
    el("table", {}, row(text("threshold_own"), own, unit), rows),
    el("p", { class: "faint" }, text(higher_is_easier ? "threshold_lower" : "threshold_higher")),
  ];
}

/** A section that fills itself once the server has found the thresholds. */
export function ownThresholds() {
  const section = el("section", { class: "thresholds" });
  getJson(below("thresholds")).then((conditions) => {
    if (!conditions.length) return;
    section.append(el("div", {}, el("h2", {}, text("threshold_title")), paragraphs("threshold"), conditions.map(comparison)));
  });
  return section;
}
