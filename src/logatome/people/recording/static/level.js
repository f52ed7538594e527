// Opening the microphone, and setting its gain with a level meter.

import { spokenFrom, Usual } from "./cutting.js";
import { frameCount, highest } from "./frames.js";
import { openMicrophone } from "./microphone.js";
import { button, el, paragraphs, show, text } from "./page.js";

const LOWEST_DB = -60;
const GOOD_FROM_DB = -24;
const GOOD_TO_DB = -3;
const HELD_S = 3;
const MOST_GAIN_DB = 30;

const place = (db) => `${100 * Math.min(Math.max(1 - db / LOWEST_DB, 0), 1)}%`;

/** A level meter. `update` takes the peak now, and optionally the highest of late. */
export function levelMeter() {
  const element = el("div", { class: "meter", role: "img", "aria-label": text("meter") }, el("i"), el("b"));
  const set = (name, db) => element.style.setProperty(`--${name}`, place(db));
  set("good", GOOD_FROM_DB);
  set("high", GOOD_TO_DB);
  let shown_db = LOWEST_DB;
  const update = (peak_db, held_db = LOWEST_DB) => {
    shown_db = Math.max(peak_db, shown_db - 1.5);
    set("now", shown_db);
    set("held", held_db);
  };
  update(LOWEST_DB);
  return { element, update };
}

/** Show a screen of buttons, given as {text's name: value}, and give the value of the one pressed. */
export function choose(title, content, choices) {
  return new Promise((resolve) => {
    const offered = Object.entries(choices).filter(([, value]) => value);
    const buttons = offered.map(([name, value], n) => button(text(name), () => resolve(value), { class: !n && "primary" }));
    show(title, content, el("div", { class: "actions" }, buttons));
  });
}

/** Ask until a microphone is open: the one that this talker used last, if it is there. */
export async function askMicrophone({ channel, microphone: last, is_asked_again }, trouble) {
  for (;;) {
    const content = [
      is_asked_again && el("p", { class: "instruction", role: "alert" }, text("again_asked")),
      paragraphs("microphone"),
      trouble && el("p", { class: "trouble", role: "alert" }, text(trouble)),
    ];
    await choose(text("microphone_title"), content, { microphone_on: true });
    try {
      const microphone = await openMicrophone(channel);
      const same = (await inputs()).find(({ label }) => label === last?.device);
      if (!same || same.label === microphone.track.label) return microphone;
      microphone.close();
      return await openMicrophone(channel, same.deviceId);
    } catch (error) {
      trouble = error.name === "NotAllowedError" ? "microphone_refused" : "microphone_failed";
    }
  }
}

async function inputs() {
  return (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "audioinput");
}

/**
 * Gives {gain_db, speech_db} once the level is set, or {deviceId} if the talker chooses another
 * microphone. `speech_db` is the level of the last words before the gain, if any were heard.
 */
export async function setLevel(microphone, { examples, has_loud, microphone: last }) {
  const known = last?.device === microphone.track.label;
  let outcome = null;
  let speech_db;
  const meter = levelMeter();
  const verdict = el("p", { class: "verdict", role: "status" });
  const gain = el("input", { type: "range", min: 0, max: MOST_GAIN_DB, value: known ? last.gain_db : 0 });
  const gainLabel = el("span");
  const accept = () => (outcome = { gain_db: gain.valueAsNumber, speech_db });
  const onward = button(text("continue"), accept, { class: "primary", disabled: !known });
  const current = microphone.track.getSettings().deviceId;
  const options = (await inputs()).map(({ deviceId, label }) => el("option", { value: deviceId, selected: deviceId === current }, label));
  const devices = el("select", { onchange: () => (outcome = { deviceId: devices.value }) }, options);
  show(
    text("level_title"),
    paragraphs("level"),
    has_loud && paragraphs("level_loud"),
    el("p", { class: "examples" }, examples.map((label) => el("span", {}, label))),
    meter.element,
    verdict,
    el("label", { class: "field" }, gainLabel, gain),
    options.length > 1 && el("label", { class: "field" }, text("device"), devices),
    el("div", { class: "actions" }, onward),
  );
  const anyone = new Usual(undefined, true);
  return microphone.listen(({ peak_db }) => {
    const { recent } = microphone;
    const words = spokenFrom(Math.max(recent.length - frameCount(HELD_S), 0), recent, anyone);
    const held_db = highest(words.flatMap(({ from, to }) => recent.slice(from, to)), "peak_db") + gain.valueAsNumber;
    const zone = !words.length ? "none" : held_db < GOOD_FROM_DB ? "low" : held_db > GOOD_TO_DB ? "high" : "good";
    // A word that is leaving the window is no longer whole.
    if (words.at(-1)?.to > recent.length - frameCount(HELD_S / 2)) speech_db = highest(words, "level_db");
    meter.update(peak_db + gain.valueAsNumber, held_db);
    gainLabel.textContent = text("gain", { db: gain.value });
    if (verdict.dataset.zone !== zone) {
      verdict.dataset.zone = zone;
      verdict.textContent = text(`level_${zone}`);
      if (zone === "good" || zone === "high") onward.disabled = zone === "high"; // falling silent undoes nothing
    }
    return outcome;
  });
}
