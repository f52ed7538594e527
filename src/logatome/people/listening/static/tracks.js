// On the experimenter's page: a small plot of each adaptive track.

import { el } from "./page.js";

const [WIDTH, HEIGHT, LEFT, MARGIN] = [240, 120, 32, 8];
const FAULTS = { limit: "Ran into a limit", unsettled: "Did not settle" };

const written = (level, digits) => level.toFixed(digits).replace("-", "−");

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

/** Level against trial, between the limits. All dots of a kind are one path, to keep many plots light. */
function plot({ levels, right, threshold }, { easiest, hardest, length }) {
  const [low, high] = [Math.min(easiest, hardest), Math.max(easiest, hardest)];
  const x = (trial) => (LEFT + MARGIN + ((WIDTH - LEFT - 2 * MARGIN) * trial) / (length - 1)).toFixed(1);
  const y = (level) => (MARGIN + ((HEIGHT - 2 * MARGIN) * (high - level)) / (high - low)).toFixed(1);
  const points = levels.map((level, trial) => `${x(trial)} ${y(level)}`);
  const dots = (kind) => points.map((point, trial) => (right[trial] === kind ? `M${point}h0` : "")).join("");
  const across = (level) => `M${LEFT} ${y(level)}H${WIDTH}`;
  const label = (level) => shape("text", { x: LEFT - 4, y: y(level) }, `${level}`.replace("-", "−"));
  return shape(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `The levels of ${levels.length} trials` },
    shape("path", { class: "limits", d: across(low) + across(high) }),
    label(low),
    label(high),
    threshold != null && shape("path", { class: "threshold", d: across(threshold) }),
    shape("path", { class: "course", d: `M${points.join("L")}` }),
    shape("path", { class: "dots", d: dots(1) + dots(0) }),
    shape("path", { class: "hollow", d: dots(0) }),
  );
}

function figure(track, condition) {
  const { id, name, threshold, fault, levels } = track;
  const without = fault ? "No threshold" : `${levels.length} of ${condition.length} trials`;
  const result = threshold == null ? without : `${written(threshold, 1)} ${condition.unit}`;
  return el(
    "figure",
    { "data-key": `${id} ${track.track}`, class: fault ? "marked" : "" },
    el("figcaption", {}, el("span", {}, `${name}, track ${track.track}`), el("b", {}, result)),
    plot(track, condition),
    fault && el("strong", {}, FAULTS[fault]),
  );
}

/** The tracks of the listeners, or else of the pilots, by condition. */
export function trackPlots(conditions, pilots) {
  const sections = conditions.flatMap((condition) => {
    const tracks = condition.tracks.filter(({ pilot }) => pilot === pilots).sort((a, b) => a.id - b.id || a.track - b.track);
    const marked = tracks.filter(({ fault }) => fault).length;
    const heading = `Tracks in “${condition.condition}”${marked ? `: ${marked} of ${tracks.length} marked` : ""}`;
    return tracks.length ? [el("h3", {}, heading), el("div", { class: "tracks" }, tracks.map((track) => figure(track, condition)))] : [];
  });
  const key =
    "Filled dots are right answers. The dashed line is a track's threshold: its mean level after the first quarter of its trials. " +
    "The report fits a curve to all of a listener's trials, so its figure differs a little.";
  return sections.length > 0 && el("section", { "data-key": `tracks ${pilots}` }, sections, el("p", { class: "faint" }, key));
}
