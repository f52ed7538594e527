// Showing a prompt and capturing its take. All timing is counted in the microphone's own frames.

import { background, isOver } from "./ending.js";
import { levelMeter } from "./level.js";
import { FRAME_S } from "./microphone.js";
import { button, el, show, text } from "./page.js";

const SETTLING_S = 0.3; // keeps the click of a button out of the pre-roll
const READING_S = 0.8;
const INSTRUCTION_S = 0.7; // more, for an instruction or a hint

/** The screen of the prompts. It stays up from one to the next, so that no press is lost. */
export class PromptScreen {
  /** "pause" or "redo", once the talker has pressed that. */
  wish = null;
  #meter = levelMeter();
  #bar = el("progress");
  #hint = el("p", { class: "trouble", role: "alert" });
  #instruction = el("p", { class: "instruction" });
  #word = el("p", { class: "word" });
  #signal = el("p", { class: "signal" });
  #card = el("div", { class: "card", "aria-live": "polite" }, this.#instruction, this.#word, this.#signal);
  #redo = button(text("redo"), () => (this.wish = "redo"));

  constructor() {
    const actions = el("div", { class: "actions" }, button(text("pause"), () => (this.wish = "pause")), this.#redo);
    show("", this.#bar, this.#card, this.#meter.element, this.#hint, actions);
  }

  #signalise(phase) {
    this.#card.dataset.phase = phase;
    this.#signal.textContent = text(phase);
  }

  /** Gives the samples of a take with the gain applied, or null if it was called off. */
  async capture(microphone, gain_db, { prompt, done, total }, hint, mayRedo) {
    document.querySelector("h1").textContent = text("count", { number: done + 1, total });
    Object.assign(this.#bar, { max: total, value: done });
    this.#hint.textContent = hint ? `${text(hint)} ${text("again")}` : "";
    this.#instruction.textContent = prompt.instruction ?? "";
    this.#word.textContent = prompt.label;
    this.#word.classList.toggle("long", prompt.label.length > 12);
    this.#card.dataset.style = prompt.style;
    this.#redo.disabled = !mayRedo;
    this.#signalise("ready");

    const { rate_hz } = microphone;
    const ready_s = Math.max(prompt.pre_roll_s + SETTLING_S, READING_S + (prompt.instruction || hint ? INSTRUCTION_S : 0));
    const most = Math.round((prompt.pre_roll_s + (prompt.seconds ?? prompt.longest_s)) * rate_hz);
    const samples = new Float32Array(most);
    const levels = [];
    let unheard = Math.round((ready_s - prompt.pre_roll_s) / FRAME_S);
    let length = 0;
    let background_db = Infinity;
    const ending = await microphone.listen((frame) => {
      if (document.hidden || document.querySelector("dialog")) this.wish ??= "pause";
      if (this.wish) return "called off";
      this.#meter.update(frame.peak_db + gain_db);
      if (unheard-- > 0) return null;
      samples.set(frame.samples.subarray(0, most - length), length);
      length = Math.min(length + frame.samples.length, most);
      if (length >= prompt.pre_roll_s * rate_hz && this.#card.dataset.phase === "ready") this.#signalise("speak");
      levels.push(frame.level_db + gain_db);
      const room_db = background(microphone.recent) + gain_db;
      if (Number.isFinite(room_db)) background_db = Math.min(background_db, room_db);
      return length === most || (!prompt.seconds && isOver(levels, background_db, FRAME_S, prompt));
    });
    if (ending === "called off") return null;
    this.#signalise("storing");
    const gain = 10 ** (gain_db / 20);
    return samples.subarray(0, length).map((sample) => sample * gain);
  }
}
