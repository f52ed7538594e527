// The trials: a screen to start from, then one trial after another until the server says to rest.

import { levelButton, woken } from "./checks.js";
import { Choices } from "./choices.js";
import { below, getJson, postJson, randomName } from "./net.js";
import { button, el, notice, paragraphs, show, text } from "./page.js";
import { deviceRate, heardNow, isAwake, isRunning, load, play, stop, wouldSurprise } from "./player.js";

const PAUSE_S = 0.4;
const FIRST_PAUSE_S = 1.5; // time to settle, and for a screen reader to name the new screen
const FEEDBACK_MS = 1200;

const sounds = new Map();
let closedSets = null;

const soundName = (part, trial) => `${part}/${trial} at ${deviceRate()} Hz`;

/** Fetch the sounds of this trial and the next few, and give this one's. */
function fetchAhead({ part, trial, trials, ahead }) {
  for (let next = trial; next <= Math.min(trial + ahead, trials); next++) {
    const name = soundName(part, next);
    if (sounds.has(name)) continue;
    sounds.set(name, load(`trial/${part}/${next}`));
    sounds.get(name).catch(() => sounds.delete(name)); // another tab has gone past it
  }
  return sounds.get(soundName(part, trial));
}

function titleOf({ session, sessions }, practising) {
  if (practising) return text("practice_title");
  return sessions > 1 ? text("session_title", { session, sessions }) : text("test_title");
}

/** Wait for a click that starts the audio. Gives true if it asks for practice. */
function ready(state) {
  const practising = state.part === 0 || (state.offers_practice && state.session === 1);
  return new Promise((resolve) => {
    const go = (practise) => async () => (await woken(state)) && resolve(practise);
    const resumes = state.trial > 1;
    const actions = el(
      "div",
      { class: "actions" },
      button(text(resumes ? "continue" : "start"), go(false), { class: "primary" }),
      state.offers_practice && !practising && button(text("practise_first"), go(true)),
      (resumes || state.session > 1) && levelButton(state, text("level_again")),
    );
    const held = state.held && el("p", { class: "again held" }, text("held"));
    if (resumes) {
      show(text("break_title"), held, paragraphs("break", { done: state.trial - 1, trials: state.trials }), actions);
    } else {
      const advice = ["instructions", state.reject ? "reject" : "guess"].map((name) => paragraphs(name));
      show(titleOf(state, practising), held, practising && paragraphs("practice"), advice, actions);
    }
  });
}

/** The screen of the trials. Nothing on it is announced, so a screen reader talks over no word. */
export function trialScreen(title) {
  const screen = {
    choices: new Choices(text("question")),
    bar: el("progress", { "aria-hidden": "true" }),
    count: el("span", { class: "faint" }, "\u00a0"),
    prompt: el("p", {}),
    feedback: el("p", { role: "status" }),
    pause: el("input", { type: "checkbox" }),
  };
  show(
    title,
    el("div", { class: "progress" }, screen.bar, screen.count),
    el("div", { class: "prompts", "data-longest": text("question") }, screen.prompt, screen.feedback),
    el("div", { class: "answers" }, screen.choices.element, el("p", { class: "no-room", role: "status" }, text("no_room"))),
    el("label", { class: "option pause faint" }, screen.pause, text("pause")),
  );
  screen.choices.element.focus();
  return screen;
}

/** Return once every closed set of the test fits on the screen. Until then, the page says that one does not. */
export async function enoughRoom() {
  closedSets ??= await getJson(below("sets"));
  for (;;) {
    const { choices } = trialScreen(text("title")); // it is replaced before the browser draws it
    if (closedSets.every((labels) => (choices.offer(labels), choices.layOut()))) return;
    show(text("title"), paragraphs("no_room"));
    await new Promise((resolve) => addEventListener("resize", resolve, { once: true }));
  }
}

/** Show a trial with its buttons locked, and give its sound. */
function present(state, { choices, bar, count, prompt, feedback }) {
  const { labels, trial, trials } = state;
  choices.offer(labels, state.reject ? { [labels.length - 1]: text("reject_label") } : {});
  Object.assign(bar, { max: trials, value: trial - 1 });
  count.textContent = text("progress", { trial, trials });
  [prompt.textContent, feedback.textContent] = [text("listen"), ""];
  return fetchAhead(state);
}

/** Play a trial. Gives its `answer` and the promise of an `underrun`, or null if the sound did not play to its end. */
async function hear(sound, { choices, prompt }, delay) {
  let interrupted = false;
  document.onvisibilitychange = () => (interrupted = true);
  const played = await play(sound, { delay });
  if (played === null) return null;
  prompt.textContent = text("question");
  const button = await choices.chosen();
  const rt_ms = Math.max(0, Math.round(1000 * (heardNow() - played.end)));
  // The places are read now, since the phone may have been turned since the word began.
  const answer = { button, rt_ms, places: choices.places(), interrupted: interrupted || !isRunning() };
  return { answer, underrun: played.underrun };
}

async function giveFeedback({ choices, prompt, feedback }, labels, chosen, right) {
  choices.buttons[chosen].className = "wrong";
  choices.buttons[right].className = "right";
  prompt.textContent = "";
  feedback.textContent = text(chosen === right ? "right" : "wrong", { word: labels[right] });
  await new Promise((resolve) => setTimeout(resolve, FEEDBACK_MS));
}

/** One turn: from a click to the next rest. Gives where the listener then stands. */
export async function runTrials(state) {
  await enoughRoom();
  const practise = await ready(state);
  let actedAt = Date.now();
  stop();
  if (practise) await postJson(below("practise"));
  const turn = randomName();
  state = await postJson(below("start"), { turn });
  sounds.clear(); // the plan may have changed since they were fetched
  const screen = state.play && trialScreen(titleOf(state, state.part === 0));
  const reports = [];
  for (let delay = FIRST_PAUSE_S; state.play; delay = PAUSE_S) {
    const { session, part, trial, labels } = state;
    const sound = await present(state, screen);
    if (wouldSurprise(actedAt) || !isAwake() || !screen.choices.layOut()) {
      state = await postJson(below("hold"), { turn });
      break;
    }
    const heard = await hear(sound, screen, delay);
    if (heard === null) {
      notice(text("no_audio"));
      break;
    }
    actedAt = Date.now();
    sounds.delete(soundName(part, trial));
    const go_on = isRunning() && !screen.pause.checked;
    state = await postJson(below("answer"), { turn, session, part, trial, go_on, ...heard.answer });
    reports.push(heard.underrun.then((was) => was && postJson(below("underrun"), { session, part, trial })));
    if ("right" in state) await giveFeedback(screen, labels, heard.answer.button, state.right);
  }
  await Promise.all(reports);
  return state;
}
