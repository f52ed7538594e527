// The microphone's samples as the device delivers them, in frames of 20 ms.

export const FRAME_S = 0.02;
const REMEMBERED_FRAMES = 10 / FRAME_S;
const STALLED_MS = 5000;
const UNPROCESSED = { autoGainControl: false, noiseSuppression: false, echoCancellation: false, voiceIsolation: false };

export class MicrophoneLost extends Error {}

export const decibels = (amplitude) => 20 * Math.log10(amplitude);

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
  /** The levels of the latest frames, before any gain. */
  recent = [];
  #waiting = [];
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
    if (rate_hz !== this.rate_hz) return this.close(); // the system has changed devices
    const length = Math.round(FRAME_S * rate_hz);
    for (const sample of samples) {
      if (this.#waiting.push(sample) === length) this.#deliver(Float32Array.from(this.#waiting.splice(0)));
    }
  }

  #deliver(samples) {
    const mean = samples.reduce((sum, sample) => sum + sample, 0) / samples.length;
    const power = samples.reduce((sum, sample) => sum + (sample - mean) ** 2, 0) / samples.length;
    const peak = samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
    const frame = { samples, level_db: decibels(Math.sqrt(power)), peak_db: decibels(peak) };
    if (this.recent.push(frame.level_db) > REMEMBERED_FRAMES) this.recent.shift();
    this.#listener?.hear(frame);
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
