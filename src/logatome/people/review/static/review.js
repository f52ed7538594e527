// The review: one recording at a time, and one key for each verdict.

import { below, getJson, postJson, Refused } from "./net.js";
import { button, el, notice, show, useTexts } from "./page.js";
import { bytes, pictures } from "./pictures.js";

const VERDICTS = [
  { verdict: "fine", key: "F", label: "Fine", meaning: "the word, however oddly it is pronounced" },
  { verdict: "empty", key: "E", label: "Empty", meaning: "nothing was said" },
  { verdict: "wrong-word", key: "W", label: "Wrong word", meaning: "clearly another word, or one too many, was said" },
  { verdict: "truncated", key: "T", label: "Truncated", meaning: "the start or the end is cut off" },
  { verdict: "level", key: "L", label: "Level", meaning: "so loud or so quiet that it is hard to tell" },
];
const DOUBLE_CLICK_MS = 600; // longer than one takes, and than some recordings
const ENOUGH_S = 5; // of a long recording

useTexts({ offline: "The server cannot be reached. The page keeps trying." }, "en");
let { title, cases } = await getJson(below("cases"));
const audio = new Audio();
let keys = {}; // the button that each key presses now

/** A button that leads to a new screen. Nothing else is taken until `action` has shown that. */
function leading(label, action, attributes) {
  const press = (event) => {
    if (!keys || event.detail > 1) return; // the second half of a double click was not meant for this
    keys = null;
    action();
  };
  return button(label, press, attributes);
}

/** A button, by default a leading one, that its key presses too. */
function keyed(key, label, action, attributes = {}, make = leading) {
  const names = { " ": "Space", ARROWLEFT: "←", ARROWRIGHT: "→", ESCAPE: "Esc", ENTER: "Enter", HOME: "Home" };
  return (keys[key] = make([el("kbd", { "aria-hidden": "true" }, names[key] ?? key), label], action, attributes));
}

addEventListener("keydown", (event) => {
  const target = keys?.[event.key.toUpperCase()];
  const activates = ["Enter", " "].includes(event.key) && event.target.matches("a, button");
  if (!target || activates || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat) target.click();
});

/** Resolves once the present recording has been played. */
function heard() {
  const played = new Promise((resolve) => {
    audio.onended = resolve;
    audio.ontimeupdate = () => audio.currentTime > ENOUGH_S && resolve();
  });
  return Promise.all([played, new Promise((resolve) => setTimeout(resolve, DOUBLE_CLICK_MS))]);
}

function play() {
  audio.currentTime = 0;
  audio.play().catch(({ name }) => name !== "AbortError" && notice("The sound did not play. Press Play."));
}

/** Give the reply to a request, or null if the recording is gone, as when its talker withdraws. */
function unlessGone(request) {
  return request.catch((error) => (error instanceof Refused ? null : Promise.reject(error)));
}

/** Go on from `place` with the cases that are left. */
async function dropGone(place) {
  const left = (await getJson(below("cases"))).cases;
  const later = new Set(cases.slice(place).map(({ key }) => key));
  const next = left.findIndex(({ key }) => later.has(key));
  cases = left;
  await showCase(next < 0 ? left.length : next);
}

/** Store a verdict, or clear it with null, and then show the screen `next`. */
async function judge(place, verdict, next) {
  const stored = postJson(below(`case/${cases[place].key}`), { verdict }).then(() => true);
  if (!(await unlessGone(stored))) return dropGone(place);
  cases[place].verdict = verdict;
  await next();
}

async function showCase(place) {
  audio.pause();
  if (place >= cases.length) return showOverview();
  const recording = await unlessGone(getJson(below(`case/${cases[place].key}`)));
  if (!recording) return dropGone(place);
  const { talker, style, reason, wav } = recording;
  const { file, label, verdict: given } = cases[place];
  const next = () => showCase(place + 1);
  keys = {};
  const choices = VERDICTS.map(({ verdict, key, label: name }) =>
    keyed(key, name, () => judge(place, verdict, next), { "aria-pressed": String(given === verdict), disabled: true }),
  );
  notice("");
  show(
    [el("span", { class: "faint" }, "Meant to be "), label],
    el("p", { class: "faint" }, [`${place + 1} of ${cases.length}`, file, `talker ${talker}`, style].filter(Boolean).join(" · ")),
    pictures(recording, audio, play),
    el("p", { class: "reason" }, reason),
    el("div", { class: "actions verdicts" }, choices),
    el(
      "div",
      { class: "actions moves" },
      keyed(" ", "Play", play, {}, button),
      keyed("C", "Clear", () => judge(place, null, () => showCase(place)), { disabled: !given }),
      keyed("ARROWLEFT", "Back", () => showCase(place - 1), { disabled: place === 0 }),
      keyed("ARROWRIGHT", "Next", next),
      keyed("ESCAPE", "Overview", showOverview),
    ),
  );
  URL.revokeObjectURL(audio.src);
  audio.src = URL.createObjectURL(new Blob([bytes(wav)], { type: "audio/wav" }));
  heard().then(() => choices.forEach((choice) => (choice.disabled = false)));
  play();
}

function table(heads, rows) {
  const row = (tag) => (cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  return el("div", { class: "scrolls" }, el("table", {}, el("thead", {}, row("th")(heads)), el("tbody", {}, rows.map(row("td")))));
}

/** The verdicts so far, in the order of `VERDICTS` but with the fine recordings last. */
function verdictRows() {
  return [...VERDICTS.slice(1), VERDICTS[0]].flatMap(({ verdict, label: name }) =>
    [...cases.entries()]
      .filter(([, each]) => each.verdict === verdict)
      .map(([place, { file, label }]) => [
        [el("b", {}, label), " ", el("span", { class: "faint" }, file)],
        name,
        [
          leading("Listen", () => showCase(place), { "aria-label": `Listen to ${file}` }),
          leading("Clear", () => judge(place, null, showOverview), { "aria-label": `Clear the verdict on ${file}` }),
        ],
      ]),
  );
}

function showOverview() {
  audio.pause();
  const count = (wanted) => cases.filter(({ verdict }) => verdict === wanted).length;
  const first = cases.findIndex(({ verdict }) => !verdict);
  const judged = cases.length - count(null);
  const scrolled = document.querySelector(".judged") ? scrollY : 0;
  keys = {};
  show(
    `Review: ${title}`,
    el("p", {}, `${judged} of ${cases.length} recordings have a verdict. The worst come first, and you can stop at any time.`),
    el("p", {}, "Hear each recording to its end, and judge it, not the talker. You are not told whether people or machines misheard it."),
    table(
      ["Verdict", "Meaning", "So far"],
      VERDICTS.map(({ verdict, key, label, meaning }) => [[el("kbd", {}, key), label], meaning, count(verdict)]),
    ),
    el(
      "div",
      { class: "actions" },
      first >= 0 && keyed("ENTER", judged ? "Continue" : "Start", () => showCase(first), { class: "primary" }),
      first < 0 && judged > 0 && keyed("ARROWLEFT", "Back", () => showCase(cases.length - 1)),
      first !== 0 && judged > 0 && keyed("HOME", "From the first", () => showCase(0)),
      el("a", { class: "button", href: below("faulty.csv"), download: "faulty.csv" }, "Download the list of faulty files"),
    ),
    judged > 0 && el("section", { class: "judged" }, el("h2", {}, "Your verdicts"), table(["Recording", "Verdict", ""], verdictRows())),
  );
  scrollTo(0, scrolled);
}

document.title = `Review: ${title}`;
showOverview();
