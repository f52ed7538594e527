// The experimenter's page, which refreshes itself.

import { confirmed } from "./forms.js";
import { below, getJson, postJson } from "./net.js";
import { button, el, useTexts } from "./page.js";

const REFRESH_MS = 5000;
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
};
const ENDED = ["screened", "excluded", "replaced", "withdrawn"];

let shown = "";

const address = (path) => new URL(`../${path}`, location.href).href;
const accuracy = ({ answered, correct }) => (answered ? `${((100 * correct) / answered).toFixed(1)} %` : "");

function table(headings, rows) {
  const cells = (tag, values) => el("tr", {}, values.map((value) => el(tag, {}, value)));
  const body = el("tbody", {}, rows.map((row) => cells("td", row)));
  return el("div", { class: "scrolls" }, el("table", {}, el("thead", {}, cells("th", headings)), body));
}

/** A link to copy. It is no anchor, since opening it would count as the listener's visit. */
function copyable(link, label) {
  const field = el("input", { readonly: true, value: link, "aria-label": label, onfocus: () => field.select() });
  const copy = async ({ target }) => {
    await navigator.clipboard.writeText(link);
    target.textContent = "Copied";
  };
  return el("span", { class: "link" }, field, isSecureContext && button("Copy", copy));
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

function listenerRow(listener, sessions) {
  const { name, stage, session, answered = 0, trials, pilot, answered_at } = listener;
  const ended = ENDED.includes(stage);
  const replace = "Their link closes, and a new link starts the same list afresh. Their answers so far stay in the data.";
  const remove = "All their answers and data are deleted, as if they had withdrawn. This cannot be undone.";
  return [
    name,
    STAGES[stage] ?? `In session ${session} of ${sessions}`,
    (answered > 0 || !ended) && [el("progress", { max: trials, value: answered }), ` ${answered} of ${trials}`],
    accuracy(listener),
    answered_at && new Date(1000 * answered_at).toLocaleString([], { dateStyle: "short", timeStyle: "short" }),
    listener.headphones,
    listener.participant,
    stage === "done" && !pilot && listener.code,
    !ended && copyable(address(`listen/${listener.token}`), `Link of ${name}`),
    [
      !ended && !pilot && stage !== "done" && orderButton("Replace", "replace", listener, replace),
      !["unopened", "withdrawn"].includes(stage) && orderButton("Delete", "delete", listener, remove),
    ],
  ];
}

function section({ listeners, conditions, sessions }, pilots) {
  const headings = ["Listener", "Status", "Answers", "Accuracy", "Last answer", "Headphones", "Participant", "Code", "Link", "Actions"];
  const rows = listeners.filter(({ pilot }) => pilot === pilots).map((each) => listenerRow(each, sessions));
  const used = (_, column) => rows.some((row) => [row[column]].flat().some(Boolean));
  const tallies = conditions.filter(({ pilot }) => pilot === pilots);
  return [
    rows.length > 0 && table(headings.filter(used), rows.map((row) => row.filter(used))),
    tallies.length > 0 &&
      table(
        ["Condition", "Level", "Answers", "Accuracy"],
        tallies.map((tally) => [tally.condition, tally.level, tally.answered, accuracy(tally)]),
      ),
  ];
}

async function refresh() {
  const overview = await getJson(below("overview"));
  if (JSON.stringify(overview) === shown) return;
  shown = JSON.stringify(overview);
  const { title, frozen, open_key, parameter } = overview;
  const holders = overview.listeners.filter(({ pilot, stage }) => !pilot && !ENDED.includes(stage));
  const finished = holders.filter(({ stage }) => stage === "done").length;
  const plan = frozen ? "The plan is frozen." : "The plan freezes with the first answer that is not a pilot's.";
  document.title = title;
  const content = el(
    "div",
    {},
    el("h1", {}, title),
    el("p", {}, `${finished} of ${holders.length} listeners have finished. ${plan} Keep this page's address to yourself.`),
    open_key && [
      el("h2", {}, "Open link"),
      el("p", {}, `It hands out unopened lists, from the last one up. Add ?${parameter}=ID to pass a participant's id.`),
      copyable(address(`join/${open_key}`), "Open link"),
    ],
    el("h2", {}, "Listeners"),
    el("p", {}, el("a", { href: linksFile(holders), download: "links.csv" }, "Download all links")),
    section(overview, 0),
    el("h2", {}, "Pilots"),
    el("p", {}, "Pilots try the test. They hold no list, need not wait between sessions, and are never in the results."),
    section(overview, 1),
    el("div", { class: "actions" }, button("New pilot link", () => order("pilot"))),
  );
  document.querySelector("main").replaceChildren(content);
}

useTexts({ offline: "The server cannot be reached." }, "en");
for (;;) {
  if (document.activeElement?.tagName !== "INPUT") await refresh(); // leave a link alone while it is being copied
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
