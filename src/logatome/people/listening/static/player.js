// Playing the server's samples as they are. The page only applies the listener's fixed gain.

import { below, getBytes } from "./net.js";

let context = null;
let gain = null;
let source = null;

/** Make sure that audio runs, and say whether it does. Call it inside a click. */
export async function wake({ rate_hz, gain_db }) {
  // Without this, an iPhone's mute switch silences Web Audio.
  if (navigator.audioSession) navigator.audioSession.type = "playback";
  if (context?.sampleRate !== rate_hz || context.state === "closed") {
    // At the stimuli's own rate, a buffer is played sample for sample and not interpolated.
    context = new AudioContext({ sampleRate: rate_hz });
    gain = new GainNode(context);
    gain.connect(context.destination);
  }
  setGain(gain_db);
  await Promise.race([context.resume(), new Promise((resolve) => setTimeout(resolve, 3000))]);
  return isRunning();
}

export function isRunning() {
  return context?.state === "running";
}

export function setGain(decibels) {
  if (gain) gain.gain.value = 10 ** (decibels / 20);
}

/** Seconds on the audio clock of what is leaving the device now. */
export function heardNow() {
  return context.currentTime - (context.outputLatency || 0);
}

/** Fetch one of our WAV files: 16 bits, with a header of 44 bytes. */
export async function load(path) {
  const wav = new DataView(await getBytes(below(path)));
  const numberOfChannels = wav.getUint16(22, true);
  const length = (wav.byteLength - 44) / 2 / numberOfChannels;
  const buffer = new AudioBuffer({ numberOfChannels, length, sampleRate: wav.getUint32(24, true) });
  for (let channel = 0; channel < numberOfChannels; channel++) {
    const samples = buffer.getChannelData(channel);
    for (let frame = 0; frame < length; frame++) {
      samples[frame] = wav.getInt16(44 + 2 * (frame * numberOfChannels + channel), true) / 32768;
    }
  }
  return buffer;
}

/** Play a buffer. Gives the time of its end on the audio clock, or null if it was cut off. */
export function play(buffer, { delay = 0.05, loop = false } = {}) {
  stop();
  if (!isRunning()) return Promise.resolve(null);
  const node = (source = new AudioBufferSourceNode(context, { buffer, loop }));
  // A start between two samples would be interpolated.
  const start = Math.ceil((context.currentTime + delay) * context.sampleRate) / context.sampleRate;
  const end = start + buffer.duration;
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
      setTimeout(() => resolve(end), 1000 * Math.min(Math.max(end - heardNow(), 0), 1));
    };
  });
}

export function stop() {
  source?.stop();
  source?.disconnect();
  source = null;
}
