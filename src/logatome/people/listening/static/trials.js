// The trials: a screen to start from, then one trial after another until the server says to rest.

import { levelButton, woken } from "./checks.js";
import { Choices } from "./choices.js";
import { below, postJson, randomName } from "./net.js";
import { button, el, notice, paragraphs, show, text } from "./page.js";
import { heardNow, isRunning, load, play, stop } from "./player.js";

const PAUSE_S = 0.4;
const FIRST_PAUSE_S = 1.5; // time to settle, and for a screen reader to name the new screen
const FEEDBACK_MS = 1200;

const sounds = new Map();

/** Fetch the sounds of this trial and the next few, and give this one's. */
function fetchAhead({ part, trial, trials, ahead }) {
  for (let next = trial; next <= Math.min(trial + ahead, trials); next++) {
    const path = `trial/${part}/${next}`;
    if (sounds.has(path)) continue;
    sounds.set(path, load(path));
    sounds.get(path).catch(() => sounds.delete(path)); // another tab has gone past it
  }
  return sounds.get(`trial/${part}/${trial}`);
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
    if (resumes) {
      show(text("break_title"), paragraphs("break", { done: state.trial - 1, trials: state.trials }), actions);
    } else {
      const advice = ["instructions", state.reject ? "reject" : "guess"].map((name) => paragraphs(name));
      show(titleOf(state, practising), practising && paragraphs("practice"), advice, actions);
    }
  });
}

/** The screen of the trials. Nothing on it is announced, so a screen reader talks over no word. */
function trialScreen(state) {
  const screen = {
    choices: new Choices(text("question")),
    bar: el("progress", { "aria-hidden": "true" }),
    count: el("span", { class: "faint" }),
    prompt: el("p", { class: "prompt" }),
    feedback: el("p", { class: "prompt", role: "status" }),
    pause: el("input", { type: "checkbox" }),
  };
  show(
    titleOf(state, state.part === 0),
    el("div", { class: "progress" }, screen.bar, screen.count),
    el("div", { class: "prompts" }, screen.prompt, screen.feedback),
    screen.choices.element,
    el("label", { class: "option pause faint" }, screen.pause, text("pause")),
  );
  screen.choices.element.focus();
  return screen;
}

/** Play a trial and give the answer, or null if the sound did not play to its end. */
async function hear(state, { choices, bar, count, prompt, feedback }, delay) {
  const { labels, trial, trials } = state;
  choices.offer(labels, state.reject ? { [labels.length - 1]: text("reject_label") } : {});
  Object.assign(bar, { max: trials, value: trial - 1 });
  count.textContent = text("progress", { trial, trials });
  [prompt.textContent, feedback.textContent] = [text("listen"), ""];
  const sound = await fetchAhead(state);
  let interrupted = document.hidden;
  document.onvisibilitychange = () => (interrupted = true);
  const end = await play(sound, { delay });
  if (end === null) return null;
  prompt.textContent = text("question");
  const button = await choices.chosen();
  sounds.delete(`trial/${state.part}/${trial}`);
  const rt_ms = Math.max(0, Math.round(1000 * (heardNow() - end)));
  return { button, rt_ms, places: choices.places(), interrupted: interrupted || !isRunning() };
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
  fetchAhead(state);
  const practise = await ready(state);
  stop();
  if (practise) await postJson(below("practise"));
  const turn = randomName();
  state = await postJson(below("start"), { turn });
  if (!state.play) sounds.clear(); // the plan may have changed since they were fetched
  const screen = state.play && trialScreen(state);
  for (let delay = FIRST_PAUSE_S; state.play; delay = PAUSE_S) {
    const answer = await hear(state, screen, delay);
    if (answer === null) {
      notice(text("no_audio"));
      break;
    }
    const { session, part, trial, labels } = state;
    const go_on = isRunning() && !screen.pause.checked;
    state = await postJson(below("answer"), { turn, session, part, trial, go_on, ...answer });
    if ("right" in state) await giveFeedback(screen, labels, answer.button, state.right);
  }
  return state;
}
