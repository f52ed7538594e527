// Showing a prompt and capturing its take. All timing is counted in the microphone's own frames.

import { decide, isQuiet, READING_S, spokenFrom } from "./cutting.js";
import { frameCount } from "./frames.js";
import { levelMeter } from "./level.js";
import { button, el, show, text } from "./page.js";

const LONGEST_WAIT_S = 5; // in a room that never falls quiet, the prompt appears all the same
const DECIDE_EVERY_S = 0.1;
const LONG_LABEL = 12;

/** The screen of the prompts. It stays up from one to the next, so that no press is lost. */
export class PromptScreen {
  /** "pause", "redo last" or "redo this", once the talker has pressed a button. */
  wish = null;
  #microphone;
  #gain_db;
  #countAtTake;
  #hasRedone = false;
  #meter = levelMeter();
  #bar = el("progress");
  #hint = el("p", { class: "trouble", role: "alert" });
  #instruction = el("p", { class: "instruction" });
  #word = el("p", { class: "word" });
  #signal = el("p", { class: "signal" });
  #card = el("div", { class: "card", "aria-live": "polite" }, this.#instruction, this.#word, this.#signal);
  #redo = button(text("redo"), () => (this.wish = this.#redo.value), { disabled: true });
  #redoWord = el("span", { class: "faint" });

  constructor(microphone, gain_db) {
    [this.#microphone, this.#gain_db, this.#countAtTake] = [microphone, gain_db, microphone.count];
    const pause = button(text("pause"), () => (this.wish ??= "pause"));
    show("", this.#bar, this.#card, this.#meter.element, this.#hint, el("div", { class: "actions" }, pause, this.#redo, this.#redoWord));
  }

  /** Gives the wish, which then counts as granted. */
  takeWish() {
    const { wish } = this;
    [this.wish, this.#hasRedone] = [null, wish?.startsWith("redo")];
    return wish;
  }

  #signalise(phase) {
    if (this.#card.dataset.phase === phase) return;
    this.#card.dataset.phase = phase;
    this.#signal.textContent = text(phase);
  }

  /** Let "Redo" stand for this wish, about the word with this label. Without a label it is off. */
  #offerRedo(wish, label) {
    Object.assign(this.#redo, { value: wish, disabled: !label || this.#hasRedone });
    const named = label ? text("last_word", { word: label }) : "";
    if (this.#redoWord.textContent !== named) this.#redoWord.textContent = named;
  }

  /** Call `hear` with each frame until it gives something, or the talker has a wish. */
  async #listen(hear) {
    const outcome = await this.#microphone.listen((frame) => {
      if (document.hidden || document.querySelector("dialog")) this.wish ??= "pause";
      this.#meter.update(frame.peak_db + this.#gain_db);
      return this.wish || hear(frame);
    });
    return outcome === this.wish ? null : outcome;
  }

  /** Wait until the talker is quiet. Gives whether they have spoken since the last take was cut. */
  async awaitQuiet({ done, total, last }, usual) {
    document.querySelector("h1").textContent = text("count", { number: done + 1, total });
    Object.assign(this.#bar, { max: total, value: done });
    this.#offerRedo("redo last", last?.label);
    this.#signalise("waiting");
    const { recent, count } = this.#microphone;
    await this.#listen(() => isQuiet(recent, usual) || this.#microphone.count - count > frameCount(LONGEST_WAIT_S));
    return spokenFrom(Math.max(recent.length - (this.#microphone.count - this.#countAtTake), 0), recent, usual).length > 0;
  }

  /**
   * Show a prompt and give its take: what `decide` gives, and the `samples` with the gain applied.
   * Gives null if the talker has called it off.
   */
  async capture({ prompt, last }, usual, hint) {
    if (this.wish) return null;
    this.#hint.textContent = hint ? `${hint} ${text("again")}` : "";
    this.#instruction.textContent = prompt.instruction ?? "";
    this.#card.dataset.style = prompt.style;
    this.#showWord(prompt.label);
    this.#offerRedo("redo last", last?.label);
    this.#signalise("ready");

    const frames = [...this.#microphone.recent];
    const shown = frames.length;
    const take = await this.#listen((frame) => {
      const count = frames.push(frame) - shown;
      if (count % frameCount(DECIDE_EVERY_S)) return null;
      if (count >= frameCount(READING_S)) {
        this.#signalise("speak");
        this.#hasRedone = false; // until now, a second press would have been a double click
      }
      if (spokenFrom(shown, frames, usual).length) this.#offerRedo("redo this", prompt.label);
      else this.#offerRedo("redo last", last?.label);
      return decide(frames, shown, prompt, usual);
    });
    this.#signalise("storing");
    this.#countAtTake = this.#microphone.count;
    if (!take) return null;
    if (!take.doubt) this.#offerRedo("redo this", prompt.label);
    const { length } = frames[0].samples;
    const samples = new Float32Array((take.to - take.from) * length);
    frames.slice(take.from, take.to).forEach((frame, n) => samples.set(frame.samples, n * length));
    const gain = 10 ** (this.#gain_db / 20);
    return { ...take, samples: samples.map((sample) => sample * gain) };
  }

  /** Show a label so small that no word of it is broken. */
  #showWord(label) {
    const word = this.#word;
    word.textContent = label;
    word.classList.toggle("long", label.length > LONG_LABEL);
    word.style.removeProperty("--fit");
    if (word.scrollWidth > word.clientWidth) word.style.setProperty("--fit", (0.98 * word.clientWidth) / word.scrollWidth);
  }
}

/** A button that plays these samples. */
export function playButton(samples, rate_hz) {
  return button(text("listen"), () => {
    const context = new AudioContext();
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: rate_hz });
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.onended = () => context.close();
    source.connect(context.destination);
    source.start();
  });
}
