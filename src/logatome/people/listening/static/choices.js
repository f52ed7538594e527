// The buttons of a closed set, for mouse, touch, keyboard and screen reader.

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
  }

  /** Show these labels, locked. Buttons stay if the labels do, so that the focus stays too. */
  offer(labels, spoken = {}) {
    if (JSON.stringify(labels) !== JSON.stringify(this.#labels)) {
      const focused = this.element.contains(document.activeElement);
      this.#labels = labels;
      this.buttons = labels.map((label, index) =>
        button(label, () => this.#choose(index), { "aria-label": spoken[index], translate: "no", dir: "auto" }),
      );
      this.element.replaceChildren(...this.buttons);
      const longest = Math.max(...labels.map((label) => [...label].length));
      this.element.style.setProperty("--letters", longest);
      this.element.style.setProperty("--columns", columnsFor(labels.length));
      if (focused) this.element.focus();
    }
    for (const each of this.buttons) each.className = "";
    this.#lock(true);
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
    if (!resolve) return;
    this.#lock(true);
    this.buttons[index].className = "chosen";
    resolve(index);
  }

  #onKey(event) {
    if (!this.element.isConnected || document.querySelector("dialog")) return;
    if (event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"))) return;
    if (event.key.startsWith("Arrow")) this.#move(event);
    else if (event.repeat && event.key !== "Tab") event.preventDefault(); // a held key must not answer on and on
    else if ([...event.key].length === 1 && event.key !== " ") this.#type(event);
  }

  #move(event) {
    event.preventDefault();
    const columns = Math.max(...this.places().map(([, column]) => column));
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    const current = this.buttons.indexOf(document.activeElement);
    this.buttons[current < 0 ? 0 : current + step]?.focus();
  }

  /** A whole label answers, unless another goes on from it. Part of one moves the focus there. */
  #type({ key, timeStamp }) {
    if (!this.#resolve) return;
    const typed = timeStamp - this.#typedAt < TYPING_MS ? this.#typed + key : key;
    const starting = (fold) =>
      this.#labels.flatMap((label, index) => (fold(label).startsWith(fold(typed)) ? [index] : []));
    const exactly = starting((label) => label);
    const found = exactly.length ? exactly : starting((label) => label.toLowerCase());
    [this.#typed, this.#typedAt] = [found.length ? typed : "", timeStamp];
    const whole = found.find((index) => this.#labels[index].length === typed.length);
    this.buttons[whole ?? found[0]]?.focus();
    if (found.length === 1 && whole !== undefined) this.#choose(whole);
  }
}

/** A grid a little wider than high, with a full last row where that can be had. */
function columnsFor(count) {
  const square = Math.ceil(Math.sqrt(count));
  if (count <= 6) return count;
  return count % square && count % (square + 1) === 0 ? square + 1 : square;
}
