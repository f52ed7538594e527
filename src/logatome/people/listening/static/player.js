// Playing the server's samples as they are, at the device's own rate. The page only applies the listener's fixed gain.

import { below, persist } from "./net.js";

const STATISTICS_MS = 3000; // a browser renews them once a second
const LONG_WAIT_MS = 5000; // a listener who has waited longer for a sound no longer expects it

let context = null;
let gain = null;
let source = null;
let deviceChanged = false;

navigator.mediaDevices?.addEventListener("devicechange", () => (deviceChanged = true));

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Make sure that audio runs on the present device, and say whether it does. Call it inside a click. */
export async function wake({ gain_db }) {
  // Without this, an iPhone's mute switch silences Web Audio.
  if (navigator.audioSession) navigator.audioSession.type = "playback";
  stop();
  // A context keeps for ever the rate that the device had when it was made, so only a new one can tell today's.
  // "playback" asks for a long buffer, which a busy computer is less likely to let run dry.
  const fresh = new AudioContext({ latencyHint: "playback" });
  if (isRunning() && context.sampleRate === fresh.sampleRate) fresh.close();
  else {
    if (context && context.state !== "closed") context.close();
    context = fresh;
    gain = new GainNode(context);
    gain.connect(context.destination);
  }
  deviceChanged = false;
  setGain(gain_db);
  await Promise.race([context.resume(), sleep(3000)]);
  return isRunning();
}

export function isRunning() {
  return context?.state === "running";
}

/** Whether a sound can be played without a new `wake`. */
export function isAwake() {
  return isRunning() && !deviceChanged;
}

/**
 * Whether a sound would come unexpected to a listener who last acted at `actedAt`.
 * That is a time from `Date.now`, which unlike timers goes on while a device sleeps.
 */
export function wouldSurprise(actedAt) {
  return document.hidden || Date.now() - actedAt > LONG_WAIT_MS;
}

export function deviceRate() {
  return context.sampleRate;
}

export function setGain(decibels) {
  if (gain) gain.gain.value = 10 ** (decibels / 20);
}

/** Seconds on the audio clock of what is leaving the device now. */
export function heardNow() {
  return context.currentTime - (context.outputLatency || 0);
}

/** Fetch a sound at the device's rate, as `playback.py` sends it: 16 bits, after a header of 44 bytes. */
export function load(path) {
  return persist(below(`${path}?rate_hz=${deviceRate()}`), {}, async (response) => {
    const wav = new DataView(await response.arrayBuffer());
    const [scale, margin] = ["x-scale", "x-margin-s"].map((name) => parseFloat(response.headers.get(name)));
    const numberOfChannels = wav.getUint16(22, true);
    const length = (wav.byteLength - 44) / 2 / numberOfChannels;
    const buffer = new AudioBuffer({ numberOfChannels, length, sampleRate: wav.getUint32(24, true) });
    for (let channel = 0; channel < numberOfChannels; channel++) {
      const samples = buffer.getChannelData(channel);
      for (let frame = 0; frame < length; frame++) {
        samples[frame] = (scale * wav.getInt16(44 + 2 * (frame * numberOfChannels + channel), true)) / 32768;
      }
    }
    return { buffer, margin };
  });
}

/**
 * Play a loaded sound. Gives null if it was cut off. Otherwise gives its `end` on the audio clock,
 * and `underrun`, a promise of whether the device ran out of samples meanwhile.
 */
export function play({ buffer, margin }, { delay = 0.05, loop = false } = {}) {
  stop();
  if (!isRunning() || buffer.sampleRate !== deviceRate()) return Promise.resolve(null);
  const [loopStart, loopEnd] = [margin, buffer.duration - margin];
  const node = (source = new AudioBufferSourceNode(context, { buffer, loop, loopStart, loopEnd }));
  // A start between two samples would be interpolated.
  const start = Math.ceil((context.currentTime + delay) * context.sampleRate) / context.sampleRate;
  const end = start + loopEnd;
  const underrun = watchUnderruns(context, start, end);
  node.connect(gain);
  node.start(start);
  return new Promise((resolve) => {
    context.onstatechange = () => {
      if (isRunning() || source !== node) return;
      stop();
      resolve(null);
    };
    node.onended = () => {
      node.disconnect();
      if (source !== node) return resolve(null);
      source = null;
      setTimeout(() => resolve({ end, underrun }), 1000 * Math.min(Math.max(end - heardNow(), 0), 1));
    };
  });
}

/**
 * Whether the browser counts an underrun between its last statistics before `start` and its first after `end`,
 * so within about a second of the sound. Gives false if the browser keeps no statistics.
 */
async function watchUnderruns({ playbackStats: statistics, currentTime }, start, end) {
  if (!statistics) return false;
  const rendered = () => statistics.totalDuration - statistics.underrunDuration;
  const deadline = performance.now() + 1000 * (end - currentTime) + STATISTICS_MS;
  let before = statistics.underrunEvents;
  while (rendered() < end && performance.now() < deadline) {
    if (rendered() <= start) before = statistics.underrunEvents;
    await sleep(50);
  }
  return statistics.underrunEvents > before;
}

export function stop() {
  source?.stop();
  source?.disconnect();
  source = null;
}
