// Opening the microphone, and setting its gain with a level meter.

import { FRAME_S, openMicrophone } from "./microphone.js";
import { button, el, paragraphs, show, text } from "./page.js";

const LOWEST_DB = -60;
const GOOD_FROM_DB = -24;
const GOOD_TO_DB = -3;
const HELD_FRAMES = 3 / FRAME_S;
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
export async function askMicrophone({ channel, microphone: last }, trouble) {
  for (;;) {
    const content = [paragraphs("microphone"), trouble && el("p", { class: "trouble", role: "alert" }, text(trouble))];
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

/** Gives {gain_db} once the level is set, or {deviceId} if the talker chooses another microphone. */
export async function setLevel(microphone, { examples, has_loud, microphone: last }) {
  const known = last?.device === microphone.track.label;
  let outcome = null;
  const meter = levelMeter();
  const verdict = el("p", { class: "verdict", role: "status" });
  const gain = el("input", { type: "range", min: 0, max: MOST_GAIN_DB, value: known ? last.gain_db : 0 });
  const gainLabel = el("span");
  const accept = () => (outcome = { gain_db: gain.valueAsNumber });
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
  const peaks = [];
  return microphone.listen(({ peak_db }) => {
    if (peaks.push(peak_db) > HELD_FRAMES) peaks.shift();
    const held_db = Math.max(...peaks) + gain.valueAsNumber;
    const zone = held_db < GOOD_FROM_DB ? "low" : held_db > GOOD_TO_DB ? "high" : "good";
    meter.update(peak_db + gain.valueAsNumber, held_db);
    gainLabel.textContent = text("gain", { db: gain.value });
    if (verdict.dataset.zone !== zone) {
      verdict.dataset.zone = zone;
      verdict.textContent = text(`level_${zone}`);
      if (zone !== "low") onward.disabled = zone === "high"; // falling silent undoes nothing
    }
    return outcome;
  });
}
