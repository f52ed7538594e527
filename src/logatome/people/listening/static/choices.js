// The buttons of a closed set, for mouse, touch, keyboard and screen reader.

import { fit } from "./layout.js";
import { button, el } from "./page.js";

const TYPING_MS = 1500;

export class Choices {
  buttons = [];
  #labels = [];
  #resolve = null;
  #typed = "";
  #typedAt = 0;

  constructor(name) {
    this.element = el("div", { class: "choices", role: "group", "aria-label": name, tabindex: -1 });
    onkeydown = (event) => this.#onKey(event);
    onkeyup = (event) => this.#isTypedSpace(event) && event.preventDefault(); // this is when Space presses a button
    // A size that changed again within the observer's call would be reported as an error.
    new ResizeObserver(() => requestAnimationFrame(() => this.layOut())).observe(this.element);
  }

  /** Show these labels, locked. Buttons stay if the labels do, so that the focus stays too. */
  offer(labels, spoken = {}) {
    if (JSON.stringify(labels) !== JSON.stringify(this.#labels)) {
      const focused = this.element.contains(document.activeElement);
      this.#labels = labels;
      this.buttons = labels.map((label, index) =>
        button(el("span", {}, label), () => this.#choose(index), { "aria-label": spoken[index], translate: "no", dir: "auto" }),
      );
      this.element.replaceChildren(...this.buttons);
      this.layOut();
      if (focused) this.element.focus();
    }
    for (const each of this.buttons) each.className = "";
    this.#lock(true);
  }

  /** Fit the buttons into the room that there is now, and say whether they do. If not, all are hidden. */
  layOut() {
    if (!this.element.isConnected || !this.buttons.length) return false;
    return !this.element.classList.toggle("cramped", !fit(this.element));
  }

  /** Unlock, and give the index of the first button that is then chosen. */
  chosen() {
    this.#lock(false);
    this.#typed = "";
    return new Promise((resolve) => (this.#resolve = resolve));
  }

  /** The row and the column of each button, from 1, as they lie on the screen now. */
  places() {
    const rank = (side) => {
      const edges = this.buttons.map((each) => each[side]);
      const distinct = [...new Set(edges)].sort((a, b) => a - b);
      return edges.map((edge) => distinct.indexOf(edge) + 1);
    };
    const [rows, columns] = [rank("offsetTop"), rank("offsetLeft")];
    return rows.map((row, index) => [row, columns[index]]);
  }

  // `disabled` would throw the keyboard's focus off the buttons on every trial.
  #lock(locked) {
    this.#resolve = null;
    for (const each of this.buttons) each.setAttribute("aria-disabled", locked);
  }

  #choose(index) {
    const resolve = this.#resolve;
    if (!resolve || this.element.matches(".cramped")) return;
    this.#lock(true);
    this.buttons[index].className = "chosen";
    resolve(index);
  }

  #onKey(event) {
    if (!this.element.isConnected || document.querySelector("dialog")) return;
    if (event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"))) return;
    if (event.key.startsWith("Arrow")) this.#move(event);
    else if (event.repeat && event.key !== "Tab") event.preventDefault(); // a held key must not answer on and on
    else if (["Backspace", "Delete", "Escape"].includes(event.key)) this.#typed = "";
    else if (this.#isTypedSpace(event) || ([...event.key].length === 1 && event.key !== " ")) this.#type(event);
  }

  /** Where a label has a space, the key is one more letter, and does not press the button that has the focus. */
  #isTypedSpace({ key, target }) {
    const elsewhere = target !== document.body && !this.element.contains(target);
    return key === " " && !elsewhere && this.#labels.some((label) => label.includes(" "));
  }

  #move(event) {
    event.preventDefault();
    this.#typed = "";
    const columns = Math.max(...this.places().map(([, column]) => column));
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    const current = this.buttons.indexOf(document.activeElement);
    this.buttons[current < 0 ? 0 : current + step]?.focus();
  }

  /** A whole label answers, unless another goes on from it. Part of one moves the focus there. */
  #type(event) {
    event.preventDefault();
    if (!this.#resolve) return;
    const paused = event.timeStamp - this.#typedAt > TYPING_MS;
    // However slowly a label is typed, it goes on. After a pause, a key that does not fit starts another.
    const goesOn = !paused || this.#startingWith(this.#typed + event.key).length > 0;
    const typed = goesOn ? this.#typed + event.key : event.key;
    const found = this.#startingWith(typed);
    [this.#typed, this.#typedAt] = [found.length ? typed : "", event.timeStamp];
    const whole = found.find((index) => this.#labels[index].length === typed.length);
    this.buttons[whole ?? found[0]]?.focus();
    if (found.length === 1 && whole !== undefined) this.#choose(whole);
  }

  /** The indices of the labels that start with `typed`. Case is ignored if none does so exactly. */
  #startingWith(typed) {
    const starting = (fold) =>
      this.#labels.flatMap((label, index) => (fold(label).startsWith(fold(typed)) ? [index] : []));
    const exactly = starting((label) => label);
    return exactly.length ? exactly : starting((label) => label.toLowerCase());
  }
}
