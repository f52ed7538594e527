// The microphone's samples as the device delivers them, in frames of 20 ms.

import { frameCount, framer } from "./frames.js";

const REMEMBERED_S = 10;
const STALLED_MS = 5000;
const UNPROCESSED = { autoGainControl: false, noiseSuppression: false, echoCancellation: false, voiceIsolation: false };

export class MicrophoneLost extends Error {}

/** Open a device, by default the system's. `channel` counts from 1. */
export async function openMicrophone(channel, deviceId) {
  const audio = { ...UNPROCESSED, channelCount: Math.max(channel, 2), deviceId: deviceId && { exact: deviceId } };
  const stream = await navigator.mediaDevices.getUserMedia({ audio });
  const microphone = new Microphone(stream.getAudioTracks()[0]);
  try {
    await (window.MediaStreamTrackProcessor ? readTrack : readThroughWebAudio)(microphone, channel);
    await microphone.listen(() => true);
  } catch (error) {
    microphone.close();
    throw error;
  }
  return microphone;
}

/** Straight from the track, so that no sample is lost or added to follow another device's clock. */
function readTrack(microphone, channel) {
  microphone.route = "track";
  const write = (data) => {
    const samples = new Float32Array(data.numberOfFrames);
    data.copyTo(samples, { planeIndex: Math.min(channel, data.numberOfChannels) - 1, format: "f32-planar" });
    microphone.receive(samples, data.sampleRate);
    data.close();
  };
  const { readable } = new MediaStreamTrackProcessor({ track: microphone.track, maxBufferSize: 3000 });
  readable.pipeTo(new WritableStream({ write })).catch(() => microphone.close());
}

async function readThroughWebAudio(microphone, channel) {
  microphone.route = "web audio";
  const mediaStream = new MediaStream([microphone.track]);
  const sourceAt = (sampleRate) => {
    microphone.context?.close();
    microphone.context = new AudioContext({ sampleRate });
    return new MediaStreamAudioSourceNode(microphone.context, { mediaStream });
  };
  let source;
  try {
    source = sourceAt(microphone.track.getSettings().sampleRate);
  } catch {
    source = sourceAt(undefined); // Firefox connects a microphone only at the system's rate
  }
  const { context } = source;
  await context.audioWorklet.addModule(new URL("tap.js", import.meta.url));
  const tap = new AudioWorkletNode(context, "tap", { processorOptions: { channel } });
  tap.port.onmessage = ({ data }) => microphone.receive(data, context.sampleRate);
  source.connect(tap).connect(context.destination); // the tap's output is silent
  context.resume();
}

class Microphone {
  /** The latest frames, before any gain. They are gathered also while nobody listens. */
  recent = [];
  /** How many frames there have been in all. */
  count = 0;
  #framesIn = null;
  #listener = null;

  constructor(track) {
    this.track = track;
    track.onended = () => this.close();
  }

  get isOpen() {
    return this.track.readyState === "live";
  }

  /** What the browser says that it does to the sound. The device's ids would identify the computer. */
  get applied() {
    const { deviceId, groupId, ...settings } = this.track.getSettings();
    const plain = Object.entries(settings).filter(([, value]) => typeof value !== "object");
    return { ...Object.fromEntries(plain), route: this.route };
  }

  receive(samples, rate_hz) {
    this.rate_hz ??= rate_hz;
    // The system has changed devices, or Web Audio goes on with zeros for a track that has ended.
    if (rate_hz !== this.rate_hz || !this.isOpen) return this.close();
    this.#framesIn ??= framer(rate_hz);
    for (const frame of this.#framesIn(samples)) {
      if (this.recent.push(frame) > frameCount(REMEMBERED_S)) this.recent.shift();
      this.count++;
      this.#listener?.hear(frame);
    }
  }

  /** Call `hear` with each frame until it returns something, and give that. Throws MicrophoneLost. */
  listen(hear) {
    return new Promise((resolve, reject) => {
      if (!this.isOpen) return reject(new MicrophoneLost());
      let stalled = 0;
      // Counted in ticks, since after a busy spell one late timer may run before the waiting frames.
      const watch = setInterval(() => ++stalled > 10 && this.close(), STALLED_MS / 10);
      const end = (settle, outcome) => {
        clearInterval(watch);
        this.#listener = null;
        settle(outcome);
      };
      this.#listener = {
        lose: () => end(reject, new MicrophoneLost()),
        hear(frame) {
          stalled = 0;
          const outcome = hear(frame);
          if (outcome) end(resolve, outcome);
        },
      };
    });
  }

  close() {
    this.track.stop();
    this.context?.close();
    this.context = null;
    this.#listener?.lose();
  }
}
