// The experimenter's page, which refreshes itself.

import { confirmed } from "./forms.js";
import { copyable, keepShowing } from "./live.js";
import { below, postJson } from "./net.js";
import { button, el } from "./page.js";
import { trackPlots } from "./tracks.js";

const STAGES = {
  unopened: "Not opened",
  consent: "At consent",
  questions: "At the questions",
  sound: "At the sound check",
  level: "Setting the level",
  headphones: "At the headphone check",
  wait: "Between sessions",
  done: "Finished",
  screened: "Screened out",
  excluded: "Excluded",
  replaced: "Closed",
  withdrawn: "Withdrawn",
  deleted: "Deleted",
};
const ENDED = ["screened", "excluded", "replaced", "withdrawn", "deleted"];

const address = (path) => new URL(`../${path}`, location.href).href;
const accuracy = ({ answered, correct }) => (answered ? `${((100 * correct) / answered).toFixed(1)} %` : "");

/** A table of `rows`, which are pairs of a key and the cells. Empty columns are left out. */
function table(name, headings, rows) {
  const used = headings.map((_, column) => rows.some(([, cells]) => [cells[column]].flat().some((cell) => cell || cell === 0)));
  const line = (tag, key, cells) =>
    el("tr", { "data-key": key }, cells.map((cell, column) => used[column] && el(tag, { "data-key": column }, cell)));
  const body = el("tbody", {}, rows.map((row) => line("td", ...row)));
  const whole = el("table", {}, el("thead", {}, line("th", "", headings)), body);
  return rows.length > 0 && el("div", { class: "scrolls", "data-key": name }, whole);
}

function linksFile(listeners) {
  const lines = listeners.map(({ name, token }) => `${name},${address(`listen/${token}`)}\n`);
  return `data:text/csv,${encodeURIComponent(`listener,link\n${lines.join("")}`)}`;
}

async function order(act, listener) {
  await postJson(below("order"), { act, listener });
  await refresh();
}

function orderButton(label, act, { id, name }, warning) {
  const ask = async () => {
    if (await confirmed(el("p", {}, warning), `${label} ${name}`, "Cancel")) await order(act, id);
  };
  return button(label, ask, { "aria-label": `${label} ${name}` });
}

function listenerRow(listener, { sessions, dropouts }) {
  const { name, stage, session, answered = 0, trials, pilot, answered_at } = listener;
  const ended = ENDED.includes(stage);
  const handedOn = dropouts.includes(listener.id);
  const replace = "Their link closes, and a new link starts the same list afresh. Their answers so far stay in the data.";
  const remove = "All their answers and data are deleted, as if they had withdrawn. This cannot be undone.";
  return [
    name,
    handedOn ? "Stopped, list handed on" : STAGES[stage] ?? `In session ${session} of ${sessions}`,
    (answered > 0 || !ended) && [el("progress", { max: trials, value: answered }), ` ${answered} of ${trials}`],
    accuracy(listener),
    answered_at && new Date(1000 * answered_at).toLocaleString([], { dateStyle: "short", timeStyle: "short" }),
    listener.headphones,
    listener.participant,
    listener.code,
    !ended && copyable(address(`listen/${listener.token}`), `Link of ${name}`),
    [
      !ended && !pilot && stage !== "done" && !handedOn && orderButton("Replace", "replace", listener, replace),
      !["unopened", "withdrawn", "deleted"].includes(stage) && orderButton("Delete", "delete", listener, remove),
    ],
  ];
}

function section(overview, pilots) {
  const { listeners, conditions } = overview;
  const headings = ["Listener", "Status", "Answers", "Accuracy", "Last answer", "Headphones", "Participant", "Code", "Link", "Actions"];
  const rows = listeners.filter(({ pilot }) => pilot === pilots).map((each) => [each.id, listenerRow(each, overview)]);
  const tallies = conditions
    .filter(({ pilot }) => pilot === pilots)
    .map((tally, key) => [key, [tally.condition, tally.level, tally.answered, accuracy(tally)]]);
  return [
    table(`listeners ${pilots}`, headings, rows),
    table(`conditions ${pilots}`, ["Condition", "Level", "Answers", "Accuracy"], tallies),
  ];
}

function draw(overview) {
  const { title, frozen, open_key, parameter, lists, completed } = overview;
  const holders = overview.listeners.filter(({ pilot, stage }) => !pilot && !ENDED.includes(stage));
  const plan = frozen ? "The plan is frozen." : "The plan freezes with the first answer that is not a pilot's.";
  document.title = title;
  return [
    el("h1", {}, title),
    el("p", {}, `${completed} of ${lists} lists are complete. ${plan} Keep this page's address to yourself.`),
    open_key && [
      el("h2", {}, "Open link"),
      el("p", {}, `It hands out the free lists, from the last one up, and then those of people who have stopped. Add ?${parameter}=ID to pass a participant's id.`),
      copyable(address(`join/${open_key}`), "Open link"),
    ],
    el("h2", {}, "Listeners"),
    el("p", {}, el("a", { href: linksFile(holders), download: "links.csv" }, "Download all links")),
    section(overview, 0),
    trackPlots(overview.tracks, 0),
    el("h2", {}, "Pilots"),
    el("p", {}, "Pilots try the test. They hold no list, need not wait between sessions, and are never in the results."),
    section(overview, 1),
    trackPlots(overview.tracks, 1),
    el("div", { class: "actions" }, button("New pilot link", () => order("pilot"))),
  ];
}

const refresh = keepShowing(below("overview"), draw);
