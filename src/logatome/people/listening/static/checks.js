// The sound check, the level and the headphone check. Each gives what is to be sent to the server.

import { Choices } from "./choices.js";
import { askForm } from "./forms.js";
import { button, el, notice, numeral, paragraphs, show, text } from "./page.js";
import { deviceRate, load, play, setGain, stop, wake, wouldSurprise } from "./player.js";

/** Wake the audio inside a click, and tell the listener if that fails. */
export async function woken(state) {
  const running = await wake(state);
  notice(running ? "" : text("no_audio"));
  return running;
}

/** Make a function that gives the sound at `path` on a click. After a long wait it gives nothing, and asks for another click. */
function onRequest(state, path) {
  let sound = null;
  return async () => {
    const clickedAt = Date.now();
    if (!(await woken(state))) return null;
    if (sound?.buffer.sampleRate !== deviceRate()) sound = await load(path);
    if (!wouldSurprise(clickedAt)) return sound;
    notice(text("held_sound"));
    return null;
  };
}

/** Play a sound on a click, and give which of the numbers from 1 to `count` is then chosen. */
function askNumber(state, { title, intro, path, question, count, once }) {
  const choices = new Choices(question);
  choices.offer(Array.from({ length: count }, (_, index) => `${index + 1}`));
  const request = onRequest(state, path);
  return new Promise((resolve) => {
    const start = async () => {
      player.disabled = true;
      const sound = await request();
      const heard = sound !== null && (await play(sound)) !== null;
      player.disabled = heard && once;
      if (!heard) return;
      choices.element.focus();
      choices.element.scrollIntoView({ block: "nearest" });
      resolve((await choices.chosen()) + 1);
      stop();
    };
    const player = button(text("play"), start, { class: "primary" });
    show(title, intro, el("div", { class: "actions" }, player), el("h2", {}, question), choices.element);
  });
}

function again(state, name) {
  return state.attempt > 0 && el("p", { class: "again" }, text(name));
}

export async function checkSound(state) {
  const count = await askNumber(state, {
    title: text("sound_title"),
    intro: [again(state, "sound_again"), paragraphs("sound")],
    path: "sound/sound",
    question: text("sound_question"),
    count: state.most_tones,
  });
  return { attempt: state.attempt, answers: [count] };
}

export async function checkHeadphones(state) {
  const answers = [];
  while (answers.length < state.trials) {
    const progress = text("progress", { trial: answers.length + 1, trials: state.trials });
    const noise = await askNumber(state, {
      title: text("headphones_title"),
      intro: [again(state, "headphones_again"), paragraphs("headphones"), el("p", { class: "faint" }, progress)],
      path: `sound/${answers.length}`,
      question: text("headphones_question"),
      count: 3,
      once: true,
    });
    answers.push(noise - 1);
  }
  return { attempt: state.attempt, answers };
}

/** A button that starts and stops the sound by which the level is set. */
export function levelButton(state, label, onplay = () => {}) {
  const request = onRequest(state, "sound/level");
  const toggle = button(label, async () => {
    if (toggle.textContent !== label) return stop();
    toggle.textContent = text("stop");
    const sound = await request();
    if (sound && toggle.isConnected) {
      onplay();
      await play(sound, { loop: true });
    }
    toggle.textContent = label;
  });
  return toggle;
}

/** The slider starts at the highest gain that the server offers. */
export async function setLevel(state) {
  const slider = el("input", { type: "range", min: state.gain_db - 40, max: state.gain_db, step: 0.5, value: state.gain_db });
  const shown = el("output", {}, `${slider.value} dB`);
  slider.oninput = () => {
    setGain((state.gain_db = slider.valueAsNumber));
    shown.value = `${numeral(slider.valueAsNumber)} dB`;
  };
  const played = () => (document.querySelector("form .primary").disabled = false);
  const set = askForm(
    text("level_title"),
    paragraphs(state.meter_db === null ? "level_comfort" : "level_meter", { level: state.meter_db }),
    el("div", { class: "actions" }, levelButton(state, text("play"), played)),
    el("label", { class: "field" }, text("level_slider"), slider),
    el("p", { class: "faint" }, shown),
  );
  document.querySelector("form .primary").disabled = true;
  await set;
  stop();
  return { gain_db: state.gain_db, device: navigator.userAgent.slice(0, 500) };
}
